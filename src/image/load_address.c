#include "image/load_address.h"

#include "base/search.h"
#include "base/text.h"
#include "image/call_site.h"
#include "image/r2rmap.h"

#include <math.h>

enum {
    /* Chance passes this once in 16 million images, after allowing for the number of bases tried. */
    DECISIVE_BITS = 24,
    /* The same once in a million, where only the place is in question. */
    DECISIVE_BITS_IF_LOADED = 20,
    /* Two images can hold the same method, whose calls then all fit as soon as its start does. Methods are
     * aligned to 16 bytes or less, so that happens at most once in 4,096 times. */
    MOST_BITS_PER_METHOD = 12,
    /* A fault or an interrupt leaves a lone address that follows no call. Another build leaves a run of them.
     */
    HITS_AROUND_MISS = 8,
    DENSITY_SAMPLES = 8192,
    PAGE_SIZE_4K = 4096,
    FIRST_VERSION_ALIGNED_TO_64 = 8, /* .NET 7 */
};

/* What can be left of a base after the multiple of LOAD_ALIGNMENT. */
struct remainders {
    uint32_t first;
    uint32_t step;
    uint32_t end;
};

static struct remainders remainders_of(const struct r2r *r2r, enum base_choice choice)
{
    const struct pe *pe = r2r->pe;
    /* For these the bundler aligns to 4 kB, and a mapping can start at a multiple of up to 64 kB. */
    bool has_large_steps = pe->os == PE_WINDOWS || (pe->os == PE_LINUX && pe->machine == MACHINE_ARM64);
    uint32_t end = has_large_steps                ? LOAD_ALIGNMENT
                   : pe->machine == MACHINE_ARM64 ? 4 * PAGE_SIZE_4K
                                                  : PAGE_SIZE_4K;
    if (choice == BASES_OF_THIS_FILE)
        return (struct remainders){(uint32_t)(pe->bundle_offset % PAGE_SIZE_4K), PAGE_SIZE_4K,
                                   pe->bundle_offset ? end : 1};
    return (struct remainders){0,
                               has_large_steps                                     ? PAGE_SIZE_4K
                               : r2r->major_version >= FIRST_VERSION_ALIGNED_TO_64 ? 64
                                                                                   : 16,
                               end};
}

bool is_possible_base(const struct r2r *r2r, enum base_choice choice, uint64_t base)
{
    struct remainders possible = remainders_of(r2r, choice);
    return base % LOAD_ALIGNMENT < possible.end && base % possible.step == possible.first;
}

bool load_address_from_method(struct r2r *r2r, const struct method_query *query, uint64_t start,
                              enum base_choice choice, uint64_t *base)
{
    struct method_list found = {0};
    bool ok = r2r_find_methods(r2r, query, &found);
    *base = 0;
    for (size_t i = 0; ok && i < found.indexes.count; i++) {
        uint32_t rva = r2r->methods.items[found.indexes.items[i]].code.rva;
        if (start <= rva || !is_possible_base(r2r, choice, start - rva) || start - rva == *base)
            continue;
        if (*base != 0) {
            *base = 0;
            break;
        }
        *base = start - rva;
    }
    vector_free(&found.indexes);
    return ok;
}

static struct rva_range all_code(const struct r2r *r2r)
{
    struct rva_range first = r2r->parts.items[0].code;
    struct rva_range last = vector_last(&r2r->parts)->code;
    return (struct rva_range){first.rva, last.rva + last.size - first.rva};
}

/* How surprising one hit is: the share of this image's code addresses that would pass, as bits. */
static double bits_per_hit(const struct r2r *r2r)
{
    struct rva_range code = all_code(r2r);
    uint32_t step = r2r->pe->machine == MACHINE_ARM64 ? 4 : 1;
    uint32_t passed = 0;
    for (uint32_t i = 0; i < DENSITY_SAMPLES; i++) {
        /* Multiples of the golden ratio spread evenly, and keep no step with the alignment of methods. */
        uint32_t offset = (uint32_t)((uint64_t)(i * 0x9e3779b9U) * code.size >> 32);
        passed += is_return_address(r2r, code.rva + offset / step * step + step);
    }
    return log2((DENSITY_SAMPLES + 1.0) / (passed + 1.0));
}

static size_t count_below(const uint64_t *addresses, size_t count, uint64_t limit)
{
    size_t below;
    COUNT_LEADING(below, count, i, addresses[i] < limit);
    return below;
}

static struct call_evidence weigh(const struct r2r *r2r, uint64_t base, const uint64_t *addresses,
                                  size_t count, double hit_bits, bool stops_early)
{
    struct call_evidence evidence = {.base = base, .fits = true};
    uint32_t run = 0;
    uint32_t last_method = NO_ID;
    double method_bits = 0;
    size_t i = count_below(addresses, count, base);
    for (; i < count && addresses[i] - base < r2r->pe->image_size && (evidence.fits || !stops_early); i++) {
        uint32_t rva = (uint32_t)(addresses[i] - base);
        uint32_t method = r2r_method_at(r2r, rva - 1);
        if (method != NO_ID && is_return_address(r2r, rva)) {
            method_bits = method == last_method ? method_bits : 0;
            double gain = fmin(hit_bits, MOST_BITS_PER_METHOD - method_bits);
            method_bits += gain;
            last_method = method;
            evidence.bits += gain;
            evidence.hits++;
            run++;
        } else {
            evidence.fits &= run >= HITS_AROUND_MISS && r2r_method_at(r2r, rva) != NO_ID;
            evidence.bits -= hit_bits;
            evidence.misses++;
            run = 0;
        }
    }
    evidence.fits &= evidence.misses == 0 || run >= HITS_AROUND_MISS;
    evidence.bits = evidence.fits ? evidence.bits : 0;
    return evidence;
}

struct call_evidence load_address_check(const struct r2r *r2r, uint64_t base, const uint64_t *addresses,
                                        size_t count)
{
    return weigh(r2r, base, addresses, count, r2r->parts.count ? bits_per_hit(r2r) : 0, false);
}

/* What the addresses in `all` that are not in `returns` add. One outside every method refutes the base. */
static double weigh_leaves(const struct r2r *r2r, uint64_t base, const uint64_t *returns, size_t count,
                           const uint64_t *all, size_t all_count, double hit_bits)
{
    double bits = 0;
    uint32_t last_method = NO_ID;
    for (size_t i = count_below(all, all_count, base); i < all_count && all[i] - base < r2r->pe->image_size;
         i++) {
        size_t at = count_below(returns, count, all[i]);
        uint32_t rva = (uint32_t)(all[i] - base);
        uint32_t method = r2r_method_at(r2r, rva);
        bool is_leaf = at == count || returns[at] != all[i];
        if (is_leaf && method == NO_ID)
            return -INFINITY;
        /* Taking half of them to follow a call costs a bit each. A method's later ones prove no more. */
        if (is_leaf && method != last_method)
            bits += (is_return_address(r2r, rva) ? hit_bits : 0) - 1;
        last_method = method;
    }
    return bits;
}

struct base_search {
    const struct r2r *r2r;
    const uint64_t *returns;
    size_t count;
    const uint64_t *all; /* or NULL */
    size_t all_count;
    double hit_bits; /* 0 until a base needs it, since it takes reading all the code */
    uint64_t tried;
    struct call_evidence best;
    double second_bits;
};

static struct call_evidence weigh_all(const struct base_search *search, uint64_t base, double hit_bits)
{
    struct call_evidence evidence = weigh(search->r2r, base, search->returns, search->count, hit_bits, true);
    if (evidence.fits)
        evidence.bits += weigh_leaves(search->r2r, base, search->returns, search->count, search->all,
                                      search->all_count, hit_bits);
    return evidence;
}

static void try_base(struct base_search *search, uint64_t base, double least_bits)
{
    search->tried++;
    if (search->hit_bits == 0 && weigh_all(search, base, MOST_BITS_PER_METHOD).bits <= least_bits)
        return;
    if (search->hit_bits == 0)
        search->hit_bits = bits_per_hit(search->r2r);
    struct call_evidence evidence = weigh_all(search, base, search->hit_bits);
    search->second_bits = fmax(search->second_bits, fmin(evidence.bits, search->best.bits));
    if (evidence.bits > search->best.bits)
        search->best = evidence;
}

/* Each base with that remainder that puts some address in the code, once. Counting in pages cannot overflow.
 */
static void try_remainder(struct base_search *search, uint32_t remainder, double least_bits)
{
    struct rva_range code = all_code(search->r2r);
    uint64_t code_start = (uint64_t)remainder + code.rva;
    uint64_t code_end = code_start + code.size;
    uint64_t page = 1;
    for (size_t i = count_below(search->returns, search->count, code_start); i < search->count; i++) {
        uint64_t address = search->returns[i];
        if (address > code_end)
            page = max_u64(page, (address - code_end - 1) / LOAD_ALIGNMENT + 1);
        for (; page <= (address - code_start) / LOAD_ALIGNMENT; page++)
            try_base(search, page * LOAD_ALIGNMENT + remainder, least_bits);
    }
}

static bool search_bases(struct base_search *search, enum base_choice choice, double decisive_bits,
                         struct call_evidence *best)
{
    struct remainders possible = remainders_of(search->r2r, choice);
    for (uint32_t remainder = possible.first; search->r2r->parts.count > 0 && remainder < possible.end;
         remainder += possible.step)
        try_remainder(search, remainder, decisive_bits);
    double needed = decisive_bits + log2((double)search->tried + 1);
    *best = search->best;
    return best->bits >= needed && search->second_bits < needed;
}

bool load_address_from_calls(const struct r2r *r2r, const uint64_t *addresses, size_t count,
                             struct call_evidence *best)
{
    return search_bases(&(struct base_search){.r2r = r2r, .returns = addresses, .count = count},
                        BASES_OF_THIS_FILE, DECISIVE_BITS, best);
}

bool load_address_of_loaded_image(const struct r2r *r2r, enum base_choice choice, const uint64_t *addresses,
                                  size_t count, const uint64_t *all, size_t all_count,
                                  struct call_evidence *best)
{
    struct base_search search = {
        .r2r = r2r, .returns = addresses, .count = count, .all = all, .all_count = all_count};
    return search_bases(&search, choice, DECISIVE_BITS_IF_LOADED, best);
}

static bool overlap(const struct placement *a, const struct placement *b)
{
    return b->base - a->base < a->r2r->pe->image_size || a->base - b->base < b->r2r->pe->image_size;
}

/* Leaves the text empty for an address without a name, as one in shared code is. */
static void write_name(struct r2r *r2r, uint64_t rva, struct buffer *scratch, struct buffer *text)
{
    struct method_names names;
    uint32_t method = r2r_method_at(r2r, (uint32_t)rva);
    const struct symbol *symbol = r2r->map ? symbol_table_find(&r2r->map->table, (uint32_t)rva) : NULL;
    text->size = 0;
    if (symbol)
        buffer_text(text, symbol_name(&r2r->map->table, symbol));
    else if (!r2r->map && method != NO_ID && !r2r->methods.items[method].is_shared &&
             r2r_method_names(r2r, method, scratch, &names))
        r2r_join_names(&names, text);
}

static const char *module_name(const struct r2r *r2r)
{
    if (r2r->component_count > 0)
        return path_base_name(r2r->pe->name);
    return r2r->map ? r2r->map->image_name : ecma_string(&r2r->metadata, TABLE_MODULE, 1, MODULE_NAME);
}

static bool agree(const struct placement *a, const struct placement *b, const uint64_t *addresses,
                  size_t count, struct buffer texts[3])
{
    if (a->base != b->base || strcmp(module_name(a->r2r), module_name(b->r2r)) != 0)
        return false;
    uint64_t size = max_u64(a->r2r->pe->image_size, b->r2r->pe->image_size);
    for (size_t i = count_below(addresses, count, a->base); i < count && addresses[i] - a->base < size; i++)
        for (uint64_t back = 0; back < 2; back++) { /* a return address is looked up a byte earlier */
            write_name(a->r2r, addresses[i] - a->base - back, &texts[2], &texts[0]);
            write_name(b->r2r, addresses[i] - a->base - back, &texts[2], &texts[1]);
            if (texts[0].size != texts[1].size ||
                (texts[0].size > 0 && memcmp(texts[0].data, texts[1].data, texts[0].size) != 0))
                return false;
        }
    return true;
}

bool load_address_settle(struct placement *placements, size_t placement_count, const uint64_t *addresses,
                         size_t count)
{
    struct buffer texts[3] = {0};
    for (size_t i = 0; i < placement_count; i++)
        for (size_t later = i + 1; later < placement_count; later++)
            if (overlap(&placements[i], &placements[later])) {
                placements[i].is_rejected |=
                    !agree(&placements[i], &placements[later], addresses, count, texts);
                placements[later].is_rejected = true;
            }
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        ok &= !texts[i].failed;
        buffer_deinit(&texts[i]);
    }
    return ok;
}

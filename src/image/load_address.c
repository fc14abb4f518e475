#include "image/load_address.h"

#include "base/search.h"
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
};

bool load_address_from_method(struct r2r *r2r, const struct method_query *query, uint64_t start,
                              uint64_t *base)
{
    struct method_list found = {0};
    bool ok = r2r_find_methods(r2r, query, &found);
    *base = 0;
    for (size_t i = 0; ok && i < found.indexes.count; i++) {
        uint32_t rva = r2r->methods.items[found.indexes.items[i]].code.rva;
        if (start <= rva || (start - rva) % LOAD_ALIGNMENT != 0 || start - rva == *base)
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

static bool search_bases(const struct r2r *r2r, const uint64_t *addresses, size_t count, const uint64_t *all,
                         size_t all_count, struct call_evidence *best)
{
    *best = (struct call_evidence){0};
    if (r2r->parts.count == 0)
        return false;
    struct rva_range code = all_code(r2r);
    uint32_t code_end = code.rva + code.size;
    double hit_bits = bits_per_hit(r2r);
    double second_bits = 0;
    uint64_t tried = 0;

    /* Each base that puts some address in the code, once. Counting in pages cannot overflow. */
    uint64_t page = 1;
    for (size_t i = count_below(addresses, count, code.rva); i < count; i++) {
        if (addresses[i] > code_end)
            page = max_u64(page, (addresses[i] - code_end - 1) / LOAD_ALIGNMENT + 1);
        for (; page <= (addresses[i] - code.rva) / LOAD_ALIGNMENT; page++, tried++) {
            struct call_evidence evidence =
                weigh(r2r, page * LOAD_ALIGNMENT, addresses, count, hit_bits, true);
            if (evidence.fits)
                evidence.bits += weigh_leaves(r2r, evidence.base, addresses, count, all, all_count, hit_bits);
            second_bits = fmax(second_bits, fmin(evidence.bits, best->bits));
            if (evidence.bits > best->bits)
                *best = evidence;
        }
    }
    double needed = (all ? DECISIVE_BITS_IF_LOADED : DECISIVE_BITS) + log2((double)tried + 1);
    return best->bits >= needed && second_bits < needed;
}

bool load_address_from_calls(const struct r2r *r2r, const uint64_t *addresses, size_t count,
                             struct call_evidence *best)
{
    return search_bases(r2r, addresses, count, NULL, 0, best);
}

bool load_address_of_loaded_image(const struct r2r *r2r, const uint64_t *addresses, size_t count,
                                  const uint64_t *all, size_t all_count, struct call_evidence *best)
{
    return search_bases(r2r, addresses, count, all, all_count, best);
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

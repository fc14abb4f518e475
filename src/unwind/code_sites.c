#include "unwind/code_sites.h"

#include "base/hash.h"
#include "unwind/x64_frames.h"
#include "unwind/x64_instruction.h"

enum {
    MOST_SITES = 32768,
    CONTEXT_SIZE = 24,
    /* The runtime reuses the memory of dynamic methods and of unloaded assemblies without telling the kernel.
     */
    RECHECK_NS = 500 * 1000 * 1000,
};

void code_sites_deinit(struct code_sites *sites)
{
    mapped_code_deinit(&sites->mapped);
    vector_free(&sites->known);
    id_map_deinit(&sites->indexes);
}

bool code_sites_add_mapping(struct code_sites *sites, const struct unwind_mapping *mapping)
{
    for (size_t i = 0; i < sites->known.count; i++)
        sites->known.items[i].is_stale |= sites->known.items[i].address - mapping->start <= mapping->size;
    return mapped_code_add(&sites->mapped, mapping);
}

void code_sites_begin_sample(struct code_sites *sites, uint64_t time_ns)
{
    sites->now_ns = time_ns;
    code_reader_forget(&sites->reader);
}

/* 0 if the code cannot be read. */
static uint64_t fingerprint_at(struct code_sites *sites, uint64_t address)
{
    uint8_t buffer[CONTEXT_SIZE];
    struct bytes code = code_before(&sites->reader, address, buffer, sizeof buffer);
    uint64_t hash = XXH3_64bits(code.data, code.size);
    code = code_from(&sites->reader, address, buffer, sizeof buffer);
    return code.size > 0 ? XXH3_64bits_withSeed(code.data, code.size, hash) | 1 : 0;
}

static size_t read_file(void *elf, uint64_t offset, void *data, size_t size)
{
    const struct source *source = ((struct elf *)elf)->source;
    struct error ignored;
    size = (size_t)min_u64(size, source->size - min_u64(source->size, offset));
    return size > 0 && source_read(source, offset, data, size, &ignored) ? size : 0;
}

/* NativeAOT's code is read from its file, since a perf.data has no process to read it from. */
static void mend_innermost_rule(struct code_sites *sites, const struct code_mapping *mapping,
                                struct code_site *site)
{
    uint64_t offset = site->address - mapping->start + mapping->file_offset;
    struct elf *elf = eh_frame_nativeaot_file(mapping->frames, offset);
    if (elf)
        x64_mend_nativeaot_rule(&(struct code_reader){.target = {UNWIND_X86_64, read_file, elf}}, offset,
                                &site->rule);
    else
        x64_mend_epilog_rule(&sites->reader, site->address, &site->rule);
}

static struct code_site examine(struct code_sites *sites, uint64_t address, bool is_return_address)
{
    struct code_site site = {
        .address = address, .checked_ns = sites->now_ns, .fingerprint = fingerprint_at(sites, address)};
    /* A call that never returns can be the last instruction of its function. */
    uint64_t inside = address - is_return_address;
    struct code_mapping *mapping = mapped_code_at(&sites->mapped, inside);
    bool has_rule = mapping && code_mapping_find_rule(mapping, &sites->reader, inside, &site.rule);
    if (has_rule && !is_return_address)
        mend_innermost_rule(sites, mapping, &site);
    site.is_in_elf = mapping && mapping->is_elf;
    if (!has_rule && sites->reader.target.read_memory) {
        x64_find_rule(&sites->reader, address, &site.rule);
    } else if (!has_rule) {
        site.rule = frame_pointer_rule();
        site.is_assumed = true;
    }

    uint8_t buffer[CONTEXT_SIZE];
    struct bytes before = code_before(&sites->reader, address, buffer, sizeof buffer);
    if (is_return_address && !site.rule.is_signal_frame && before.size > 0)
        site.is_plausible = x64_ends_with_call(before);
    else
        site.is_plausible = mapping != NULL;
    return site;
}

static bool is_current(struct code_sites *sites, struct code_site *site)
{
    if (site->is_stale)
        return false;
    if (site->is_in_elf || sites->now_ns < add_saturating(site->checked_ns, RECHECK_NS))
        return true;
    site->checked_ns = sites->now_ns;
    uint64_t fingerprint = fingerprint_at(sites, site->address);
    return fingerprint == 0 || fingerprint == site->fingerprint; /* the process may have just ended */
}

static uint64_t key_of(uint64_t address, bool is_return_address)
{
    return address << 1 | is_return_address;
}

struct code_site *code_sites_get(struct code_sites *sites, uint64_t address, bool is_return_address)
{
    if (address == 0 || address >> 56)
        return NULL;
    uint64_t key = key_of(address, is_return_address);
    uint32_t index = id_map_get(&sites->indexes, key);
    if (index != NO_ID && is_current(sites, &sites->known.items[index]))
        return &sites->known.items[index];
    if (index == NO_ID) {
        if (sites->known.count == MOST_SITES) {
            id_map_deinit(&sites->indexes);
            sites->indexes = (struct id_map){0};
            sites->known.count = 0;
        }
        index = (uint32_t)sites->known.count;
        if (!vector_reserve(&sites->known, index + 1U) || !id_map_put(&sites->indexes, key, index))
            return NULL;
        sites->known.count++;
    }
    sites->known.items[index] = examine(sites, address, is_return_address);
    return &sites->known.items[index];
}

bool code_sites_is_in_chain(struct code_sites *sites, struct code_site *site)
{
    if (!site->is_chain_known) {
        site->is_chain_known = true;
        site->is_in_chain = formula_equal(site->rule.end, frame_pointer_rule().end) ||
                            (!site->is_in_elf && x64_is_in_framed_function(&sites->reader, site->address));
    }
    return site->is_in_chain;
}

/* glibc's clone calls start_thread. A program's _start calls one function of glibc, and that another. These
 * have no frame pointers, so the kernel's chain stops at them, but they have no other callers either. */
void code_sites_learn_start(struct code_sites *sites, const uint64_t *addresses, size_t count)
{
    if (count < 4)
        return;
    const struct code_mapping *libc = mapped_code_at(&sites->mapped, addresses[count - 2]);
    bool is_main = libc != mapped_code_at(&sites->mapped, addresses[count - 1]) &&
                   libc == mapped_code_at(&sites->mapped, addresses[count - 3]);
    for (size_t i = is_main ? count - 3 : count - 2; i < count - 1; i++) {
        uint32_t index = id_map_get(&sites->indexes, key_of(addresses[i], true));
        if (index != NO_ID && sites->known.items[index].is_in_elf)
            sites->known.items[index].only_caller = addresses[i + 1];
    }
}

#include "symbols/mapped_assemblies.h"

#include "base/escape.h"
#include "base/text.h"
#include "image/load_address.h"
#include "symbols/companions.h"
#include "symbols/mapped_files.h"

enum {
    CONVINCING_CALLS = 5
};

struct trial {
    struct image_locator *locator;
    const struct image *mapping;
    struct placed_image placed;
    bool wants_addresses;
};

bool may_map_assembly(const struct timeline *timeline, const struct image *image)
{
    return image->is_mapping &&
           (image->is_managed ||
            (image->file_offset > 0 && !strstr(timeline_string(timeline, image->path), ".so")));
}

/* 0 unless the mapping is the pages of one of the file's sections of code. */
static uint64_t base_of(const struct pe *pe, const struct image *mapping)
{
    static const uint64_t page_sizes[] = {4096, 16384, 65536};
    for (const struct pe_section *section = pe->sections.items; section < vector_end(&pe->sections);
         section++) {
        for (size_t i = 0; section->flags & SECTION_EXECUTABLE && i < COUNT_OF(page_sizes); i++) {
            uint64_t offset = pe->bundle_offset + section->file_offset;
            uint64_t first = offset / page_sizes[i] * page_sizes[i];
            uint64_t end = align_up(offset + section->file_size, page_sizes[i]);
            if (mapping->file_offset == first && mapping->size == end - first)
                return mapping->base + (offset - first) - section->rva;
        }
    }
    return 0;
}

static struct binary *open_once(struct binaries *binaries, const struct source *source,
                                const struct pe *headers, struct error *error)
{
    for (size_t i = 0; i < binaries->all.count; i++) {
        const struct pe *open = &binaries->all.items[i]->pe;
        if (strcmp(open->name, source->name) == 0 && open->timestamp == headers->timestamp &&
            open->image_size == headers->image_size)
            return binaries->all.items[i];
    }
    struct binary *binary = binary_open(binaries, source, error);
    return binary && binaries_keep(binaries, binary) ? binary : NULL;
}

static enum file_state judge_calls(struct trial *trial, const struct source *source, struct error *error)
{
    const struct image_locator *locator = trial->locator;
    const struct timeline *timeline = locator->evidence->timeline;
    struct placed_image *placed = &trial->placed;
    const struct process_file *module = process_files_find(locator->modules, locator->process, source->name);
    placed->module = module && !module->is_ambiguous ? module->id : NO_ID;
    struct debug_identity identity = {0};
    if (placed->module != NO_ID)
        identity = identity_of(timeline, &timeline->modules.items[placed->module].il_pdb);
    struct call_evidence calls =
        load_address_check(&placed->binary->r2r, placed->base, locator->returns.addresses.items,
                           locator->returns.addresses.count);
    if (!calls.fits || !components_agree(placed->binary, locator->process) ||
        (identity.is_present && !debug_identity_equal(&identity, &placed->binary->pe.il_pdb)))
        return FILE_DIFFERS;
    bool is_same_file = is_mapped_file(locator->evidence->recording, trial->mapping, source);
    placed->is_inferred = !is_same_file && !identity.is_present;
    if (!placed->is_inferred || calls.hits >= CONVINCING_CALLS)
        return FILE_MATCHES;
    error_set(error, ERROR_UNSUPPORTED,
              "%s is not used: too few stacks pass through it to show that it is the build that was recorded",
              printable(source->name).text);
    return FILE_UNUSABLE;
}

static enum file_state judge(void *context, struct source **source, struct error *error)
{
    struct trial *trial = context;
    struct placed_image *placed = &trial->placed;
    struct pe headers;
    bool is_readable = pe_init(&headers, *source, PE_HEADERS, error);
    placed->base = is_readable && headers.kind == PE_READYTORUN ? base_of(&headers, trial->mapping) : 0;
    placed->binary = placed->base ? open_once(trial->locator->binaries, *source, &headers, error) : NULL;
    pe_deinit(&headers);
    if (!placed->binary)
        return is_readable && !placed->base ? FILE_DIFFERS : FILE_UNUSABLE;
    if (!placed->binary->has_methods) {
        *error = placed->binary->refusal;
        return FILE_UNUSABLE;
    }
    trial->wants_addresses = !image_locator_take_addresses(trial->locator);
    return trial->wants_addresses ? FILE_MATCHES
                                  : judge_calls(trial, *source, error); /* which ends the search */
}

static bool seek(struct image_locator *locator, uint32_t mapping)
{
    const struct timeline *timeline = locator->evidence->timeline;
    const struct image *image = &timeline->images.items[mapping];
    const char *path = timeline_string(timeline, image->path);
    struct trial trial = {.locator = locator, .mapping = image, .placed = {.image = NO_ID}};
    struct search search = {
        .name = path_base_name(path), .path = path, .takes_any_key = true, .judge = judge, .context = &trial};
    struct outcome outcome;
    struct finder *finder = locator->binaries->finder;
    bool ok = image->is_managed ? finder_search(finder, &search)
                                : finder_search_bundled(finder, &search, image->file_offset, image->size);
    if (!ok || !binaries_conclude(locator->binaries, &search, &outcome) || trial.wants_addresses)
        return false;
    bool is_found = outcome.state == FILE_MATCHES;
    return (!is_found || vector_push(&locator->placed, trial.placed)) &&
           id_map_put(&locator->placed_by_mapping, mapping, is_found ? (uint32_t)locator->placed.count : 0);
}

bool place_mapped_assembly(struct image_locator *locator, uint32_t mapping, struct placed_image **found)
{
    if (id_map_get(&locator->placed_by_mapping, mapping) == NO_ID && !seek(locator, mapping))
        return false;
    uint32_t number = id_map_get(&locator->placed_by_mapping, mapping);
    *found = number > 0 ? &locator->placed.items[number - 1] : NULL;
    return true;
}

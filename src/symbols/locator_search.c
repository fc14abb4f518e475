/* Places the images of which no event has a method, by entry events and call sites. */
#include "base/search.h"
#include "symbols/companions.h"
#include "symbols/locator_steps.h"

enum {
    FEWEST_DECISIVE_CALLS = 5
};

static bool is_in_recorded_image(const struct image_locator *locator, uint64_t address)
{
    struct time_span span = ALL_TIME;
    return claim_map_find(&timeline_of(locator)->image_claims, (struct place){address, locator->process}, 0,
                          &span)
        .is_ever_claimed;
}

static void drop_placed(const struct image_locator *locator, struct address_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->addresses.count; i++)
        if (!locator_placed_at(locator, list->addresses.items[i]) &&
            !is_in_recorded_image(locator, list->addresses.items[i]))
            list->addresses.items[kept++] = list->addresses.items[i];
    list->addresses.count = kept;
}

/* An entry event names no module, so the last one before each stretch of unnamed addresses is tried. */
static bool base_from_entries(struct image_locator *locator, struct binary *binary, uint64_t *base)
{
    struct text_converter converter;
    struct buffer text = {0};
    struct error ignored = {0};
    bool ok = text_converter_init(&converter, &ignored);
    const struct code_body *previous = NULL;
    *base = 0;
    for (size_t i = 0; ok && *base == 0 && i < locator->unnamed.addresses.count; i++) {
        size_t below = locator_anchors_below(&locator->anchors, locator->unnamed.addresses.items[i] + 1);
        const struct code_body *entry = below > 0 ? locator->anchors.items[below - 1] : NULL;
        if (entry == previous || !entry || entry->name == NO_ID || locator_placed_at(locator, entry->start))
            continue;
        previous = entry;
        text.size = 0;
        text_to_utf8(&converter, ENCODING_UTF16, intern_bytes(&timeline_of(locator)->code.names, entry->name),
                     &text);
        buffer_fill(&text, 0, 3);
        struct method_query query = {.names.type = (const char *)text.data};
        ok = !text.failed;
        if (ok) {
            query.names.name = query.names.type + strlen(query.names.type) + 1;
            query.names.signature = query.names.name + strlen(query.names.name) + 1;
            ok = load_address_from_method(&binary->r2r, &query, entry->start,
                                          locator_widest_choice(locator, binary), base);
        }
        if (*base != 0 && locator_count_agreeing(locator, binary, *base) < 0)
            *base = 0;
    }
    text_converter_deinit(&converter);
    buffer_deinit(&text);
    return ok;
}

struct call_search {
    struct image_locator *locator;
    VECTOR(struct placed_image) identified; /* the modules at hand that no anchor places */
    VECTOR(struct placed_image) candidates;
    VECTOR(struct placement) placements;
    VECTOR(const struct binary *) composites; /* that were reached through a component */
    enum base_choice choice;                  /* for the identified */
    bool knows_every_module;
};

static bool try_calls(struct call_search *search, struct binary *binary, uint32_t module, bool is_identified,
                      bool *is_candidate)
{
    const struct image_locator *locator = search->locator;
    struct call_evidence best;
    const struct address_list *returns = &locator->returns;
    const struct address_list *all = &locator->unnamed;
    *is_candidate =
        (is_identified ? load_address_of_loaded_image(&binary->r2r, search->choice, returns->addresses.items,
                                                      returns->addresses.count, all->addresses.items,
                                                      all->addresses.count, &best)
                       : load_address_from_calls(&binary->r2r, returns->addresses.items,
                                                 returns->addresses.count, &best)) &&
        locator_count_agreeing(locator, binary, best.base) >= 0;
    return !*is_candidate ||
           (vector_push(&search->candidates, (struct placed_image){best.base, binary, module, true, NO_ID}) &&
            vector_push(&search->placements, (struct placement){.r2r = &binary->r2r, .base = best.base}));
}

static bool check_precompiled(void *context, struct binary *binary, bool *passes)
{
    (void)context;
    *passes = binary_with_code(binary)->has_methods;
    return true;
}

/* Each component leads to its composite image, which needs one try. */
static bool is_first_try(struct call_search *search, const struct binary *binary, bool *is_first)
{
    *is_first = true;
    for (size_t i = 0; i < search->composites.count; i++)
        *is_first &= search->composites.items[i] != binary;
    for (size_t i = 0; i < search->locator->placed.count; i++)
        *is_first &= binary->r2r.component_count == 0 || search->locator->placed.items[i].binary != binary;
    return !*is_first || binary->r2r.component_count == 0 || vector_push(&search->composites, binary);
}

static bool try_module(struct call_search *search, uint32_t module)
{
    struct image_locator *locator = search->locator;
    bool is_placed = false;
    bool is_first;
    struct found_binary found;
    if (!locator_open_module(locator, module, (struct code_check){check_precompiled, NULL}, &found) ||
        (found.refused && (found.outcome.state == FILE_UNUSABLE || found.refused->pe.composite_name[0]) &&
         !binaries_warn_of_refused(locator->binaries, found.refused)))
        return false;
    if (!found.binary)
        return true;
    struct placed_image image = locator_image_for(found.binary, module);
    if (!is_first_try(search, image.binary, &is_first) ||
        (is_first && !(base_from_entries(locator, image.binary, &image.base) &&
                       locator_place_if_it_agrees(locator, image, &is_placed))))
        return false;
    if (is_placed) {
        drop_placed(locator, &locator->unnamed);
        drop_placed(locator, &locator->returns);
    }
    return !is_first || is_placed || vector_push(&search->identified, image);
}

/* False if the trace has an identity for the module of that file name, which then decides. */
static bool lacks_identity(const struct image_locator *locator, const char *name, uint32_t *module)
{
    const struct process_file *namesake = process_files_find(locator->modules, locator->process, name);
    *module = namesake ? namesake->id : NO_ID;
    return !locator_has_identity(locator, *module);
}

static bool is_worth_trying(void *context, const char *path)
{
    const struct call_search *search = context;
    uint32_t module;
    return lacks_identity(search->locator, path, &module) && (module != NO_ID || !search->knows_every_module);
}

/* Takes over the binary. Never a match, so that every file is offered. */
static enum file_state try_unidentified(struct call_search *search, struct binary *binary, uint32_t module)
{
    struct binaries *binaries = search->locator->binaries;
    bool is_candidate = false;
    if (!binaries_keep(binaries, binary) ||
        (binary->has_methods && !try_calls(search, binary, module, false, &is_candidate)))
        return FILE_UNUSABLE;
    if (!is_candidate)
        binary_destroy(binaries->all.items[--binaries->all.count]);
    return FILE_DIFFERS;
}

/* Takes over the component. */
static enum file_state try_composite_of(struct call_search *search, struct binary *component)
{
    struct binary *composite = binary_with_code(component) == component ? NULL : component->composite;
    bool is_first = false;
    bool is_candidate;
    binary_destroy(component);
    return !composite || !composite->has_methods ||
                   (is_first_try(search, composite, &is_first) &&
                    (!is_first || try_calls(search, composite, NO_ID, false, &is_candidate)))
               ? FILE_DIFFERS
               : FILE_UNUSABLE;
}

static enum file_state try_file(void *context, struct source **source, struct error *error)
{
    struct call_search *search = context;
    uint32_t module;
    if (!lacks_identity(search->locator, (*source)->name, &module))
        return FILE_DIFFERS;
    struct pe headers;
    /* A composite image is no module. Where only those are offered, a component leads to it. */
    bool is_precompiled = pe_init(&headers, *source, PE_HEADERS, error) &&
                          (headers.kind == PE_READYTORUN || (headers.composite_name[0] && module != NO_ID));
    pe_deinit(&headers);
    struct binary *binary = is_precompiled ? binary_open(search->locator->binaries, *source, error) : NULL;
    if (!binary)
        return is_precompiled ? FILE_UNUSABLE : FILE_DIFFERS;
    return binary->pe.composite_name[0] ? try_composite_of(search, binary)
                                        : try_unidentified(search, binary, module);
}

/* The DLL itself also has IL maps and source lines. */
static bool has_dll_of(const struct call_search *search, const struct binary *map)
{
    for (size_t i = 0; i < search->candidates.count; i++)
        if (debug_identity_equal(&search->candidates.items[i].binary->pe.r2rmap, &map->pe.r2rmap))
            return true;
    return false;
}

static enum file_state try_map(void *context, struct source **source, struct error *error)
{
    struct call_search *search = context;
    uint32_t module;
    struct binary *map = binary_open_map(*source, error);
    if (!map)
        return FILE_UNUSABLE;
    if (lacks_identity(search->locator, binary_file_name(map), &module) && !has_dll_of(search, map))
        return try_unidentified(search, map, module);
    binary_destroy(map);
    return FILE_DIFFERS;
}

static bool accept_candidates(struct call_search *search)
{
    struct image_locator *locator = search->locator;
    bool ok = load_address_settle(search->placements.items, search->placements.count,
                                  locator->unnamed.addresses.items, locator->unnamed.addresses.count);
    for (size_t i = 0; ok && i < search->placements.count; i++) {
        const struct placed_image *image = &search->candidates.items[i];
        if (!search->placements.items[i].is_rejected &&
            locator_count_agreeing(locator, image->binary, image->base) >= 0 &&
            components_agree(image->binary, locator->process))
            ok = vector_push(&locator->placed, *image);
    }
    search->placements.count = search->candidates.count = 0;
    drop_placed(locator, &locator->unnamed);
    drop_placed(locator, &locator->returns);
    return ok;
}

/* Each image that is placed takes its addresses away, which leaves fewer bases for the others. */
static bool place_identified(struct call_search *search, enum base_choice choice)
{
    bool ok = true;
    search->choice = choice;
    for (size_t placed = SIZE_MAX; ok && placed != search->locator->placed.count;) {
        placed = search->locator->placed.count;
        for (size_t i = 0; ok && i < search->identified.count; i++) {
            struct placed_image *image = &search->identified.items[i];
            bool is_candidate = false;
            ok = !image->binary || choice > locator_widest_choice(search->locator, image->binary) ||
                 try_calls(search, image->binary, image->module, true, &is_candidate);
            image->binary = is_candidate ? NULL : image->binary;
        }
        ok = ok && accept_candidates(search);
    }
    return ok;
}

/* The timeline lists modules by process. */
static uint32_t modules_before(const struct timeline *timeline, uint32_t process)
{
    size_t before;
    COUNT_LEADING(before, timeline->modules.count, i, timeline->modules.items[i].process < process);
    return (uint32_t)before;
}

static bool has_file_at_recorded_path(const struct image_locator *locator)
{
    const struct timeline *timeline = timeline_of(locator);
    for (uint32_t i = modules_before(timeline, locator->process),
                  end = modules_before(timeline, locator->process + 1);
         i < end; i++) {
        const char *path = timeline_string(timeline, timeline->modules.items[i].path);
        if (is_symbol_file_name(path) &&
            recorded_path_may_have_file(&locator->binaries->finder->recorded_paths, path))
            return true;
    }
    return false;
}

static bool add_bundles_at_recorded_paths(const struct image_locator *locator)
{
    const struct timeline *timeline = timeline_of(locator);
    bool ok = true;
    for (uint32_t i = modules_before(timeline, locator->process),
                  end = modules_before(timeline, locator->process + 1);
         ok && i < end; i++)
        ok = recorded_paths_add_bundles(&locator->binaries->finder->recorded_paths,
                                        timeline_string(timeline, timeline->modules.items[i].path),
                                        &locator->binaries->finder->bundles);
    return ok;
}

/* One recording that saw the core library being loaded, and lost nothing, saw every later load. */
static bool knows_every_module(const struct image_locator *locator)
{
    const struct process *process = timeline_process(timeline_of(locator), locator->process);
    return locator->evidence->recording->files.count == 1 && process->is_traced_from_start &&
           !process->has_lost_events &&
           process_files_find(locator->modules, locator->process, "System.Private.CoreLib.dll");
}

bool locator_search_everywhere(struct image_locator *locator)
{
    struct finder *finder = locator->binaries->finder;
    struct runtime_kind runtime = runtime_kind_of(locator->evidence, locator->process);
    bool has_files;
    if (!add_bundles_at_recorded_paths(locator) || !finder_has_files_for(finder, &runtime, &has_files))
        return false;
    /* With no file to try, the addresses are not worth their pass. Next to a firm anchor they still tell
     * which module is missing. */
    if (!has_files && locator->firm_anchors.count == 0 && !has_file_at_recorded_path(locator))
        return locator->has_searched = true;
    if (!image_locator_take_addresses(locator))
        return false;
    const struct timeline *timeline = timeline_of(locator);
    struct call_search calls = {.locator = locator, .knows_every_module = knows_every_module(locator)};
    struct search files = {.judge = try_file, .takes_name = is_worth_trying, .context = &calls};
    locator->has_searched = true;
    bool ok = true;
    for (size_t i = 0; ok && i < locator->unnamed.addresses.count; i++)
        ok = locator_placed_at(locator, locator->unnamed.addresses.items[i]) ||
             locator_place_neighbours(locator, locator->unnamed.addresses.items[i]);
    ok = ok && accept_candidates(&calls);
    for (size_t i = 0; ok && i < locator->firm_anchors.count; i++) /* these are elsewhere */
        ok = id_map_put(&locator->anchored_modules, locator->firm_anchors.items[i]->module, 0);
    for (uint32_t i = modules_before(timeline, locator->process),
                  end = modules_before(timeline, locator->process + 1);
         ok && i < end && locator->unnamed.addresses.count > 0; i++) {
        const struct managed_module *module = &timeline->modules.items[i];
        const char *path = timeline_string(timeline, module->path);
        if (id_map_get(&locator->anchored_modules, i) != NO_ID)
            continue;
        ok = pdb_id_is_known(&module->il_pdb)
                 ? try_module(&calls, i)
                 : !is_symbol_file_name(path) ||
                       recorded_paths_offer(&finder->recorded_paths, path, &files, true);
    }
    ok = ok && place_identified(&calls, BASES_OF_THIS_FILE) && place_identified(&calls, BASES_OF_ANY_BUNDLE);
    if (ok && locator->returns.addresses.count >= FEWEST_DECISIVE_CALLS)
        ok = finder_offer_all(finder, &runtime, &files) &&
             finder_offer_maps(finder, &(struct search){.judge = try_map, .context = &calls});
    ok = ok && accept_candidates(&calls);
    vector_free(&calls.candidates);
    vector_free(&calls.identified);
    vector_free(&calls.placements);
    vector_free(&calls.composites);
    return ok;
}

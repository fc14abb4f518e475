#include "symbols/symbolizer.h"

#include "image/r2r_il_map.h"
#include "image/r2r_names.h"
#include "symbols/mapped_assemblies.h"
#include "symbols/mapped_files.h"

void symbolizer_init(struct symbolizer *symbolizer, struct warner warner)
{
    *symbolizer =
        (struct symbolizer){.finder = {.warner = warner, .servers.warner = warner, .bundles.warner = warner}};
    symbolizer->binaries.finder = &symbolizer->finder;
}

void symbolizer_deinit(struct symbolizer *symbolizer)
{
    for (size_t i = 0; i < symbolizer->all_names.count; i++) {
        image_names_deinit(symbolizer->all_names.items[i]);
        free(symbolizer->all_names.items[i]);
    }
    for (size_t i = 0; i < symbolizer->locators.count; i++)
        image_locator_deinit(&symbolizer->locators.items[i]);
    vector_free(&symbolizer->images);
    intern_deinit(&symbolizer->image_files);
    vector_free(&symbolizer->all_names);
    process_files_deinit(&symbolizer->modules);
    unnamed_addresses_deinit(&symbolizer->unnamed);
    vector_free(&symbolizer->locators);
    id_map_deinit(&symbolizer->locator_by_process);
    id_map_deinit(&symbolizer->body_by_symbol);
    id_map_deinit(&symbolizer->component_images);
    inline_chains_deinit(&symbolizer->inline_chains);
    buffer_deinit(&symbolizer->text);
    buffer_deinit(&symbolizer->name);
    binaries_deinit(&symbolizer->binaries);
    finder_deinit(&symbolizer->finder);
}

/* The process's module that has this file's name, or NO_ID if there is none, or more than one. */
static uint32_t module_of_file(const struct symbolizer *symbolizer, uint32_t process, const char *path)
{
    const struct process_file *file = process_files_find(&symbolizer->modules, process, path);
    return file && !file->is_ambiguous ? file->id : NO_ID;
}

static bool index_modules(struct process_files *index, const struct timeline *timeline)
{
    const struct managed_module *modules = timeline->modules.items;
    for (uint32_t i = 0; i < timeline->modules.count; i++)
        if (!process_files_add(index, modules[i].process, timeline_string(timeline, modules[i].path), i))
            return false;
    process_files_seal(index);
    for (const struct process_file *file = index->files.items; file < vector_end(&index->files); file++) {
        struct process_file *first = process_files_find(index, file->process, file->name);
        first->is_ambiguous |= memcmp(modules[first->id].il_pdb.guid, modules[file->id].il_pdb.guid,
                                      sizeof modules->il_pdb.guid) != 0;
    }
    return true;
}

/* `*names` is set also if they were read for another process. `*is_new` then becomes false. */
static bool names_for(struct symbolizer *symbolizer, const struct image *image, const struct binary *binary,
                      struct image_names **names, bool *is_new)
{
    struct {
        uint64_t binary, size, path, timestamp, checksum, is_managed, build_id;
        struct pdb_id pdb, r2rmap;
    } key = {(uintptr_t)binary,          image->size,     image->path,
             image->timestamp,           image->checksum, image->is_managed,
             (uintptr_t)image->build_id, image->pdb,      image->r2rmap};
    uint32_t id = intern_find(&symbolizer->image_files, &key, sizeof key);
    *is_new = id == NO_ID;
    *names = *is_new ? calloc(1, sizeof **names) : symbolizer->all_names.items[id];
    if (!*is_new)
        return true;
    if (*names && vector_push(&symbolizer->all_names, *names))
        return intern_add(&symbolizer->image_files, &key, sizeof key) != NO_ID;
    free(*names);
    return false;
}

static struct image_state *state_of(struct symbolizer *symbolizer, uint32_t image)
{
    while (symbolizer->images.count <= image)
        if (!vector_push(&symbolizer->images, (struct image_state){.module = NO_ID}))
            return NULL;
    return &symbolizer->images.items[image];
}

const struct image_state *symbolizer_image(struct symbolizer *symbolizer, uint32_t image)
{
    const struct timeline *timeline = symbolizer->timeline;
    struct image_state *state = state_of(symbolizer, image);
    if (!state || state->names)
        return state;
    const struct image *known = &timeline->images.items[image];
    if (!find_missing_build_id(symbolizer->evidence, image))
        return NULL;
    struct image_names *names;
    bool is_new;
    if (!names_for(symbolizer, known, NULL, &names, &is_new))
        return NULL;
    if (is_new || names->is_unfinished) {
        image_names_deinit(names);
        names->is_unfinished = !image_names_init(names, &symbolizer->binaries, known);
    }
    if (names->is_unfinished)
        return NULL;
    state->names = names;
    state->module = known->is_managed
                        ? module_of_file(symbolizer, known->process, timeline_string(timeline, known->path))
                        : NO_ID;
    return state;
}

static bool add_image(struct symbolizer *symbolizer, uint32_t process, struct placed_image *placed)
{
    struct timeline *timeline = symbolizer->timeline;
    const struct pe *pe = &placed->binary->pe;
    struct image image = {.process = process,
                          .base = placed->base,
                          .size = pe->image_size,
                          .pdb.path = NO_ID,
                          .is_managed = true};
    if (placed->module != NO_ID)
        image.path = timeline->modules.items[placed->module].path;
    else if (!evidence_keep_text(symbolizer->evidence, ENCODING_UTF8,
                                 bytes_of(binary_file_name(placed->binary)), &image.path))
        return false;
    struct image_state *state = state_of(symbolizer, (uint32_t)timeline->images.count);
    struct image_names *names;
    bool is_new;
    if (!state || !names_for(symbolizer, &image, placed->binary, &names, &is_new) ||
        (placed->image = timeline_add_found_image(timeline, &image)) == NO_ID)
        return false;
    *names = (struct image_names){.origin = placed->binary->r2r.map ? NAMES_R2RMAP : NAMES_IMAGE,
                                  .outcome = {FILE_MATCHES, pe->name},
                                  .binary = placed->binary};
    *state = (struct image_state){names, placed->module, true, placed->is_inferred};
    return true;
}

bool symbolizer_place(struct symbolizer *symbolizer, struct place place, uint32_t *image)
{
    const struct process *process = timeline_process(symbolizer->timeline, place.space);
    bool is_mapped = *image != NO_ID &&
                     may_map_assembly(symbolizer->timeline, &symbolizer->timeline->images.items[*image]);
    if (!is_mapped && (*image != NO_ID || !lacks_image_records(process)))
        return true;
    uint32_t index = id_map_get(&symbolizer->locator_by_process, place.space);
    if (index == NO_ID) {
        index = (uint32_t)symbolizer->locators.count;
        struct image_locator locator = {.binaries = &symbolizer->binaries,
                                        .evidence = symbolizer->evidence,
                                        .modules = &symbolizer->modules,
                                        .all_unnamed = &symbolizer->unnamed,
                                        .process = place.space};
        if (!vector_push(&symbolizer->locators, locator) ||
            !id_map_put(&symbolizer->locator_by_process, place.space, index))
            return false;
    }
    struct placed_image *placed;
    struct image_locator *locator = &symbolizer->locators.items[index];
    if (!(is_mapped ? place_mapped_assembly(locator, *image, &placed)
                    : image_locator_find(locator, place.address, &placed)) ||
        (placed && placed->image == NO_ID && !add_image(symbolizer, place.space, placed)))
        return false;
    *image = placed ? placed->image : *image;
    return true;
}

/* Takes the name from symbolizer->name. */
static bool add_body(struct symbolizer *symbolizer, uint32_t image, struct rva_range code,
                     struct code_body *body, uint32_t *id)
{
    struct timeline *timeline = symbolizer->timeline;
    body->start = timeline->images.items[image].base + code.rva;
    body->size = code.size;
    body->process = timeline->images.items[image].process;
    body->image = image;
    body->tier = body->flags & BODY_PRECOMPILED ? TIER_PRECOMPILED : TIER_UNKNOWN;
    *id = symbolizer->name.failed ? NO_ID
                                  : timeline_add_found_body(timeline, *body, buffer_bytes(&symbolizer->name));
    return *id != NO_ID && id_map_put(&symbolizer->body_by_symbol, id_pair(image, code.rva), *id);
}

/* Frames take their module's name from their image if the trace has no record of the module. So each such
 * component of a composite image gets an image of its own, at the same addresses. */
static bool use_component_image(struct symbolizer *symbolizer, const struct pe *component, uint32_t *id)
{
    struct timeline *timeline = symbolizer->timeline;
    struct image image = timeline->images.items[*id];
    struct image_state shared = symbolizer->images.items[*id];
    if (!evidence_keep_text(symbolizer->evidence, ENCODING_UTF8, bytes_of(path_base_name(component->name)),
                            &image.path))
        return false;
    uint64_t key = id_pair(*id, image.path);
    if ((*id = id_map_get(&symbolizer->component_images, key)) != NO_ID)
        return true;
    struct image_state *state = state_of(symbolizer, (uint32_t)timeline->images.count);
    if (!state || (*id = timeline_add_found_image(timeline, &image)) == NO_ID)
        return false;
    *state = (struct image_state){shared.names, NO_ID, true, shared.is_inferred};
    return id_map_put(&symbolizer->component_images, key, *id);
}

static bool find_method(struct symbolizer *symbolizer, const struct image_state *state, uint32_t rva,
                        struct resolution *resolution)
{
    struct r2r *r2r = &state->names->binary->r2r;
    uint32_t index = r2r_method_at(r2r, rva);
    if (index == NO_ID)
        return true;
    const struct r2r_method *method = &r2r->methods.items[index];
    struct rva_range code = rva - method->code.rva < method->code.size ? method->code : method->cold;
    /* As in events, a method belongs to the module that defines it. */
    const struct pe *home = r2r_token_image(r2r, index);
    uint32_t process = symbolizer->timeline->images.items[resolution->image].process;
    uint32_t module =
        !home || home == r2r->pe ? state->module : module_of_file(symbolizer, process, home->name);
    if (home && module == NO_ID && r2r->component_count > 0 &&
        !use_component_image(symbolizer, home, &resolution->image))
        return false;
    resolution->body = id_map_get(&symbolizer->body_by_symbol, id_pair(resolution->image, code.rva));
    resolution->grade = method->is_shared ? GRADE_AMBIGUOUS : GRADE_UNNAMED;
    struct method_names names;
    if (resolution->body != NO_ID || method->is_shared ||
        !r2r_method_names(r2r, index, &symbolizer->text, &names))
        return !symbolizer->text.failed;

    struct code_body body = {
        .module = module,
        .token = method->token,
        .spelling = SPELLING_CLR,
        .flags = BODY_PRECOMPILED | (method->instance ? BODY_GENERIC : 0U),
    };
    symbolizer->name.size = 0;
    text_to_utf16(&symbolizer->evidence->converter, buffer_bytes(&symbolizer->text), &symbolizer->name);
    return add_body(symbolizer, resolution->image, code, &body, &resolution->body);
}

static bool find_symbol(struct symbolizer *symbolizer, const struct image_state *state, uint32_t rva,
                        struct resolution *resolution, bool *is_doubtful)
{
    const struct binary *binary = state->names->binary;
    const struct symbol_table *table = binary && binary->r2r.map ? &binary->map.table : &state->names->table;
    const struct symbol *symbol = symbol_table_find(table, rva);
    if (!symbol)
        return true;
    *is_doubtful |= symbol->is_shared;
    resolution->body = id_map_get(&symbolizer->body_by_symbol, id_pair(resolution->image, symbol->rva));
    if (resolution->body != NO_ID)
        return true;
    bool is_managed = symbolizer->timeline->images.items[resolution->image].is_managed &&
                      (!binary || binary->pe.kind != PE_IL);
    struct code_body body = {
        .module = state->module, .spelling = SPELLING_SYMBOL, .flags = is_managed ? BODY_PRECOMPILED : 0U};
    symbolizer->name.size = 0;
    text_to_utf8(&symbolizer->evidence->converter, ENCODING_UTF8, bytes_of(symbol_name(table, symbol)),
                 &symbolizer->name);
    buffer_text(&symbolizer->name, symbol->is_shared ? " [shared code]" : "");
    return add_body(symbolizer, resolution->image, (struct rva_range){symbol->rva, symbol->size}, &body,
                    &resolution->body);
}

static bool find_native(struct symbolizer *symbolizer, const struct image_state *state, uint64_t address,
                        struct resolution *resolution)
{
    const struct image *image = &symbolizer->timeline->images.items[resolution->image];
    struct native_symbol symbol;
    if (!elf_names_find(&state->names->elf, image, address, &symbol))
        return false;
    if (!symbol.name && symbol.is_managed)
        resolution->cause = CAUSE_PRECOMPILED;
    if (!symbol.name)
        return true;
    struct code_body body = {.start = symbol.start,
                             .size = (uint32_t)symbol.size,
                             .process = image->process,
                             .module = NO_ID,
                             .image = resolution->image,
                             .spelling = SPELLING_SYMBOL,
                             .tier = symbol.is_managed ? TIER_PRECOMPILED : TIER_UNKNOWN};
    if (symbol.is_managed)
        timeline_note_nativeaot(symbolizer->timeline, resolution->image, bytes_of(symbol.name));
    symbolizer->name.size = 0;
    text_to_utf8(&symbolizer->evidence->converter, ENCODING_UTF8, bytes_of(symbol.name), &symbolizer->name);
    if (!symbolizer->name.failed)
        resolution->body =
            timeline_add_found_body(symbolizer->timeline, body, buffer_bytes(&symbolizer->name));
    resolution->grade = symbol.is_shared ? GRADE_INFERRED : GRADE_EXACT;
    return resolution->body != NO_ID;
}

static bool find_code(void *context, struct place place, struct resolution *resolution, bool *is_settled)
{
    struct symbolizer *symbolizer = context;
    if (!symbolizer_place(symbolizer, place, &resolution->image))
        return false;
    if (resolution->image == NO_ID)
        return true;
    const struct image_state *state = symbolizer_image(symbolizer, resolution->image);
    if (!state || state->names->origin == NAMES_NONE)
        return state != NULL;
    if (state->names->origin == NAMES_ELF) {
        bool ok = find_native(symbolizer, state, place.address, resolution);
        *is_settled = resolution->body != NO_ID;
        return ok;
    }
    uint32_t rva = (uint32_t)(place.address - symbolizer->timeline->images.items[resolution->image].base);
    bool is_doubtful = state->is_inferred;
    const struct binary *binary = state->names->binary;
    bool ok = state->names->origin == NAMES_IMAGE
                  ? find_method(symbolizer, state, rva, resolution)
                  : find_symbol(symbolizer, state, rva, resolution, &is_doubtful);
    if (resolution->body != NO_ID)
        resolution->grade = is_doubtful ? GRADE_INFERRED : GRADE_EXACT;
    *is_settled = resolution->body != NO_ID ||
                  (binary && binary->has_methods && r2r_method_at(&binary->r2r, rva) == NO_ID);
    *is_settled |= resolution->grade == GRADE_AMBIGUOUS;
    return ok;
}

bool symbolizer_attach(struct symbolizer *symbolizer, struct evidence *evidence, bool uses_files)
{
    symbolizer->evidence = evidence;
    symbolizer->timeline = evidence->timeline;
    symbolizer->binaries.timeline = evidence->timeline;
    if (uses_files)
        evidence->timeline->finder = (struct code_finder){find_code, symbolizer};
    inline_chains_attach(&symbolizer->inline_chains, &symbolizer->binaries, evidence);
    return recorded_paths_init(&symbolizer->finder.recorded_paths, evidence) &&
           index_modules(&symbolizer->modules, evidence->timeline);
}

#include "symbols/module_census.h"

#include <ctype.h>

struct census {
    struct symbolizer *symbolizer;
    const struct timeline *timeline;
    struct module_list *list;
    struct intern files;
    struct process_files images;
    struct intern uses;           /* module, process and image */
    VECTOR(size_t) use_positions; /* in their modules, by the ids of `uses` */
    struct id_map users;          /* module and process */
    struct buffer key;
};

static bool index_images(struct census *census)
{
    const struct timeline *timeline = census->timeline;
    for (uint32_t i = 0; i < timeline->images.count; i++) {
        const struct image *image = &timeline->images.items[i];
        if (!process_files_add(&census->images, image->process, timeline_string(timeline, image->path), i))
            return false;
    }
    process_files_seal(&census->images);
    return true;
}

/* JIT code is outside its module's image, but counts for that file. */
static uint32_t image_of_module(const struct census *census, uint32_t index)
{
    const struct managed_module *module = &census->timeline->modules.items[index];
    const struct process_file *image =
        process_files_find(&census->images, module->process, timeline_string(census->timeline, module->path));
    return image ? image->id : NO_ID;
}

static struct listed_module *entry_for(struct census *census, uint32_t image, uint32_t module)
{
    const struct timeline *timeline = census->timeline;
    uint32_t path =
        image != NO_ID ? timeline->images.items[image].path : timeline->modules.items[module].path;
    census->key.size = 0;
    for (const char *at = timeline_string(timeline, path); *at; at++)
        buffer_integer(&census->key, (uint64_t)tolower((unsigned char)*at), 1);
    if (image != NO_ID && !timeline->images.items[image].is_mapping) {
        buffer_integer(&census->key, timeline->images.items[image].size, 8);
        buffer_append(&census->key, timeline->images.items[image].pdb.guid, sizeof(struct guid));
    } else if (image == NO_ID) {
        buffer_append(&census->key, timeline->modules.items[module].il_pdb.guid, sizeof(struct guid));
    }
    uint32_t id = census->key.failed ? NO_ID : intern_add(&census->files, census->key.data, census->key.size);
    struct listed_module first = {.path = path, .image = image, .module = NO_ID, .file = ""};
    if (id == NO_ID || (id == census->list->modules.count && !vector_push(&census->list->modules, first)))
        return NULL;
    return &census->list->modules.items[id];
}

static bool add_use(struct census *census, struct listed_module *entry, struct module_use use)
{
    uint32_t index = (uint32_t)(entry - census->list->modules.items);
    if (id_map_get(&census->users, id_pair(index, use.process)) == NO_ID) {
        entry->process_count++;
        if (!id_map_put(&census->users, id_pair(index, use.process), 0))
            return false;
    }
    /* The mappings of a file are parts of one use. */
    bool is_mapping = use.image != NO_ID && census->timeline->images.items[use.image].is_mapping;
    uint32_t key[] = {index, use.process, is_mapping ? NO_ID : use.image};
    uint32_t id = intern_add(&census->uses, key, sizeof key);
    if (id < census->use_positions.count) {
        entry->uses.items[census->use_positions.items[id]].frames += use.frames;
        return true;
    }
    return id != NO_ID && vector_push(&census->use_positions, entry->uses.count) &&
           vector_push(&entry->uses, use);
}

static bool add_frame(struct census *census, const struct frame *frame, uint64_t count, uint64_t sample_count)
{
    const struct timeline *timeline = census->timeline;
    const struct code_body *body = frame->body == NO_ID ? NULL : code_map_body(&timeline->code, frame->body);
    uint32_t module = body ? body->module : NO_ID;
    uint32_t image = frame->image;
    if (image == NO_ID && module == NO_ID) {
        census->list->frames_outside += count;
        census->list->precompiled_outside += frame->cause == CAUSE_PRECOMPILED ? count : 0;
        return true;
    }
    if (image == NO_ID)
        image = image_of_module(census, module);
    struct listed_module *entry = entry_for(census, image, module);
    if (!entry)
        return false;
    if (entry->module == NO_ID && body && !(body->flags & BODY_GENERIC && frame->image != NO_ID))
        entry->module = module;
    entry->has_machine_code |= frame->image != NO_ID || body->flags & BODY_PRECOMPILED;
    entry->frames += count;
    entry->sample_frames += sample_count;
    entry->unnamed_frames += frame->grade > GRADE_INFERRED ? count : 0;
    entry->frames_beyond_events +=
        !body || frame->grade > GRADE_INFERRED || body->image != NO_ID || body->flags & BODY_UNSIZED ? count
                                                                                                     : 0;
    return add_use(census, entry,
                   (struct module_use){image != NO_ID ? timeline->images.items[image].process : body->process,
                                       image, count});
}

static bool add_profile(struct census *census, const struct profile *profile, bool is_of_samples)
{
    uint64_t(*counts)[2] = allocate_zeroed(profile->frames.count, sizeof *counts);
    if (!counts)
        return false;
    for (const struct profile_row *row = profile->rows.items; row < vector_end(&profile->rows); row++)
        for (uint32_t node = profile_recorded_stack(profile, row); node != ROOT_NODE;
             node = profile_node_parent(profile, node)) {
            /* A sample with a stack is among the events too. */
            counts[profile->tree.nodes.items[node].frame][0] +=
                !is_of_samples || row->shape == STACK_ADDRESS_ONLY ? row->count : 0;
            counts[profile->tree.nodes.items[node].frame][1] += is_of_samples ? row->count : 0;
        }
    bool ok = true;
    for (size_t i = 0; ok && i < profile->frames.count; i++)
        ok = (counts[i][0] == 0 && counts[i][1] == 0) ||
             add_frame(census, &profile->frames.items[i], counts[i][0], counts[i][1]);
    free(counts);
    return ok;
}

static enum symbol_state state_of_search(struct outcome outcome, bool has_identity)
{
    return outcome.state == FILE_DIFFERS    ? SYMBOLS_DIFFER
           : outcome.state == FILE_UNUSABLE ? SYMBOLS_UNUSABLE
           : has_identity                   ? SYMBOLS_MISSING
                                            : SYMBOLS_NO_IDENTITY;
}

bool find_listed_binary(struct symbolizer *symbolizer, const struct listed_module *module,
                        struct binary **binary)
{
    const struct timeline *timeline = symbolizer->timeline;
    struct found_binary found = {0};
    bool is_derived =
        module->image < symbolizer->images.count && symbolizer->images.items[module->image].is_derived;
    if (is_derived)
        found.binary = symbolizer->images.items[module->image].names->binary;
    bool ok = is_derived || !timeline->finder.find ||
              (module->image != NO_ID
                   ? binaries_find_image(&symbolizer->binaries, &timeline->images.items[module->image], true,
                                         &found)
                   : binaries_find_module(&symbolizer->binaries, &timeline->modules.items[module->module],
                                          NULL, &found));
    *binary = found.binary;
    return ok;
}

static bool find_state(struct census *census, struct listed_module *entry)
{
    static const enum symbol_state by_origin[] = {[NAMES_EXPORTS] = SYMBOLS_EXPORTS_ONLY,
                                                  [NAMES_R2RMAP] = SYMBOLS_IN_R2RMAP,
                                                  [NAMES_PDB] = SYMBOLS_IN_PDB,
                                                  [NAMES_IMAGE] = SYMBOLS_IN_IMAGE};
    const struct timeline *timeline = census->timeline;
    if (entry->frames_beyond_events == 0)
        return true;
    entry->state = SYMBOLS_MISSING;
    if (entry->image == NO_ID || !timeline->finder.find)
        return true;
    const struct image_state *state = symbolizer_image(census->symbolizer, entry->image);
    if (!state)
        return false;
    const struct image *image = &timeline->images.items[entry->image];
    bool has_identity = image->timestamp || image->checksum || pdb_id_is_known(&image->pdb);
    entry->state = state->names->origin ? by_origin[state->names->origin]
                                        : state_of_search(state->names->outcome, has_identity);
    entry->file = state->names->outcome.note;
    entry->is_inferred = state->is_inferred;
    return true;
}

static bool describe(struct census *census, struct listed_module *entry)
{
    const struct timeline *timeline = census->timeline;
    struct binary *binary;
    if (!find_state(census, entry) || !find_listed_binary(census->symbolizer, entry, &binary))
        return false;
    if (entry->state == SYMBOLS_MISSING && entry->unnamed_frames == 0)
        entry->state = SYMBOLS_IN_TRACE;
    bool is_managed = entry->image == NO_ID || timeline->images.items[entry->image].is_managed;
    entry->kind = pe_kind_name(binary                                                 ? binary->pe.kind
                               : is_ngen_path(timeline_string(timeline, entry->path)) ? PE_NGEN
                               : !is_managed                                          ? PE_NATIVE
                               : entry->has_machine_code                              ? PE_READYTORUN
                                                                                      : PE_IL);
    return true;
}

/* Without its file an image has no known extent, so its unnamed frames count for no module. */
static bool add_absent(struct census *census, uint32_t process, const struct absent_module *absent)
{
    uint32_t image = image_of_module(census, absent->module);
    struct listed_module *entry = entry_for(census, image, absent->module);
    if (!entry)
        return false;
    if (entry->state == SYMBOLS_IN_TRACE) {
        entry->module = absent->module;
        entry->kind = pe_kind_name(PE_READYTORUN);
        entry->state = state_of_search(
            absent->outcome, pdb_id_is_known(&census->timeline->modules.items[absent->module].il_pdb));
        entry->file = absent->outcome.note;
        entry->may_hold_unknown = true;
    }
    return add_use(census, entry, (struct module_use){process, image, 0});
}

static int compare_entries(const void *left, const void *right)
{
    const struct listed_module *a = left;
    const struct listed_module *b = right;
    if (a->frames != b->frames)
        return COMPARE(b->frames, a->frames);
    return a->path != b->path ? COMPARE(a->path, b->path)
                              : COMPARE(id_pair(a->image, a->module), id_pair(b->image, b->module));
}

bool take_module_census(struct symbolizer *symbolizer, const struct profile *events,
                        const struct profile *samples, struct module_list *list)
{
    struct census census = {.symbolizer = symbolizer, .timeline = events->timeline, .list = list};
    bool ok =
        index_images(&census) && add_profile(&census, events, false) && add_profile(&census, samples, true);
    for (size_t i = 0; ok && i < list->modules.count; i++)
        ok = describe(&census, &list->modules.items[i]);
    for (size_t i = 0; list->precompiled_outside > 0 && i < symbolizer->placers.count; i++) {
        const struct placer *placer = &symbolizer->placers.items[i];
        for (size_t k = 0; ok && k < placer->absent.count; k++)
            ok = add_absent(&census, placer->process, &placer->absent.items[k]);
    }
    vector_sort(&list->modules, compare_entries);
    intern_deinit(&census.files);
    process_files_deinit(&census.images);
    intern_deinit(&census.uses);
    vector_free(&census.use_positions);
    id_map_deinit(&census.users);
    buffer_deinit(&census.key);
    return ok;
}

#include "symbols/module_usage.h"

#include "base/text.h"

struct module_counter {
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

static bool index_images(struct module_counter *counter)
{
    const struct timeline *timeline = counter->timeline;
    for (uint32_t i = 0; i < timeline->images.count; i++) {
        const struct image *image = &timeline->images.items[i];
        if (!process_files_add(&counter->images, image->process, timeline_string(timeline, image->path), i))
            return false;
    }
    process_files_seal(&counter->images);
    return true;
}

/* JIT code is outside its module's image, but counts for that file. */
static uint32_t image_of_module(const struct module_counter *counter, uint32_t index)
{
    const struct managed_module *module = &counter->timeline->modules.items[index];
    const struct process_file *image = process_files_find(&counter->images, module->process,
                                                          timeline_string(counter->timeline, module->path));
    return image ? image->id : NO_ID;
}

static struct listed_module *entry_for(struct module_counter *counter, uint32_t image, uint32_t module)
{
    const struct timeline *timeline = counter->timeline;
    uint32_t path =
        image != NO_ID ? timeline->images.items[image].path : timeline->modules.items[module].path;
    counter->key.size = 0;
    for (const char *at = timeline_string(timeline, path); *at; at++)
        buffer_integer(&counter->key, (uint64_t)fold_case((unsigned char)*at), 1);
    if (image != NO_ID && !timeline->images.items[image].is_mapping) {
        buffer_integer(&counter->key, timeline->images.items[image].size, 8);
        buffer_append(&counter->key, timeline->images.items[image].pdb.guid, sizeof(struct guid));
    } else if (image != NO_ID) {
        const char *build_id = timeline->images.items[image].build_id;
        buffer_text(&counter->key, build_id ? build_id : "");
    } else {
        buffer_append(&counter->key, timeline->modules.items[module].il_pdb.guid, sizeof(struct guid));
    }
    uint32_t id =
        counter->key.failed ? NO_ID : intern_add(&counter->files, counter->key.data, counter->key.size);
    struct listed_module first = {.path = path, .image = image, .module = NO_ID, .file = ""};
    if (id == NO_ID || (id == counter->list->modules.count && !vector_push(&counter->list->modules, first)))
        return NULL;
    return &counter->list->modules.items[id];
}

static bool add_use(struct module_counter *counter, struct listed_module *entry, struct module_use use)
{
    uint32_t index = (uint32_t)(entry - counter->list->modules.items);
    if (id_map_get(&counter->users, id_pair(index, use.process)) == NO_ID) {
        entry->process_count++;
        if (!id_map_put(&counter->users, id_pair(index, use.process), 0))
            return false;
    }
    /* The mappings of a file are parts of one use. */
    bool is_mapping = use.image != NO_ID && counter->timeline->images.items[use.image].is_mapping;
    uint32_t key[] = {index, use.process, is_mapping ? NO_ID : use.image};
    uint32_t id = intern_add(&counter->uses, key, sizeof key);
    if (id < counter->use_positions.count) {
        entry->uses.items[counter->use_positions.items[id]].frames += use.frames;
        return true;
    }
    return id != NO_ID && vector_push(&counter->use_positions, entry->uses.count) &&
           vector_push(&entry->uses, use);
}

static bool add_frame(struct module_counter *counter, const struct frame *frame, uint64_t count,
                      uint64_t sample_count)
{
    const struct timeline *timeline = counter->timeline;
    const struct code_body *body = frame->body == NO_ID ? NULL : code_map_body(&timeline->code, frame->body);
    uint32_t module = body ? body->module : NO_ID;
    uint32_t image = frame->image;
    if (image == NO_ID && module == NO_ID) {
        counter->list->frames_outside += count;
        counter->list->precompiled_outside += frame->cause == CAUSE_PRECOMPILED ? count : 0;
        return true;
    }
    if (image == NO_ID)
        image = image_of_module(counter, module);
    struct listed_module *entry = entry_for(counter, image, module);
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
    return add_use(counter, entry,
                   (struct module_use){image != NO_ID ? timeline->images.items[image].process : body->process,
                                       image, count});
}

static bool add_profile(struct module_counter *counter, const struct profile *profile, bool is_of_samples)
{
    uint64_t(*counts)[2] = allocate_zeroed(profile->stacks->frames.count, sizeof *counts);
    if (!counts)
        return false;
    for (const struct profile_row *row = profile->rows.items; row < vector_end(&profile->rows); row++)
        for (uint32_t node = profile_recorded_stack(profile, row); node != ROOT_NODE;
             node = node_parent(profile->stacks, node)) {
            /* A sample with a stack is among the events too. */
            counts[profile->stacks->tree.nodes.items[node].frame][0] +=
                !is_of_samples || row->shape == STACK_ADDRESS_ONLY ? row->count : 0;
            counts[profile->stacks->tree.nodes.items[node].frame][1] += is_of_samples ? row->count : 0;
        }
    bool ok = true;
    for (size_t i = 0; ok && i < profile->stacks->frames.count; i++)
        ok = (counts[i][0] == 0 && counts[i][1] == 0) ||
             add_frame(counter, &profile->stacks->frames.items[i], counts[i][0], counts[i][1]);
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

static bool find_state(struct module_counter *counter, struct listed_module *entry)
{
    static const enum symbol_state by_origin[] = {[NAMES_EXPORTS] = SYMBOLS_EXPORTS_ONLY,
                                                  [NAMES_R2RMAP] = SYMBOLS_IN_R2RMAP,
                                                  [NAMES_PDB] = SYMBOLS_IN_PDB,
                                                  [NAMES_IMAGE] = SYMBOLS_IN_IMAGE};
    static const enum symbol_state by_elf_origin[] = {[ELF_EXPORTS] = SYMBOLS_EXPORTS_ONLY,
                                                      [ELF_OWN_SYMBOLS] = SYMBOLS_IN_IMAGE,
                                                      [ELF_DEBUG_FILE] = SYMBOLS_IN_DEBUG_FILE,
                                                      [ELF_RUNNING_KERNEL] = SYMBOLS_IN_KERNEL};
    const struct timeline *timeline = counter->timeline;
    if (entry->frames_beyond_events == 0 ||
        (entry->image != NO_ID && is_jit_memory(timeline, &timeline->images.items[entry->image])))
        return true;
    entry->state = SYMBOLS_MISSING;
    if (entry->image == NO_ID || !timeline->finder.find)
        return true;
    const struct image_state *state = symbolizer_image(counter->symbolizer, entry->image);
    if (!state)
        return false;
    const struct image *image = &timeline->images.items[entry->image];
    bool has_identity =
        image->timestamp || image->checksum || pdb_id_is_known(&image->pdb) || image->build_id;
    entry->state = state->names->origin == NAMES_ELF ? by_elf_origin[state->names->elf_origin]
                   : state->names->origin            ? by_origin[state->names->origin]
                                                     : state_of_search(state->names->outcome, has_identity);
    entry->file = state->names->outcome.note;
    entry->is_inferred = state->is_inferred;
    return true;
}

static bool describe(struct module_counter *counter, struct listed_module *entry)
{
    const struct timeline *timeline = counter->timeline;
    struct binary *binary;
    if (!find_state(counter, entry) || !find_listed_binary(counter->symbolizer, entry, &binary))
        return false;
    if (entry->state == SYMBOLS_MISSING && entry->unnamed_frames == 0)
        entry->state = SYMBOLS_IN_TRACE;
    bool is_managed = entry->image == NO_ID || timeline->images.items[entry->image].is_managed;
    bool is_jit_code =
        entry->image != NO_ID && is_jit_memory(timeline, &timeline->images.items[entry->image]);
    entry->kind = pe_kind_name(is_jit_code                                            ? PE_IL
                               : binary                                               ? binary->pe.kind
                               : is_ngen_path(timeline_string(timeline, entry->path)) ? PE_NGEN
                               : !is_managed                                          ? PE_NATIVE
                               : entry->has_machine_code                              ? PE_READYTORUN
                                                                                      : PE_IL);
    return true;
}

/* Without its file an image has no known extent, so its unnamed frames count for no module. */
static bool add_absent(struct module_counter *counter, uint32_t process, const struct absent_module *absent)
{
    uint32_t image = image_of_module(counter, absent->module);
    struct listed_module *entry = entry_for(counter, image, absent->module);
    if (!entry)
        return false;
    if (entry->state == SYMBOLS_IN_TRACE) {
        entry->module = absent->module;
        entry->kind = pe_kind_name(PE_READYTORUN);
        entry->state = state_of_search(
            absent->outcome, pdb_id_is_known(&counter->timeline->modules.items[absent->module].il_pdb));
        entry->file = absent->outcome.note;
        entry->may_hold_unknown = true;
    }
    return add_use(counter, entry, (struct module_use){process, image, 0});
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

bool list_used_modules(struct symbolizer *symbolizer, const struct profile *events,
                       const struct profile *samples, struct module_list *list)
{
    struct module_counter counter = {
        .symbolizer = symbolizer, .timeline = events->stacks->timeline, .list = list};
    bool ok = index_images(&counter) && add_profile(&counter, events, false) &&
              add_profile(&counter, samples, true);
    for (size_t i = 0; ok && i < list->modules.count; i++)
        ok = describe(&counter, &list->modules.items[i]);
    for (size_t i = 0; list->precompiled_outside > 0 && i < symbolizer->locators.count; i++) {
        const struct image_locator *locator = &symbolizer->locators.items[i];
        for (size_t k = 0; ok && k < locator->absent.count; k++)
            ok = add_absent(&counter, locator->process, &locator->absent.items[k]);
    }
    vector_sort(&list->modules, compare_entries);
    intern_deinit(&counter.files);
    process_files_deinit(&counter.images);
    intern_deinit(&counter.uses);
    vector_free(&counter.use_positions);
    id_map_deinit(&counter.users);
    buffer_deinit(&counter.key);
    return ok;
}

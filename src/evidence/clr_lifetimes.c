#include "evidence/clr_lifetimes.h"

#include "evidence/clr_coverage.h"
#include "evidence/clr_modules.h"

/* A precompiled method that is not generic. It lies in its own module's image, so it tells the module of
 * the code around it. */
struct placed_method {
    struct place place;
    uint32_t module;
};

struct process_code {
    struct timeline *timeline;
    struct clr_records records;
    const struct clr_record *all_records;
    struct clr_modules modules;
    struct id_map named_by_method_id; /* the latest verbose record of each method that cannot be freed */
    VECTOR(struct placed_method) placed_methods;
};

static int compare_records(const void *left, const void *right)
{
    const struct clr_record *a = left;
    const struct clr_record *b = right;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static bool is_freeable(const struct clr_record *method)
{
    return method->flags & (METHOD_DYNAMIC | METHOD_COLLECTIBLE);
}

/* The runtime flags its own IL stubs as dynamic too, but frees them only with their assembly. */
static bool is_dynamic_method(const struct code_map *map, const struct clr_record *method)
{
    static const char stub[] = "I\0L\0_\0S\0T\0U\0B\0_";
    if (method->text == NO_ID || !(method->flags & METHOD_DYNAMIC))
        return method->flags & METHOD_DYNAMIC;
    struct bytes name = clr_method_name(intern_bytes(&map->names, method->text));
    return name.size < sizeof stub || memcmp(name.data, stub, sizeof stub) != 0;
}

static uint16_t tier_of(const struct clr_record *method)
{
    /* Bits 7 to 9 of the flags hold the tier, with the same numbers as enum tier. */
    return is_precompiled(method) ? TIER_PRECOMPILED : method->flags >> 7 & 7;
}

static uint32_t module_of(const struct process_code *code, const struct clr_record *method)
{
    const struct module_record *module = clr_modules_find(&code->modules, method->parent_id, method->time);
    return module ? module->record->module : NO_ID;
}

static bool index_methods(struct process_code *code)
{
    bool has_entries = false;
    bool has_nameless = false;
    for (size_t i = 0; i < code->records.count; i++) {
        has_entries |= code->records.items[i].subject == CLR_ENTRY;
        has_nameless |= code->records.items[i].subject == CLR_METHOD && code->records.items[i].text == NO_ID;
    }
    for (uint32_t i = 0; (has_entries || has_nameless) && i < code->records.count; i++) {
        const struct clr_record *method = &code->records.items[i];
        if (method->subject == CLR_ENTRY && has_nameless &&
            id_map_get(&code->named_by_method_id, method->id) == NO_ID &&
            !id_map_put(&code->named_by_method_id, method->id, i))
            return false;
        if (method->subject != CLR_METHOD || method->text == NO_ID || is_freeable(method))
            continue;
        struct placed_method placed_method = {{method->start, method->process}, module_of(code, method)};
        if (!id_map_put(&code->named_by_method_id, method->id, i) ||
            (is_precompiled(method) && !(method->flags & METHOD_GENERIC) &&
             !vector_push(&code->placed_methods, placed_method)))
            return false;
    }
    return sort_by_place(code->placed_methods.items, code->placed_methods.count,
                         sizeof(struct placed_method));
}

static const struct clr_record *named_record_of(const struct process_code *code, uint64_t method_id)
{
    uint32_t index = id_map_get(&code->named_by_method_id, method_id);
    return index == NO_ID ? NULL : &code->records.items[index];
}

static struct claim claim_from(const struct process_code *code, const struct clr_record *record,
                               enum claim_kind kind, int64_t time)
{
    return (struct claim){.time = time,
                          .space = record->process,
                          .source = (uint32_t)(record - code->all_records),
                          .kind = kind};
}

static bool claim_method(struct process_code *code, const struct clr_record *method)
{
    const struct module_record *module = clr_modules_find(&code->modules, method->parent_id, method->time);
    const struct clr_record *named =
        method->text == NO_ID && !is_freeable(method) ? named_record_of(code, method->id) : NULL;
    struct code_map *map = &code->timeline->code;
    struct code_body body = {
        .start = method->start,
        .method_id = method->id,
        .code_version = method->code_version,
        .size = method->size,
        .process = method->process,
        .name = named ? named->text : method->text,
        .module = module ? module->record->module : NO_ID,
        .token = method->token,
        .image = NO_ID,
        .spelling = SPELLING_CLR,
        .tier = tier_of(method),
        .flags = (is_precompiled(method) ? BODY_PRECOMPILED : 0U) |
                 (is_freeable(method) ? BODY_FREEABLE : 0U) |
                 (is_dynamic_method(map, method) ? BODY_DYNAMIC : 0U) |
                 (method->flags & METHOD_GENERIC ? BODY_GENERIC : 0U) |
                 (method->subject == CLR_OUTSIDE_METHOD ? BODY_FROM_FILE : 0U),
    };
    if (method->subject == CLR_OUTSIDE_METHOD) /* it came from a file without times */
        return code_map_add(map, LAYER_PERF_MAP, &body, claim_from(code, method, CLAIM_ALIVE, 0));
    /* Precompiled code is in place before its load event, which only reports its first use. */
    enum claim_kind kind = method->kind == CLAIM_LOAD && is_precompiled(method) && !is_freeable(method)
                               ? CLAIM_ALIVE
                               : method->kind;
    if (!code_map_add(map, LAYER_METHODS, &body, claim_from(code, method, kind, method->time)))
        return false;
    /* Unloading a collectible assembly frees its methods, often without an event for each. */
    bool goes_with_module = module && module->unload_time != INT64_MAX &&
                            module->unload_time > method->time && kind != CLAIM_UNLOAD &&
                            !(method->flags & METHOD_DYNAMIC);
    return !goes_with_module || code_map_add(map, LAYER_METHODS, &body,
                                             claim_from(code, method, CLAIM_UNLOAD, module->unload_time));
}

/* A generic instantiation is compiled into the image that uses it, not the one that defines it. */
static bool may_be_instantiation(struct bytes names)
{
    struct cursor in = cursor_over(names);
    for (unsigned previous = 0; cursor_left(&in) > 0;) {
        unsigned unit = cursor_u16(&in);
        if (unit == '`' || (unit == '!' && previous == '!'))
            return true;
        previous = unit;
    }
    return false;
}

/* An entry event names no module. The module comes from another event of the method, or from the
 * precompiled methods on both sides of it if they agree. */
static uint32_t module_of_entry(const struct process_code *code, const struct clr_record *entry)
{
    const struct clr_record *named = named_record_of(code, entry->id);
    if (named && named->subject == CLR_METHOD)
        return module_of(code, named);
    const struct placed_method *placed_methods = code->placed_methods.items;
    size_t below = count_places_up_to(placed_methods, code->placed_methods.count, sizeof *placed_methods,
                                      (struct place){entry->start, entry->process});
    if (entry->text == NO_ID || below == 0 || below == code->placed_methods.count ||
        placed_methods[below - 1].module != placed_methods[below].module ||
        may_be_instantiation(intern_bytes(&code->timeline->code.names, entry->text)))
        return NO_ID;
    return placed_methods[below].module;
}

/* An entry event gives no size, so the method is taken to end at the next known code. That is right only
 * while all precompiled code in use is known. */
static bool claim_entry(struct process_code *code, const struct clr_record *entry)
{
    struct time_span span = ALL_TIME;
    uint32_t image =
        timeline_find_image(code->timeline, (struct place){entry->start, entry->process}, entry->time, &span);
    const struct image *images = code->timeline->images.items;
    uint64_t room =
        image == NO_ID ? ENTRY_MAX_SIZE : images[image].size - (entry->start - images[image].base);
    struct code_body body = {
        .start = entry->start,
        .method_id = entry->id,
        .size = (uint32_t)min_u64(room, ENTRY_MAX_SIZE),
        .process = entry->process,
        .name = entry->text,
        .module = module_of_entry(code, entry),
        .image = NO_ID,
        .spelling = SPELLING_CLR,
        .tier = TIER_PRECOMPILED,
        .flags = BODY_PRECOMPILED | BODY_UNSIZED,
    };
    struct code_map *map = &code->timeline->code;
    int64_t until = timeline_process(code->timeline, entry->process)->knows_precompiled_code_until;
    if (entry->time >= until) /* it still tells where its image is loaded */
        return code_map_add_body(map, &body) != NO_ID;
    return code_map_add(map, LAYER_ENTRIES, &body, claim_from(code, entry, CLAIM_LOAD, entry->time)) &&
           (until == INT64_MAX ||
            code_map_add(map, LAYER_ENTRIES, &body, claim_from(code, entry, CLAIM_UNLOAD, until)));
}

static bool claim_code(const struct evidence *evidence, struct clr_records records)
{
    struct process_code code = {
        .timeline = evidence->timeline, .records = records, .all_records = evidence->clr_records.items};
    bool ok = clr_modules_list(evidence, records) && clr_modules_init(&code.modules, records) &&
              index_methods(&code);
    for (const struct clr_record *record = records.items; ok && record < vector_end(&records); record++) {
        if (record->subject == CLR_METHOD || record->subject == CLR_OUTSIDE_METHOD)
            ok = claim_method(&code, record);
        else if (record->subject == CLR_ENTRY &&
                 record->start != 0) /* 0 means that the method is not precompiled */
            ok = claim_entry(&code, record);
    }
    clr_modules_deinit(&code.modules);
    id_map_deinit(&code.named_by_method_id);
    vector_free(&code.placed_methods);
    return ok;
}

bool clr_lifetimes_seal(struct evidence *evidence)
{
    struct timeline *timeline = evidence->timeline;
    struct clr_record *all = evidence->clr_records.items;
    size_t count = evidence->clr_records.count;
    for (size_t i = 0; i < count; i++) {
        all[i].process = process_table_get(&timeline->processes, all[i].pid, all[i].time);
        if (all[i].process == NO_ID)
            return false;
    }
    vector_sort(&evidence->clr_records, compare_records);
    /* Nearly every record makes a claim, and most methods have one name. */
    if (!code_map_reserve(&timeline->code, timeline->code.names.entries.count, count))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].process == all[first].process)
            end++;
        struct clr_records records = {all + first, end - first};
        if (!clr_classify_unloads(records, evidence->recording->clock.frequency) ||
            !clr_judge_coverage(evidence, records, timeline_process(timeline, all[first].process)) ||
            !claim_code(evidence, records))
            return false;
    }
    return true;
}

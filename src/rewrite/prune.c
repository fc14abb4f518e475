#include "rewrite/prune.h"

#include "evidence/clr_unloads.h"

/* Two methods with one key are merely both kept. */
static uint64_t key_of(uint32_t pid, uint64_t method_id)
{
    return method_id + mix_bits(pid);
}

static bool keep(struct id_map *needed, const struct timeline *timeline, uint32_t body_id)
{
    const struct code_body *body = code_map_body(&timeline->code, body_id);
    return id_map_put(needed, key_of(timeline_process(timeline, body->process)->pid, body->method_id), 0);
}

/* The details of a method are needed where it is inlined, and its other events are not. */
static uint64_t details_key_of(uint32_t pid, uint64_t method_id)
{
    return ~key_of(pid, method_id);
}

static bool keep_inlinees(const struct evidence *evidence, struct id_map *needed)
{
    const struct timeline *timeline = evidence->timeline;
    struct buffer joined = {0};
    bool ok = true;
    for (uint32_t id = 0; ok && id < timeline->code.bodies.entries.count; id++) {
        const struct code_body *body = code_map_body(&timeline->code, id);
        struct compiled_method method = {timeline_process(timeline, body->process)->pid, body->method_id,
                                         body->code_version};
        struct inline_tree tree;
        int64_t time;
        if (id_map_get(needed, key_of(method.pid, method.method_id)) == NO_ID ||
            !inline_trees_find(&evidence->inline_trees, method, &joined, &tree, &time))
            continue;
        for (uint32_t i = 0; ok && i < tree.node_count; i++)
            ok = id_map_put(needed, details_key_of(method.pid, inline_tree_node(&tree, i).method_id), 0);
    }
    ok = ok && !joined.failed;
    buffer_deinit(&joined);
    return ok;
}

static bool is_other_owner(const struct claim_map *map, const struct claim *claim, uint32_t neighbour)
{
    return neighbour != NO_ID && map->claims.items[neighbour].kind != CLAIM_WALL &&
           map->claims.items[neighbour].owner != claim->owner;
}

/* Entries and methods that can be freed are trusted by what else a file has of their process: a rundown, and
 * JIT events. So the last record of each kind stays. */
static bool keep_last_of_each_kind(const struct evidence *evidence, struct id_map *needed)
{
    struct id_map seen = {0};
    bool ok = true;
    for (size_t i = evidence->clr_records.count; ok && i-- > 0;) {
        const struct clr_record *record = &evidence->clr_records.items[i];
        uint32_t kind = (record->kind == CLAIM_ALIVE) + 2U * record->is_false_unload +
                        4U * is_precompiled(record) + 8U * (record->text == NO_ID);
        uint64_t key = id_pair(record->process, record->file * 16 + kind);
        if (record->subject == CLR_METHOD && id_map_get(&seen, key) == NO_ID)
            ok = id_map_put(&seen, key, 0) && id_map_put(needed, key_of(record->pid, record->id), 0);
    }
    id_map_deinit(&seen);
    return ok;
}

bool prune_find_needed(const struct usage *usage, struct id_map *needed)
{
    const struct timeline *timeline = usage->source->timeline;
    const struct code_map *code = &timeline->code;
    bool uses_entries = false;
    bool uses_freeable = false;
    bool ok = true;
    for (size_t i = 0; ok && i < usage->stacks.frames.count; i++) {
        uint32_t body = usage->stacks.frames.items[i].body;
        uses_entries |= body != NO_ID && code_map_body(code, body)->flags & BODY_UNSIZED;
        uses_freeable |= body != NO_ID && code_map_body(code, body)->flags & BODY_FREEABLE;
        ok = body == NO_ID || keep(needed, timeline, body);
    }
    ok = ok && (!(uses_entries || uses_freeable) || keep_last_of_each_kind(usage->source->evidence, needed));
    /* An entry ends where the next known code begins. */
    for (uint32_t body = 0; ok && uses_entries && body < code->bodies.entries.count; body++)
        ok = !(code_map_body(code, body)->flags & BODY_PRECOMPILED) || keep(needed, timeline, body);
    const struct claim_map *entries = &code->layers[LAYER_ENTRIES];
    for (size_t i = 0; ok && uses_entries && i < entries->claims.count; i++) {
        const struct claim *entry = &entries->claims.items[i];
        const struct code_body *next = code_map_nearest(code, (struct place){entry->end, entry->space});
        ok = !next || next->start != entry->end ||
             id_map_put(needed, key_of(timeline_process(timeline, next->process)->pid, next->method_id), 0);
    }
    /* The unload of a method that can be freed is known to be false only by the company that it keeps. */
    const struct clr_record *records = usage->source->evidence->clr_records.items;
    for (size_t i = 1; ok && i < usage->source->evidence->clr_records.count; i++)
        if (records[i - 1].is_false_unload && records[i].is_false_unload &&
            (records[i - 1].flags ^ records[i].flags) & (METHOD_DYNAMIC | METHOD_COLLECTIBLE))
            ok = id_map_put(needed, key_of(records[i - 1].pid, records[i - 1].id), 0) &&
                 id_map_put(needed, key_of(records[i].pid, records[i].id), 0);
    /* Without one owner of an address, the others would reach over its time. */
    const struct claim_map *methods = &code->layers[LAYER_METHODS];
    for (size_t i = 0; ok && i < methods->claims.count; i++) {
        const struct claim *claim = &methods->claims.items[i];
        if (claim->kind != CLAIM_WALL &&
            (is_other_owner(methods, claim, claim->previous) || is_other_owner(methods, claim, claim->next)))
            ok = keep(needed, timeline, claim->owner);
    }
    return ok && (!has_inline_trees(&usage->source->evidence->inline_trees) ||
                  keep_inlinees(usage->source->evidence, needed));
}

bool prune_drops(const struct evidence *evidence, const struct id_map *needed, const struct event *event)
{
    struct inline_chunk chunk;
    struct method_details details;
    if (decode_inline_chunk(event, &chunk))
        return id_map_get(needed, key_of(event->pid, chunk.method_id)) == NO_ID;
    if (decode_method_details(event, &details))
        return has_inline_trees(&evidence->inline_trees) &&
               id_map_get(needed, details_key_of(event->pid, details.method_id)) == NO_ID;
    struct clr_event decoded;
    bool is_of_method =
        is_il_map(event->type) || (decode_clr_event(event, &decoded) &&
                                   (decoded.subject == CLR_METHOD || decoded.subject == CLR_ENTRY));
    struct cursor in = cursor_over(event->payload); /* all of these start with the method's id */
    return is_of_method && id_map_get(needed, key_of(event->pid, cursor_u64(&in))) == NO_ID;
}

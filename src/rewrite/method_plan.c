/* Follows each body's claims from first to last, and adds the records that PerfView lacks for that lifetime.
 */
#include "rewrite/planner.h"

#include "evidence/clr_unloads.h"

struct lifetime {
    const struct claim *first;
    const struct claim *last;
    const struct claim *previous; /* its neighbours in time, or NULL */
    const struct claim *next;
    const struct code_body *body;
    const struct clr_record *record; /* its latest, if it is known from method events */
    struct kept_payload il_map;
    int64_t bound_at; /* the time of its last unload or end rundown record */
    bool has_opening;
};

static const struct claim *claim_at(const struct claim_map *map, uint32_t index)
{
    return index == NO_ID ? NULL : &map->claims.items[index];
}

static bool continues(const struct claim *claim, const struct claim *next)
{
    return claim && next && claim->kind != CLAIM_WALL && claim->kind != CLAIM_UNLOAD &&
           next->kind != CLAIM_LOAD && claim->owner == next->owner;
}

static struct lifetime follow(const struct planner *planner, enum code_layer layer, const struct claim *first)
{
    const struct claim_map *map = &planner->timeline->code.layers[layer];
    struct lifetime life = {
        .first = first,
        .previous = claim_at(map, first->previous),
        .next = first,
        .body = code_map_body(&planner->timeline->code, first->owner),
        .il_map = {NO_ID, 0},
        .bound_at = INT64_MIN,
    };
    do {
        life.last = life.next;
        life.next = claim_at(map, life.last->next);
        if (layer != LAYER_METHODS)
            continue;
        life.record = &planner->evidence->clr_records.items[life.last->source];
        if (planner->facts.payload_by_order[life.record->order].bytes != NO_ID)
            life.il_map = planner->facts.payload_by_order[life.record->order];
        if (life.record->text != NO_ID && life.record->is_opening)
            life.has_opening = true;
        else if (life.record->text != NO_ID)
            life.bound_at = max_i64(life.bound_at, life.record->time);
    } while (continues(life.last, life.next));
    return life;
}

/* Whether other code can have had its addresses without a record of that. */
static bool may_be_replaced_unseen(const struct planner *planner, const struct lifetime *life)
{
    struct time_span seen = timeline_process(planner->timeline, life->body->process)->sees_reuse;
    return life->body->flags & BODY_DYNAMIC &&
           !(span_contains(seen, life->first->time) && seen.until == INT64_MAX);
}

/* Up to when the code map gives the body its addresses; INT64_MAX for as long as its process lives. */
static int64_t end_of(const struct planner *planner, const struct lifetime *life)
{
    if (life->last->kind == CLAIM_UNLOAD)
        return life->last->time;
    if (may_be_replaced_unseen(planner, life)) {
        struct time_span seen = timeline_process(planner->timeline, life->body->process)->sees_reuse;
        int64_t until = span_contains(seen, life->last->time) ? seen.until : life->last->time;
        return life->next ? min_i64(until, life->next->time) : until;
    }
    if (!life->next)
        return INT64_MAX;
    bool is_change_recorded = life->next->kind == CLAIM_LOAD || life->next->kind == CLAIM_WALL;
    bool keeps_name = !is_change_recorded &&
                      code_map_body(&planner->timeline->code, life->next->owner)->name == life->body->name;
    return is_change_recorded || keeps_name ? life->next->time : life->last->time;
}

/* PerfView gives a start record every address in its range that is still unnamed at the end, whatever its
 * time. It does not use those of precompiled code, but other readers do. */
static bool is_sole_owner(const struct lifetime *life)
{
    bool is_precompiled = life->body->flags & BODY_PRECOMPILED;
    return life->last->kind != CLAIM_UNLOAD &&
           (!life->previous || (is_precompiled && life->previous->kind == CLAIM_WALL)) &&
           (!life->next || (is_precompiled && life->next->kind == CLAIM_WALL));
}

static bool index_modules(struct planner *planner)
{
    for (size_t i = 0; i < planner->evidence->clr_records.count; i++) {
        const struct clr_record *record = &planner->evidence->clr_records.items[i];
        if (record->subject != CLR_MODULE || record->flags & ASSEMBLY_COLLECTIBLE ||
            is_made_up_module(record->id))
            continue;
        const char *name =
            timeline_string(planner->timeline, planner->timeline->modules.items[record->module].name);
        planner->text.size = 0;
        buffer_format(&planner->text, "%u %s", record->process, name);
        uint32_t key = intern_add(&planner->module_keys, planner->text.data, planner->text.size);
        if (key == NO_ID ||
            (key == planner->module_ids.count && !vector_push(&planner->module_ids, record->id)))
            return false;
    }
    return !planner->text.failed;
}

/* Makes up a module if the process has none of that name. */
static bool find_module(struct planner *planner, uint32_t process, const char *name, uint64_t *id)
{
    struct buffer key = {0};
    buffer_format(&key, "%u %s", process, name);
    uint32_t index = key.failed ? NO_ID : intern_add(&planner->module_keys, key.data, key.size);
    buffer_deinit(&key);
    if (index == NO_ID)
        return false;
    if (index < planner->module_ids.count) {
        *id = planner->module_ids.items[index];
        return true;
    }
    *id = MADE_UP_MODULE_IDS + index;
    uint32_t version = clr_encode_module(&planner->payload, &planner->namer.converter, *id, name);
    return vector_push(&planner->module_ids, *id) &&
           planner_add(planner, process, planner->processes[process].end, RECORD_MODULE, FORM_END, version);
}

/* For a body that no method event describes. */
static bool describe_from_frame(struct planner *planner, const struct lifetime *life,
                                struct clr_event *method)
{
    const struct code_body *body = life->body;
    struct time_span span = ALL_TIME;
    struct frame frame = {
        .body = life->first->owner,
        .image = body->image != NO_ID
                     ? body->image
                     : timeline_find_image(planner->timeline, (struct place){body->start, body->process},
                                           life->first->time, &span),
    };
    planner->text.size = 0;
    frame_namer_write(&planner->namer, planner->timeline, &frame, &planner->text);
    buffer_string(&planner->text);
    if (planner->text.failed)
        return false;
    char *module = (char *)planner->text.data;
    char *separator = strchr(module, '!');
    *separator = 0;
    if (body->spelling != SPELLING_CLR) {
        planner->names.size = 0;
        clr_encode_names(&planner->names, &planner->namer.converter, separator + 1);
        method->names = buffer_bytes(&planner->names);
    }
    if (!(body->flags & BODY_UNSIZED)) {
        method->id = method->id ? method->id : body->start;
        method->token = body->token;
        method->flags = METHOD_FROM_OUTSIDE | (body->flags & BODY_PRECOMPILED ? 0U : METHOD_JITTED);
    }
    return !planner->names.failed && (strcmp(module, UNKNOWN_MANAGED_MODULE) == 0 ||
                                      find_module(planner, body->process, module, &method->parent_id));
}

static bool add_records(struct planner *planner, const struct lifetime *life, struct slot slot,
                        enum record_form form)
{
    const struct code_body *body = life->body;
    struct process_plan *process = &planner->processes[body->process];
    if (form != FORM_START && life->first->owner < planner->facts.body_uses.count &&
        slot.ready >= planner->facts.body_uses.items[life->first->owner].last_time &&
        !id_map_put(&planner->late_named_bodies, life->first->owner, 0))
        return false;
    struct clr_event method = {
        .id = body->method_id,
        .start = body->start,
        .code_version = body->code_version,
        .size = (uint32_t)(life->first->end - life->first->start),
        .instance = process->instance,
        .names = intern_bytes(&planner->timeline->code.names, body->name),
    };
    if (life->record) {
        method.parent_id = life->record->parent_id;
        method.token = life->record->token;
        method.flags = life->record->flags & ~(uint32_t)METHOD_COLLECTIBLE;
        method.instance = life->record->instance;
    } else if (!describe_from_frame(planner, life, &method)) {
        return false;
    }
    process->needs_start_modules |= form == FORM_START;
    process->needs_end_modules |= form != FORM_START;
    if (!planner_add_kept(planner, body->process, slot, RECORD_IL_MAP, form, life->il_map))
        return false;
    /* Without a map of its own, PerfView would give it one of the method's other bodies'. */
    if (life->il_map.bytes == NO_ID && form != FORM_START &&
        id_map_get(&planner->facts.mapped_methods, method.id) != NO_ID &&
        !planner_add(planner, body->process, slot, RECORD_IL_MAP, form,
                     clr_encode_empty_il_map(&planner->payload, &method)))
        return false;
    uint32_t version = clr_encode_method(&planner->payload, &method);
    return planner_add(planner, body->process, slot, RECORD_METHOD, form, version);
}

/* Whether a record of that time would give the body's name to an ambiguous frame. */
static bool reaches_ambiguous_frame(const struct planner *planner, const struct lifetime *life, int64_t time)
{
    return ambiguous_addresses_find(&planner->facts.ambiguous,
                                    (struct place){life->first->start, life->body->process},
                                    (uint32_t)(life->first->end - life->first->start), time, NULL) != NULL;
}

static bool plan_lifetime(struct planner *planner, enum code_layer layer, const struct lifetime *life)
{
    const struct process_plan *process = &planner->processes[life->body->process];
    /* Only Windows has start rundowns. */
    if (planner->is_etl && life->record && !life->has_opening && is_sole_owner(life) &&
        !may_be_replaced_unseen(planner, life) && !reaches_ambiguous_frame(planner, life, INT64_MAX) &&
        !add_records(planner, life, process->start, FORM_START))
        return false;

    int64_t end = end_of(planner, life);
    int64_t last_use = usage_of_process(&planner->facts.usage, life->body->process).last_named;
    /* Names from outside the trace are kept even if no stack needs them yet. */
    if (layer != LAYER_PERF_MAP &&
        (life->bound_at >= end || life->bound_at > last_use || last_use == INT64_MIN))
        return true;
    if (reaches_ambiguous_frame(planner, life, end - 1))
        return true;
    planner->plan->summary.entry_methods += layer == LAYER_ENTRIES;
    planner->plan->summary.outside_methods += layer == LAYER_PERF_MAP;
    bool is_moved = life->record && life->record->is_false_unload && process->moves_unloads;
    return add_records(planner, life, end <= process->end.ready ? (struct slot){end - 1, end} : process->end,
                       is_moved ? FORM_UNLOAD : FORM_END);
}

/* Whether method events name the start or the end of the claim's range, at any time. */
static bool is_known_better(const struct code_map *code, const struct claim *claim)
{
    const struct claim_map *methods = &code->layers[LAYER_METHODS];
    struct time_span span = ALL_TIME;
    struct claim_match match =
        claim_map_find(methods, (struct place){claim->start, claim->space}, INT64_MAX - 1, &span);
    if (match.before && code_map_body(code, match.before->owner)->name == NO_ID)
        return false;
    return match.is_ever_claimed ||
           claim_map_find(methods, (struct place){claim->end - 1, claim->space}, 0, &span).is_ever_claimed;
}

/* An image that was placed by a mapping of its file overlaps that one mapping. */
static bool shares_addresses(const struct timeline *timeline, const struct image *image)
{
    const char *name = path_base_name(timeline_string(timeline, image->path));
    bool has_met_mapping = false;
    for (const struct image *other = timeline->images.items; other < vector_end(&timeline->images); other++) {
        if (other == image || other->process != image->process ||
            (other->base - image->base >= image->size && image->base - other->base >= other->size))
            continue;
        if (has_met_mapping || !other->is_mapping ||
            text_compare_folded(path_base_name(timeline_string(timeline, other->path)), name) != 0)
            return true;
        has_met_mapping = true;
    }
    return false;
}

/* Their records have no lifetime, so they are left out where another image had the same addresses. */
static bool plan_found_bodies(struct planner *planner)
{
    const struct timeline *timeline = planner->timeline;
    struct id_map is_shared = {0}; /* by image */
    bool ok = true;
    for (uint32_t id = 0; ok && id < timeline->code.bodies.entries.count; id++) {
        const struct code_body *body = code_map_body(&timeline->code, id);
        struct claim claim = {.start = body->start,
                              .end = body->start + body->size,
                              .space = body->process,
                              .owner = id,
                              .kind = CLAIM_ALIVE};
        struct lifetime life = {.first = &claim, .last = &claim, .body = body, .il_map = {NO_ID, 0}};
        if (body->image == NO_ID || !(body->flags & BODY_PRECOMPILED))
            continue;
        if (id_map_get(&is_shared, body->image) == NO_ID)
            ok = id_map_put(&is_shared, body->image,
                            shares_addresses(timeline, &timeline->images.items[body->image]));
        if (ok && !id_map_get(&is_shared, body->image) && !is_known_better(&timeline->code, &claim))
            ok = plan_lifetime(planner, LAYER_PERF_MAP, &life);
    }
    id_map_deinit(&is_shared);
    return ok;
}

bool plan_methods(struct planner *planner)
{
    static const enum code_layer layers[] = {LAYER_METHODS, LAYER_PERF_MAP, LAYER_ENTRIES};
    const struct code_map *code = &planner->timeline->code;
    bool ok = index_modules(planner);
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        const struct claim_map *map = &code->layers[layers[i]];
        for (const struct claim *claim = map->claims.items; ok && claim < vector_end(&map->claims); claim++) {
            const struct claim *previous = claim_at(map, claim->previous);
            if (claim->kind == CLAIM_WALL ||
                (continues(previous, claim) && claim_at(map, previous->next) == claim))
                continue;
            struct lifetime life = follow(planner, layers[i], claim);
            bool is_outranked = layers[i] == LAYER_PERF_MAP && (life.next || is_known_better(code, claim));
            if (layers[i] == LAYER_ENTRIES) { /* its image may know it better */
                struct resolution found =
                    timeline_resolve(planner->timeline, claim->space, claim->start, claim->time);
                ok = !found.has_failed;
                is_outranked =
                    !ok || (found.body != NO_ID && code_map_body(code, found.body)->image != NO_ID);
            }
            if (life.body->name != NO_ID && !(life.body->flags & BODY_CONTESTED) && !is_outranked)
                ok = plan_lifetime(planner, layers[i], &life);
        }
    }
    return ok && plan_found_bodies(planner);
}

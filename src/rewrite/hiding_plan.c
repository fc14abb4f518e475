/* Finds the method records by which PerfView would name ambiguous frames, and counts what hiding them
 * changes. */
#include "rewrite/planner.h"

enum {
    KEY_WORDS = 6
};

static uint64_t form_of(bool is_opening, bool is_hidden)
{
    return 2U * is_opening + is_hidden;
}

bool repair_plan_flips(const struct repair_plan *plan, const struct event *event)
{
    struct clr_event method;
    if (plan->flipped_records.entries.count == 0 || !decode_clr_event(event, &method) ||
        method.subject != CLR_METHOD)
        return false;
    uint64_t key[KEY_WORDS] = {(uint64_t)event->time,
                               event->tid,
                               event->pid,
                               method.id,
                               method.start,
                               form_of(method.is_opening, method.is_hidden)};
    return intern_find(&plan->flipped_records, key, sizeof key) != NO_ID;
}

static struct ambiguous_address *find_reached(const struct planner *planner, const struct clr_record *record,
                                              struct ambiguous_address *previous)
{
    if (record->subject != CLR_METHOD || record->text == NO_ID || record->start >= HIDDEN_ADDRESS_BIT)
        return NULL;
    return ambiguous_addresses_find(&planner->facts.ambiguous, (struct place){record->start, record->process},
                                    record->size, perfview_applies_until(record), previous);
}

static void count_guesses(struct planner *planner, const struct clr_record *record)
{
    struct naming *before = &planner->facts.before;
    for (struct ambiguous_address *at = NULL; (at = find_reached(planner, record, at));) {
        uint64_t frames = at->is_guessed ? 0 : at->sampled_frames;
        uint64_t *unnamed = at->is_in_image ? &before->module_only : &before->unknown;
        frames = min_u64(frames, *unnamed);
        at->is_guessed = true;
        *unnamed -= frames;
        before->named += frames;
        planner->plan->summary.guessed_frames += frames;
    }
}

/* A body that shares an ambiguous address loses its frames, unless a record that stays names the last. */
static bool count_withheld(struct planner *planner)
{
    struct repair_facts *facts = &planner->facts;
    const struct claim_map *methods = &planner->timeline->code.layers[LAYER_METHODS];
    for (const struct claim *claim = methods->claims.items; claim < vector_end(&methods->claims); claim++) {
        const struct clr_record *record =
            claim->kind == CLAIM_WALL ? NULL : &planner->evidence->clr_records.items[claim->source];
        if (record && !find_reached(planner, record, NULL) &&
            perfview_applies_until(record) >= facts->body_uses.items[claim->owner].last_time &&
            !id_map_put(&planner->late_named_bodies, claim->owner, 0))
            return false;
    }
    for (uint32_t id = 0; id < facts->body_uses.count; id++) {
        const struct code_body *body = code_map_body(&planner->timeline->code, id);
        struct naming lost = facts->body_uses.items[id].unnamed;
        if (id_map_get(&planner->late_named_bodies, id) != NO_ID ||
            !ambiguous_addresses_find(&facts->ambiguous, (struct place){body->start, body->process},
                                      body->size, INT64_MAX, NULL))
            continue;
        facts->after.named -= lost.module_only + lost.unknown;
        facts->after.module_only += lost.module_only;
        facts->after.unknown += lost.unknown;
        planner->plan->summary.withheld_frames += lost.module_only + lost.unknown;
    }
    return true;
}

bool plan_hiding(struct planner *planner)
{
    struct repair_plan *plan = planner->plan;
    for (size_t i = 0; i < planner->evidence->clr_records.count; i++) {
        const struct clr_record *record = &planner->evidence->clr_records.items[i];
        bool hides = find_reached(planner, record, NULL) != NULL;
        if (record->subject != CLR_METHOD || hides == record->is_hidden)
            continue;
        count_guesses(planner, record);
        ++*(hides ? &plan->summary.hidden_records : &plan->summary.restored_records);
        uint64_t key[KEY_WORDS] = {(uint64_t)record->time,
                                   record->tid,
                                   record->pid,
                                   record->id,
                                   record->start,
                                   form_of(record->is_opening, record->is_hidden)};
        if (intern_add(&plan->flipped_records, key, sizeof key) == NO_ID)
            return false;
    }
    return planner->facts.ambiguous.list.count == 0 || count_withheld(planner);
}

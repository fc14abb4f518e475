#include "rewrite/repair_facts.h"

#include "base/hash.h"
#include "decode/kernel_events.h"

static const struct kept_payload no_payload = {NO_ID, 0};

uint64_t record_digest(uint32_t pid, struct bytes payload)
{
    return XXH3_64bits_withSeed(payload.data, payload.size, pid);
}

int64_t repair_facts_last_added(const struct repair_facts *facts, uint32_t process)
{
    uint32_t index = id_map_get(&facts->last_added_by_process, process);
    return index == NO_ID ? INT64_MIN : facts->added_times.items[index];
}

static bool note_added(struct repair_facts *facts, const struct event *event)
{
    facts->added_digest += record_digest(event->pid, event->payload);
    uint32_t process = process_table_find(&facts->usage.source->timeline->processes, event->pid, event->time);
    uint32_t index = id_map_get(&facts->last_added_by_process, process);
    if (index == NO_ID)
        return id_map_put(&facts->last_added_by_process, process, (uint32_t)facts->added_times.count) &&
               vector_push(&facts->added_times, event->time);
    facts->added_times.items[index] = max_i64(facts->added_times.items[index], event->time);
    return true;
}

static bool keep_payload(struct repair_facts *facts, const struct event *event, struct kept_payload *kept)
{
    *kept = (struct kept_payload){intern_add(&facts->payloads, event->payload.data, event->payload.size),
                                  event->type->version};
    return kept->bytes != NO_ID;
}

static bool note_record(struct repair_facts *facts, const struct event *event,
                        const struct clr_event *decoded)
{
    uint32_t order = facts->records_seen++;
    /* This pass finds more records than the first one did if the file was changed between them. */
    return order >= facts->usage.source->evidence->clr_records.count || decoded->subject != CLR_MODULE ||
           keep_payload(facts, event, &facts->payload_by_order[order]);
}

static bool keep_il_maps(struct repair_facts *facts, const struct evidence *evidence)
{
    for (size_t i = 0; i < evidence->il_maps.count; i++)
        if (!id_map_put(&facts->mapped_methods, evidence->il_maps.items[i].method_id, 0))
            return false;
    for (size_t i = 0; i < evidence->clr_records.count; i++) {
        const struct clr_record *record = &evidence->clr_records.items[i];
        struct kept_payload *kept = &facts->payload_by_order[record->order];
        *kept = no_payload;
        if (record->il_map == NO_ID)
            continue;
        const struct il_map_record *map = &evidence->il_maps.items[record->il_map];
        struct bytes payload = intern_bytes(&evidence->il_payloads, map->payload);
        *kept = (struct kept_payload){intern_add(&facts->payloads, payload.data, payload.size), map->version};
        if (kept->bytes == NO_ID)
            return false;
    }
    return true;
}

static bool note_event(void *self, const struct event *event, struct event_tag *tag)
{
    (void)tag;
    struct repair_facts *facts = self;
    struct clr_event decoded;
    struct kernel_stack stack;
    if (is_stack_key_definition(event->type))
        facts->key_definitions++;
    else if (is_stack_key_reference(event->type) && decode_kernel_stack(event, &stack))
        facts->key_references += stack_keys_find(&facts->usage.source->keys, stack.key,
                                                 event->type->id == STACK_KERNEL_KEY, event->time, NULL)
                                     .count > 0;
    return (!is_added_record(event) || note_added(facts, event)) &&
           (!decode_clr_evidence(event, &decoded) || note_record(facts, event, &decoded));
}

static void count_frame(struct naming *naming, bool is_named, const struct frame *frame)
{
    ++*(is_named ? &naming->named : frame->image != NO_ID ? &naming->module_only : &naming->unknown);
}

static bool is_native(const struct timeline *timeline, const struct frame *frame)
{
    const struct image *image = frame->image == NO_ID ? NULL : &timeline->images.items[frame->image];
    if (!image || !image->is_mapping)
        return false;
    if (frame->body == NO_ID)
        return image->is_managed || frame->cause != CAUSE_PRECOMPILED;
    return !image->is_nativeaot || code_map_body(&timeline->code, frame->body)->tier == TIER_UNKNOWN;
}

static void note_sample(void *context, const struct stacked_event *sample, uint32_t node)
{
    struct repair_facts *facts = context;
    const struct stack_table *stacks = &facts->usage.stacks;
    for (; node != ROOT_NODE; node = node_parent(stacks, node)) {
        const struct frame *frame = node_frame(stacks, node);
        bool is_named = frame->grade <= GRADE_INFERRED;
        count_frame(&facts->after, is_named, frame);
        if (is_native(stacks->timeline, frame))
            count_frame(&facts->native, is_named, frame);
        if (is_named && frame->body < facts->body_uses.count) {
            struct body_use *use = &facts->body_uses.items[frame->body];
            count_frame(&use->unnamed, false, frame);
            use->last_time = max_i64(use->last_time, sample->time);
        }
        count_frame(&facts->before,
                    is_named && code_map_body(&stacks->timeline->code, frame->body)->image == NO_ID &&
                        facts->perfview_names_until[frame->body] >= max_i64(sample->time, sample->defined_at),
                    frame);
    }
}

static bool note_ambiguous_frames(void *context, uint32_t process, const struct stacked_event *event,
                                  uint32_t node)
{
    struct repair_facts *facts = context;
    const struct stack_table *stacks = &facts->usage.stacks;
    for (size_t i = 0; node != ROOT_NODE && i < event->stack.count; node = node_parent(stacks, node), i++) {
        const struct frame *frame = node_frame(stacks, node);
        if (frame->grade != GRADE_AMBIGUOUS)
            continue;
        struct ambiguous_address seen = {.place = {raw_stack_address(&event->stack, i), process},
                                         .first_time = event->time,
                                         .sampled_frames = event->sample != NOT_A_SAMPLE,
                                         .is_in_image = frame->image != NO_ID};
        if (!ambiguous_addresses_add(&facts->ambiguous, seen))
            return false;
    }
    return true;
}

int64_t perfview_applies_until(const struct clr_record *method)
{
    return !method->is_opening ? method->time : method->flags & METHOD_JITTED ? INT64_MAX : INT64_MIN;
}

/* It reads no perf map. */
static void find_what_perfview_names(struct repair_facts *facts, const struct evidence *evidence)
{
    const struct code_map *code = &evidence->timeline->code;
    for (uint32_t body = 0; body < code->bodies.entries.count; body++)
        facts->perfview_names_until[body] =
            code_map_body(code, body)->spelling == SPELLING_SYMBOL ? INT64_MAX : INT64_MIN;
    for (size_t i = 0; i < code->layers[LAYER_PERF_MAP].claims.count; i++)
        facts->perfview_names_until[code->layers[LAYER_PERF_MAP].claims.items[i].owner] = INT64_MIN;
    const struct claim_map *methods = &code->layers[LAYER_METHODS];
    for (const struct claim *claim = methods->claims.items; claim < vector_end(&methods->claims); claim++) {
        const struct clr_record *record =
            claim->kind == CLAIM_WALL ? NULL : &evidence->clr_records.items[claim->source];
        if (!record || record->text == NO_ID || record->is_hidden)
            continue;
        int64_t until = perfview_applies_until(record);
        facts->perfview_names_until[claim->owner] = max_i64(facts->perfview_names_until[claim->owner], until);
    }
}

bool repair_facts_read(struct repair_facts *facts, struct stack_source *source, struct error *error)
{
    const struct evidence *evidence = source->evidence;
    *facts = (struct repair_facts){0};
    facts->payload_by_order = allocate_zeroed(evidence->clr_records.count, sizeof *facts->payload_by_order);
    facts->perfview_names_until =
        allocate_zeroed(evidence->timeline->code.bodies.entries.count, sizeof *facts->perfview_names_until);
    if (!facts->payload_by_order || !facts->perfview_names_until || !usage_init(&facts->usage, source) ||
        !keep_il_maps(facts, evidence))
        return false;
    for (size_t i = 0; i < evidence->timeline->code.bodies.entries.count; i++)
        if (!vector_push(&facts->body_uses, (struct body_use){.last_time = INT64_MIN}))
            return false;
    find_what_perfview_names(facts, evidence);
    facts->usage.note_stack = note_ambiguous_frames;
    facts->usage.note_sample = note_sample;
    facts->usage.context = facts;
    /* This pass meets the CLR records in the same order as the first, which note_record relies on. */
    struct stack_consumer consumers[] = {{.needs = NEEDS_ALL_EVENTS, .see = note_event, .self = facts},
                                         usage_consumer(&facts->usage)};
    return stack_pass_run(source, consumers, COUNT_OF(consumers), error) &&
           ambiguous_addresses_seal(&facts->ambiguous);
}

void repair_facts_deinit(struct repair_facts *facts)
{
    usage_deinit(&facts->usage);
    ambiguous_addresses_deinit(&facts->ambiguous);
    vector_free(&facts->body_uses);
    intern_deinit(&facts->payloads);
    free(facts->payload_by_order);
    id_map_deinit(&facts->last_added_by_process);
    vector_free(&facts->added_times);
    free(facts->perfview_names_until);
    id_map_deinit(&facts->mapped_methods);
}

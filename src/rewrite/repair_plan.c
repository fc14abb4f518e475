#include "rewrite/planner.h"

/* An ETL event's size has 16 bits, and a nettrace's names can be longer. */
enum {
    MAX_ETL_PAYLOAD = 65535 - 80 - 72 - 8
};

void repair_plan_deinit(struct repair_plan *plan)
{
    vector_free(&plan->additions);
    arena_deinit(&plan->payloads);
    intern_deinit(&plan->false_unloads);
    intern_deinit(&plan->flipped_records);
}

bool repair_plan_converts(const struct repair_plan *plan, const struct event *event)
{
    struct clr_event decoded;
    if (plan->false_unloads.entries.count == 0 || !decode_clr_event(event, &decoded) ||
        decoded.kind != CLAIM_UNLOAD)
        return false;
    uint64_t key[] = {(uint64_t)event->time, event->tid, event->pid, decoded.id, decoded.subject};
    return intern_find(&plan->false_unloads, key, sizeof key) != NO_ID;
}

bool planner_add(struct planner *planner, uint32_t process, struct slot slot, enum record_subject subject,
                 enum record_form form, uint32_t version)
{
    struct repair_plan *plan = planner->plan;
    size_t size = planner->payload.size;
    planner->payload.size = 0;
    if (planner->is_etl && size > MAX_ETL_PAYLOAD)
        return true;
    struct addition addition = {
        .ready = slot.ready,
        .deadline = slot.deadline,
        .payload = {arena_copy(&plan->payloads, planner->payload.data, size), size},
        .order = (uint32_t)plan->additions.count,
        .pid = timeline_process(planner->timeline, process)->pid,
        .version = version,
        .pointer_size = planner->processes[process].pointer_size,
        .subject = subject,
        .form = form,
    };
    plan->summary.il_maps += subject == RECORD_IL_MAP;
    plan->summary.modules += subject == RECORD_MODULE;
    if (subject == RECORD_METHOD)
        ++*(form == FORM_START ? &plan->summary.start_methods : &plan->summary.end_methods);
    return !planner->payload.failed && addition.payload.data && vector_push(&plan->additions, addition);
}

bool planner_add_kept(struct planner *planner, uint32_t process, struct slot slot,
                      enum record_subject subject, enum record_form form, struct kept_payload kept)
{
    if (kept.bytes == NO_ID)
        return true;
    struct bytes payload = intern_bytes(&planner->facts.payloads, kept.bytes);
    buffer_append(&planner->payload, payload.data, payload.size);
    return planner_add(planner, process, slot, subject, form, kept.version);
}

static void find_slots(struct planner *planner)
{
    const struct recording *recording = planner->evidence->recording;
    int64_t end = planner->plan->end = recording_end(recording);
    for (uint32_t i = 0; i < planner->timeline->processes.processes.count; i++) {
        struct time_span life = timeline_process(planner->timeline, i)->owns_pid;
        int64_t start = max_i64(life.from, recording->clock.start_ticks);
        int64_t last = life.until > end
                           ? end + 1
                           : max_i64(start, usage_of_process(&planner->facts.usage, i).last_arrival);
        const struct recording_file *file =
            recording_earliest_file(recording, timeline_process(planner->timeline, i)->pid);
        planner->processes[i] = (struct process_plan){
            /* No stack is under way when the recording begins, so nothing is gained by trickling then. */
            .start = {start, start == recording->clock.start_ticks ? start + 1 : life.until},
            .end = {min_i64(last, life.until - 1), life.until},
            .pointer_size = (file ? file : recording->files.items)->header.pointer_size,
        };
    }
}

/* A listing at a process's exit comes after its last managed frame, and does no harm where it is. */
static bool plan_unloads(struct planner *planner)
{
    struct repair_plan *plan = planner->plan;
    for (size_t i = 0; i < planner->evidence->clr_records.count; i++) {
        const struct clr_record *record = &planner->evidence->clr_records.items[i];
        struct process_plan *process = &planner->processes[record->process];
        if (record->subject != CLR_OUTSIDE_METHOD && !is_made_up_module(record->id))
            process->end.ready =
                min_i64(max_i64(process->end.ready, record->time), process->end.deadline - 1);
        process->pointer_size = record->pointer_size;
        if (record->subject == CLR_METHOD)
            process->instance = record->instance;
        plan->summary.real_unloads += record->subject == CLR_METHOD && record->kind == CLAIM_UNLOAD;
        if (!record->is_false_unload)
            continue;
        /* A rundown after the listing names the modules again, unless it was cut short before them. */
        process->needs_end_modules |=
            record->subject == CLR_MODULE &&
            timeline_process(planner->timeline, record->process)->rundown == RUNDOWN_CUT_SHORT;
        process->moves_unloads |=
            record->time <= usage_of_process(&planner->facts.usage, record->process).last_named;
        if (!process->moves_unloads)
            continue;
        uint64_t key[] = {(uint64_t)record->time, record->tid, record->pid, record->id, record->subject};
        plan->summary.false_unloads++;
        if (intern_add(&plan->false_unloads, key, sizeof key) == NO_ID)
            return false;
    }
    return true;
}

/* Adds each module's first record at the start, or its last at the end, unless it loads or unloads it. */
static bool plan_modules(struct planner *planner, enum record_form form)
{
    const struct evidence *evidence = planner->evidence;
    struct intern seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < evidence->clr_records.count; i++) {
        const struct clr_record *record =
            &evidence->clr_records.items[form == FORM_START ? i : evidence->clr_records.count - 1 - i];
        const struct process_plan *process = &planner->processes[record->process];
        if (record->subject != CLR_MODULE || is_made_up_module(record->id) ||
            !(form == FORM_START ? process->needs_start_modules : process->needs_end_modules))
            continue;
        uint64_t key[] = {record->process, record->id};
        size_t count = seen.entries.count;
        uint32_t id = intern_add(&seen, key, sizeof key);
        ok = id != NO_ID;
        if (id != count || (form == FORM_START ? record->is_opening : record->kind == CLAIM_UNLOAD))
            continue;
        bool is_moved = form == FORM_END && record->is_false_unload && process->moves_unloads;
        ok = planner_add_kept(planner, record->process, form == FORM_START ? process->start : process->end,
                              RECORD_MODULE, is_moved ? FORM_UNLOAD : form,
                              planner->facts.payload_by_order[record->order]);
    }
    intern_deinit(&seen);
    return ok;
}

/* As in the runtime's rundowns, modules come first at the start and last at the end. */
static int rank_of(const struct addition *addition)
{
    if (addition->form == FORM_START)
        return addition->subject == RECORD_MODULE ? 0 : 1;
    return addition->subject == RECORD_MODULE ? 3 : 2;
}

static int compare_additions(const void *left, const void *right)
{
    const struct addition *a = left;
    const struct addition *b = right;
    if (a->ready != b->ready)
        return COMPARE(a->ready, b->ready);
    return rank_of(a) != rank_of(b) ? COMPARE(rank_of(a), rank_of(b)) : COMPARE(a->order, b->order);
}

/* Since they are written in order, each must also meet the deadlines of those after it. */
static void order_additions(struct repair_plan *plan)
{
    vector_sort(&plan->additions, compare_additions);
    struct addition *additions = plan->additions.items;
    for (size_t i = plan->additions.count; i-- > 1;)
        additions[i - 1].deadline = min_i64(additions[i - 1].deadline, additions[i].deadline);
}

static bool has_additions_already(const struct planner *planner)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < planner->plan->additions.count; i++)
        digest +=
            record_digest(planner->plan->additions.items[i].pid, planner->plan->additions.items[i].payload);
    for (uint32_t i = 0; i < planner->timeline->processes.processes.count; i++)
        if (planner->processes[i].needs_end_modules &&
            repair_facts_last_added(&planner->facts, i) <
                usage_of_process(&planner->facts.usage, i).last_named)
            return false;
    return digest == planner->facts.added_digest;
}

static void summarize(struct planner *planner)
{
    const struct recording *recording = planner->evidence->recording;
    struct repair_summary *summary = &planner->plan->summary;
    summary->files = recording->files.count;
    for (const struct recording_file *file = recording->files.items;
         file < recording->files.items + summary->files; file++)
        summary->closed_files += file->health.ending != ENDING_CLOSED || file->health.damaged_places > 0;
    summary->cached_stacks = planner->facts.key_references;
    summary->before = planner->facts.before;
    summary->after = planner->facts.after;
    summary->native = planner->facts.native;
    if (summary->files == 1 && summary->closed_files == 0 && summary->false_unloads == 0 &&
        planner->plan->flipped_records.entries.count == 0 && planner->facts.key_definitions == 0 &&
        recording->files.items[0].header.container != CONTAINER_NETPERF && has_additions_already(planner))
        *summary = (struct repair_summary){.files = 1,
                                           .is_unchanged = true,
                                           .withheld_frames = summary->withheld_frames,
                                           .before = summary->after,
                                           .after = summary->after,
                                           .native = summary->native};
}

bool repair_plan_make(struct repair_plan *plan, struct stack_source *source, struct error *error)
{
    const struct evidence *evidence = source->evidence;
    *plan = (struct repair_plan){0};
    struct planner planner = {
        .plan = plan,
        .evidence = evidence,
        .timeline = evidence->timeline,
        .is_etl = evidence->recording->files.items[0].header.container == CONTAINER_ETL,
    };
    bool ok = repair_facts_read(&planner.facts, source, error) && frame_namer_init(&planner.namer, error);
    planner.processes =
        ok ? allocate_zeroed(planner.timeline->processes.processes.count, sizeof *planner.processes) : NULL;
    if (planner.processes)
        find_slots(&planner);
    ok = planner.processes && plan_unloads(&planner) && plan_methods(&planner) && plan_hiding(&planner) &&
         plan_modules(&planner, FORM_START) && plan_modules(&planner, FORM_END);
    if (ok) {
        order_additions(plan);
        summarize(&planner);
    }
    repair_facts_deinit(&planner.facts);
    frame_namer_deinit(&planner.namer);
    free(planner.processes);
    id_map_deinit(&planner.late_named_bodies);
    buffer_deinit(&planner.payload);
    buffer_deinit(&planner.text);
    buffer_deinit(&planner.names);
    intern_deinit(&planner.module_keys);
    vector_free(&planner.module_ids);
    return ok;
}

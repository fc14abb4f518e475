/* Shows frames, stacks and method costs to a caller. */
#include "api/profile.h"
#include "export/causes.h"
#include "model/costs.h"
#include "trace/naming.h"

static jst_grade public_grade(enum grade grade)
{
    static const jst_grade grades[] = {[GRADE_EXACT] = JST_GRADE_EXACT,
                                       [GRADE_INFERRED] = JST_GRADE_INFERRED,
                                       [GRADE_AMBIGUOUS] = JST_GRADE_AMBIGUOUS,
                                       [GRADE_UNNAMED] = JST_GRADE_UNNAMED};
    return grades[grade];
}

static const char *text_or_null(const struct stack_table *stacks, uint32_t text)
{
    return text == NO_ID ? NULL : intern_string(&stacks->texts, text);
}

jst_frame public_frame(const struct stack_table *stacks, const struct frame *frame)
{
    const struct code_body *body =
        frame->body == NO_ID ? NULL : code_map_body(&stacks->timeline->code, frame->body);
    return (jst_frame){
        .name = intern_string(&stacks->names, frame->name),
        .method = intern_string(&stacks->texts, frame->method),
        .module = text_or_null(stacks, frame->module),
        .grade = public_grade(frame->grade),
        .cause = frame->cause == CAUSE_NONE ? NULL : cause_key(frame->cause),
        .code_start = body ? body->start : 0,
        .code_size = body && !(body->flags & BODY_UNSIZED) ? body->size : 0,
        .tier = frame->tier == TIER_UNKNOWN ? NULL : tier_name(frame->tier),
        .rejit = frame->rejit,
        .il_offset = frame->il_offset == NO_ID ? -1 : (int32_t)frame->il_offset,
        .file = text_or_null(stacks, frame->file),
        .line = frame->line == NO_ID ? 0 : frame->line,
    };
}

static bool resolve(jst_trace *trace, const jst_place *place, struct error *error)
{
    if (!(place->seconds >= 0))
        return error_set(error, ERROR_BAD_ARGUMENT, "a time must be 0 or later");
    int64_t time = clock_ticks_at(&trace->state.recording.clock, place->seconds);
    uint32_t process = process_table_find(&trace->state.timeline.processes, place->pid, time);
    if (process == NO_ID)
        return error_set(error, ERROR_NOTHING_SELECTED, "the trace has no process %u", place->pid);
    uint64_t address = place->address - (place->is_return_address && place->address > 0);
    struct resolution resolution;
    do
        resolution = timeline_resolve(&trace->state.timeline, process, address, time);
    while (resolution.has_failed && trace_gather_wanted_addresses(&trace->state, error));

    stack_table_deinit(&trace->resolved);
    trace->resolved = (struct stack_table){.timeline = &trace->state.timeline, .keeps_offsets = true};
    struct il_rewrites none = {0};
    if (resolution.has_failed || stack_table_frame(&trace->resolved, &resolution, address) == NO_ID ||
        !trace_name_frames(&trace->state, &trace->resolved,
                           (struct frame_details){.il_offsets = place->il_offset, .lines = place->line},
                           &none, error))
        return false;
    trace->resolved_frame = public_frame(&trace->resolved, trace->resolved.frames.items);
    return true;
}

jst_error *jst_trace_resolve(jst_trace *trace, const jst_place *place, const jst_frame **frame)
{
    API_REQUIRE(frame);
    *frame = NULL;
    API_REQUIRE(trace);
    API_REQUIRE(place);
    struct error error = {0};
    jst_place known;
    bool ok = api_read_options(&known, sizeof known, place, &error) &&
              trace_need_timeline(&trace->state, &error) && resolve(trace, &known, &error);
    *frame = ok ? &trace->resolved_frame : NULL;
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

jst_error *jst_profile_walk_stacks(const jst_profile *profile,
                                   bool (*visit)(void *context, const jst_stack *stack), void *context)
{
    API_REQUIRE(profile);
    API_REQUIRE(visit);
    const struct profile *made = &profile->profile;
    jst_frame *frames = allocate_zeroed(made->stacks->frames.count, sizeof *frames);
    VECTOR(const jst_frame *) path = {0};
    bool ok = frames != NULL;
    for (size_t i = 0; ok && i < made->stacks->frames.count; i++)
        frames[i] = public_frame(made->stacks, &made->stacks->frames.items[i]);
    for (size_t i = 0; ok && i < made->rows.count; i++) {
        const struct profile_row *row = &made->rows.items[i];
        const struct stack_thread *thread = &made->stacks->threads.items[row->thread];
        const struct process *process = timeline_process(made->stacks->timeline, thread->process);
        path.count = 0;
        for (uint32_t node = profile_recorded_stack(made, row); ok && node != ROOT_NODE;
             node = node_parent(made->stacks, node))
            ok = vector_push(&path, &frames[made->stacks->tree.nodes.items[node].frame]);
        jst_stack stack = {process->pid, timeline_string(made->stacks->timeline, process->name),
                           thread->tid,  row->count,
                           row->weight,  path.items,
                           path.count,   row->shape == STACK_CUT};
        if (ok && !visit(context, &stack))
            break;
    }
    vector_free(&path);
    free(frames);
    return api_result(ok, &(struct error){0});
}

jst_error *jst_profile_walk_methods(const jst_profile *profile, const jst_methods_options *options,
                                    bool (*visit)(void *context, const jst_method *method), void *context)
{
    API_REQUIRE(profile);
    API_REQUIRE(visit);
    struct error error = {0};
    jst_methods_options known;
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    struct costs costs;
    struct cost_list list = {0};
    bool ok = costs_init(&costs, &profile->profile, known.raw) &&
              costs_rank(&costs, known.inclusive, SIZE_MAX, &list);
    for (size_t i = 0; ok && i < list.methods.count; i++) {
        const struct method_cost *cost = &list.methods.items[i];
        if (!visit(context, &(jst_method){cost->name, public_grade(cost->grade), cost->self, cost->total}))
            break;
    }
    vector_free(&list.methods);
    costs_deinit(&costs);
    return api_result(ok, &error);
}

uint64_t jst_profile_get_total(const jst_profile *profile)
{
    return profile->profile.weight;
}

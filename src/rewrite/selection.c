#include "rewrite/selection.h"

#include "decode/clock_events.h"
#include "decode/kernel_io_events.h"
#include "decode/kernel_sampler_events.h"
#include "evidence/descriptions.h"
#include "rewrite/request_needs.h"
#include "rewrite/switch_borders.h"
#include "schema/decoder.h"
#include "stacks/kept_stacks.h"

enum {
    MAX_ANCESTORS = 1024,
};

enum verdict {
    VERDICT_OPEN,
    VERDICT_TAKEN,
    VERDICT_LEFT
};

struct selection {
    struct trim *trim;
    struct timeline *timeline;
    event_visitor *visit;
    void *context;
    struct writer *flushed;
    struct event_decoder decoder;
    VECTOR(enum verdict) processes;
    struct id_map descends; /* 0 or 1, for the processes whose ancestors have been searched */
    struct kept_stacks stacks;
    uint64_t number;
    struct id_map lock_waits;
    struct id_map awaited_tasks;
    struct switch_borders borders;
    const struct trace_clock *clock;
    struct buffer payload;
    bool has_several_processes; /* each in files of its own, which say nothing of the others */
    bool failed;
};

static bool is_or_descends_from_selected(const struct selection *selection, uint32_t index)
{
    for (int depth = 0; index != NO_ID && depth < MAX_ANCESTORS; depth++) {
        if (id_map_get(&selection->descends, index) != NO_ID)
            return id_map_get(&selection->descends, index);
        if (filter_takes_process(&selection->trim->filter, selection->timeline, index))
            return true;
        const struct process *process = timeline_process(selection->timeline, index);
        if (!selection->trim->takes_children || process->ancestor_pid == NO_ID)
            break;
        index = process_table_find(&selection->timeline->processes, process->ancestor_pid,
                                   process->owns_pid.from);
    }
    return false;
}

static bool takes_process(struct selection *selection, uint32_t pid, int64_t time)
{
    if (pid == NO_PID)
        return selection->trim->filter.process_count == 0;
    uint32_t index = process_table_get(&selection->timeline->processes, pid, time);
    while (index != NO_ID && selection->processes.count <= index)
        index = vector_push(&selection->processes, VERDICT_OPEN) ? index : NO_ID;
    if (index == NO_ID) {
        selection->failed = true;
        return false;
    }
    if (selection->processes.items[index] == VERDICT_OPEN) {
        struct time_span shared = span_intersection(timeline_process(selection->timeline, index)->owns_pid,
                                                    selection->trim->filter.span);
        bool descends = is_or_descends_from_selected(selection, index);
        selection->failed |= !id_map_put(&selection->descends, index, descends);
        selection->processes.items[index] =
            shared.from < shared.until && descends ? VERDICT_TAKEN : VERDICT_LEFT;
    }
    return selection->processes.items[index] == VERDICT_TAKEN;
}

static bool keeps_process(void *context, uint32_t pid, int64_t time)
{
    return takes_process(context, pid, time);
}

static uint32_t pid_of_thread(const struct selection *selection, uint64_t tid, int64_t time)
{
    return tid == 0 ? 0 : thread_table_find_pid(&selection->timeline->threads, tid, time);
}

static bool find_owner(struct selection *selection, const struct event *event, struct decoded_event *owner)
{
    bool has_none = is_ownerless_record(event->type);
    *owner =
        (struct decoded_event){.pid = has_none ? NO_PID : event->pid, .tid = has_none ? NO_TID : event->tid};
    if ((is_kernel_provider(event->type->provider) || is_linux_switch(event->type)) && !has_none &&
        !event_decoder_decode(&selection->decoder, event, owner))
        return false;
    if (owner->pid == NO_PID && owner->tid != NO_TID)
        owner->pid = pid_of_thread(selection, owner->tid, event->time);
    return true;
}

static struct event_match match_of(struct selection *selection, const struct event *event,
                                   const struct decoded_event *owner, bool is_of_provider)
{
    const struct filter *filter = &selection->trim->filter;
    bool is_of_owner =
        takes_process(selection, owner->pid, event->time) &&
        filter_takes_thread_at(filter, selection->timeline, owner->pid, owner->tid, event->time);
    return (struct event_match){is_of_owner, is_of_provider,
                                is_of_owner && is_of_provider && span_contains(filter->span, event->time)};
}

static bool pass_on(struct selection *selection, bool is_kept, const struct event *event)
{
    return !selection->failed && !selection->stacks.failed &&
           (!is_kept || selection->visit(selection->context, event));
}

/* A Universal mapping can be dated before the start of its process. */
static bool precedes_selected_process(struct selection *selection, const struct event *event)
{
    uint32_t index = event->type->provider == PROVIDER_UNIVERSAL_SYSTEM
                         ? process_table_find(&selection->timeline->processes, event->pid, event->time)
                         : NO_ID;
    const struct process *owner = index == NO_ID ? NULL : timeline_process(selection->timeline, index);
    return owner && !owner->is_recorded && owner->later_owners > 0 &&
           takes_process(selection, event->pid, owner->owns_pid.until);
}

/* Keeps the selected threads, and of their times the share that lies in the selected time. */
static bool pass_on_thread_times(struct selection *selection, const struct event *event,
                                 struct clock_interval whole, struct cursor threads)
{
    const struct filter *filter = &selection->trim->filter;
    struct clock_interval part = {span_intersection(whole.time, filter->span), whole.has_ready};
    if (part.time.from >= part.time.until || !takes_process(selection, event->pid, event->time))
        return !selection->failed;
    double share = (double)(part.time.until - part.time.from) / (double)(whole.time.until - whole.time.from);
    selection->payload.size = 0;
    encode_clock_interval(part, selection->clock, event->time, &selection->payload);
    for (struct thread_usage usage; decode_thread_usage(&threads, &usage);) {
        usage.running_ns = (uint64_t)(share * (double)min_u64(usage.running_ns, INT64_MAX));
        usage.ready_ns = (uint64_t)(share * (double)min_u64(usage.ready_ns, INT64_MAX));
        if (filter_takes_thread_at(filter, selection->timeline, event->pid, usage.tid, event->time))
            encode_thread_usage(usage, &selection->payload);
    }
    struct event cut = *event;
    cut.payload = buffer_bytes(&selection->payload);
    return !selection->payload.failed && pass_on(selection, true, &cut);
}

static bool select_event(void *context, const struct event *event)
{
    struct selection *selection = context;
    enum need need = needed_events_get(&selection->trim->needed, ++selection->number);
    bool is_of_provider = selector_list_matches(&selection->trim->providers, event);
    enum stack_record_use use = kept_stacks_judge(&selection->stacks, event);
    if (use != NOT_A_STACK_RECORD)
        return pass_on(selection, use == STACK_RECORD_NEEDED, event);

    struct decoded_event owner;
    if (!find_owner(selection, event, &owner))
        return false;
    struct event_match match = match_of(selection, event, &owner, is_of_provider);
    bool ends_await;
    if (!match_lock_wait(&selection->lock_waits, event, &match) ||
        !match_await(&selection->awaited_tasks, event, match, &ends_await) ||
        !switch_borders_add(&selection->borders, event, match.is_of_owner && match.is_of_provider))
        return false;
    bool keeps_stack = match.is_selected || need == NEED_STACK_TOO;
    selection->trim->selected += keeps_stack;
    kept_stacks_add_event(&selection->stacks, event, keeps_stack);
    struct clock_interval interval;
    struct cursor threads;
    if (decode_clock_interval(event, selection->clock, &interval, &threads))
        return pass_on_thread_times(selection, event, interval, threads);
    if (keeps_stack)
        return pass_on(selection, true, event);
    /* A crash's message can be private, so it stays out of a range that ends before it. */
    if (event->type->provider == PROVIDER_JITSTACK && event->type->id == JITSTACK_EXIT &&
        event->time > selection->trim->filter.span.until)
        return pass_on(selection, false, event);
    bool is_of_no_tree = is_method_details(event->type) && !selection->timeline->inliner.find;
    enum description description = is_of_no_tree ? DESCRIBES_NOTHING : description_of(event);
    if (description == DESCRIBES_MACHINE && selection->has_several_processes)
        description = DESCRIBES_PROCESS;
    struct event bare = *event;
    bare.stack = (struct raw_stack){0};
    /* Process 0 has the kernel's images. */
    return pass_on(selection,
                   need == NEED_EVENT || ends_await || description == DESCRIBES_MACHINE ||
                       (description == DESCRIBES_PROCESS &&
                        (owner.pid == 0 || takes_process(selection, owner.pid, event->time) ||
                         precedes_selected_process(selection, event))),
                   &bare);
}

static bool take_event(void *context, const struct event *event)
{
    struct selection *selection = context;
    selection->trim->selected++;
    return selection->visit(selection->context, event);
}

static bool flush(void *context)
{
    struct writer *writer = ((struct selection *)context)->flushed;
    return !writer || writer->flush(writer);
}

bool selection_splits_processes(const struct trim *trim)
{
    const struct filter *filter = &trim->filter;
    return filter_picks_threads(filter) || trim->providers.selectors.count > 0 ||
           filter->span.from != INT64_MIN || filter->span.until != INT64_MAX;
}

static bool takes_all(const struct trim *trim)
{
    return trim->filter.process_count == 0 && !selection_splits_processes(trim);
}

static void selection_deinit(struct selection *selection)
{
    event_decoder_deinit(&selection->decoder);
    vector_free(&selection->processes);
    id_map_deinit(&selection->descends);
    kept_stacks_deinit(&selection->stacks);
    id_map_deinit(&selection->lock_waits);
    id_map_deinit(&selection->awaited_tasks);
    switch_borders_deinit(&selection->borders);
    buffer_deinit(&selection->payload);
}

static bool match_event(void *context, const struct event *event, struct event_match *match)
{
    struct selection *selection = context;
    struct decoded_event owner;
    if (!find_owner(selection, event, &owner))
        return false;
    *match = match_of(selection, event, &owner, selector_list_matches(&selection->trim->providers, event));
    return !selection->failed;
}

static bool takes_thread(void *context, uint32_t tid, int64_t time)
{
    struct selection *selection = context;
    uint32_t pid = pid_of_thread(selection, tid, time);
    return filter_takes_thread_at(&selection->trim->filter, selection->timeline, pid, tid, time) &&
           takes_process(selection, pid, time);
}

bool selection_prepare(struct trim *trim, const struct evidence *evidence, struct error *error)
{
    if (takes_all(trim))
        return true;
    struct selection selection = {.trim = trim, .timeline = evidence->timeline};
    struct need_filter filter = {match_event, takes_thread, &selection, trim->filter.span};
    bool ok =
        event_decoder_init(&selection.decoder, error) &&
        needed_events_find(&trim->needed, evidence->recording, &filter, error) &&
        (!evidence->has_requests || request_needs_find(&trim->needed, evidence->recording, &filter, error)) &&
        !selection.failed;
    selection_deinit(&selection);
    return ok;
}

bool selection_read(struct trim *trim, const struct stack_source *source, event_visitor *visit, void *context,
                    struct writer *flushed, struct error *error)
{
    struct selection selection = {
        .trim = trim, .timeline = source->timeline, .visit = visit, .context = context, .flushed = flushed};
    selection.has_several_processes = recording_is_of_several_processes(source->recording);
    selection.clock = &source->recording->clock;
    selection.stacks =
        (struct kept_stacks){.source = source, .keeps_process = keeps_process, .context = &selection};
    selection.borders =
        (struct switch_borders){.span = trim->filter.span, .visit = visit, .context = context};
    struct read_options options = {.in_time_order = true, .pause = flush};
    bool ok = event_decoder_init(&selection.decoder, error) &&
              recording_read(source->recording, options, takes_all(trim) ? take_event : select_event,
                             &selection, error);
    selection_deinit(&selection);
    return ok;
}

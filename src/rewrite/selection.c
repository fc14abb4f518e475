#include "rewrite/selection.h"

#include "decode/kernel_events.h"
#include "decode/kernel_io_events.h"
#include "evidence/descriptions.h"
#include "schema/decoder.h"

enum {
    RECENT_EVENTS = 32768, /* as in the stack joiner */
    MAX_EQUAL_TIMES = 64,
    MAX_ANCESTORS = 1024,
};

/* What a thread's next stack record would belong to. */
enum {
    AFTER_KEPT_CLR_EVENT = 1,
    AFTER_KEPT_KERNEL_HALF = 2,
    AFTER_KEPT_EXTENDED_HALF = 4,
};

enum verdict {
    VERDICT_OPEN,
    VERDICT_TAKEN,
    VERDICT_LEFT
};

struct recent_event {
    int64_t time;
    uint64_t tid; /* NO_TID if its stack can be of any thread */
    bool keeps_stack;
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
    struct recent_event *recent;
    uint64_t recent_count;
    uint64_t number;
    struct id_map lock_waits;
    struct id_map thread_states;
    struct id_map referenced_keys[2]; /* user and kernel */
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
        if (!selection->trim->takes_children || process->parent_pid == NO_ID)
            break;
        index =
            process_table_find(&selection->timeline->processes, process->parent_pid, process->owns_pid.from);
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

/* Sets or clears one bit of the thread's state, and returns what it was. */
static bool swap_state(struct selection *selection, uint64_t tid, uint32_t bit, bool value)
{
    uint32_t old = id_map_get(&selection->thread_states, tid);
    old = old == NO_ID ? 0 : old;
    uint32_t updated = value ? old | bit : old & ~bit;
    selection->failed |= updated != old && !id_map_put(&selection->thread_states, tid, updated);
    return old & bit;
}

static bool is_owner_selected(struct selection *selection, const struct kernel_stack *stack)
{
    uint64_t oldest = selection->recent_count - min_u64(selection->recent_count, RECENT_EVENTS);
    uint64_t low = oldest;
    for (uint64_t high = selection->recent_count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (selection->recent[middle % RECENT_EVENTS].time < stack->owner_time)
            low = middle + 1;
        else
            high = middle;
    }
    bool has_own_event = false;
    bool has_open_event = false;
    for (uint64_t end = min_u64(selection->recent_count, low + MAX_EQUAL_TIMES); low < end; low++) {
        const struct recent_event *event = &selection->recent[low % RECENT_EVENTS];
        if (event->time != stack->owner_time)
            break;
        if (event->tid == stack->tid && event->keeps_stack)
            return true;
        has_own_event |= event->tid == stack->tid;
        has_open_event |= event->tid == NO_TID;
    }
    /* The thread's own event comes before one that names no thread. */
    return has_open_event && !has_own_event && takes_process(selection, stack->pid, stack->owner_time);
}

static bool is_kernel_address(const struct selection *selection, const struct raw_stack *frames, size_t index)
{
    return frames->count > 0 &&
           raw_stack_address(frames, index) >= selection->timeline->lowest_kernel_address;
}

static bool keeps_stack_record(struct selection *selection, const struct event *event)
{
    struct kernel_stack stack;
    if (!decode_kernel_stack(event, &stack))
        return false;
    if (is_stack_key_definition(event->type)) {
        struct id_map *keys = &selection->referenced_keys[is_kernel_address(selection, &stack.frames, 0)];
        bool is_referenced = id_map_get(keys, stack.key) == 1;
        selection->failed |= is_referenced && !id_map_put(keys, stack.key, 0);
        return is_referenced;
    }
    bool is_kernel_half = event->type->id == STACK_KERNEL_KEY ||
                          is_kernel_address(selection, &stack.frames, stack.frames.count - 1);
    bool is_kept = is_owner_selected(selection, &stack);
    if (!is_kernel_half || is_kept) /* a user half also completes the kernel halves before it */
        is_kept |= swap_state(selection, stack.tid, AFTER_KEPT_KERNEL_HALF, is_kernel_half);
    if (is_kept && is_stack_key_reference(event->type))
        selection->failed |= !id_map_put(&selection->referenced_keys[is_kernel_half], stack.key, 1);
    return is_kept;
}

/* The stack at a context switch is the new thread's, which is the switch's owner. */
static void remember(struct selection *selection, const struct event *event, uint64_t tid, bool keeps_stack)
{
    const struct event_type *type = event->type;
    bool names_its_thread = !is_kernel_provider(type->provider) ||
                            decode_switched_in_thread(event) != NO_TID ||
                            (type->provider == PROVIDER_KERNEL_PERF && type->id == PERF_SAMPLE);
    /* These copy the time of the event that they describe. */
    bool can_have_stack = type->provider != PROVIDER_IMAGE_ID && type->provider != PROVIDER_SYSTEM_INFO;
    if (can_have_stack && (keeps_stack || names_its_thread))
        selection->recent[selection->recent_count++ % RECENT_EVENTS] =
            (struct recent_event){event->time, names_its_thread ? tid : NO_TID, keeps_stack};
    if (keeps_stack && event->record.size > 0 && event->stack.count > 0)
        swap_state(selection, event->tid, AFTER_KEPT_EXTENDED_HALF,
                   is_kernel_address(selection, &event->stack, event->stack.count - 1));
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
    if (is_kernel_provider(event->type->provider) && !has_none &&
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
        takes_process(selection, owner->pid, event->time) && filter_takes_thread(filter, owner->tid);
    return (struct event_match){is_of_owner, is_of_provider,
                                is_of_owner && is_of_provider && span_contains(filter->span, event->time)};
}

static bool pass_on(struct selection *selection, bool is_kept, const struct event *event)
{
    return !selection->failed && (!is_kept || selection->visit(selection->context, event));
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

static bool select_event(void *context, const struct event *event)
{
    struct selection *selection = context;
    enum need need = needed_events_get(&selection->trim->needed, ++selection->number);
    const struct event_type *type = event->type;
    struct raw_stack frames;
    bool is_of_provider = selector_list_matches(&selection->trim->providers, event);
    if (type->provider == PROVIDER_KERNEL_STACK)
        return pass_on(selection, keeps_stack_record(selection, event), event);
    if (event->record.size > 0 && decode_clr_stack(event, &frames))
        return pass_on(selection, swap_state(selection, event->tid, AFTER_KEPT_CLR_EVENT, false), event);
    if (type->provider == PROVIDER_EVENT_TRACING && type->id == EVENT_TRACING_USER_STACK)
        return pass_on(selection, swap_state(selection, event->tid, AFTER_KEPT_EXTENDED_HALF, false), event);

    struct kernel_thread started;
    if (type->id == KERNEL_START &&
        decode_kernel_thread(event, &started)) /* the id can be another process's */
        id_map_remove(&selection->thread_states, started.tid);
    struct decoded_event owner;
    if (!find_owner(selection, event, &owner))
        return false;
    struct event_match match = match_of(selection, event, &owner, is_of_provider);
    if (!match_lock_wait(&selection->lock_waits, event, &match))
        return false;
    bool keeps_stack = match.is_selected || need == NEED_STACK_TOO;
    selection->trim->selected += keeps_stack;
    remember(selection, event, owner.tid, keeps_stack);
    if (is_clr_provider(type->provider))
        swap_state(selection, event->tid, AFTER_KEPT_CLR_EVENT, keeps_stack);
    if (keeps_stack)
        return pass_on(selection, true, event);
    enum description description = description_of(event);
    struct event bare = *event;
    bare.stack = (struct raw_stack){0};
    /* Process 0 has the kernel's images. */
    return pass_on(selection,
                   need == NEED_EVENT || description == DESCRIBES_MACHINE ||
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
    return filter->thread_count > 0 || trim->providers.selectors.count > 0 ||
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
    free(selection->recent);
    id_map_deinit(&selection->lock_waits);
    id_map_deinit(&selection->thread_states);
    for (size_t i = 0; i < COUNT_OF(selection->referenced_keys); i++)
        id_map_deinit(&selection->referenced_keys[i]);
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
    return filter_takes_thread(&selection->trim->filter, tid) &&
           takes_process(selection, pid_of_thread(selection, tid, time), time);
}

bool selection_prepare(struct trim *trim, const struct evidence *evidence, struct error *error)
{
    if (takes_all(trim))
        return true;
    struct selection selection = {.trim = trim, .timeline = evidence->timeline};
    struct need_filter filter = {match_event, takes_thread, &selection, trim->filter.span};
    bool ok = event_decoder_init(&selection.decoder, error) &&
              needed_events_find(&trim->needed, evidence->recording, &filter, error) && !selection.failed;
    selection_deinit(&selection);
    return ok;
}

bool selection_read(struct trim *trim, const struct evidence *evidence, event_visitor *visit, void *context,
                    struct writer *flushed, struct error *error)
{
    struct selection selection = {
        .trim = trim, .timeline = evidence->timeline, .visit = visit, .context = context, .flushed = flushed};
    selection.recent = allocate_zeroed(RECENT_EVENTS, sizeof *selection.recent);
    struct read_options options = {.in_time_order = true, .pause = flush};
    bool ok = selection.recent && event_decoder_init(&selection.decoder, error) &&
              recording_read(evidence->recording, options, takes_all(trim) ? take_event : select_event,
                             &selection, error);
    selection_deinit(&selection);
    return ok;
}

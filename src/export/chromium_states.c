#include "export/chromium_states.h"

#include "export/labels.h"
#include "model/state_slices.h"

static int64_t time_of(const struct chromium_events *events, int64_t ticks)
{
    return max_i64(0, nanoseconds_since_start(events->subject.overview, ticks));
}

/* Leaves the name's string open. */
static void begin_event(struct chromium_events *events, const char *phase, const char *category,
                        int64_t nanoseconds)
{
    struct buffer *out = events->json.out;
    json_key(&events->json, NULL);
    buffer_format(out, "{\"ph\":\"%s\",\"cat\":\"%s\",%s,\"ts\":", phase, category,
                  buffer_string(&events->place));
    write_fixed_point(out, nanoseconds, 3);
    buffer_text(out, ",\"name\":\"");
}

static void write_thread_name(struct chromium_events *events, uint32_t id)
{
    const struct stack_table *stacks = events->subject.profile->stacks;
    const struct stack_thread *thread = &stacks->threads.items[id];
    write_named_thread_label(events->json.out, ESCAPE_JSON, stacks->timeline, thread->process, thread->tid);
}

/* Asynchronous slices of one id share a track, which viewers name after the outermost. */
static void write_track_end(struct chromium_events *events, const char *phase, uint32_t thread, int64_t time)
{
    begin_event(events, phase, "threadState", time_of(events, time));
    write_thread_name(events, thread);
    buffer_format(events->json.out, " state\",\"id\":%u}", thread + 1);
}

static void write_slice_end(struct chromium_events *events, const struct state_slice *slice, bool is_start)
{
    static const char *const colors[STATE_COUNT] = {"running", "runnable", "sleeping"};
    struct buffer *out = events->json.out;
    begin_event(events, is_start ? "b" : "e", "threadState",
                time_of(events, is_start ? slice->start : slice->end));
    buffer_text(out, thread_state_title(slice->state));
    if (slice->state == STATE_BLOCKED)
        buffer_format(out, ": %s", wait_reason_text(slice->reason));
    buffer_format(out, "\",\"id\":%u", slice->thread + 1);
    if (is_start)
        buffer_format(out, ",\"cname\":\"thread_state_%s\"", colors[slice->state]);
    if (is_start && slice->waker != NO_ID) {
        buffer_format(out, ",\"args\":{\"%s\":\"", slice->waker_holds_lock ? "lockHeldBy" : "wokenBy");
        write_thread_name(events, slice->waker);
        buffer_text(out, "\"}");
    }
    buffer_text(out, "}");
}

static bool write_thread(struct chromium_events *events, const struct state_slice *slices, size_t count)
{
    if (!chromium_events_enter_thread(events, slices->thread))
        return false;
    write_track_end(events, "b", slices->thread, slices->start);
    for (size_t i = 0; i < count && output_drain(events->output); i++) {
        write_slice_end(events, &slices[i], true);
        write_slice_end(events, &slices[i], false);
    }
    write_track_end(events, "e", slices->thread, slices[count - 1].end);
    return true;
}

/* A flow needs a slice at each end, and a thread may have no stack just then, so each end is an instant. */
static bool write_flow_end(struct chromium_events *events, const struct state_slice *wait, size_t id,
                           bool is_start)
{
    static const char *const verbs[2][2] = {{"Woken by ", "Wakes "},
                                            {"Gets the lock held by ", "Held the lock for "}};
    struct buffer *out = events->json.out;
    if (!chromium_events_enter_thread(events, is_start ? wait->waker : wait->thread))
        return false;
    begin_event(events, "i", "wakeup", time_of(events, wait->end));
    buffer_text(out, verbs[wait->waker_holds_lock][is_start]);
    write_thread_name(events, is_start ? wait->thread : wait->waker);
    buffer_text(out, "\",\"s\":\"t\"}");
    begin_event(events, is_start ? "s" : "f", "wakeup", time_of(events, wait->end));
    buffer_format(out, "Wakeup\",\"id\":%llu%s}", (unsigned long long)id, is_start ? "" : ",\"bp\":\"e\"");
    return true;
}

static bool write_flows(struct chromium_events *events, const struct state_slices *all)
{
    for (size_t i = 0; i < all->slices.count && output_drain(events->output); i++) {
        const struct state_slice *wait = &all->slices.items[i];
        if (wait->waker != NO_ID && wait->waker != wait->thread && !wait->is_unfinished &&
            !(write_flow_end(events, wait, i + 1, true) && write_flow_end(events, wait, i + 1, false)))
            return false;
    }
    return true;
}

/* An event must be of some thread, though a pause is of all. */
static bool write_pauses(struct chromium_events *events, const struct id_map *thread_by_process)
{
    const struct profile *profile = events->subject.profile;
    for (size_t i = 0; i < profile->gc_pauses.count && output_drain(events->output); i++) {
        const struct process_pause *pause = &profile->gc_pauses.items[i];
        uint32_t thread = id_map_get(thread_by_process, pause->process);
        if (thread == NO_ID)
            continue;
        if (!chromium_events_enter_thread(events, thread))
            return false;
        for (int is_end = 0; is_end < 2; is_end++) {
            begin_event(events, is_end ? "e" : "b", "gc",
                        later_by(time_of(events, pause->pause.start), is_end ? pause->pause.ns : 0));
            buffer_format(events->json.out, "GC pause\",\"id\":%u}", pause->process + 1);
        }
    }
    return true;
}

bool chromium_write_states(struct chromium_events *events)
{
    const struct profile *profile = events->subject.profile;
    if (!profile->slices)
        return true;
    struct id_map thread_by_process = {0};
    bool ok = true;
    for (uint32_t thread = 0; ok && thread < profile->stacks->threads.count; thread++) {
        size_t count;
        const struct state_slice *slices = state_slices_of(profile->slices, thread, &count);
        uint32_t process = profile->stacks->threads.items[thread].process;
        ok = count == 0 ||
             (write_thread(events, slices, count) && (id_map_get(&thread_by_process, process) != NO_ID ||
                                                      id_map_put(&thread_by_process, process, thread)));
    }
    ok = ok && write_flows(events, profile->slices) && write_pauses(events, &thread_by_process);
    id_map_deinit(&thread_by_process);
    return ok;
}

#include "metrics/request_tracker.h"

#include "event/activity.h"

enum {
    KEPT_CHANGES = 16, /* an ETL's stack can be whole only after later events */
    MAX_RUNS = 256,
};

struct request_change {
    int64_t since;
    uint32_t request;
    uint32_t route;
};

struct work_run {
    uint32_t task;
    uint32_t request;
};

struct request_thread {
    struct request_change changes[KEPT_CHANGES];
    uint64_t change_count;
    uint64_t activity; /* the key of the one that was last set; 0 if that is in doubt */
    VECTOR(struct work_run) runs;
};

enum tie {
    TIE_NONE,
    TIE_BY_ACTIVITIES,
    TIE_BY_TASKS,
};

/* After a loss, nothing would show that a task has gone on to another request. */
static enum tie tie_in(const struct request_tracker *tracker, uint32_t file)
{
    const struct stack_source *source = tracker->rows.source;
    const struct file_evidence *known = &source->evidence->files[file];
    if (known->has_activity_changes)
        return TIE_BY_ACTIVITIES;
    return known->has_task_creations && known->has_task_runs &&
                   !recording_file_has_gaps(&source->recording->files.items[file])
               ? TIE_BY_TASKS
               : TIE_NONE;
}

static uint32_t route_at(const void *context, uint32_t id, int64_t time)
{
    const struct request_tracker *tracker = context;
    if (id >= tracker->threads.count)
        return NO_ROUTE;
    const struct request_thread *thread = &tracker->threads.items[id];
    for (uint64_t back = 1; back <= min_u64(thread->change_count, KEPT_CHANGES); back++) {
        const struct request_change *change = &thread->changes[(thread->change_count - back) % KEPT_CHANGES];
        /* The request can have stopped on another thread. */
        if (change->since <= time)
            return back > 1 || live_requests_find(&tracker->live, change->request) ? change->route : NO_ROUTE;
    }
    return NO_ROUTE;
}

bool request_tracker_init(struct request_tracker *tracker, struct profile *profile,
                          struct row_maker *selected, struct error *error)
{
    struct stack_source *source = selected->source;
    if (!source->evidence->has_requests)
        return error_set(error, ERROR_NOTHING_SELECTED,
                         "no request of ASP.NET Core starts in the trace; record with `jitstack collect "
                         "--profile requests`");
    profile->requests = request_table_create(&profile->request_choice);
    if (!profile->requests)
        return false;
    for (size_t i = 0; i < source->recording->files.count; i++)
        profile->requests->has_losses |= recording_file_has_gaps(&source->recording->files.items[i]);
    *tracker = (struct request_tracker){.processes = filter_of_processes(selected->filter),
                                        .live = {.table = profile->requests,
                                                 .choice = &profile->request_choice,
                                                 .source = source,
                                                 .span = selected->filter->span}};
    selected->router = (struct row_router){route_at, tracker};
    return row_maker_init(&tracker->rows, source, selected->stacks, &tracker->processes) &&
           live_requests_init(&tracker->live, error) &&
           doubtful_activities_find(&tracker->doubtful, source->recording, error);
}

void request_tracker_deinit(struct request_tracker *tracker)
{
    for (size_t i = 0; i < tracker->threads.count; i++)
        vector_free(&tracker->threads.items[i].runs);
    vector_free(&tracker->threads);
    id_map_deinit(&tracker->request_by_task);
    doubtful_activities_deinit(&tracker->doubtful);
    live_requests_deinit(&tracker->live);
    row_maker_deinit(&tracker->rows);
}

static uint32_t request_of(const struct request_thread *thread)
{
    return thread->change_count > 0 ? thread->changes[(thread->change_count - 1) % KEPT_CHANGES].request
                                    : NO_REQUEST;
}

static void work_for(const struct request_tracker *tracker, struct request_thread *thread, uint32_t serial,
                     int64_t time)
{
    const struct live_request *request = live_requests_find(&tracker->live, serial);
    if (request_of(thread) != (request ? serial : NO_REQUEST))
        thread->changes[thread->change_count++ % KEPT_CHANGES] =
            request ? (struct request_change){time, serial, request->route}
                    : (struct request_change){.since = time};
}

/* The same, also for when the thread comes back from a task that it runs in between. */
static void run_for(const struct request_tracker *tracker, struct request_thread *thread, uint32_t serial,
                    int64_t time)
{
    if (thread->runs.count > 0)
        vector_last(&thread->runs)->request = serial;
    work_for(tracker, thread, serial, time);
}

static bool start_request(struct request_tracker *tracker, struct request_thread *thread,
                          const struct event *event, const struct request_event *start)
{
    enum tie tie = tie_in(tracker, event->file);
    struct guid activity = event_activity(event);
    uint64_t key = activity_key(&activity, event->pid);
    uint32_t serial = live_requests_start(&tracker->live, event, start,
                                          tie == TIE_BY_TASKS || (tie == TIE_BY_ACTIVITIES && key != 0));
    if (serial == NO_REQUEST)
        return false;
    if (tie != TIE_BY_TASKS) {
        /* Its activity was set just before. */
        work_for(tracker, thread, key != 0 && key == thread->activity ? serial : NO_REQUEST, event->time);
        return true;
    }
    /* One task serves all the requests of a connection. */
    run_for(tracker, thread, serial, event->time);
    return thread->runs.count == 0 ||
           id_map_put(&tracker->request_by_task, id_pair(event->pid, vector_last(&thread->runs)->task),
                      serial);
}

static bool stop_request(struct request_tracker *tracker, struct request_thread *thread,
                         const struct event *event)
{
    struct guid activity = event_activity(event);
    uint32_t serial = live_requests_with_activity(&tracker->live, activity_key(&activity, event->pid));
    const struct live_request *own = live_requests_find(&tracker->live, request_of(thread));
    if (is_no_activity(&activity) && own && own->activity == 0)
        serial = own->serial;
    if (serial == request_of(thread))
        run_for(tracker, thread, NO_REQUEST, event->time);
    return live_requests_stop(&tracker->live, serial, event->time);
}

static bool follow_work(struct request_tracker *tracker, struct request_thread *thread,
                        const struct event *event, const struct request_event *work)
{
    uint64_t task = id_pair(event->pid, work->task);
    uint32_t serial = request_of(thread);
    switch (work->step) {
    case WORK_IS_CREATED:
        /* No other event tells that the server's first call has returned. */
        if (work->is_of_server)
            run_for(tracker, thread, NO_REQUEST, event->time);
        return !live_requests_find(&tracker->live, serial) ||
               id_map_put(&tracker->request_by_task, task, serial);
    case WORK_RUNS:
        serial = id_map_get(&tracker->request_by_task, task);
        work_for(tracker, thread, serial, event->time);
        thread->runs.count %= MAX_RUNS;
        return vector_push(&thread->runs, (struct work_run){work->task, request_of(thread)});
    case WORK_LEAVES_THREAD:
        thread->runs.count -= thread->runs.count > 0;
        work_for(tracker, thread, thread->runs.count > 0 ? vector_last(&thread->runs)->request : NO_REQUEST,
                 event->time);
        return true;
    default:
        id_map_remove(&tracker->request_by_task, task);
        return true;
    }
}

static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    (void)tag;
    struct request_tracker *tracker = self;
    struct request_event decoded;
    if (!decode_request_event(event, &decoded))
        return true;
    uint32_t id = row_maker_thread(&tracker->rows, event->pid, event->tid, event->time);
    if (id == NO_ID || !row_maker_takes(&tracker->rows, event->pid, event->tid, event->time))
        return id != NO_ID;
    while (tracker->threads.count <= id)
        if (!vector_push(&tracker->threads, (struct request_thread){0}))
            return false;
    struct request_thread *thread = &tracker->threads.items[id];
    switch (decoded.step) {
    case REQUEST_STARTS:
        return start_request(tracker, thread, event, &decoded);
    case REQUEST_STOPS:
        return stop_request(tracker, thread, event);
    case ACTIVITY_IS_SET:
        if (is_doubtful_activity(&tracker->doubtful, event))
            decoded.activity = (struct guid){{0}};
        thread->activity = activity_key(&decoded.activity, event->pid);
        work_for(tracker, thread, live_requests_around(&tracker->live, &decoded.activity, event->pid),
                 event->time);
        return true;
    default:
        return tie_in(tracker, event->file) != TIE_BY_TASKS || follow_work(tracker, thread, event, &decoded);
    }
}

static bool finish(void *self)
{
    return live_requests_finish(&((struct request_tracker *)self)->live);
}

struct stack_consumer request_tracker_consumer(struct request_tracker *tracker)
{
    return (struct stack_consumer){
        .needs = NEEDS_ALL_EVENTS | NEEDS_TIME_ORDER, .see = see, .finish = finish, .self = tracker};
}

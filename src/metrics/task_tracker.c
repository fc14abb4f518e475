#include "metrics/task_tracker.h"

#include "evidence/trimmed_range.h"

enum {
    MAX_RUNS = 256,        /* on one thread */
    MAX_NEW_TASKS = 65536, /* that a thread has created since its last await */
};

/* In the key of an async method that has no task, such as one with a pooled builder. */
#define WITHOUT_TASK ((uint64_t)1 << 63)

struct task_thread {
    VECTOR(struct task_run) runs;
    VECTOR(uint64_t) new_tasks;
    /* The last answer, which holds until the runs change. A thread that waits has one stack again and again.
     */
    struct profile_row real;
    struct profile_row joined;
    /* The callers of the await that has just ended. */
    struct task_run resumed;
    struct live_task completed; /* the last async method; what awaits it goes on after it is removed */
};

/* A tag's amount has the task in its upper half, and its id the step and the kind. The lower half is the
 * awaiting task, or whether the run is in doubt. */
static struct event_tag tag_of(const struct task_event *event, uint32_t low)
{
    return (struct event_tag){id_pair(event->task, low), (uint32_t)event->kind << 8 | event->step, true,
                              false};
}

bool task_tracker_init(struct task_tracker *tracker, struct row_maker *selected, struct await_sink sink,
                       struct error *error)
{
    *tracker = (struct task_tracker){
        .selected = selected,
        .processes = filter_of_processes(selected->filter),
        .live.span = span_intersection(selected->filter->span, trimmed_range_of(selected->source->evidence)),
        .sink = sink};
    bool ok = row_maker_init(&tracker->rows, selected->source, selected->stacks, &tracker->processes);
    tracker->rows.router = selected->router;
    return ok && logical_stacks_init(&tracker->logical, selected->stacks, error) &&
           doubtful_runs_find(&tracker->doubtful, selected->source->recording, error);
}

void task_tracker_deinit(struct task_tracker *tracker)
{
    for (size_t i = 0; i < tracker->threads.count; i++) {
        vector_free(&tracker->threads.items[i].runs);
        vector_free(&tracker->threads.items[i].new_tasks);
    }
    vector_free(&tracker->threads);
    row_maker_deinit(&tracker->rows);
    logical_stacks_deinit(&tracker->logical);
    doubtful_runs_deinit(&tracker->doubtful);
    live_tasks_deinit(&tracker->live);
}

static struct task_thread *thread_at(struct task_tracker *tracker, uint32_t thread)
{
    while (tracker->threads.count <= thread)
        if (!vector_push(&tracker->threads, (struct task_thread){0}))
            return NULL;
    return &tracker->threads.items[thread];
}

static uint64_t key_of(const struct task_tracker *tracker, uint32_t thread, uint32_t task)
{
    return task == 0 ? 0 : id_pair(tracker->rows.stacks->threads.items[thread].process, task);
}

bool task_tracker_join(void *context, int64_t time, struct profile_row *row)
{
    struct task_tracker *tracker = context;
    struct task_thread *thread = thread_at(tracker, row->thread);
    if (!thread)
        return false;
    /* An ETL's stack can be whole only after later events. */
    size_t count = thread->runs.count;
    while (count > 0 && thread->runs.items[count - 1].since > time)
        count--;
    if (thread->real.count == 0 || thread->real.node != row->node || thread->real.shape != row->shape ||
        count < thread->runs.count) {
        thread->real = *row;
        thread->real.count = count == thread->runs.count;
        if (!logical_stacks_load(&tracker->logical, row->node, row->shape == STACK_CUT) ||
            !logical_stacks_join(&tracker->logical, thread->runs.items, count, &thread->joined.node))
            return false;
        thread->joined.shape = tracker->logical.is_cut ? STACK_CUT : STACK_WHOLE;
    }
    row->node = thread->joined.node;
    row->shape = thread->joined.shape;
    return true;
}

static bool report_await(struct task_tracker *tracker, uint32_t index, int64_t end, bool is_unfinished)
{
    live_tasks_measure(&tracker->live, index, end);
    const struct live_await *await = &tracker->live.awaits.items[index];
    bool overlaps = await->start < tracker->live.span.until && end >= tracker->live.span.from;
    return !await->is_selected || !overlaps ||
           tracker->sink.add(tracker->sink.context, await, end, is_unfinished);
}

/* For a task that is seen to go on. When its await ended is then not known. */
static bool drop_own_await(struct task_tracker *tracker, const struct live_task *task, int64_t time)
{
    if (!task || task->own_await == NO_ID)
        return true;
    tracker->unended_awaits++;
    return live_tasks_end_await(&tracker->live, task->own_await, time);
}

/* No event will tell the end of such a task. If it awaits again, its stack tells its callers. */
static bool forget_unless_announced(struct task_tracker *tracker, uint64_t key)
{
    struct live_task *task = live_tasks_find(&tracker->live, key);
    return !task || task->is_announced || task->own_await != NO_ID || live_tasks_remove(&tracker->live, task);
}

/* The task that the thread is running, or NULL. */
static const struct live_task *running_task(const struct task_tracker *tracker,
                                            const struct task_thread *thread, uint64_t awaited)
{
    if (thread->runs.count == 0)
        return NULL;
    const struct task_run *run = vector_last(&thread->runs);
    uint64_t key = id_pair((uint32_t)(awaited >> 32), run->is_end_of_await ? run->awaiting : run->task);
    return key == thread->completed.key ? &thread->completed : live_tasks_find(&tracker->live, key);
}

/* All that await the task can go on from now. */
static bool end_awaits(struct task_tracker *tracker, struct task_thread *thread, uint64_t key, int64_t time)
{
    struct live_tasks *live = &tracker->live;
    struct task_run resumed = {0};
    size_t count = 0;
    bool is_one_site = true;
    for (uint32_t index; (index = id_map_get(&live->await_by_awaited, key)) != NO_ID; count++) {
        struct live_await await = live->awaits.items[index];
        uint32_t callers = node_parent(tracker->rows.stacks, await.site);
        struct task_run run = {.callers = logical_stacks_bound(&tracker->logical, callers),
                               .method = async_frame_at(&tracker->logical, await.site).method,
                               .awaiting = await.awaiting & WITHOUT_TASK ? 0 : (uint32_t)await.awaiting,
                               .is_end_of_await = true};
        is_one_site &= count == 0 || (run.callers == resumed.callers && run.method == resumed.method);
        resumed = run;
        const struct live_task *ender = running_task(tracker, thread, key);
        if (ender)
            live_tasks_credit_ender(live, ender, index, time);
        if (!report_await(tracker, index, time, false) || !live_tasks_end_await(live, index, time) ||
            ((count > 0 || await.next != NO_ID || await.awaiting & WITHOUT_TASK) &&
             !forget_unless_announced(tracker, await.awaiting)))
            return false;
    }
    thread->resumed = is_one_site ? resumed : (struct task_run){0};
    return true;
}

static bool remove_task(struct task_tracker *tracker, uint64_t key, int64_t time)
{
    for (struct live_task *task; (task = live_tasks_find(&tracker->live, key)); key = task->outer)
        if (!drop_own_await(tracker, task, time) || !live_tasks_remove(&tracker->live, task))
            return false;
    return true;
}

static void note_leaving(struct task_thread *thread, uint32_t task)
{
    for (struct task_run *run = thread->runs.items; run < vector_end(&thread->runs); run++)
        run->is_leaving |= task != 0 && task == (run->is_end_of_await ? run->awaiting : run->task);
}

static bool complete_task(struct task_tracker *tracker, struct task_thread *thread, uint64_t key,
                          int64_t time)
{
    note_leaving(thread, (uint32_t)key);
    const struct live_task *task = live_tasks_find(&tracker->live, key);
    if (task && task->kind == TASK_OF_ASYNC_METHOD)
        thread->completed = *task;
    return (task && live_tasks_find(&tracker->live, task->inner)) || remove_task(tracker, key, time);
}

/* The task of Task.Run(async ...) stands for the one that its delegate returns, which is the last that it
 * made. */
static void link_returned_task(struct live_tasks *live, const struct task_thread *thread, uint64_t key)
{
    struct live_task *task = live_tasks_find(live, key);
    struct live_task *inner =
        thread->new_tasks.count > 0 ? live_tasks_find(live, *vector_last(&thread->new_tasks)) : NULL;
    if (!task || (task->kind != TASK_OF_OTHER_KIND && task->kind != TASK_OF_CONTINUATION) || !inner ||
        inner->kind != TASK_OF_ASYNC_METHOD || inner->outer != 0)
        return;
    task->inner = inner->key;
    inner->outer = key;
    inner->starter = task->starter;
    inner->starter_route = task->starter_route;
    if (task->outer_await != NO_ID && live->awaits.items[task->outer_await].serial == task->outer_serial)
        live_tasks_nest(live, inner, task->outer_await);
}

/* Gives the run, or a zeroed one if its start is not known. */
static struct task_run leave_run(struct task_thread *thread, bool is_end_of_await, uint32_t task)
{
    for (size_t i = thread->runs.count; i-- > 0;) {
        const struct task_run *run = &thread->runs.items[i];
        if (run->is_end_of_await == is_end_of_await && (!is_end_of_await || run->task == task)) {
            thread->runs.count = i;
            return *run;
        }
    }
    return (struct task_run){0};
}

static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    struct task_tracker *tracker = self;
    struct task_event decoded;
    if (!decode_task_event(event, &decoded) ||
        !row_maker_takes(&tracker->rows, event->pid, event->tid, event->time))
        return true;
    uint32_t id = row_maker_thread(&tracker->rows, event->pid, event->tid, event->time);
    struct task_thread *thread = id == NO_ID ? NULL : thread_at(tracker, id);
    if (!thread)
        return false;
    thread->real.count = 0;
    uint64_t key = key_of(tracker, id, decoded.task);
    switch (decoded.step) {
    case TASK_LEAVES_THREAD:
        link_returned_task(&tracker->live, thread, key_of(tracker, id, leave_run(thread, false, 0).task));
        return true;
    case AWAIT_RETURNS:
        return forget_unless_announced(tracker,
                                       key_of(tracker, id, leave_run(thread, true, decoded.task).awaiting));
    case TASK_COMPLETED:
        return complete_task(tracker, thread, key, event->time);
    case TASK_RUNS:
    case AWAIT_ENDS:
        *tag = tag_of(&decoded,
                      is_doubtful_run(&tracker->doubtful, event, decoded.task, decoded.step == AWAIT_ENDS));
        return decoded.step == AWAIT_ENDS
                   ? end_awaits(tracker, thread, key, event->time)
                   : drop_own_await(tracker, live_tasks_find(&tracker->live, key), event->time);
    default:
        *tag = tag_of(&decoded, decoded.awaiting);
        return true;
    }
}

/* Drops the runs that the stack shows to be over, and whose ends were lost. */
static void drop_left_runs(struct task_tracker *tracker, struct task_thread *thread,
                           const struct task_run *next)
{
    for (; thread->runs.count > 0; thread->runs.count--) {
        const struct task_run *last = vector_last(&thread->runs);
        bool is_replaced = last->code == next->code && next->nesting > 0 && last->nesting >= next->nesting;
        if (!is_replaced && !logical_stacks_is_outside(&tracker->logical, last))
            return;
    }
    thread->new_tasks.count = 0;
}

static bool begin_run(struct task_tracker *tracker, struct task_thread *thread, struct task_run run,
                      bool is_known)
{
    /* The end of an await has the callers too, and the task then runs right above it. */
    const struct task_run *outer = thread->runs.count > 0 ? vector_last(&thread->runs) : NULL;
    if (!is_known) {
        bool is_resumed =
            !run.is_end_of_await && outer && outer->is_end_of_await && outer->awaiting == run.task;
        run.callers = is_resumed ? outer->callers : tracker->logical.unknown_callers;
        run.method = is_resumed ? outer->method : 0;
    }
    if (thread->runs.count == MAX_RUNS)
        thread->runs.count = 0;
    return vector_push(&thread->runs, run);
}

/* Keeps what is known of it already. */
static struct live_task *note_task(struct task_tracker *tracker, struct task_thread *thread, uint64_t key,
                                   uint32_t callers, uint32_t method)
{
    struct live_task *task = live_tasks_find(&tracker->live, key);
    if (task)
        return task;
    if (thread->new_tasks.count == MAX_NEW_TASKS)
        thread->new_tasks.count = 0;
    if (!vector_push(&thread->new_tasks, key) || !(task = live_tasks_add(&tracker->live, key)))
        return NULL;
    task->callers = logical_stacks_bound(&tracker->logical, callers);
    task->method = method;
    task->kind = method ? TASK_OF_ASYNC_METHOD : TASK_OF_OTHER_KIND;
    return task;
}

static bool create_task(struct task_tracker *tracker, struct task_thread *thread, uint64_t key,
                        enum task_kind kind, uint32_t creator)
{
    uint32_t method = 0;
    if (kind == TASK_OF_ASYNC_METHOD) {
        if (creator == ROOT_NODE || async_frame_at(&tracker->logical, creator).kind != ASYNC_BODY)
            return true;
        method = async_frame_at(&tracker->logical, creator).method;
        creator = node_parent(tracker->rows.stacks, creator);
    } else if (kind == TASK_OF_DUE_CONTINUATION) {
        creator = tracker->logical.unknown_callers;
    }
    struct live_task *task = note_task(tracker, thread, key, creator, method);
    if (!task)
        return false;
    task->is_announced = true;
    task->kind = kind == TASK_OF_TASKS || kind == TASK_OF_CONTINUATION ? kind : task->kind;
    return true;
}

/* Whether the async method at that site is among the task's callers. */
static bool is_called_from(const struct task_tracker *tracker, const struct live_task *task, uint32_t site)
{
    const struct stack_table *stacks = tracker->rows.stacks;
    uint32_t callers = node_parent(stacks, site);
    for (uint32_t node = task->callers; node != ROOT_NODE; node = node_parent(stacks, node))
        if (node_parent(stacks, node) == callers)
            return async_frame_at(&tracker->logical, node).method ==
                   async_frame_at(&tracker->logical, site).method;
    return false;
}

static void nest_task(struct live_tasks *live, struct live_task *task, uint32_t await)
{
    live_tasks_nest(live, task, await);
    struct live_task *inner = live_tasks_find(live, task->inner);
    if (inner)
        live_tasks_nest(live, inner, await);
}

static void note_starter(struct live_task *task, const struct live_await *await)
{
    if (!task)
        return;
    task->starter = await->awaiting;
    task->starter_route = await->route;
}

/* No event tells in time which tasks Task.WhenAll or ContinueWith is for. They are taken to be those that the
 * method has just made. */
static void nest_tasks(struct task_tracker *tracker, struct task_thread *thread, uint32_t index)
{
    struct live_tasks *live = &tracker->live;
    const struct live_await *await = &live->awaits.items[index];
    struct live_task *awaited = live_tasks_find(live, await->awaited);
    bool is_for_many = awaited ? awaited->kind == TASK_OF_TASKS || awaited->kind == TASK_OF_CONTINUATION
                               : !tracker->rows.source->evidence->has_async_creations;
    if (awaited && is_called_from(tracker, awaited, await->site))
        nest_task(live, awaited, index);
    size_t kept = thread->new_tasks.count;
    bool is_own_new = false;
    for (; kept > 0; kept--) {
        uint64_t key = thread->new_tasks.items[kept - 1];
        struct live_task *task = live_tasks_find(live, key);
        is_own_new |= key == await->awaiting;
        if (!task || key == await->awaiting)
            continue;
        if (!is_called_from(tracker, task, await->site))
            break;
        note_starter(task, await);
        note_starter(live_tasks_find(live, task->inner), await);
        if (is_for_many || key & WITHOUT_TASK)
            nest_task(live, task, index);
    }
    thread->new_tasks.count = kept;
    if (is_own_new)
        thread->new_tasks.items[thread->new_tasks.count++] = await->awaiting;
}

/* Where events are missing, the stack can seem to be of another call of the same method. The id tells. */
static bool correct_site(struct task_tracker *tracker, struct task_thread *thread, struct live_await *await)
{
    struct stack_tree *tree = &tracker->rows.stacks->tree;
    struct stack_node site = tree->nodes.items[await->site];
    const struct task_run *run = thread->runs.count > 0 ? vector_last(&thread->runs) : NULL;
    uint32_t running = !run ? 0 : run->is_end_of_await ? run->awaiting : run->task;
    if (running == 0 || running == (uint32_t)await->awaiting || run->callers != site.parent ||
        run->method != async_frame_at(&tracker->logical, await->site).method)
        return true;
    const struct live_task *task = live_tasks_find(&tracker->live, await->awaiting);
    await->site = task ? task->callers : tracker->logical.unknown_callers;
    thread->runs.count = 0;
    return stack_tree_descend(tree, &await->site, site.frame);
}

static bool begin_await(struct task_tracker *tracker, struct task_thread *thread, struct live_await await)
{
    if (await.site == ROOT_NODE || async_frame_at(&tracker->logical, await.site).kind != ASYNC_BODY)
        return true;
    if (await.awaiting && !correct_site(tracker, thread, &await))
        return false;
    if (!await.awaiting)
        await.awaiting = WITHOUT_TASK | tracker->live.await_count;
    const struct live_task *task =
        note_task(tracker, thread, await.awaiting, node_parent(tracker->rows.stacks, await.site),
                  async_frame_at(&tracker->logical, await.site).method);
    if (!task || !drop_own_await(tracker, task, await.start))
        return false;
    uint32_t index = live_tasks_begin_await(&tracker->live, await);
    if (index != NO_ID)
        nest_tasks(tracker, thread, index);
    return index != NO_ID;
}

static bool take(void *self, struct event_tag tag, const struct stacked_event *event)
{
    struct task_tracker *tracker = self;
    struct profile_row row;
    if (!row_maker_make(&tracker->rows, event, &row))
        return false;
    struct task_thread *thread = thread_at(tracker, row.thread);
    if (!thread || !logical_stacks_load(&tracker->logical, row.node, row.shape == STACK_CUT))
        return false;
    thread->real.count = 0;
    enum task_step step = tag.id & UINT8_MAX;
    uint32_t id = (uint32_t)(tag.amount >> 32);
    uint32_t low = (uint32_t)tag.amount;
    uint64_t key = key_of(tracker, row.thread, id);
    if (row.count == 0 || key == 0)
        return true;
    if (step == TASK_RUNS || step == AWAIT_ENDS) {
        const struct live_task *task = step == TASK_RUNS ? live_tasks_find(&tracker->live, key) : NULL;
        struct task_run run = step == AWAIT_ENDS
                                  ? thread->resumed
                                  : (struct task_run){.callers = task ? task->callers : ROOT_NODE,
                                                      .method = task ? task->method : 0};
        run.since = event->time;
        run.task = id;
        if (!logical_stacks_place_run(&tracker->logical, &run))
            return true;
        drop_left_runs(tracker, thread, &run);
        /* A wait that blocks its thread ends with the same event. */
        return (step == AWAIT_ENDS && !run.is_end_of_await) ||
               begin_run(tracker, thread, run, (task || step == AWAIT_ENDS) && !low);
    }
    uint32_t node;
    if (!logical_stacks_join(&tracker->logical, thread->runs.items, thread->runs.count, &node))
        return false;
    if (tracker->logical.is_cut && !logical_stacks_join_unknown(&tracker->logical, &node))
        return false;
    node = logical_stacks_creator(&tracker->logical, node);
    if (step == TASK_CREATED)
        return create_task(tracker, thread, key, tag.id >> 8, node);
    note_leaving(thread, low);
    const struct recording_file *file = &tracker->rows.source->recording->files.items[event->file];
    return begin_await(tracker, thread,
                       (struct live_await){.awaited = key,
                                           .awaiting = key_of(tracker, row.thread, low),
                                           .site = node,
                                           .thread = row.thread,
                                           .route = row.route,
                                           .start = event->time,
                                           .is_selected = row_maker_takes(tracker->selected, event->pid,
                                                                          event->tid, event->time),
                                           .is_amid_losses = file_lost_events(file)});
}

static bool finish(void *self)
{
    struct task_tracker *tracker = self;
    const struct stack_table *stacks = tracker->rows.stacks;
    /* One keyword gives only the beginnings of awaits. */
    if (tracker->unended_awaits > 0 && !tracker->rows.source->evidence->has_await_ends)
        return true;
    for (uint32_t i = 0; i < tracker->live.awaits.count; i++) {
        const struct live_await *await = &tracker->live.awaits.items[i];
        if (await->serial == 0 || await->is_amid_losses)
            continue;
        int64_t exit_time = process_end_time(
            timeline_process(stacks->timeline, stacks->threads.items[await->thread].process));
        if (!report_await(
                tracker, i,
                max_i64(await->start, min_i64(exit_time, recording_end(tracker->rows.source->recording))),
                true))
            return false;
    }
    return true;
}

struct stack_consumer task_tracker_consumer(struct task_tracker *tracker)
{
    return (struct stack_consumer){.needs = NEEDS_ALL_EVENTS | NEEDS_TIME_ORDER,
                                   .see = see,
                                   .take = take,
                                   .finish = finish,
                                   .self = tracker};
}

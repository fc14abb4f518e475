#include "collect/thread_watch.h"

#include "collect/run_notes.h"
#include "os/now.h"
#include "os/threads.h"

static const double LEAST_REST_SECONDS = 0.25;
/* So that a process of thousands of threads costs no more than a hundredth of a processor. */
static const double REST_PER_SECOND_OF_WORK = 100;

struct look {
    struct thread_watch *watch;
    const struct trace_header *header;
    int64_t time;
    struct event_queue *queue;
    struct intern names;
    struct id_map noted;
    bool has_main_name; /* as the first of the names */
};

bool thread_watch_start(struct thread_watch *watch, uint32_t pid, uint32_t own_pid, struct error *error)
{
    *watch = (struct thread_watch){.pid = pid, .own_pid = own_pid};
    return text_converter_init(&watch->converter, error);
}

void thread_watch_deinit(struct thread_watch *watch)
{
    intern_deinit(&watch->names);
    id_map_deinit(&watch->noted);
    text_converter_deinit(&watch->converter);
}

static bool visit(void *context, struct running_thread thread)
{
    struct look *look = context;
    struct thread_watch *watch = look->watch;
    uint32_t name = intern_add(&look->names, thread.name.data, thread.name.size);
    if (name == 0 && look->has_main_name) /* it only inherited that */
        return true;
    look->has_main_name |= name == 0 && thread.own_tid == watch->own_pid;
    if (name == NO_ID || !id_map_put(&look->noted, thread.own_tid, name))
        return false;
    uint32_t earlier = id_map_get(&watch->noted, thread.own_tid);
    if (earlier != NO_ID && earlier == intern_find(&watch->names, thread.name.data, thread.name.size))
        return true;
    struct buffer wide = {0};
    text_to_utf16(&watch->converter, thread.name, &wide);
    bool ok =
        !wide.failed && note_thread_name(look->queue, look->header, look->time,
                                         &(struct recorded_thread){thread.own_tid, buffer_bytes(&wide)});
    buffer_deinit(&wide);
    return ok;
}

bool thread_watch_look(struct thread_watch *watch, const struct trace_header *header, int64_t time,
                       struct event_queue *queue, bool is_last)
{
    double start = steady_seconds();
    /* The other end of a port can be a router, whose threads are not those of the runtime behind it. */
    if (watch->pid == 0 || header->pid != watch->own_pid || (start < watch->rests_until && !is_last))
        return true;
    double work_before = own_thread_seconds();
    struct look look = {.watch = watch, .header = header, .time = time, .queue = queue};
    bool ok = threads_visit(watch->pid, watch->own_pid, visit, &look);
    intern_deinit(&watch->names);
    id_map_deinit(&watch->noted);
    watch->names = look.names;
    watch->noted = look.noted;
    double rest = (own_thread_seconds() - work_before) * REST_PER_SECOND_OF_WORK;
    watch->rests_until = start + (rest > LEAST_REST_SECONDS ? rest : LEAST_REST_SECONDS);
    return ok;
}

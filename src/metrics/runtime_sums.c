#include "metrics/runtime_sums.h"

#include "base/query_strings.h"
#include "decode/clr_activity.h"
#include "decode/clr_costs.h"
#include "event/origin.h"

enum {
    MAX_COMPILATIONS = 256, /* one that fails has no end */
    MAX_TEXT_BYTES = 2048,  /* of an exception's type or message, in UTF-16 */
};

/* The last exception stays raw, so that only one stack of each process is resolved. */
struct runtime_progress {
    uint64_t last_gc;        /* its file and number */
    uint64_t last_exception; /* which of those counted it is */
    struct buffer type;
    struct buffer message;
    struct buffer addresses;
    struct stacked_event thrown;
};

struct compilation {
    uint64_t method;
    uint64_t tid;
    uint64_t losses;
    int64_t start;
    uint64_t inner_ns; /* of those that it set off, by running a class constructor */
    uint32_t summary;
    uint32_t file;
};

static struct evidence *evidence_of(const struct runtime_collector *collector)
{
    return collector->rows->source->evidence;
}

static uint64_t selected_ns(const struct runtime_collector *collector, struct time_span span)
{
    span = span_intersection(span, collector->rows->filter->span);
    const struct trace_clock *clock = &evidence_of(collector)->recording->clock;
    return span.until > span.from ? clock_nanoseconds(clock, span.until - span.from) : 0;
}

static void add_pause(void *context, uint32_t index, struct time_span span)
{
    struct runtime_collector *collector = context;
    struct runtime_summary *summary = &collector->profile->runtimes.items[index];
    struct gc_pause pause = {max_i64(span.from, collector->rows->filter->span.from),
                             selected_ns(collector, span)};
    if (pause.ns == 0)
        return;
    if (collector->profile->keeps_order)
        collector->has_failed |=
            !vector_push(&collector->profile->gc_pauses, (struct process_pause){summary->process, pause});
    summary->pause_count++;
    summary->pause_ns = add_saturating(summary->pause_ns, pause.ns);
    for (size_t i = 0; i < MAX_LONGEST_PAUSES; i++) {
        struct gc_pause other = summary->longest_pauses[i];
        if (pause.ns > other.ns || (pause.ns == other.ns && pause.start < other.start)) {
            summary->longest_pauses[i] = pause;
            pause = other;
        }
    }
}

bool runtime_collector_init(struct runtime_collector *collector, struct profile *profile,
                            struct row_maker *rows)
{
    *collector = (struct runtime_collector){
        .profile = profile, .rows = rows, .pauses = {.found = add_pause, .context = collector}};
    collector->losses =
        allocate_zeroed(evidence_of(collector)->recording->files.count, sizeof *collector->losses);
    return collector->losses != NULL;
}

void runtime_collector_deinit(struct runtime_collector *collector)
{
    for (size_t i = 0; i < collector->progress.count; i++) {
        buffer_deinit(&collector->progress.items[i].type);
        buffer_deinit(&collector->progress.items[i].message);
        buffer_deinit(&collector->progress.items[i].addresses);
    }
    vector_free(&collector->progress);
    vector_free(&collector->compilations);
    id_map_deinit(&collector->by_process);
    pause_finder_deinit(&collector->pauses);
    free(collector->losses);
}

/* `*index` is NO_ID if the filter leaves the event's process out. */
static bool find_summary(struct runtime_collector *collector, const struct event *event, uint32_t *index)
{
    struct timeline *timeline = evidence_of(collector)->timeline;
    uint32_t process = process_table_get(&timeline->processes, event->pid, event->time);
    if (process == NO_ID)
        return false;
    *index = id_map_get(&collector->by_process, process);
    if (*index != NO_ID || !filter_takes_process(collector->rows->filter, timeline, process))
        return true;
    *index = (uint32_t)collector->progress.count;
    return vector_push(&collector->progress, (struct runtime_progress){.last_gc = UINT64_MAX}) &&
           vector_push(&collector->profile->runtimes, (struct runtime_summary){.process = process}) &&
           id_map_put(&collector->by_process, process, *index);
}

static bool is_in_span(const struct runtime_collector *collector, const struct event *event)
{
    return span_contains(collector->rows->filter->span, event->time);
}

static void add_collection(struct runtime_collector *collector, const struct event *event, uint32_t index)
{
    struct runtime_summary *summary = &collector->profile->runtimes.items[index];
    uint64_t *last = &collector->progress.items[index].last_gc;
    struct clr_gc_start start;
    summary->has_gcs = true;
    /* .NET Framework can send two versions of one start. */
    if (!decode_clr_gc_start(event, &start) || *last == id_pair(event->file, start.number))
        return;
    *last = id_pair(event->file, start.number);
    if (!is_in_span(collector, event))
        return;
    summary->gc_count++;
    if (start.generation < GC_GENERATIONS)
        summary->gcs_by_generation[start.generation]++;
}

static void add_adjustment(struct runtime_summary *summary, const struct event *event)
{
    struct clr_pool_adjustment adjustment;
    if (!decode_clr_pool_adjustment(event, &adjustment) ||
        (adjustment.reason != ADJUSTED_FOR_STARVATION && adjustment.reason != ADJUSTED_FOR_BLOCKING))
        return;
    if (summary->most_workers == 0 || adjustment.workers < summary->fewest_workers)
        summary->fewest_workers = adjustment.workers;
    if (adjustment.workers > summary->most_workers)
        summary->most_workers = adjustment.workers;
    summary->starvation_adjustments += adjustment.reason == ADJUSTED_FOR_STARVATION;
    summary->blocking_adjustments += adjustment.reason == ADJUSTED_FOR_BLOCKING;
}

static void remove_compilation(struct runtime_collector *collector, size_t at)
{
    struct compilation *items = collector->compilations.items;
    memmove(items + at, items + at + 1, (--collector->compilations.count - at) * sizeof *items);
}

static bool start_compilation(struct runtime_collector *collector, const struct event *event, uint32_t index)
{
    struct compilation started = {.tid = event->tid,
                                  .losses = collector->losses[event->file],
                                  .start = event->time,
                                  .summary = index,
                                  .file = event->file};
    collector->profile->runtimes.items[index].has_jit_time = true;
    if (!decode_clr_jitting_started(event, &started.method))
        return true;
    if (collector->compilations.count == MAX_COMPILATIONS)
        remove_compilation(collector, 0);
    return vector_push(&collector->compilations, started);
}

/* The time of the method's compilation, without that of the others inside it. */
static uint64_t end_compilation(struct runtime_collector *collector, const struct event *event,
                                uint32_t index, uint64_t method)
{
    struct compilation ended = {.summary = NO_ID};
    uint64_t ns = 0;
    for (size_t i = collector->compilations.count; i-- > 0;) {
        struct compilation *open = &collector->compilations.items[i];
        if (open->summary != index || open->tid != event->tid || open->file != event->file)
            continue;
        if (ended.summary != NO_ID) {
            open->inner_ns = add_saturating(open->inner_ns, ns);
            break;
        }
        if (open->method != method)
            continue;
        ended = *open;
        remove_compilation(collector, i);
        if (ended.losses == collector->losses[event->file])
            ns = selected_ns(collector, (struct time_span){ended.start, event->time});
    }
    return ns - min_u64(ns, ended.inner_ns);
}

static void add_method(struct runtime_collector *collector, const struct event *event, uint32_t index)
{
    struct runtime_summary *summary = &collector->profile->runtimes.items[index];
    struct clr_event method;
    if (!decode_clr_event(event, &method) || !(method.flags & (METHOD_JITTED | METHOD_DYNAMIC)) ||
        method.flags & METHOD_HELPER)
        return;
    summary->has_jit_methods = true;
    uint64_t ns = end_compilation(collector, event, index, method.id);
    if (!filter_takes_thread(collector->rows->filter, collector->rows->source->timeline, summary->process,
                             event->tid))
        return;
    summary->jit_methods += is_in_span(collector, event);
    summary->jit_ns = add_saturating(summary->jit_ns, ns);
}

static bool keep_start(struct buffer *kept, struct bytes text)
{
    kept->size = 0;
    buffer_append(kept, text.data, (size_t)min_u64(text.size, MAX_TEXT_BYTES));
    return !kept->failed;
}

static bool add_exception(struct runtime_collector *collector, const struct event *event, uint32_t index,
                          struct event_tag *tag)
{
    struct runtime_summary *summary = &collector->profile->runtimes.items[index];
    struct runtime_progress *progress = &collector->progress.items[index];
    summary->has_exceptions = true;
    if (!is_in_span(collector, event) ||
        !filter_takes_thread(collector->rows->filter, collector->rows->source->timeline, summary->process,
                             event->tid))
        return true;
    if (summary->exception_count++ > 0 && event->time < summary->last_exception.time)
        return true;
    summary->last_exception = (struct thrown_exception){event->time, event->tid, NO_ID, NO_ID, ROOT_NODE};
    progress->last_exception = summary->exception_count;
    progress->thrown.stack.count = 0;
    *tag = (struct event_tag){.amount = summary->exception_count, .id = index, .is_wanted = true};
    return keep_start(&progress->type, decode_clr_exception_type(event)) &&
           keep_start(&progress->message, decode_clr_exception_message(event));
}

static bool is_summed_up(uint32_t id)
{
    return id == CLR_GC_START || id == CLR_SUSPEND_BEGIN || id == CLR_RESTART_BEGIN ||
           id == CLR_RESTART_END || (id >= CLR_WORKER_START && id <= CLR_WORKER_WAIT) ||
           id == CLR_EXCEPTION_THROWN || id == CLR_METHOD_LOAD || id == CLR_METHOD_LOAD_VERBOSE ||
           id == CLR_JITTING_STARTED;
}

static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    struct runtime_collector *collector = self;
    uint32_t id = event->type->id;
    collector->losses[event->file] += event->type->provider == PROVIDER_LOST_EVENTS;
    if (event->type->provider != PROVIDER_CLR || !is_summed_up(id) || is_added_record(event) ||
        event->pid == LOST_PID)
        return true;
    if (event->origin)
        collector->losses[event->file] = event->origin->events_lost;
    /* An export wants only the pauses, and must not get an exception's message among its texts. */
    if (id == CLR_EXCEPTION_THROWN && !collector->profile->sums_up_runtime)
        return true;
    uint32_t index;
    if (!find_summary(collector, event, &index))
        return false;
    if (index == NO_ID)
        return true;
    struct runtime_summary *summary = &collector->profile->runtimes.items[index];
    switch (id) {
    case CLR_GC_START:
        add_collection(collector, event, index);
        return true;
    case CLR_SUSPEND_BEGIN:
    case CLR_RESTART_BEGIN:
    case CLR_RESTART_END: /* the sampler's too show that a collection would have been recorded */
        summary->has_gcs = summary->has_pauses = true;
        return pause_finder_add(&collector->pauses, event, index, collector->losses[event->file]);
    case CLR_JITTING_STARTED:
        return start_compilation(collector, event, index);
    case CLR_METHOD_LOAD:
    case CLR_METHOD_LOAD_VERBOSE:
        add_method(collector, event, index);
        return true;
    case CLR_EXCEPTION_THROWN:
        return add_exception(collector, event, index, tag);
    default:
        summary->has_thread_pool = true;
        if (id == CLR_POOL_ADJUSTMENT && is_in_span(collector, event))
            add_adjustment(summary, event);
        return true;
    }
}

static bool take(void *self, struct event_tag tag, const struct stacked_event *event)
{
    struct runtime_collector *collector = self;
    struct runtime_progress *progress = &collector->progress.items[tag.id];
    if (tag.amount != progress->last_exception)
        return true;
    struct bytes addresses = raw_stack_bytes(&event->stack);
    progress->addresses.size = 0;
    buffer_append(&progress->addresses, addresses.data, addresses.size);
    progress->thrown = *event;
    progress->thrown.stack.addresses = progress->addresses.data;
    progress->thrown.stack.serial = 0;
    return !progress->addresses.failed;
}

static bool add_text(struct runtime_collector *collector, const struct buffer *wide, uint32_t *id)
{
    if (wide->size == 0)
        return true;
    struct buffer text = {0};
    text_to_utf8(&evidence_of(collector)->converter, ENCODING_UTF16, buffer_bytes(wide), &text);
    text.size = hide_query_strings((char *)text.data, text.size);
    *id = text.failed ? NO_ID : intern_add(&collector->profile->stacks->texts, text.data, text.size);
    buffer_deinit(&text);
    return *id != NO_ID;
}

static int compare_summaries(const void *left, const void *right)
{
    const struct runtime_summary *a = left;
    const struct runtime_summary *b = right;
    return COMPARE(a->process, b->process);
}

static bool finish(void *self)
{
    struct runtime_collector *collector = self;
    pause_finder_finish(&collector->pauses);
    for (size_t i = 0; i < collector->progress.count; i++) {
        const struct runtime_progress *progress = &collector->progress.items[i];
        struct runtime_summary *summary = &collector->profile->runtimes.items[i];
        struct thrown_exception *last = &summary->last_exception;
        if (!add_text(collector, &progress->type, &last->type) ||
            !add_text(collector, &progress->message, &last->message) ||
            (progress->thrown.stack.count > 0 &&
             !stack_resolver_resolve(&collector->rows->resolver, summary->process, &progress->thrown,
                                     &last->node)))
            return false;
    }
    vector_sort(&collector->profile->runtimes, compare_summaries);
    return !collector->has_failed;
}

struct stack_consumer runtime_consumer(struct runtime_collector *collector)
{
    return (struct stack_consumer){.needs = NEEDS_ALL_EVENTS,
                                   .see = see,
                                   .take = take,
                                   .finish = finish,
                                   .self = collector,
                                   .ignores_thread_samples = true};
}

#include "ingest/profile_builder.h"

#include "ingest/clr_costs.h"
#include "ingest/event_census.h"
#include "ingest/lock_waits.h"
#include "ingest/markers.h"
#include "ingest/stack_joiner.h"
#include "ingest/stack_resolver.h"

enum {
    DEFAULT_INTERVAL_NS = 1000000,
    RECENT_THREADS = 4096,
    LAST_SAMPLES = 512,
    MAX_ROUND_AMID_LOSSES_NS = 100000000,
};

struct thread_state {
    uint32_t pid;
    struct time_span owns_pid;
    bool is_selected;
    uint64_t last_round;
};

struct last_sample {
    uint64_t serial; /* of its stack */
    uint64_t tid;
    uint32_t pid;
    uint32_t row;
    struct time_span span; /* over which an equal sample has that row */
};

struct pending_sample {
    struct profile_row row;
    int64_t time;
};

/* EventPipe's sampler visits every managed thread, sleeps, and starts again, at no fixed rate. A sample
 * stands for the time until the next round, which begins when some thread is seen a second time. */
struct sampler_round {
    uint64_t number;
    int64_t start;
    uint64_t previous_ns;
    uint64_t max_ns; /* a longer pause is taken for lost samples */
    VECTOR(struct pending_sample) samples;
};

struct builder {
    struct profile *profile;
    const struct evidence *evidence;
    const struct filter *filter;
    struct stack_resolver resolver;
    struct stack_joiner joiner;
    VECTOR(struct thread_state) threads;
    uint32_t recent_threads[RECENT_THREADS];
    struct sampler_round *rounds; /* one for each file */
    struct last_sample last_samples[LAST_SAMPLES];
    uint64_t samples_left;
    bool has_all_samples; /* what follows, mostly the rundown, need not be read */
    uint64_t event_number;
    struct selector_list *events;
    struct event_census census;
    struct lock_waits waits;
    struct marker_collector markers;
    struct text_converter converter;
    struct buffer text;
    struct intern type_names;     /* in UTF-16 */
    VECTOR(uint32_t) type_frames; /* for each of those; NO_ID until a selected allocation has it */
};

static uint32_t find_thread(struct builder *builder, const struct stacked_event *event)
{
    struct timeline *timeline = builder->evidence->timeline;
    uint32_t *recent = &builder->recent_threads[event->tid % RECENT_THREADS];
    if (*recent < builder->threads.count && builder->profile->threads.items[*recent].tid == event->tid &&
        builder->threads.items[*recent].pid == event->pid &&
        span_contains(builder->threads.items[*recent].owns_pid, event->time))
        return *recent;
    uint32_t process = process_table_get(&timeline->processes, event->pid, event->time);
    uint32_t thread = process == NO_ID ? NO_ID : profile_thread(builder->profile, process, event->tid);
    *recent = thread;
    if (thread != builder->threads.count)
        return thread;
    struct thread_state state = {
        .pid = event->pid,
        .owns_pid = timeline_process(timeline, process)->owns_pid,
        .is_selected = filter_takes_process(builder->filter, timeline, process) &&
                       filter_takes_thread(builder->filter, event->tid),
    };
    return vector_push(&builder->threads, state) ? thread : NO_ID;
}

static bool select_sample(struct builder *builder, uint32_t thread, int64_t time)
{
    bool is_selected =
        builder->threads.items[thread].is_selected && span_contains(builder->filter->span, time);
    builder->profile->filtered_out += !is_selected;
    return is_selected;
}

static bool make_row(struct builder *builder, uint32_t thread, const struct stacked_event *event,
                     struct profile_row *row)
{
    uint32_t process = builder->profile->threads.items[thread].process;
    *row = (struct profile_row){
        .thread = thread,
        .shape = event->may_be_cut && event->stack.count == EVENTPIPE_MAX_FRAMES ? STACK_CUT : STACK_WHOLE,
        .count = 1,
        .weight = builder->profile->metric == METRIC_TIME ? event->weight_ns : 1,
    };
    if (event->stack.count > 0 || event->address == 0)
        return stack_resolver_resolve(&builder->resolver, process, event, &row->node);
    uint8_t address[8];
    struct stacked_event alone = stacked_event_with_own_address(event, address);
    row->shape = STACK_ADDRESS_ONLY;
    return stack_resolver_resolve(&builder->resolver, process, &alone, &row->node);
}

static bool add_stacked_event(void *context, const struct stacked_event *event)
{
    struct builder *builder = context;
    uint32_t thread = find_thread(builder, event);
    struct profile_row row;
    return thread != NO_ID &&
           (!select_sample(builder, thread, event->time) ||
            (make_row(builder, thread, event, &row) && profile_add(builder->profile, row, event->time)));
}

static uint32_t frame_of_type(struct builder *builder, uint32_t type)
{
    uint32_t *frame = &builder->type_frames.items[type];
    if (*frame != NO_ID)
        return *frame;
    struct bytes name = intern_bytes(&builder->type_names, type);
    builder->text.size = 0;
    if (name.size > 0)
        text_to_utf8(&builder->converter, ENCODING_UTF16, name, &builder->text);
    else
        buffer_text(&builder->text, "[unknown type]");
    if (!builder->text.failed)
        *frame = profile_label_frame(builder->profile, buffer_bytes(&builder->text));
    return *frame;
}

/* The tag's amount is the event's weight. Its id, unless NO_ID, is of an allocation's type or of a wait. */
static bool add_tagged_event(void *context, const struct stacked_event *event)
{
    struct builder *builder = context;
    struct profile *profile = builder->profile;
    bool is_wait = profile->metric == METRIC_CONTENTION && event->tag.id != NO_ID;
    uint32_t thread = find_thread(builder, event);
    if (thread == NO_ID)
        return false;
    if (!select_sample(builder, thread, event->time))
        return !is_wait || lock_waits_set_row(&builder->waits, event->tag.id, NULL);
    struct profile_row row;
    if (!make_row(builder, thread, event, &row))
        return false;
    if (is_wait)
        return lock_waits_set_row(&builder->waits, event->tag.id, &row);
    if (profile->metric == METRIC_ALLOCATIONS) {
        uint32_t frame = frame_of_type(builder, event->tag.id);
        if (frame == NO_ID || !stack_tree_descend(&profile->tree, &row.node, frame))
            return false;
    }
    row.weight = event->tag.amount;
    return profile_add(profile, row, event->time);
}

static bool tag_allocation(struct builder *builder, const struct event *event, struct event_tag *tag)
{
    struct clr_allocation allocation;
    /* Ticks and random samples each stand for all the bytes, so only the second are used where both exist. */
    if (!decode_clr_allocation(event, &allocation) ||
        (event->type->id == CLR_ALLOCATION_TICK &&
         id_map_get(&builder->evidence->pids_sampling_allocations, event->pid) != NO_ID))
        return true;
    uint32_t type = intern_add(&builder->type_names, allocation.type.data, allocation.type.size);
    *tag = (struct event_tag){allocation.bytes, type, true, true};
    return type != NO_ID && (type < builder->type_frames.count || vector_push(&builder->type_frames, NO_ID));
}

static bool tag_contention(struct builder *builder, const struct event *event, struct event_tag *tag)
{
    bool is_start = is_runtime_event(event, CLR_CONTENTION_START);
    if (!is_start && !is_runtime_event(event, CLR_CONTENTION_STOP))
        return true;
    uint32_t thread = find_thread(
        builder, &(struct stacked_event){.time = event->time, .tid = event->tid, .pid = event->pid});
    if (thread == NO_ID)
        return false;
    if (is_start) {
        *tag = (struct event_tag){0, lock_waits_start(&builder->waits, thread, event), true, true};
        return tag->id != NO_ID;
    }
    bool ok = lock_waits_stop(&builder->waits, thread, event, &tag->amount);
    tag->is_wanted = tag->counts_without_stack = tag->amount > 0;
    return ok;
}

static bool tag_event(struct builder *builder, const struct event *event, struct event_tag *tag)
{
    *tag = (struct event_tag){.amount = 1, .id = NO_ID};
    switch (builder->profile->metric) {
    case METRIC_ALLOCATIONS:
        return tag_allocation(builder, event, tag);
    case METRIC_CONTENTION:
        return tag_contention(builder, event, tag);
    case METRIC_EXCEPTIONS:
        tag->is_wanted = tag->counts_without_stack = is_runtime_event(event, CLR_EXCEPTION_THROWN);
        return true;
    default:
        tag->is_wanted = selector_list_matches(builder->events, event);
        return true;
    }
}

static bool add_event_by_tag(struct builder *builder, const struct event *event, bool is_etl)
{
    struct event_tag tag;
    if (!tag_event(builder, event, &tag))
        return false;
    if (is_etl)
        return stack_joiner_add_tagged(&builder->joiner, event, builder->event_number, tag);
    if (!tag.is_wanted || (event->stack.count == 0 && !tag.counts_without_stack))
        return true;
    struct stacked_event stacked = stacked_event_of_nettrace(event);
    stacked.tag = tag;
    return add_tagged_event(builder, &stacked);
}

static bool close_round(struct builder *builder, struct sampler_round *round)
{
    for (size_t i = 0; i < round->samples.count; i++) {
        struct pending_sample *sample = &round->samples.items[i];
        sample->row.weight = round->previous_ns;
        if (!profile_add(builder->profile, sample->row, sample->time))
            return false;
    }
    round->samples.count = 0;
    return true;
}

static bool add_timed_sample(struct builder *builder, struct sampler_round *round,
                             const struct stacked_event *event)
{
    uint32_t thread = find_thread(builder, event);
    if (thread == NO_ID)
        return false;
    struct thread_state *state = &builder->threads.items[thread];
    if (round->number == 0 || state->last_round == round->number) {
        uint64_t passed_ns =
            clock_nanoseconds(&builder->evidence->recording->clock, event->time - round->start);
        if (round->number != 0 && passed_ns <= round->max_ns)
            round->previous_ns = passed_ns;
        if (!close_round(builder, round))
            return false;
        round->number = builder->event_number; /* unique among all files */
        round->start = event->time;
    }
    state->last_round = round->number;
    struct pending_sample sample = {.time = event->time};
    return !select_sample(builder, thread, event->time) ||
           (make_row(builder, thread, event, &sample.row) && vector_push(&round->samples, sample));
}

static uint64_t announced_interval_ns(const struct trace_header *header)
{
    return header->sample_interval_ns ? header->sample_interval_ns : DEFAULT_INTERVAL_NS;
}

static bool add_event(void *context, const struct event *event)
{
    struct builder *builder = context;
    const struct trace_header *header = &builder->evidence->recording->files.items[event->file].header;
    builder->event_number++;
    if (builder->profile->keeps_order && !marker_collector_add(&builder->markers, event))
        return false;
    if (builder->profile->lists_kinds && !event_census_add(&builder->census, event, builder->event_number))
        return false;
    enum metric metric = builder->profile->metric;
    if (!metric_is_of_samples(metric))
        return add_event_by_tag(builder, event, header->container == CONTAINER_ETL);
    if (header->container == CONTAINER_ETL)
        return stack_joiner_add(&builder->joiner, event, builder->event_number);

    bool is_thread_time = is_thread_sample(event->type);
    struct stacked_event stacked = stacked_event_of_nettrace(event);
    /* CPU time and thread time do not add up, so only the first is used where a recording has both. */
    if (!stacked.is_sample || (is_thread_time && builder->evidence->cpu_samples > 0))
        return true;
    if (metric == METRIC_TIME && is_thread_time)
        return add_timed_sample(builder, &builder->rounds[event->file], &stacked);
    if (metric == METRIC_TIME) {
        struct cursor payload = cursor_over(event->payload);
        stacked.weight_ns = min_u64(cursor_varuint(&payload), UINT32_MAX) * announced_interval_ns(header);
    }
    return add_stacked_event(builder, &stacked);
}

static bool add_taped_event(void *context, const struct event *event)
{
    struct builder *builder = context;
    return stack_joiner_add(&builder->joiner, event, ++builder->event_number);
}

/* A waiting thread has one stack again and again, and so one row. */
static bool count_thread_sample(void *context, const struct event *event)
{
    struct builder *builder = context;
    if (!is_thread_sample(event->type))
        return true;
    builder->has_all_samples = --builder->samples_left == 0;
    struct last_sample *last = &builder->last_samples[event->tid % LAST_SAMPLES];
    if (last->serial == event->stack.serial && last->tid == event->tid && last->pid == event->pid &&
        span_contains(last->span, event->time)) {
        profile_count_again(builder->profile, last->row);
        return true;
    }
    uint64_t count = builder->profile->count;
    struct stacked_event stacked = stacked_event_of_nettrace(event);
    if (!add_stacked_event(builder, &stacked))
        return false;
    if (builder->profile->count > count && event->stack.serial) {
        uint32_t thread = builder->recent_threads[event->tid % RECENT_THREADS];
        struct time_span span =
            span_intersection(builder->threads.items[thread].owns_pid, builder->filter->span);
        *last = (struct last_sample){event->stack.serial, event->tid, event->pid,
                                     builder->profile->threads.items[thread].last_row,
                                     span_intersection(span, builder->resolver.last_span)};
    }
    return true;
}

/* A profile of nothing but samples has shorter ways through the trace. */
static bool read_events(struct builder *builder, struct error *error)
{
    const struct evidence *evidence = builder->evidence;
    const struct profile *profile = builder->profile;
    bool is_plain = metric_is_of_samples(profile->metric) && !profile->keeps_order && !profile->lists_kinds;
    if (is_plain && !evidence->sample_tape.is_given_up) {
        builder->joiner.idle_samples = evidence->tallied_idle_samples;
        return recording_replay(evidence->recording, &evidence->sample_tape, add_taped_event, builder, error);
    }
    if (!is_plain || profile->metric != METRIC_SAMPLES || evidence->cpu_samples > 0 ||
        evidence->thread_samples == 0 || evidence->recording->files.count > 1)
        return recording_read(evidence->recording, (struct read_options){0}, add_event, builder, error);
    builder->samples_left = evidence->thread_samples;
    return recording_read(evidence->recording, (struct read_options){.is_done = &builder->has_all_samples},
                          count_thread_sample, builder, error);
}

static void builder_deinit(struct builder *builder)
{
    free(builder->rounds);
    vector_free(&builder->threads);
    stack_joiner_deinit(&builder->joiner);
    stack_resolver_deinit(&builder->resolver);
    event_census_deinit(&builder->census);
    lock_waits_deinit(&builder->waits);
    marker_collector_deinit(&builder->markers);
    text_converter_deinit(&builder->converter);
    buffer_deinit(&builder->text);
    intern_deinit(&builder->type_names);
    vector_free(&builder->type_frames);
}

bool profile_build(struct profile *profile, const struct evidence *evidence, const struct filter *filter,
                   struct selector_list *events, struct error *error)
{
    struct recording *recording = evidence->recording;
    struct builder builder = {.profile = profile,
                              .evidence = evidence,
                              .filter = filter,
                              .events = events,
                              .waits = {.profile = profile, .recording = recording}};
    profile->timeline = evidence->timeline;
    profile->span = filter->span;
    profile->metrics_in_trace = evidence->metrics;
    profile->is_of_chosen_events = events->selectors.count > 0;
    builder.rounds = allocate_zeroed(recording->files.count, sizeof *builder.rounds);
    if (!builder.rounds)
        return false;
    for (size_t i = 0; i < recording->files.count; i++) {
        builder.rounds[i].previous_ns = announced_interval_ns(&recording->files.items[i].header);
        builder.rounds[i].max_ns =
            recording_file_has_gaps(&recording->files.items[i]) ? MAX_ROUND_AMID_LOSSES_NS : UINT64_MAX;
    }
    stack_joiner_init(
        &builder.joiner, evidence,
        (struct stack_sink){metric_is_of_samples(profile->metric) ? add_stacked_event : add_tagged_event,
                            &builder},
        false);

    bool ok =
        stack_resolver_init(&builder.resolver, profile) && text_converter_init(&builder.converter, error) &&
        (!profile->keeps_order ||
         marker_collector_init(&builder.markers, profile, evidence, filter, error)) &&
        (!profile->lists_kinds || event_census_init(&builder.census, profile, evidence, filter, error)) &&
        read_events(&builder, error) && stack_joiner_finish(&builder.joiner) &&
        (!profile->lists_kinds || event_census_finish(&builder.census)) &&
        (!profile->keeps_order || marker_collector_finish(&builder.markers));
    lock_waits_finish(&builder.waits);
    for (size_t i = 0; i < recording->files.count; i++) {
        ok = ok && close_round(&builder,
                               &builder.rounds[i]); /* the last round counts as long as the one before it */
        vector_free(&builder.rounds[i].samples);
    }
    profile->idle_samples = builder.joiner.idle_samples;
    profile->orphan_stacks = builder.joiner.orphan_stacks;
    profile->partial_stacks = builder.joiner.partial_stacks;
    if (evidence->cpu_samples + evidence->thread_samples > profile->idle_samples)
        profile->metrics_in_trace |= 1U << METRIC_SAMPLES | 1U << METRIC_TIME;
    builder_deinit(&builder);
    return ok;
}

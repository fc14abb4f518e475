#include "api/events.h"

#include "api/event_stacks.h"

#include <errno.h>

struct listing {
    struct trace *trace;
    jst_events_options options;
    struct filter filter;
    struct selector_list selectors;
    struct event_decoder decoder;
    struct event_writer writer;
    struct event_stacks stacks;
    struct error *error;
    uint64_t count;
    bool has_stopped; /* at the limit, or because no more is wanted */
    struct output output;

    /* In place of an output: */
    shown_event_visitor *visit;
    void *context;
    struct buffer json;
};

/* Completes the event's owner from the timeline, and says whether the filter takes it. */
static bool select_owner(struct listing *listing, struct decoded_event *decoded,
                         struct event_context *context, bool *is_selected)
{
    struct timeline *timeline = &listing->trace->timeline;
    const struct filter *filter = &listing->filter;
    int64_t time = decoded->event->time;
    if (decoded->pid == NO_PID && decoded->tid != NO_TID &&
        listing->trace->recording.files.items[decoded->event->file].header.container == CONTAINER_ETL)
        decoded->pid = decoded->tid == 0 ? 0 : thread_table_find_pid(&timeline->threads, decoded->tid, time);
    *is_selected =
        filter_takes_thread(filter, decoded->tid) && (filter->process_count == 0 || decoded->pid != NO_PID);
    uint32_t process = process_table_find(&timeline->processes, decoded->pid, time);
    if (*is_selected && filter->process_count > 0) {
        process = process_table_get(&timeline->processes, decoded->pid, time);
        if (process == NO_ID)
            return false;
        *is_selected = filter_takes_process(filter, timeline, process);
    }
    if (process != NO_ID && timeline_process(timeline, process)->name != NO_ID)
        context->process_name = timeline_string(timeline, timeline_process(timeline, process)->name);
    return true;
}

static bool show(struct listing *listing, const struct decoded_event *decoded, struct event_context context)
{
    const struct event *event = decoded->event;
    jst_event known = {
        .seconds = clock_seconds(&listing->trace->recording.clock, event->time),
        .pid = decoded->pid,
        .process_name = context.process_name,
        .tid = decoded->tid,
        .provider = decoded->provider,
        .name = decoded->name,
        .id = event->type->id,
        .version = event->type->version,
        .payload = event->payload.data,
        .payload_size = event->payload.size,
        .pointer_size = event->pointer_size,
        .frames = listing->stacks.path.items,
        .frame_count = listing->stacks.path.count,
        .level = event->type->level,
        .opcode = decoded->opcode,
        .keywords = event->type->keywords,
        .processor = event->processor,
    };
    return listing->visit(
        listing->context,
        &(struct shown_event){known, decoded, {.process_name = context.process_name}, listing});
}

const char *jst_event_get_json(const jst_event *event)
{
    const struct shown_event *shown = (const struct shown_event *)event;
    struct buffer *json = &shown->listing->json;
    json->size = 0;
    event_writer_write(&shown->listing->writer, shown->decoded, shown->context, json);
    const char *text = buffer_string(json);
    return json->failed ? NULL : text;
}

static bool list_event(void *context, const struct event *event)
{
    struct listing *listing = context;
    if (listing->options.stacks)
        stack_lookup_advance(&listing->stacks.lookup, event);
    if (!event_decoder_notice(&listing->decoder, event))
        return false;
    if (!selector_list_matches(&listing->selectors, event) ||
        !span_contains(listing->filter.span, event->time))
        return true;
    struct decoded_event decoded;
    struct event_context known = {0};
    bool is_selected;
    if (!event_decoder_decode(&listing->decoder, event, &decoded) ||
        !select_owner(listing, &decoded, &known, &is_selected))
        return false;
    if (!is_selected)
        return true;
    if (listing->options.stacks && !event_stacks_find(&listing->stacks, event, listing->error))
        return false;
    known.frames = listing->stacks.frames.items;
    known.frame_count = listing->stacks.frames.count;
    if (!listing->visit)
        event_writer_write(&listing->writer, &decoded, known, &listing->output.pending);
    else if (!show(listing, &decoded, known))
        return false;
    listing->has_stopped =
        ++listing->count == listing->options.limit || (!listing->visit && !output_drain(&listing->output));
    return !listing->has_stopped;
}

static bool flush_listing(void *context)
{
    struct listing *listing = context;
    listing->has_stopped = !output_flush(&listing->output);
    return !listing->has_stopped;
}

static bool prepare(struct listing *listing, const jst_events_options *given, struct error *error)
{
    const jst_events_options *options = &listing->options;
    struct filter_choice choice;
    return api_read_options(&listing->options, sizeof listing->options, given, error) &&
           selector_list_parse(&listing->selectors, options->selectors, options->selector_count, error) &&
           (!options->stacks || trace_need_timeline(listing->trace, error)) &&
           api_read_filter(options->filter, &choice, error) &&
           trace_need_timeline_for(listing->trace, &choice, error) &&
           trace_make_filter(listing->trace, &choice, &listing->filter, error) &&
           event_decoder_init(&listing->decoder, error) &&
           event_writer_init(&listing->writer, &listing->trace->recording.clock,
                             options->json || listing->visit, error) &&
           (!options->stacks ||
            event_stacks_init(&listing->stacks, &listing->trace->stack_source,
                              listing->visit ? NULL : &listing->writer, listing->filter.span, error));
}

static bool read_all(struct listing *listing, struct read_options reading)
{
    reading.in_time_order = true;
    return (recording_read(&listing->trace->recording, reading, list_event, listing, listing->error) ||
            listing->has_stopped) &&
           (listing->has_stopped || (trace_end_pass(listing->trace) &&
                                     trace_warn_of_unmatched_selectors(listing->trace, &listing->selectors)));
}

static bool write_listing(struct listing *listing, const char *path, struct error *error)
{
    bool ok = trace_open_output(listing->trace, &listing->output, path, error) &&
              read_all(listing, (struct read_options){.skip_stacks = !listing->options.stacks,
                                                      .pause = flush_listing}) &&
              (output_commit(&listing->output, error) || listing->output.failure == EPIPE);
    output_close(&listing->output);
    return ok;
}

static void listing_deinit(struct listing *listing)
{
    selector_list_deinit(&listing->selectors);
    event_decoder_deinit(&listing->decoder);
    event_writer_deinit(&listing->writer);
    event_stacks_deinit(&listing->stacks);
    buffer_deinit(&listing->json);
}

jst_error *jst_trace_write_events(jst_trace *trace, const jst_events_options *options, const char *path,
                                  uint64_t *count)
{
    API_REQUIRE(trace);
    API_REQUIRE(path);
    struct error error = {0};
    struct listing listing = {.trace = &trace->state, .error = &error};
    bool ok = prepare(&listing, options, &error) && write_listing(&listing, path, &error);
    if (count)
        *count = listing.count;
    listing_deinit(&listing);
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

bool api_show_events(struct trace *trace, shown_event_visitor *visit, void *context, struct error *error)
{
    struct listing listing = {.trace = trace, .error = error, .visit = visit, .context = context};
    bool ok = prepare(&listing, NULL, error) && read_all(&listing, (struct read_options){0});
    listing_deinit(&listing);
    return ok;
}

struct caller {
    bool (*visit)(void *context, const jst_event *event);
    void *context;
};

static bool show_to_caller(void *context, const struct shown_event *shown)
{
    const struct caller *caller = context;
    shown->listing->has_stopped = !caller->visit(caller->context, &shown->event);
    return !shown->listing->has_stopped;
}

jst_error *jst_trace_walk_events(jst_trace *trace, const jst_events_options *options,
                                 bool (*visit)(void *context, const jst_event *event), void *context)
{
    API_REQUIRE(trace);
    API_REQUIRE(visit);
    struct error error = {0};
    struct listing listing = {.trace = &trace->state,
                              .error = &error,
                              .visit = show_to_caller,
                              .context = &(struct caller){visit, context}};
    bool ok = prepare(&listing, options, &error) &&
              read_all(&listing, (struct read_options){.skip_stacks = !listing.options.stacks});
    listing_deinit(&listing);
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

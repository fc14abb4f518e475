#include "trace/event_listing.h"

#include "trace/opening.h"

bool event_listing_init(struct event_listing *listing, struct trace *trace,
                        const struct listing_options *options, struct error *error)
{
    *listing = (struct event_listing){.trace = trace, .options = *options};
    return selector_list_parse(&listing->selectors, options->selectors, options->selector_count, error) &&
           (!options->names_stacks || trace_need_timeline(trace, error)) &&
           trace_need_timeline_for(trace, &options->filter, error) &&
           trace_make_filter(trace, &options->filter, &listing->filter, error) &&
           event_decoder_init(&listing->decoder, error) &&
           (!options->names_stacks || event_stacks_init(&listing->stacks, &trace->stack_source,
                                                        options->escaper, listing->filter.span, error));
}

void event_listing_deinit(struct event_listing *listing)
{
    selector_list_deinit(&listing->selectors);
    event_decoder_deinit(&listing->decoder);
    event_stacks_deinit(&listing->stacks);
}

/* Completes the event's owner from the timeline, and says whether the filter takes it. */
static bool select_owner(struct event_listing *listing, struct decoded_event *decoded,
                         const char **process_name, bool *is_selected)
{
    struct timeline *timeline = &listing->trace->timeline;
    const struct filter *filter = &listing->filter;
    int64_t time = decoded->event->time;
    if (decoded->pid == NO_PID && decoded->tid != NO_TID &&
        listing->trace->recording.files.items[decoded->event->file].header.container == CONTAINER_ETL)
        decoded->pid = decoded->tid == 0 ? 0 : thread_table_find_pid(&timeline->threads, decoded->tid, time);
    *is_selected = filter_takes_thread_at(filter, timeline, decoded->pid, decoded->tid, time) &&
                   (filter->process_count == 0 || decoded->pid != NO_PID);
    uint32_t process = process_table_find(&timeline->processes, decoded->pid, time);
    if (*is_selected && filter->process_count > 0) {
        process = process_table_get(&timeline->processes, decoded->pid, time);
        if (process == NO_ID)
            return false;
        *is_selected = filter_takes_process(filter, timeline, process);
    }
    if (process != NO_ID && timeline_process(timeline, process)->name != NO_ID)
        *process_name = timeline_string(timeline, timeline_process(timeline, process)->name);
    return true;
}

static bool list_event(void *context, const struct event *event)
{
    struct event_listing *listing = context;
    if (listing->options.names_stacks)
        stack_lookup_advance(&listing->stacks.lookup, event);
    if (listing->position++ < listing->resume_position)
        return true;
    if (!event_decoder_notice(&listing->decoder, event))
        return false;
    if (!selector_list_matches(&listing->selectors, event) ||
        !span_contains(listing->filter.span, event->time))
        return true;
    struct decoded_event decoded;
    struct listed_event listed = {.decoded = &decoded, .stacks = &listing->stacks};
    bool is_selected;
    if (!event_decoder_decode(&listing->decoder, event, &decoded) ||
        !select_owner(listing, &decoded, &listed.process_name, &is_selected))
        return false;
    if (!is_selected)
        return true;
    if (listing->options.names_stacks && !event_stacks_find(&listing->stacks, event, listing->error))
        return false;
    enum listing_step step = listing->visitor.visit(listing->visitor.context, &listed);
    if (step == LISTING_FAIL)
        return false;
    listing->has_stopped = ++listing->count == listing->options.limit || step == LISTING_STOP;
    return !listing->has_stopped;
}

static bool pause_listing(void *context)
{
    struct event_listing *listing = context;
    listing->has_stopped = !listing->visitor.pause(listing->visitor.context);
    return !listing->has_stopped;
}

bool event_listing_run(struct event_listing *listing, struct listing_visitor visitor, struct error *error)
{
    struct trace *trace = listing->trace;
    struct read_options reading = {.in_time_order = true,
                                   .skip_stacks =
                                       !listing->options.names_stacks && !listing->options.keeps_raw_stacks,
                                   .pause = visitor.pause ? pause_listing : NULL};
    listing->visitor = visitor;
    listing->error = error;
    while (!recording_read(&trace->recording, reading, list_event, listing, error) && !listing->has_stopped) {
        if (!trace_gather_wanted_addresses(trace, error))
            return false;
        /* The next pass goes on with the event whose stack could not be named. */
        listing->resume_position = listing->position - 1;
        listing->position = listing->stacks.lookup.passed = 0;
    }
    return listing->has_stopped ||
           (trace_end_pass(trace) && trace_warn_of_unmatched_selectors(trace, &listing->selectors));
}

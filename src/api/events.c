#include "api/events.h"

#include "api/profile.h"
#include "export/events.h"

bool event_converter_init(struct event_converter *converter, const struct trace *trace, struct error *error)
{
    return event_writer_init(&converter->writer, &trace->recording.clock, true, error);
}

void event_converter_deinit(struct event_converter *converter)
{
    event_writer_deinit(&converter->writer);
    buffer_deinit(&converter->json);
    vector_free(&converter->frames);
    vector_free(&converter->path);
}

static bool convert_stack(struct event_converter *converter, const struct event_stacks *stacks)
{
    const struct stack_table *table = &stacks->table;
    for (size_t i = converter->frames.count; i < stacks->named_frames; i++)
        if (!vector_push(&converter->frames, public_frame(table, &table->frames.items[i])))
            return false;
    converter->path.count = 0;
    for (size_t i = 0; i < stacks->path.count; i++)
        if (!vector_push(&converter->path, &converter->frames.items[stacks->path.items[i]]))
            return false;
    return true;
}

bool event_convert(struct event_converter *converter, const struct listed_event *listed)
{
    if (!convert_stack(converter, listed->stacks))
        return false;
    const struct decoded_event *decoded = listed->decoded;
    const struct event *event = decoded->event;
    converter->listed = listed;
    converter->event = (jst_event){
        .seconds = clock_seconds(converter->writer.clock, event->time),
        .pid = decoded->pid,
        .process_name = listed->process_name,
        .tid = decoded->tid,
        .provider = decoded->provider,
        .name = decoded->name,
        .id = event->type->id,
        .version = event->type->version,
        .payload = event->payload.data,
        .payload_size = event->payload.size,
        .pointer_size = event->pointer_size,
        .frames = converter->path.items,
        .frame_count = converter->path.count,
        .level = event->type->level,
        .opcode = decoded->opcode,
        .keywords = event->type->keywords,
        .processor = event->processor,
    };
    return true;
}

const char *jst_event_get_json(const jst_event *event)
{
    struct event_converter *converter = (struct event_converter *)event;
    const struct listed_event *listed = converter->listed;
    converter->json.size = 0;
    event_writer_write(&converter->writer, listed->decoded,
                       (struct event_context){.process_name = listed->process_name}, &converter->json);
    const char *text = buffer_string(&converter->json);
    return converter->json.failed ? NULL : text;
}

static bool convert_options(const jst_events_options *known, struct listing_options *options,
                            struct error *error)
{
    *options = (struct listing_options){.selectors = known->selectors,
                                        .selector_count = known->selector_count,
                                        .limit = known->limit,
                                        .names_stacks = known->stacks};
    return api_read_filter(known->filter, &options->filter, error);
}

jst_error *jst_trace_write_events(jst_trace *trace, const jst_events_options *options, const char *path,
                                  uint64_t *count)
{
    API_REQUIRE(trace);
    API_REQUIRE(path);
    struct error error = {0};
    jst_events_options known;
    struct listing_options listing;
    uint64_t written = 0;
    bool ok = api_read_options(&known, sizeof known, options, &error) &&
              convert_options(&known, &listing, &error) &&
              write_events(&trace->state, listing, known.json, path, &written, &error);
    if (count)
        *count = written;
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

struct event_walk {
    bool (*visit)(void *context, const jst_event *event);
    void *context;
    struct event_converter converter;
};

static enum listing_step show_to_caller(void *context, const struct listed_event *listed)
{
    struct event_walk *walk = context;
    if (!event_convert(&walk->converter, listed))
        return LISTING_FAIL;
    return walk->visit(walk->context, &walk->converter.event) ? LISTING_GO_ON : LISTING_STOP;
}

jst_error *jst_trace_walk_events(jst_trace *trace, const jst_events_options *options,
                                 bool (*visit)(void *context, const jst_event *event), void *context)
{
    API_REQUIRE(trace);
    API_REQUIRE(visit);
    struct error error = {0};
    jst_events_options known;
    struct listing_options converted;
    struct event_listing listing = {0};
    struct event_walk walk = {.visit = visit, .context = context};
    bool ok = api_read_options(&known, sizeof known, options, &error) &&
              convert_options(&known, &converted, &error) &&
              event_listing_init(&listing, &trace->state, &converted, &error) &&
              event_converter_init(&walk.converter, &trace->state, &error) &&
              event_listing_run(&listing, (struct listing_visitor){.visit = show_to_caller, .context = &walk},
                                &error);
    event_converter_deinit(&walk.converter);
    event_listing_deinit(&listing);
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

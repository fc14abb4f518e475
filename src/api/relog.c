#include "rewrite/relog.h"
#include "api/events.h"

enum {
    MAX_PAYLOAD_SIZE = 60000 /* fits an ETL's buffer */
};

struct jst_relog {
    jst_relog_options options;
    struct event_converter converter;
    struct relog *edits;
};

void jst_relog_drop(jst_relog *relog)
{
    relog_drop(relog->edits);
}

jst_error *jst_relog_restamp(jst_relog *relog, double seconds)
{
    API_REQUIRE(relog);
    struct error error = {0};
    return api_result(relog_restamp(relog->edits, seconds, &error), &error);
}

static bool inject(jst_relog *relog, const jst_new_event *given, struct error *error)
{
    if (!given->provider || !*given->provider || given->payload_size > MAX_PAYLOAD_SIZE ||
        (given->payload_size > 0 && !given->payload) || given->id > UINT16_MAX ||
        given->version > UINT8_MAX || given->level > UINT8_MAX || given->opcode > UINT8_MAX)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "a new event needs a provider, an id of 16 bits, a version, a level and an opcode "
                         "of 8, and at most 60,000 bytes");
    struct event_type type = {
        .id = given->id,
        .version = given->version,
        .level = given->level,
        .opcode = given->opcode,
        .keywords = given->keywords,
        .provider_name = given->provider,
        .name = given->name ? given->name : "",
    };
    struct new_event event = {
        type, given->seconds, given->pid, given->tid, {given->payload, given->payload_size}};
    return relog_inject(relog->edits, &event, error);
}

jst_error *jst_relog_inject(jst_relog *relog, const jst_new_event *event)
{
    API_REQUIRE(relog);
    API_REQUIRE(event);
    struct error error = {0};
    jst_new_event known;
    return api_result(api_read_options(&known, sizeof known, event, &error) && inject(relog, &known, &error),
                      &error);
}

/* Converting an event without a stack allocates nothing, so only the caller can make this fail. */
static bool edit(void *context, struct relog *edits, const struct listed_event *event)
{
    jst_relog *relog = context;
    relog->edits = edits;
    return event_convert(&relog->converter, event) &&
           relog->options.edit(relog->options.context, relog, &relog->converter.event);
}

jst_error *jst_trace_relog(jst_trace *trace, const jst_relog_options *options, const char *path,
                           uint64_t *count)
{
    API_REQUIRE(trace);
    API_REQUIRE(path);
    struct error error = {0};
    jst_relog relog = {0};
    bool ok = api_read_options(&relog.options, sizeof relog.options, options, &error) &&
              (relog.options.edit || error_set(&error, ERROR_BAD_ARGUMENT, "relogging needs a callback")) &&
              trace_need_timeline(&trace->state, &error) &&
              event_converter_init(&relog.converter, &trace->state, &error) &&
              relog_trace(&trace->state, &(struct relog_options){edit, &relog, relog.options.compress}, path,
                          count, &error);
    event_converter_deinit(&relog.converter);
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

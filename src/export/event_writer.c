#include "export/event_writer.h"

#include "base/escape.h"
#include "event/activity.h"
#include "export/json.h"
#include "schema/guid.h"
#include "schema/names.h"
#include "schema/value_text.h"

enum {
    TIME_WIDTH = 12,
    OWNER_WIDTH = 28,
};

bool event_writer_init(struct event_writer *writer, const struct trace_clock *clock, bool as_json,
                       struct error *error)
{
    *writer = (struct event_writer){.clock = clock, .as_json = as_json};
    return text_converter_init(&writer->converter, error);
}

void event_writer_deinit(struct event_writer *writer)
{
    text_converter_deinit(&writer->converter);
    buffer_deinit(&writer->text);
}

/* Seconds since the recording began, cut off after `decimals` digits. */
static void write_seconds(const struct trace_clock *clock, int64_t time, size_t decimals, struct buffer *out)
{
    int64_t ticks = time - clock->start_ticks;
    uint64_t nanoseconds = clock_nanoseconds(clock, ticks < 0 ? -ticks : ticks);
    char fraction[] = ".000000000";
    for (uint64_t rest = nanoseconds % 1000000000, i = 9; rest > 0; rest /= 10)
        fraction[i--] = (char)('0' + rest % 10);
    buffer_text(out, ticks < 0 ? "-" : "");
    buffer_decimal(out, nanoseconds / 1000000000);
    buffer_append(out, fraction, 1 + decimals);
}

/* The writer's text, piece by piece, because escape_text stops at a NUL. The text form doubles a quote, which
 * leaves the backslashes of Windows paths as they are. */
static void write_quoted(struct event_writer *writer, struct buffer *out)
{
    buffer_string(&writer->text);
    if (writer->text.failed)
        return;
    char *at = (char *)writer->text.data;
    char *end = at + writer->text.size;
    buffer_text(out, "\"");
    while (at < end) {
        size_t size = strcspn(at, writer->as_json ? "" : "\"");
        bool is_quote = at[size] == '"';
        at[size] = 0;
        escape_text(out, writer->as_json ? ESCAPE_JSON : ESCAPE_TERMINAL, at);
        if (at + size == end)
            break;
        buffer_text(out, is_quote ? "\"\"" : writer->as_json ? "\\u0000" : "\\x00");
        at += size + 1;
    }
    buffer_text(out, "\"");
}

static void write_scalar(struct event_writer *writer, const struct value *value, struct buffer *out)
{
    writer->text.size = 0;
    enum value_form form = value_write(value, &writer->converter, &writer->text);
    const char *quote = form == FORM_WORD && (writer->as_json || writer->text.size == 0) ? "\"" : "";
    if (form == FORM_TEXT) {
        write_quoted(writer, out);
    } else {
        buffer_text(out, quote);
        buffer_append(out, writer->text.data, writer->text.size);
        buffer_text(out, quote);
    }
}

static void write_json_values(struct event_writer *writer, const struct value *values, size_t count,
                              struct json *json)
{
    for (size_t i = 0; i < count; i++) {
        const struct value *value = &values[i];
        bool is_array = value->field->type == FIELD_ARRAY;
        if (value_holds_others(value)) {
            json_open(json, value->field->name, is_array ? '[' : '{');
            write_json_values(writer, value + 1, (size_t)value->number, json);
            json_close(json, is_array ? ']' : '}');
            i += (size_t)value->number;
        } else {
            json_key(json, value->field->name);
            write_scalar(writer, value, json->out);
        }
    }
}

static void write_json_id(struct json *json, const char *key, uint64_t id, uint64_t none)
{
    if (id == none)
        json_string(json, key, NULL);
    else
        json_unsigned(json, key, id);
}

/* As PerfView writes it, such as "//1/4/2", or as a GUID if it is no path. */
static void write_activity(const struct guid *activity, uint32_t pid, struct buffer *out)
{
    struct activity_path path = activity_path_of(activity, pid);
    buffer_text(out, path.count > 0 ? "/" : guid_text(activity->bytes).text);
    for (size_t i = 0; i < path.count; i++) {
        buffer_text(out, path.numbers[i] & ACTIVITY_OVERFLOW ? "$" : "/");
        buffer_decimal(out, path.numbers[i] % ACTIVITY_OVERFLOW);
    }
}

static void write_json_activity(struct json *json, const char *key, const char *id_key, struct guid activity,
                                uint32_t pid)
{
    if (is_no_activity(&activity))
        return;
    json_key(json, key);
    buffer_text(json->out, "\"");
    write_activity(&activity, pid, json->out);
    buffer_text(json->out, "\"");
    json_string(json, id_key, guid_text(activity.bytes).text);
}

static void write_json(struct event_writer *writer, const struct decoded_event *decoded,
                       struct event_context context, struct buffer *out)
{
    const struct event *event = decoded->event;
    const struct payload *payload = decoded->payload;
    struct json json = {.out = out, .is_one_line = true};
    json_open(&json, NULL, '{');
    json_key(&json, "time");
    write_seconds(writer->clock, event->time, 9, out);
    json_string(&json, "process", context.process_name);
    write_json_id(&json, "pid", decoded->pid, NO_PID);
    write_json_id(&json, "tid", decoded->tid, NO_TID);
    write_json_id(&json, "cpu", event->processor, UINT32_MAX);
    json_string(&json, "provider", decoded->provider);
    json_string(&json, "event", decoded->name);
    const char *alias = event_alias_of(event->type);
    if (alias)
        json_string(&json, "alias", alias);
    json_unsigned(&json, "id", event->type->id);
    json_unsigned(&json, "version", event->type->version);
    json_unsigned(&json, "opcode", decoded->opcode);
    json_unsigned(&json, "level", event->type->level);
    json_key(&json, "keywords");
    buffer_text(out, "\"");
    write_hex_number(event->type->keywords, out);
    buffer_text(out, "\"");
    write_json_activity(&json, "activity", "activity_id", event_activity(event), event->pid);
    write_json_activity(&json, "related_activity", "related_activity_id", event_related_activity(event),
                        event->pid);
    json_open(&json, "fields", '{');
    write_json_values(writer, payload->values.items, payload->values.count, &json);
    json_close(&json, '}');
    if (payload->undecoded.size > 0) {
        json_key(&json, "undecoded");
        buffer_text(out, "\"");
        write_hex_bytes(payload->undecoded, out);
        buffer_text(out, "\"");
    }
    if (context.frame_count > 0) {
        json_open(&json, "stack", '[');
        for (size_t i = 0; i < context.frame_count; i++) {
            json_key(&json, NULL);
            buffer_append(out, context.frames[i].data, context.frames[i].size);
        }
        json_close(&json, ']');
    }
    json_close(&json, '}');
}

static void write_text_values(struct event_writer *writer, const struct value *values, size_t count,
                              struct buffer *out)
{
    for (size_t i = 0; i < count; i++) {
        const struct value *value = &values[i];
        bool is_array = value->field->type == FIELD_ARRAY;
        if (i > 0)
            buffer_text(out, value->field->name ? " " : ",");
        if (value->field->name) {
            escape_text(out, ESCAPE_TERMINAL, value->field->name);
            buffer_text(out, "=");
        }
        if (value_holds_others(value)) {
            buffer_text(out, is_array ? "[" : "{");
            write_text_values(writer, value + 1, (size_t)value->number, out);
            buffer_text(out, is_array ? "]" : "}");
            i += (size_t)value->number;
        } else {
            write_scalar(writer, value, out);
        }
    }
}

static void write_text_id(uint64_t id, uint64_t none, struct buffer *out)
{
    if (id == none)
        buffer_text(out, "-");
    else
        buffer_decimal(out, id);
}

static void write_text_activity(const char *label, struct guid activity, uint32_t pid, struct buffer *out)
{
    if (is_no_activity(&activity))
        return;
    buffer_text(out, label);
    write_activity(&activity, pid, out);
}

static void pad(size_t size, size_t width, struct buffer *out)
{
    buffer_fill(out, ' ', size < width ? width - size : 0);
}

static void write_text(struct event_writer *writer, const struct decoded_event *decoded,
                       struct event_context context, struct buffer *out)
{
    const struct payload *payload = decoded->payload;
    writer->text.size = 0;
    write_seconds(writer->clock, decoded->event->time, 6, &writer->text);
    pad(writer->text.size, TIME_WIDTH, out);
    buffer_append(out, writer->text.data, writer->text.size);
    buffer_text(out, " ");

    size_t owner_start = out->size;
    escape_text(out, ESCAPE_TERMINAL, context.process_name ? context.process_name : "?");
    buffer_text(out, " ");
    write_text_id(decoded->pid, NO_PID, out);
    buffer_text(out, "/");
    write_text_id(decoded->tid, NO_TID, out);
    pad(out->size - owner_start, OWNER_WIDTH, out);

    buffer_text(out, " ");
    escape_text(out, ESCAPE_TERMINAL, decoded->provider);
    buffer_text(out, ":");
    escape_text(out, ESCAPE_TERMINAL, decoded->name);
    buffer_text(out, payload->values.count > 0 ? " " : "");
    write_text_values(writer, payload->values.items, payload->values.count, out);
    buffer_text(out, payload->undecoded.size > 0 ? " undecoded=" : "");
    write_hex_bytes(payload->undecoded, out);
    const struct event *event = decoded->event;
    const char *alias = event_alias_of(event->type);
    if (alias)
        buffer_format(out, " alias=%s", alias);
    write_text_activity(" activity=", event_activity(event), event->pid, out);
    write_text_activity(" related_activity=", event_related_activity(event), event->pid, out);
    buffer_text(out, "\n");
    for (size_t i = 0; i < context.frame_count; i++)
        buffer_append(out, context.frames[i].data, context.frames[i].size);
}

void event_writer_prepare_frame(const struct event_writer *writer, const char *name, struct buffer *out)
{
    pad(0, writer->as_json ? 0 : TIME_WIDTH + 1, out);
    buffer_text(out, writer->as_json ? "\"" : "at ");
    escape_text(out, writer->as_json ? ESCAPE_JSON : ESCAPE_TERMINAL, name);
    buffer_text(out, writer->as_json ? "\"" : "\n");
}

void event_writer_write(struct event_writer *writer, const struct decoded_event *decoded,
                        struct event_context context, struct buffer *out)
{
    (writer->as_json ? write_json : write_text)(writer, decoded, context, out);
    out->failed |= writer->text.failed;
}

#include "nettrace/encoding.h"

enum {
    BLOCK_OBJECT_VERSION = 2
};

static void begin_object(struct buffer *out, const char *name, uint32_t version)
{
    buffer_fill(out, TAG_BEGIN_PRIVATE, 2);
    buffer_integer(out, TAG_NULL, 1);
    buffer_integer(out, version, 4);
    buffer_integer(out, version, 4); /* the oldest reader */
    buffer_integer(out, strlen(name), 4);
    buffer_text(out, name);
    buffer_integer(out, TAG_END, 1);
}

void nettrace_encode_start(struct buffer *out, const struct trace_clock *clock)
{
    struct calendar_time time = calendar_from_filetime(clock->start_filetime);
    unsigned fields[] = {time.year, time.month,  time.weekday, time.day,
                         time.hour, time.minute, time.second,  time.millisecond};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_integer(out, fields[i], 2);
    buffer_integer(out, (uint64_t)clock->start_ticks, 8);
}

void nettrace_encode_header(struct buffer *out, const struct trace_header *header)
{
    buffer_text(out, NETTRACE_MAGIC);
    buffer_append(out, NETTRACE_SERIALIZER, sizeof NETTRACE_SERIALIZER - 1);
    begin_object(out, "Trace", NETTRACE_FIRST_VERSION);
    nettrace_encode_start(out, &header->clock);
    buffer_integer(out, (uint64_t)header->clock.frequency, 8);
    buffer_integer(out, header->pointer_size, 4);
    buffer_integer(out, header->pid, 4);
    buffer_integer(out, header->processor_count, 4);
    buffer_integer(out, header->sample_interval_ns, 4);
    buffer_integer(out, TAG_END, 1);
}

void nettrace_encode_block(struct buffer *out, uint64_t position, uint32_t version, enum block_kind kind,
                           struct bytes head, struct bytes rest)
{
    static const char *const names[] = {
        [BLOCK_EVENTS] = "EventBlock",
        [BLOCK_METADATA] = "MetadataBlock",
        [BLOCK_SEQUENCE_POINT] = "SPBlock",
        [BLOCK_STACKS] = "StackBlock",
    };
    bool is_tagged = version < NETTRACE_TABLE_VERSION;
    if (is_tagged) {
        begin_object(out, names[kind], BLOCK_OBJECT_VERSION);
        buffer_integer(out, head.size + rest.size, 4);
        position += out->size;
        buffer_fill(out, 0, (size_t)(align_up(position, 4) - position));
    } else {
        buffer_integer(out, head.size + rest.size, 3);
        buffer_integer(out, kind, 1);
    }
    buffer_append(out, head.data, head.size);
    buffer_append(out, rest.data, rest.size);
    buffer_fill(out, TAG_END, is_tagged);
}

void nettrace_encode_end(struct buffer *out, uint32_t version)
{
    if (version < NETTRACE_TABLE_VERSION)
        buffer_integer(out, TAG_NULL, 1);
    else
        buffer_integer(out, BLOCK_END, 4);
}

static unsigned changed_fields(const struct nettrace_row *previous, const struct nettrace_row *row)
{
    bool continues_thread = row->sequence == previous->sequence + 1 &&
                            row->capture_thread == previous->capture_thread &&
                            row->processor == previous->processor;
    bool has_new_activity = row->label_list != previous->label_list ||
                            memcmp(&row->activity, &previous->activity, sizeof row->activity) != 0;
    bool has_new_related =
        memcmp(&row->related_activity, &previous->related_activity, sizeof row->activity) != 0;
    return (row->metadata_id != previous->metadata_id ? ROW_METADATA_ID : 0U) |
           (continues_thread ? 0U : ROW_SEQUENCE) | (row->thread != previous->thread ? ROW_THREAD : 0U) |
           (row->stack_id != previous->stack_id ? ROW_STACK_ID : 0U) |
           (has_new_activity ? ROW_ACTIVITY : 0U) | (has_new_related ? ROW_RELATED_ACTIVITY : 0U) |
           (row->is_sorted ? ROW_IS_SORTED : 0U) |
           (row->payload.size != previous->payload.size ? ROW_PAYLOAD_SIZE : 0U);
}

void nettrace_encode_row(struct buffer *out, uint32_t version, struct nettrace_row *previous,
                         const struct nettrace_row *row)
{
    unsigned fields = changed_fields(previous, row);
    buffer_integer(out, fields, 1);
    if (fields & ROW_METADATA_ID)
        buffer_varuint(out, row->metadata_id);
    if (fields & ROW_SEQUENCE) {
        buffer_varuint(out, (uint32_t)(row->sequence - previous->sequence - 1));
        buffer_varuint(out, row->capture_thread);
        buffer_varuint(out, row->processor);
    }
    if (fields & ROW_THREAD)
        buffer_varuint(out, row->thread);
    if (fields & ROW_STACK_ID)
        buffer_varuint(out, row->stack_id);
    buffer_varuint(out, row->time - previous->time);
    if (fields & ROW_ACTIVITY && version >= NETTRACE_TABLE_VERSION)
        buffer_varuint(out, row->label_list);
    else if (fields & ROW_ACTIVITY)
        buffer_append(out, &row->activity, sizeof row->activity);
    if (fields & ROW_RELATED_ACTIVITY)
        buffer_append(out, &row->related_activity, sizeof row->related_activity);
    if (fields & ROW_PAYLOAD_SIZE)
        buffer_varuint(out, row->payload.size);
    buffer_append(out, row->payload.data, row->payload.size);
    *previous = *row;
}

static void encode_name(struct buffer *out, uint32_t version, const char *name)
{
    name = name ? name : "";
    if (version >= NETTRACE_TABLE_VERSION) {
        buffer_varuint(out, strlen(name));
        buffer_text(out, name);
        return;
    }
    for (size_t i = 0; i <= strlen(name); i++)
        buffer_integer(out, (uint8_t)name[i], 2);
}

void nettrace_encode_definition(struct buffer *out, uint32_t version, const struct event_type *type)
{
    encode_name(out, version, type->provider_name);
    if (version < NETTRACE_TABLE_VERSION) {
        buffer_integer(out, type->id, 4);
        encode_name(out, version, type->name);
        buffer_integer(out, type->keywords, 8);
        buffer_integer(out, type->version, 4);
        buffer_integer(out, type->level, 4);
        buffer_integer(out, 0, 4); /* no fields */
        return;
    }
    buffer_varuint(out, type->id);
    encode_name(out, version, type->name);
    buffer_integer(out, 0, 2); /* no fields */
    const uint8_t properties[] = {PROPERTY_LEVEL, (uint8_t)type->level, PROPERTY_VERSION,
                                  (uint8_t)type->version, PROPERTY_KEYWORDS};
    buffer_integer(out, sizeof properties + 8, 2);
    buffer_append(out, properties, sizeof properties);
    buffer_integer(out, type->keywords, 8);
}

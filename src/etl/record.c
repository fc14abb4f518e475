#include "etl/record.h"

#include "etl/layout.h"
#include "event/clock.h"

enum {
    KERNEL_IMAGE_LOAD_OPCODE = 10,
    MODERN_HAS_EXTENDED_DATA = 1,
};

static inline void load_thread(const uint8_t *at, struct event *event)
{
    uint32_t tid = load_u32(at);
    event->tid = tid == UINT32_MAX ? NO_TID : tid;
    event->pid = load_u32(at + 4);
}

static inline void load_guid(const uint8_t *at, struct event_type *type)
{
    memcpy(&type->guid, at, sizeof type->guid);
    type->provider = provider_from_guid(&type->guid);
}

/* System, compact and perfinfo headers: version, kind, marker, size, opcode, group, and then as below. */
static inline void read_kernel_header(struct cursor *in, unsigned kind, struct event *event,
                                      struct event_type *type)
{
    unsigned version = load_u16(in->at);
    size_t time_offset = kind < ETL_PERFINFO_32 ? 16 : 8;
    size_t cpu_times = kind <= ETL_SYSTEM_64;
    size_t counters = (version >> 8 & 7) + (version >> 15); /* with the PEBS index */
    const uint8_t *header = cursor_bytes(in, time_offset + 8 * (1 + cpu_times + counters)).data;
    if (!cursor_ok(in))
        return;
    type->version = version & 0xff;
    type->id = type->opcode = header[6];
    type->provider = provider_from_kernel_group(header[7]);
    if (type->provider == PROVIDER_KERNEL_PROCESS && type->opcode == KERNEL_IMAGE_LOAD_OPCODE)
        type->provider = PROVIDER_KERNEL_IMAGE;
    type->guid = *provider_guid(type->provider);
    if (type->provider == PROVIDER_OTHER)
        type->guid.bytes[0] = header[7]; /* keeps unknown groups apart */
    if (kind < ETL_PERFINFO_32)
        load_thread(header + 8, event);
    event->file_time = ticks_from_file(load_u64(header + time_offset));
}

/* Classic and instance headers. */
static inline void read_classic_header(struct cursor *in, unsigned kind, struct event *event,
                                       struct event_type *type)
{
    const uint8_t *header =
        cursor_bytes(in, kind == ETL_INSTANCE_32 || kind == ETL_INSTANCE_64 ? 72 : 48).data;
    if (!cursor_ok(in))
        return;
    type->id = type->opcode = header[4];
    type->level = header[5];
    type->version = load_u16(header + 6);
    load_thread(header + 8, event);
    event->file_time = ticks_from_file(load_u64(header + 16));
    load_guid(header + 24, type);
    if (type->provider == PROVIDER_CLR || type->provider == PROVIDER_CLR_RUNDOWN)
        type->provider = PROVIDER_OTHER; /* their events are known by id, which this header lacks */
}

static void read_extended_data(struct cursor *in, struct event *event, struct event_type *type)
{
    for (bool more = true; more && cursor_ok(in);) {
        cursor_skip(in, 2);
        unsigned kind = cursor_u16(in);
        more = cursor_u16(in) & 1;
        unsigned size = cursor_u16(in);
        struct cursor item = cursor_over(cursor_bytes(in, size));
        cursor_skip(in, min_u64(align_up(size, 8) - size, cursor_left(in)));
        if ((kind == ETL_ITEM_STACK_32 || kind == ETL_ITEM_STACK_64) && event->stack.count == 0) {
            cursor_skip(&item, 8); /* match id */
            event->stack = raw_stack_over(cursor_rest(&item), kind == ETL_ITEM_STACK_32 ? 4 : 8);
        } else if (kind == ETL_ITEM_SCHEMA) {
            type->definition = cursor_rest(&item);
        } else if (kind == ETL_ITEM_PROVIDER_TRAITS) {
            type->traits = cursor_rest(&item);
        } else if (kind == ETL_ITEM_RELATED_ACTIVITY && size == sizeof(struct guid)) {
            event->etw_related_activity = cursor_rest(&item).data;
        }
    }
}

/* EVENT_HEADER, used by manifest and TraceLogging providers. */
static inline void read_modern_header(struct cursor *in, struct event *event, struct event_type *type)
{
    const uint8_t *header = cursor_bytes(in, 80).data; /* it ends with CPU times and the activity id */
    if (!cursor_ok(in))
        return;
    load_thread(header + 8, event);
    event->file_time = ticks_from_file(load_u64(header + 16));
    load_guid(header + 24, type);
    type->id = load_u16(header + 40);
    type->version = header[42];
    type->level = header[44];
    type->opcode = header[45];
    type->task = load_u16(header + 46);
    type->keywords = load_u64(header + 48);
    event->etw_activity = header + 64;
    if (load_u16(header + 4) & MODERN_HAS_EXTENDED_DATA)
        read_extended_data(in, event, type);
    /* Relogging through Windows' API can give a classic event this header. */
    if (has_classic_events(type->provider))
        type->id = type->opcode;
}

/* A WPP message. */
static void read_message_header(struct cursor *in, struct event *event, struct event_type *type)
{
    cursor_skip(in, 4);
    type->id = cursor_u16(in);
    unsigned options = cursor_u16(in);
    event->pointer_size = options & MESSAGE_32_BIT ? 4 : 8;
    if (options & MESSAGE_SEQUENCE)
        cursor_skip(in, 4);
    if (options & MESSAGE_COMPONENT)
        cursor_skip(in, 4);
    struct bytes guid =
        cursor_bytes(in, options & MESSAGE_GUID && !(options & MESSAGE_COMPONENT) ? sizeof type->guid : 0);
    if (guid.size)
        memcpy(&type->guid, guid.data, guid.size);
    if (options & (MESSAGE_TIME | MESSAGE_COUNTER_TIME))
        event->file_time = ticks_from_file(cursor_u64(in));
    struct bytes thread = cursor_bytes(in, options & MESSAGE_THREAD ? 8 : 0);
    if (thread.size)
        load_thread(thread.data, event);
}

static bool is_kernel_kind(unsigned kind)
{
    return (kind >= ETL_SYSTEM_32 && kind <= ETL_COMPACT_64) || kind == ETL_PERFINFO_32 ||
           kind == ETL_PERFINFO_64;
}

static uint32_t pointer_size_of(unsigned kind)
{
    bool is_narrow = kind == ETL_SYSTEM_32 || kind == ETL_COMPACT_32 || kind == ETL_PERFINFO_32 ||
                     kind == ETL_CLASSIC_32 || kind == ETL_INSTANCE_32 || kind == ETL_MODERN_32;
    return is_narrow ? 4 : 8;
}

bool etl_decode_record(struct bytes bytes, struct event *event, struct event_type *type)
{
    if (bytes.size < 8)
        return false;
    unsigned kind = bytes.data[2];
    bool is_message = (bytes.data[3] & 0xf0) == ETL_MARKER_MESSAGE;
    size_t size = load_u16(bytes.data + (!is_message && is_kernel_kind(kind) ? 4 : 0));
    if (size < 8 || size > bytes.size ||
        (!is_message && (bytes.data[3] & ETL_MARKER_EVENT) != ETL_MARKER_EVENT))
        return false;

    static const struct event_type blank; /* copying it is quicker than the loop that zeroing becomes */
    *type = blank;
    event->type = type;
    event->record = (struct bytes){bytes.data, size};
    event->pid = NO_PID;
    event->tid = NO_TID;
    event->pointer_size = pointer_size_of(kind);
    event->stack = (struct raw_stack){0};
    event->etw_activity = event->etw_related_activity = NULL;
    struct cursor in = cursor_over(event->record);
    if (is_message)
        read_message_header(&in, event, type);
    else if (is_kernel_kind(kind))
        read_kernel_header(&in, kind, event, type);
    else if (kind == ETL_MODERN_32 || kind == ETL_MODERN_64)
        read_modern_header(&in, event, type);
    else if (kind == ETL_CLASSIC_32 || kind == ETL_CLASSIC_64 || kind == ETL_INSTANCE_32 ||
             kind == ETL_INSTANCE_64)
        read_classic_header(&in, kind, event, type);
    else
        return false;
    event->payload = cursor_rest(&in);
    return cursor_ok(&in);
}

#include "etl/live_log.h"

#include "etl/layout.h"
#include "etl/logfile.h"
#include "etl/reader.h"
#include "etl/record.h"
#include "etl/writer.h"

#include <errno.h>

/* Offsets in an EVENT_HEADER. */
enum {
    AT_FLAGS = 4,
    AT_THREAD = 8, /* and process */
    AT_TIME = 16,
    AT_GUID = 24,
    AT_ID = 40,
    AT_VERSION = 42,
    AT_LEVEL = 44,
    AT_OPCODE = 45,
    AT_CPU_TIMES = 56,
};

/* Its flags, as a consumer gets them. */
enum {
    FLAG_EXTENDED = 0x01,
    FLAG_MESSAGE = 0x08,
    FLAG_32_BIT = 0x20,
    FLAG_CLASSIC = 0x100,
    STORED_FLAGS = 0x16, /* private session, only a string, no CPU time */
};

enum {
    GROUP_PROCESS = 0x03,
    IMAGE_LOAD_OPCODE = 10,
    MESSAGE_64_BIT = 0x80,
    ROOMY_BUFFER_SIZE = 128 * 1024,
    TIME_ZONE_SIZE = 176,
    /* Offsets in the file. */
    START_TICKS_OFFSET = ETL_BUFFER_HEADER_SIZE + 16,
    START_FILETIME_OFFSET = ETL_BUFFER_HEADER_SIZE + 32 + 264,
};

/* The clock starts at tick 0 until the earliest event is known: Windows first delivers its backlog. */
static void encode_logfile_header(struct buffer *out, const struct etw_description *session)
{
    struct trace_clock clock = {
        .frequency = session->frequency, .start_ticks = session->ticks, .start_filetime = session->filetime};
    size_t start = out->size;
    buffer_integer(out, 2, 2); /* version */
    buffer_integer(out, ETL_SYSTEM_64, 1);
    buffer_integer(out, ETL_MARKER_EVENT, 1);
    buffer_fill(out, 0, 28);
    buffer_integer(out, ROOMY_BUFFER_SIZE, 4);
    buffer_integer(out, session->os_version, 4);
    buffer_integer(out, session->os_build, 4);
    buffer_integer(out, session->processor_count, 4);
    buffer_integer(out, 0, 8); /* end time */
    buffer_integer(out, session->timer_resolution, 4);
    buffer_fill(out, 0, 12);   /* maximum size, mode, buffers written */
    buffer_integer(out, 1, 4); /* start buffers */
    buffer_integer(out, 8, 4); /* pointer size */
    buffer_integer(out, 0, 4); /* events lost */
    buffer_integer(out, session->megahertz, 4);
    buffer_fill(out, 0, 16 + TIME_ZONE_SIZE);
    buffer_integer(out, (uint64_t)session->boot_filetime, 8);
    buffer_integer(out, (uint64_t)session->frequency, 8);
    buffer_integer(out, (uint64_t)max_i64(0, clock_filetime(&clock, 0)), 8);
    buffer_integer(out, session->clock_kind, 4);
    buffer_fill(out, 0, 8); /* buffers lost, two empty names */
    if (!out->failed)
        store_integer(out->data + start + 4, out->size - start, 2);
}

struct source *live_log_create_empty(const char *name, const struct etw_description *session,
                                     struct error *error)
{
    struct buffer bytes = {0};
    buffer_fill(&bytes, 0, ETL_BUFFER_HEADER_SIZE);
    encode_logfile_header(&bytes, session);
    struct source *source = bytes.failed ? NULL : source_create_temporary(name, error);
    if (source) {
        store_integer(bytes.data + ETL_BUFFER_STORED_SIZE, bytes.size, 4);
        store_integer(bytes.data + ETL_BUFFER_USED_SIZE, bytes.size, 4);
    }
    bool ok = source && source_append(source, bytes.data, bytes.size, error);
    buffer_deinit(&bytes);
    if (ok)
        return source;
    source_destroy(source);
    return NULL;
}

bool live_log_init(struct live_log *log, const char *name, const struct etw_description *session,
                   struct error *error)
{
    *log = (struct live_log){.output.descriptor = NO_FILE, .earliest = INT64_MAX};
    struct recording model = {0};
    log->file = live_log_create_empty(name, session, error);
    if (log->file && recording_add(&model, log->file, name, etl_reader_open, error) &&
        output_open_temporary(&log->output, log->file, error))
        log->writer = etl_writer_create(&log->output, &model, model.files.items, false, error);
    log->clock = model.clock;
    recording_deinit(&model);
    return log->writer;
}

/* Negative if the provider is not the kernel's. */
static int kernel_group_of(const uint8_t *header)
{
    struct guid guid;
    memcpy(&guid, header + AT_GUID, sizeof guid);
    enum provider provider = provider_from_guid(&guid);
    if (provider == PROVIDER_KERNEL_IMAGE && header[AT_OPCODE] == IMAGE_LOAD_OPCODE)
        return GROUP_PROCESS;
    for (int group = 0; is_kernel_provider(provider) && group <= UINT8_MAX; group++)
        if (provider_from_kernel_group((uint8_t)group) == provider)
            return group;
    return -1;
}

static void begin_header(struct buffer *out, uint64_t first_field, unsigned kind, unsigned marker)
{
    buffer_integer(out, first_field, 2);
    buffer_integer(out, kind, 1);
    buffer_integer(out, marker, 1);
}

static void encode_kernel_header(struct buffer *out, const uint8_t *header, bool is_narrow, int group)
{
    bool has_thread = load_u64(header + AT_THREAD) != UINT64_MAX;
    unsigned kind = has_thread ? (is_narrow ? ETL_SYSTEM_32 : ETL_SYSTEM_64)
                               : (is_narrow ? ETL_PERFINFO_32 : ETL_PERFINFO_64);
    begin_header(out, header[AT_VERSION], kind, ETL_MARKER_EVENT);
    buffer_integer(out, 0, 2); /* size */
    buffer_integer(out, header[AT_OPCODE], 1);
    buffer_integer(out, (uint64_t)group, 1);
    buffer_append(out, header + AT_THREAD, has_thread ? 8 : 0);
    buffer_append(out, header + AT_TIME, 8);
    buffer_append(out, header + AT_CPU_TIMES, has_thread ? 8 : 0);
}

static void encode_classic_header(struct buffer *out, const uint8_t *header, bool is_narrow)
{
    begin_header(out, 0, is_narrow ? ETL_CLASSIC_32 : ETL_CLASSIC_64, ETL_MARKER_EVENT);
    buffer_integer(out, header[AT_OPCODE], 1);
    buffer_integer(out, header[AT_LEVEL], 1);
    buffer_integer(out, header[AT_VERSION], 2);
    buffer_append(out, header + AT_THREAD, AT_ID - AT_THREAD);
    buffer_append(out, header + AT_CPU_TIMES, 8);
}

static void encode_message_header(struct buffer *out, const uint8_t *header, bool is_narrow)
{
    begin_header(out, 0, 0, ETL_MARKER_MESSAGE);
    buffer_append(out, header + AT_ID, 2);
    buffer_integer(
        out, MESSAGE_GUID | MESSAGE_TIME | MESSAGE_THREAD | (is_narrow ? MESSAGE_32_BIT : MESSAGE_64_BIT), 2);
    buffer_append(out, header + AT_GUID, sizeof(struct guid));
    buffer_append(out, header + AT_TIME, 8);
    buffer_append(out, header + AT_THREAD, 8);
}

static void encode_modern_header(struct buffer *out, const struct etw_event *event, bool is_narrow)
{
    begin_header(out, 0, is_narrow ? ETL_MODERN_32 : ETL_MODERN_64, ETL_MARKER_EVENT);
    buffer_integer(
        out,
        (load_u16(event->header + AT_FLAGS) & STORED_FLAGS) | (event->item_count > 0 ? FLAG_EXTENDED : 0), 2);
    buffer_append(out, event->header + AT_FLAGS + 2, ETW_HEADER_SIZE - AT_FLAGS - 2);
    for (size_t i = 0; i < event->item_count; i++) {
        struct bytes data = event->items[i].data;
        size_t padded = (size_t)align_up(data.size, ETL_EVENT_ALIGNMENT);
        buffer_integer(out, 8 + padded, 2);
        buffer_integer(out, event->items[i].kind, 2);
        buffer_integer(out, i + 1 < event->item_count, 2);
        buffer_integer(out, data.size, 2);
        buffer_append(out, data.data, data.size);
        buffer_fill(out, 0, padded - data.size);
    }
}

static void encode_record(struct buffer *out, const struct etw_event *event)
{
    unsigned flags = load_u16(event->header + AT_FLAGS);
    bool is_narrow = flags & FLAG_32_BIT;
    int group =
        event->header[AT_LEVEL] == 0 ? kernel_group_of(event->header) : -1; /* its headers have no level */
    if (group >= 0)
        encode_kernel_header(out, event->header, is_narrow, group);
    else if (flags & FLAG_MESSAGE)
        encode_message_header(out, event->header, is_narrow);
    else if (flags & FLAG_CLASSIC)
        encode_classic_header(out, event->header, is_narrow);
    else
        encode_modern_header(out, event, is_narrow);
    buffer_append(out, event->payload.data, event->payload.size);
    if (!out->failed)
        store_integer(out->data + (group >= 0 ? 4 : 0), out->size, 2);
}

bool live_log_write(void *context, const struct etw_event *given)
{
    struct live_log *log = context;
    log->record.size = 0;
    encode_record(&log->record, given);
    log->has_failed = log->record.failed;
    if (log->has_failed)
        return false;
    struct event event = {.processor = given->processor};
    struct event_type type;
    if (log->record.size > UINT16_MAX || !etl_decode_record(buffer_bytes(&log->record), &event, &type)) {
        log->unstorable++;
        return true;
    }
    event.time = event.file_time;
    if (!is_logfile_header(&type))
        log->earliest = min_i64(log->earliest, event.time);
    log->has_failed = !log->writer->write(log->writer, &event);
    return !log->has_failed;
}

static bool patch(struct live_log *log, uint64_t offset, int64_t value)
{
    uint8_t bytes[8];
    store_integer(bytes, (uint64_t)value, sizeof bytes);
    if (!file_write(log->output.descriptor, offset, (struct bytes){bytes, sizeof bytes}))
        log->output.failure = errno;
    return !log->output.failure;
}

struct source *live_log_finish(struct live_log *log, const struct etw_progress *progress, struct error *error)
{
    if (log->earliest == INT64_MAX && !log->has_failed) {
        error_set(error, ERROR_TARGET, "the session delivered no events; no file was written");
        return NULL;
    }
    log->writer->losses = (struct file_health){.events_lost = progress->events_lost + log->unstorable,
                                               .buffers_lost = progress->buffers_lost};
    if (log->has_failed || !log->writer->finish(log->writer) ||
        !patch(log, START_TICKS_OFFSET, log->earliest) ||
        !patch(log, START_FILETIME_OFFSET, clock_filetime(&log->clock, log->earliest))) {
        output_explain(&log->output, error);
        return NULL;
    }
    struct source *file = log->file;
    file->size = log->output.written;
    log->file = NULL;
    return file;
}

void live_log_deinit(struct live_log *log)
{
    if (log->writer)
        log->writer->destroy(log->writer);
    output_close(&log->output);
    source_destroy(log->file);
    buffer_deinit(&log->record);
}

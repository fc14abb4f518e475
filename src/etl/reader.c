#include "etl/reader.h"

#include "base/machine.h"
#include "etl/buffer_index.h"
#include "etl/layout.h"
#include "etl/lz77.h"
#include "etl/record.h"
#include "event/time_heap.h"

struct stream {
    const struct etl_buffer *buffer; /* the loaded one, or NULL */
    const struct etl_buffer *next_buffer;
    const struct etl_buffer *end_buffer;
    struct buffer content;
    size_t position;
    struct event event; /* the one that waits its turn */
    struct event_type type;
};

struct etl_reader {
    struct reader base;
    const struct source *source;
    struct etl_logfile logfile;
    struct etl_buffer_index index;
    VECTOR(struct stream) streams;
    struct time_heap order;
    struct buffer packed;
    bool has_started;
    bool tallies_samples;
};

static bool read_bytes(const struct etl_reader *reader, uint64_t offset, size_t size, struct buffer *into,
                       struct error *error)
{
    into->size = 0;
    return buffer_extend(into, size) && source_read(reader->source, offset, into->data, size, error);
}

/* How many of the buffer's stored bytes come before the zeros at the end of the file. */
static size_t size_before_zeros(const struct etl_reader *reader, const struct etl_buffer *buffer, size_t size)
{
    uint64_t start = buffer->offset + ETL_BUFFER_HEADER_SIZE;
    return (size_t)min_u64(size, max_u64(reader->index.data_end, start) - start);
}

static bool load_compressed(struct etl_reader *reader, struct stream *stream, struct error *error)
{
    const struct etl_buffer *buffer = stream->buffer;
    size_t stored = buffer->stored_size - ETL_BUFFER_HEADER_SIZE;
    size_t used = buffer->used_size - ETL_BUFFER_HEADER_SIZE;
    stream->content.size = 0;
    if (!read_bytes(reader, buffer->offset + ETL_BUFFER_HEADER_SIZE, stored, &reader->packed, error) ||
        !buffer_extend(&stream->content, used))
        return false;
    stream->content.size = lz77_expand(buffer_bytes(&reader->packed), stream->content.data, used);
    if (stream->content.size == used)
        return true;

    reader->packed.size = size_before_zeros(reader, buffer, stored);
    if (reader->packed.size < stored) {
        stream->content.size = lz77_expand(buffer_bytes(&reader->packed), stream->content.data, used);
        if (!buffer->is_cut)
            health_note_ending(&reader->base.health, ENDING_ZEROS, reader->index.data_end);
    } else if (!buffer->is_cut) {
        /* Where the stream went wrong is unknown, so none of its bytes can be trusted. */
        stream->content.size = 0;
        health_note_damage(&reader->base.health, buffer->offset);
    }
    return true;
}

static bool is_filled_with_events(struct bytes content)
{
    struct event event = {0};
    struct event_type type;
    for (size_t at = 0; at < content.size; at += align_up(event.record.size, ETL_EVENT_ALIGNMENT))
        if (!etl_decode_record((struct bytes){content.data + at, content.size - at}, &event, &type))
            return false;
    return true;
}

static bool load_plain(struct etl_reader *reader, struct stream *stream, struct error *error)
{
    const struct etl_buffer *buffer = stream->buffer;
    size_t size = (size_t)min_u64(buffer->stored_size, buffer->used_size) - ETL_BUFFER_HEADER_SIZE;
    if (!read_bytes(reader, buffer->offset + ETL_BUFFER_HEADER_SIZE, size, &stream->content, error))
        return false;

    /* An event that runs into zeros may be half written. But zeros are the event's own if the file stops
     * right after it, or is closed and merely pads with them. */
    size_t trusted = size_before_zeros(reader, buffer, size);
    if (trusted == size)
        return true;
    bool stops_here = buffer->offset + ETL_BUFFER_HEADER_SIZE + size == reader->source->size;
    if (stops_here && size - trusted < ETL_BUFFER_HEADER_SIZE)
        return true;
    if (reader->base.health.ending == ENDING_CLOSED && is_filled_with_events(buffer_bytes(&stream->content)))
        return true;
    stream->content.size = trusted;
    health_note_ending(&reader->base.health, ENDING_ZEROS, reader->index.data_end);
    return true;
}

static inline bool take_record(struct stream *stream)
{
    if (stream->position >= stream->content.size)
        return false;
    struct bytes rest = {stream->content.data + stream->position, stream->content.size - stream->position};
    if (!etl_decode_record(rest, &stream->event, &stream->type))
        return false;
    stream->position += align_up(stream->event.record.size, ETL_EVENT_ALIGNMENT);
    prefetch_stream(rest.data, stream->event.record.size);
    return true;
}

/* Moves on to the next buffer that has an event. */
static NOT_INLINE enum read_status advance(struct etl_reader *reader, struct stream *stream,
                                           struct error *error)
{
    do {
        if (stream->position < stream->content.size) {
            struct bytes rest = {stream->content.data + stream->position,
                                 stream->content.size - stream->position};
            bool is_whole = stream->content.size + ETL_BUFFER_HEADER_SIZE == stream->buffer->used_size;
            bool is_padding = rest.size < 4 || (stream->position > 0 && load_u32(rest.data) == UINT32_MAX);
            if (is_whole && !is_padding)
                health_note_damage(
                    &reader->base.health,
                    stream->buffer->offset +
                        (stream->buffer->is_compressed ? 0 : ETL_BUFFER_HEADER_SIZE + stream->position));
        }
        if (stream->next_buffer == stream->end_buffer) {
            buffer_deinit(&stream->content);
            return READ_END;
        }
        stream->buffer = stream->next_buffer++;
        reader->base.bytes_read += stream->buffer->stored_size;
        stream->position = 0;
        if (!(stream->buffer->is_compressed ? load_compressed : load_plain)(reader, stream, error))
            return READ_FAILED;
    } while (!take_record(stream));
    return READ_EVENT;
}

static NOT_INLINE bool start_streams(struct etl_reader *reader, struct error *error)
{
    if (!etl_index_buffers(reader->source, &reader->logfile, &reader->index, &reader->base.health, error))
        return false;
    for (size_t i = 0; i < reader->index.buffers.count; i++) {
        const struct etl_buffer *buffer = &reader->index.buffers.items[i];
        struct stream stream = {
            .next_buffer = buffer,
            .event = {.processor = buffer->processor, .file_time = reader->base.header.clock.start_ticks},
        };
        if ((i == 0 || buffer[-1].processor != buffer->processor) && !vector_push(&reader->streams, stream))
            return false;
        vector_last(&reader->streams)->end_buffer = buffer + 1;
    }
    for (size_t i = 0; i < reader->streams.count; i++) {
        struct stream *stream = &reader->streams.items[i];
        enum read_status status = advance(reader, stream, error);
        if (status == READ_FAILED ||
            (status == READ_EVENT && !time_heap_push(&reader->order, stream->event.file_time, i)))
            return false;
    }
    return true;
}

static struct stream *oldest_stream(struct etl_reader *reader)
{
    return &reader->streams.items[reader->order.heap.items[0].stream];
}

/* Takes the buffer's next record that is not tallied. `*turn` becomes the latest time that it passes over, so
 * that the others are merged in the same order either way. */
static inline bool take_untallied(struct etl_reader *reader, struct stream *stream, int64_t *turn)
{
    while (take_record(stream)) {
        if (!reader->tallies_samples || !is_bare_idle_sample(&stream->event))
            return true;
        tally_add(&reader->base.tally, stream->event.file_time);
        *turn = max_i64(*turn, stream->event.file_time);
    }
    return false;
}

static enum read_status next_event(struct reader *base, struct error *error)
{
    struct etl_reader *reader = (struct etl_reader *)base;
    if (!reader->has_started) {
        reader->has_started = true;
        if (!start_streams(reader, error))
            return READ_FAILED;
    } else if (reader->order.heap.count > 0) {
        struct stream *stream = oldest_stream(reader);
        int64_t turn = INT64_MIN;
        enum read_status status =
            take_untallied(reader, stream, &turn) ? READ_EVENT : advance(reader, stream, error);
        if (status == READ_FAILED)
            return status;
        if (status == READ_END)
            time_heap_pop(&reader->order);
        else
            time_heap_replace_first(&reader->order, max_i64(turn, stream->event.file_time),
                                    reader->order.heap.items[0].stream);
    }
    if (reader->order.heap.count == 0)
        return READ_END;
    base->event = oldest_stream(reader)->event;
    return READ_EVENT;
}

static void destroy(struct reader *base)
{
    struct etl_reader *reader = (struct etl_reader *)base;
    for (size_t i = 0; i < reader->streams.count; i++)
        buffer_deinit(&reader->streams.items[i].content);
    vector_free(&reader->streams);
    vector_free(&reader->index.buffers);
    time_heap_deinit(&reader->order);
    buffer_deinit(&reader->packed);
    free(reader);
}

struct reader *etl_reader_open(const struct source *source, struct read_options options, struct error *error)
{
    struct etl_logfile logfile;
    struct etl_reader *reader = etl_read_logfile(source, &logfile, error) ? calloc(1, sizeof *reader) : NULL;
    if (!reader)
        return NULL;
    reader->base = (struct reader){.next = next_event, .destroy = destroy, .header = logfile.header};
    reader->base.tally.earliest = INT64_MAX;
    reader->tallies_samples = options.tally_samples;
    reader->source = source;
    reader->logfile = logfile;
    return &reader->base;
}

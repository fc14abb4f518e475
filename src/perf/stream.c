#include "perf/stream.h"

#include "base/escape.h"
#include "perf/record.h"

#include <zstd.h>
#include <zstd_errors.h>

enum {
    WINDOW_SIZE = 512 * 1024,
    UNPACKED_AT_ONCE = 256 * 1024,
    /* These leave room for kinds that later versions add. */
    LAST_KERNEL_KIND = 31,
    LAST_TOOL_KIND = 127,
    /* After damage, reading goes on where this many headers lead one to the next. */
    CONVINCING_RECORDS = 4,
    ALWAYS_UNPACKED = 64 * 1024 * 1024,
    MAX_EXPANSION = 2000,
};

void perf_stream_deinit(struct perf_stream *stream)
{
    ZSTD_freeDCtx(stream->unpacker);
    buffer_deinit(&stream->window);
    buffer_deinit(&stream->unpacked);
}

static bool is_plausible(const uint8_t *header)
{
    uint32_t kind = perf_record_kind(header);
    size_t size = perf_record_size(header);
    return size >= PERF_RECORD_HEADER_SIZE &&
           (kind >= PERF_KIND_FIRST_OF_TOOL ? kind <= LAST_TOOL_KIND
                                            : kind > 0 && kind <= LAST_KERNEL_KIND && size % 8 == 0);
}

static uint64_t readable_end(const struct perf_stream *stream)
{
    return min_u64(stream->end, stream->source->size);
}

/* What follows the offset: enough for CONVINCING_RECORDS, or all. */
static bool look_ahead(struct perf_stream *stream, struct bytes *ahead, struct error *error)
{
    uint64_t left = readable_end(stream) - min_u64(stream->offset, readable_end(stream));
    uint64_t needed = min_u64(left, (uint64_t)CONVINCING_RECORDS * PERF_MAX_RECORD_SIZE);
    *ahead = (struct bytes){0};
    if (left == 0)
        return true;
    if (stream->offset + needed > stream->window_offset + stream->window.size) {
        size_t size = (size_t)min_u64(left, WINDOW_SIZE);
        stream->window.size = 0;
        stream->window_offset = stream->offset;
        uint8_t *room = buffer_extend(&stream->window, size);
        if (!room || !source_read(stream->source, stream->offset, room, size, error))
            return false;
    }
    size_t at = (size_t)(stream->offset - stream->window_offset);
    *ahead = (struct bytes){stream->window.data + at, stream->window.size - at};
    return true;
}

static bool starts_with_records(struct bytes ahead)
{
    size_t at = 0;
    for (unsigned i = 0; i < CONVINCING_RECORDS && (i == 0 || at != ahead.size); i++) {
        if (at + PERF_RECORD_HEADER_SIZE > ahead.size || !is_plausible(ahead.data + at))
            return false;
        at += perf_record_size(ahead.data + at);
    }
    return true;
}

static bool skip_damage(struct perf_stream *stream, struct error *error)
{
    uint64_t start = stream->offset;
    bool is_all_zeros = true;
    for (struct bytes ahead; stream->offset < readable_end(stream); stream->offset++) {
        if (!look_ahead(stream, &ahead, error))
            return false;
        if (ahead.size == 0 || starts_with_records(ahead))
            break;
        is_all_zeros &= ahead.data[0] == 0;
    }
    if (is_all_zeros && stream->offset == readable_end(stream))
        health_note_ending(stream->health, ENDING_ZEROS, start);
    else
        health_note_damage(stream->health, start);
    return true;
}

/* All compressed records are one zstd stream, so nothing after a fault in it can be unpacked. */
static void lose_unpacking(struct perf_stream *stream)
{
    health_note_damage(stream->health, stream->record_offset);
    stream->has_lost_unpacking = true;
    stream->may_unpack_more = false;
    stream->unpacked.size = stream->unpacked_at = 0;
}

static bool unpack_more(struct perf_stream *stream, struct error *error)
{
    struct buffer *out = &stream->unpacked;
    size_t kept = out->size - stream->unpacked_at;
    if (kept > 0)
        memmove(out->data, out->data + stream->unpacked_at, kept);
    out->size = kept;
    stream->unpacked_at = 0;
    ZSTD_inBuffer from = {stream->packed.data, stream->packed.size, 0};
    ZSTD_outBuffer to = {buffer_extend(out, UNPACKED_AT_ONCE), UNPACKED_AT_ONCE, 0};
    if (!to.dst || (!stream->unpacker && !(stream->unpacker = ZSTD_createDCtx())))
        return false;
    size_t result = ZSTD_decompressStream(stream->unpacker, &to, &from);
    out->size = kept + to.pos;
    stream->packed = (struct bytes){stream->packed.data + from.pos, stream->packed.size - from.pos};
    stream->may_unpack_more = stream->packed.size > 0 || to.pos == to.size;
    stream->unpacked_total += to.pos;
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return false;
    if (ZSTD_isError(result))
        lose_unpacking(stream);
    return stream->unpacked_total <= ALWAYS_UNPACKED + MAX_EXPANSION * stream->source->size ||
           error_set(error, ERROR_UNSUPPORTED, "%s unpacks to over 2,000 times its size, which is the limit",
                     printable(stream->source->name).text);
}

static bool take_unpacked(struct perf_stream *stream, struct bytes *record)
{
    size_t left = stream->unpacked.size - stream->unpacked_at;
    if (left < PERF_RECORD_HEADER_SIZE)
        return false;
    const uint8_t *header = stream->unpacked.data + stream->unpacked_at;
    if (!is_plausible(header)) {
        lose_unpacking(stream);
        return false;
    }
    if (perf_record_size(header) > left)
        return false;
    *record = (struct bytes){header, perf_record_size(header)};
    stream->unpacked_at += record->size;
    return true;
}

/* Passes over the data that follows two kinds of record, and begins to unpack a compressed one. True if the
 * record is for the caller. */
static bool open_record(struct perf_stream *stream, struct bytes record)
{
    struct cursor in = cursor_over(record);
    uint32_t kind = (uint32_t)cursor_u64(&in);
    if (kind == PERF_KIND_TRACING_DATA || kind == PERF_KIND_HARDWARE_TRACE) {
        uint64_t size = kind == PERF_KIND_TRACING_DATA ? cursor_u32(&in) : cursor_u64(&in);
        if (size > readable_end(stream) - stream->offset)
            health_note_ending(stream->health, ENDING_CUT, stream->record_offset);
        stream->offset += min_u64(size, readable_end(stream) - stream->offset);
        return false;
    }
    if (kind != PERF_KIND_COMPRESSED && kind != PERF_KIND_COMPRESSED_PADDED)
        return true;
    uint64_t size = kind == PERF_KIND_COMPRESSED ? UINT64_MAX : cursor_u64(&in);
    stream->packed = cursor_bytes(&in, min_u64(size, cursor_left(&in)));
    stream->may_unpack_more = stream->packed.size > 0 && !stream->has_lost_unpacking;
    return false;
}

enum read_status perf_stream_next(struct perf_stream *stream, struct bytes *record, struct error *error)
{
    while (!take_unpacked(stream, record)) {
        struct bytes ahead;
        if (stream->may_unpack_more) {
            if (!unpack_more(stream, error))
                return READ_FAILED;
            continue;
        }
        if (!look_ahead(stream, &ahead, error))
            return READ_FAILED;
        if (ahead.size == 0) {
            if (stream->health->ending == ENDING_CLOSED &&
                (stream->end > stream->source->size || stream->unpacked_at < stream->unpacked.size))
                health_note_ending(stream->health, ENDING_CUT, readable_end(stream));
            return READ_END;
        }
        stream->record_offset = stream->offset;
        bool has_header = ahead.size >= PERF_RECORD_HEADER_SIZE;
        if (has_header && !is_plausible(ahead.data)) {
            if (!skip_damage(stream, error))
                return READ_FAILED;
            continue;
        }
        bool is_whole = has_header && perf_record_size(ahead.data) <= ahead.size;
        if (!is_whole)
            health_note_ending(stream->health, ENDING_CUT, stream->offset);
        *record = (struct bytes){ahead.data, is_whole ? perf_record_size(ahead.data) : ahead.size};
        stream->offset += record->size;
        /* A compressed record that is cut off can still hold whole ones. */
        if (open_record(stream, *record) && is_whole)
            break;
    }
    return READ_EVENT;
}

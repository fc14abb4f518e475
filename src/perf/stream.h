/* The records of a perf.data file in the order that they were written, with the compressed ones unpacked. */
#ifndef JITSTACK_PERF_STREAM_H
#define JITSTACK_PERF_STREAM_H

#include "event/reader.h"
#include "os/source.h"

/* The records that the perf program adds to the kernel's. */
enum {
    PERF_KIND_ATTRIBUTES = 64,
    PERF_KIND_TRACING_DATA = 66,
    PERF_KIND_BUILD_ID = 67,
    PERF_KIND_END_OF_ROUND = 68,
    PERF_KIND_HARDWARE_TRACE = 71,
    PERF_KIND_FEATURE = 80,
    PERF_KIND_COMPRESSED = 81,
    PERF_KIND_COMPRESSED_PADDED = 83,
};

/* Zero it and set the first four members. */
struct perf_stream {
    const struct source *source;
    uint64_t offset; /* of the next record */
    uint64_t end;    /* by the header, so it can be past the source's */
    struct file_health *health;

    uint64_t record_offset; /* of the last record, or of the compressed one that held it */
    struct buffer window;
    uint64_t window_offset;

    struct ZSTD_DCtx_s *unpacker;
    struct bytes packed; /* in the window */
    struct buffer unpacked;
    size_t unpacked_at;
    uint64_t unpacked_total;
    bool may_unpack_more;
    bool has_lost_unpacking;
};

void perf_stream_deinit(struct perf_stream *stream);

/* The record has its header, and holds until the next call. */
enum read_status perf_stream_next(struct perf_stream *stream, struct bytes *record, struct error *error);

#endif

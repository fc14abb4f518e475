/* Splits an EventPipe file into its header and blocks, and judges how it ends. */
#ifndef JITSTACK_NETTRACE_BLOCKS_H
#define JITSTACK_NETTRACE_BLOCKS_H

#include "base/buffer.h"
#include "event/reader.h"
#include "nettrace/block_search.h"
#include "nettrace/layout.h"
#include "os/source.h"

struct block {
    enum block_kind kind;
    struct bytes content;
    uint64_t offset; /* of the content */
    bool is_cut;
};

struct block_reader {
    const struct source *source;
    uint32_t version;
    uint64_t offset;
    uint64_t data_end; /* only zeros follow */
    bool has_ended;
    struct buffer content; /* the bytes that were read last */
    uint64_t content_offset;

    /* Format 6: */
    uint64_t first_block;
    uint64_t unknown_since; /* where the latest run of unknown blocks began, or 0 */
    struct block_search search;
    bool is_at_gap;
    bool has_met_gap;
    uint8_t gap_sequence_point[16];
};

bool nettrace_recognizes(struct bytes first_bytes);

/* Reads the file's header. Call block_reader_deinit also after a failure. */
bool block_reader_init(struct block_reader *blocks, const struct source *source, struct trace_header *header,
                       struct error *error);
void block_reader_deinit(struct block_reader *blocks);

/* READ_EVENT stands for a block, which holds until the next call. In format 6, skipped bytes are given as a
 * sequence point that drops every definition that they may have replaced. */
enum read_status block_reader_next(struct block_reader *blocks, struct block *block,
                                   struct file_health *health, struct error *error);

/* A string of format 6. */
static inline struct bytes cursor_counted(struct cursor *in)
{
    return cursor_bytes(in, cursor_varuint(in));
}

#endif

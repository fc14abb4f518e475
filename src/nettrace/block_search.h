/* Finds damaged block headers in format 6, and the blocks after them. The format has no marks, and a header
 * is only a size and a kind, but an event block is unmistakable: its rows fill it exactly, and their times
 * lie between the two in its head.
 *
 * A header is believed if the sizes lead from it to the head of an event block, or to the end of the file. If
 * they do not, the next sound event block is searched for, and from there, backwards, the sound blocks that
 * end exactly where their successors begin. Reading goes on at the first of these. Until then, only blocks
 * that are sound themselves are believed.
 *
 * Work that may be repeated is paid from an allowance in proportion to the file, so the time is linear.
 * Once that is spent, nothing more is found. */
#ifndef JITSTACK_NETTRACE_BLOCK_SEARCH_H
#define JITSTACK_NETTRACE_BLOCK_SEARCH_H

#include "base/cursor.h"
#include "nettrace/layout.h"
#include "os/source.h"

enum {
    BLOCK_HEADER_SIZE = 4,
    MAX_NUMBERED_BLOCK_SIZE = 0xffffff,
};

struct block_header {
    enum block_kind kind;
    uint32_t size;
};

static inline struct block_header block_header_at(const uint8_t *bytes)
{
    return (struct block_header){bytes[3] <= BLOCK_LABELS ? (enum block_kind)bytes[3] : BLOCK_UNKNOWN,
                                 load_u32(bytes) & MAX_NUMBERED_BLOCK_SIZE};
}

struct block_search {
    const struct source *source;
    uint64_t data_end;
    uint64_t believed_until;
    uint64_t resume_at; /* the block that was found */
    uint64_t allowance; /* in bytes */
    struct buffer content;
};

enum header_verdict {
    HEADER_BELIEVED, /* also if no event block is found after it, so that nothing speaks against it */
    HEADER_DAMAGED,  /* go on at `resume_at` */
    HEADER_UNREADABLE,
};

/* What is left of a block whose header or end is damaged. It holds until the next call. */
struct block_remains {
    enum block_kind kind;
    struct bytes content; /* may be empty */
};

/* The source must not be live. Only zeros follow `data_end`. */
void block_search_init(struct block_search *search, const struct source *source, uint64_t data_end);
void block_search_deinit(struct block_search *search);

/* Call it for each header in turn. Fills `remains` for HEADER_DAMAGED. */
enum header_verdict block_search_judge(struct block_search *search, uint64_t offset,
                                       struct block_remains *remains, struct error *error);

#endif

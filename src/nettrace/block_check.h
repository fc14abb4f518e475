/* Tells whether bytes are the content of a block of format 6. Stricter than reading, because its job is to
 * tell blocks from garbage. */
#ifndef JITSTACK_NETTRACE_BLOCK_CHECK_H
#define JITSTACK_NETTRACE_BLOCK_CHECK_H

#include "base/base.h"
#include "nettrace/layout.h"

enum {
    EVENT_BLOCK_HEAD_SIZE = 20
};

struct block_check {
    bool is_sound; /* its rows fill it exactly */
    /* The start that can be read on its own. It leaves out the row before a bad one, in which the damage may
     * have begun. */
    size_t usable_size;
};

struct block_check check_block(enum block_kind kind, struct bytes content);

/* Looks only at the first EVENT_BLOCK_HEAD_SIZE bytes. */
bool begins_like_event_block(struct bytes content);

#endif

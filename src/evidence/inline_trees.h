/* The inline trees of a trace, and the module and token of each method in them. Ids are reused after a
 * collectible unload, so an id of which the events say two things counts as unknown. */
#ifndef JITSTACK_EVIDENCE_INLINE_TREES_H
#define JITSTACK_EVIDENCE_INLINE_TREES_H

#include "base/buffer.h"
#include "base/intern.h"
#include "decode/clr_inlines.h"

struct kept_details {
    struct method_details details;
    bool is_contested;
};

struct kept_chunk {
    int64_t time;
    uint32_t data; /* in `payloads`; NO_ID if its tree is of no use */
    bool is_last;
};

/* A zeroed one is empty. */
struct inline_trees {
    struct intern method_keys;
    VECTOR(struct kept_details) methods; /* by the ids of `method_keys` */
    struct intern chunk_keys;
    VECTOR(struct kept_chunk) chunks; /* by the ids of `chunk_keys` */
    struct intern payloads;
};

struct compiled_method {
    uint32_t pid;
    uint64_t method_id;
    uint64_t code_version;
};

void inline_trees_deinit(struct inline_trees *trees);
/* Ignores other events. */
bool inline_trees_add_event(struct inline_trees *trees, const struct event *event);

/* False if it has no whole tree with an inlinee, or if `joined` has failed. The tree borrows `joined`, whose
 * content is replaced. `*time` is when it was sent. */
bool inline_trees_find(const struct inline_trees *trees, struct compiled_method method, struct buffer *joined,
                       struct inline_tree *tree, int64_t *time);
/* NULL if it is unknown. */
const struct method_details *inline_trees_method(const struct inline_trees *trees, uint32_t pid,
                                                 uint64_t method_id);

static inline bool has_inline_trees(const struct inline_trees *trees)
{
    return trees->chunks.count > 0;
}

#endif

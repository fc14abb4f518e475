/* The frames, stacks and threads of one pass over a trace, which all of that pass's profiles share. */
#ifndef JITSTACK_MODEL_STACK_TABLE_H
#define JITSTACK_MODEL_STACK_TABLE_H

#include "model/stack_tree.h"
#include "model/timeline.h"

/* Texts are ids in the table's texts, and NO_ID stands for whatever is not known or was not asked for. */
struct frame {
    uint32_t body;
    uint32_t image;
    uint32_t
        offset;     /* from the start of the body, or of an inlined method's IL, if the table keeps offsets */
    uint32_t label; /* the text of a frame that is no code, such as an allocation's type */
    enum grade grade;
    enum cause cause;

    /* Once frames are named: */
    uint32_t name;   /* in the table's names, as reports show it; many frames can share one */
    uint32_t method; /* the same without version, IL offset and line */
    uint32_t module;
    uint32_t file; /* the source file's path, as it was compiled */
    uint32_t line;
    uint32_t il_offset;
    enum tier tier;
    uint32_t rejit;        /* 0 unless a profiler supplied its IL; known with any of the three details */
    bool may_be_rewritten; /* its IL offset may be in that IL */
    bool has_module;
    bool is_inlined; /* known from the start */
};

struct stack_thread {
    uint64_t tid;
    uint32_t process;
};

/* The distinct places in optimized code that the stacks have, and what is inlined at each. */
struct inlined_sites {
    struct intern keys;  /* each a struct inline_site */
    VECTOR(size_t) ends; /* by the ids of `keys`: where its frames end */
    VECTOR(struct inlined_frame) frames;
    uint64_t contradicted; /* these three as in struct inline_chain */
    uint64_t unchecked;
    uint32_t missing_module;
    bool has_missing_module;
};

/* Zero it and set the first three members. */
struct stack_table {
    const struct timeline *timeline;
    bool keeps_offsets;
    bool is_only_physical; /* it gets no inlined frames */

    VECTOR(struct frame) frames;
    VECTOR(uint32_t) exact_frames; /* by body: its frame of exact grade without an offset, or NO_ID */
    struct intern other_keys;
    VECTOR(uint32_t) other_frames; /* by id in other_keys */
    struct intern names;
    struct intern texts;
    struct stack_tree tree;
    VECTOR(struct stack_thread) threads;
    struct id_map tid_ids;
    struct id_map thread_ids;
    struct inlined_sites inlined;
};

void stack_table_deinit(struct stack_table *table);

/* These four add what is new, and give NO_ID when out of memory. */
uint32_t stack_table_frame(struct stack_table *table, const struct resolution *resolution, uint64_t address);
uint32_t stack_table_inlined_frame(struct stack_table *table, struct inlined_frame inlined, enum grade grade);
uint32_t stack_table_label(struct stack_table *table, struct bytes text);
uint32_t stack_table_thread(struct stack_table *table, uint32_t process, uint64_t tid);

/* Points at the frames that stand for `*frame`, outermost first, and gives their count. */
typedef size_t frame_expander(void *context, const uint32_t *frame, const uint32_t **replacements);

/* Adds each stack again with its frames replaced. Gives a new array with each old node's new node, or NULL.
 */
uint32_t *stack_table_rewrite(struct stack_table *table, frame_expander *expand, void *context);

static inline const struct frame *node_frame(const struct stack_table *table, uint32_t node)
{
    return &table->frames.items[table->tree.nodes.items[node].frame];
}

static inline uint32_t node_parent(const struct stack_table *table, uint32_t node)
{
    return table->tree.nodes.items[node].parent;
}

#endif

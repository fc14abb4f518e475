/* Cost by thread and stack. Its size follows the distinct stacks, not the samples. */
#ifndef JITSTACK_MODEL_PROFILE_H
#define JITSTACK_MODEL_PROFILE_H

#include "model/stack_tree.h"
#include "model/timeline.h"

enum metric {
    METRIC_SAMPLES,
    METRIC_TIME, /* in nanoseconds */
    METRIC_EVENTS,
    METRIC_ALLOCATIONS, /* in bytes */
    METRIC_EXCEPTIONS,
    METRIC_CONTENTION, /* in nanoseconds */
};

/* Texts are ids in profile.texts, and NO_ID stands for whatever is not known or was not asked for. */
struct frame {
    uint32_t body;
    uint32_t image;
    uint32_t offset; /* from the start of the body, if the profile keeps offsets */
    uint32_t label;  /* the text of a frame that is no code, such as an allocation's type */
    enum grade grade;
    enum cause cause;

    /* Once frames are named: */
    uint32_t name;   /* in profile.names, as reports show it; many frames can share one */
    uint32_t method; /* the same without version, IL offset and line */
    uint32_t module;
    uint32_t file; /* the source file's path, as it was compiled */
    uint32_t line;
    uint32_t il_offset;
    enum tier tier;
    uint32_t rejit;        /* 0 unless a profiler supplied its IL; known with any of the three details */
    bool may_be_rewritten; /* its IL offset may be in that IL */
    bool has_module;
};

enum stack_shape {
    STACK_WHOLE,
    STACK_CUT,          /* the runtime kept only the frames nearest the leaf */
    STACK_ADDRESS_ONLY, /* a sample with no stack; the one frame is its own address */
};

struct profile_thread {
    uint64_t tid;
    uint32_t process;
    uint32_t last_row;
};

struct profile_row {
    uint32_t thread;
    uint32_t node;
    enum stack_shape shape;
    uint64_t count; /* of samples or events */
    uint64_t weight;
};

/* One sample, or one event of the metric. */
struct profile_sample {
    int64_t time;
    uint64_t weight;
    uint32_t thread;
    uint32_t row;
};

enum marker_kind {
    MARKER_GC,
    MARKER_JIT,
    MARKER_EXCEPTION,
    MARKER_RUNDOWN,
    MARKER_LOSS, /* events are missing */
};

/* Something that a timeline shows beside the samples. */
struct marker {
    enum marker_kind kind;
    int64_t start;
    int64_t end;      /* equal to the start for an instant */
    uint32_t process; /* NO_ID if it concerns all */
    uint32_t text;    /* in profile.texts, or NO_ID: the generation and reason, the method, the type */
    uint64_t tid;     /* 0 if it concerns the whole process */
};

/* A kind of event, and how many of those that the filter selects have a stack. */
struct stacked_kind {
    uint32_t provider; /* in profile.texts, like the name */
    uint32_t name;
    uint32_t id;
    uint64_t count;
};

struct frame_counts {
    uint64_t total;
    uint64_t exact;
    uint64_t inferred;
    uint64_t module_only;
    uint64_t unknown;
    uint64_t by_cause[CAUSE_COUNT];
};

struct profile {
    const struct timeline *timeline;
    enum metric metric;
    bool keeps_order;
    bool keeps_offsets;
    bool has_stacks;
    bool lists_kinds;
    bool is_of_chosen_events;
    struct time_span span; /* the filter's */
    uint64_t count;
    uint64_t weight;
    uint64_t filtered_out;
    uint64_t idle_samples;     /* of an idle processor; not in the profile */
    uint64_t orphan_stacks;    /* stack records whose event is missing */
    uint64_t partial_stacks;   /* a cached half was never defined, or a user half never came */
    uint64_t unfinished_waits; /* for a lock, whose end is not in the trace; not in the profile */
    uint64_t markers_left_out; /* to bound memory */
    unsigned metrics_in_trace; /* a bit for each metric that has something, whatever the filter */

    struct frame_counts frame_counts; /* once frames are named */

    VECTOR(struct frame) frames;
    struct intern frame_ids;

    struct intern names;
    struct intern texts;
    struct stack_tree tree;
    VECTOR(struct profile_thread) threads;
    struct id_map tid_ids;
    struct id_map thread_ids;
    VECTOR(struct profile_row) rows;
    struct id_map row_ids;
    VECTOR(struct profile_sample) samples;     /* only if keeps_order; not strictly in time order */
    VECTOR(struct marker) markers;             /* only if keeps_order; in the order of their starts */
    VECTOR(struct stacked_kind) stacked_kinds; /* only if lists_kinds */
    uint64_t of_unlisted_kinds;                /* events with a stack, in a trace of too many kinds */
};

void profile_deinit(struct profile *profile);

/* These three give NO_ID when out of memory. */
uint32_t profile_frame(struct profile *profile, const struct resolution *resolution, uint64_t address);
uint32_t profile_label_frame(struct profile *profile, struct bytes text);
uint32_t profile_thread(struct profile *profile, uint32_t process, uint64_t tid);

/* Adds the row's count and weight. */
bool profile_add(struct profile *profile, struct profile_row row, int64_t time);

/* One more sample, of weight 1, in a profile that keeps no order. */
static inline void profile_count_again(struct profile *profile, uint32_t row)
{
    profile->rows.items[row].count++;
    profile->rows.items[row].weight++;
    profile->count++;
    profile->weight++;
}

/* The row's stack as it was recorded. A sample's own address stands in only if no sample has a stack. */
uint32_t profile_recorded_stack(const struct profile *profile, const struct profile_row *row);

/* Adds the frames of the row's recorded stack, once for each of its samples. */
void profile_count_frames(const struct profile *profile, const struct profile_row *row,
                          struct frame_counts *counts);

/* Sets frame_counts to the sum for all rows. */
bool profile_count_all_frames(struct profile *profile);

static inline bool metric_is_of_samples(enum metric metric)
{
    return metric == METRIC_SAMPLES || metric == METRIC_TIME;
}

static inline bool metric_is_time(enum metric metric)
{
    return metric == METRIC_TIME || metric == METRIC_CONTENTION;
}

static inline const struct frame *profile_node_frame(const struct profile *profile, uint32_t node)
{
    return &profile->frames.items[profile->tree.nodes.items[node].frame];
}

static inline uint32_t profile_node_parent(const struct profile *profile, uint32_t node)
{
    return profile->tree.nodes.items[node].parent;
}

#endif

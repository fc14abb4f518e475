/* Cost by thread and stack. Its size follows the distinct stacks, not the samples. */
#ifndef JITSTACK_MODEL_PROFILE_H
#define JITSTACK_MODEL_PROFILE_H

#include "model/metric.h"
#include "model/request_table.h"
#include "model/runtime_summary.h"
#include "model/stack_table.h"

enum stack_shape {
    STACK_WHOLE,
    STACK_CUT,          /* it has only the frames nearest the leaf */
    STACK_ADDRESS_ONLY, /* a sample with no stack; the one frame is its own address */
};

struct profile_row {
    uint32_t thread;
    uint32_t node;
    enum stack_shape shape;
    uint32_t route; /* of the request that it is in; a profile's own rows have none */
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
    uint32_t text; /* in the stack table's texts, or NO_ID: the generation and reason, the method, the type */
    uint64_t tid;  /* 0 if it concerns the whole process */
};

struct process_pause {
    uint32_t process;
    struct gc_pause pause;
};

/* A kind of event, and how many of those that the filter selects have a stack. */
struct stacked_kind {
    uint32_t provider; /* in the stack table's texts, like the name */
    uint32_t name;
    uint32_t id;
    uint64_t count;
};

/* The awaits of one logical stack. */
struct await_site {
    uint32_t node;  /* its leaf is the async method */
    uint64_t count; /* of those that ended, like the next two */
    uint64_t ns;
    uint64_t longest_ns;
    uint64_t own_ns;              /* of all, while no await that is nested in them was pending */
    uint64_t pending_count;       /* at the end of the trace, with none nested in them */
    int64_t oldest_pending;       /* INT64_MAX if there is none */
    int64_t oldest_pending_until; /* when its process was last seen */
};

struct frame_counts {
    uint64_t total;
    uint64_t exact;
    uint64_t inferred;
    uint64_t module_only;
    uint64_t unknown;
    uint64_t named_native; /* among the exact and the inferred; the unnamed ones have CAUSE_NATIVE */
    uint64_t inferred_native;
    uint64_t by_cause[CAUSE_COUNT];
};

/* The stacks that did not reach a metric whole. */
struct stack_faults {
    uint64_t orphaned; /* a stack record's event is missing */
    uint64_t partial;  /* a cached half was never defined, or a user half never came */
};

struct profile {
    struct stack_table *stacks; /* not its own */
    const struct metric_info *metric;
    bool keeps_order;
    bool has_stacks;
    bool is_async; /* stacks are under their logical callers; cleared if the trace has no task events */
    bool lists_kinds;
    bool sums_up_runtime;
    bool follows_threads; /* only for a metric of thread states */
    bool is_of_chosen_events;
    bool is_filtered;
    const bool *takes_process; /* for each of the timeline's; not its own; NULL if the filter picks threads */
    struct request_choice request_choice; /* whose texts hold only during the pass */
    struct time_span span;                /* the filter's */
    int64_t instant; /* at which `times` notes what each thread is doing; INT64_MAX for the end */
    uint64_t count;
    uint64_t weight;
    uint64_t filtered_out;
    struct stack_faults stack_faults;
    uint64_t estimated_ns;     /* of the weight: running time that the threads' clocks did not measure */
    uint64_t unfinished_waits; /* whose end is not in the trace; only thread states count their time */
    uint64_t markers_left_out; /* to bound memory */

    struct frame_counts frame_counts; /* once frames are named */

    const char *narrowed_by; /* such as `--focus "Load"`, escaped; NULL if every stack is kept */
    uint64_t left_out;       /* the weight of the others */
    bool is_only_user_code;

    VECTOR(struct profile_row) rows;
    struct id_map row_ids;
    VECTOR(uint32_t) last_rows;                /* by thread */
    VECTOR(struct profile_sample) samples;     /* only if keeps_order; not strictly in time order */
    VECTOR(struct marker) markers;             /* only if keeps_order; in the order of their starts */
    VECTOR(struct stacked_kind) stacked_kinds; /* only if lists_kinds */
    uint64_t of_unlisted_kinds;                /* events with a stack, in a trace of too many kinds */
    VECTOR(struct runtime_summary) runtimes; /* only if sums_up_runtime; of the processes with such events */
    VECTOR(struct process_pause) gc_pauses;  /* only if that keeps_order, or has slices; not in time order */
    VECTOR(struct await_site) awaits;        /* only if is_async */
    struct thread_times *times;              /* only if follows_threads */
    struct state_slices *slices;             /* only if keeps_order, and for a metric of thread states */
    struct request_table *requests;          /* only if request_choice asks for something */
};

void profile_deinit(struct profile *profile);

/* The rarer parts of profile_add. The first adds a row that is new, and gives NO_ID when out of memory. */
uint32_t profile_find_row(struct profile *profile, uint32_t thread, uint32_t node, enum stack_shape shape);
bool profile_keep_sample(struct profile *profile, int64_t time, uint64_t weight, uint32_t row);

/* Adds the row's count and weight. It is inline because it runs for every sample. */
static inline bool profile_add(struct profile *profile, struct profile_row row, int64_t time)
{
    if (profile->requests) {
        if (!request_table_takes(profile->requests, row.route))
            return true;
        if (!request_table_add_cost(profile->requests,
                                    (struct route_cost){row.route, row.node, row.weight, 0}))
            return false;
    }
    /* A thread that waits has the same stack again and again. */
    uint32_t id = row.thread < profile->last_rows.count ? profile->last_rows.items[row.thread] : NO_ID;
    if (id == NO_ID || profile->rows.items[id].node != row.node || profile->rows.items[id].shape != row.shape)
        id = profile_find_row(profile, row.thread, row.node, row.shape);
    if (id == NO_ID)
        return false;
    row.weight = min_u64(row.weight, INT64_MAX - profile->weight); /* so that no sum of weights overflows */
    profile->rows.items[id].count += row.count;
    profile->rows.items[id].weight += row.weight;
    profile->count += row.count;
    profile->weight += row.weight;
    return !profile->keeps_order || profile_keep_sample(profile, time, row.weight, id);
}

/* Exchanges the rows and their indexes, and nothing else. */
void profile_swap_rows(struct profile *a, struct profile *b);

/* The row's stack as it was recorded. A sample's own address stands in only if no sample has a stack. */
uint32_t profile_recorded_stack(const struct profile *profile, const struct profile_row *row);

/* Adds the frames of the row's recorded stack, once for each of its samples. */
void profile_count_frames(const struct profile *profile, const struct profile_row *row,
                          struct frame_counts *counts);

/* Sets frame_counts to the sum for all rows. */
bool profile_count_all_frames(struct profile *profile);

#endif

/* Self and total cost by method name, so a method's code versions add up. A recursive method counts once a
 * stack. */
#ifndef JITSTACK_MODEL_COSTS_H
#define JITSTACK_MODEL_COSTS_H

#include "model/profile.h"

struct method_cost {
    const char *name;
    uint32_t id;
    enum grade grade; /* the worst among its frames */
    uint64_t self;
    uint64_t total;
};

struct cost_list {
    VECTOR(struct method_cost) methods;
};

/* A stack of the profile, with the weight that it has on all threads together. */
struct weighted_stack {
    uint32_t node;
    bool is_cut;
    uint64_t weight;
    uint32_t leaf; /* a method that stands in for its leaf, or NO_ID */
};

/* The cost of an unnamed leaf under one caller, which is listed as a method of its own. */
struct unnamed_share {
    uint32_t name;   /* the leaf's, in the profile's names, like the next */
    uint32_t caller; /* NO_ID if it has none */
    uint32_t thread; /* NO_ID unless it is of one thread */
    uint32_t text;   /* in `share_texts` */
};

struct costs {
    const struct profile *profile;
    VECTOR(struct weighted_stack) stacks;
    struct method_cost *by_id; /* the profile's names, `shares`, and stand-ins for cut and missing stacks */
    struct intern share_keys;
    struct intern share_texts;
    VECTOR(struct unnamed_share) shares;
    size_t count;
    bool *is_hidden;
    uint32_t *name_by_frame; /* a copy that is small enough for the processor's cache */
    uint64_t cut_weight;
    uint64_t moved_weight; /* the self cost that went from hidden helpers to their callers */
};

enum relation {
    RELATION_CALLERS,
    RELATION_CALLEES,
};

/* Unless `is_raw`, the runtime's GC poll helpers are hidden: the sampler stops threads in them, so their cost
 * is their caller's. So are its helpers that throw, for the metric of exceptions. Call costs_deinit also
 * after a failure. */
bool costs_init(struct costs *costs, const struct profile *profile, bool is_raw);
/* The same, but a leaf without name or module goes by its caller, if that has a name. Such a leaf is often
 * the stub of a call into native code, and one row of them all says nothing. One in a stripped runtime goes
 * by what the runtime was doing, or else by the method that called it, or else by its thread. */
bool costs_init_splitting_unnamed(struct costs *costs, const struct profile *profile);
/* NULL for any other method. */
const struct unnamed_share *costs_unnamed_share(const struct costs *costs, uint32_t method);
/* Whether it is a frame by which `collect` says what the runtime is doing. */
bool is_runtime_activity(const char *name);
void costs_deinit(struct costs *costs);

/* The methods that have a cost, most expensive first. What follows the first `most` may be incomplete. */
bool costs_rank(const struct costs *costs, bool by_total, size_t most, struct cost_list *list);

/* The method's callers or callees, each with the cost of those calls as its total, most expensive first. */
bool costs_related(const struct costs *costs, uint32_t method, enum relation relation,
                   struct cost_list *list);

struct method_path {
    VECTOR(uint32_t) ids;
};

/* The stack's methods, from its root to its leaf. */
bool costs_path(const struct costs *costs, const struct weighted_stack *stack, struct method_path *path);

/* To follow "stacks". */
static inline const char *cut_stacks_text(const struct profile *profile)
{
    return profile->stacks->timeline->has_linux_samples ? "that could not be unwound to their start"
                                                        : "cut at the runtime's 100 frames";
}

#endif

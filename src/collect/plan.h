/* Turns what a user asks for into sessions.
 *
 * The events that name code share the main session with the samples: sessions are flushed at different
 * moments, so apart they would leave a killed process's last samples unnamed. Those events need the verbose
 * level, so the runtime's other events, if they are wanted at a lower one, get a session of their own. So do
 * the rundowns, which then cannot overflow the main buffer. */
#ifndef JITSTACK_COLLECT_PLAN_H
#define JITSTACK_COLLECT_PLAN_H

#include "base/arena.h"
#include "collect/profiles.h"
#include "collect/status.h"
#include "event/event.h"

enum {
    NOT_CHOSEN = -1
};

enum {
    DEFAULT_SAMPLE_RATE = 1000,
    MAX_SAMPLE_RATE = 10000,
};

struct collect_choice {
    const char *profiles; /* these four are NULL if not given */
    const char *providers;
    const char *clr_events;
    const char *clr_level;
    uint32_t buffer_megabytes; /* 0 is the default */
    int sampling;              /* 0, 1 or NOT_CHOSEN */
    int rundown;               /* bits of enum rundown_times, or NOT_CHOSEN */
    enum sampler sampler;      /* SAMPLER_NONE takes the best that is allowed */
    uint32_t rate;             /* 0 is the default */
};

/* In the order that they are started and stopped. The first to enable the runtime's provider makes the target
 * build its event descriptions by reflection, which the sampler should not see. */
enum session_kind {
    SESSION_RUNTIME,
    SESSION_MAIN,
    SESSION_END_RUNDOWN,
    SESSION_SNAPSHOT,
    SESSION_STACKS, /* a few rounds of the runtime's sampler, for threads that the kernel's never sees */
    SESSION_KIND_COUNT
};

struct collect_plan {
    struct session_request sessions[SESSION_KIND_COUNT]; /* one that is not needed has no providers */
    bool has_names;
    enum sampler sampler; /* the runtime's, until collect_plan_use_kernel */
    bool tries_kernel;
    bool needs_kernel;
    bool needs_events; /* of the runtime: more is asked for than the default */
    uint32_t rate;
    bool is_rate_fixed;
    unsigned verbose;                /* bits of enum verbose_events, which come with the names */
    struct provider_request runtime; /* as the user wants it; without a name if not at all */
    enum session_kind runtime_session;
    struct arena storage;
};

/* Call collect_plan_deinit also after a failure. */
bool collect_plan_make(struct collect_plan *plan, const struct collect_choice *choice, struct error *error);
void collect_plan_deinit(struct collect_plan *plan);
/* Once the kernel has agreed to sample. */
bool collect_plan_use_kernel(struct collect_plan *plan);
/* False for what was not asked for, and for what another session gives too. */
bool collect_plan_keeps(const struct collect_plan *plan, enum session_kind kind, const struct event *event);

#endif

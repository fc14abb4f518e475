/* Finds, in one process's events and processor time, what the user wants a window saved for. */
#ifndef JITSTACK_COLLECT_TRIGGER_RULES_H
#define JITSTACK_COLLECT_TRIGGER_RULES_H

#include "base/text.h"
#include "collect/plan.h"
#include "event/clock.h"
#include "model/exit_cause.h"
#include "model/trigger.h"

/* Each is 0 or NULL if it is not wanted. */
struct trigger_choice {
    const char *exception_types; /* between commas; each with or without its namespace, or "*" */
    double gc_pause_seconds;
    double stall_seconds;
    double cpu_percent; /* of one processor */
    double cpu_seconds; /* over which that is measured; 0 is the default */
};

enum {
    CPU_READINGS = 10
};

struct cpu_reading {
    double at;
    double used;
};

struct pool_stall {
    bool is_under_way;
    bool saw_progress; /* since the last thread was added */
    int64_t from;
    int64_t last_addition;
    uint32_t workers;
};

struct trigger_rules {
    struct trigger_choice choice;
    struct text_converter converter;
    struct buffer text;
    bool is_paused;
    int64_t paused_at;
    uint64_t other_suspender; /* a thread that has suspended the runtime, not for a GC; or NO_TID */
    uint64_t losses_at_pause;
    struct pool_stall stall;
    struct cpu_reading cpu[CPU_READINGS + 1]; /* the oldest first */
    size_t cpu_count;
    struct trigger found[TRIGGER_KIND_COUNT]; /* the first of each kind, until the caller clears it */
};

static inline bool trigger_choice_is_set(const struct trigger_choice *choice)
{
    return choice->exception_types || choice->gc_pause_seconds > 0 || choice->stall_seconds > 0 ||
           choice->cpu_percent > 0;
}

/* Fails if the plan leaves out events that a rule needs. Call trigger_rules_deinit also after a failure. */
bool trigger_rules_init(struct trigger_rules *rules, const struct trigger_choice *choice,
                        const struct collect_plan *plan, struct error *error);
void trigger_rules_deinit(struct trigger_rules *rules);
/* For each event that is written, in time order. `losses` rises when events are lost. */
bool trigger_rules_see(struct trigger_rules *rules, const struct event *event,
                       const struct trace_clock *clock, uint64_t losses);
/* A runtime that dies of an exception seldom lives to send the event of that throw. */
void trigger_rules_see_exit(struct trigger_rules *rules, const struct exit_cause *cause, int64_t time);
/* Call it about ten times a second. What it finds has no time yet. */
void trigger_rules_see_cpu(struct trigger_rules *rules, struct cpu_reading reading);

#endif

/* The process to record: found, awaited or started. */
#ifndef JITSTACK_COLLECT_TARGET_H
#define JITSTACK_COLLECT_TARGET_H

#include "collect/aot_process.h"
#include "collect/death_watch.h"
#include "collect/launch.h"
#include "decode/recorded_run.h"
#include "os/exit_messages.h"

#include <stdatomic.h>

/* Of a tree's command that is asked to end while it is recorded. */
struct tree_shutdown {
    atomic_bool is_coming;
    _Atomic double signalled_at; /* in steady seconds; 0 until then */
};

/* What is known of a process that is recorded as one of a tree. */
struct tree_place {
    uint32_t parent_pid; /* these two as in recorded_origin */
    uint32_t ancestor_pid;
    int connection;                  /* that it has made to the tree's port, or NO_CHANNEL */
    bool is_suspended;               /* until it is resumed over that */
    struct error_tap errors;         /* of the tree's command */
    _Atomic uint64_t *taken_message; /* for its death_watch */
    struct tree_shutdown *shutdown;
    atomic_bool *is_ready_for_signal; /* which the recorder sets once that is coming */
};

/* Exactly one is set. */
struct target_choice {
    uint32_t pid;
    const char *name;
    const char *port; /* PATH[,connect|listen] */
    const char *const *command;
    const char *setting; /* NAME=VALUE or NULL; this and the next two are for the command */
    enum child_io io;
    double grace;
    const struct tree_place *place; /* or NULL; it goes with a pid */
};

struct target {
    struct endpoint endpoint;
    struct launch launch;
    struct aot_search aot_search;
    struct buffer name;
    uint32_t own_pid; /* in its own namespace */
    const struct tree_place *place;
    struct recorded_origin origin;
    struct exit_messages exit_messages;
    struct death_watch death;
    bool is_new; /* it was started here and has run no code yet */
};

/* Call target_deinit also after a failure. */
bool target_init(struct target *target, const struct target_choice *choice, struct waiter waiter,
                 struct error *error);
/* Looks once more for a runtime that is to connect to us, and sets `*has_arrived`. */
bool target_check_arrival(struct target *target, bool *has_arrived, struct error *error);
/* Call it once a command has been answered. */
bool target_identify(struct target *target);
/* Also kills a command that still runs. */
void target_deinit(struct target *target);

#endif

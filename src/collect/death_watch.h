/* Gathers the evidence of what ends the target: its status, the OOM killer's count, and its runtime's last
 * words. No other output of the target is kept. */
#ifndef JITSTACK_COLLECT_DEATH_WATCH_H
#define JITSTACK_COLLECT_DEATH_WATCH_H

#include "base/text.h"
#include "collect/death_message.h"
#include "os/child.h"
#include "os/exit_watch.h"

#include <stdatomic.h>

enum {
    DEATH_WATCH_SECONDS = 6
};

/* A zeroed one watches nothing. */
struct death_watch {
    struct exit_watch system;
    int error_file;                            /* the target's standard error, if it is a file */
    uint64_t error_sizes[DEATH_WATCH_SECONDS]; /* at each of its last seconds of life, the latest first */
    double last_size_at;
    double last_look;
    /* Set by the caller if other runtimes may write to the same standard error, and shared with their
     * watches: the message that one of them took last. */
    _Atomic uint64_t *taken_message;

    /* After death_watch_conclude. */
    bool has_concluded;
    struct exit_facts facts;
    struct exit_cause cause;
    struct death_message words;
};

/* `command` is what was started to run the process, or a zeroed one. */
void death_watch_start(struct death_watch *watch, uint32_t pid, const struct child *command);
/* Call it about ten times a second. */
void death_watch_look(struct death_watch *watch, const struct child *command);
/* Call it as soon as the runtime's streams have ended; `has_died` if they were cut off. It waits a second at
 * most for the process to follow. False when out of memory. */
bool death_watch_conclude(struct death_watch *watch, struct child *command, bool has_died,
                          struct text_converter *converter);
void death_watch_deinit(struct death_watch *watch);

/* Also true of a process that crashed after its runtime had ended its streams in good order. */
static inline bool death_watch_found_crash(const struct death_watch *watch)
{
    return watch->facts.is_crash || watch->cause.reason != REASON_UNKNOWN;
}

#endif

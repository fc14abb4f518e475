/* A program that this process starts. */
#ifndef JITSTACK_OS_CHILD_H
#define JITSTACK_OS_CHILD_H

#include "base/error.h"

enum child_io {
    CHILD_IO_HIDDEN, /* its output is dropped, and its input stays silent */
    CHILD_IO_SHARED,
    CHILD_IO_TO_STDERR, /* shared, except that standard output is taken */
};

/* A zeroed one was not started. */
struct child {
    uint32_t pid;
    int process; /* Windows: its handle */
    int input;   /* the silent pipe's other end */
    bool has_ended;
    int status; /* once it has: as a shell gives it */
    int signal; /* that ended it, or 0 */
};

/* `setting` is NAME=VALUE, and replaces the variable of that name. */
bool child_start(struct child *child, const char *const *words, const char *setting, enum child_io io,
                 struct error *error);
/* Runs it to its end, with its output on this process's standard error. False if it cannot be started. */
bool child_run(const char *const *words, int *status, struct error *error);
/* Does not wait. */
bool child_has_ended(struct child *child);
/* Waits that long at most, and returns whether it has ended. */
bool child_await(struct child *child, double seconds);
/* Asks it to end where the system can, kills it if it does not, and returns whether either was needed. */
bool child_end(struct child *child);

#endif

/* A program that this process starts. */
#ifndef JITSTACK_OS_CHILD_H
#define JITSTACK_OS_CHILD_H

#include "base/error.h"
#include "base/vector.h"
#include "os/error_tap.h"

enum child_io {
    CHILD_IO_HIDDEN, /* its output is dropped; it shares our input, but has a silent pipe for a terminal */
    CHILD_IO_SHARED,
    CHILD_IO_TO_STDERR, /* shared, except that standard output is taken */
};

/* A process that the child has started. */
struct descendant {
    uint32_t pid;
    uint64_t start_ticks; /* POSIX: tells it from a later process of that id */
    int process;          /* Windows: its handle */
};

/* A zeroed one was not started. */
struct child {
    uint32_t pid;
    int process;                           /* Windows: its handle */
    int job;                               /* Windows: holds it and all that it starts */
    uint32_t main_pid;                     /* see child_set_main */
    VECTOR(struct descendant) descendants; /* those that are to end with it */
    int input;                             /* the silent pipe's other end */
    struct error_tap errors;               /* not open if they are shown on a terminal or go to a file */
    bool has_ended;
    int status; /* once it has: as a shell gives it */
    int signal; /* that ended it, or 0 */
};

/* Each of the settings, which end with NULL, is NAME=VALUE and replaces the variable of that name.
 * On Linux, `held_program` can be the file that the first word stands for. The child is then stopped before
 * its first instruction, until program_hold lets it go. */
bool child_start(struct child *child, const char *const *words, const char *const *settings, enum child_io io,
                 const char *held_program, struct error *error);
/* Runs it to its end, with its output on this process's standard error. False if it cannot be started. */
bool child_run(const char *const *words, int *status, struct error *error);
/* Does not wait. */
bool child_has_ended(struct child *child);
/* Waits that long at most, and returns whether it has ended. */
bool child_await(struct child *child, double seconds);
/* Names the process that does the work: the child itself, or one behind a script. That one ends with the
 * child, even if the script has gone, but is left to end its own children. */
bool child_set_main(struct child *child, uint32_t pid);
/* Closes the silent pipe. */
void child_end_input(struct child *child);
/* Sends SIGTERM or Ctrl+Break, also to what a script is running. False if the system cannot. */
bool child_ask_to_end(struct child *child);
/* Kills the same processes, and waits for the child. */
void child_kill(struct child *child);
/* Whether the child, the main process and all that were asked to end have. Does not wait. */
bool child_all_have_ended(struct child *child);
void child_deinit(struct child *child);

#endif

/* Copies the end of a recording's file as a trace of its own, which starts at the cut. Its first events
 * restate what was so at that instant: the code, the threads' names, and what each thread was doing. */
#ifndef JITSTACK_COLLECT_WINDOW_COPY_H
#define JITSTACK_COLLECT_WINDOW_COPY_H

#include "collect/file_follower.h"
#include "collect/last_states.h"
#include "collect/names_tally.h"
#include "os/output.h"

/* The cut is at the later of the two. */
struct window_cut {
    int64_t time;
    uint64_t offset;
};

/* Zero it and set the first three members. */
struct window_copy {
    struct source *file; /* which it takes over */
    struct output *output;
    bool follows_threads; /* also after the cut */

    struct writer *writer;
    struct trace_header header; /* of the copy */
    struct file_follower follower;
    struct last_states states;
    struct names_tally names;
    uint64_t opening_size; /* of the events that restate */
    int64_t latest;        /* of the copy's events */
    struct file_health losses_before;
    struct buffer payload;
};

/* Both are false also if a write fails, with the cause in the output. The first copies all that the file has.
 */
bool window_copy_write(struct window_copy *copy, struct window_cut cut, struct error *error);
/* Goes on, once the file's size has been raised. */
bool window_copy_catch_up(struct window_copy *copy, struct error *error);
/* Also destroys the writer, unless the caller has taken it. */
void window_copy_deinit(struct window_copy *copy);
/* For an event that was held up until the window had moved past it. Moves it to the start if it tells what is
 * still so, and otherwise returns false. Any other event passes as it is. */
bool window_admits(const struct trace_clock *clock, struct event *event);

#endif

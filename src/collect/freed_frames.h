/* Cuts the stacks of waits at dynamic methods that were freed at about that time.
 *
 * A borrowed or summed stack is written for another time than it was taken at. By then the method's address
 * can belong to another one, whose name the frame would get. */
#ifndef JITSTACK_COLLECT_FREED_FRAMES_H
#define JITSTACK_COLLECT_FREED_FRAMES_H

#include "base/buffer.h"
#include "base/id_map.h"
#include "decode/clr_events.h"

/* A zeroed one is empty. Times are in nanoseconds, on the events' clock. */
struct freed_frames {
    struct id_map
        pieces; /* of the methods' addresses: until how many milliseconds after `since` they are cut */
    int64_t since;
    int64_t until; /* the last of those times */
    struct buffer payload;
};

void freed_frames_deinit(struct freed_frames *freed);
/* Call it as soon as the method's event comes. Stacks have been taken up to `now`. */
bool freed_frames_add(struct freed_frames *freed, const struct clr_event *method, int64_t now);
/* For each event before it is written. */
bool freed_frames_cut(struct freed_frames *freed, struct event *event);

#endif

/* Cuts the stacks of waits at code that was freed at about that time.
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
    int64_t until;     /* the last of those times */
    int64_t all_until; /* before that time, any address may be of freed code */
    struct buffer payload;
};

void freed_frames_deinit(struct freed_frames *freed);
/* Call it as soon as the method's event comes. Stacks have been taken up to `now`. */
bool freed_frames_add(struct freed_frames *freed, const struct clr_event *method, int64_t now);
/* The same for a collectible assembly, whose event does not say where its code was. */
void freed_frames_add_all(struct freed_frames *freed, int64_t now);
/* For each event before it is written. */
bool freed_frames_cut(struct freed_frames *freed, struct event *event);

#endif

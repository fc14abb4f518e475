/* Activity ids, by which an event tells what it is a part of. EventSource makes each from a path of numbers,
 * which starts with the path of the activity that it is nested in. */
#ifndef JITSTACK_EVENT_ACTIVITY_H
#define JITSTACK_EVENT_ACTIVITY_H

#include "event/event.h"

enum {
    MAX_ACTIVITY_DEPTH = 24
};

/* Marks a number that only counts the descendants of what is before it, because their paths did not fit. */
#define ACTIVITY_OVERFLOW ((uint64_t)1 << 32)

struct activity_path {
    uint64_t numbers[MAX_ACTIVITY_DEPTH];
    size_t count; /* 0 if the id is no path */
};

/* Zero if the event has none, like the next, which a start event has for the activity that it is in. */
struct guid event_activity(const struct event *event);
struct guid event_related_activity(const struct event *event);

bool is_no_activity(const struct guid *activity);

struct activity_path activity_path_of(const struct guid *activity, uint32_t pid);

/* Stands for the activity among those of all processes. 0 only for none. */
uint64_t activity_key(const struct guid *activity, uint32_t pid);
/* The same for the activity whose path is the first `count` numbers. */
uint64_t activity_path_key(const struct activity_path *path, size_t count, uint32_t pid);

#endif

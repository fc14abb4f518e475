/* Finds the events from before a cut that the rest of a recording still needs: those that describe code,
 * images and threads that exist at the cut. It keeps only their numbers, so they are copied in a second pass.
 */
#ifndef JITSTACK_COLLECT_LASTING_NAMES_H
#define JITSTACK_COLLECT_LASTING_NAMES_H

#include "base/id_map.h"
#include "base/vector.h"
#include "event/clock.h"
#include "event/event.h"

struct lasting_event {
    uint64_t number;
    bool awaits_il_map; /* it is a method's load, whose map is among them too */
};

/* Zero it and set the clock. */
struct lasting_names {
    const struct trace_clock *clock;
    VECTOR(struct named_thing) things;
    struct id_map by_key;
    VECTOR(struct unload_burst) bursts;
    struct id_map burst_by_thread;
    struct id_map load_by_thread; /* the thing that it last loaded */
    VECTOR(struct listed_map) listed_maps;
    struct id_map listed_map_by_method;
    struct id_map active_threads;
    bool knows_all_code; /* there was a whole rundown, or the recording began with the process */

    VECTOR(struct lasting_event) found; /* in order, once sealed */
};

void lasting_names_deinit(struct lasting_names *names);
/* For each event before the cut, numbered from 1. */
bool lasting_names_add(struct lasting_names *names, const struct event *event, uint64_t number);
/* For each event after it. */
bool lasting_names_add_later(struct lasting_names *names, const struct event *event);
bool lasting_names_seal(struct lasting_names *names);

#endif

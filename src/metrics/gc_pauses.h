/* Pairs the suspensions for a GC with their restarts.
 *
 * A pause ends where the restart begins, as in GC.GetTotalPauseDuration. The restart's own end comes much
 * later on a busy machine, because the threads that it wakes take the processor; it only stands in for a
 * missing start.
 *
 * A background GC restarts the runtime on another thread than the one that suspended it, and a nettrace is in
 * time order only within a thread. So the ends of pauses are held, and sorted a batch at a time. */
#ifndef JITSTACK_METRICS_GC_PAUSES_H
#define JITSTACK_METRICS_GC_PAUSES_H

#include "base/id_map.h"
#include "base/vector.h"
#include "event/event.h"
#include "model/time_span.h"

/* Zero it and set the first two members. */
struct pause_finder {
    void (*found)(void *context, uint32_t owner, struct time_span pause);
    void *context;
    VECTOR(struct pause_end) ends;
    uint64_t ends_read;
    struct id_map passed_over; /* by thread: why its next RestartEEStop ends no pause */
};

void pause_finder_deinit(struct pause_finder *finder);

/* For a SuspendEEStart, RestartEEStart or RestartEEStop event. `owner` stands for its process, and `losses`
 * is a count that rises whenever its file shows that events are missing. */
bool pause_finder_add(struct pause_finder *finder, const struct event *event, uint32_t owner,
                      uint64_t losses);
void pause_finder_finish(struct pause_finder *finder);

#endif

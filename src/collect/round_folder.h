/* Shrinks what the runtime's sampler sends of a process that stands still.
 *
 * The sampler visits every thread up to 1,000 times a second. A run of rounds that are exactly alike is
 * written as its last one, whose samples say how many they count for. A sample lasts until its thread's next
 * one, so times stay as they were. Of the sampler's own suspensions, one a second is kept. */
#ifndef JITSTACK_COLLECT_ROUND_FOLDER_H
#define JITSTACK_COLLECT_ROUND_FOLDER_H

#include "base/id_map.h"
#include "collect/journal.h"
#include "event/origin.h"

/* A zeroed one is empty. */
struct round_folder {
    VECTOR(struct round_sample) pattern; /* the last round that was written as it came */
    struct buffer stacks;
    struct id_map threads; /* of the pattern */
    size_t matched;        /* of its samples, by the round that is under way */
    bool is_repeating;     /* otherwise that round is making the pattern */
    uint32_t held_rounds;  /* whole ones, which are not written yet */
    int64_t written_at;    /* when the last round began that was */
    int64_t last_sample_time;
    struct event model; /* these two of any sample */
    struct event_origin origin;
    int64_t suspension_kept_at;
    bool drops_suspension;
};

void round_folder_deinit(struct round_folder *folder);
/* Both are false when out of memory. The first takes the place of journal_write. */
bool round_folder_write(struct round_folder *folder, const struct event *event, struct journal *journal);
bool round_folder_flush(struct round_folder *folder, struct journal *journal);

#endif

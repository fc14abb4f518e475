/* A short copy of an ETL's events, in time order, which spares a later pass the decompressing and merging.
 * It has their provider, id, version, time, process, thread and stack, and the start of their payload. */
#ifndef JITSTACK_STACKS_TAPE_H
#define JITSTACK_STACKS_TAPE_H

#include "base/vector.h"
#include "event/event.h"

/* A zeroed one is empty. */
struct tape {
    VECTOR(struct tape_reel) reels;
    bool is_given_up; /* it would have outgrown its bound, and holds nothing */
};

struct tape_player {
    const struct tape *tape;
    size_t next_reel;
    const uint8_t *at;
    const uint8_t *end;
    struct event event;
    struct event_type type;
};

void tape_give_up(struct tape *tape);

/* Keeps at most `payload_size` bytes of the payload. */
bool tape_add(struct tape *tape, const struct event *event, size_t payload_size);

void tape_player_init(struct tape_player *player, const struct tape *tape);

/* Sets the player's event. False after the last. */
bool tape_player_next(struct tape_player *player);

#endif

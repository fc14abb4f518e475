#include "metrics/time_spread.h"

#include <math.h>

/* How much active time the piece takes before all pieces share the rest. */
static double room_of(const struct time_piece *piece)
{
    bool is_idle_without_stack = piece->span.node == ROOT_NODE && piece->active_share == 0;
    return (double)piece_length(piece) *
           (piece->kind == STACK_WAITS || is_idle_without_stack ? piece->active_share : 1);
}

/* Takes up to `room` from `*left`, and gives the share of the room that this fills. */
static double fill(double *left, double room)
{
    double taken = fmin(*left, room);
    *left -= taken;
    return room > 0 ? taken / room : 0;
}

static int64_t round_within(double ticks, int64_t most)
{
    return ticks + 0.5 < (double)most ? (int64_t)(fmax(ticks, 0) + 0.5) : most;
}

void spread_time(struct time_piece *pieces, size_t count, struct active_time *time)
{
    double room[STACK_KIND_COUNT] = {0};
    double spare_room = 0;
    for (size_t i = 0; i < count; i++) {
        room[pieces[i].kind] += room_of(&pieces[i]);
        spare_room += (double)piece_length(&pieces[i]) - room_of(&pieces[i]);
    }
    double active = time->running + time->ready;
    double left = active;
    double filled[STACK_KIND_COUNT];
    /* The runtime's pauses leave a little over, which must not all come out of the native calls. */
    bool calls_work = active - room[STACK_WORKS] >= room[STACK_MAY_WAIT] / 2;
    if (calls_work) {
        filled[STACK_WORKS] = filled[STACK_MAY_WAIT] = fill(&left, room[STACK_WORKS] + room[STACK_MAY_WAIT]);
    } else {
        filled[STACK_WORKS] = fill(&left, room[STACK_WORKS]);
        filled[STACK_MAY_WAIT] = fill(&left, room[STACK_MAY_WAIT]);
    }
    double at_work = active - left;
    filled[STACK_WAITS] = fill(&left, room[STACK_WAITS]);
    double spare_filled = fill(&left, spare_room);
    double running_at_work = fill(&time->running, at_work);
    double running_elsewhere = fill(&time->running, active - left - at_work);
    time->ready = fmax(left - time->running, 0);

    for (struct time_piece *piece = pieces; piece < pieces + count; piece++) {
        int64_t length = piece_length(piece);
        double in_room = room_of(piece) * filled[piece->kind];
        double in_spare = ((double)length - room_of(piece)) * spare_filled;
        piece->running =
            round_within(in_room * (piece->kind == STACK_WAITS ? running_elsewhere : running_at_work) +
                             in_spare * running_elsewhere,
                         length);
        piece->ready = max_i64(round_within(in_room + in_spare, length) - piece->running, 0);
        if (calls_work && piece->kind == STACK_MAY_WAIT && piece->span.node != ROOT_NODE)
            piece->kind = STACK_WORKS;
    }
}

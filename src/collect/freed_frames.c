#include "collect/freed_frames.h"

#include "decode/kernel_sampler_events.h"
#include "event/clock.h"

enum {
    PIECE_SIZE = 16,
    MAX_METHOD_SIZE = 1 << 20,
    LONGEST_SHIFT_NS = 100000000, /* of a summed stack */
};

void freed_frames_deinit(struct freed_frames *freed)
{
    id_map_deinit(&freed->pieces);
    buffer_deinit(&freed->payload);
}

/* After seven weeks of methods being freed without a pause, all pieces count until there is one. */
static uint32_t milliseconds_at(const struct freed_frames *freed, int64_t time)
{
    return (uint32_t)min_i64(max_i64(0, time - freed->since) / NS_PER_MS, NO_ID - 1);
}

bool freed_frames_add(struct freed_frames *freed, const struct clr_event *method, int64_t now)
{
    if (freed->pieces.count == 0)
        freed->since = now;
    freed->until = now + LONGEST_SHIFT_NS;
    uint64_t size = method->start % PIECE_SIZE + min_u64(method->size, MAX_METHOD_SIZE);
    for (uint64_t i = 0; i * PIECE_SIZE < size; i++)
        if (!id_map_put(&freed->pieces, method->start / PIECE_SIZE + i, milliseconds_at(freed, freed->until)))
            return false;
    return true;
}

void freed_frames_add_all(struct freed_frames *freed, int64_t now)
{
    freed->all_until = now + LONGEST_SHIFT_NS;
}

static bool is_freed(const struct freed_frames *freed, uint64_t address, int64_t time)
{
    uint32_t until = id_map_get(&freed->pieces, address / PIECE_SIZE);
    return time < freed->all_until || (until != NO_ID && milliseconds_at(freed, time) <= until);
}

bool freed_frames_cut(struct freed_frames *freed, struct event *event)
{
    if (freed->pieces.count > 0 && event->time > freed->until)
        id_map_deinit(&freed->pieces);
    struct sampler_event told;
    if ((freed->pieces.count == 0 && event->time >= freed->all_until) ||
        !decode_sampler_event(event, &told) || !(told.flags & (SAMPLER_STACK_BORROWED | SAMPLER_SUMMED)))
        return true;
    for (uint32_t i = 0; i < event->stack.count; i++) {
        if (!is_freed(freed, raw_stack_address(&event->stack, i) - (i > 0), event->time))
            continue;
        event->stack.count = i;
        told.flags |= SAMPLER_STACK_CUT;
        freed->payload.size = 0;
        encode_sampler_event(event->type, &told, &freed->payload);
        event->payload = buffer_bytes(&freed->payload);
    }
    return !freed->payload.failed;
}

#include "event/activity.h"

#include "base/hash.h"
#include "event/origin.h"

/* A path is a list of nibbles in 12 bytes, with a checksum after them. */
enum {
    PATH_SIZE = 12,
    CHECKSUM_BASE = 0x599d99ad,
    LINUX_PID_BITS = 22,
    NIBBLE_OVERFLOW = 0xb, /* those below it are numbers */
    NIBBLE_ONE_BYTE = 0xc, /* and the next three announce up to four */
};

static struct guid guid_at(const uint8_t *bytes)
{
    struct guid guid = {{0}};
    if (bytes)
        memcpy(&guid, bytes, sizeof guid);
    return guid;
}

struct guid event_activity(const struct event *event)
{
    return event->origin ? event->origin->activity : guid_at(event->etw_activity);
}

struct guid event_related_activity(const struct event *event)
{
    return event->origin ? event->origin->related_activity : guid_at(event->etw_related_activity);
}

bool is_no_activity(const struct guid *activity)
{
    return load_u64(activity->bytes) == 0 && load_u64(activity->bytes + 8) == 0;
}

/* Newer runtimes mix in the process's id, which in a container need not be the trace's. */
static bool has_checksum(const uint8_t *bytes, uint32_t pid)
{
    uint32_t sum = load_u32(bytes) + load_u32(bytes + 4) + load_u32(bytes + 8) + CHECKSUM_BASE;
    uint32_t rest = sum ^ load_u32(bytes + PATH_SIZE);
    return rest == pid || rest >> LINUX_PID_BITS == 0;
}

static unsigned take_nibble(const uint8_t *bytes, size_t *at)
{
    size_t index = (*at)++;
    return index / 2 >= PATH_SIZE ? 0 : index % 2 ? bytes[index / 2] & 0xfU : bytes[index / 2] >> 4U;
}

struct activity_path activity_path_of(const struct guid *activity, uint32_t pid)
{
    const uint8_t *bytes = activity->bytes;
    struct activity_path path = {0};
    if (!has_checksum(bytes, pid))
        return path;
    size_t at = 0;
    for (unsigned code; (code = take_nibble(bytes, &at)) != 0;) {
        if (code < NIBBLE_OVERFLOW) {
            path.numbers[path.count++] = code;
            continue;
        }
        uint64_t number = code == NIBBLE_OVERFLOW ? ACTIVITY_OVERFLOW : 0;
        code = code == NIBBLE_OVERFLOW ? take_nibble(bytes, &at) : code;
        /* Before a single byte, a spare nibble holds four more bits. */
        uint64_t spare = at % 2 ? take_nibble(bytes, &at) : 0;
        if (code < NIBBLE_ONE_BYTE || at / 2 + (code - NIBBLE_ONE_BYTE) >= PATH_SIZE)
            return (struct activity_path){0};
        number |= code == NIBBLE_ONE_BYTE ? spare << 8 : 0;
        for (unsigned i = 0; i <= code - NIBBLE_ONE_BYTE; i++, at += 2)
            number |= (uint64_t)bytes[at / 2] << 8 * i;
        path.numbers[path.count++] = number;
    }
    return path;
}

uint64_t activity_path_key(const struct activity_path *path, size_t count, uint32_t pid)
{
    return XXH3_64bits_withSeed(path->numbers, count * sizeof *path->numbers, pid) | 1;
}

uint64_t activity_key(const struct guid *activity, uint32_t pid)
{
    if (is_no_activity(activity))
        return 0;
    struct activity_path path = activity_path_of(activity, pid);
    return path.count > 0 ? activity_path_key(&path, path.count, pid)
                          : XXH3_64bits_withSeed(activity, sizeof *activity, ~(uint64_t)pid) | 1;
}

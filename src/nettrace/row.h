/* Decodes the header of one event. Inline, because this is the hot loop. */
#ifndef JITSTACK_NETTRACE_ROW_H
#define JITSTACK_NETTRACE_ROW_H

#include "base/machine.h"
#include "event/event.h"
#include "nettrace/layout.h"

struct nettrace_row {
    uint32_t metadata_id;
    uint32_t sequence;
    uint64_t thread;         /* an index into the thread table in format 6, before that the OS id */
    uint64_t capture_thread; /* the thread that recorded it and numbered it */
    uint32_t processor;
    uint32_t stack_id;
    uint32_t label_list;
    uint32_t payload_size;
    uint64_t time;
    struct guid activity;
    struct guid related_activity;
    bool is_sorted; /* no later event in the file is older */
    struct bytes payload;
    struct bytes stack; /* netperf only */
};

/* `row` holds the previous event of the block, or zeros. */
static inline bool read_compressed_row(struct cursor *in, uint32_t version, struct nettrace_row *row)
{
    unsigned fields = cursor_u8(in);
    if (fields & ROW_METADATA_ID)
        row->metadata_id = (uint32_t)cursor_varuint(in);
    if (fields & ROW_SEQUENCE) {
        row->sequence += (uint32_t)cursor_varuint(in);
        row->capture_thread = cursor_varuint(in);
        row->processor = (uint32_t)cursor_varuint(in);
    }
    row->sequence++;
    if (fields & ROW_THREAD)
        row->thread = cursor_varuint(in);
    if (fields & ROW_STACK_ID)
        row->stack_id = (uint32_t)cursor_varuint(in);
    row->time += cursor_varuint(in);
    if (version >= NETTRACE_TABLE_VERSION) {
        if (fields & ROW_ACTIVITY)
            row->label_list = (uint32_t)cursor_varuint(in);
    } else {
        if (fields & ROW_ACTIVITY)
            cursor_guid(in, &row->activity);
        if (fields & ROW_RELATED_ACTIVITY)
            cursor_guid(in, &row->related_activity);
    }
    row->is_sorted = fields & ROW_IS_SORTED;
    if (fields & ROW_PAYLOAD_SIZE)
        row->payload_size = (uint32_t)cursor_varuint(in);
    row->payload = cursor_bytes(in, row->payload_size);
    return cursor_ok(in);
}

/* Takes at most four bytes, and clears `*fits` if the number has more. */
static inline uint32_t take_small_varuint(const uint8_t **at, bool *fits)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 28; shift += 7) {
        uint32_t byte = *(*at)++;
        value += byte << shift;
        if (byte < 0x80)
            return value;
        value -= 0x80U << shift;
    }
    *fits = false;
    return 0;
}

enum {
    LONGEST_SHORT_ROW = 1 + 3 * 4
};

/* Most rows differ from the one before only in thread, stack and time, as a sampler's do. This reads such a
 * row with one check of the bounds. For any other it changes nothing and returns NULL. */
static ALWAYS_INLINE const uint8_t *read_short_row(const uint8_t *at, size_t left, struct nettrace_row *row)
{
    unsigned fields = *at++;
    if (fields & ~(unsigned)(ROW_THREAD | ROW_STACK_ID | ROW_IS_SORTED) ||
        left < LONGEST_SHORT_ROW + (uint64_t)row->payload_size + 2 || (fields == 0 && *at == 0))
        return NULL;
    bool fits = true;
    uint64_t thread = fields & ROW_THREAD ? take_small_varuint(&at, &fits) : row->thread;
    uint32_t stack_id = fields & ROW_STACK_ID ? take_small_varuint(&at, &fits) : row->stack_id;
    uint32_t ticks = take_small_varuint(&at, &fits);
    if (!fits || load_u16(at + row->payload_size) == 0) /* zeros may be damage */
        return NULL;
    row->sequence++;
    row->thread = thread;
    row->stack_id = stack_id;
    row->time += ticks;
    row->is_sorted = fields & ROW_IS_SORTED;
    row->payload.data = at;
    return at + row->payload_size;
}

static inline void skip_padding(struct cursor *in, uint64_t size)
{
    cursor_skip(in, min_u64(align_up(size, 4) - size, cursor_left(in)));
}

static inline bool read_plain_row(struct cursor *in, uint32_t version, struct nettrace_row *row)
{
    cursor_skip(in, 4); /* the size, which the fields imply */
    uint32_t id_and_flag = cursor_u32(in);
    row->metadata_id = id_and_flag & 0x7fffffff;
    row->is_sorted = id_and_flag >> 31;
    row->sequence = cursor_u32(in);
    row->thread = cursor_u64(in);
    row->capture_thread = cursor_u64(in);
    row->processor = cursor_u32(in);
    row->stack_id = cursor_u32(in);
    row->time = cursor_u64(in);
    if (version >= NETTRACE_TABLE_VERSION) {
        row->label_list = cursor_u32(in);
    } else {
        cursor_guid(in, &row->activity);
        cursor_guid(in, &row->related_activity);
    }
    row->payload = cursor_bytes(in, cursor_u32(in));
    if (version < NETTRACE_TABLE_VERSION)
        skip_padding(in, row->payload.size);
    return cursor_ok(in);
}

static inline bool read_netperf_row(struct cursor *block, struct nettrace_row *row)
{
    uint32_t size = cursor_u32(block);
    struct cursor in = cursor_over(cursor_bytes(block, size));
    skip_padding(block, size);
    row->metadata_id = cursor_u32(&in);
    row->thread = row->capture_thread = cursor_u32(&in);
    row->time = cursor_u64(&in);
    cursor_guid(&in, &row->activity);
    cursor_guid(&in, &row->related_activity);
    row->payload = cursor_bytes(&in, cursor_u32(&in));
    row->stack = cursor_bytes(&in, cursor_u32(&in));
    row->is_sorted = true;
    return cursor_ok(&in);
}

#endif

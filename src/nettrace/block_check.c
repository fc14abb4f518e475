#include "nettrace/block_check.h"

#include "nettrace/blocks.h"
#include "nettrace/interned.h"
#include "nettrace/row.h"

struct event_block_head {
    unsigned size;
    unsigned flags;
    uint64_t earliest;
    uint64_t latest;
};

static bool read_head(struct cursor in, struct event_block_head *head)
{
    head->size = cursor_u16(&in);
    head->flags = cursor_u16(&in);
    head->earliest = cursor_u64(&in);
    head->latest = cursor_u64(&in);
    /* There is room for a later minor version's fields and flags. */
    return cursor_ok(&in) && head->size >= EVENT_BLOCK_HEAD_SIZE && head->size <= UINT8_MAX &&
           head->flags <= UINT8_MAX && head->earliest <= head->latest && head->latest > 0;
}

bool begins_like_event_block(struct bytes content)
{
    struct event_block_head head;
    return read_head(cursor_over(content), &head);
}

struct row_checker {
    struct event_block_head head;
    struct nettrace_row row;
};

static bool check_event(struct cursor *in, struct row_checker *checker)
{
    struct nettrace_row *row = &checker->row;
    bool is_whole = checker->head.flags & BLOCK_HAS_COMPRESSED_ROWS
                        ? read_compressed_row(in, NETTRACE_TABLE_VERSION, row)
                        : read_plain_row(in, NETTRACE_TABLE_VERSION, row);
    /* Zeros would pass for rows of a block that starts at time 0. */
    return is_whole && row->time >= checker->head.earliest && row->time <= checker->head.latest &&
           (row->time > 0 || row->metadata_id > 0);
}

static bool check_definition(struct cursor *in)
{
    struct cursor row = cursor_over(cursor_bytes(in, cursor_u16(in)));
    cursor_varuint(&row); /* its id */
    struct bytes provider = cursor_counted(&row);
    cursor_varuint(&row); /* the event's id and name */
    cursor_counted(&row);
    for (unsigned fields = cursor_u16(&row); fields > 0 && cursor_ok(&row); fields--)
        cursor_skip(&row, cursor_u16(&row));
    return cursor_ok(&row) && provider.size > 0;
}

static bool check_thread(struct cursor *in)
{
    struct cursor row = cursor_over(cursor_bytes(in, cursor_u16(in)));
    cursor_varuint(&row); /* its index */
    while (cursor_left(&row) > 0) {
        unsigned entry = cursor_u8(&row);
        if (entry < THREAD_NAME || entry > THREAD_KEY_VALUE)
            return false;
        if (entry == THREAD_KEY_VALUE)
            cursor_counted(&row);
        uint64_t value = cursor_varuint(&row);
        cursor_skip(&row, entry == THREAD_NAME || entry == THREAD_KEY_VALUE ? value : 0);
    }
    return cursor_ok(&row);
}

static struct block_check check_rows(enum block_kind kind, struct bytes content)
{
    struct cursor in = cursor_over(content);
    struct row_checker checker = {0};
    if (kind == BLOCK_EVENTS && !read_head(in, &checker.head))
        return (struct block_check){0};
    cursor_skip(&in, kind == BLOCK_METADATA ? cursor_u16(&in) : checker.head.size);
    struct block_check check = {0};
    size_t rows_end = 0;
    while (cursor_left(&in) > 0) {
        if (!(kind == BLOCK_EVENTS     ? check_event(&in, &checker)
              : kind == BLOCK_METADATA ? check_definition(&in)
                                       : check_thread(&in)))
            return check;
        check.usable_size = rows_end;
        rows_end = content.size - cursor_left(&in);
    }
    return (struct block_check){cursor_ok(&in), rows_end};
}

/* Gives how many pairs of a thread and a sequence number follow. */
static uint64_t skip_sequence_numbers(struct cursor *in)
{
    uint64_t count = 0;
    for (; cursor_left(in) > 0; count++) {
        cursor_varuint(in);
        if (cursor_varuint(in) > UINT32_MAX)
            cursor_fail(in);
    }
    return count;
}

struct block_check check_block(enum block_kind kind, struct bytes content)
{
    struct cursor in = cursor_over(content);
    switch (kind) {
    case BLOCK_EVENTS:
    case BLOCK_METADATA:
    case BLOCK_THREADS:
        return check_rows(kind, content);
    case BLOCK_STACKS:
        interned_read_stacks(NULL, &in);
        break;
    case BLOCK_LABELS:
        interned_read_labels(NULL, &in);
        break;
    case BLOCK_SEQUENCE_POINT: {
        cursor_skip(&in, 12); /* time and flags */
        uint32_t count = cursor_u32(&in);
        if (skip_sequence_numbers(&in) != count)
            cursor_fail(&in);
        break;
    }
    case BLOCK_REMOVE_THREADS:
        skip_sequence_numbers(&in);
        break;
    default:
        cursor_fail(&in);
    }
    bool is_sound = cursor_ok(&in) && cursor_left(&in) == 0;
    return (struct block_check){is_sound, is_sound ? content.size : 0};
}

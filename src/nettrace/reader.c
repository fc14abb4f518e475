#include "nettrace/reader.h"

#include "event/origin.h"
#include "nettrace/blocks.h"
#include "nettrace/interned.h"
#include "nettrace/labels.h"
#include "nettrace/metadata.h"
#include "nettrace/row.h"
#include "nettrace/sorter.h"
#include "nettrace/threads.h"

struct nettrace_reader {
    struct reader base;
    struct block_reader blocks;
    struct metadata_table metadata;
    struct nettrace_threads threads;
    struct interned_table stacks;
    struct interned_table labels;
    struct event_origin origin;
    bool may_skip_stacks;
    bool skips_stacks;
    bool tallies_samples;
    uint64_t damage_seen;

    struct block block;
    struct cursor rows; /* what is left of the current event block */
    bool are_rows_compressed;
    struct nettrace_row row;

    /* The previous row's, which the next mostly shares. NULL at the start of a block. */
    const struct event_type *type;
    uint32_t type_id;
    struct nettrace_thread *capturer;
    uint64_t capturer_key;
};

/* For events whose metadata was in a damaged part of the file. */
static const struct event_type undefined_type = {.provider_name = "Undefined", .name = ""};

static inline struct raw_stack find_stack(const struct nettrace_reader *reader)
{
    const struct interned_table *table = &reader->stacks;
    uint32_t pointer_size = reader->base.header.pointer_size;
    uint32_t index = interned_find(table, reader->row.stack_id);
    if (index == NO_ID)
        return raw_stack_over(reader->row.stack, pointer_size);
    struct raw_stack stack = raw_stack_over(interned_at(table, index), pointer_size);
    stack.serial = table->first_serial + index;
    return stack;
}

static void begin_rows(struct nettrace_reader *reader, struct cursor *in)
{
    reader->row = (struct nettrace_row){0};
    if (reader->blocks.version == NETPERF_VERSION)
        return;
    unsigned header_size = cursor_u16(in);
    reader->are_rows_compressed = cursor_u16(in) & BLOCK_HAS_COMPRESSED_ROWS;
    cursor_skip(in, header_size - 4);
}

/* Zeros decode as copies of the row before them, so a run of them must be caught as damage. */
static inline bool starts_with_zeros(const struct cursor *in)
{
    static const uint8_t zeros[32];
    return cursor_left(in) >= sizeof zeros && load_u16(in->at) == 0 &&
           memcmp(in->at, zeros, sizeof zeros) == 0;
}

static bool read_row(struct nettrace_reader *reader, struct cursor *rows)
{
    if (reader->blocks.version == NETPERF_VERSION)
        return read_netperf_row(rows, &reader->row);
    if (!reader->are_rows_compressed)
        return read_plain_row(rows, reader->blocks.version, &reader->row);
    struct cursor in = {rows->at, rows->end, false}; /* a copy stays in registers */
    if (!starts_with_zeros(&in) && read_compressed_row(&in, reader->blocks.version, &reader->row) &&
        !(starts_with_zeros(&in) && in.at[-1] == 0)) {
        rows->at = in.at;
        return true;
    }
    cursor_fail(rows); /* a row that runs into the zeros may be partly erased too */
    return false;
}

static bool read_metadata(struct nettrace_reader *reader, struct cursor *in)
{
    bool has_rows = reader->blocks.version < NETTRACE_TABLE_VERSION;
    bool is_damaged = false;
    if (has_rows)
        begin_rows(reader, in);
    else
        cursor_skip(in, cursor_u16(in));
    while (cursor_left(in) > 0 && (!has_rows || read_row(reader, in))) {
        struct bytes record = has_rows ? reader->row.payload : cursor_bytes(in, cursor_u16(in));
        if (!metadata_table_add(&reader->metadata, reader->blocks.version, record, &is_damaged))
            return false;
    }
    if (is_damaged)
        cursor_fail(in);
    return true;
}

static bool read_sequence_point(struct nettrace_reader *reader, struct cursor *in)
{
    uint32_t flags;
    struct cursor time = *in;
    reader->origin.sorted_until = ticks_from_file(cursor_u64(&time));
    if (!nettrace_threads_read_sequence_point(&reader->threads, in, reader->blocks.version, &flags,
                                              &reader->base.health))
        return false;
    if (reader->blocks.source->is_live && reader->blocks.version < NETTRACE_TABLE_VERSION && cursor_ok(in) &&
        !nettrace_threads_forget_ended(&reader->threads))
        return false;
    if (flags & SEQUENCE_POINT_DROPS_METADATA)
        metadata_table_forget_ids(&reader->metadata);
    interned_forget(&reader->stacks);
    interned_forget(&reader->labels);
    return true;
}

static bool use_block(struct nettrace_reader *reader, struct cursor *in)
{
    switch (reader->block.kind) {
    case BLOCK_EVENTS:
        begin_rows(reader, in);
        reader->rows = *in;
        return true;
    case BLOCK_METADATA:
        return read_metadata(reader, in);
    case BLOCK_STACKS:
        return interned_read_stacks(reader->skips_stacks ? NULL : &reader->stacks, in);
    case BLOCK_LABELS: {
        struct cursor labels = *in; /* a label of a later version is no damage */
        return interned_read_labels(&reader->labels, &labels);
    }
    case BLOCK_SEQUENCE_POINT:
        return read_sequence_point(reader, in);
    case BLOCK_THREADS:
        return nettrace_threads_define(&reader->threads, in);
    case BLOCK_REMOVE_THREADS:
        return nettrace_threads_remove(&reader->threads, in, &reader->base.health);
    default:
        return true;
    }
}

static void note_damaged_block(struct nettrace_reader *reader)
{
    if (!reader->block.is_cut)
        health_note_damage(&reader->base.health, reader->block.offset);
    reader->damage_seen = reader->base.health.damaged_places;
    cursor_fail(&reader->rows);
}

static enum read_status next_block(struct nettrace_reader *reader, struct error *error)
{
    enum read_status status = block_reader_next(&reader->blocks, &reader->block, &reader->base.health, error);
    reader->base.bytes_read = reader->base.position = reader->blocks.offset;
    if (status != READ_EVENT)
        return status;
    /* A sequence point may have been among the skipped bytes, and old stack ids would then give wrong stacks.
     */
    if (reader->damage_seen != reader->base.health.damaged_places)
        interned_forget(&reader->stacks);
    reader->damage_seen = reader->base.health.damaged_places;

    reader->type = NULL;
    reader->capturer = NULL;
    if (reader->may_skip_stacks && reader->base.event.stack.count > 0) {
        reader->skips_stacks = true;
        reader->base.event.stack = (struct raw_stack){0};
    }
    struct cursor in = cursor_over(reader->block.content);
    if (!use_block(reader, &in))
        return READ_FAILED;
    if (!cursor_ok(&in)) {
        note_damaged_block(reader);
        if (reader->block.kind == BLOCK_STACKS)
            interned_forget(&reader->stacks);
    }
    return READ_EVENT;
}

static bool follow_sequence(struct nettrace_reader *reader, const struct event_type *type)
{
    const struct nettrace_row *row = &reader->row;
    if (!reader->capturer || reader->capturer_key != row->capture_thread) {
        reader->capturer = nettrace_threads_get(&reader->threads, row->capture_thread);
        reader->capturer_key = row->capture_thread;
        if (!reader->capturer)
            return false;
    }
    struct nettrace_thread *thread = reader->capturer;
    if (reader->blocks.version == NETPERF_VERSION)
        return true;
    if (type->provider == PROVIDER_CLR_RUNDOWN)
        thread->writes_rundown = true;
    if (row->sequence != thread->sequence + 1)
        nettrace_thread_skip_to(thread, row->sequence - 1, &reader->base.health);
    thread->sequence = row->sequence;
    thread->absences = 0;
    return true;
}

/* In format 6 a row has only indexes into tables. */
static NOT_INLINE bool publish_thread_and_labels(struct nettrace_reader *reader)
{
    struct event_origin *origin = &reader->origin;
    origin->capture_thread_row = reader->capturer->row;
    origin->labels = interned_at(&reader->labels, interned_find(&reader->labels, reader->row.label_list));
    read_activity_labels(origin->labels, origin);
    ptrdiff_t capturer = reader->capturer - reader->threads.threads.items;
    const struct nettrace_thread *thread = nettrace_threads_get(&reader->threads, reader->row.thread);
    if (!thread)
        return false;
    reader->capturer = reader->threads.threads.items + capturer; /* the table can move */
    bool is_lost = thread->pid == NO_PID && !thread->is_defined && reader->base.health.damaged_places > 0;
    reader->base.event.pid = is_lost ? LOST_PID : thread->pid;
    reader->base.event.tid = thread->tid;
    origin->thread = thread->row;
    origin->thread_name = thread->name;
    struct event *event = &reader->base.event;
    event->type = reader->type;
    event->type = metadata_table_refine(&reader->metadata, event, origin->labels);
    return event->type != NULL;
}

/* What a short row can change. */
static ALWAYS_INLINE bool publish_changes(struct nettrace_reader *reader)
{
    const struct nettrace_row *row = &reader->row;
    struct event *event = &reader->base.event;
    event->file_time = ticks_from_file(row->time);
    event->tid = row->thread;
    event->payload.data = row->payload.data;
    if (row->is_sorted)
        reader->origin.sorted_until = event->file_time;
    if (!reader->skips_stacks)
        event->stack = find_stack(reader);
    return reader->blocks.version < NETTRACE_TABLE_VERSION || publish_thread_and_labels(reader);
}

static bool publish_row(struct nettrace_reader *reader, const struct event_type *type)
{
    const struct nettrace_row *row = &reader->row;
    struct event *event = &reader->base.event;
    struct event_origin *origin = &reader->origin;
    event->type = type;
    event->processor = row->processor;
    event->payload.size = row->payload.size;
    origin->capture_thread = reader->capturer->tid;
    origin->events_lost = reader->base.health.events_lost;
    origin->activity = row->activity;
    origin->related_activity = row->related_activity;
    return publish_changes(reader);
}

/* Sets the reader's type, unless the row is no event or is damaged. */
static bool change_type(struct nettrace_reader *reader)
{
    bool is_damaged = false;
    reader->type_id = reader->row.metadata_id;
    reader->type = NULL;
    if (reader->type_id == 0 && reader->blocks.version == NETPERF_VERSION) {
        if (!metadata_table_add(&reader->metadata, NETPERF_VERSION, reader->row.payload, &is_damaged))
            return false;
    } else if (!(reader->type = metadata_table_find(&reader->metadata, reader->type_id))) {
        /* With no damage before it to explain the missing definition, the row itself is garbage. */
        is_damaged = reader->base.health.damaged_places == 0;
        reader->type = is_damaged ? NULL : &undefined_type;
    }
    if (is_damaged)
        note_damaged_block(reader);
    return true;
}

static NOT_INLINE enum read_status read_any_event(struct reader *base, struct error *error)
{
    struct nettrace_reader *reader = (struct nettrace_reader *)base;
    for (;;) {
        if (cursor_left(&reader->rows) == 0) {
            enum read_status status = next_block(reader, error);
            if (status != READ_EVENT)
                return status;
            continue;
        }
        if (!read_row(reader, &reader->rows)) {
            note_damaged_block(reader);
            continue;
        }
        if ((!reader->type || reader->type_id != reader->row.metadata_id) && !change_type(reader))
            return READ_FAILED;
        if (reader->type)
            return follow_sequence(reader, reader->type) && publish_row(reader, reader->type) ? READ_EVENT
                                                                                              : READ_FAILED;
    }
}

/* It ends with its block at the latest, so the caller can still show progress. */
static NOT_INLINE void tally_samples(struct nettrace_reader *reader)
{
    struct nettrace_row row = reader->row;
    struct sample_tally tally = reader->base.tally;
    const uint8_t *at = reader->rows.at;
    for (const uint8_t *next; (next = read_short_row(at, (size_t)(reader->rows.end - at), &row)); at = next)
        tally_add(&tally, ticks_from_file(row.time));
    reader->rows.at = at;
    reader->row = row;
    reader->base.tally = tally;
    reader->capturer->sequence = row.sequence;
}

static enum read_status next_event(struct reader *base, struct error *error)
{
    struct nettrace_reader *reader = (struct nettrace_reader *)base;
    if (!reader->capturer || !reader->are_rows_compressed || cursor_left(&reader->rows) == 0)
        return read_any_event(base, error);
    /* A thread's name comes only with its events, which may all be samples. */
    if (reader->tallies_samples && reader->skips_stacks && is_thread_sample(reader->type) &&
        !reader->threads.has_names)
        tally_samples(reader);
    const uint8_t *next = read_short_row(reader->rows.at, cursor_left(&reader->rows), &reader->row);
    if (!next)
        return read_any_event(base, error);
    reader->rows.at = next;
    reader->capturer->sequence = reader->row.sequence;
    return publish_changes(reader) ? READ_EVENT : READ_FAILED;
}

static void destroy(struct reader *base)
{
    struct nettrace_reader *reader = (struct nettrace_reader *)base;
    block_reader_deinit(&reader->blocks);
    metadata_table_deinit(&reader->metadata);
    nettrace_threads_deinit(&reader->threads);
    interned_deinit(&reader->stacks);
    interned_deinit(&reader->labels);
    free(reader);
}

struct reader *nettrace_reader_open(const struct source *source, struct read_options options,
                                    struct error *error)
{
    struct nettrace_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->base.next = next_event;
    reader->base.destroy = destroy;
    if (!block_reader_init(&reader->blocks, source, &reader->base.header, error) ||
        !metadata_table_init(&reader->metadata, error)) {
        destroy(&reader->base);
        return NULL;
    }
    reader->may_skip_stacks = options.skip_stacks;
    reader->tallies_samples = options.tally_samples && !options.in_time_order;
    reader->base.tally.earliest = INT64_MAX;
    reader->stacks.first_serial = ((uint64_t)options.file << 40) + 1;
    reader->threads.default_pid = reader->base.event.pid = reader->base.header.pid;
    reader->base.event.pointer_size = reader->base.header.pointer_size;
    reader->base.event.origin = &reader->origin;
    return options.in_time_order ? nettrace_sorter_create(&reader->base) : &reader->base;
}

#include "nettrace/writer.h"

#include "base/intern.h"
#include "event/origin.h"
#include "nettrace/blocks.h"
#include "nettrace/encoding.h"

enum {
    BLOCK_SIZE = 100 * 1024,
    /* A reader holds all stacks between two sequence points. */
    SEQUENCE_POINT_DISTANCE = 4 * 1024 * 1024,
    ROWS_HEADER_SIZE = 20,
    START_OFFSET = 24, /* of the date and the ticks in the header of format 6 */
    START_SIZE = 24,
};

/* Lost events are gaps in some thread's numbers. This one serves if there is no other. */
static const uint64_t LOSS_THREAD = 0x6c6f7374;

/* What events refer to by id. Each is written once, before the first block that uses it. */
struct table {
    struct intern known;
    struct buffer unwritten;
    uint32_t written;
};

/* The numbering of one capture thread. */
struct lane {
    uint64_t thread;
    uint32_t sequence;
    bool writes_rundown;
};

struct nettrace_writer {
    struct writer base;
    struct output *output;
    uint32_t version;
    uint32_t pid;
    struct table types, threads, stacks, labels;
    struct nettrace_row last_type_row;
    struct id_map lane_by_thread;
    VECTOR(struct lane) lanes;
    uint32_t rundown_lane;
    struct file_health noted_losses;
    struct buffer rows;
    struct nettrace_row last_row;
    uint64_t oldest_in_block;
    uint64_t latest;
    uint64_t last_sequence_point; /* its offset */
    struct buffer scratch;
};

static uint64_t position(const struct nettrace_writer *writer)
{
    return writer->output->written + writer->output->pending.size;
}

static bool has_tables(const struct nettrace_writer *writer)
{
    return writer->version >= NETTRACE_TABLE_VERSION;
}

/* Ids start at 1. 0 when out of memory. */
static uint32_t table_add(struct table *table, struct bytes content, bool *is_new)
{
    size_t count = table->known.entries.count;
    uint32_t index = intern_add(&table->known, content.data, content.size);
    *is_new = index == count;
    return index + 1;
}

static void append_sized(struct buffer *out, uint32_t id, struct bytes content)
{
    size_t start = out->size;
    buffer_integer(out, 0, 2);
    buffer_varuint(out, id);
    buffer_append(out, content.data, content.size);
    if (!out->failed)
        store_integer(out->data + start, out->size - start - 2, 2);
}

static uint32_t add_type(struct nettrace_writer *writer, const struct event *event)
{
    struct cursor in = cursor_over(event->type->definition);

    if (has_tables(writer))
        cursor_varuint(&in);
    else
        cursor_u32(&in);
    struct bytes definition = cursor_rest(&in);
    struct buffer made = {0};
    if (definition.size == 0) {
        nettrace_encode_definition(&made, writer->version, event->type);
        definition = buffer_bytes(&made);
    }
    bool is_new = false;
    uint32_t id = made.failed ? 0 : table_add(&writer->types, definition, &is_new);
    if (is_new && has_tables(writer)) {
        append_sized(&writer->types.unwritten, id, definition);
    } else if (is_new) {
        writer->scratch.size = 0;
        buffer_integer(&writer->scratch, id, 4);
        buffer_append(&writer->scratch, definition.data, definition.size);
        struct nettrace_row row = {
            .time = (uint64_t)event->time, .is_sorted = true, .payload = buffer_bytes(&writer->scratch)};
        nettrace_encode_row(&writer->types.unwritten, writer->version, &writer->last_type_row, &row);
    }
    buffer_deinit(&made);
    return id;
}

/* Sets `*key` to what rows call the thread. `row` is its description in format 6, if it has one. */
static bool add_thread(struct nettrace_writer *writer, struct bytes row, uint32_t pid, uint64_t tid,
                       uint64_t *key)
{
    *key = tid;
    if (!has_tables(writer))
        return true;
    if (row.size == 0) {
        writer->scratch.size = 0;
        if (pid != NO_PID) {
            buffer_integer(&writer->scratch, THREAD_PROCESS_ID, 1);
            buffer_varuint(&writer->scratch, pid);
        }
        buffer_integer(&writer->scratch, THREAD_OS_ID, 1);
        buffer_varuint(&writer->scratch, tid);
        row = buffer_bytes(&writer->scratch);
    }
    bool is_new;
    *key = table_add(&writer->threads, row, &is_new);
    if (is_new)
        append_sized(&writer->threads.unwritten, (uint32_t)*key, row);
    return *key != 0;
}

/* Leaves `*id` 0 for no content. */
static bool add_interned(struct table *table, struct bytes content, size_t size_field, uint32_t *id)
{
    bool is_new;
    if (content.size == 0)
        return true;
    *id = table_add(table, content, &is_new);
    if (is_new) {
        buffer_integer(&table->unwritten, content.size, size_field);
        buffer_append(&table->unwritten, content.data, content.size);
    }
    return *id != 0;
}

static struct lane *lane_of(struct nettrace_writer *writer, uint64_t thread)
{
    uint32_t index = id_map_get(&writer->lane_by_thread, thread);
    if (index != NO_ID)
        return &writer->lanes.items[index];
    bool ok = vector_push(&writer->lanes, (struct lane){.thread = thread}) &&
              id_map_put(&writer->lane_by_thread, thread, (uint32_t)writer->lanes.count - 1);
    return ok ? vector_last(&writer->lanes) : NULL;
}

static void write_block(struct nettrace_writer *writer, enum block_kind kind, const uint8_t *head,
                        size_t head_size, struct buffer *content)
{
    struct output *output = writer->output;
    output->pending.failed |= content->failed || writer->scratch.failed;
    if (content->size > 0)
        nettrace_encode_block(&output->pending, output->written, writer->version, kind,
                              (struct bytes){head, head_size}, buffer_bytes(content));
    content->size = 0;
}

static void write_interned(struct nettrace_writer *writer, enum block_kind kind, struct table *table)
{
    uint8_t head[8];
    store_integer(head, table->written + 1, 4);
    store_integer(head + 4, table->known.entries.count - table->written, 4);
    table->written = (uint32_t)table->known.entries.count;
    write_block(writer, kind, head, sizeof head, &table->unwritten);
}

static bool write_blocks(struct nettrace_writer *writer)
{
    static const uint8_t no_header[2];
    uint8_t head[ROWS_HEADER_SIZE] = {ROWS_HEADER_SIZE, 0, BLOCK_HAS_COMPRESSED_ROWS};
    store_integer(head + 4, writer->oldest_in_block, 8);
    store_integer(head + 12, writer->latest, 8);
    if (has_tables(writer))
        write_block(writer, BLOCK_METADATA, no_header, sizeof no_header, &writer->types.unwritten);
    else
        write_block(writer, BLOCK_METADATA, head, sizeof head, &writer->types.unwritten);
    write_block(writer, BLOCK_THREADS, NULL, 0, &writer->threads.unwritten);
    write_interned(writer, BLOCK_STACKS, &writer->stacks);
    write_interned(writer, BLOCK_LABELS, &writer->labels);
    write_block(writer, BLOCK_EVENTS, head, sizeof head, &writer->rows);
    writer->last_row = writer->last_type_row = (struct nettrace_row){0};
    return output_drain(writer->output);
}

/* A rundown's losses stay with its thread, which is how a reader knows that it was cut short. */
static bool skip_lost_numbers(struct nettrace_writer *writer)
{
    uint64_t lost = writer->base.losses.events_lost - writer->noted_losses.events_lost;
    uint64_t of_rundown = writer->base.losses.rundown_events_lost - writer->noted_losses.rundown_events_lost;
    writer->noted_losses = writer->base.losses;
    if (writer->rundown_lane != NO_ID) {
        writer->lanes.items[writer->rundown_lane].sequence += (uint32_t)min_u64(of_rundown, INT32_MAX);
        lost -= of_rundown;
    }
    if (lost == 0)
        return true;
    struct lane *lane = NULL;
    for (size_t i = 0; !lane && i < writer->lanes.count; i++)
        lane = writer->lanes.items[i].writes_rundown ? NULL : &writer->lanes.items[i];
    uint64_t thread;
    if (!lane && add_thread(writer, (struct bytes){0}, writer->pid, LOSS_THREAD, &thread))
        lane = lane_of(writer, thread);
    if (lane)
        lane->sequence += (uint32_t)min_u64(lost, INT32_MAX);
    return lane != NULL;
}

static void forget(struct table *table)
{
    intern_deinit(&table->known);
    table->known = (struct intern){0};
    table->written = 0;
}

static bool write_sequence_point(struct nettrace_writer *writer)
{
    if (!skip_lost_numbers(writer) || !write_blocks(writer))
        return false;
    struct buffer *out = &writer->rows;
    buffer_integer(out, writer->latest, 8);
    buffer_fill(out, 0, has_tables(writer) ? 4 : 0); /* flags */
    buffer_integer(out, writer->lanes.count, 4);
    for (const struct lane *lane = writer->lanes.items; lane < vector_end(&writer->lanes); lane++) {
        if (has_tables(writer)) {
            buffer_varuint(out, lane->thread);
            buffer_varuint(out, lane->sequence);
        } else {
            buffer_integer(out, lane->thread, 8);
            buffer_integer(out, lane->sequence, 4);
        }
    }
    write_block(writer, BLOCK_SEQUENCE_POINT, NULL, 0, out);
    forget(&writer->stacks);
    forget(&writer->labels);
    writer->last_sequence_point = position(writer);
    return output_drain(writer->output);
}

static bool end_block(struct nettrace_writer *writer)
{
    bool has_news = writer->base.losses.events_lost != writer->noted_losses.events_lost;
    bool is_due = position(writer) - writer->last_sequence_point > SEQUENCE_POINT_DISTANCE;
    return has_news || is_due ? write_sequence_point(writer) : write_blocks(writer);
}

static bool write_event(struct writer *base, const struct event *event)
{
    struct nettrace_writer *writer = (struct nettrace_writer *)base;
    size_t unwritten = writer->rows.size + writer->stacks.unwritten.size + writer->labels.unwritten.size +
                       writer->types.unwritten.size + writer->threads.unwritten.size;
    if (unwritten > 0 && unwritten + event->payload.size > BLOCK_SIZE && !end_block(writer))
        return false;

    const struct event_origin made_up = {.capture_thread = event->tid};
    const struct event_origin *origin = event->origin ? event->origin : &made_up;
    struct nettrace_row row = {
        .metadata_id = add_type(writer, event),
        .processor = event->processor,
        .time = (uint64_t)event->time,
        .is_sorted = true,
        .payload = event->payload,
    };
    /* Format 6 has them among the labels. */
    if (origin->labels.size == 0) {
        row.activity = origin->activity;
        row.related_activity = origin->related_activity;
    }
    if (row.metadata_id == 0 || !add_thread(writer, origin->thread, event->pid, event->tid, &row.thread) ||
        !add_thread(writer, origin->capture_thread_row, event->pid, origin->capture_thread,
                    &row.capture_thread) ||
        !add_interned(&writer->stacks, raw_stack_bytes(&event->stack), 4, &row.stack_id) ||
        !add_interned(&writer->labels, origin->labels, 0, &row.label_list))
        return false;
    struct lane *lane = lane_of(writer, row.capture_thread);
    if (!lane)
        return false;
    row.sequence = ++lane->sequence;
    lane->writes_rundown |= event->type->provider == PROVIDER_CLR_RUNDOWN;
    if (event->origin && event->type->provider == PROVIDER_CLR_RUNDOWN)
        writer->rundown_lane = (uint32_t)(lane - writer->lanes.items);

    writer->oldest_in_block = writer->rows.size ? min_u64(writer->oldest_in_block, row.time) : row.time;
    writer->latest = max_u64(writer->latest, row.time);
    nettrace_encode_row(&writer->rows, writer->version, &writer->last_row, &row);
    base->events++;
    return true;
}

static bool flush(struct writer *base)
{
    struct nettrace_writer *writer = (struct nettrace_writer *)base;
    return end_block(writer) && output_flush(writer->output);
}

static bool finish(struct writer *base)
{
    struct nettrace_writer *writer = (struct nettrace_writer *)base;
    if (!write_sequence_point(writer))
        return false;
    nettrace_encode_end(&writer->output->pending, writer->version);
    return output_flush(writer->output);
}

static void destroy(struct writer *base)
{
    struct nettrace_writer *writer = (struct nettrace_writer *)base;
    struct table *tables[] = {&writer->types, &writer->threads, &writer->stacks, &writer->labels};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        intern_deinit(&tables[i]->known);
        buffer_deinit(&tables[i]->unwritten);
    }
    id_map_deinit(&writer->lane_by_thread);
    vector_free(&writer->lanes);
    buffer_deinit(&writer->rows);
    buffer_deinit(&writer->scratch);
    free(writer);
}

static bool copy_header(struct buffer *out, const struct recording_file *model, struct error *error)
{
    struct block_reader blocks;
    struct trace_header header;
    bool ok = block_reader_init(&blocks, model->source, &header, error);
    size_t copied = 0;
    if (ok && header.clock.start_ticks != model->header.clock.start_ticks) {
        buffer_append(out, blocks.content.data, START_OFFSET);
        nettrace_encode_start(out, &model->header.clock);
        copied = START_OFFSET + START_SIZE;
    }
    if (ok)
        buffer_append(out, blocks.content.data + copied, (size_t)blocks.offset - copied);
    block_reader_deinit(&blocks);
    return ok;
}

struct writer *nettrace_writer_create(struct output *output, const struct recording_file *model,
                                      struct error *error)
{
    bool is_newest = model->header.version >= NETTRACE_TABLE_VERSION;
    if (!is_newest)
        nettrace_encode_header(&output->pending, &model->header);
    else if (!copy_header(&output->pending, model, error))
        return NULL;
    struct nettrace_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->base =
        (struct writer){.write = write_event, .flush = flush, .finish = finish, .destroy = destroy};
    writer->output = output;
    writer->version = is_newest ? NETTRACE_TABLE_VERSION : NETTRACE_FIRST_VERSION;
    writer->pid = model->header.pid;
    writer->rundown_lane = NO_ID;
    writer->latest = (uint64_t)model->header.clock.start_ticks;
    return &writer->base;
}

void nettrace_writer_go_on(struct writer *base, struct output *output, struct file_health losses)
{
    struct nettrace_writer *writer = (struct nettrace_writer *)base;
    writer->output = output;
    base->losses = writer->noted_losses = losses;
}

#include "nettrace/blocks.h"

#include "base/escape.h"
#include "base/text.h"
#include "nettrace/id_reuse.h"
#include "nettrace/reader.h"

enum {
    MAX_TYPE_NAME = 64,
    MAX_OBJECT_HEADER = 16 + MAX_TYPE_NAME + 8,
    USUAL_FILE_HEADER = 4096,
    MAX_FILE_HEADER = 1024 * 1024,
    SEARCH_WINDOW = 16 * 1024,
    SMALL_BLOCK = 4096,
    USUAL_BLOCK = 128 * 1024,
};

static bool take_text(struct cursor *in, const char *text, size_t size)
{
    if (cursor_left(in) < size || memcmp(in->at, text, size) != 0)
        return false;
    cursor_skip(in, size);
    return true;
}

#define TAKE_LITERAL(in, literal) take_text(in, literal, sizeof(literal) - 1)

struct object_type {
    uint32_t version;
    uint32_t oldest_reader;
    struct bytes name;
};

static bool is_begin_tag(uint8_t tag)
{
    return tag == TAG_BEGIN || tag == TAG_BEGIN_PRIVATE;
}

/* False with a failed cursor means that the bytes ran out; with a good one, that they are wrong. */
static bool read_object_type(struct cursor *in, struct object_type *type)
{
    for (int tags = 0; tags < 2; tags++) /* of the object, and of its type */
        if (!is_begin_tag(cursor_u8(in)))
            return false;
    if (cursor_u8(in) != TAG_NULL)
        return false;
    type->version = cursor_u32(in);
    type->oldest_reader = cursor_u32(in);
    uint32_t name_size = cursor_u32(in);
    if (name_size > MAX_TYPE_NAME)
        return false;
    type->name = cursor_bytes(in, name_size);
    return cursor_u8(in) == TAG_END;
}

bool nettrace_recognizes(struct bytes first_bytes)
{
    struct cursor in = cursor_over(first_bytes);
    struct object_type type;
    /* Other files, such as .etlx and .gcdump, use the same serializer as netperf. */
    return TAKE_LITERAL(&in, NETTRACE_MAGIC) ||
           (TAKE_LITERAL(&in, NETTRACE_SERIALIZER) && read_object_type(&in, &type) &&
            (bytes_equal(type.name, "Trace") ||
             bytes_equal(type.name, "Microsoft.DotNet.Runtime.EventPipeFile")));
}

static void read_clock(struct cursor *in, struct trace_header *header)
{
    struct calendar_time time;
    time.year = cursor_u16(in);
    time.month = cursor_u16(in);
    time.weekday = cursor_u16(in);
    time.day = cursor_u16(in);
    time.hour = cursor_u16(in);
    time.minute = cursor_u16(in);
    time.second = cursor_u16(in);
    time.millisecond = cursor_u16(in);
    header->clock.kind = CLOCK_KIND_COUNTER;
    header->clock.start_filetime = filetime_from_calendar(&time);
    header->clock.start_ticks = ticks_from_file(cursor_u64(in));
    header->clock.frequency = ticks_from_file(cursor_u64(in));
    header->pointer_size = cursor_u32(in);
}

static uint32_t decimal_or(struct bytes text, uint32_t otherwise)
{
    uint64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        value = value * 10 + (uint8_t)(text.data[i] - '0');
        if (text.data[i] < '0' || text.data[i] > '9' || value > UINT32_MAX)
            return otherwise;
    }
    return text.size ? (uint32_t)value : otherwise;
}

static bool read_trace_block(struct cursor *file, struct trace_header *header)
{
    uint32_t size_and_kind = cursor_u32(file);
    struct cursor in = cursor_over(cursor_bytes(file, size_and_kind & MAX_NUMBERED_BLOCK_SIZE));
    read_clock(&in, header);
    for (uint32_t count = cursor_u32(&in); count > 0 && cursor_ok(&in); count--) {
        struct bytes key = cursor_counted(&in);
        struct bytes value = cursor_counted(&in);
        if (bytes_equal(key, "ProcessId"))
            header->pid = decimal_or(value, NO_PID);
        else if (bytes_equal(key, "HardwareThreadCount"))
            header->processor_count = decimal_or(value, 0);
        else if (bytes_equal(key, "ExpectedCPUSamplingRate"))
            header->sample_interval_ns = decimal_or(value, 0);
    }
    return size_and_kind >> 24 == BLOCK_TRACE && cursor_ok(&in);
}

static bool read_trace_object(struct cursor *in, struct trace_header *header)
{
    read_clock(in, header);
    header->pid = cursor_u32(in);
    header->processor_count = cursor_u32(in);
    header->sample_interval_ns = cursor_u32(in);
    return cursor_u8(in) == TAG_END;
}

static bool refuse_version(const struct source *source, uint32_t version, struct error *error)
{
    return error_set(error, ERROR_UNSUPPORTED, "%s is in EventPipe format %u; jitstack reads formats 3 to 6",
                     printable(source->name).text, version);
}

static bool read_header(const struct source *source, struct cursor *in, struct trace_header *header,
                        struct error *error)
{
    header->container = TAKE_LITERAL(in, NETTRACE_MAGIC) ? CONTAINER_NETTRACE : CONTAINER_NETPERF;
    struct object_type type;
    bool is_sound = false;
    if (TAKE_LITERAL(in, "\0\0\0\0")) {
        header->version = cursor_u32(in);
        cursor_skip(in, 4); /* minor version */
        if (cursor_ok(in) && header->version != NETTRACE_TABLE_VERSION)
            return refuse_version(source, header->version, error);
        is_sound = read_trace_block(in, header);
    } else if (TAKE_LITERAL(in, NETTRACE_SERIALIZER) && read_object_type(in, &type)) {
        if (type.version < NETPERF_VERSION || type.oldest_reader >= NETTRACE_TABLE_VERSION)
            return refuse_version(source, type.version, error);
        header->version = (uint32_t)min_u64(type.version, NETTRACE_TABLE_VERSION - 1);
        is_sound = read_trace_object(in, header);
    } else if (cursor_left(in) < sizeof NETTRACE_SERIALIZER) {
        cursor_fail(in);
    }
    if (!cursor_ok(in))
        return error_set(error, ERROR_NOT_A_TRACE,
                         "%s is a nettrace file that ends inside its header, at byte %s; it holds no events",
                         printable(source->name).text, grouped(source->size).text);
    if (!is_sound || header->clock.frequency == 0 || (header->pointer_size != 4 && header->pointer_size != 8))
        return error_set(error, ERROR_NOT_A_TRACE, "%s has a damaged nettrace header",
                         printable(source->name).text);
    return true;
}

bool nettrace_header_is_pending(const struct source *source)
{
    if (!source->is_growing || source->size >= MAX_FILE_HEADER)
        return false;
    struct cursor in = cursor_over(buffer_bytes(&source->window));
    struct trace_header header;
    struct error ignored;
    return !read_header(source, &in, &header, &ignored) && !cursor_ok(&in);
}

static bool load(struct block_reader *blocks, uint64_t offset, uint64_t size, struct error *error)
{
    blocks->content.size = 0;
    blocks->content_offset = offset;
    return buffer_extend(&blocks->content, (size_t)size) &&
           source_read(blocks->source, offset, blocks->content.data, (size_t)size, error);
}

bool block_reader_init(struct block_reader *blocks, const struct source *source, struct trace_header *header,
                       struct error *error)
{
    *blocks = (struct block_reader){.source = source};
    *header = (struct trace_header){.pid = NO_PID};
    struct cursor in;
    for (uint64_t size = USUAL_FILE_HEADER;; size = MAX_FILE_HEADER) {
        if (!load(blocks, 0, min_u64(source->size, size), error))
            return false;
        in = cursor_over(buffer_bytes(&blocks->content));
        struct error failure;
        if (read_header(source, &in, header, size == MAX_FILE_HEADER ? error : &failure))
            break;
        if (size == MAX_FILE_HEADER)
            return false;
    }
    blocks->version = header->version;
    blocks->offset = blocks->first_block = blocks->content.size - cursor_left(&in);
    if (source->is_live)
        return true;
    if (!source_find_data_end(source, &blocks->data_end, error))
        return false;
    block_search_init(&blocks->search, source, blocks->data_end);
    return true;
}

void block_reader_deinit(struct block_reader *blocks)
{
    buffer_deinit(&blocks->content);
    block_search_deinit(&blocks->search);
}

/* Ends the file early: as `ending` says, unless zeros take the place of the rest. */
static enum read_status stop_early(struct block_reader *blocks, enum ending ending,
                                   struct file_health *health)
{
    /* Format 6 has no closing tags, so a few zeros there are likely the data's own. */
    uint64_t zeros =
        blocks->source->size - max_u64(blocks->data_end, min_u64(blocks->offset, blocks->source->size));
    if (zeros > (ending == ENDING_CUT ? 32 : 0))
        health_note_ending(health, ENDING_ZEROS, blocks->source->size - zeros);
    else
        health_note_ending(health, ending, blocks->source->size);
    blocks->has_ended = true;
    return READ_END;
}

static enum read_status stop_at_end_mark(struct block_reader *blocks, uint64_t end,
                                         struct file_health *health)
{
    if (end < blocks->source->size)
        health_note_ending(health, end < blocks->data_end ? ENDING_EXTRA_BYTES : ENDING_ZEROS, end);
    blocks->has_ended = true;
    return READ_END;
}

static enum read_status take_cut_block(struct block_reader *blocks, struct block *block,
                                       struct file_health *health, struct error *error)
{
    stop_early(blocks, ENDING_CUT, health);
    uint64_t end = max_u64(health->ending_offset, block->offset);
    if (end > blocks->source->size || end - block->offset > NETTRACE_MAX_BLOCK_SIZE)
        return READ_END;
    if (!load(blocks, block->offset, end - block->offset, error))
        return READ_FAILED;
    block->content = buffer_bytes(&blocks->content);
    block->is_cut = true;
    return READ_EVENT;
}

static enum read_status take_numbered(struct block_reader *blocks, struct block *block,
                                      struct file_health *health, struct error *error)
{
    uint64_t size = blocks->source->size;
    uint8_t header[BLOCK_HEADER_SIZE];
    if (size - blocks->offset < sizeof header)
        return stop_early(blocks, blocks->offset == size ? ENDING_NOT_CLOSED : ENDING_CUT, health);
    if (!source_read(blocks->source, blocks->offset, header, sizeof header, error))
        return READ_FAILED;
    block->kind = block_header_at(header).kind;
    block->offset = blocks->offset + sizeof header;
    uint64_t end = block->offset + block_header_at(header).size;
    /* Garbage passes for blocks of a later version, but its sizes do not lead to the end mark. */
    if (block->kind == BLOCK_UNKNOWN && !blocks->unknown_since)
        blocks->unknown_since = blocks->offset;
    if (blocks->unknown_since && (block->kind == BLOCK_END ? end < blocks->data_end || end > size
                                                           : block->kind == BLOCK_UNKNOWN && end > size)) {
        health_note_ending(health, ENDING_BAD_HEADER, blocks->unknown_since);
        blocks->has_ended = true;
        return READ_END;
    }
    if (block->kind != BLOCK_UNKNOWN)
        blocks->unknown_since = 0;
    if (block->kind == BLOCK_END) /* which is four zeros, and so only counts as the file's last bytes */
        return blocks->offset >= blocks->data_end && end < size ? stop_early(blocks, ENDING_ZEROS, health)
                                                                : stop_at_end_mark(blocks, end, health);
    bool runs_into_zeros = end > blocks->data_end && end + sizeof header < size;
    if (end > size || runs_into_zeros)
        return take_cut_block(blocks, block, health, error);
    if (!load(blocks, block->offset, end - block->offset, error))
        return READ_FAILED;
    block->content = buffer_bytes(&blocks->content);
    blocks->offset = end;
    return READ_EVENT;
}

static enum read_status cross_gap(struct block_reader *blocks, struct block *block,
                                  struct file_health *health, struct error *error)
{
    if (!blocks->has_met_gap) {
        uint32_t flags;
        if (!find_id_reuse(blocks->source, blocks->first_block, blocks->data_end, &flags, error))
            return READ_FAILED;
        store_integer(blocks->gap_sequence_point + 8, flags, 4); /* between no time and no threads */
    }
    health_note_damage(health, blocks->offset);
    *block = (struct block){.kind = BLOCK_SEQUENCE_POINT,
                            .content = {blocks->gap_sequence_point, sizeof blocks->gap_sequence_point},
                            .offset = blocks->offset};
    blocks->offset = blocks->search.resume_at;
    blocks->unknown_since = 0;
    blocks->is_at_gap = false;
    blocks->has_met_gap = true;
    return READ_EVENT;
}

static enum read_status next_numbered(struct block_reader *blocks, struct block *block,
                                      struct file_health *health, struct error *error)
{
    if (blocks->source->is_live) /* which cannot look ahead */
        return take_numbered(blocks, block, health, error);
    if (blocks->is_at_gap)
        return cross_gap(blocks, block, health, error);
    struct block_remains remains;
    enum header_verdict verdict = block_search_judge(&blocks->search, blocks->offset, &remains, error);
    if (verdict == HEADER_BELIEVED)
        return take_numbered(blocks, block, health, error);
    if (verdict == HEADER_UNREADABLE)
        return READ_FAILED;
    if (remains.content.size == 0)
        return cross_gap(blocks, block, health, error);
    /* The stacks of these rows precede the damage, which is therefore noted after them. */
    *block =
        (struct block){remains.kind, remains.content, blocks->offset + BLOCK_HEADER_SIZE, .is_cut = true};
    blocks->is_at_gap = true;
    return READ_EVENT;
}

static enum block_kind kind_named(struct bytes name)
{
    return bytes_equal(name, "EventBlock")      ? BLOCK_EVENTS
           : bytes_equal(name, "MetadataBlock") ? BLOCK_METADATA
           : bytes_equal(name, "StackBlock")    ? BLOCK_STACKS
           : bytes_equal(name, "SPBlock")       ? BLOCK_SEQUENCE_POINT
                                                : BLOCK_UNKNOWN;
}

/* Moves `*offset` to the next start of a known block, or to the end of the data. */
static bool search_object(const struct block_reader *blocks, uint64_t *offset, struct error *error)
{
    while (*offset < blocks->data_end) {
        uint8_t window[SEARCH_WINDOW + MAX_OBJECT_HEADER];
        size_t size = (size_t)min_u64(sizeof window, blocks->data_end - *offset);
        if (!source_read(blocks->source, *offset, window, size, error))
            return false;
        for (size_t i = 0; i < min_u64(size, SEARCH_WINDOW); i++, ++*offset) {
            if (!is_begin_tag(window[i]))
                continue;
            struct cursor in = cursor_over((struct bytes){window + i, size - i});
            struct object_type type;
            if (!read_object_type(&in, &type))
                continue;
            if (bytes_equal(type.name, "Trace")) /* another file begins, whose blocks are not of this one */
                *offset = blocks->data_end;
            if (*offset == blocks->data_end || kind_named(type.name) != BLOCK_UNKNOWN)
                return true;
        }
    }
    return true;
}

enum object_state {
    OBJECT_WHOLE,
    OBJECT_END_MARK,
    OBJECT_CUT_IN_HEADER,
    OBJECT_CUT,
    OBJECT_DAMAGED,
    OBJECT_UNREADABLE,
};

/* A size over the limit is garbage, unless the block's end tag is there, before the next block or the end. */
static enum object_state judge_large_object(const struct block_reader *blocks, uint64_t offset, uint32_t size,
                                            struct error *error)
{
    uint64_t end = offset + size;
    if (end >= blocks->data_end)
        return OBJECT_DAMAGED;
    uint8_t after[1 + MAX_OBJECT_HEADER];
    size_t after_size = (size_t)min_u64(sizeof after, blocks->data_end - end);
    if (!source_read(blocks->source, end, after, after_size, error))
        return OBJECT_UNREADABLE;
    struct cursor in = cursor_over((struct bytes){after, after_size});
    struct object_type type;
    bool has_end_mark = after_size == 2 && after[1] == TAG_NULL;
    if (cursor_u8(&in) != TAG_END || !(has_end_mark || read_object_type(&in, &type) || !cursor_ok(&in)))
        return OBJECT_DAMAGED;
    error_set(error, ERROR_UNSUPPORTED, "%s has a block of %s bytes at byte %s, and the limit is %d MiB",
              printable(blocks->source->name).text, grouped(size).text, grouped(blocks->offset).text,
              NETTRACE_MAX_BLOCK_SIZE >> 20);
    error_locate(error, blocks->source->name, blocks->offset);
    return OBJECT_UNREADABLE;
}

/* It mostly came with the block before. Empty on failure. */
static struct bytes load_object_header(struct block_reader *blocks, struct error *error)
{
    uint64_t size = min_u64(MAX_OBJECT_HEADER, blocks->data_end - blocks->offset);
    struct cursor loaded = cursor_over(buffer_bytes(&blocks->content));
    cursor_skip(&loaded, blocks->offset - blocks->content_offset);
    struct bytes header = cursor_bytes(&loaded, size);
    return header.size == 0 && load(blocks, blocks->offset, size, error) ? buffer_bytes(&blocks->content)
                                                                         : header;
}

static enum object_state read_object(struct block_reader *blocks, struct block *block, bool has_met_damage,
                                     struct error *error)
{
    struct bytes header = load_object_header(blocks, error);
    if (header.size == 0)
        return OBJECT_UNREADABLE;
    if (header.data[0] == TAG_NULL)
        return OBJECT_END_MARK;
    struct cursor in = cursor_over(header);
    struct object_type type;
    bool has_type = read_object_type(&in, &type);
    uint32_t size = has_type ? cursor_u32(&in) : 0;
    if (!has_type || !cursor_ok(&in))
        return cursor_ok(&in) ? OBJECT_DAMAGED : OBJECT_CUT_IN_HEADER;

    block->kind = kind_named(type.name);
    block->offset = align_up(blocks->offset + header.size - cursor_left(&in), 4);
    if (size > NETTRACE_MAX_BLOCK_SIZE)
        return judge_large_object(blocks, block->offset, size, error);
    if (block->offset + size >= blocks->data_end)
        return OBJECT_CUT;
    /* A large size is checked first, lest each garbled one cost a long read. */
    uint8_t end_tag = TAG_END;
    if (size > (has_met_damage ? SMALL_BLOCK : USUAL_BLOCK) &&
        !source_read(blocks->source, block->offset + size, &end_tag, 1, error))
        return OBJECT_UNREADABLE;
    uint64_t with_next_header = min_u64(size + 1 + MAX_OBJECT_HEADER, blocks->data_end - block->offset);
    if (end_tag == TAG_END && !load(blocks, block->offset, with_next_header, error))
        return OBJECT_UNREADABLE;
    if (end_tag != TAG_END || blocks->content.data[size] != TAG_END)
        return OBJECT_DAMAGED;
    block->content = (struct bytes){blocks->content.data, size};
    blocks->offset = block->offset + size + 1;
    return OBJECT_WHOLE;
}

static enum read_status next_tagged(struct block_reader *blocks, struct block *block,
                                    struct file_health *health, struct error *error)
{
    for (;;) {
        if (blocks->offset >= blocks->data_end)
            return stop_early(blocks, ENDING_NOT_CLOSED, health);
        enum object_state state = read_object(blocks, block, health->damaged_places > 0, error);
        if (state == OBJECT_WHOLE)
            return READ_EVENT;
        /* Damage can look like a cut or an end mark, except that more blocks follow. */
        uint64_t next = blocks->offset + 1;
        if (state == OBJECT_UNREADABLE || !search_object(blocks, &next, error))
            return READ_FAILED;
        if (next >= blocks->data_end && state == OBJECT_END_MARK)
            return stop_at_end_mark(blocks, blocks->offset + 1, health);
        if (next >= blocks->data_end && state == OBJECT_CUT)
            return take_cut_block(blocks, block, health, error);
        if (next >= blocks->data_end && state == OBJECT_CUT_IN_HEADER)
            return stop_early(blocks, ENDING_CUT, health);
        health_note_damage(health, blocks->offset);
        blocks->offset = next;
    }
}

/* Whether the next block of a live source has come whole, or is one that waiting will not mend. */
static bool has_arrived(const struct block_reader *blocks)
{
    struct cursor in = cursor_over(source_window_from(blocks->source, blocks->offset));
    if (blocks->version >= NETTRACE_TABLE_VERSION) {
        cursor_skip(&in, cursor_u32(&in) & MAX_NUMBERED_BLOCK_SIZE);
        return cursor_ok(&in);
    }
    struct object_type type;
    if (!read_object_type(&in, &type))
        return cursor_ok(&in);
    uint32_t size = cursor_u32(&in);
    uint64_t content = align_up(blocks->source->size - cursor_left(&in), 4);
    return cursor_ok(&in) && (size > NETTRACE_MAX_BLOCK_SIZE || content + size < blocks->source->size);
}

enum read_status block_reader_next(struct block_reader *blocks, struct block *block,
                                   struct file_health *health, struct error *error)
{
    *block = (struct block){0};
    if (blocks->has_ended)
        return READ_END;
    if (blocks->source->is_growing && !has_arrived(blocks))
        return READ_WAIT;
    if (blocks->source->is_live)
        blocks->data_end = blocks->source->size;
    return (blocks->version >= NETTRACE_TABLE_VERSION ? next_numbered : next_tagged)(blocks, block, health,
                                                                                     error);
}

#include "perf/jitdump.h"

#include "base/cursor.h"
#include "base/escape.h"

enum {
    HEADER_SIZE = 40,
    VERSION = 1,
    FLAG_CYCLES = 1,

    RECORD_HEADER_SIZE = 16,
    RECORD_LOAD = 0,
    LAST_RECORD_KIND = 63, /* with room for those that later versions add */

    MAX_NAME_SIZE = 64 * 1024,
    MOST_NEEDED = MAX_NAME_SIZE + 64, /* of a record; the code that follows the name is not */
    WINDOW_SIZE = 1024 * 1024,
};

struct window {
    const struct source *source;
    struct buffer bytes;
    uint64_t offset;
};

bool jitdump_recognizes(struct bytes first_bytes)
{
    return first_bytes.size >= 4 && memcmp(first_bytes.data, "DTiJ", 4) == 0;
}

/* Offsets must not go back. */
static bool look_at(struct window *window, uint64_t offset, struct cursor *in, struct error *error)
{
    uint64_t left = window->source->size - offset;
    size_t size = (size_t)min_u64(left, MOST_NEEDED);
    if (offset + size > window->offset + window->bytes.size) {
        window->offset = offset;
        window->bytes.size = 0;
        uint8_t *room = buffer_extend(&window->bytes, (size_t)min_u64(left, WINDOW_SIZE));
        if (!room || !source_read(window->source, offset, room, window->bytes.size, error))
            return false;
    }
    *in = cursor_over((struct bytes){size ? window->bytes.data + (offset - window->offset) : NULL, size});
    return true;
}

static bool read_load(struct jitdump *dump, struct cursor *in, uint64_t time)
{
    struct jitdump_code code = {.time = time};
    cursor_skip(in, 16); /* the process, the thread and the address of the mapping */
    code.start = cursor_u64(in);
    code.size = cursor_u64(in);
    cursor_skip(in, 8); /* its number */
    code.name = cursor_stringz(in);
    return !cursor_ok(in) || dump->take(dump->context, &code);
}

static bool read_records(struct jitdump *dump, struct window *window, uint64_t offset, struct error *error)
{
    for (struct cursor in; offset < window->source->size;) {
        if (!look_at(window, offset, &in, error))
            return false;
        uint32_t kind = cursor_u32(&in);
        uint32_t size = cursor_u32(&in);
        uint64_t time = cursor_u64(&in);
        if (!cursor_ok(&in) || kind > LAST_RECORD_KIND || size < RECORD_HEADER_SIZE)
            break;
        /* A name that is whole counts even if its code is cut off. */
        struct cursor body =
            cursor_over(cursor_bytes(&in, min_u64(size - RECORD_HEADER_SIZE, cursor_left(&in))));
        if (kind == RECORD_LOAD && !read_load(dump, &body, time))
            return false;
        if (size > window->source->size - offset)
            break;
        offset += size;
    }
    dump->is_cut = offset < window->source->size;
    dump->cut_offset = offset;
    return true;
}

bool jitdump_read(struct jitdump *dump, const struct source *source, struct error *error)
{
    struct window window = {.source = source};
    struct cursor in = {0};
    bool ok = look_at(&window, 0, &in, error);
    cursor_skip(&in, 4);
    uint32_t version = cursor_u32(&in);
    uint32_t header_size = cursor_u32(&in);
    cursor_skip(&in, 8); /* the machine, and padding */
    dump->pid = cursor_u32(&in);
    cursor_skip(&in, 8); /* when it was begun */
    dump->is_monotonic = !(cursor_u64(&in) & FLAG_CYCLES);
    if (ok && (!cursor_ok(&in) || version != VERSION || header_size < HEADER_SIZE))
        ok = error_set(error, ERROR_NOT_A_TRACE,
                       "%s is a jitdump whose header is cut off, damaged, or of a version other than 1",
                       printable(source->name).text);
    ok = ok && read_records(dump, &window, header_size, error);
    buffer_deinit(&window.bytes);
    return ok;
}

#include "nettrace/block_search.h"

#include "nettrace/block_check.h"

enum {
    WINDOW = 4096,
    BLOCK_START_SIZE = BLOCK_HEADER_SIZE + EVENT_BLOCK_HEAD_SIZE,
    ALLOWANCE_PER_BYTE = 8,
    COST_OF_A_READ = 512, /* besides its bytes */
};

static const uint8_t FILE_START[] = NETTRACE_MAGIC "\0\0\0\0\6\0\0\0";

enum finding {
    FOUND,
    NOT_FOUND,
    TOO_COSTLY,
    UNREADABLE,
};

void block_search_init(struct block_search *search, const struct source *source, uint64_t data_end)
{
    *search = (struct block_search){.source = source,
                                    .data_end = data_end,
                                    .allowance = MAX_NUMBERED_BLOCK_SIZE + ALLOWANCE_PER_BYTE * source->size};
}

void block_search_deinit(struct block_search *search)
{
    buffer_deinit(&search->content);
}

/* Pays for an attempt that came to nothing. */
static enum finding pay(struct block_search *search, uint64_t bytes)
{
    search->allowance -= min_u64(bytes, search->allowance);
    return search->allowance > 0 ? NOT_FOUND : TOO_COSTLY;
}

static bool load(struct block_search *search, uint64_t offset, uint64_t size, struct error *error)
{
    search->content.size = 0;
    return buffer_extend(&search->content, (size_t)size) &&
           source_read(search->source, offset, search->content.data, (size_t)size, error);
}

static bool starts_event_block(const uint8_t *bytes, size_t size)
{
    return size >= BLOCK_START_SIZE && block_header_at(bytes).kind == BLOCK_EVENTS &&
           begins_like_event_block((struct bytes){bytes + BLOCK_HEADER_SIZE, EVENT_BLOCK_HEAD_SIZE});
}

static enum finding follow_sizes(struct block_search *search, uint64_t from, struct error *error)
{
    uint64_t offset = from;
    uint64_t cost = 0;
    for (uint64_t size = search->source->size; offset + BLOCK_HEADER_SIZE <= size; cost += COST_OF_A_READ) {
        uint8_t start[BLOCK_START_SIZE];
        size_t start_size = (size_t)min_u64(sizeof start, size - offset);
        if (!source_read(search->source, offset, start, start_size, error))
            return UNREADABLE;
        struct block_header header = block_header_at(start);
        uint64_t end = offset + BLOCK_HEADER_SIZE + header.size;
        if (offset > from && starts_event_block(start, start_size)) {
            search->believed_until = offset;
            return FOUND;
        }
        if (end == size) {
            search->believed_until = size;
            return FOUND;
        }
        if (header.kind == BLOCK_END)
            break;
        offset = end;
    }
    return pay(search, cost);
}

static enum finding try_block(struct block_search *search, uint64_t offset, struct block_header header,
                              struct error *error)
{
    uint64_t start = offset + BLOCK_HEADER_SIZE;
    uint64_t size = min_u64(header.size, search->source->size - start);
    if (!load(search, start, size, error))
        return UNREADABLE;
    struct block_check check = check_block(header.kind, buffer_bytes(&search->content));
    bool may_be_cut = start + header.size > search->data_end;
    return check.usable_size > 0 && (check.is_sound || may_be_cut) ? FOUND
                                                                   : pay(search, COST_OF_A_READ + size);
}

static enum finding find_event_block(struct block_search *search, uint64_t from, struct error *error)
{
    for (uint64_t base = from; base < search->data_end; base += WINDOW) {
        uint8_t window[WINDOW + BLOCK_START_SIZE];
        size_t size = (size_t)min_u64(sizeof window, search->source->size - base);
        if (!source_read(search->source, base, window, size, error))
            return UNREADABLE;
        for (size_t i = 0; i < WINDOW && i + BLOCK_START_SIZE <= size; i++) {
            if (window[i] == FILE_START[0] && memcmp(window + i, FILE_START, sizeof FILE_START - 1) == 0)
                return NOT_FOUND; /* another file begins, whose blocks are not of this one */
            if (!starts_event_block(window + i, size - i))
                continue;
            enum finding finding = try_block(search, base + i, block_header_at(window + i), error);
            if (finding == FOUND)
                search->resume_at = base + i;
            if (finding != NOT_FOUND)
                return finding;
        }
    }
    return NOT_FOUND;
}

/* Moves `resume_at` back over the blocks that lead up to it, which hold its stacks and other definitions. */
static enum finding find_blocks_before(struct block_search *search, uint64_t lowest, struct error *error)
{
    for (uint64_t end = search->resume_at; end >= lowest + BLOCK_HEADER_SIZE;) {
        uint8_t window[WINDOW];
        size_t size = (size_t)min_u64(sizeof window, end - lowest);
        uint64_t base = end - size;
        if (!source_read(search->source, base, window, size, error))
            return UNREADABLE;
        for (size_t i = size - BLOCK_HEADER_SIZE + 1; i-- > 0;) {
            struct block_header header = block_header_at(window + i);
            if (base + i + BLOCK_HEADER_SIZE + header.size != search->resume_at ||
                header.kind < BLOCK_EVENTS || header.kind == BLOCK_UNKNOWN)
                continue;
            enum finding finding = try_block(search, base + i, header, error);
            if (finding == FOUND)
                search->resume_at = base + i;
            else if (finding != NOT_FOUND)
                return finding;
        }
        end = base + BLOCK_HEADER_SIZE - 1;
    }
    return FOUND;
}

/* Zeros that erased the header after `content` may have begun inside it, where they pass for rows. */
static size_t size_before_zeros(struct bytes content)
{
    if (load_u32(content.data + content.size) == 0)
        while (content.size > 0 && content.data[content.size - 1] == 0)
            content.size--;
    return content.size;
}

/* Judges a header before `resume_at` by its own block. */
static enum header_verdict examine(struct block_search *search, uint64_t offset,
                                   struct block_remains *remains, struct error *error)
{
    *remains = (struct block_remains){0};
    uint64_t start = offset + BLOCK_HEADER_SIZE;
    uint8_t bytes[BLOCK_HEADER_SIZE];
    if (start > search->resume_at)
        return HEADER_DAMAGED;
    if (!source_read(search->source, offset, bytes, sizeof bytes, error))
        return HEADER_UNREADABLE;
    struct block_header header = block_header_at(bytes);
    uint64_t room = search->resume_at - start;
    uint64_t size = min_u64(room, MAX_NUMBERED_BLOCK_SIZE);
    if (header.size <= room) {
        if (!load(search, start, (uint64_t)header.size + BLOCK_HEADER_SIZE, error))
            return HEADER_UNREADABLE;
        struct bytes content = {search->content.data, header.size};
        size_t unerased = header.kind == BLOCK_EVENTS ? size_before_zeros(content) : content.size;
        if (unerased < content.size)
            size = unerased;
        /* Nearly any bytes pass for the removal of threads. */
        else if (header.kind != BLOCK_REMOVE_THREADS && check_block(header.kind, content).is_sound)
            return HEADER_BELIEVED;
    }
    if (!load(search, start, size, error))
        return HEADER_UNREADABLE;
    struct bytes content = buffer_bytes(&search->content);
    remains->kind = begins_like_event_block(content) ? BLOCK_EVENTS : header.kind;
    if (remains->kind == BLOCK_EVENTS || remains->kind == BLOCK_METADATA || remains->kind == BLOCK_THREADS)
        remains->content = (struct bytes){content.data, check_block(remains->kind, content).usable_size};
    return HEADER_DAMAGED;
}

static bool look_ahead(struct block_search *search, uint64_t offset, struct error *error)
{
    enum finding finding = follow_sizes(search, offset, error);
    if (finding == NOT_FOUND) {
        finding = find_event_block(search, offset + 1, error);
        if (finding == FOUND)
            return find_blocks_before(search, offset + 1, error) != UNREADABLE;
    }
    if (finding != FOUND)
        search->believed_until = UINT64_MAX;
    return finding != UNREADABLE;
}

enum header_verdict block_search_judge(struct block_search *search, uint64_t offset,
                                       struct block_remains *remains, struct error *error)
{
    if (offset >= search->believed_until && offset >= search->resume_at && !look_ahead(search, offset, error))
        return HEADER_UNREADABLE;
    return offset < search->believed_until ? HEADER_BELIEVED : examine(search, offset, remains, error);
}

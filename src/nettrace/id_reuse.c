#include "nettrace/id_reuse.h"

#include "base/id_map.h"
#include "base/intern.h"
#include "nettrace/block_check.h"
#include "nettrace/block_search.h"

struct repair_facts {
    struct block_search search;
    struct buffer content;
    struct intern rows;
    struct id_map thread_rows;
    struct id_map metadata_rows;
    uint32_t flags;
};

static bool note_definitions(struct repair_facts *facts, struct cursor in, struct id_map *row_of_id,
                             uint32_t flag)
{
    while (cursor_left(&in) > 0 && !(facts->flags & flag)) {
        struct cursor row = cursor_over(cursor_bytes(&in, cursor_u16(&in)));
        uint64_t id = cursor_varuint(&row);
        uint32_t earlier = id_map_get(row_of_id, id);
        uint32_t meaning = intern_add(&facts->rows, row.at, cursor_left(&row));
        if (meaning == NO_ID || !id_map_put(row_of_id, id, meaning))
            return false;
        if (earlier != NO_ID && earlier != meaning)
            facts->flags |= flag;
    }
    return true;
}

static bool note_block(struct repair_facts *facts, uint64_t offset, struct block_header header,
                       struct error *error)
{
    if (header.kind != BLOCK_SEQUENCE_POINT && header.kind != BLOCK_THREADS && header.kind != BLOCK_METADATA)
        return true;
    facts->content.size = 0;
    if (!buffer_extend(&facts->content, header.size) ||
        !source_read(facts->search.source, offset, facts->content.data, header.size, error))
        return false;
    struct bytes content = buffer_bytes(&facts->content);
    content.size = check_block(header.kind, content).usable_size;
    struct cursor in = cursor_over(content);
    if (header.kind == BLOCK_THREADS)
        return note_definitions(facts, in, &facts->thread_rows, SEQUENCE_POINT_DROPS_THREADS);
    if (header.kind == BLOCK_METADATA) {
        cursor_skip(&in, cursor_u16(&in));
        return note_definitions(facts, in, &facts->metadata_rows, SEQUENCE_POINT_DROPS_METADATA);
    }
    cursor_skip(&in, 8); /* time */
    facts->flags |= cursor_u32(&in);
    return true;
}

static bool note_blocks(struct repair_facts *facts, uint64_t offset, struct error *error)
{
    const struct source *source = facts->search.source;
    while (offset + BLOCK_HEADER_SIZE <= source->size) {
        struct block_remains remains;
        enum header_verdict verdict = block_search_judge(&facts->search, offset, &remains, error);
        if (verdict == HEADER_DAMAGED) {
            offset = facts->search.resume_at;
            continue;
        }
        uint8_t bytes[BLOCK_HEADER_SIZE];
        if (verdict == HEADER_UNREADABLE || !source_read(source, offset, bytes, sizeof bytes, error))
            return false;
        struct block_header header = block_header_at(bytes);
        offset += BLOCK_HEADER_SIZE;
        if (header.kind == BLOCK_END || header.size > source->size - offset)
            break;
        if (!note_block(facts, offset, header, error))
            return false;
        offset += header.size;
    }
    return true;
}

bool find_id_reuse(const struct source *source, uint64_t offset, uint64_t data_end, uint32_t *flags,
                   struct error *error)
{
    struct repair_facts facts = {0};
    block_search_init(&facts.search, source, data_end);
    bool ok = note_blocks(&facts, offset, error);
    *flags = facts.flags;
    block_search_deinit(&facts.search);
    buffer_deinit(&facts.content);
    intern_deinit(&facts.rows);
    id_map_deinit(&facts.thread_rows);
    id_map_deinit(&facts.metadata_rows);
    return ok;
}

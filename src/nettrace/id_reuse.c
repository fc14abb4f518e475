#include "nettrace/id_reuse.h"

#include "base/id_map.h"
#include "base/intern.h"
#include "nettrace/block_check.h"
#include "nettrace/block_search.h"

struct survey {
    struct block_search search;
    struct buffer content;
    struct intern rows;
    struct id_map thread_rows;
    struct id_map metadata_rows;
    uint32_t flags;
};

static bool note_definitions(struct survey *survey, struct cursor in, struct id_map *row_of_id, uint32_t flag)
{
    while (cursor_left(&in) > 0 && !(survey->flags & flag)) {
        struct cursor row = cursor_over(cursor_bytes(&in, cursor_u16(&in)));
        uint64_t id = cursor_varuint(&row);
        uint32_t earlier = id_map_get(row_of_id, id);
        uint32_t meaning = intern_add(&survey->rows, row.at, cursor_left(&row));
        if (meaning == NO_ID || !id_map_put(row_of_id, id, meaning))
            return false;
        if (earlier != NO_ID && earlier != meaning)
            survey->flags |= flag;
    }
    return true;
}

static bool note_block(struct survey *survey, uint64_t offset, struct block_header header,
                       struct error *error)
{
    if (header.kind != BLOCK_SEQUENCE_POINT && header.kind != BLOCK_THREADS && header.kind != BLOCK_METADATA)
        return true;
    survey->content.size = 0;
    if (!buffer_extend(&survey->content, header.size) ||
        !source_read(survey->search.source, offset, survey->content.data, header.size, error))
        return false;
    struct bytes content = buffer_bytes(&survey->content);
    content.size = check_block(header.kind, content).usable_size;
    struct cursor in = cursor_over(content);
    if (header.kind == BLOCK_THREADS)
        return note_definitions(survey, in, &survey->thread_rows, SEQUENCE_POINT_DROPS_THREADS);
    if (header.kind == BLOCK_METADATA) {
        cursor_skip(&in, cursor_u16(&in));
        return note_definitions(survey, in, &survey->metadata_rows, SEQUENCE_POINT_DROPS_METADATA);
    }
    cursor_skip(&in, 8); /* time */
    survey->flags |= cursor_u32(&in);
    return true;
}

static bool note_blocks(struct survey *survey, uint64_t offset, struct error *error)
{
    const struct source *source = survey->search.source;
    while (offset + BLOCK_HEADER_SIZE <= source->size) {
        struct block_remains remains;
        enum header_verdict verdict = block_search_judge(&survey->search, offset, &remains, error);
        if (verdict == HEADER_DAMAGED) {
            offset = survey->search.resume_at;
            continue;
        }
        uint8_t bytes[BLOCK_HEADER_SIZE];
        if (verdict == HEADER_UNREADABLE || !source_read(source, offset, bytes, sizeof bytes, error))
            return false;
        struct block_header header = block_header_at(bytes);
        offset += BLOCK_HEADER_SIZE;
        if (header.kind == BLOCK_END || header.size > source->size - offset)
            break;
        if (!note_block(survey, offset, header, error))
            return false;
        offset += header.size;
    }
    return true;
}

bool find_id_reuse(const struct source *source, uint64_t offset, uint64_t data_end, uint32_t *flags,
                   struct error *error)
{
    struct survey survey = {0};
    block_search_init(&survey.search, source, data_end);
    bool ok = note_blocks(&survey, offset, error);
    *flags = survey.flags;
    block_search_deinit(&survey.search);
    buffer_deinit(&survey.content);
    intern_deinit(&survey.rows);
    id_map_deinit(&survey.thread_rows);
    id_map_deinit(&survey.metadata_rows);
    return ok;
}

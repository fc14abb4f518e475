#include "fuzz.h"

enum {
    METHOD_TABLE = 0x06000000,
    FIRST_RVA = 0x1000,
    LOOKUPS = 40,
};

static void check_document(const struct line_table *table, bool is_found, const uint32_t *document)
{
    require(!is_found || line_table_document(table, *document) != NULL);
}

void exercise_lines(struct line_table *table)
{
    if (!table)
        return;
    struct buffer text = {0};
    for (uint32_t i = 0; i < LOOKUPS && line_table_document(table, i); i++) {
        const struct source_document *document = line_table_document(table, i);
        buffer_text(&text, document->path);
        line_table_source_url(table, i, &text);
        if (line_table_embedded_source(table, i, &text))
            checksum_matches(&document->checksum, buffer_bytes(&text));
    }
    for (uint32_t i = 0; i < LOOKUPS; i++) {
        struct source_line line;
        struct line_range range;
        struct rva_range code = {FIRST_RVA + 13 * i, 64};
        check_document(table, line_table_find_il(table, METHOD_TABLE + i, i % 4 * 9, &line) != LINE_UNKNOWN,
                       &line.document);
        check_document(table, line_table_find_rva(table, code.rva, &line), &line.document);
        check_document(table, line_table_method_range(table, METHOD_TABLE + i, &range), &range.document);
        check_document(table, line_table_code_range(table, code, &range), &range.document);
    }
    fuzz_explained(!line_table_trouble(table), line_table_trouble(table));
    buffer_deinit(&text);
    line_table_destroy(table);
}

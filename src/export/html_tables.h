/* The names, frames, stacks, threads and processes that a page's parts share. Each is added when it is first
 * written: a page is passed on, and must not name what a filter left out. */
#ifndef JITSTACK_EXPORT_HTML_TABLES_H
#define JITSTACK_EXPORT_HTML_TABLES_H

#include "export/html_content.h"
#include "export/json.h"

/* Zero it and set the content. Like a buffer, it remembers failure. */
struct page_tables {
    const struct page_content *content;
    struct intern names;
    struct intern files;
    struct intern frames;
    struct stack_tree tree;
    struct intern threads;   /* by process and id */
    struct intern processes; /* by their indexes in the timeline */
    struct intern excerpts;  /* by their ids in the content's list */
    VECTOR(uint32_t) path;
    bool failed;
};

/* Translates the nodes of one part. Zero it and set the first two members. */
struct page_nodes {
    struct page_tables *tables;
    const struct page_part *part;
    struct id_map known;
};

void page_tables_deinit(struct page_tables *tables);
void page_nodes_deinit(struct page_nodes *nodes);

/* These give the page's own ids, and add what is new. */
uint32_t page_node(struct page_nodes *nodes, uint32_t node);
uint32_t page_thread(struct page_tables *tables, const struct stack_table *stacks, uint32_t thread);
uint32_t page_process(struct page_tables *tables, uint32_t process);

/* These give NO_ID for what the page does not have. */
uint32_t page_find_name(const struct page_tables *tables, const char *name);
uint32_t page_find_process(const struct page_tables *tables, uint32_t process);

/* As members of the open object. */
void write_page_tables(struct page_tables *tables, struct json *json);

/* NO_ID is -1. */
void write_page_id(struct json *json, const char *key, uint32_t id);

/* Writes what a buffer has gathered as a string, and empties it. */
void write_gathered(struct json *json, const char *key, struct buffer *text);

#endif

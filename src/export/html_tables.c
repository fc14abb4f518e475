#include "export/html_tables.h"

#include "export/annotate.h"
#include "export/causes.h"
#include "export/labels.h"
#include "export/name_column.h"
#include "model/user_code.h"

/* Compared as bytes. */
struct page_frame {
    uint32_t name;
    uint32_t method;
    uint32_t file;
    uint32_t line;
    uint32_t excerpt;
    uint32_t grade;
    uint32_t cause;
    uint32_t tier;
    uint32_t is_label;
    uint32_t is_user_code;
};

struct thread_key {
    uint64_t process;
    uint64_t tid;
};

void page_tables_deinit(struct page_tables *tables)
{
    intern_deinit(&tables->names);
    intern_deinit(&tables->files);
    intern_deinit(&tables->frames);
    stack_tree_deinit(&tables->tree);
    intern_deinit(&tables->threads);
    intern_deinit(&tables->processes);
    intern_deinit(&tables->excerpts);
    vector_free(&tables->path);
}

void page_nodes_deinit(struct page_nodes *nodes)
{
    id_map_deinit(&nodes->known);
}

void write_page_id(struct json *json, const char *key, uint32_t id)
{
    json_key(json, key);
    if (id == NO_ID)
        buffer_text(json->out, "-1");
    else
        buffer_decimal(json->out, id);
}

void write_gathered(struct json *json, const char *key, struct buffer *text)
{
    json_string(json, key, buffer_string(text));
    json->out->failed |= text->failed;
    text->size = 0;
}

static uint32_t add_key(struct page_tables *tables, struct intern *table, const void *key, size_t size)
{
    uint32_t id = intern_add(table, key, size);
    tables->failed |= id == NO_ID;
    return id;
}

static uint32_t add_text(struct page_tables *tables, struct intern *table, const char *text)
{
    return add_key(tables, table, text, strlen(text));
}

static void read_key(const struct intern *table, uint32_t id, void *key)
{
    struct bytes bytes = intern_bytes(table, id);
    memcpy(key, bytes.data, bytes.size);
}

/* NO_ID for a frame that --my-code drops. */
static uint32_t add_frame(struct page_tables *tables, const struct page_part *part, uint32_t id)
{
    const struct stack_table *stacks = part->subject.profile->stacks;
    const struct frame *frame = &stacks->frames.items[id];
    struct page_frame key = {.file = NO_ID,
                             .line = frame->line,
                             .excerpt = part->excerpt_by_frame ? part->excerpt_by_frame[id] : NO_ID,
                             .grade = frame->grade,
                             .cause = frame->cause,
                             .tier = frame->tier,
                             .is_label = frame->label != NO_ID,
                             .is_user_code = frame_is_user_code(stacks, frame)};
    if (part->subject.profile->is_only_user_code && !key.is_label && !key.is_user_code)
        return NO_ID;
    key.method = key.name = add_text(tables, &tables->names, intern_string(&stacks->names, frame->name));
    if (!key.is_label && frame->method != NO_ID)
        key.method = add_text(tables, &tables->names, intern_string(&stacks->texts, frame->method));
    if (frame->file != NO_ID)
        key.file = add_text(tables, &tables->files, intern_string(&stacks->texts, frame->file));
    if (key.excerpt != NO_ID)
        key.excerpt = add_key(tables, &tables->excerpts, &key.excerpt, sizeof key.excerpt);
    return add_key(tables, &tables->frames, &key, sizeof key);
}

enum known_kind {
    KNOWN_NODE,
    KNOWN_FRAME
};

/* The map cannot hold NO_ID, so it holds each id plus 1. */
static bool find_known(const struct page_nodes *nodes, enum known_kind kind, uint32_t id, uint32_t *own)
{
    uint32_t found = id_map_get(&nodes->known, id_pair(kind, id));
    if (found != NO_ID)
        *own = found - 1;
    return found != NO_ID;
}

static void note_known(struct page_nodes *nodes, enum known_kind kind, uint32_t id, uint32_t own)
{
    nodes->tables->failed |= !id_map_put(&nodes->known, id_pair(kind, id), own + 1);
}

uint32_t page_node(struct page_nodes *nodes, uint32_t node)
{
    struct page_tables *tables = nodes->tables;
    const struct stack_table *stacks = nodes->part->subject.profile->stacks;
    uint32_t own = ROOT_NODE;
    tables->path.count = 0;
    for (; node != ROOT_NODE && !find_known(nodes, KNOWN_NODE, node, &own); node = node_parent(stacks, node))
        tables->failed |= !vector_push(&tables->path, node);
    while (tables->path.count > 0 && !tables->failed) {
        node = tables->path.items[--tables->path.count];
        uint32_t frame = stacks->tree.nodes.items[node].frame;
        uint32_t own_frame;
        if (!find_known(nodes, KNOWN_FRAME, frame, &own_frame)) {
            own_frame = add_frame(tables, nodes->part, frame);
            note_known(nodes, KNOWN_FRAME, frame, own_frame);
        }
        tables->failed |= own_frame != NO_ID && !stack_tree_descend(&tables->tree, &own, own_frame);
        note_known(nodes, KNOWN_NODE, node, own);
    }
    return own;
}

uint32_t page_process(struct page_tables *tables, uint32_t process)
{
    return add_key(tables, &tables->processes, &process, sizeof process);
}

uint32_t page_thread(struct page_tables *tables, const struct stack_table *stacks, uint32_t thread)
{
    struct thread_key key = {stacks->threads.items[thread].process, stacks->threads.items[thread].tid};
    page_process(tables, stacks->threads.items[thread].process);
    return add_key(tables, &tables->threads, &key, sizeof key);
}

uint32_t page_find_name(const struct page_tables *tables, const char *name)
{
    return intern_find(&tables->names, name, strlen(name));
}

uint32_t page_find_process(const struct page_tables *tables, uint32_t process)
{
    return intern_find(&tables->processes, &process, sizeof process);
}

static bool settle_names(const struct page_tables *tables, struct name_column *column)
{
    const struct page_content *content = tables->content;
    bool ok = true;
    for (uint32_t id = 0; ok && id < tables->names.entries.count; id++)
        ok = name_column_add(column, intern_string(&tables->names, id), 0);
    for (const struct page_metric *metric = content->metrics;
         ok && metric < content->metrics + content->metric_count; metric++)
        ok = name_column_learn(column, metric->now.subject.profile->stacks) &&
             (!metric->base.subject.profile ||
              name_column_learn(column, metric->base.subject.profile->stacks));
    return ok && name_column_settle(column);
}

static void write_names(struct page_tables *tables, struct json *json)
{
    struct name_column column = {0};
    struct buffer text = {0};
    bool ok = settle_names(tables, &column);
    json_open(json, "names", '[');
    for (uint32_t id = 0; ok && id < column.cells.count; id++) {
        const struct name_cell *cell = &column.cells.items[id];
        json_open(json, NULL, '[');
        json_string(json, NULL, cell->name.frame_name);
        write_csharp_name(&text, cell->name, (NAME_USUAL | cell->kept) & ~(unsigned)NAME_NAMESPACE);
        write_gathered(json, NULL, &text);
        write_csharp_name(&text, cell->name, NAME_OUTER_CLASSES | NAME_NAMESPACE);
        write_gathered(json, NULL, &text);
        write_csharp_name(&text, cell->name, NAME_OUTER_CLASSES);
        write_gathered(json, NULL, &text);
        json_close(json, ']');
    }
    json_close(json, ']');
    tables->failed |= !ok;
    buffer_deinit(&text);
    name_column_deinit(&column);
}

static void write_frame(const struct page_tables *tables, struct json *json, struct page_frame frame)
{
    json_open(json, NULL, '{');
    json_unsigned(json, "name", frame.name);
    if (frame.method != frame.name)
        json_unsigned(json, "method", frame.method);
    json_string(json, "grade", frame.is_label ? "label" : grade_key((enum grade)frame.grade));
    if (frame.cause != CAUSE_NONE)
        json_string(json, "cause", cause_key((enum cause)frame.cause));
    if (frame.tier != TIER_UNKNOWN)
        json_string(json, "tier", tier_name((enum tier)frame.tier));
    if (frame.file != NO_ID)
        json_string(json, "file", intern_string(&tables->files, frame.file));
    if (frame.line != NO_ID)
        json_unsigned(json, "line", frame.line);
    if (frame.excerpt != NO_ID)
        json_unsigned(json, "excerpt", frame.excerpt);
    if (frame.is_user_code)
        json_boolean(json, "isMine", true);
    json_close(json, '}');
}

static void write_stacks(const struct page_tables *tables, struct json *json)
{
    json_open(json, "frames", '[');
    for (uint32_t id = 0; id < tables->frames.entries.count; id++) {
        struct page_frame frame = {0};
        read_key(&tables->frames, id, &frame);
        write_frame(tables, json, frame);
    }
    json_close(json, ']');
    json_open(json, "nodes", '[');
    for (size_t i = 0; i < tables->tree.nodes.count; i++) {
        const struct stack_node *node = &tables->tree.nodes.items[i];
        json_unsigned(json, NULL, node->parent == ROOT_NODE ? i + 1 : i - node->parent);
        json_unsigned(json, NULL, node->frame);
    }
    json_close(json, ']');
}

static void write_excerpts(const struct page_tables *tables, struct json *json)
{
    const struct source_excerpts *list = tables->content->excerpts;
    json_open(json, "excerpts", '[');
    for (uint32_t own = 0; own < tables->excerpts.entries.count; own++) {
        uint32_t id = 0;
        read_key(&tables->excerpts, own, &id);
        struct source_excerpt excerpt = source_excerpt_at(list, id);
        json_open(json, NULL, '{');
        json_string(json, "file", intern_string(&list->texts, excerpt.file));
        json_unsigned(json, "firstLine", excerpt.first_line);
        json_string(json, "text", intern_string(&list->texts, excerpt.text));
        json_string(json, "note", source_state_text((enum source_state)excerpt.state));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_threads(const struct page_tables *tables, struct json *json)
{
    const struct timeline *timeline = tables->content->main.subject.profile->stacks->timeline;
    struct buffer text = {0};
    json_open(json, "threads", '[');
    for (uint32_t id = 0; id < tables->threads.entries.count; id++) {
        struct thread_key key = {0};
        read_key(&tables->threads, id, &key);
        json_open(json, NULL, '{');
        write_named_thread_label(&text, ESCAPE_TERMINAL, timeline, (uint32_t)key.process, key.tid);
        write_gathered(json, "label", &text);
        write_page_id(json, "process", page_find_process(tables, (uint32_t)key.process));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "processes", '[');
    for (uint32_t id = 0; id < tables->processes.entries.count; id++) {
        uint32_t process = 0;
        read_key(&tables->processes, id, &process);
        write_process_label(&text, ESCAPE_TERMINAL, timeline, process);
        write_gathered(json, NULL, &text);
    }
    json_close(json, ']');
    buffer_deinit(&text);
}

void write_page_tables(struct page_tables *tables, struct json *json)
{
    write_names(tables, json);
    write_stacks(tables, json);
    write_excerpts(tables, json);
    write_threads(tables, json);
}

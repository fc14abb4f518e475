#include "export/html_findings.h"

#include "export/process_timeline.h"
#include "model/costs.h"

enum {
    MOST_HOT_METHODS = 8
};

static void write_share(struct page_tables *tables, struct json *json, const struct unnamed_share *share)
{
    const struct stack_table *stacks = tables->content->main.subject.profile->stacks;
    json_open(json, "share", '{');
    write_page_id(json, "name", page_find_name(tables, intern_string(&stacks->names, share->name)));
    write_page_id(json, "caller",
                  share->caller == NO_ID
                      ? NO_ID
                      : page_find_name(tables, intern_string(&stacks->names, share->caller)));
    write_page_id(json, "thread",
                  share->thread == NO_ID ? NO_ID : page_thread(tables, stacks, share->thread));
    json_close(json, '}');
}

static void write_hot_methods(struct page_tables *tables, struct json *json)
{
    const struct profile *profile = tables->content->main.subject.profile;
    struct costs costs;
    struct cost_list list = {0};
    tables->failed |=
        !costs_init_splitting_unnamed(&costs, profile) || !costs_rank(&costs, false, MOST_HOT_METHODS, &list);
    json_string(json, "hotMetric", profile->metric->name);
    bool are_unnamed_split = false;
    for (size_t i = 0; i < costs.stacks.count; i++)
        are_unnamed_split |= costs.stacks.items[i].leaf != NO_ID;
    json_boolean(json, "areUnnamedSplit", are_unnamed_split);
    json_open(json, "hotMethods", '[');
    for (size_t i = 0; i < min_u64(list.methods.count, MOST_HOT_METHODS) && list.methods.items[i].self > 0;
         i++) {
        const struct method_cost *method = &list.methods.items[i];
        json_open(json, NULL, '{');
        json_string(json, "text", method->name);
        write_page_id(json, "name", page_find_name(tables, method->name));
        json_unsigned(json, "self", method->self);
        if (is_runtime_activity(method->name))
            json_boolean(json, "isActivity", true);
        if (costs_unnamed_share(&costs, method->id))
            write_share(tables, json, costs_unnamed_share(&costs, method->id));
        json_close(json, '}');
    }
    json_close(json, ']');
    vector_free(&list.methods);
    costs_deinit(&costs);
}

static void write_piece(struct json *json, const char *key, struct bytes line, size_t from, size_t to)
{
    struct buffer piece = {0};
    from = (size_t)min_u64(from, line.size);
    buffer_append(&piece, line.data + from, (size_t)min_u64(max_u64(to, from), line.size) - from);
    write_gathered(json, key, &piece);
    buffer_deinit(&piece);
}

static void write_target(struct page_waits *waits, struct json *json, const struct mention *mention)
{
    struct page_tables *tables = waits->nodes.tables;
    const struct stack_table *stacks = waits->writer.stacks;
    if (mention->kind == MENTION_METHOD)
        write_page_id(
            json, "name",
            page_find_name(tables, intern_string(&stacks->names, node_frame(stacks, mention->id)->name)));
    else if (mention->kind == MENTION_THREAD)
        write_page_id(json, "thread", page_thread(tables, stacks, mention->id));
    else
        write_page_id(json, "process", page_find_process(tables, mention->id));
}

static void write_cited(struct page_waits *waits, struct json *json, struct bytes line,
                        const struct citations *citations, const struct cited_sentence *sentence)
{
    size_t at = sentence->prefix_size;
    write_piece(json, "prefix", line, 0, at);
    json_open(json, "pieces", '[');
    for (size_t i = 0; i < sentence->mention_count; i++) {
        const struct mention *mention = &citations->mentions.items[sentence->first_mention + i];
        if (sentence->prefix_size + mention->from < at)
            continue;
        write_piece(json, NULL, line, at, sentence->prefix_size + mention->from);
        at = sentence->prefix_size + mention->to;
        json_open(json, NULL, '{');
        write_piece(json, "text", line, sentence->prefix_size + mention->from, at);
        write_target(waits, json, mention);
        json_close(json, '}');
    }
    write_piece(json, NULL, line, at, line.size);
    json_close(json, ']');
    write_page_id(json, "wait", page_wait(waits, &sentence->wait));
    json_unsigned(json, "link", sentence->link);
}

/* Headings have no citation. Lines can be put out in another order than they were written in. */
static void write_line(struct page_waits *waits, struct json *json, struct bytes line,
                       struct citations *citations)
{
    uint32_t id = intern_find(&citations->lines, line.data, line.size);
    struct cited_sentence *sentence = citations->sentences.items;
    while (sentence < vector_end(&citations->sentences) && (id == NO_ID || sentence->line != id))
        sentence++;
    json_open(json, NULL, '{');
    if (sentence < vector_end(&citations->sentences)) {
        write_cited(waits, json, line, citations, sentence);
        sentence->line = NO_ID;
    } else {
        write_piece(json, "text", line, 0, line.size);
    }
    json_close(json, '}');
}

void write_page_findings(struct page_waits *waits, struct json *json)
{
    struct page_tables *tables = waits->nodes.tables;
    struct subject subject = tables->content->main.subject;
    struct citations citations = {.shows_process = waits->shows_process};
    struct findings_options options = tables->content->findings;
    struct buffer text = {0};
    options.citations = &citations;
    struct state_writer writer = state_writer_for(&text, subject, options.style);
    writer.citations = &citations;
    tables->failed |= !write_findings(&text, subject, &options);
    write_shutdown_stories(&writer, options.processes);
    tables->failed |= !state_writer_finish(&writer) || citations.failed;

    write_hot_methods(tables, json);
    json_open(json, "findings", '[');
    for (const char *at = buffer_string(&text); *at;) {
        size_t size = strcspn(at, "\n");
        if (size > 0)
            write_line(waits, json, (struct bytes){(const uint8_t *)at, size}, &citations);
        at += size + (at[size] != 0);
    }
    json_close(json, ']');
    buffer_deinit(&text);
    citations_deinit(&citations);
}

#include "trace/annotation_sources.h"

#include "symbols/source_text.h"

static bool make_valid(struct trace *trace, struct buffer *text)
{
    struct buffer valid = {0};
    text_file_to_utf8(&trace->evidence.converter, buffer_bytes(text), &valid);
    bool ok = !text->failed && !valid.failed;
    buffer_deinit(text);
    *text = valid;
    return ok;
}

static bool add_source(struct trace *trace, struct stack_table *stacks, struct source_finder *finder,
                       struct annotated_method *method, struct error *error)
{
    struct line_origin origin;
    struct line_range range;
    while (!detail_finder_find_lines(&trace->detail_finder, &stacks->frames.items[method->frame], &origin))
        if (!trace_gather_wanted_addresses(trace, error))
            return false;
    if (!origin.table || !(origin.token ? line_table_method_range(origin.table, origin.token, &range)
                                        : line_table_code_range(origin.table, origin.code, &range)))
        return true;
    struct buffer path = {0};
    buffer_text(&path, line_table_document(origin.table, range.document)->path);
    method->file = make_valid(trace, &path) ? intern_add(&stacks->texts, path.data, path.size) : NO_ID;
    method->first_line = range.first;
    method->last_line = range.last;
    buffer_deinit(&path);
    return method->file != NO_ID &&
           find_source_text(finder, origin.table, range.document, &method->source, &method->text,
                            &method->url) &&
           make_valid(trace, &method->text) && make_valid(trace, &method->url);
}

bool trace_add_sources(struct trace *trace, struct stack_table *stacks, const struct source_options *options,
                       struct annotation *annotation, struct error *error)
{
    struct servers *servers = &trace->symbolizer.finder.servers;
    struct source_finder finder = {options->maps,
                                   options->map_count,
                                   options->downloads,
                                   {.timeout_seconds = servers->client.timeout_seconds},
                                   servers->warner};
    bool ok = true;
    for (size_t i = 0; ok && i < annotation->methods.count; i++)
        ok = add_source(trace, stacks, &finder, &annotation->methods.items[i], error);
    http_client_deinit(&finder.client);
    return ok;
}

#include "trace/source_excerpts.h"

enum {
    MOST_LINES = 1000 /* of one method; a constructor's can span its whole class */
};

void source_excerpts_deinit(struct source_excerpts *list)
{
    intern_deinit(&list->texts);
    intern_deinit(&list->excerpts);
}

struct source_excerpt source_excerpt_at(const struct source_excerpts *list, uint32_t id)
{
    struct source_excerpt excerpt;
    memcpy(&excerpt, intern_bytes(&list->excerpts, id).data, sizeof excerpt);
    return excerpt;
}

static const char *after_lines(const char *text, uint64_t count)
{
    for (; count > 0 && *text; count--) {
        text += strcspn(text, "\r\n");
        text += text[0] == '\r' && text[1] == '\n' ? 2 : *text != 0;
    }
    return text;
}

static uint32_t add_excerpt(struct source_excerpts *list, const struct stack_table *stacks,
                            struct annotated_method *method)
{
    const char *file = intern_string(&stacks->texts, stacks->frames.items[method->frame].file);
    bool is_same_file = strcmp(file, intern_string(&stacks->texts, method->file)) == 0;
    enum source_state state = is_same_file ? method->source : SOURCE_MISSING;
    uint32_t first = (uint32_t)max_u64(method->first_line, 1);
    const char *start = after_lines(state >= SOURCE_SHOWN ? buffer_string(&method->text) : "", first - 1);
    const char *end = after_lines(start, min_u64((uint64_t)method->last_line + 1 - first, MOST_LINES));
    struct source_excerpt excerpt = {.first_line = first, .state = state};
    excerpt.file = intern_add(&list->texts, file, strlen(file));
    excerpt.text = intern_add(&list->texts, start, (size_t)(end - start));
    return excerpt.file == NO_ID || excerpt.text == NO_ID || method->text.failed
               ? NO_ID
               : intern_add(&list->excerpts, &excerpt, sizeof excerpt);
}

static uint32_t find_excerpt(struct source_excerpts *list, struct trace *trace, struct stack_table *stacks,
                             const struct source_options *options, uint32_t frame, struct error *error)
{
    struct annotation annotation = {0};
    bool ok = vector_push(&annotation.methods, (struct annotated_method){.frame = frame, .file = NO_ID}) &&
              trace_add_sources(trace, stacks, options, &annotation, error);
    uint32_t id = ok ? add_excerpt(list, stacks, annotation.methods.items) : NO_ID;
    annotation_deinit(&annotation);
    return id;
}

bool source_excerpts_add(struct source_excerpts *list, struct trace *trace, struct stack_table *stacks,
                         const struct source_options *options, uint32_t **by_frame, struct error *error)
{
    struct id_map by_body_and_file = {0};
    *by_frame = allocate_zeroed(stacks->frames.count, sizeof **by_frame);
    bool ok = *by_frame != NULL;
    for (uint32_t i = 0; ok && i < stacks->frames.count; i++) {
        const struct frame *frame = &stacks->frames.items[i];
        uint64_t key = id_pair(frame->body, frame->file);
        bool has_line = frame->line != NO_ID && frame->body != NO_ID;
        uint32_t id = has_line ? id_map_get(&by_body_and_file, key) : NO_ID;
        if (has_line && id == NO_ID) {
            id = find_excerpt(list, trace, stacks, options, i, error);
            ok = id != NO_ID && id_map_put(&by_body_and_file, key, id);
        }
        (*by_frame)[i] = id;
    }
    id_map_deinit(&by_body_and_file);
    return ok;
}

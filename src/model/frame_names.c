#include "model/frame_names.h"

#include "base/cursor.h"
#include "base/machine.h"

enum {
    FETCHED_AT_ONCE = 32
};

bool frame_namer_init(struct frame_namer *namer, struct error *error)
{
    *namer = (struct frame_namer){0};
    return text_converter_init(&namer->converter, error);
}

void frame_namer_deinit(struct frame_namer *namer)
{
    text_converter_deinit(&namer->converter);
    buffer_deinit(&namer->scratch);
}

static void write_module(struct bytes module, const char *otherwise, struct buffer *out)
{
    if (module.size == 0)
        module = bytes_of(otherwise);
    buffer_append(out, module.data, module.size);
    buffer_text(out, "!");
}

/* The result's type, which begins the signature, is not shown. */
static struct bytes arguments_in(struct bytes signature)
{
    size_t start = 0;
    while (start < signature.size && load_u16(signature.data + start) != '(')
        start += 2;
    return (struct bytes){signature.data + start, signature.size - start};
}

static void write_clr_method(struct frame_namer *namer, struct bytes names, struct buffer *out)
{
    struct cursor in = cursor_over(names);
    struct bytes type = cursor_utf16z(&in);
    struct bytes name = cursor_utf16z(&in);
    struct bytes arguments = arguments_in(cursor_utf16z(&in));
    namer->scratch.size = 0;
    buffer_append(&namer->scratch, type.data, type.size);
    buffer_integer(&namer->scratch, '.', type.size ? 2 : 0);
    buffer_append(&namer->scratch, name.data, name.size);
    buffer_append(&namer->scratch, arguments.data, cursor_ok(&in) ? arguments.size : 0);
    out->failed |= namer->scratch.failed;
    text_to_utf8(&namer->converter, ENCODING_UTF16, buffer_bytes(&namer->scratch), out);
}

/* A perf map says "valuetype [Library]Type" where an event says "value class Type". */
static void write_without_assemblies(const char *at, const char *end, struct buffer *out)
{
    for (const char *start = at; at < end; at++) {
        bool follows_keyword = (at - start >= 6 && memcmp(at - 6, "class ", 6) == 0) ||
                               (at - start >= 10 && memcmp(at - 10, "valuetype ", 10) == 0);
        const char *close = follows_keyword && *at == '[' ? memchr(at, ']', (size_t)(end - at)) : NULL;
        if (close) {
            at = close;
        } else if (end - at > 10 && memcmp(at, "valuetype ", 10) == 0 && at > start &&
                   strchr("(,<", at[-1])) {
            buffer_text(out, "value class");
            at += strlen("valuetype") - 1;
        } else {
            buffer_append(out, at, 1);
        }
    }
}

/* The runtime writes "RESULT [Module] Type::Method(ARGUMENTS)[Tier]". Other symbols stay as they are. */
static bool write_managed_symbol(const char *symbol, struct buffer *out)
{
    const char *colons = strstr(symbol, "::");
    const char *module_end = strstr(symbol, "] ");
    for (const char *next = module_end; next && next < colons; next = strstr(next + 1, "] "))
        module_end = next;
    const char *arguments_end = strrchr(symbol, ')');
    if (!colons || !module_end || module_end > colons || !arguments_end || arguments_end < colons)
        return false;
    const char *module = module_end;
    while (module > symbol && module[-1] != '[')
        module--;
    if (module - symbol < 2 || module[-2] != ' ')
        return false;
    write_module((struct bytes){(const uint8_t *)module, (size_t)(module_end - module)},
                 UNKNOWN_MANAGED_MODULE, out);
    buffer_append(out, module_end + 2, (size_t)(colons - module_end - 2));
    buffer_text(out, ".");
    write_without_assemblies(colons + 2, arguments_end + 1, out);
    return true;
}

void frame_namer_write(struct frame_namer *namer, const struct timeline *timeline, struct frame *frame,
                       struct buffer *out)
{
    const struct code_body *body = frame->body == NO_ID ? NULL : code_map_body(&timeline->code, frame->body);
    struct bytes module = bytes_of(timeline_string(
        timeline, body && body->module != NO_ID ? timeline->modules.items[body->module].name : NO_ID));
    if (module.size == 0 && frame->image != NO_ID)
        module = path_module_name(timeline_string(timeline, timeline->images.items[frame->image].path));
    frame->has_module = module.size > 0;

    if (!body || body->name == NO_ID) {
        write_module(module, "?", out);
        buffer_text(out, "?");
    } else if (body->spelling == SPELLING_CLR) {
        write_module(module, UNKNOWN_MANAGED_MODULE, out);
        write_clr_method(namer, intern_bytes(&timeline->code.names, body->name), out);
    } else if (body->image != NO_ID ||
               !write_managed_symbol(intern_string(&timeline->code.names, body->name), out)) {
        write_module(module, "?", out);
        buffer_text(out, intern_string(&timeline->code.names, body->name));
    }
}

bool name_frame(struct frame_namer *namer, struct stack_table *stacks, struct frame *frame,
                struct buffer *text)
{
    text->size = 0;
    if (frame->label != NO_ID)
        buffer_text(text, intern_string(&stacks->texts, frame->label));
    else
        frame_namer_write(namer, stacks->timeline, frame, text);
    frame->method = text->failed ? NO_ID : intern_add(&stacks->texts, text->data, text->size);
    frame->name = frame->method == NO_ID
                      ? NO_ID
                      : intern_borrow(&stacks->names, intern_bytes(&stacks->texts, frame->method));
    if (frame->has_module)
        frame->module = intern_add(&stacks->texts, text->data, strcspn(buffer_string(text), "!"));
    if (frame->body != NO_ID)
        frame->tier = code_map_body(&stacks->timeline->code, frame->body)->tier;
    return frame->name != NO_ID && frame->method != NO_ID && (!frame->has_module || frame->module != NO_ID);
}

/* The tiers of a method, and the places in it, have one name. */
static void share_name(const struct frame *named, struct frame *frame, const struct code_body *body)
{
    frame->name = named->name;
    frame->method = named->method;
    frame->module = named->module;
    frame->has_module = named->has_module;
    frame->tier = body->tier;
}

/* Names lie all over a large table. Asked for together, they arrive together. */
static void fetch_names(const struct stack_table *stacks, size_t first)
{
    const struct code_map *code = &stacks->timeline->code;
    for (size_t i = first; i < min_u64(first + FETCHED_AT_ONCE, stacks->frames.count); i++) {
        uint32_t body = stacks->frames.items[i].body;
        uint32_t id = body == NO_ID ? NO_ID : code_map_body(code, body)->name;
        struct bytes name = id == NO_ID ? (struct bytes){0} : intern_bytes(&code->names, id);
        for (size_t at = 0; at < name.size; at += CACHE_LINE)
            prefetch(name.data, at);
    }
}

bool name_frames(struct stack_table *stacks, struct error *error)
{
    struct frame_namer namer;
    struct buffer text = {0};
    /* By a body's name: the last frame that was named from it, plus 1. */
    uint32_t *named = allocate_zeroed(stacks->timeline->code.names.entries.count, sizeof *named);
    bool ok = frame_namer_init(&namer, error) && named;
    for (uint32_t i = 0; ok && i < stacks->frames.count; i++) {
        if (i % FETCHED_AT_ONCE == 0)
            fetch_names(stacks, i);
        struct frame *frame = &stacks->frames.items[i];
        const struct code_body *body =
            frame->body == NO_ID ? NULL : code_map_body(&stacks->timeline->code, frame->body);
        bool can_share = body && body->spelling == SPELLING_CLR && body->name != NO_ID &&
                         body->module != NO_ID && frame->image == NO_ID;
        const struct frame *twin =
            can_share && named[body->name] ? &stacks->frames.items[named[body->name] - 1] : NULL;
        if (twin && code_map_body(&stacks->timeline->code, twin->body)->module == body->module)
            share_name(twin, frame, body);
        else
            ok = name_frame(&namer, stacks, frame, &text);
        if (can_share)
            named[body->name] = i + 1;
    }
    free(named);
    buffer_deinit(&text);
    frame_namer_deinit(&namer);
    return ok;
}

bool rename_frames(struct stack_table *stacks, bool versions, bool il_offsets, bool lines)
{
    struct buffer text = {0};
    bool ok = true;
    intern_deinit(&stacks->names);
    for (size_t i = 0; ok && i < stacks->frames.count; i++) {
        struct frame *frame = &stacks->frames.items[i];
        text.size = 0;
        buffer_text(&text, intern_string(&stacks->texts, frame->method));
        if (il_offsets && frame->il_offset != NO_ID)
            buffer_format(&text, "+IL_%04x", frame->il_offset);
        if (versions ? frame->tier != TIER_UNKNOWN || frame->rejit : frame->may_be_rewritten) {
            buffer_text(&text, " [");
            write_version_label(versions ? frame->tier : TIER_UNKNOWN, frame->rejit, &text);
            buffer_text(&text, "]");
        }
        if (lines && frame->line != NO_ID)
            buffer_format(&text, " [%s:%u]", path_base_name(intern_string(&stacks->texts, frame->file)),
                          frame->line);
        frame->name = text.failed ? NO_ID : intern_add(&stacks->names, text.data, text.size);
        ok = frame->name != NO_ID;
    }
    buffer_deinit(&text);
    return ok;
}

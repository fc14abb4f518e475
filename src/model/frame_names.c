#include "model/frame_names.h"

#include "base/aot_ending.h"
#include "base/cursor.h"
#include "base/machine.h"

enum {
    BATCH_SIZE = 32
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

static bool take_word(const char **at, const char *end, const char *word, const char *followers)
{
    size_t size = strlen(word);
    bool is_there =
        (size_t)(end - *at) > size && memcmp(*at, word, size) == 0 && strchr(followers, (*at)[size]);
    *at += is_there ? size : 0;
    return is_there;
}

/* Passes over the "[Library]" and the "Outer/" with which a class's name can begin. */
static const char *skip_scopes(const char *at, const char *end)
{
    const char *close = *at == '[' ? memchr(at, ']', (size_t)(end - at)) : NULL;
    const char *name = close ? close + 1 : at;
    for (at = name; at < end && !strchr(",)[&* ", *at) && !(*at == '<' && at > name && at[-1] != '.'); at++)
        name = *at == '/' ? at + 1 : name;
    return name;
}

/* A method has one name, whether its code was described by a perf map, an event or its DLL. So the map's
 * types are spelled as the other two do. */
static void write_as_in_events(const char *at, const char *end, struct buffer *out)
{
    static const char *const spellings[][2] = {
        {"uint8", "unsigned int8"},
        {"uint16", "unsigned int16"},
        {"uint32", "unsigned int32"},
        {"uint64", "unsigned int64"},
        {"native uint", "unsigned int"},
        {"native int", "int"},
        {"char", "wchar"},
        {"string", "class System.String"},
        {"object", "class System.Object"},
    };
    for (bool is_in_arguments = false; at < end;) {
        char last = *at++;
        buffer_append(out, &last, 1);
        is_in_arguments |= last == '(';
        if (!is_in_arguments || !strchr("(,<", last))
            continue;
        bool is_value = take_word(&at, end, "valuetype", " ");
        if (is_value || take_word(&at, end, "class", " ")) {
            buffer_text(out, is_value ? "value class " : "class ");
            at = skip_scopes(at + 1, end);
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(spellings); i++)
            if (take_word(&at, end, spellings[i][0], ",)>[&* "))
                buffer_text(out, spellings[i][1]);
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
    write_as_in_events(colons + 2, arguments_end + 1, out);
    return true;
}

/* A method that the program's own tables leave out has the name of its symbol, under the file's. */
static void write_aot_symbol(struct bytes symbol, struct bytes file, struct buffer *out)
{
    const char *text = (const char *)symbol.data;
    const char *rest = write_managed_symbol(text, out) ? strrchr(text, ')') + 1 : text;
    if (rest == text)
        write_module(file, "?", out);
    buffer_append(out, rest, strlen(rest) - min_u64(strlen(rest), aot_ending_size(symbol)));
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
        if (frame->is_inlined)
            buffer_text(out, INLINED_ENDING);
    } else if (has_aot_ending(intern_bytes(&timeline->code.names, body->name))) {
        write_aot_symbol(intern_bytes(&timeline->code.names, body->name), module, out);
    } else if (body->image != NO_ID ||
               !write_managed_symbol(intern_string(&timeline->code.names, body->name), out)) {
        write_module(module, "?", out);
        buffer_text(out, intern_string(&timeline->code.names, body->name));
    }
}

static void write_name(struct frame_namer *namer, const struct stack_table *stacks, struct frame *frame,
                       struct buffer *text)
{
    text->size = 0;
    if (frame->label != NO_ID)
        buffer_text(text, intern_string(&stacks->texts, frame->label));
    else
        frame_namer_write(namer, stacks->timeline, frame, text);
}

static bool keep_name(struct stack_table *stacks, struct frame *frame, struct buffer *text)
{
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

bool name_frame(struct frame_namer *namer, struct stack_table *stacks, struct frame *frame,
                struct buffer *text)
{
    write_name(namer, stacks, frame, text);
    return keep_name(stacks, frame, text);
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

/* Frames are named in batches, a step at a time. The tables are large, and memory that is asked for together
 * arrives together. */
struct name_batch {
    uint32_t first;
    uint32_t end;
    struct buffer texts[BATCH_SIZE];
    const struct frame *twins[BATCH_SIZE]; /* an earlier frame of the same name, or NULL */
    uint32_t *last_by_name; /* by a body's name: the last frame that was named from it, plus 1 */
};

static void fetch_names(const struct stack_table *stacks, const struct name_batch *batch)
{
    const struct code_map *code = &stacks->timeline->code;
    for (uint32_t i = batch->first; i < batch->end; i++) {
        uint32_t body = stacks->frames.items[i].body;
        uint32_t id = body == NO_ID ? NO_ID : code_map_body(code, body)->name;
        if (id == NO_ID)
            continue;
        prefetch(&batch->last_by_name[id], 0);
        prefetch_range(intern_bytes(&code->names, id).data, intern_bytes(&code->names, id).size + 1);
    }
    for (size_t i = batch->end; i < min_u64((size_t)batch->end + BATCH_SIZE, stacks->frames.count); i++)
        if (stacks->frames.items[i].body != NO_ID)
            prefetch_range(code_map_body(code, stacks->frames.items[i].body), sizeof(struct code_body));
}

static const struct frame *find_twin(const struct stack_table *stacks, uint32_t *last_by_name, uint32_t id)
{
    const struct code_map *code = &stacks->timeline->code;
    const struct frame *frame = &stacks->frames.items[id];
    const struct code_body *body = frame->body == NO_ID ? NULL : code_map_body(code, frame->body);
    if (!body || body->spelling != SPELLING_CLR || body->name == NO_ID || body->module == NO_ID ||
        frame->image != NO_ID || frame->is_inlined)
        return NULL;
    const struct frame *last =
        last_by_name[body->name] ? &stacks->frames.items[last_by_name[body->name] - 1] : NULL;
    last_by_name[body->name] = id + 1;
    return last && code_map_body(code, last->body)->module == body->module ? last : NULL;
}

static bool name_batch(struct frame_namer *namer, struct stack_table *stacks, struct name_batch *batch)
{
    struct frame *frames = &stacks->frames.items[batch->first];
    uint32_t count = batch->end - batch->first;
    fetch_names(stacks, batch);
    for (uint32_t i = 0; i < count; i++) {
        batch->twins[i] = find_twin(stacks, batch->last_by_name, batch->first + i);
        if (batch->twins[i])
            continue;
        write_name(namer, stacks, &frames[i], &batch->texts[i]);
        intern_prefetch(&stacks->texts, buffer_bytes(&batch->texts[i]));
        intern_prefetch(&stacks->names, buffer_bytes(&batch->texts[i]));
    }
    for (uint32_t i = 0; i < count; i++) {
        if (batch->twins[i])
            share_name(batch->twins[i], &frames[i], code_map_body(&stacks->timeline->code, frames[i].body));
        else if (!keep_name(stacks, &frames[i], &batch->texts[i]))
            return false;
    }
    return true;
}

bool name_frames(struct stack_table *stacks, struct error *error)
{
    struct frame_namer namer;
    struct name_batch batch = {
        .last_by_name = allocate_zeroed(stacks->timeline->code.names.entries.count, sizeof(uint32_t))};
    bool ok = frame_namer_init(&namer, error) && batch.last_by_name;
    for (; ok && batch.first < stacks->frames.count; batch.first = batch.end) {
        batch.end = (uint32_t)min_u64((uint64_t)batch.first + BATCH_SIZE, stacks->frames.count);
        ok = name_batch(&namer, stacks, &batch);
    }
    free(batch.last_by_name);
    for (size_t i = 0; i < BATCH_SIZE; i++)
        buffer_deinit(&batch.texts[i]);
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
        struct bytes method = intern_bytes(&stacks->texts, frame->method);
        buffer_append(&text, method.data, method.size - (frame->is_inlined ? strlen(INLINED_ENDING) : 0));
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
        if (frame->is_inlined)
            buffer_text(&text, INLINED_ENDING);
        frame->name = text.failed ? NO_ID : intern_add(&stacks->names, text.data, text.size);
        ok = frame->name != NO_ID;
    }
    buffer_deinit(&text);
    return ok;
}

#include "export/annotate.h"

#include "base/escape.h"
#include "base/text.h"
#include "export/cost_text.h"
#include "export/verdict.h"

enum {
    COLUMN_WIDTH = 10,
    TAB_WIDTH = 4,
    LINES_AROUND = 2, /* enough for a signature and a brace */
};

static const struct {
    const char *key;
    const char *text;
} source_states[] = {
    [SOURCE_NO_LINES] = {"no_lines",
                         "No PDB or .dbg file with its lines was found; --symbols gives a folder of them."},
    [SOURCE_MISSING] = {"missing", "The file was not found; --source-map FROM=TO says where it is now."},
    [SOURCE_DIFFERS] = {"mismatch",
                        "The file is not shown: by its checksum, it is not the one that was compiled."},
    [SOURCE_UNCHECKABLE] = {"no_checksum", "The file is not shown: the PDB has no checksum for it."},
    [SOURCE_NEWER] = {"newer",
                      "The file is not shown: it changed after the program was built, and the debug file "
                      "has no checksum for it."},
    [SOURCE_SHOWN] = {"shown", ""},
    [SOURCE_SHOWN_UNCHECKED] = {"unchecked",
                                "The debug file has no checksum to prove that this text was compiled."},
};

const char *source_state_text(enum source_state state)
{
    return source_states[state].text;
}

struct writer {
    struct buffer *out;
    struct json json;
    const struct profile *profile;
    const struct annotated_method *method;
    struct buffer text;
    size_t offset; /* in the method's file, of the line `line` */
    uint32_t line;
    bool has_unicode_breaks;
};

/* 0 unless a line ends here. The C# and Visual Basic compilers also count Unicode's separators. */
static size_t line_break_size(const struct writer *writer, struct bytes file)
{
    static const char *const breaks[] = {"\r\n", "\n", "\r", "\xc2\x85", "\xe2\x80\xa8", "\xe2\x80\xa9"};
    struct bytes rest = {file.data + writer->offset, file.size - writer->offset};
    for (size_t i = 0; i < (writer->has_unicode_breaks ? COUNT_OF(breaks) : 3); i++)
        if (rest.size >= strlen(breaks[i]) && memcmp(rest.data, breaks[i], strlen(breaks[i])) == 0)
            return strlen(breaks[i]);
    return 0;
}

/* Lines are asked for in rising order. NULL past the end. */
static const char *source_line(struct writer *writer, uint32_t line)
{
    struct bytes file = buffer_bytes(&writer->method->text);
    while (writer->offset < file.size) {
        writer->text.size = 0;
        for (; writer->offset < file.size && line_break_size(writer, file) == 0; writer->offset++) {
            uint8_t byte = file.data[writer->offset];
            buffer_fill(&writer->text, byte == '\t' || byte == 0 ? ' ' : byte,
                        byte == '\t' ? TAB_WIDTH - writer->text.size % TAB_WIDTH : 1);
        }
        writer->offset += line_break_size(writer, file);
        if (writer->line++ == line)
            return buffer_string(&writer->text);
    }
    return NULL;
}

static uint32_t first_shown_line(const struct annotated_method *method)
{
    return method->first_line > LINES_AROUND ? method->first_line - LINES_AROUND : 1;
}

/* Writes the cells of the places from `at` on that share its line and offset, and returns the next. */
static size_t write_cells(struct writer *writer, const struct place_costs *list, size_t at)
{
    const struct place_cost *first = at < list->places.count ? &list->places.items[at] : NULL;
    for (uint32_t version = 0; version < writer->method->versions.count; version++) {
        const struct place_cost *place = first && at < list->places.count ? &list->places.items[at] : NULL;
        bool has_cost = place && place->version == version && place->il_offset == first->il_offset &&
                        place->file == first->file && place->line == first->line;
        buffer_format(writer->out, "%*s %*s |", COLUMN_WIDTH,
                      has_cost && place->self ? cost_text(writer->profile->metric, place->self).text : "",
                      COLUMN_WIDTH, has_cost ? cost_text(writer->profile->metric, place->total).text : "");
        at += has_cost;
    }
    return at;
}

static bool is_in_listing(const struct annotated_method *method, const struct place_cost *place,
                          uint32_t end_line)
{
    return place->file == method->file && place->line >= first_shown_line(method) && place->line < end_line;
}

static void write_places(struct writer *writer, const struct place_costs *list, uint32_t end_line)
{
    for (size_t at = 0; at < list->places.count;) {
        const struct place_cost *place = &list->places.items[at];
        if (is_in_listing(writer->method, place, end_line)) {
            at++;
            continue;
        }
        at = write_cells(writer, list, at);
        if (place->il_offset != NO_ID)
            buffer_format(writer->out, " IL_%04x", place->il_offset);
        if (place->file != NO_ID)
            buffer_format(
                writer->out, " %s:%u",
                printable(path_base_name(intern_string(&writer->profile->stacks->texts, place->file))).text,
                place->line);
        buffer_text(writer->out, place->il_offset == NO_ID && place->file == NO_ID
                                     ? " [prolog, epilog or not mapped]\n"
                                     : "\n");
    }
}

static void write_source(struct writer *writer)
{
    const struct annotated_method *method = writer->method;
    const struct place_costs *list = &method->by_line;
    size_t at = 0;
    uint32_t line = first_shown_line(method);
    for (const char *text; line <= (uint64_t)method->last_line + 1 && (text = source_line(writer, line));
         line++) {
        while (at < list->places.count && id_pair(list->places.items[at].file, list->places.items[at].line) <
                                              id_pair(method->file, line))
            at++;
        bool has_cost = at < list->places.count && list->places.items[at].file == method->file &&
                        list->places.items[at].line == line;
        write_cells(writer, list, has_cost ? at : SIZE_MAX);
        buffer_format(writer->out, " %5u%s", line, *text ? "  " : "");
        escape_text(writer->out, ESCAPE_TERMINAL, text);
        buffer_text(writer->out, "\n");
    }
    write_places(writer, list, line);
}

static void write_heading(struct writer *writer)
{
    const struct annotated_method *method = writer->method;
    const char *unit = cost_heading(writer->profile->metric);
    for (size_t i = 0; i < method->versions.count; i++) {
        writer->text.size = 0;
        write_version_label(method->versions.items[i].tier, method->versions.items[i].rejit, &writer->text);
        buffer_format(writer->out, "%*s |", 2 * COLUMN_WIDTH + 1, buffer_string(&writer->text));
    }
    buffer_text(writer->out, "\n");
    for (size_t i = 0; i < method->versions.count; i++)
        buffer_format(writer->out, "%*s%s %*s%s |", COLUMN_WIDTH - (int)strlen(unit), "Self", unit,
                      COLUMN_WIDTH - (int)strlen(unit), "Total", unit);
    buffer_text(writer->out, "\n");
    for (size_t i = 0; i < method->versions.count; i++)
        buffer_format(writer->out, "%*s %*s |", COLUMN_WIDTH,
                      cost_text(writer->profile->metric, method->versions.items[i].self).text, COLUMN_WIDTH,
                      cost_text(writer->profile->metric, method->versions.items[i].total).text);
    buffer_text(writer->out, " [whole method]\n");
}

static const char *url_of(struct writer *writer)
{
    writer->text.size = 0;
    buffer_append(&writer->text, writer->method->url.data, writer->method->url.size);
    return writer->text.size > 0 ? buffer_string(&writer->text) : NULL;
}

static void write_line_of_text(struct buffer *out, const char *before, const char *text, const char *after)
{
    buffer_text(out, before);
    escape_text(out, ESCAPE_TERMINAL, text);
    buffer_format(out, "%s\n", after);
}

static void write_text(struct writer *writer, bool by_offset)
{
    const struct annotated_method *method = writer->method;
    write_line_of_text(writer->out, "\n", intern_string(&writer->profile->stacks->texts, method->name), "");
    if (method->file != NO_ID)
        write_line_of_text(writer->out, "", intern_string(&writer->profile->stacks->texts, method->file), "");
    if (method->source != SOURCE_SHOWN)
        buffer_format(writer->out, "%s\n", source_states[method->source].text);
    if (url_of(writer))
        write_line_of_text(writer->out, "Source Link: ", url_of(writer),
                           method->source >= SOURCE_SHOWN ? "" : " (--download-source fetches it)");
    bool may_be_rewritten = false;
    for (size_t i = 0; i < method->versions.count; i++)
        may_be_rewritten |= method->versions.items[i].may_be_rewritten;
    if (may_be_rewritten)
        buffer_text(
            writer->out,
            "A profiler replaced its IL, so the ReJIT columns may be in the wrong rows; see --il-map.\n");
    buffer_text(writer->out, "\n");
    write_heading(writer);
    if (method->source >= SOURCE_SHOWN && !by_offset)
        write_source(writer);
    else
        write_places(writer, &method->by_offset, 0);
}

static void write_optional(struct json *json, const char *key, uint32_t value)
{
    if (value == NO_ID)
        json_string(json, key, NULL);
    else
        json_unsigned(json, key, value);
}

static void write_places_json(struct writer *writer, const struct place_costs *list, uint32_t version)
{
    struct json *json = &writer->json;
    bool by_offset = list == &writer->method->by_offset;
    json_open(json, by_offset ? "il_offsets" : "lines", '[');
    for (size_t i = 0; i < list->places.count; i++) {
        const struct place_cost *place = &list->places.items[i];
        if (place->version != version)
            continue;
        json_open(json, NULL, '{');
        if (by_offset)
            write_optional(json, "il_offset", place->il_offset);
        json_string(json, "file",
                    place->file == NO_ID ? NULL
                                         : intern_string(&writer->profile->stacks->texts, place->file));
        write_optional(json, "line", place->line);
        json_unsigned(json, "self", place->self);
        json_unsigned(json, "total", place->total);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_json(struct writer *writer)
{
    const struct annotated_method *method = writer->method;
    struct json *json = &writer->json;
    json_open(json, NULL, '{');
    json_string(json, "name", intern_string(&writer->profile->stacks->texts, method->name));
    json_unsigned(json, "self", method->self);
    json_unsigned(json, "total", method->total);
    json_string(json, "file",
                method->file == NO_ID ? NULL : intern_string(&writer->profile->stacks->texts, method->file));
    json_string(json, "source", source_states[method->source].key);
    json_string(json, "url", url_of(writer));
    json_open(json, "versions", '[');
    for (uint32_t i = 0; i < method->versions.count; i++) {
        const struct code_version *version = &method->versions.items[i];
        json_open(json, NULL, '{');
        json_string(json, "tier", version->tier == TIER_UNKNOWN ? NULL : tier_name(version->tier));
        json_unsigned(json, "rejit", version->rejit);
        json_boolean(json, "may_be_rewritten", version->may_be_rewritten);
        json_unsigned(json, "self", version->self);
        json_unsigned(json, "total", version->total);
        write_places_json(writer, &method->by_line, i);
        write_places_json(writer, &method->by_offset, i);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "text", '[');
    uint32_t line = first_shown_line(method);
    for (const char *text; method->source >= SOURCE_SHOWN && line <= (uint64_t)method->last_line + 1 &&
                           (text = source_line(writer, line));
         line++) {
        json_open(json, NULL, '{');
        json_unsigned(json, "line", line);
        json_string(json, "text", text);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void write_annotation(struct buffer *out, struct subject subject, const struct annotation *annotation,
                      bool by_offset, bool as_json)
{
    struct writer writer = {.out = out, .json = {.out = out}, .profile = subject.profile};
    struct frame_counts frames = subject.profile->frame_counts;
    if (as_json) {
        json_open(&writer.json, NULL, '{');
        write_verdict_json(&writer.json, subject, &frames);
        json_string(&writer.json, "unit", metric_unit(subject.profile->metric));
        json_unsigned(&writer.json, "total", subject.profile->weight);
        json_open(&writer.json, "methods", '[');
    } else {
        write_verdict(out, subject, &frames);
    }
    for (size_t i = 0; i < annotation->methods.count; i++) {
        writer.method = &annotation->methods.items[i];
        writer.offset = 0;
        writer.line = 1;
        const char *file = intern_string(&subject.profile->stacks->texts, writer.method->file);
        writer.has_unicode_breaks = text_ends_with(file, ".cs") || text_ends_with(file, ".vb");
        if (as_json)
            write_json(&writer);
        else
            write_text(&writer, by_offset);
    }
    if (as_json) {
        json_close(&writer.json, ']');
        json_close(&writer.json, '}');
    } else if (annotation->match_count > annotation->methods.count) {
        buffer_format(out, "\n%zu methods match; -n shows more of them.\n", annotation->match_count);
    }
    out->failed |= writer.text.failed;
    buffer_deinit(&writer.text);
}

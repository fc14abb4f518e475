#include "export/modules.h"

#include "base/cursor.h"
#include "base/escape.h"
#include "export/json.h"

#include <inttypes.h>

static const struct {
    const char *key;
    const char *text;
} states[SYMBOLS_STATE_COUNT] = {
    [SYMBOLS_IN_TRACE] = {"trace", "in the trace"},
    [SYMBOLS_IN_IMAGE] = {"image", "from the image"},
    [SYMBOLS_IN_PDB] = {"pdb", "from the PDB"},
    [SYMBOLS_IN_R2RMAP] = {"r2rmap", "from the map"},
    [SYMBOLS_IN_DEBUG_FILE] = {"debug_file", "debug file"},
    [SYMBOLS_IN_KERNEL] = {"kernel", "running kernel"},
    [SYMBOLS_EXPORTS_ONLY] = {"exports", "exports only"},
    [SYMBOLS_MISSING] = {"missing", "not found"},
    [SYMBOLS_DIFFER] = {"mismatch", "other build"},
    [SYMBOLS_UNUSABLE] = {"unusable", "unusable"},
    [SYMBOLS_NO_IDENTITY] = {"no_identity", "no identity"},
};

struct writer {
    struct json json;
    const struct timeline *timeline;
    struct text_converter *converter;
    struct buffer text;
    int identity_width;
};

/* The path of a local file need not be valid UTF-8. */
static const char *valid_text(struct writer *writer, struct bytes text)
{
    writer->text.size = 0;
    text_to_utf8(writer->converter, ENCODING_UTF8, text, &writer->text);
    return buffer_string(&writer->text);
}

static const struct pdb_id *pdb_of(const struct timeline *timeline, const struct listed_module *module)
{
    if (module->image != NO_ID && pdb_id_is_known(&timeline->images.items[module->image].pdb))
        return &timeline->images.items[module->image].pdb;
    return module->module != NO_ID && pdb_id_is_known(&timeline->modules.items[module->module].il_pdb)
               ? &timeline->modules.items[module->module].il_pdb
               : NULL;
}

static const char *guid_text(struct writer *writer, const uint8_t *guid)
{
    writer->text.size = 0;
    buffer_format(&writer->text, "%08x-%04x-%04x-", load_u32(guid), load_u16(guid + 4), load_u16(guid + 6));
    for (size_t i = 8; i < 16; i++)
        buffer_format(&writer->text, "%s%02x", i == 10 ? "-" : "", guid[i]);
    return buffer_string(&writer->text);
}

static void write_uses(struct writer *writer, const struct listed_module *module)
{
    struct json *json = &writer->json;
    json_open(json, "processes", '[');
    for (const struct module_use *use = module->uses.items; use < vector_end(&module->uses); use++) {
        const struct process *process = timeline_process(writer->timeline, use->process);
        json_open(json, NULL, '{');
        json_unsigned(json, "pid", process->pid);
        json_string(json, "name", timeline_string(writer->timeline, process->name));
        writer->text.size = 0;
        if (use->image != NO_ID)
            buffer_format(&writer->text, "0x%" PRIx64, writer->timeline->images.items[use->image].base);
        json_string(json, "base", use->image == NO_ID ? NULL : buffer_string(&writer->text));
        json_unsigned(json, "frames", use->frames);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_json(struct writer *writer, const struct listed_module *module)
{
    struct json *json = &writer->json;
    const char *path = timeline_string(writer->timeline, module->path);
    const struct pdb_id *pdb = pdb_of(writer->timeline, module);
    json_open(json, NULL, '{');
    json_string(json, "name", valid_text(writer, path_module_name(path)));
    json_string(json, "path", path);
    json_string(json, "kind", module->kind);
    json_unsigned(json, "frames", module->frames);
    json_unsigned(json, "unnamed_frames", module->unnamed_frames);
    json_unsigned(json, "sample_frames", module->sample_frames);
    json_string(json, "symbols", states[module->state].key);
    json_boolean(json, "needs_symbols", needs_symbols(module));
    json_string(json, "symbols_note", *module->file ? valid_text(writer, bytes_of(module->file)) : NULL);
    json_boolean(json, "base_inferred", module->is_inferred);
    if (module->image != NO_ID) {
        json_unsigned(json, "size", writer->timeline->images.items[module->image].size);
        json_unsigned(json, "timestamp", writer->timeline->images.items[module->image].timestamp);
        if (writer->timeline->images.items[module->image].build_id)
            json_string(json, "build_id", writer->timeline->images.items[module->image].build_id);
    }
    if (pdb) {
        json_open(json, "pdb", '{');
        json_string(json, "name", path_base_name(timeline_string(writer->timeline, pdb->path)));
        json_string(json, "guid", guid_text(writer, pdb->guid));
        json_unsigned(json, "age", pdb->age);
        json_close(json, '}');
    }
    write_uses(writer, module);
    json_close(json, '}');
}

static void write_row(struct writer *writer, const struct listed_module *module)
{
    const struct timeline *timeline = writer->timeline;
    struct buffer *out = writer->json.out;
    const struct pdb_id *pdb = pdb_of(timeline, module);
    const struct image *image = module->image == NO_ID ? NULL : &timeline->images.items[module->image];
    buffer_format(out, "%11s %11s  %-10s  %-14s  ", grouped(module->frames).text,
                  grouped(module->unnamed_frames).text, module->kind, states[module->state].text);
    size_t column = out->size;
    if (pdb)
        buffer_format(out, "%s/%u", guid_text(writer, pdb->guid), pdb->age);
    else if (image && image->build_id)
        buffer_text(out, image->build_id);
    else if (image && image->timestamp)
        buffer_format(out, "%08X/%" PRIx64, image->timestamp, image->size);
    buffer_fill(out, ' ', (size_t)max_i64(writer->identity_width - (int64_t)(out->size - column), 1));
    escape_text(out, ESCAPE_TERMINAL,
                valid_text(writer, path_module_name(timeline_string(timeline, module->path))));
    const struct process *process = timeline_process(timeline, module->uses.items[0].process);
    if (module->process_count > 1)
        buffer_format(out, ", in %zu processes", module->process_count);
    else if (timeline->processes.processes.count > 1 && !(process->pid == 0 && image && image->is_mapping))
        buffer_format(out, ", in %s (%u)", printable(timeline_string(timeline, process->name)).text,
                      process->pid);
    buffer_text(out, module->is_inferred        ? " (address inferred)\n"
                     : module->may_hold_unknown ? " (next to unknown frames)\n"
                                                : "\n");
    if (module->state == SYMBOLS_DIFFER || module->state == SYMBOLS_UNUSABLE)
        buffer_format(out, "%37s%s\n", "", valid_text(writer, bytes_of(module->file)));
}

/* Also sets the column's width. */
static const char *identity_title(struct writer *writer, const struct module_list *list)
{
    bool has_mappings = false;
    bool has_pdbs = false;
    for (const struct listed_module *at = list->modules.items; at < vector_end(&list->modules); at++) {
        has_mappings |= at->image != NO_ID && writer->timeline->images.items[at->image].is_mapping;
        has_pdbs |= pdb_of(writer->timeline, at) != NULL;
    }
    writer->identity_width = has_mappings ? 42 : 40;
    return !has_mappings ? "PDB GUID/age, or timestamp/size"
           : has_pdbs    ? "Build id, or a DLL's GUID/age"
                         : "Build id";
}

void write_modules(struct buffer *out, const struct timeline *timeline, const struct module_list *list,
                   struct text_converter *converter, bool as_json)
{
    struct writer writer = {.json = {.out = out}, .timeline = timeline, .converter = converter};
    const char *title = identity_title(&writer, list);
    if (as_json)
        json_open(&writer.json, NULL, '[');
    else if (list->modules.count > 0)
        buffer_format(out, "%11s %11s  %-10s  %-14s  %-*s%s\n", "Frames", "Unnamed", "Kind", "Symbols",
                      writer.identity_width, title, "Module");
    else
        buffer_text(out, "No such module is on a stack.\n");
    for (size_t i = 0; i < list->modules.count; i++)
        (as_json ? write_json : write_row)(&writer, &list->modules.items[i]);
    if (as_json)
        json_close(&writer.json, ']');
    else if (list->frames_outside > 0)
        buffer_format(out, "\n%s frame%s in no known module; `jitstack info` says why.\n",
                      grouped(list->frames_outside).text, list->frames_outside == 1 ? " is" : "s are");
    if (!as_json && list->precompiled_outside > 0)
        buffer_text(out,
                    "Precompiled code is in none until its DLL is found; give the folders of the program and "
                    "its runtime with --symbols.\n");
    out->failed |= writer.text.failed;
    buffer_deinit(&writer.text);
}

#include "evidence/clr_records.h"

#include "decode/clr_costs.h"
#include "evidence/il_maps.h"

/* The first word of a command line, or its first quoted part. */
static struct bytes program_in(const char *command_line)
{
    bool is_quoted = command_line[0] == '"';
    struct bytes program = bytes_of(command_line + is_quoted);
    program.size = strcspn(command_line + is_quoted, is_quoted ? "\"" : " ");
    return program;
}

static bool add_command_line(struct evidence *evidence, const struct event *event, struct bytes text)
{
    struct process_record record = {
        .news = PROCESS_DESCRIBED, .pid = event->pid, .parent_pid = NO_ID, .time = event->time};
    uint32_t program;
    if (!evidence_keep_free_text(evidence, text, &record.command_line) ||
        !evidence_keep_text(evidence, ENCODING_UTF8,
                            program_in(timeline_string(evidence->timeline, record.command_line)), &program))
        return false;
    if (event->type->provider == PROVIDER_EVENTPIPE)
        evidence->files[event->file].command_line = record.command_line;
    return evidence_add_process(evidence, record, timeline_string(evidence->timeline, program));
}

/* Unless the runtime is a library of its own, it is part of a self-contained single-file program. */
static bool note_single_file(struct evidence *evidence, const struct event *event)
{
    struct bytes path = decode_clr_runtime_path(event);
    if (path.size == 0)
        return true;
    evidence->text.size = 0;
    text_to_utf8(&evidence->converter, ENCODING_UTF16, path, &evidence->text);
    const char *name = buffer_string(&evidence->text);
    if (text_ends_with(name, ".so") || text_ends_with(name, ".dll") || text_ends_with(name, ".dylib"))
        return true;
    struct process_record record = {.news = PROCESS_DESCRIBED,
                                    .pid = event->pid,
                                    .parent_pid = NO_ID,
                                    .name = NO_ID,
                                    .other_name = NO_ID,
                                    .command_line = NO_ID,
                                    .time = event->time,
                                    .is_single_file = true};
    return !evidence->text.failed && process_table_add(&evidence->timeline->processes, record);
}

static bool describe_runtime(struct evidence *evidence, const struct event *event)
{
    struct runtime_description *runtime = &evidence->files[event->file].runtime;
    uint32_t major_version = decode_clr_major_version(event);
    if (major_version)
        runtime->major_version = major_version;
    struct clr_platform platform;
    if (!decode_clr_platform(event, &platform))
        return note_single_file(evidence, event);
    runtime->has_process_info = true;
    return evidence_keep_text(evidence, ENCODING_UTF16, platform.os, &runtime->os) &&
           evidence_keep_text(evidence, ENCODING_UTF16, platform.architecture, &runtime->architecture);
}

static void note_least_version(struct evidence *evidence, const struct event *event)
{
    if (event->type->provider == PROVIDER_EVENTPIPE || event->type->id != CLR_RUNTIME_INFORMATION)
        return;
    uint32_t major = (uint32_t)max_u64(4, decode_clr_major_version(event));
    if (evidence->runtime_major == 0 || major < evidence->runtime_major)
        evidence->runtime_major = major;
}

static bool keep_pdb_id(struct evidence *evidence, const struct clr_pdb *pdb, struct pdb_id *id)
{
    if (pdb->guid.size > 0)
        memcpy(id->guid, pdb->guid.data, sizeof id->guid);
    id->age = pdb->age;
    return evidence_keep_text(evidence, ENCODING_UTF16, pdb->path, &id->path);
}

/* Frames are written as PerfView and dotnet-trace write them. They drop the ".ni" of a precompiled file's
 * name, and add ".il" to tell a ReadyToRun module with a native PDB from its own image. */
static bool add_module(struct evidence *evidence, const struct clr_event *module, struct clr_record *record)
{
    if (!evidence_keep_text(evidence, ENCODING_UTF16, module->path, &record->text))
        return false;
    const char *path = timeline_string(evidence->timeline, record->text);
    struct bytes name = path_module_name(path);
    bool is_precompiled_name = text_ends_with(path, ".ni.dll") || text_ends_with(path, ".ni.exe");
    evidence->text.size = 0;
    buffer_append(&evidence->text, name.data, name.size - (is_precompiled_name ? strlen(".ni") : 0));
    buffer_text(&evidence->text,
                module->is_own_native_image && !is_precompiled_name && name.size ? ".il" : "");
    struct managed_module known = {.path = record->text, .native_pdb.path = NO_ID};
    known.name = evidence->text.failed
                     ? NO_ID
                     : intern_add(&evidence->timeline->strings, evidence->text.data, evidence->text.size);
    if (known.name == NO_ID || !keep_pdb_id(evidence, &module->il_pdb, &known.il_pdb) ||
        (module->is_own_native_image && !keep_pdb_id(evidence, &module->native_pdb, &known.native_pdb)))
        return false;
    record->module = intern_add(&evidence->modules, &known, sizeof known);
    return record->module != NO_ID;
}

bool clr_records_add_event(struct evidence *evidence, const struct event *event)
{
    struct clr_event decoded;
    evidence->files[event->file].is_managed = true;
    if (is_runtime_event(event, CLR_ALLOCATION_SAMPLED))
        return id_map_put(&evidence->pids_sampling_allocations, event->pid, 0);
    if (is_il_map(event->type))
        return il_maps_add_map(evidence, event);
    if (is_method_details(event->type))
        return inline_trees_add_event(&evidence->inline_trees, event);
    if (!decode_clr_evidence(event, &decoded)) {
        note_least_version(evidence, event);
        struct bytes command_line = decode_command_line(event);
        return describe_runtime(evidence, event) &&
               (command_line.size == 0 || add_command_line(evidence, event, command_line));
    }
    struct clr_record record = {
        .time = event->time,
        .tid = event->tid,
        .id = decoded.id,
        .parent_id = decoded.parent_id,
        .start = decoded.start,
        .code_version = decoded.code_version,
        .size = decoded.size,
        .flags = decoded.flags,
        .text = NO_ID,
        .pid = event->pid,
        .file = event->file,
        .order = (uint32_t)evidence->clr_records.count,
        .subject = decoded.subject,
        .kind = decoded.kind,
        .token = decoded.token,
        .il_map = NO_ID,
        .instance = decoded.instance,
        .pointer_size = (uint8_t)event->pointer_size,
        .is_opening = decoded.is_opening,
        .is_hidden = decoded.is_hidden,
    };
    if (clr_method_name(decoded.names).size > 0) {
        record.text = intern_add(&evidence->timeline->code.names, decoded.names.data, decoded.names.size);
        if (record.text == NO_ID)
            return false;
    } else if (decoded.subject == CLR_MODULE && !add_module(evidence, &decoded, &record)) {
        return false;
    }
    return vector_push(&evidence->clr_records, record) &&
           (decoded.subject != CLR_METHOD || il_maps_add_method(evidence, event));
}

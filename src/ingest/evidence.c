#include "ingest/evidence.h"

#include "ingest/clr_costs.h"
#include "ingest/clr_lifetimes.h"
#include "ingest/il_maps.h"
#include "ingest/kernel_evidence.h"
#include "ingest/perf_map.h"
#include "ingest/same_events.h"
#include "ingest/same_process.h"
#include "ingest/stack_joiner.h"
#include "ingest/universal.h"
#include "model/profile.h"

void evidence_deinit(struct evidence *evidence)
{
    text_converter_deinit(&evidence->converter);
    buffer_deinit(&evidence->text);
    for (size_t i = 0; i < COUNT_OF(evidence->converted); i++) {
        intern_deinit(&evidence->converted[i].texts);
        vector_free(&evidence->converted[i].ids);
    }
    vector_free(&evidence->clr_records);
    intern_deinit(&evidence->modules);
    vector_free(&evidence->il_maps);
    intern_deinit(&evidence->il_payloads);
    id_map_deinit(&evidence->il_last_loads);
    id_map_deinit(&evidence->il_waiting_maps);
    vector_free(&evidence->image_records);
    vector_free(&evidence->image_identities);
    vector_free(&evidence->volumes);
    vector_free(&evidence->universal_records);
    vector_free(&evidence->perf_map_lines);
    free(evidence->files);
    id_map_deinit(&evidence->pids_sampling_allocations);
    stack_keys_deinit(&evidence->stack_keys);
    tape_give_up(&evidence->sample_tape);
}

bool evidence_keep_text(struct evidence *evidence, enum encoding encoding, struct bytes text, uint32_t *id)
{
    *id = NO_ID;
    if (text.size == 0)
        return true;
    /* Every process names the same files, so a text is converted only once. */
    struct converted_texts *known = &evidence->converted[encoding == ENCODING_UTF16];
    uint32_t index = intern_find(&known->texts, text.data, text.size);
    if (index != NO_ID) {
        *id = known->ids.items[index];
        return true;
    }
    evidence->text.size = 0;
    text_to_utf8(&evidence->converter, encoding, text, &evidence->text);
    if (!evidence->text.failed)
        *id = intern_add(&evidence->timeline->strings, evidence->text.data, evidence->text.size);
    return *id != NO_ID && vector_reserve(&known->ids, known->ids.count + 1) &&
           intern_add(&known->texts, text.data, text.size) != NO_ID && vector_push(&known->ids, *id);
}

/* The base name, without its extension, of the first DLL on a command line. On Linux no word is quoted. */
static struct bytes assembly_in(const char *command_line)
{
    const char *start = command_line;
    for (const char *at = command_line; *at; at++) {
        if (strchr("/\\\" ", *at))
            start = at + 1;
        else if (*at == '.' &&
                 text_equal_folded((struct bytes){(const uint8_t *)at, strnlen(at, 4)}, ".dll") &&
                 strchr("\" ", at[4]))
            return (struct bytes){(const uint8_t *)start, (size_t)(at - start)};
    }
    return (struct bytes){0};
}

static bool keep_name(struct evidence *evidence, struct bytes name, uint32_t *id)
{
    *id = name.size ? intern_add(&evidence->timeline->strings, name.data, name.size) : NO_ID;
    return name.size == 0 || *id != NO_ID;
}

bool evidence_add_process(struct evidence *evidence, struct process_record record, const char *program)
{
    struct bytes name = path_module_name(program);
    struct bytes assembly = {0};
    if (text_equal_folded(name, "dotnet"))
        assembly = assembly_in(timeline_string(evidence->timeline, record.command_line));
    /* The kernel's name comes first where there is one, as in PerfView. */
    bool goes_by_assembly = record.news == PROCESS_DESCRIBED && assembly.size > 0;
    return keep_name(evidence, goes_by_assembly ? assembly : name, &record.name) &&
           keep_name(evidence, goes_by_assembly ? name : assembly, &record.other_name) &&
           process_table_add(&evidence->timeline->processes, record);
}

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
    if (!evidence_keep_text(evidence, ENCODING_UTF16, text, &record.command_line) ||
        !evidence_keep_text(evidence, ENCODING_UTF8,
                            program_in(timeline_string(evidence->timeline, record.command_line)), &program))
        return false;
    if (event->type->provider == PROVIDER_EVENTPIPE)
        evidence->files[event->file].command_line = record.command_line;
    return evidence_add_process(evidence, record, timeline_string(evidence->timeline, program));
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

static bool add_clr_event(struct evidence *evidence, const struct event *event)
{
    struct clr_event decoded;
    evidence->files[event->file].is_managed = true;
    if (is_runtime_event(event, CLR_ALLOCATION_SAMPLED))
        return id_map_put(&evidence->pids_sampling_allocations, event->pid, 0);
    if (is_il_map(event->type))
        return il_maps_add_map(evidence, event);
    if (!decode_clr_evidence(event, &decoded)) {
        struct bytes command_line = decode_command_line(event);
        return command_line.size == 0 || add_command_line(evidence, event, command_line);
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

static bool add_recorder_event(struct evidence *evidence, const struct event *event)
{
    struct recorded_target target;
    struct file_evidence *file = &evidence->files[event->file];
    if (decode_recorded_ending(event, &file->ending))
        file->has_ending = true;
    if (!decode_recorded_target(event, &target))
        return kernel_evidence_add_event(evidence, event);
    struct process_record record = {.news = PROCESS_NAMED,
                                    .pid = event->pid,
                                    .parent_pid = NO_ID,
                                    .other_name = NO_ID,
                                    .command_line = NO_ID,
                                    .time = event->time};
    return evidence_keep_text(evidence, ENCODING_UTF16, target.name, &record.name) &&
           process_table_add(&evidence->timeline->processes, record);
}

/* The metrics, other than those of samples, that the event feeds. */
static unsigned metrics_of(const struct event *event)
{
    unsigned metrics = (unsigned)(event->stack.count > 0 || event->type->provider == PROVIDER_KERNEL_STACK)
                       << METRIC_EVENTS;
    if (event->type->provider != PROVIDER_CLR)
        return metrics;
    switch (event->type->id) {
    case CLR_STACK_WALK:
        return 1U << METRIC_EVENTS;
    case CLR_ALLOCATION_TICK:
    case CLR_ALLOCATION_SAMPLED:
        return metrics | 1U << METRIC_ALLOCATIONS;
    case CLR_EXCEPTION_THROWN:
        return metrics | 1U << METRIC_EXCEPTIONS;
    case CLR_CONTENTION_STOP:
        return metrics | 1U << METRIC_CONTENTION;
    default:
        return metrics;
    }
}

static bool add_event(void *context, const struct event *event)
{
    struct evidence *evidence = context;
    evidence->metrics |= metrics_of(event);
    if (!evidence->sample_tape.is_given_up && !stack_joiner_tape(&evidence->sample_tape, event))
        return false;
    switch (event->type->provider) {
    case PROVIDER_SAMPLE_PROFILER:
        evidence->files[event->file].is_managed = true;
        if (is_thread_sample(event->type))
            evidence_add_sample(evidence, event, &evidence->thread_samples);
        return true;
    case PROVIDER_CLR:
    case PROVIDER_CLR_RUNDOWN:
    case PROVIDER_EVENTPIPE:
        return event->pid == LOST_PID || add_clr_event(evidence, event);
    case PROVIDER_UNIVERSAL_SYSTEM:
        return event->pid == LOST_PID || universal_add_event(evidence, event);
    case PROVIDER_UNIVERSAL_EVENTS:
        return universal_add_event(evidence, event);
    case PROVIDER_JITSTACK:
        return add_recorder_event(evidence, event);
    case PROVIDER_OTHER:
        return true;
    default:
        return kernel_evidence_add_event(evidence, event);
    }
}

bool evidence_init(struct evidence *evidence, struct recording *recording, struct timeline *timeline,
                   struct error *error)
{
    *evidence = (struct evidence){.recording = recording, .timeline = timeline};
    evidence->files = allocate_zeroed(recording->files.count, sizeof *evidence->files);
    if (!evidence->files || !text_converter_init(&evidence->converter, error))
        return false;
    timeline->lowest_kernel_address = 0xffff000000000000;
    timeline->image_claims.survives_partial_overlap = true;
    for (size_t i = 0; i < recording->files.count; i++) {
        const struct trace_header *header = &recording->files.items[i].header;
        evidence->files[i] =
            (struct file_evidence){.command_line = NO_ID,
                                   /* Only the runtime writes the formats before 6. */
                                   .is_managed = header->container != CONTAINER_ETL && header->version < 6,
                                   .samples = {INT64_MAX, INT64_MIN}};
        if (header->container != CONTAINER_ETL)
            tape_give_up(&evidence->sample_tape);
        if (header->container == CONTAINER_ETL && header->pointer_size == 4)
            timeline->lowest_kernel_address = 0x80000000;
    }
    return true;
}

bool evidence_read(struct evidence *evidence, struct error *error)
{
    struct recording *recording = evidence->recording;
    struct timeline *timeline = evidence->timeline;
    struct read_options options = {.skip_stacks = true, .tally_samples = true};
    if (!recording_read(recording, options, add_event, evidence, error))
        return false;
    for (uint32_t i = 0; i < recording->files.count; i++) {
        const struct sample_tally *tally = &recording->files.items[i].tally;
        if (recording->files.items[i].header.container == CONTAINER_ETL) {
            evidence->cpu_samples += tally->count;
            evidence->tallied_idle_samples += tally->count;
        } else {
            evidence->thread_samples += tally->count;
        }
        if (tally->count > 0) {
            evidence_note_sample_time(evidence, i, recording_time(recording, i, tally->earliest));
            evidence_note_sample_time(evidence, i, recording_time(recording, i, tally->latest));
        }
    }
    thread_table_seal(&timeline->threads);
    return stack_keys_seal(&evidence->stack_keys) &&
           process_table_seal(&timeline->processes, recording->clock.frequency);
}

static void describe_ending(struct process *process, const struct recorded_ending *ending)
{
    static const enum run_ending endings[] = {
        [RECORDED_ASKED] = RUN_STOPPED,        [RECORDED_DURATION] = RUN_STOPPED,
        [RECORDED_EVENT] = RUN_STOPPED,        [RECORDED_OUTPUT_FAILED] = RUN_RECORDER_FAILED,
        [RECORDED_TARGET_EXITED] = RUN_EXITED, [RECORDED_TARGET_DIED] = RUN_DIED,
        [RECORDED_ERROR] = RUN_RECORDER_FAILED};
    /* Of several recordings, one that saw the process end knows most. */
    if (process->ending != RUN_EXITED && process->ending != RUN_DIED)
        process->ending = endings[ending->cause];
    process->lacks_last_events |= ending->was_abandoned || ending->is_cut_short;
    if (ending->exit_status >= 0) {
        process->has_exit_code = true;
        process->exit_code = ending->exit_status;
    }
}

/* Passes on what a file shows to its one process, or to all if it is of the whole machine. */
static bool describe_processes(struct evidence *evidence)
{
    struct timeline *timeline = evidence->timeline;
    bool machine_has_losses = false;
    for (size_t i = 0; i < evidence->recording->files.count; i++) {
        const struct recording_file *file = &evidence->recording->files.items[i];
        bool has_losses = recording_file_has_gaps(file);
        if (file->header.pid == NO_PID) {
            machine_has_losses |= has_losses;
            continue;
        }
        uint32_t index = process_table_get(&timeline->processes, file->header.pid, file->last_time);
        if (index == NO_ID)
            return false;
        struct process *process = timeline_process(timeline, index);
        process->is_recorded = true;
        process->is_managed |= evidence->files[i].is_managed;
        process->has_lost_events |= has_losses;
        if (evidence->files[i].has_ending)
            describe_ending(process, &evidence->files[i].ending);
    }
    for (uint32_t i = 0; i < timeline->processes.processes.count; i++)
        timeline_process(timeline, i)->has_lost_events |= machine_has_losses;
    return true;
}

bool evidence_seal(struct evidence *evidence, struct error *error)
{
    return check_same_process(evidence, error) && check_no_event_twice(evidence->recording, error) &&
           kernel_evidence_seal(evidence) && universal_seal(evidence, error) &&
           claim_map_seal(&evidence->timeline->image_claims) && clr_lifetimes_seal(evidence) &&
           perf_map_seal(evidence) && kernel_evidence_identify_images(evidence) &&
           describe_processes(evidence) && code_map_seal(&evidence->timeline->code);
}

#include "trace/destination.h"

#include "base/escape.h"
#include "etl/writer.h"
#include "evidence/clr_coverage.h"
#include "evidence/trimmed_range.h"
#include "nettrace/layout.h"
#include "nettrace/writer.h"
#include "os/bundle.h"
#include "os/pack.h"
#include "trace/process_writers.h"

static const char ZIP[] = ".zip";

static bool is_etl(const struct trace *trace)
{
    return trace->recording.files.items[0].header.container == CONTAINER_ETL;
}

static const char *conflict(const struct trace_header *a, const struct trace_header *b)
{
    if ((a->container == CONTAINER_ETL) != (b->container == CONTAINER_ETL))
        return "one is an ETL and the other an EventPipe trace";
    bool are_apart = a->pid != b->pid && a->pid != NO_PID && b->pid != NO_PID;
    if (!are_apart && (a->version >= NETTRACE_TABLE_VERSION) != (b->version >= NETTRACE_TABLE_VERSION))
        return "only one is in nettrace format 6";
    if (!clock_same_scale(&a->clock, &b->clock))
        return "they use different kinds of clock, which only the calendar relates, and too coarsely to "
               "order their events";
    if (a->container != CONTAINER_ETL && (a->pid == NO_PID) != (b->pid == NO_PID))
        return "one is of the whole machine and the other of one process";
    if (a->container != CONTAINER_ETL && a->pid == b->pid && a->pointer_size != b->pointer_size)
        return "their headers name different pointer sizes";
    return NULL;
}

bool check_writable(const struct trace *trace, struct error *error)
{
    const struct recording_file *files = trace->recording.files.items;
    for (size_t i = 0; i < trace->recording.files.count; i++)
        if (files[i].header.container == CONTAINER_PERF)
            return error_set(
                error, ERROR_UNSUPPORTED,
                "%s is a perf.data file, which jitstack reads but cannot write; `jitstack convert` "
                "writes its stacks with their names, and takes --from, --to and --process",
                printable(files[i].name).text);
    for (size_t i = 1; i < trace->recording.files.count; i++) {
        const struct recording_file *other = files;
        const char *cause = conflict(&other->header, &files[i].header);
        if (!cause) {
            other = recording_earliest_file(&trace->recording, files[i].header.pid);
            cause = conflict(&other->header, &files[i].header);
        }
        if (cause)
            return error_set(error, ERROR_UNRELATED_FILES, "cannot write %s and %s as one file: %s",
                             printable(other->name).text, printable(files[i].name).text, cause);
    }
    return true;
}

/* Other tools go by a file's name. */
static bool check_name(const struct trace *trace, const char *path, struct error *error)
{
    static const char *const of_etl[] = {".etl", ".etl.zip", NULL};
    static const char *const of_nettrace[] = {".nettrace", ".nettrace.zip", NULL};
    static const char *const of_neither[] = {".netperf", ".netperf.zip", ".gz", ".xz", ".7z", NULL};
    const char *const *wrong[] = {is_etl(trace) ? of_nettrace : of_etl, of_neither};
    const char *right = is_etl(trace) ? of_etl[0] : of_nettrace[0];
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        for (const char *const *ending = wrong[i]; *ending; ending++)
            if (text_ends_with(path, *ending))
                return error_set(error, ERROR_BAD_ARGUMENT, "this trace is written as %s or %s%s, not as %s",
                                 right, right, ZIP, *ending);
    return true;
}

bool destination_open_for_copy(struct destination *destination, struct trace *trace, const char *path,
                               struct error *error)
{
    *destination = (struct destination){
        .trace = trace, .path = path, .kept = ALL_TIME, .output.descriptor = -1, .staging.descriptor = -1};
    if (!check_writable(trace, error) || !check_name(trace, path, error) ||
        !trace_open_output(trace, &destination->output, path, error))
        return false;
    const struct source_list *inputs[] = {&trace->traces, &trace->archives};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        for (size_t k = 0; k < inputs[i]->sources.count; k++)
            output_limit_readers(&destination->output, inputs[i]->sources.items[k]);
    return true;
}

/* The notes that end the trace of one process, or a trace of the whole machine. */
struct closing {
    const struct destination *destination;
    uint32_t pid;
    int64_t time;
    struct writer *writer;
};

static bool write_note(const struct closing *closing, uint16_t id, const char *name, struct bytes payload)
{
    const struct recording_file *file =
        recording_earliest_file(&closing->destination->trace->recording, closing->pid);
    struct event_type type = {.provider = PROVIDER_JITSTACK,
                              .id = id,
                              .guid = *provider_guid(PROVIDER_JITSTACK),
                              .provider_name = provider_name(PROVIDER_JITSTACK),
                              .name = name};
    struct event event = {.type = &type,
                          .time = closing->time,
                          .tid = ADDED_RECORD_TID,
                          .pid = file->own_pid,
                          .pointer_size = file->header.pointer_size,
                          .payload = payload};
    return closing->writer->write(closing->writer, &event);
}

/* The output is well-formed, so only this tells a reader to go on distrusting what the gaps may hide. */
static bool pass_on_gaps(const struct closing *closing)
{
    const struct recording *recording = &closing->destination->trace->recording;
    bool has_gaps = false;
    for (const struct recording_file *file = recording->files.items; file < vector_end(&recording->files);
         file++) {
        if (file->header.pid != closing->pid)
            continue;
        health_add_losses(&closing->writer->losses, &file->health);
        has_gaps |= recording_file_has_gaps(file) && !file->inherits_gaps;
    }
    if (!has_gaps || health_has_losses(&closing->writer->losses))
        return true;
    return write_note(closing, JITSTACK_GAPS, "Gaps", bytes_of(""));
}

static bool pass_on_coverage(const struct closing *closing)
{
    struct buffer payload = {0};
    clr_coverage_write_note(&closing->destination->trace->evidence, closing->pid, &payload);
    bool ok = !payload.failed && (payload.size == 0 ||
                                  write_note(closing, JITSTACK_COVERAGE, "Coverage", buffer_bytes(&payload)));
    buffer_deinit(&payload);
    return ok;
}

static bool pass_on_range(const struct closing *closing)
{
    struct buffer payload = {0};
    trimmed_range_write_note(&closing->destination->trace->evidence, closing->destination->kept, &payload);
    bool ok = !payload.failed &&
              (payload.size == 0 || write_note(closing, JITSTACK_RANGE, "Range", buffer_bytes(&payload)));
    buffer_deinit(&payload);
    return ok;
}

static bool write_notes(void *destination, uint32_t pid, int64_t latest, struct writer *writer)
{
    struct closing closing = {destination, pid, latest + 1, writer};
    return pass_on_gaps(&closing) && pass_on_coverage(&closing) && pass_on_range(&closing);
}

bool destination_open(struct destination *destination, struct trace *trace, const char *path, bool compresses,
                      struct error *error)
{
    if (!destination_open_for_copy(destination, trace, path, error))
        return false;
    if (compresses && !is_etl(trace))
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "only an ETL has compressed buffers; name the output .zip instead");
    struct output *output = &destination->output;
    destination->is_bundle = recording_is_of_several_processes(&trace->recording);
    if (destination->is_bundle || text_ends_with(path, ZIP) || (is_etl(trace) && output->is_stream)) {
        output = &destination->staging;
        destination->staged = source_create_temporary("the output", error);
        if (!destination->staged || !output_open_temporary(output, destination->staged, error))
            return false;
    }
    const struct recording *recording = &trace->recording;
    const struct recording_file *earliest = recording_earliest_file(recording, NO_PID);
    destination->writer = destination->is_bundle
                              ? process_writers_create(output, recording, write_notes, destination, error)
                          : is_etl(trace) ? etl_writer_create(output, recording, earliest, compresses, error)
                                          : nettrace_writer_create(output, earliest, error);
    return destination->writer != NULL;
}

struct carrier {
    struct packer packer;
    struct intern names;
    struct buffer name;
    struct error *error;
};

/* The name is passed on to whoever unpacks the output, so it must stay inside their folder. */
static bool is_symbol_file(void *context, const char *entry_name, struct bytes first_bytes)
{
    (void)first_bytes;
    struct carrier *carrier = context;
    carrier->name.size = 0;
    buffer_format(&carrier->name, "/%s", entry_name);
    if (carrier->name.failed)
        return false;
    char *name = (char *)carrier->name.data;
    for (char *at = name; (at = strchr(at, '\\'));)
        *at = '/';
    return (text_ends_with(name, ".pdb") || text_ends_with(name, ".r2rmap") ||
            text_contains(name, "/symbols/")) &&
           !strstr(name, "//") && !strstr(name, "/..") && !strchr(name, ':') &&
           intern_find(&carrier->names, name, carrier->name.size) == NO_ID;
}

static bool carry(void *context, const char *entry_name, struct source *content)
{
    (void)entry_name;
    struct carrier *carrier = context;
    bool ok = content->is_partly_unpacked ||
              (intern_add(&carrier->names, carrier->name.data, carrier->name.size) != NO_ID &&
               packer_add(&carrier->packer, buffer_string(&carrier->name) + 1, content, carrier->error));
    source_destroy(content);
    return ok;
}

static bool write_zip(struct destination *destination, const struct source *content, struct error *error)
{
    const struct trace *trace = destination->trace;
    const char *base = path_base_name(destination->path);
    const char *extension = is_etl(trace) ? ".etl" : ".nettrace";
    struct carrier carrier = {.error = error};
    buffer_append(&carrier.name, base, strlen(base) - strlen(ZIP));
    if (!text_ends_with(buffer_string(&carrier.name), extension))
        buffer_text(&carrier.name, extension);
    bool ok = !carrier.name.failed && packer_init(&carrier.packer, &destination->output, error) &&
              packer_add(&carrier.packer, buffer_string(&carrier.name), content, error);
    for (size_t i = 0; ok && i < trace->archives.sources.count; i++) {
        /* It was opened before, so damage in it has been reported, and is no reason to fail now. */
        struct unpack_job job = {.is_wanted = is_symbol_file,
                                 .take = carry,
                                 .context = &carrier,
                                 .error = error,
                                 .accepts_damage = true};
        ok = unpack_archive(&job, trace->archives.sources.items[i]) && !carrier.name.failed;
    }
    ok = ok && packer_finish(&carrier.packer, error);
    packer_deinit(&carrier.packer);
    intern_deinit(&carrier.names);
    buffer_deinit(&carrier.name);
    return ok;
}

static bool deliver(struct destination *destination, const struct source *content, struct error *error)
{
    return text_ends_with(destination->path, ZIP) ? write_zip(destination, content, error)
                                                  : output_copy(&destination->output, content, error);
}

/* A process that is alone is written as a plain nettrace, which other tools open. */
static bool deliver_bundle(struct destination *destination, struct error *error)
{
    struct source_list parts = {0};
    struct bundle_health health;
    bool ok =
        bundle_read(destination->staged, &parts, &health, error) &&
        (health.parts_left_out == 0 ||
         error_set(error, ERROR_UNSUPPORTED, "cannot write more than 1,000 processes to one file")) &&
        (parts.sources.count > 0 ||
         error_set(error, ERROR_NOTHING_SELECTED, "nothing to write: no event is left")) &&
        deliver(destination, parts.sources.count == 1 ? parts.sources.items[0] : destination->staged, error);
    if (ok && parts.sources.count > 1)
        ok = trace_warn(
            destination->trace,
            "the output holds %zu processes, so only jitstack reads it; for other tools, choose one by "
            "its id with `jitstack trim --process`",
            parts.sources.count);
    source_list_deinit(&parts);
    return ok;
}

static bool complete(struct destination *destination, struct error *error)
{
    const struct recording *recording = &destination->trace->recording;
    struct writer *writer = destination->writer;
    const struct source *content = writer ? destination->staged : recording->files.items[0].source;
    if (writer && !destination->is_bundle &&
        !write_notes(destination, recording->files.items[0].header.pid, recording_end(recording), writer))
        return false;
    if (writer && !writer->finish(writer))
        return false;
    if (destination->staged)
        destination->staged->size = destination->staging.written;
    if (content &&
        !(destination->is_bundle ? deliver_bundle(destination, error) : deliver(destination, content, error)))
        return false;
    return output_commit(&destination->output, error);
}

bool destination_close(struct destination *destination, bool ok, struct error *error)
{
    ok = ok && complete(destination, error);
    output_explain(&destination->staging, error);
    output_explain(&destination->output, error);
    if (destination->writer)
        destination->writer->destroy(destination->writer);
    output_close(&destination->staging);
    output_close(&destination->output);
    source_destroy(destination->staged);
    return ok;
}

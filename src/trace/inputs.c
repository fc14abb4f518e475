#include "trace/inputs.h"

#include "base/escape.h"
#include "etl/logfile.h"
#include "etl/reader.h"
#include "image/elf.h"
#include "image/file.h"
#include "nettrace/blocks.h"
#include "nettrace/reader.h"
#include "os/bundle.h"
#include "os/folder.h"
#include "os/split_archive.h"
#include "os/trace_signs.h"
#include "perf/header.h"
#include "perf/reader.h"
#include "trace/borrowed_names.h"
#include "trace/bundle_parts.h"

#include <stdio.h>

enum {
    MAX_TRACES = 1000 /* each is held open, and is compared with every other */
};

#define WITHOUT_TRACES \
    "an archive or compressed file with no .etl, .nettrace, .netperf or perf.data trace in it"

struct trace_unpacking {
    struct trace *trace;
    const struct source *archive;
    struct error *error;
};

static bool is_trace(struct bytes first_bytes)
{
    return nettrace_recognizes(first_bytes) || perf_recognizes(first_bytes) || etl_recognizes(first_bytes) ||
           bundle_recognizes(first_bytes);
}

#define MAGIC(text) \
    { \
        (const uint8_t *)(text), sizeof(text) - 1 \
    }

/* What people bring by mistake. */
static const char *describe(struct bytes first_bytes)
{
    static const struct {
        struct bytes magic;
        const char *what;
    } kinds[] = {
        {MAGIC("MZ"), "a Windows program or DLL"},
        {MAGIC("\177ELF"), "an ELF program or core dump"},
        {MAGIC("MDMP"), "a memory dump"},
        {MAGIC("PAGEDU"), "a Windows kernel dump"},
        {MAGIC("ElfFile"), "a Windows event log (.evtx)"},
        {MAGIC("DTiJ"), "a jitdump, which goes after --perf-map"},
        {MAGIC("Microsoft C/C++"), "a PDB file"},
        {MAGIC("BSJB"), "a portable PDB file"},
        {MAGIC("MSCF"), "a cabinet archive, which must be unpacked first"},
        {MAGIC("Rar!"), "a RAR archive, which must be unpacked first"},
        {MAGIC("BZh"), "compressed with bzip2, which must be undone first"},
        {MAGIC("%PDF"), "a PDF document"},
        {MAGIC("\x89PNG"), "a PNG image"},
        {MAGIC("SQLite format"), "an SQLite database"},
        {MAGIC(NETTRACE_SERIALIZER),
         "a file that PerfView or dotnet-gcdump wrote for itself (.etlx or .gcdump)"},
        {MAGIC("version https://git-lfs"), "a Git LFS pointer; `git lfs pull` fetches the real file"},
        {MAGIC("\xff\xfe"), "UTF-16 text, which is also what PowerShell's > makes of a binary file"},
        {MAGIC("{"), "JSON text"},
        {MAGIC("<"), "XML or HTML text"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (first_bytes.size >= kinds[i].magic.size &&
            memcmp(first_bytes.data, kinds[i].magic.data, kinds[i].magic.size) == 0)
            return kinds[i].what;
    size_t zeros = 0;
    size_t controls = 0;
    for (size_t i = 0; i < first_bytes.size; i++) {
        zeros += first_bytes.data[i] == 0;
        controls += first_bytes.data[i] < '\t' || (first_bytes.data[i] > '\r' && first_bytes.data[i] < ' ');
    }
    if (first_bytes.size == 0)
        return "empty";
    if (zeros == first_bytes.size)
        return "nothing but zeros where its header should be; it was created, but that part was never "
               "written";
    if (first_bytes.size < strlen(NETTRACE_MAGIC) &&
        memcmp(first_bytes.data, NETTRACE_MAGIC, first_bytes.size) == 0)
        return "only the first bytes of a nettrace header";
    if (controls == 0)
        return "text";
    return first_bytes.size < UNPACK_PEEK_SIZE ? "too short to hold a header and events"
                                               : "binary data of an unknown kind";
}

static bool is_input(const struct trace *trace, struct file_identity identity)
{
    for (size_t i = 0; identity.inode != 0 && i < trace->inputs.count; i++)
        if (trace->inputs.items[i].device == identity.device &&
            trace->inputs.items[i].inode == identity.inode)
            return true;
    return false;
}

struct source *inputs_open(struct trace *trace, const char *path, struct error *error)
{
    struct source *source = source_open(path, error);
    if (source && is_input(trace, source->identity))
        error_set(error, ERROR_BAD_ARGUMENT, "%s is given twice", printable(source->name).text);
    else if (source && vector_push(&trace->inputs, source->identity))
        return source;
    source_destroy(source);
    return NULL;
}

static bool warn_of_miss(struct trace *trace, struct unpack_miss miss, bool may_be_trace)
{
    struct buffer *out = &trace->archive_warnings;
    struct printable archive = printable(miss.archive->name);
    if (miss.entry_name)
        buffer_format(out, "%s in %s is left out%s: %s", printable(miss.entry_name).text, archive.text,
                      may_be_trace ? " and may be a trace" : "", miss.reason);
    else
        buffer_format(out, "%s cannot be unpacked to its end, so traces may be missing: %s", archive.text,
                      miss.reason);
    buffer_append(out, "", 1);
    trace->overview.is_damaged |= may_be_trace;
    return !out->failed;
}

static bool is_trace_entry(void *context, const char *name, struct bytes first_bytes)
{
    const struct trace_unpacking *unpacking = context;
    struct finder *finder = &unpacking->trace->symbolizer.finder;
    finder->has_failed |= (is_symbol_file_name(name) || elf_recognizes(first_bytes)) &&
                          !name_index_add(&finder->in_archives, name);
    if (is_trace(first_bytes))
        return true;
    if (*name && entry_may_be_trace(name, first_bytes)) {
        char reason[200];
        snprintf(reason, sizeof reason, "it is %s",
                 is_split_part_name(name) ? "one part of a split archive" : describe(first_bytes));
        warn_of_miss(unpacking->trace,
                     (struct unpack_miss){MISS_UNSUPPORTED, unpacking->archive, name, reason}, true);
    }
    return false;
}

static bool is_named_as_no_trace(const char *name)
{
    static const char *const endings[] = {".txt", ".log", ".md",  ".xml", ".json",
                                          ".png", ".jpg", ".pdf", ".dmp"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return is_symbol_file_name(name);
}

/* Damage is read as far as it goes. An entry that another program can unpack is worth stopping for. */
static bool note_miss(void *context, struct unpack_miss miss)
{
    const struct trace_unpacking *unpacking = context;
    bool may_be_trace =
        miss.kind != MISS_UNSUPPORTED || !miss.entry_name || !is_named_as_no_trace(miss.entry_name);
    if (miss.kind != MISS_UNSUPPORTED || !may_be_trace)
        return warn_of_miss(unpacking->trace, miss, may_be_trace);
    error_set(unpacking->error, ERROR_UNSUPPORTED,
              "cannot unpack %s in %s: %s; unpack the archive with another program, such as 7-Zip, and name "
              "the traces",
              printable(miss.entry_name ? miss.entry_name : "what is").text,
              printable(miss.archive->name).text, miss.reason);
    return error_locate(unpacking->error, miss.archive->name, UINT64_MAX);
}

static bool keep_source(struct source_list *list, struct source *source)
{
    if (vector_push(&list->sources, source))
        return true;
    source_destroy(source);
    return false;
}

static bool keep_trace(struct trace *trace, struct source *source, struct error *error)
{
    if (trace->traces.sources.count < MAX_TRACES)
        return keep_source(&trace->traces, source);
    error_set(error, ERROR_UNSUPPORTED, "cannot add %s: the limit is 1,000 traces in one recording",
              printable(source->name).text);
    source_destroy(source);
    return false;
}

static bool keep_trace_entry(void *context, const char *name, struct source *source)
{
    (void)name;
    const struct trace_unpacking *unpacking = context;
    return keep_trace(unpacking->trace, source, unpacking->error);
}

static bool report_unpacking(struct trace *trace, const struct source *archive, uint64_t done,
                             bool is_finished)
{
    struct printable name = printable(path_base_name(archive->name));
    return trace_report_progress(
        trace, (struct progress){ACTIVITY_UNPACKING, name.text, done, archive->size, is_finished});
}

static bool report_position(void *context, const struct source *archive, uint64_t done)
{
    return report_unpacking(((struct trace_unpacking *)context)->trace, archive, done, false);
}

static bool unpack_traces(struct trace *trace, const struct source *archive, struct error *error)
{
    struct unpack_job job = {.is_wanted = is_trace_entry,
                             .take = keep_trace_entry,
                             .progress = report_position,
                             .miss = note_miss,
                             .context = &(struct trace_unpacking){trace, archive, error},
                             .error = error};
    bool ok = unpack_archive(&job, archive);
    report_unpacking(trace, archive, archive->size, true);
    if (!ok || trace->symbolizer.finder.has_failed || trace->archive_warnings.failed)
        return false;
    if (job.taken == 0 && job.is_nested_too_deep)
        return error_set(error, ERROR_UNSUPPORTED,
                         "%s has no trace within three nested archives, which is the limit; unpack it first",
                         printable(archive->name).text);
    if (job.taken == 0)
        return error_set(error, ERROR_NOT_A_TRACE, "%s is " WITHOUT_TRACES, printable(archive->name).text);
    return true;
}

/* Takes over the source. */
static bool find_traces(struct trace *trace, struct source *source, struct error *error)
{
    uint8_t storage[UNPACK_PEEK_SIZE];
    struct bytes first_bytes;
    bool ok = unpack_peek(source, storage, &first_bytes, error);
    if (ok && is_trace(first_bytes))
        return keep_trace(trace, source, error);
    /* A numbered part can be the only one, so it is tried. */
    if (ok && unpack_recognizes(first_bytes) && (is_split_part_name(source->name) || !is_split_part(source)))
        return keep_source(&trace->archives, source) && unpack_traces(trace, source, error);
    if (ok && is_split_part(source)) {
        refuse_split_part(source, error);
    } else if (ok) {
        error_set(error, ERROR_NOT_A_TRACE,
                  "%s is not an .etl, .nettrace, .netperf or perf.data trace: it is %s",
                  printable(source->name).text, describe(first_bytes));
        error_locate(error, source->name, 0);
    }
    source_destroy(source);
    return false;
}

bool inputs_add(struct trace *trace, const char *path, struct error *error)
{
    struct source *source = inputs_open(trace, path, error);
    return source && inputs_take(trace, source, error);
}

static bool warn_of_unread_file(struct trace *trace, const char *cause)
{
    buffer_format(&trace->archive_warnings, "a file that may be a trace is left out: %s", cause);
    buffer_append(&trace->archive_warnings, "", 1);
    trace->overview.is_damaged = true;
    return !trace->archive_warnings.failed;
}

bool inputs_add_if_trace(struct trace *trace, const char *path, struct error *error)
{
    uint8_t storage[UNPACK_PEEK_SIZE];
    struct bytes first_bytes;
    struct error failure = {0};
    struct source *source = source_open(path, &failure);
    bool ok = source && unpack_peek(source, storage, &first_bytes, &failure);
    bool is_wanted =
        ok && !is_input(trace, source->identity) &&
        (is_trace(first_bytes) || unpack_recognizes(first_bytes) || entry_may_be_trace(path, first_bytes));
    source_destroy(source);
    size_t files = trace->recording.files.count;
    if (ok && (!is_wanted || inputs_add(trace, path, &failure)))
        return true;
    bool is_of_this_file =
        failure.kind == ERROR_IO || failure.kind == ERROR_NOT_A_TRACE || failure.kind == ERROR_UNSUPPORTED;
    if (!is_of_this_file || trace->recording.files.count != files ||
        trace->traces.sources.count == MAX_TRACES) {
        *error = failure;
        return false;
    }
    /* An archive that was read to its end and has no trace is just another file. */
    return (is_wanted && failure.kind == ERROR_NOT_A_TRACE && strstr(failure.message, WITHOUT_TRACES)) ||
           warn_of_unread_file(trace, failure.message);
}

bool inputs_add_live(struct trace *trace, const char *path, struct error *error)
{
    struct source *source = source_open_live(path, error);
    bool ok = source && vector_push(&trace->inputs, source->identity);
    while (ok && nettrace_header_is_pending(source))
        ok = source_pull(source, 0, error);
    if (!ok) {
        source_destroy(source);
        return false;
    }
    if (!source->is_live || !nettrace_recognizes(buffer_bytes(&source->window))) {
        source = source_spool(source, error);
        return source && inputs_take(trace, source, error);
    }
    trace->live = trace->recording.live = source;
    return recording_add(&trace->recording, source, source->name, nettrace_reader_open, error);
}

bool inputs_take(struct trace *trace, struct source *opened, struct error *error)
{
    size_t first = trace->traces.sources.count;
    if (!find_traces(trace, opened, error))
        return false;
    for (size_t i = first; i < trace->traces.sources.count; i++) {
        const struct source *source = trace->traces.sources.items[i];
        uint8_t storage[UNPACK_PEEK_SIZE];
        struct bytes first_bytes;
        if (!unpack_peek(source, storage, &first_bytes, error))
            return false;
        reader_open_function *open = nettrace_recognizes(first_bytes) ? nettrace_reader_open
                                     : perf_recognizes(first_bytes)   ? perf_reader_open
                                                                      : etl_reader_open;
        if (!(bundle_recognizes(first_bytes) ? add_bundle_parts(trace, source, error)
                                             : add_to_recording_or_lenders(trace, source, open, error)))
            return false;
    }
    return true;
}

static bool starts_with(const char *text, struct bytes prefix)
{
    for (size_t i = 0; i < prefix.size; i++)
        if (fold_case((unsigned char)text[i]) != fold_case(prefix.data[i]))
            return false;
    return true;
}

static bool is_sibling(const char *name, struct bytes stem)
{
    const char *rest = starts_with(name, stem) ? name + stem.size : "";
    return text_ends_with(rest, ".etl") &&
           (starts_with(rest, bytes_of(".kernel")) || starts_with(rest, bytes_of(".clr")) ||
            starts_with(rest, bytes_of(".user")));
}

static bool add_unless_added(struct trace *trace, const char *path, struct error *error)
{
    struct source *source = source_open(path, error);
    bool ok = source && (is_input(trace, source->identity) || inputs_add(trace, path, error));
    source_destroy(source);
    return ok;
}

bool inputs_add_siblings(struct trace *trace, const char *path, struct error *error)
{
    if (!text_ends_with(path, ".etl"))
        return true;
    struct bytes stem = bytes_of(path_base_name(path));
    int folder_size = (int)(strlen(path) - stem.size);
    stem.size -= strlen(".etl");
    struct buffer sibling = {0};
    struct name_list list = {0};
    buffer_format(&sibling, "%.*s.", folder_size, path);
    bool ok = !sibling.failed && folder_list(buffer_string(&sibling), &list);
    for (size_t i = 0; ok && i < list.names.count; i++) {
        sibling.size = (size_t)folder_size;
        buffer_text(&sibling, list.names.items[i]);
        ok = !sibling.failed && (!is_sibling(list.names.items[i], stem) ||
                                 add_unless_added(trace, buffer_string(&sibling), error));
    }
    name_list_deinit(&list);
    buffer_deinit(&sibling);
    return ok;
}

bool inputs_read_source(struct trace *trace, const struct source *source, struct buffer *text,
                        struct error *error)
{
    enum {
        MAX_TEXT_SIZE = 1024 * 1024 * 1024
    };
    struct buffer content = {0};
    bool ok = (source->size <= MAX_TEXT_SIZE ||
               error_set(error, ERROR_UNSUPPORTED, "%s is larger than 1 GiB, the limit for a map",
                         printable(source->name).text)) &&
              file_read(source, 0, source->size, &content, error);
    if (ok)
        text_file_to_utf8(&trace->evidence.converter, buffer_bytes(&content), text);
    buffer_deinit(&content);
    return ok && !text->failed;
}

bool inputs_read_text(struct trace *trace, const char *path, struct buffer *text, struct error *error)
{
    struct source *source = source_open(path, error);
    bool ok = source && vector_push(&trace->inputs, source->identity) &&
              inputs_read_source(trace, source, text, error);
    source_destroy(source);
    return ok;
}

bool inputs_warn_of_archives(struct trace *trace)
{
    const struct buffer *texts = &trace->archive_warnings;
    for (size_t at = 0; at < texts->size; at += strlen((const char *)texts->data + at) + 1)
        if (!trace_warn(trace, "%s", (const char *)texts->data + at))
            return false;
    trace->overview.is_complete &= !trace->overview.is_damaged;
    return true;
}

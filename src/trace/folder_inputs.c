#include "trace/folder_inputs.h"

#include "base/escape.h"
#include "evidence/same_events.h"
#include "os/folder.h"
#include "trace/inputs.h"

enum {
    MAX_DEPTH = 3,
    MAX_FOLDERS = 1000, /* at one depth */
    MAX_NAMES_SHOWN = 8,
};

static bool add_files(struct trace *trace, const char *folder, struct name_list *subfolders,
                      struct error *error)
{
    struct name_list entries = {0};
    struct buffer path = {0};
    bool ok = folder_list(folder, &entries);
    for (size_t i = 0; ok && i < entries.names.count; i++) {
        path.size = 0;
        buffer_format(&path, "%s%s%s", folder, *path_base_name(folder) ? "/" : "", entries.names.items[i]);
        const char *text = buffer_string(&path);
        if (path.failed || entries.names.items[i][0] == '.')
            ok = !path.failed;
        else if (path_is_folder(text))
            ok = name_list_add(subfolders, buffer_bytes(&path));
        else if (path_is_file(text))
            ok = inputs_add_if_trace(trace, text, error);
    }
    buffer_deinit(&path);
    name_list_deinit(&entries);
    return ok;
}

/* Only the first depth that has a trace is read, as a subfolder beside traces tends to hold other runs. */
bool folder_inputs_add(struct trace *trace, const char *folder, struct error *error)
{
    size_t count = trace->traces.sources.count;
    struct name_list folders = {0};
    bool ok = name_list_add(&folders, bytes_of(folder));
    for (int depth = 0; ok && depth <= MAX_DEPTH && folders.names.count <= MAX_FOLDERS &&
                        trace->traces.sources.count == count;
         depth++) {
        struct name_list next = {0};
        for (size_t i = 0; ok && i < folders.names.count; i++)
            ok = add_files(trace, folders.names.items[i], &next, error);
        name_list_deinit(&folders);
        folders = next;
    }
    name_list_deinit(&folders);
    if (ok && trace->recording.files.count == 0)
        return error_set(
            error, ERROR_NOT_A_TRACE,
            "%s is a folder with no .etl, .nettrace, .netperf or perf.data trace that can be read%s%s",
            printable(folder).text, trace->archive_warnings.size > 0 ? "; " : "",
            buffer_string(&trace->archive_warnings));
    if (!ok && error->kind == ERROR_UNRELATED_FILES) {
        struct error cause = *error;
        error_set(error, cause.kind, "%s; name the traces to read instead of their folder", cause.message);
    }
    return ok && name_list_add(&trace->symbolizer.finder.folders, bytes_of(folder));
}

struct file_content {
    struct sample_tally counted; /* on the file's own clock */
    uint64_t events;
    struct intern sources;   /* each a provider on a thread */
    VECTOR(uint64_t) counts; /* by source */
};

static void file_content_deinit(struct file_content *content)
{
    intern_deinit(&content->sources);
    vector_free(&content->counts);
}

static bool count_event(void *context, const struct event *event)
{
    struct file_content *content = context;
    content->events++;
    /* A repair writes cached stacks out, so their number says nothing. */
    if (!event_is_counted(event) || event->type->provider == PROVIDER_KERNEL_STACK)
        return true;
    tally_add(&content->counted, event->time);
    uint64_t key[] = {event->type->provider, event->tid};
    uint32_t source = intern_add(&content->sources, key, sizeof key);
    if (source == NO_ID || (source == content->counts.count && !vector_push(&content->counts, 0)))
        return false;
    content->counts.items[source]++;
    return true;
}

/* Alone, because files that are read together share some records. */
static bool measure(const struct recording *recording, uint32_t index, struct file_content *content,
                    struct error *error)
{
    const struct recording_file *file = &recording->files.items[index];
    struct recording alone = {.watcher = recording->watcher};
    *content = (struct file_content){.counted = {0, INT64_MAX, INT64_MIN}};
    bool ok = recording_add(&alone, file->source, file->name, file->open, error) &&
              recording_read(&alone, (struct read_options){0}, count_event, content, error);
    recording_deinit(&alone);
    return ok;
}

static bool covers(const struct file_content *a, const struct file_content *b)
{
    for (uint32_t i = 0; i < b->counts.count; i++) {
        struct bytes key = intern_bytes(&b->sources, i);
        uint32_t source = intern_find(&a->sources, key.data, key.size);
        if (source == NO_ID || a->counts.items[source] < b->counts.items[i])
            return false;
    }
    return a->counted.earliest <= b->counted.earliest && a->counted.latest >= b->counted.latest &&
           (a->counted.count > b->counted.count || a->events >= b->events);
}

static bool leave_out(struct trace *trace, uint32_t copy, uint32_t kept, struct error *error)
{
    struct recording old = trace->recording;
    buffer_format(&trace->archive_warnings, "%s is left out, as it repeats events of ",
                  printable(old.files.items[copy].name).text);
    buffer_text(&trace->archive_warnings, printable(old.files.items[kept].name).text);
    buffer_append(&trace->archive_warnings, "", 1);
    trace->recording = (struct recording){.watcher = old.watcher};
    bool ok = true;
    for (uint32_t i = 0; ok && i < old.files.count; i++) {
        const struct recording_file *file = &old.files.items[i];
        ok = i == copy || recording_add(&trace->recording, file->source, file->name, file->open, error);
    }
    recording_deinit(&old);
    return ok;
}

/* `*kept` is the one of the two that has all events of the other, or NO_ID. */
static bool choose_whole(const struct recording *recording, const uint32_t pair[2], uint32_t *kept,
                         struct error *error)
{
    struct file_content first = {0};
    struct file_content second = {0};
    bool ok = measure(recording, pair[0], &first, error) && measure(recording, pair[1], &second, error);
    *kept = !ok ? NO_ID : covers(&first, &second) ? pair[0] : covers(&second, &first) ? pair[1] : NO_ID;
    file_content_deinit(&first);
    file_content_deinit(&second);
    return ok;
}

/* Files that share only some events stay, and are refused when they are read. */
static bool leave_out_copies(struct trace *trace, struct error *error)
{
    while (trace->recording.files.count > 1) {
        uint32_t pair[2];
        uint32_t kept = NO_ID;
        if (!find_copied_event(&trace->recording, pair, error) ||
            (pair[0] != NO_ID && !choose_whole(&trace->recording, pair, &kept, error)))
            return false;
        if (kept == NO_ID)
            return true;
        if (!leave_out(trace, kept == pair[0] ? pair[1] : pair[0], kept, error))
            return false;
    }
    return true;
}

bool folder_inputs_finish(struct trace *trace, struct error *error)
{
    if (!leave_out_copies(trace, error))
        return false;
    struct buffer *out = &trace->archive_warnings;
    size_t count = trace->recording.files.count;
    if (count == 1)
        return !out->failed;
    buffer_format(out,
                  "%s traces are read as one recording, and their figures add up: ", grouped(count).text);
    for (size_t i = 0; i < min_u64(count, MAX_NAMES_SHOWN); i++)
        buffer_format(out, "%s%s", i > 0 ? ", " : "",
                      printable(path_base_name(trace->recording.files.items[i].name)).text);
    buffer_text(out, count > MAX_NAMES_SHOWN ? " and more; " : "; ");
    buffer_text(out, "name a file to read it alone");
    buffer_append(out, "", 1);
    return !out->failed;
}

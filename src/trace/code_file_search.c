#include "trace/code_file_search.h"

#include "os/places.h"
#include "trace/code_files.h"

#include <stdio.h>

enum {
    JITDUMP,
    PERF_MAP,
    KINDS,
    MAX_UNPACKED = 500, /* each is held open */
};

/* A process whose files are sought. */
struct wanted {
    uint32_t own_pid;      /* in its own namespace, if the name of its jitdump tells that */
    const char *dump_path; /* or NULL */
    bool has[KINDS];
};

struct unpacked_file {
    struct source *source;
    uint32_t name;
};

struct file_search {
    struct trace *trace;
    VECTOR(struct wanted) wanted;
    struct id_map by_process;
    struct intern names; /* of their files */
    VECTOR(struct unpacked_file) unpacked;
};

struct file_name {
    char text[32];
};

static struct file_name file_name(unsigned kind, uint32_t pid)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, kind == JITDUMP ? "jit-%u.dump" : "perf-%u.map", pid);
    return name;
}

/* A runtime maps its jitdump into memory just so that perf notes the path. */
static void note_jitdump(struct file_search *search, const struct perf_mapping_record *mapping)
{
    const struct timeline *timeline = &search->trace->timeline;
    const char *path = timeline_string(timeline, mapping->path);
    const char *name = path_base_name(path);
    uint32_t index = id_map_get(&search->by_process,
                                process_table_find(&timeline->processes, mapping->pid, mapping->time));
    if (index == NO_ID || strncmp(name, "jit-", 4) != 0)
        return;
    uint32_t pid = (uint32_t)strtoul(name + 4, NULL, 10);
    if (strcmp(name, file_name(JITDUMP, pid).text) == 0) {
        search->wanted.items[index].own_pid = pid;
        search->wanted.items[index].dump_path = path_is_local(path) ? path : NULL;
    }
}

static bool list_wanted(struct file_search *search)
{
    const struct perf_state *perf = &search->trace->evidence.perf;
    for (size_t i = 0; i < perf->jit_memory.count; i++) {
        uint32_t index = perf->jit_memory.items[i].start.space;
        const struct process *process = timeline_process(&search->trace->timeline, index);
        if (!process->has_code_list && id_map_get(&search->by_process, index) == NO_ID &&
            !(id_map_put(&search->by_process, index, (uint32_t)search->wanted.count) &&
              vector_push(&search->wanted, (struct wanted){.own_pid = process->pid})))
            return false;
    }
    for (size_t i = 0; search->wanted.count > 0 && i < perf->mappings.count; i++)
        note_jitdump(search, &perf->mappings.items[i]);
    for (uint32_t slot = 0; slot < KINDS * search->wanted.count; slot++) {
        struct file_name name = file_name(slot % KINDS, search->wanted.items[slot / KINDS].own_pid);
        if (intern_add(&search->names, name.text, strlen(name.text)) == NO_ID)
            return false;
    }
    return true;
}

/* What was found need not be usable. False only when out of memory. */
static bool try_source(struct trace *trace, struct wanted *wanted, unsigned kind, const struct source *source)
{
    struct error error = {0};
    if (wanted->has[kind] || source->size == 0)
        return true;
    wanted->has[kind] = code_files_take(
        trace, source, wanted->has[PERF_MAP] ? CODE_FILE_FOUND_AFTER_MAP : CODE_FILE_FOUND, &error);
    return wanted->has[kind] || (error.kind != ERROR_OUT_OF_MEMORY && trace_warn(trace, "%s", error.message));
}

static bool is_wanted_entry(void *context, const char *entry_name, struct bytes first_bytes)
{
    (void)first_bytes;
    const struct file_search *search = context;
    const char *name = path_base_name(entry_name);
    return intern_find(&search->names, name, strlen(name)) != NO_ID;
}

static bool keep_entry(void *context, const char *entry_name, struct source *content)
{
    struct file_search *search = context;
    const char *name = path_base_name(entry_name);
    struct unpacked_file file = {content, intern_find(&search->names, name, strlen(name))};
    bool is_kept = search->unpacked.count < MAX_UNPACKED;
    if (is_kept && vector_push(&search->unpacked, file))
        return true;
    source_destroy(content);
    return !is_kept;
}

static bool try_folder(struct trace *trace, struct wanted *wanted, unsigned kind, const char *path_in_it)
{
    if (!path_in_it || wanted->has[kind])
        return true;
    struct buffer path = {0};
    struct error error = {0};
    buffer_format(&path, "%.*s%s", (int)(path_base_name(path_in_it) - path_in_it), path_in_it,
                  file_name(kind, wanted->own_pid).text);
    bool ok = !path.failed;
    if (ok && path_is_file(buffer_string(&path))) {
        struct source *source = source_open(buffer_string(&path), &error);
        ok = source ? try_source(trace, wanted, kind, source)
                    : error.kind != ERROR_OUT_OF_MEMORY && trace_warn(trace, "%s", error.message);
        source_destroy(source);
    }
    buffer_deinit(&path);
    return ok;
}

/* Of the perf.data file or its archive; NULL if it came through a pipe. */
static const char *path_of_trace(const struct trace *trace)
{
    for (size_t i = 0; i < trace->recording.files.count; i++) {
        const struct recording_file *file = &trace->recording.files.items[i];
        if (file->header.container == CONTAINER_PERF && file->source->modified != 0)
            return file->name;
    }
    return trace->archives.sources.count > 0 ? trace->archives.sources.items[0]->name : NULL;
}

static bool try_everywhere(struct file_search *search, struct wanted *wanted, unsigned kind)
{
    struct trace *trace = search->trace;
    struct file_name name = file_name(kind, wanted->own_pid);
    uint32_t id = intern_find(&search->names, name.text, strlen(name.text));
    for (const struct unpacked_file *file = search->unpacked.items; file < vector_end(&search->unpacked);
         file++)
        if (file->name == id && !try_source(trace, wanted, kind, file->source))
            return false;
    return try_folder(trace, wanted, kind, path_of_trace(trace)) &&
           try_folder(trace, wanted, kind, wanted->dump_path) &&
           try_folder(trace, wanted, kind, is_windows_host() ? NULL : "/tmp/");
}

bool find_code_files(struct trace *trace, struct error *error)
{
    struct file_search search = {.trace = trace};
    bool ok = list_wanted(&search);
    for (size_t i = 0; ok && search.wanted.count > 0 && i < trace->archives.sources.count; i++) {
        /* It was opened before, so damage in it has been reported. */
        struct unpack_job job = {.is_wanted = is_wanted_entry,
                                 .take = keep_entry,
                                 .context = &search,
                                 .error = error,
                                 .accepts_damage = true};
        ok = unpack_archive(&job, trace->archives.sources.items[i]);
    }
    for (size_t i = 0; ok && i < search.wanted.count; i++)
        ok = try_everywhere(&search, &search.wanted.items[i], PERF_MAP) &&
             try_everywhere(&search, &search.wanted.items[i], JITDUMP);
    for (size_t i = 0; i < search.unpacked.count; i++)
        source_destroy(search.unpacked.items[i].source);
    vector_free(&search.unpacked);
    vector_free(&search.wanted);
    id_map_deinit(&search.by_process);
    intern_deinit(&search.names);
    return ok;
}

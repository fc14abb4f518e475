#include "evidence/same_process.h"

#include "base/escape.h"

/* The runtime's address for its core library differs from run to run, but not within one. */
static void find_core_modules(const struct evidence *evidence, uint64_t *id_by_file)
{
    for (size_t i = 0; i < evidence->clr_records.count; i++) {
        const struct clr_record *record = &evidence->clr_records.items[i];
        if (is_core_library(evidence, record))
            id_by_file[record->file] = record->id;
    }
}

static bool is_framework_method(const struct evidence *evidence, const struct clr_record *record)
{
    static const char prefix[] = "S\0y\0s\0t\0e\0m\0.";
    if (record->subject != CLR_METHOD || record->text == NO_ID ||
        record->flags & (METHOD_DYNAMIC | METHOD_GENERIC))
        return false;
    struct bytes names = intern_bytes(&evidence->timeline->code.names, record->text);
    return names.size >= sizeof prefix && memcmp(names.data, prefix, sizeof prefix) == 0;
}

/* A method of the framework is loaded once, and so has one id for as long as its process lives. */
struct id_agreement {
    size_t equal;
    size_t differing;
};

/* Compares one file with all others at once. */
static void compare_method_ids(const struct evidence *evidence, size_t file, uint64_t *id_by_name,
                               struct id_agreement *by_file)
{
    const struct clr_record *records = evidence->clr_records.items;
    memset(id_by_name, 0, evidence->timeline->code.names.entries.count * sizeof *id_by_name);
    memset(by_file, 0, evidence->recording->files.count * sizeof *by_file);
    for (size_t i = 0; i < evidence->clr_records.count; i++)
        if (records[i].file == file && is_framework_method(evidence, &records[i]))
            id_by_name[records[i].text] = records[i].id;
    for (size_t i = 0; i < evidence->clr_records.count; i++) {
        if (records[i].file >= file || !is_framework_method(evidence, &records[i]))
            continue;
        uint64_t id = id_by_name[records[i].text];
        by_file[records[i].file].equal += id == records[i].id;
        by_file[records[i].file].differing += id != records[i].id && id != 0;
    }
}

static const char *difference(const struct evidence *evidence, const uint64_t *core_modules, size_t a,
                              size_t b, struct id_agreement ids)
{
    enum {
        ENOUGH = 3
    };
    const struct recording_file *files = evidence->recording->files.items;
    uint64_t start_a = evidence->files[a].origin.start_ticks;
    uint64_t start_b = evidence->files[b].origin.start_ticks;
    if (recording_files_share_bundle(&files[a], &files[b]))
        return "a bundle has one trace for each process";
    if (start_a && start_b && start_a != start_b)
        return "they started at different times";
    if (files[a].header.pointer_size != files[b].header.pointer_size)
        return "one is 32-bit, the other 64-bit";
    uint32_t line_a = evidence->files[a].command_line;
    uint32_t line_b = evidence->files[b].command_line;
    /* The runtime reports the host's command line at start-up and its own version of it later, but the last
     * argument is the same in both. */
    const char *tail_a = strrchr(timeline_string(evidence->timeline, line_a), ' ');
    const char *tail_b = strrchr(timeline_string(evidence->timeline, line_b), ' ');
    if (tail_a && tail_b && strcmp(path_base_name(tail_a + 1), path_base_name(tail_b + 1)) != 0)
        return "their command lines differ";
    if (core_modules[a] && core_modules[b] ? core_modules[a] != core_modules[b]
                                           : ids.equal == 0 && ids.differing >= ENOUGH)
        return "their runtimes were loaded at different addresses";
    return NULL;
}

struct comparison {
    const struct evidence *evidence;
    uint64_t *core_modules; /* by file, like the next */
    struct id_agreement *ids;
    uint64_t *id_by_name;
};

static const char *difference_between(const struct comparison *comparison, size_t a, size_t b)
{
    return difference(comparison->evidence, comparison->core_modules, a, b, comparison->ids[a]);
}

/* The last digits stay, so that the process can still be recognized. */
static uint32_t unused_pid(const struct recording *recording, uint32_t pid)
{
    enum {
        STEP = 10000000 /* above any id of Linux */
    };
    do
        pid = pid < LOST_PID - STEP ? pid + STEP : pid % STEP + STEP + 1;
    while (recording_earliest_file(recording, pid));
    return pid;
}

/* Gives file `b` the id of the earlier files of its process, or a new one. */
static bool place_file(const struct comparison *comparison, size_t b, struct error *error)
{
    struct recording *recording = comparison->evidence->recording;
    struct recording_file *files = recording->files.items;
    size_t first = 0;
    while (files[first].own_pid != files[b].own_pid)
        first++;
    if (first == b || files[b].own_pid == NO_PID)
        return true;
    compare_method_ids(comparison->evidence, b, comparison->id_by_name, comparison->ids);
    size_t same = first;
    while (same < b && (files[same].own_pid != files[b].own_pid || difference_between(comparison, same, b)))
        same++;
    if (same == b && recording_has_file_of_machine(recording))
        return error_set(error, ERROR_UNRELATED_FILES,
                         "cannot combine %s and %s with a trace of the whole machine: they are of different "
                         "processes that both had id %u (%s)",
                         printable(files[first].name).text, printable(files[b].name).text, files[b].own_pid,
                         difference_between(comparison, first, b));
    files[b].header.pid = same < b ? files[same].header.pid : unused_pid(recording, files[b].own_pid);
    for (size_t a = first; a < b; a++) {
        bool differs = difference_between(comparison, a, b);
        if (files[a].own_pid == files[b].own_pid && differs != (files[a].header.pid != files[b].header.pid))
            return error_set(
                error, ERROR_UNRELATED_FILES,
                "cannot combine these files: several processes had id %u, and nothing shows which "
                "of them %s is of",
                files[b].own_pid, printable(files[differs ? same : b].name).text);
    }
    return true;
}

/* Two machines that were started together have clocks that nearly agree. */
static bool check_boot(const struct evidence *evidence, size_t b, struct error *error)
{
    const struct recording_file *files = evidence->recording->files.items;
    uint32_t boot = evidence->files[b].origin.boot_id;
    for (size_t a = 0; boot != 0 && a < b; a++)
        if (evidence->files[a].origin.boot_id != 0 && evidence->files[a].origin.boot_id != boot &&
            files[a].header.pid != files[b].header.pid)
            return error_set(
                error, ERROR_UNRELATED_FILES,
                "cannot combine %s and %s: they are of different machines or boots (their boot ids differ)",
                printable(files[a].name).text, printable(files[b].name).text);
    return true;
}

bool tell_processes_apart(const struct evidence *evidence, bool *has_renumbered, struct error *error)
{
    const struct recording_file *files = evidence->recording->files.items;
    size_t count = evidence->recording->files.count;
    if (count == 1)
        return true;
    struct comparison comparison = {
        .evidence = evidence,
        .core_modules = allocate_zeroed(count, sizeof(uint64_t)),
        .ids = allocate_zeroed(count, sizeof(struct id_agreement)),
        .id_by_name = allocate_zeroed(evidence->timeline->code.names.entries.count, sizeof(uint64_t))};
    bool ok = comparison.core_modules && comparison.ids && comparison.id_by_name;
    if (ok)
        find_core_modules(evidence, comparison.core_modules);
    for (size_t b = 1; ok && b < count; b++) {
        ok = place_file(&comparison, b, error) && check_boot(evidence, b, error);
        *has_renumbered |= files[b].header.pid != files[b].own_pid;
    }
    free(comparison.core_modules);
    free(comparison.ids);
    free(comparison.id_by_name);
    return ok;
}

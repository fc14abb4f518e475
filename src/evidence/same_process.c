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
    if (files[a].header.pid == NO_PID || files[b].header.pid == NO_PID)
        return NULL;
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

bool check_same_process(const struct evidence *evidence, struct error *error)
{
    const struct recording_file *files = evidence->recording->files.items;
    size_t count = evidence->recording->files.count;
    if (count == 1)
        return true;
    uint64_t *core_modules = allocate_zeroed(count, sizeof *core_modules);
    uint64_t *id_by_name = allocate_zeroed(evidence->timeline->code.names.entries.count, sizeof *id_by_name);
    struct id_agreement *ids = allocate_zeroed(count, sizeof *ids);
    bool ok = core_modules && id_by_name && ids;
    if (ok)
        find_core_modules(evidence, core_modules);
    const char *cause = NULL;
    for (size_t b = 1; ok && b < count && !cause; b++) {
        if (files[b].header.pid != NO_PID)
            compare_method_ids(evidence, b, id_by_name, ids);
        for (size_t a = 0; a < b && !cause; a++) {
            cause = difference(evidence, core_modules, a, b, ids[a]);
            if (cause)
                error_set(
                    error, ERROR_UNRELATED_FILES,
                    "cannot combine %s and %s: they are of different processes that both had id %u (%s)",
                    printable(files[a].name).text, printable(files[b].name).text, files[a].header.pid, cause);
        }
    }
    free(core_modules);
    free(id_by_name);
    free(ids);
    return ok && !cause;
}

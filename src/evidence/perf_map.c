#include "evidence/perf_map.h"

#include "base/escape.h"
#include "base/search.h"

#include <ctype.h>

struct map_lines {
    VECTOR(struct code_body) bodies;
};

enum tier perf_map_tier(struct bytes name)
{
    static const char *const endings[TIER_COUNT] = {
        [TIER_UNOPTIMIZED] = ")[MinOptJitted]",
        [TIER_OPTIMIZED] = ")[Optimized]",
        [TIER_0] = ")[QuickJitted]",
        [TIER_1] = ")[OptimizedTier1]",
        [TIER_OSR] = ")[OptimizedTier1OSR]",
        [TIER_0_INSTRUMENTED] = ")[InstrumentedTier]",
        [TIER_1_INSTRUMENTED] = ")[InstrumentedTierOptimized]",
        [TIER_PRECOMPILED] = ")[PreJIT]",
    };
    for (enum tier tier = TIER_UNKNOWN + 1; tier < TIER_COUNT; tier++) {
        size_t size = strlen(endings[tier]);
        if (name.size >= size && memcmp(name.data + name.size - size, endings[tier], size) == 0)
            return tier;
    }
    return TIER_UNKNOWN;
}

static uint32_t pid_in_name(const char *path)
{
    const char *name = path_base_name(path);
    if (strncmp(name, "perf-", 5) != 0 || !isdigit((unsigned char)name[5]))
        return NO_PID;
    return (uint32_t)min_u64(strtoull(name + 5, NULL, 10), NO_PID);
}

static bool find_process(struct evidence *evidence, const char *path, uint32_t *process, struct error *error)
{
    struct process_table *table = &evidence->timeline->processes;
    const struct recording_file *file = &evidence->recording->files.items[0];
    uint32_t pid = pid_in_name(path);
    if (file->header.pid != NO_PID) {
        if (pid != NO_PID && pid != file->header.pid)
            return error_set(error, ERROR_UNRELATED_FILES,
                             "cannot use %s: it is of process %u, and %s is of process %u",
                             printable(path).text, pid, printable(file->name).text, file->header.pid);
        *process = process_table_get(table, file->header.pid, file->last_time);
        return *process != NO_ID;
    }
    if (pid == NO_PID)
        return error_set(error, ERROR_UNRELATED_FILES,
                         "cannot tell which process %s is of; name it perf-PID.map", printable(path).text);

    size_t owners = 0;
    for (uint32_t i = 0; i < table->processes.count; i++) {
        if (table->processes.items[i].pid == pid && table->processes.items[i].is_recorded) {
            *process = i;
            owners++;
        }
    }
    return owners == 1 ||
           error_set(error, ERROR_UNRELATED_FILES, "cannot use %s: the trace has %s with id %u",
                     printable(path).text, owners ? "several processes" : "no process", pid);
}

/* A hexadecimal number and the blanks after it. */
static bool read_number(const char **at, uint64_t *value)
{
    char *end;
    if (!isxdigit((unsigned char)**at))
        return false;
    *value = strtoull(*at, &end, 16);
    *at = end + strspn(end, " \t");
    return *at != end;
}

static bool read_lines(struct evidence *evidence, const char *text, uint32_t process, struct map_lines *lines,
                       uint64_t *bad_lines)
{
    for (const char *at = text; *(at += strspn(at, " \t\r\n"));) {
        uint64_t start = 0;
        uint64_t size = 0;
        bool has_range = read_number(&at, &start) && read_number(&at, &size) && size <= UINT32_MAX;
        const char *name = at;
        at += strcspn(at, "\r\n");
        size_t name_size = (size_t)(at - name);
        while (name_size > 0 && (name[name_size - 1] == ' ' || name[name_size - 1] == '\t'))
            name_size--;
        /* If the process was killed, the last line can end in the middle of a name. */
        bool may_be_cut = *at == 0 && name_size > 0 && !strchr("])>", name[name_size - 1]);
        if (!has_range || name_size == 0 || may_be_cut) {
            ++*bad_lines;
            continue;
        }
        struct code_body body = {
            .start = start,
            .size = (uint32_t)size,
            .process = process,
            .name = intern_add(&evidence->timeline->code.names, name, name_size),
            .module = NO_ID,
            .image = NO_ID,
            .spelling = SPELLING_SYMBOL,
            .tier = (uint16_t)perf_map_tier((struct bytes){(const uint8_t *)name, name_size}),
        };
        if (body.name == NO_ID || (size > 0 && !vector_push(&lines->bodies, body)))
            return false;
    }
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    const struct code_body *a = left;
    const struct code_body *b = right;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->size, b->size);
}

/* The file has no times, so where different names overlap, nothing tells which one a sample saw. */
bool perf_map_seal(struct evidence *evidence)
{
    vector_sort(&evidence->perf_map_lines, compare_starts);
    const struct code_body *bodies = evidence->perf_map_lines.items;
    size_t count = evidence->perf_map_lines.count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct code_body group = bodies[first];
        uint64_t group_end = add_saturating(group.start, group.size);
        for (end = first + 1;
             end < count && bodies[end].process == group.process && bodies[end].start < group_end; end++) {
            group_end = max_u64(group_end, add_saturating(bodies[end].start, bodies[end].size));
            if (bodies[end].name != group.name)
                group.flags = BODY_CONTESTED;
        }
        group.size = (uint32_t)min_u64(group_end - group.start, UINT32_MAX);
        if (!code_map_add(&evidence->timeline->code, LAYER_PERF_MAP, &group,
                          (struct claim){.space = group.process, .kind = CLAIM_ALIVE}))
            return false;
    }
    return true;
}

/* A map from another run is recognized by its methods overlapping those of the trace without starting at
 * the same addresses. */
static bool contradicts_events(const struct evidence *evidence, struct map_lines *lines)
{
    vector_sort(&lines->bodies, compare_starts);
    const struct code_body *bodies = lines->bodies.items;
    uint32_t pid = timeline_process(evidence->timeline, bodies[0].process)->pid;
    int64_t balance = 0;
    for (size_t i = 0; i < evidence->clr_records.count; i++) {
        const struct clr_record *method = &evidence->clr_records.items[i];
        if (method->subject != CLR_METHOD || method->pid != pid ||
            (method->flags & (METHOD_JITTED | METHOD_DYNAMIC)) != METHOD_JITTED)
            continue;
        size_t low;
        COUNT_LEADING(low, lines->bodies.count, body, bodies[body].start <= method->start);
        if (low > 0 && method->start - bodies[low - 1].start < bodies[low - 1].size)
            balance += method->start == bodies[low - 1].start ? 1 : -1;
    }
    return balance < 0;
}

bool perf_map_add(struct evidence *evidence, const char *path, const char *text, uint64_t *bad_lines,
                  struct error *error)
{
    uint32_t process = NO_ID;
    if (!find_process(evidence, path, &process, error))
        return false;

    struct map_lines lines = {0};
    bool ok = read_lines(evidence, text, process, &lines, bad_lines);
    if (ok && lines.bodies.count == 0)
        ok = error_set(error, ERROR_NOT_A_TRACE,
                       "%s is not a perf map: no line has the form START SIZE NAME, in UTF-8",
                       printable(path).text);
    else if (ok && contradicts_events(evidence, &lines))
        ok = error_set(
            error, ERROR_UNRELATED_FILES,
            "cannot use %s: it puts methods elsewhere than the trace's events do, so it is of another run",
            printable(path).text);
    for (size_t i = 0; ok && i < lines.bodies.count; i++)
        ok = vector_push(&evidence->perf_map_lines, lines.bodies.items[i]);
    vector_free(&lines.bodies);
    return ok;
}

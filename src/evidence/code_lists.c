#include "evidence/code_lists.h"

#include "base/escape.h"

enum {
    /* Addresses are random enough that this many in a process's JIT memory are no chance. */
    CONVINCING_BODIES = 3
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

bool code_list_add_symbol(struct evidence *evidence, struct code_list *list, uint64_t start, uint32_t size,
                          struct bytes name, int64_t time)
{
    struct code_body body = {
        .start = start,
        .size = size,
        .name = intern_add(&evidence->timeline->code.names, name.data, name.size),
        .module = NO_ID,
        .image = NO_ID,
        .spelling = SPELLING_SYMBOL,
        .tier = (uint16_t)perf_map_tier(name),
    };
    return body.name != NO_ID && (size == 0 || vector_push(&list->code, (struct listed_code){body, time}));
}

static int compare_bodies(const void *left, const void *right)
{
    const struct code_body *a = left;
    const struct code_body *b = right;
    if (a->spelling != b->spelling)
        return COMPARE(a->spelling, b->spelling);
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->size, b->size);
}

static int compare_listed(const void *left, const void *right)
{
    const struct listed_code *a = left;
    const struct listed_code *b = right;
    if (a->body.start != b->body.start)
        return COMPARE(a->body.start, b->body.start);
    return a->body.size != b->body.size ? COMPARE(a->body.size, b->body.size) : COMPARE(a->time, b->time);
}

static size_t count_below(const struct code_list *list, uint64_t address)
{
    size_t below;
    COUNT_LEADING(below, list->code.count, i, list->code.items[i].body.start < address);
    return below;
}

/* The processes in whose JIT memory the list has its code. */
struct fitting {
    size_t count;
    uint32_t process;
};

struct fits {
    struct fitting with_its_id;
    struct fitting with_other_id; /* in a container a process has another id than perf sees */
    bool id_has_jit_memory;
};

static struct fits fit_jit_memory(const struct evidence *evidence, const struct code_list *list)
{
    const struct jit_memory *ranges = evidence->perf.jit_memory.items;
    size_t count = evidence->perf.jit_memory.count;
    struct fits fits = {0};
    for (size_t i = 0, inside = 0; i < count; i++) {
        uint32_t process = ranges[i].start.space;
        inside += count_below(list, ranges[i].end) - count_below(list, ranges[i].start.address);
        if (i + 1 < count && ranges[i + 1].start.space == process)
            continue;
        bool has_its_id = timeline_process(evidence->timeline, process)->pid == list->pid;
        struct fitting *fitting = has_its_id ? &fits.with_its_id : &fits.with_other_id;
        fits.id_has_jit_memory |= has_its_id;
        if (inside > 0 && inside >= min_u64(CONVINCING_BODIES, list->code.count))
            *fitting = (struct fitting){fitting->count + 1, process};
        inside = 0;
    }
    return fits;
}

static bool find_by_id(struct evidence *evidence, const struct code_list *list, uint32_t *process,
                       struct error *error)
{
    struct process_table *table = &evidence->timeline->processes;
    const struct recording_file *file = &evidence->recording->files.items[0];
    struct printable name = printable(list->name);
    if (file->header.pid != NO_PID && evidence->perf.processes.count == 0 &&
        !recording_is_of_several_processes(evidence->recording)) {
        if (list->pid != NO_PID && list->pid != file->header.pid)
            return error_set(error, ERROR_UNRELATED_FILES,
                             "cannot use %s: it is of process %u, and %s is of process %u", name.text,
                             list->pid, printable(file->name).text, file->header.pid);
        *process = process_table_get(table, file->header.pid, file->last_time);
        return *process != NO_ID;
    }
    if (list->pid == NO_PID)
        return error_set(error, ERROR_UNRELATED_FILES,
                         "cannot tell which process %s is of; name it perf-PID.map", name.text);

    if ((file = recording_earliest_file(evidence->recording, list->pid))) {
        if ((*process = process_table_get(table, list->pid, file->last_time)) == NO_ID)
            return false;
        table->processes.items[*process].is_recorded = true;
    }
    size_t owners = 0;
    for (uint32_t i = 0; i < table->processes.count; i++) {
        if (table->processes.items[i].pid == list->pid && table->processes.items[i].is_recorded) {
            *process = i;
            owners++;
        }
    }
    for (file = evidence->recording->files.items; file < vector_end(&evidence->recording->files); file++)
        owners += file->own_pid == list->pid && file->header.pid != list->pid;
    return owners == 1 ||
           error_set(error, ERROR_UNRELATED_FILES, "cannot use %s: the trace has %s with id %u", name.text,
                     owners ? "several processes" : "no process", list->pid);
}

static bool find_by_memory(struct evidence *evidence, const struct code_list *list, uint32_t *process,
                           struct error *error)
{
    struct fits fits = fit_jit_memory(evidence, list);
    bool is_proof = !evidence->perf.has_fixed_addresses;
    struct fitting fitting = fits.with_its_id.count > 0 || !is_proof ? fits.with_its_id : fits.with_other_id;
    *process = fitting.process;
    if (fitting.count == 1 && (is_proof || !list->is_unasked))
        return true;
    if (fitting.count == 1)
        return error_set(
            error, ERROR_UNRELATED_FILES,
            "cannot use %s unless it is given with --perf-map: addresses were not randomized, so "
            "it could be of another run",
            printable(list->name).text);
    if (fitting.count == 0 && (fits.id_has_jit_memory || list->is_unasked))
        return error_set(
            error, ERROR_UNRELATED_FILES,
            "cannot use %s: its code is not where the process had JIT code, so it is of another run",
            printable(list->name).text);
    return find_by_id(evidence, list, process, error);
}

/* A list from another run is recognized by its methods overlapping those of the trace without starting at
 * the same addresses. */
static bool contradicts_events(const struct evidence *evidence, const struct code_list *list,
                               uint32_t process)
{
    uint32_t pid = timeline_process(evidence->timeline, process)->pid;
    int64_t balance = 0;
    for (size_t i = 0; i < evidence->clr_records.count; i++) {
        const struct clr_record *method = &evidence->clr_records.items[i];
        if (method->subject != CLR_METHOD || method->pid != pid ||
            (method->flags & (METHOD_JITTED | METHOD_DYNAMIC)) != METHOD_JITTED)
            continue;
        size_t below = count_below(list, add_saturating(method->start, 1));
        const struct code_body *body = below > 0 ? &list->code.items[below - 1].body : NULL;
        if (body && method->start - body->start < body->size)
            balance += method->start == body->start ? 1 : -1;
    }
    return balance < 0;
}

bool code_list_find_process(struct evidence *evidence, struct code_list *list, uint32_t *process,
                            struct error *error)
{
    vector_sort(&list->code, compare_listed);
    return find_by_memory(evidence, list, process, error) &&
           (!contradicts_events(evidence, list, *process) ||
            error_set(error, ERROR_UNRELATED_FILES,
                      "cannot use %s: it puts methods elsewhere than the trace's events do, so it is of "
                      "another run",
                      printable(list->name).text));
}

bool code_list_accept(struct evidence *evidence, const struct code_list *list, uint32_t process)
{
    timeline_process(evidence->timeline, process)->has_code_list = true;
    for (const struct listed_code *listed = list->code.items; listed < vector_end(&list->code); listed++) {
        struct code_body body = listed->body;
        body.process = process;
        struct claim load = {.time = listed->time, .space = process, .kind = CLAIM_LOAD};
        if (!(list->has_times ? code_map_add(&evidence->timeline->code, LAYER_PERF_MAP, &body, load)
                              : vector_push(&evidence->timeless_code, body)))
            return false;
    }
    return true;
}

/* Without times, where different names overlap, nothing tells which one a sample saw. A nettrace and a perf
 * map spell one method differently, so each has its layer. */
bool code_lists_seal(struct evidence *evidence)
{
    vector_sort(&evidence->timeless_code, compare_bodies);
    const struct code_body *bodies = evidence->timeless_code.items;
    size_t count = evidence->timeless_code.count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct code_body group = bodies[first];
        uint64_t group_end = add_saturating(group.start, group.size);
        for (end = first + 1; end < count && bodies[end].spelling == group.spelling &&
                              bodies[end].process == group.process && bodies[end].start < group_end;
             end++) {
            group_end = max_u64(group_end, add_saturating(bodies[end].start, bodies[end].size));
            if (bodies[end].name != group.name)
                group.flags = BODY_CONTESTED;
        }
        group.size = (uint32_t)min_u64(group_end - group.start, UINT32_MAX);
        if (!code_map_add(&evidence->timeline->code,
                          group.spelling == SPELLING_CLR ? LAYER_METHODS : LAYER_PERF_MAP, &group,
                          (struct claim){.space = group.process, .kind = CLAIM_ALIVE}))
            return false;
    }
    return true;
}

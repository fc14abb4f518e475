#include "evidence/perf_processes.h"

#include "base/escape.h"
#include "decode/perf_events.h"

/* A child gets a copy of its parent's mappings, so a small file could ask for billions. */
enum {
    MAX_RECORDS = 4000000
};

static bool check_limit(const struct evidence *evidence, const struct event *event)
{
    const struct perf_state *state = &evidence->perf;
    return state->mappings.count + evidence->timeline->threads.names.count < MAX_RECORDS ||
           error_set(evidence->recording->pass_error, ERROR_UNSUPPORTED,
                     "%s has more than 4,000,000 mappings and thread names, which is the limit",
                     printable(evidence->recording->files.items[event->file].name).text);
}

static struct process_record news_of(const struct perf_process *process, enum process_news news, int64_t time)
{
    return (struct process_record){.news = news,
                                   .pid = process->pid,
                                   .parent_pid = NO_ID,
                                   .name = NO_ID,
                                   .other_name = NO_ID,
                                   .command_line = NO_ID,
                                   .time = time};
}

static struct perf_process *find_process(const struct perf_state *state, uint32_t pid)
{
    uint32_t index = id_map_get(&state->process_by_pid, pid);
    return index == NO_ID ? NULL : &state->processes.items[index];
}

/* NULL when out of memory, like the next. */
static struct perf_process *add_process(struct perf_state *state, const struct event *event)
{
    struct perf_process process = {
        .first_time = event->time, .pid = event->pid, .name = NO_ID, .last_mapping = NO_ID};
    return id_map_put(&state->process_by_pid, event->pid, (uint32_t)state->processes.count) &&
                   vector_push(&state->processes, process)
               ? vector_last(&state->processes)
               : NULL;
}

static struct perf_process *process_of(struct perf_state *state, const struct event *event)
{
    struct perf_process *process = find_process(state, event->pid);
    return process ? process : add_process(state, event);
}

/* Most children run a new program before any sample, and never need this. */
static bool copy_parents_mappings(struct evidence *evidence, struct perf_process *process,
                                  const struct event *event)
{
    struct perf_state *state = &evidence->perf;
    if (!process->shares_mappings)
        return true;
    process->shares_mappings = false;
    size_t count = 0;
    for (uint32_t i = process->last_mapping; i != NO_ID; i = state->mappings.items[i].previous)
        count++;
    if (!vector_reserve(&state->mappings, state->mappings.count + count))
        return false;
    state->mappings.count += count;
    struct perf_mapping_record *copy = vector_end(&state->mappings);
    for (uint32_t i = process->last_mapping; i != NO_ID; i = state->mappings.items[i].previous) {
        *--copy = state->mappings.items[i];
        copy->pid = process->pid;
        copy->time = process->first_time;
        copy->is_jit_memory = false; /* the parent's perf map is not the child's */
    }
    return check_limit(evidence, event);
}

static bool starts_with(struct bytes text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* .NET maps its JIT code from a file in memory. */
static bool is_anonymous(struct bytes path)
{
    static const char *const prefixes[] = {"//anon", "/anon_hugepage", "/memfd:", "/dev/zero",
                                           "/SYSV",  "[anon",          "[heap]",  "[stack"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(path, prefixes[i]))
            return true;
    return path.size == 0;
}

/* Without randomization the loader lies just below this, on x86-64 and on arm64. */
static bool is_fixed_address(uint64_t address)
{
    return address >> 20 == 0x7ffff7f || address >> 20 == 0xfffff7f;
}

static bool add_mapping(struct evidence *evidence, struct perf_process *process, const struct event *event)
{
    struct perf_state *state = &evidence->perf;
    struct linux_mapping mapping = decode_linux_mapping(event);
    bool is_file = !is_anonymous(mapping.path);
    struct perf_mapping_record record = {.time = event->time,
                                         .start = mapping.start,
                                         .end = add_saturating(mapping.start, mapping.size),
                                         .file_offset = mapping.file_offset,
                                         .inode = mapping.inode,
                                         .pid = event->pid,
                                         .path = NO_ID,
                                         .previous = process->last_mapping,
                                         .is_jit_memory = !is_file};
    state->has_fixed_addresses |= is_fixed_address(mapping.start);
    if (!copy_parents_mappings(evidence, process, event))
        return false;
    process->last_mapping = (uint32_t)state->mappings.count;
    return (!is_file || evidence_keep_text(evidence, ENCODING_UTF8, mapping.path, &record.path)) &&
           evidence_keep_text(evidence, ENCODING_UTF8, mapping.build_id, &record.build_id) &&
           vector_push(&state->mappings, record);
}

static bool name_thread(struct evidence *evidence, struct perf_process *process, const struct event *event,
                        uint32_t name)
{
    struct id_map *names = &evidence->perf.name_by_thread;
    uint64_t key = id_pair(event->pid, (uint32_t)event->tid);
    struct thread_name record = {.tid = event->tid,
                                 .time = event->time,
                                 .pid = event->pid,
                                 .name = name,
                                 .is_start = event->type->id == LINUX_PERF_FORK};
    process->threads += id_map_get(names, key) == NO_ID;
    return id_map_put(names, key, name + 1) && thread_table_add_name(&evidence->timeline->threads, record);
}

static bool add_name(struct evidence *evidence, struct perf_process *process, const struct event *event)
{
    struct linux_task task = decode_linux_task(event);
    uint32_t name;
    if (!evidence_keep_text(evidence, ENCODING_UTF8, task.name, &name))
        return false;
    if (task.is_exec || (event->tid == event->pid && !process->is_named)) {
        process->name = name;
        process->is_named = true;
    }
    if (task.is_exec && process->last_mapping != NO_ID && !process->shares_mappings) {
        struct perf_mapping_record nothing = {.time = event->time,
                                              .end = evidence->timeline->lowest_kernel_address,
                                              .pid = event->pid,
                                              .path = NO_ID};
        if (!vector_push(&evidence->perf.mappings, nothing))
            return false;
    }
    if (task.is_exec) {
        process->last_mapping = NO_ID;
        process->shares_mappings = false;
    }
    return name_thread(evidence, process, event, name);
}

static bool add_fork(struct evidence *evidence, const struct event *event)
{
    struct perf_state *state = &evidence->perf;
    struct linux_task task = decode_linux_task(event);
    uint32_t name = id_map_get(&state->name_by_thread, id_pair(task.parent_pid, task.parent_tid));
    name = name == NO_ID ? NO_ID : name - 1;
    bool is_process = event->pid != task.parent_pid;
    struct perf_process *process = is_process ? add_process(state, event) : process_of(state, event);
    if (!process)
        return false;
    if (is_process) {
        const struct perf_process *parent = find_process(state, task.parent_pid);
        struct process_record start = news_of(process, PROCESS_STARTED, event->time);
        start.parent_pid = task.parent_pid;
        process->name = parent ? parent->name : NO_ID;
        process->last_mapping = parent ? parent->last_mapping : NO_ID;
        process->shares_mappings = true;
        id_map_remove(&state->name_by_thread, id_pair(event->pid, (uint32_t)event->tid));
        if (!process_table_add(&evidence->timeline->processes, start))
            return false;
    }
    return name_thread(evidence, process, event, name);
}

/* The first thread need not be the last to exit. */
static bool add_exit(struct evidence *evidence, struct perf_process *process, const struct event *event)
{
    uint64_t key = id_pair(event->pid, (uint32_t)event->tid);
    if (id_map_get(&evidence->perf.name_by_thread, key) == NO_ID)
        return true;
    id_map_remove(&evidence->perf.name_by_thread, key);
    if (process->threads == 0 || --process->threads > 0)
        return true;
    return process_table_add(&evidence->timeline->processes, news_of(process, PROCESS_EXITED, event->time));
}

bool perf_processes_add_event(struct evidence *evidence, const struct event *event)
{
    uint32_t id = event->type->provider == PROVIDER_LINUX_PERF ? event->type->id : NO_ID;
    if (id == LINUX_PERF_IDLE) {
        evidence_add_sample(evidence, event, &evidence->cpu_samples);
        evidence->idle_samples++;
    }
    if (event->pid >= LOST_PID || id == LINUX_PERF_IDLE)
        return true;
    if (!check_limit(evidence, event))
        return false;
    if (id == LINUX_PERF_FORK)
        return add_fork(evidence, event);
    struct perf_process *process = process_of(&evidence->perf, event);
    if (!process)
        return false;
    switch (id) {
    case LINUX_PERF_MAPPING:
        return add_mapping(evidence, process, event);
    case LINUX_PERF_NAME:
        return add_name(evidence, process, event);
    case LINUX_PERF_EXIT:
        return add_exit(evidence, process, event);
    default:
        return event->stack.count == 0 || copy_parents_mappings(evidence, process, event);
    }
}

bool perf_processes_end_events(struct evidence *evidence)
{
    struct perf_state *state = &evidence->perf;
    for (const struct perf_process *process = state->processes.items; process < vector_end(&state->processes);
         process++) {
        struct process_record record = news_of(process, PROCESS_ALIVE, process->first_time);
        record.name = process->name;
        /* Process 0 lists the kernel's images. */
        if ((process->pid == 0 &&
             !evidence_keep_text(evidence, ENCODING_UTF8, bytes_of("kernel"), &record.name)) ||
            !process_table_add(&evidence->timeline->processes, record))
            return false;
    }
    return true;
}

bool perf_processes_find_jit_memory(struct evidence *evidence)
{
    struct perf_state *state = &evidence->perf;
    for (const struct perf_mapping_record *record = state->mappings.items;
         record < vector_end(&state->mappings); record++) {
        uint32_t process = process_table_get(&evidence->timeline->processes, record->pid, record->time);
        if (process == NO_ID ||
            (record->is_jit_memory &&
             !vector_push(&state->jit_memory, (struct jit_memory){{record->start, process}, record->end})))
            return false;
        const char *name = path_base_name(timeline_string(evidence->timeline, record->path));
        timeline_process(evidence->timeline, process)->is_managed |=
            starts_with(bytes_of(name), "libcoreclr.so");
    }
    struct jit_memory *ranges = state->jit_memory.items;
    if (!sort_by_place(ranges, state->jit_memory.count, sizeof *ranges))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < state->jit_memory.count; i++) {
        struct jit_memory *last = kept > 0 ? &ranges[kept - 1] : NULL;
        if (last && last->start.space == ranges[i].start.space && ranges[i].start.address <= last->end)
            last->end = max_u64(last->end, ranges[i].end);
        else
            ranges[kept++] = ranges[i];
    }
    state->jit_memory.count = kept;
    return true;
}

struct sealing {
    struct timeline *timeline;
    struct id_map noted_images; /* by process and path: those that `collect` noted, with their identities */
    struct intern known;        /* the same mapping is reported at each change of its protection */
    uint32_t first_image;
};

static uint32_t image_of(struct sealing *sealing, const struct perf_mapping_record *record, uint32_t process)
{
    struct timeline *timeline = sealing->timeline;
    uint32_t noted = id_map_get(&sealing->noted_images, id_pair(process, record->path));
    if (noted != NO_ID &&
        record->start - timeline->images.items[noted].base < timeline->images.items[noted].size)
        return noted;
    uint64_t key[] = {id_pair(process, record->path),
                      record->start,
                      record->end,
                      record->file_offset,
                      record->inode,
                      record->build_id};
    uint32_t id = intern_add(&sealing->known, key, sizeof key);
    if (id == NO_ID || sealing->first_image + id < timeline->images.count)
        return id == NO_ID ? NO_ID : sealing->first_image + id;
    struct image image = {.process = process,
                          .path = record->path,
                          .base = record->start,
                          .size = record->end - record->start,
                          .pdb.path = NO_ID,
                          .file_offset = record->file_offset,
                          .inode = record->inode,
                          .build_id =
                              record->build_id == NO_ID ? NULL : timeline_string(timeline, record->build_id),
                          .is_managed = text_ends_with(timeline_string(timeline, record->path), ".dll"),
                          .is_mapping = true};
    timeline_process(timeline, process)->has_mapped_assemblies |= image.is_managed;
    return vector_push(&timeline->images, image) ? sealing->first_image + id : NO_ID;
}

static bool claim(struct sealing *sealing, const struct perf_mapping_record *record)
{
    struct timeline *timeline = sealing->timeline;
    struct claim claim = {.start = record->start,
                          .end = record->end,
                          .time = record->time,
                          .space = process_table_find(&timeline->processes, record->pid, record->time),
                          .owner = NO_ID,
                          .kind = CLAIM_LOAD};
    timeline_process(timeline, claim.space)->has_images = true;
    return (record->path == NO_ID || (claim.owner = image_of(sealing, record, claim.space)) != NO_ID) &&
           claim_map_add(&timeline->image_claims, claim);
}

bool perf_processes_seal(struct evidence *evidence)
{
    struct timeline *timeline = evidence->timeline;
    struct perf_state *state = &evidence->perf;
    struct sealing sealing = {.timeline = timeline, .first_image = (uint32_t)timeline->images.count};
    bool ok = true;
    for (uint32_t i = 0; ok && state->mappings.count > 0 && i < timeline->images.count; i++) {
        const struct image *image = &timeline->images.items[i];
        ok = image->is_mapping || id_map_put(&sealing.noted_images, id_pair(image->process, image->path), i);
    }
    for (size_t i = 0; ok && i < state->mappings.count; i++)
        ok = claim(&sealing, &state->mappings.items[i]);
    id_map_deinit(&sealing.noted_images);
    intern_deinit(&sealing.known);
    vector_free(&state->mappings);
    return ok;
}

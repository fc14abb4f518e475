#include "perf/stack_copies.h"

#include "image/elf.h"
#include "os/places.h"
#include "unwind/unwinder.h"

enum {
    X64_INSTRUCTION_POINTER = 8, /* bits of sample_regs_user */
    ARM64_INSTRUCTION_POINTER = 32,
};

enum file_verdict {
    NOT_LOOKED_AT,
    IS_THE_FILE,
    IS_NOT_THE_FILE,
};

/* A child starts with its parent's last mapping, and so with all of them. */
struct noted_mapping {
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    uint32_t file;
    uint32_t previous;
};

/* The key of a file, before its path. */
struct file_mark {
    uint64_t inode;
    struct build_id build_id;
};

static void drop(struct kept_unwinder *kept)
{
    if (kept && kept->unwinder) {
        unwinder_destroy(kept->unwinder);
        *kept = (struct kept_unwinder){0};
    }
}

void stack_copies_deinit(struct stack_copies *copies)
{
    for (size_t i = 0; i < KEPT_UNWINDERS; i++)
        drop(&copies->kept[i]);
    vector_free(&copies->mappings);
    id_map_deinit(&copies->last_mapping_by_pid);
    intern_deinit(&copies->files);
    vector_free(&copies->file_states);
    buffer_deinit(&copies->key);
}

static struct kept_unwinder *find_kept(struct stack_copies *copies, uint32_t pid)
{
    for (size_t i = 0; i < KEPT_UNWINDERS; i++)
        if (copies->kept[i].unwinder && copies->kept[i].pid == pid)
            return &copies->kept[i];
    return NULL;
}

static bool is_recorded_file(const struct file_mark *mark, const char *path)
{
    struct elf *elf = path_is_local(path) ? elf_open(path, &(struct error){0}) : NULL;
    bool is_same =
        elf && (mark->build_id.size > 0 ? build_id_equal(&mark->build_id, &elf->build_id)
                                        : mark->inode != 0 && mark->inode == elf->source->identity.inode);
    elf_destroy(elf);
    return is_same;
}

static bool give_mapping(struct stack_copies *copies, struct unwinder *unwinder,
                         const struct noted_mapping *mapping)
{
    const char *key = intern_string(&copies->files, mapping->file);
    struct file_mark mark;
    memcpy(&mark, key, sizeof mark);
    const char *path = key + sizeof mark;
    uint8_t *state = &copies->file_states.items[mapping->file];
    if (*state == NOT_LOOKED_AT)
        *state = is_recorded_file(&mark, path) ? IS_THE_FILE : IS_NOT_THE_FILE;
    return unwinder_add_mapping(unwinder,
                                &(struct unwind_mapping){mapping->start, mapping->size, mapping->file_offset,
                                                         *state == IS_THE_FILE ? path : NULL});
}

static bool add_mapping(struct stack_copies *copies, const struct perf_record *record)
{
    const struct perf_mapping *mapping = &record->mapping;
    struct file_mark mark;
    memset(&mark, 0, sizeof mark);
    mark.inode = mapping->inode;
    mark.build_id = build_id_of(perf_header_build_id(copies->header, mapping));
    copies->key.size = 0;
    buffer_append(&copies->key, &mark, sizeof mark);
    buffer_append(&copies->key, mapping->path.data, mapping->path.size);
    struct noted_mapping noted = {
        mapping->start, mapping->size, mapping->file_offset,
        copies->key.failed ? NO_ID : intern_add(&copies->files, copies->key.data, copies->key.size),
        id_map_get(&copies->last_mapping_by_pid, record->pid)};
    struct kept_unwinder *kept = find_kept(copies, record->pid);
    return noted.file != NO_ID &&
           (noted.file < copies->file_states.count || vector_push(&copies->file_states, NOT_LOOKED_AT)) &&
           id_map_put(&copies->last_mapping_by_pid, record->pid, (uint32_t)copies->mappings.count) &&
           vector_push(&copies->mappings, noted) && (!kept || give_mapping(copies, kept->unwinder, &noted));
}

bool stack_copies_notice(struct stack_copies *copies, const struct perf_record *record)
{
    if (record->kind == PERF_KIND_MMAP || record->kind == PERF_KIND_MMAP2)
        return record->mode != PERF_MODE_USER || !record->mapping.is_executable ||
               add_mapping(copies, record);
    bool is_fork = record->kind == PERF_KIND_FORK && record->pid != record->task.parent_pid &&
                   !record->task.is_synthetic;
    if (!is_fork && !(record->kind == PERF_KIND_COMM && record->comm.is_exec))
        return true;
    drop(find_kept(copies, record->pid));
    uint32_t last = is_fork ? id_map_get(&copies->last_mapping_by_pid, record->task.parent_pid) : NO_ID;
    id_map_remove(&copies->last_mapping_by_pid, record->pid);
    return last == NO_ID || id_map_put(&copies->last_mapping_by_pid, record->pid, last);
}

static bool give_all_mappings(struct stack_copies *copies, const struct kept_unwinder *kept)
{
    VECTOR(uint32_t) newest_first = {0};
    bool ok = true;
    for (uint32_t i = id_map_get(&copies->last_mapping_by_pid, kept->pid); ok && i != NO_ID;
         i = copies->mappings.items[i].previous)
        ok = vector_push(&newest_first, i);
    for (size_t i = newest_first.count; ok && i-- > 0;)
        ok = give_mapping(copies, kept->unwinder, &copies->mappings.items[newest_first.items[i]]);
    vector_free(&newest_first);
    return ok;
}

static struct unwinder *unwinder_for(struct stack_copies *copies, uint32_t pid, enum unwind_machine machine)
{
    struct kept_unwinder *kept = find_kept(copies, pid);
    if (!kept) {
        kept = copies->kept;
        for (size_t i = 1; i < KEPT_UNWINDERS; i++)
            kept = copies->kept[i].last_use < kept->last_use ? &copies->kept[i] : kept;
        drop(kept);
        *kept = (struct kept_unwinder){unwinder_create(&(struct unwind_target){.machine = machine}), pid, 0};
        if (!kept->unwinder || !give_all_mappings(copies, kept))
            return NULL;
    }
    kept->last_use = ++copies->uses;
    return kept->unwinder;
}

bool stack_copies_unwind(struct stack_copies *copies, const struct perf_record *record,
                         const struct perf_layout *layout, struct buffer *out, bool *is_cut)
{
    static const uint64_t all_x64_registers = 0xff0fff;
    const struct perf_sample *sample = &record->sample;
    const char *machine = copies->header->machine; /* a file that was not closed lacks it */
    bool is_x64 = *machine ? strcmp(machine, "x86_64") == 0 : layout->sample_regs_user == all_x64_registers;
    *is_cut = sample->registers.size > 0;
    if (!is_x64 || sample->is_32_bit || sample->registers.size == 0) {
        uint64_t address;
        if ((is_x64 || strcmp(machine, "aarch64") == 0) &&
            perf_sample_register(sample, layout, is_x64 ? X64_INSTRUCTION_POINTER : ARM64_INSTRUCTION_POINTER,
                                 &address))
            buffer_integer(out, address, 8);
        return true;
    }
    struct unwinder *unwinder = unwinder_for(copies, record->pid, UNWIND_X86_64);
    if (!unwinder)
        return false;
    struct unwound_stack stack =
        unwinder_unwind(unwinder, &(struct unwind_sample){.time_ns = record->time,
                                                          .register_mask = layout->sample_regs_user,
                                                          .registers = sample->registers,
                                                          .stack = sample->stack});
    for (size_t i = 0; i < stack.count; i++)
        buffer_integer(out, stack.addresses[i], 8);
    *is_cut = stack.outcome == UNWIND_CUT;
    return true;
}

#include "collect/live_stacks.h"

#include "collect/call_stubs.h"
#include "unwind/unwinder.h"

enum {
    BLOCKED_COPY_SIZE = 64 * 1024,
    PAGE = 4096,
    MAX_KNOWN_LEAVES = 1 << 14,
};

static size_t read_memory(void *events, uint64_t address, void *data, size_t size)
{
    return perf_events_read_memory(events, address, data, size);
}

bool live_stacks_start(struct live_stacks *stacks, int64_t time)
{
    stacks->unwinder = unwinder_create(&(struct unwind_target){
        UNWIND_X86_64, stacks->events->memory >= 0 ? read_memory : NULL, stacks->events});
    return stacks->unwinder && native_code_start(&stacks->code, time);
}

void live_stacks_deinit(struct live_stacks *stacks)
{
    if (stacks->unwinder)
        unwinder_destroy(stacks->unwinder);
    native_code_deinit(&stacks->code);
    id_map_deinit(&stacks->leaves);
    buffer_deinit(&stacks->addresses);
    buffer_deinit(&stacks->copy);
}

static bool add_mapping(struct live_stacks *stacks, const struct mapping *mapping, int64_t time)
{
    struct buffer path = {0};
    id_map_deinit(&stacks->leaves);
    bool ok = native_code_map(&stacks->code, mapping, time, &path) && !path.failed &&
              unwinder_add_mapping(stacks->unwinder,
                                   &(struct unwind_mapping){mapping->start, mapping->end - mapping->start,
                                                            mapping->file_offset,
                                                            path.size > 0 ? buffer_string(&path) : NULL});
    buffer_deinit(&path);
    return ok;
}

bool live_stacks_read_mappings(struct live_stacks *stacks, int64_t time)
{
    struct mappings mappings = {.takes_all = true};
    bool ok = mappings_read(&mappings, stacks->code.pid);
    for (const struct mapping *mapping = mappings.list.items; ok && mapping < vector_end(&mappings.list);
         mapping++)
        ok = !mapping->is_executable || is_kernel_address(mapping->start) ||
             add_mapping(stacks, mapping, time);
    mappings_deinit(&mappings);
    return ok;
}

bool live_stacks_add_mapping(struct live_stacks *stacks, const struct perf_record *record)
{
    const struct perf_mapping *mapped = &record->mapping;
    struct buffer path = {0};
    buffer_append(&path, mapped->path.data, mapped->path.size);
    struct mapping mapping = {.start = mapped->start,
                              .end = mapped->start + mapped->size,
                              .file_offset = mapped->file_offset,
                              .inode = mapped->inode,
                              .path = buffer_string(&path)};
    if (mapped->inode == 0 || strncmp(mapping.path, "/memfd:", strlen("/memfd:")) == 0)
        mapping.path = "";
    bool ok = !path.failed && add_mapping(stacks, &mapping, (int64_t)record->time);
    buffer_deinit(&path);
    return ok;
}

/* The pages around the address's own may not be mapped. */
static enum stub_kind read_stub_kind(const struct live_stacks *stacks, uint64_t address)
{
    uint8_t code[STUB_REACH_BEFORE + STUB_REACH_AFTER];
    uint64_t start = address - STUB_REACH_BEFORE;
    size_t size = perf_events_read_memory(stacks->events, start, code, sizeof code);
    if (size <= STUB_REACH_BEFORE && address % PAGE < STUB_REACH_BEFORE) {
        start = address - address % PAGE;
        size = perf_events_read_memory(stacks->events, start, code, sizeof code);
    }
    return stub_at((struct bytes){code, size}, start, address);
}

static bool name_stub(struct live_stacks *stacks, uint8_t *leaf)
{
    uint64_t address = load_u64(leaf);
    if (native_code_kind(&stacks->code, address) != CODE_MANAGED)
        return true;
    if (stacks->leaves.count >= MAX_KNOWN_LEAVES)
        id_map_deinit(&stacks->leaves);
    if (id_map_get(&stacks->leaves, address) == NO_ID &&
        !id_map_put(&stacks->leaves, address, read_stub_kind(stacks, address)))
        return false;
    uint32_t kind = id_map_get(&stacks->leaves, address);
    if (kind != STUB_NONE)
        store_integer(leaf, kind == STUB_OF_CALL ? FRAME_OF_STUB : FRAME_OF_WRITE_BARRIER, sizeof address);
    return true;
}

static bool use_kernel_chain(struct live_stacks *stacks, struct bytes chain, int64_t time)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= chain.size; at += sizeof(uint64_t)) {
        uint64_t substitute;
        if (!native_code_use_kernel(&stacks->code, load_u64(chain.data + at) - (at > 0), time, &substitute))
            return false;
        buffer_integer(&stacks->addresses, substitute, sizeof substitute);
    }
    return true;
}

static bool use_addresses(struct live_stacks *stacks, struct bytes addresses, int64_t time)
{
    buffer_append(&stacks->addresses, addresses.data, addresses.size);
    for (size_t at = 0; at + sizeof(uint64_t) <= addresses.size; at += sizeof(uint64_t))
        if (!native_code_use(&stacks->code, load_u64(addresses.data + at) - (at > 0), time))
            return false;
    return !stacks->addresses.failed;
}

static bool unwind(struct live_stacks *stacks, struct bytes kernel_chain, const struct unwind_sample *sample,
                   struct live_stack *stack)
{
    struct unwound_stack user = unwinder_unwind(stacks->unwinder, sample);
    int64_t time = (int64_t)sample->time_ns;
    stacks->addresses.size = 0;
    bool ok =
        use_kernel_chain(stacks, kernel_chain, time) &&
        use_addresses(stacks, (struct bytes){(const uint8_t *)user.addresses, user.count * sizeof(uint64_t)},
                      time);
    ok = ok && (user.count == 0 || name_stub(stacks, stacks->addresses.data + kernel_chain.size));
    *stack = (struct live_stack){buffer_bytes(&stacks->addresses), user.outcome != UNWIND_WHOLE};
    return ok;
}

bool live_stacks_of_sample(struct live_stacks *stacks, const struct perf_record *record, uint64_t registers,
                           struct live_stack *stack)
{
    const struct perf_sample *sample = &record->sample;
    return unwind(stacks, sample->kernel_chain,
                  &(struct unwind_sample){record->time, registers, sample->registers, sample->stack,
                                          sample->user_chain},
                  stack);
}

bool live_stacks_of_blocked_thread(struct live_stacks *stacks, struct stack_pointers pointers, int64_t time,
                                   struct live_stack *stack)
{
    stacks->copy.size = 0;
    uint8_t *copy = buffer_extend(&stacks->copy, BLOCKED_COPY_SIZE);
    if (!copy)
        return false;
    struct unwind_sample sample = {
        .time_ns = (uint64_t)time,
        .register_mask = PERF_POINTER_REGISTERS,
        .registers = {(const uint8_t *)&pointers, sizeof pointers},
        .stack = {copy, perf_events_read_memory(stacks->events, pointers.stack, copy, BLOCKED_COPY_SIZE)}};
    return unwind(stacks, (struct bytes){0}, &sample, stack);
}

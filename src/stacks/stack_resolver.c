#include "stacks/stack_resolver.h"

#include "base/hash.h"
#include "base/machine.h"
#include "model/inlined_frames.h"

enum {
    FEWEST_STACK_SLOTS = 1 << 12,
    LARGE_STACK_CACHE = 1 << 16,
    MOST_SLOTS_FOR_REPEATS = 1 << 18,
    MOST_STACK_SLOTS = 1 << 21,
    WAYS = 4, /* the slots that a stack can be in */
    CACHED_SERIALS = 1 << 13,
    FEWEST_ADDRESS_SLOTS = 1 << 15,
    MOST_GROWN_ADDRESS_SLOTS = 1 << 18,
    LIKELY_NEW_FRAMES = 8,
    LARGE_TREE = 1 << 19,
};

/* An empty span marks a free slot. */
struct cached_stack {
    XXH128_hash_t key;
    struct time_span span;
    uint32_t node;
};

struct cached_address {
    uint64_t address;
    struct time_span span;
    uint32_t process;
    uint32_t frame;
};

bool stack_resolver_init(struct stack_resolver *resolver, struct stack_table *stacks)
{
    *resolver = (struct stack_resolver){.stacks = stacks, .stack_slots = FEWEST_STACK_SLOTS};
    resolver->by_content = allocate_zeroed(FEWEST_STACK_SLOTS, sizeof *resolver->by_content);
    /* With a cache of fixed size, a large program's addresses would be looked up again and again. */
    resolver->address_slots = FEWEST_ADDRESS_SLOTS;
    while (resolver->address_slots < 3 * stacks->timeline->code.bodies.entries.count / 2)
        resolver->address_slots *= 2;
    resolver->addresses = allocate_zeroed(resolver->address_slots, sizeof *resolver->addresses);
    resolver->by_serial = allocate_zeroed(CACHED_SERIALS, sizeof *resolver->by_serial);
    return resolver->by_content && resolver->addresses && resolver->by_serial;
}

void stack_resolver_deinit(struct stack_resolver *resolver)
{
    free(resolver->by_content);
    free(resolver->addresses);
    free(resolver->by_serial);
}

void stack_resolver_bound_tree(struct stack_resolver *resolver)
{
    if (resolver->stacks->tree.nodes.count < LARGE_TREE)
        return;
    stack_tree_deinit(&resolver->stacks->tree);
    resolver->distinct_stacks = 0;
    memset(resolver->by_content, 0, resolver->stack_slots * sizeof *resolver->by_content);
    memset(resolver->by_serial, 0, CACHED_SERIALS * sizeof *resolver->by_serial);
}

static struct cached_address *slot_of(const struct stack_resolver *resolver, uint32_t process,
                                      uint64_t address)
{
    return &resolver->addresses[mix_bits(address + id_pair(process, 0)) & (resolver->address_slots - 1)];
}

static const struct cached_address *resolve_address(struct stack_resolver *resolver, uint32_t process,
                                                    uint64_t address, int64_t time)
{
    struct cached_address *slot = slot_of(resolver, process, address);
    if (slot->address == address && slot->process == process && span_contains(slot->span, time))
        return slot;
    struct resolution resolution = timeline_resolve(resolver->stacks->timeline, process, address, time);
    if (resolution.has_failed)
        return NULL;
    resolver->evicted_addresses += slot->address != address && slot->address != 0;
    *slot = (struct cached_address){address, resolution.span, process,
                                    stack_table_frame(resolver->stacks, &resolution, address)};
    return slot->frame == NO_ID ? NULL : slot;
}

/* A method can have many call sites, so the count of methods is only a first guess of the size. */
static bool grow_address_cache(struct stack_resolver *resolver)
{
    struct cached_address *old = resolver->addresses;
    size_t old_slots = resolver->address_slots;
    if (resolver->evicted_addresses < old_slots / 2 || old_slots >= MOST_GROWN_ADDRESS_SLOTS)
        return true;
    struct cached_address *grown = allocate_zeroed(2 * old_slots, sizeof *grown);
    if (!grown)
        return false;
    resolver->addresses = grown;
    resolver->address_slots = 2 * old_slots;
    resolver->evicted_addresses = 0;
    for (const struct cached_address *slot = old; slot < old + old_slots; slot++)
        if (slot->address != 0)
            *slot_of(resolver, slot->process, slot->address) = *slot;
    free(old);
    return true;
}

static bool resolve_frames(struct stack_resolver *resolver, uint32_t process,
                           const struct stacked_event *event, struct cached_stack *result)
{
    const struct raw_stack *stack = &event->stack;
    uint64_t lowest_kernel_address = resolver->stacks->timeline->lowest_kernel_address;
    result->node = ROOT_NODE;
    result->span = ALL_TIME;
    bool expands = expands_inlined_frames(resolver->stacks);
    uint64_t last_place = 0; /* of the frame that result->node ends in */
    for (size_t i = stack->count; i-- > 0;) {
        uint64_t address = raw_stack_address(stack, i);
        /* Where a thread was interrupted, or entered the kernel, the address is of the instruction itself.
         * The leaf of any event can be, as after a fault in a method's first instruction. */
        bool is_exact = i == 0 || (address < lowest_kernel_address &&
                                   raw_stack_address(stack, i - 1) >= lowest_kernel_address);
        const struct cached_address *found =
            resolve_address(resolver, process, address - (!is_exact && address > 0), event->time);
        /* Past the first byte, an event is raised in a call. EventPipe's sampler also mostly stops a thread
         * in one, and otherwise just after an instruction of its own. */
        bool follows_call = event->is_from_eventpipe || (i == 0 && event->sample == NOT_A_SAMPLE);
        bool has_offset = found && is_exact && resolver->stacks->keeps_offsets;
        uint32_t offset = has_offset ? resolver->stacks->frames.items[found->frame].offset : NO_ID;
        if (follows_call && offset != NO_ID && offset > 0)
            found = resolve_address(resolver, process, address - 1, event->time);
        if (!found)
            return false;
        if (expands) { /* what is inlined in the caller is checked against this frame */
            if (result->node != ROOT_NODE &&
                !descend_inlined_frames(resolver->stacks, &result->node, last_place, found->frame))
                return false;
            last_place = address - (!is_exact || follows_call);
        }
        if (!stack_tree_descend(&resolver->stacks->tree, &result->node, found->frame))
            return false;
        result->span = span_intersection(result->span, found->span);
    }
    return !expands || result->node == ROOT_NODE ||
           descend_inlined_frames(resolver->stacks, &result->node, last_place, NO_ID);
}

static struct cached_stack *slots_for(struct stack_resolver *resolver, XXH128_hash_t key)
{
    return &resolver->by_content[key.low64 & (resolver->stack_slots - WAYS)];
}

static const struct cached_stack *remember(struct stack_resolver *resolver, const struct cached_stack *stack)
{
    struct cached_stack *slots = slots_for(resolver, stack->key);
    memmove(slots + 1, slots, (WAYS - 1) * sizeof *slots);
    slots[0] = *stack;
    return slots;
}

/* The cache follows the distinct stacks, so that a large trace does not resolve them again and again. */
static bool grow_stack_cache(struct stack_resolver *resolver)
{
    struct cached_stack *old = resolver->by_content;
    size_t old_slots = resolver->stack_slots;
    /* Stacks that differ only in their call sites have one node, but each needs a slot. */
    bool is_crowded = 2 * resolver->distinct_stacks >= old_slots ||
                      (old_slots < MOST_SLOTS_FOR_REPEATS && resolver->repeated_stacks >= old_slots / 4);
    if (!is_crowded || old_slots == MOST_STACK_SLOTS)
        return true;
    /* A large cache is slower to search, which pays only if stacks come back. */
    if (old_slots >= LARGE_STACK_CACHE && resolver->repeated_stacks < old_slots / 32)
        return true;
    resolver->repeated_stacks = 0;
    struct cached_stack *grown = allocate_zeroed(2 * old_slots, sizeof *grown);
    if (!grown)
        return false;
    resolver->by_content = grown;
    resolver->stack_slots = 2 * old_slots;
    for (size_t i = old_slots; i-- > 0;)
        if (old[i].key.low64)
            remember(resolver, &old[i]);
    free(old);
    return true;
}

static bool holds(const struct cached_stack *slot, XXH128_hash_t key, int64_t time)
{
    return slot->key.low64 == key.low64 && slot->key.high64 == key.high64 && span_contains(slot->span, time);
}

bool stack_resolver_resolve(struct stack_resolver *resolver, uint32_t process,
                            const struct stacked_event *event, uint32_t *node)
{
    /* A stack that its reader has numbered need not even be hashed. */
    uint64_t context = id_pair(process, event->stack.pointer_size << 1 | (event->sample != NOT_A_SAMPLE));
    XXH128_hash_t serial_key = {event->stack.serial, context};
    struct cached_stack *by_serial = &resolver->by_serial[event->stack.serial % CACHED_SERIALS];
    if (event->stack.serial && holds(by_serial, serial_key, event->time)) {
        *node = by_serial->node;
        resolver->last_span = by_serial->span;
        return true;
    }

    struct bytes bytes = raw_stack_bytes(&event->stack);
    XXH128_hash_t key = XXH3_128bits(bytes.data, bytes.size);
    key.high64 ^= context;
    key.low64 += mix_bits(context);
    const struct cached_stack *by_content = slots_for(resolver, key);
    const struct cached_stack *end = by_content + WAYS;
    /* If the stack is new, its innermost frames are too. Their slots can arrive with the stack's. New stacks
     * come in runs. */
    for (size_t way = 0; way < WAYS; way++)
        prefetch(&by_content[way], sizeof key);
    for (size_t i = 0; resolver->was_last_new && i < min_u64(event->stack.count, LIKELY_NEW_FRAMES); i++)
        prefetch(slot_of(resolver, process, raw_stack_address(&event->stack, i) - (i > 0)), 0);
    while (by_content < end && !holds(by_content, key, event->time))
        by_content++;
    resolver->was_last_new = by_content == end;
    if (by_content == end) {
        struct cached_stack resolved = {.key = key};
        size_t known_nodes = resolver->stacks->tree.nodes.count;
        if (!resolve_frames(resolver, process, event, &resolved) || !grow_stack_cache(resolver) ||
            !grow_address_cache(resolver))
            return false;
        if (resolver->stacks->tree.nodes.count > known_nodes)
            resolver->distinct_stacks++;
        else
            resolver->repeated_stacks++;
        by_content = remember(resolver, &resolved);
    }
    *node = by_content->node;
    resolver->last_span = by_content->span;
    if (event->stack.serial)
        *by_serial = (struct cached_stack){serial_key, by_content->span, by_content->node};
    return true;
}

/* Windows' stack cache. Events refer to a stack by key. The key is defined later, when it is evicted or the
 * session ends, and is then used again. Collecting the definitions first lets a reference be resolved at
 * once. */
#ifndef JITSTACK_STACKS_STACK_KEYS_H
#define JITSTACK_STACKS_STACK_KEYS_H

#include "base/id_map.h"
#include "base/intern.h"
#include "event/event.h"

struct key_definition {
    uint64_t key;
    int64_t time;
    uint32_t stack;
    uint32_t later; /* once sealed: how many more its key has */
    uint8_t pointer_size;
    bool is_kernel; /* a kernel and a user key can be equal */
};

struct stack_keys {
    VECTOR(struct key_definition) definitions;
    struct intern stacks;
    struct id_map first_by_key[2]; /* for user and for kernel keys */
};

void stack_keys_deinit(struct stack_keys *keys);
bool stack_keys_add(struct stack_keys *keys, uint64_t key, bool is_kernel, int64_t time,
                    const struct raw_stack *frames);
bool stack_keys_seal(struct stack_keys *keys);

/* The next definition at or after the time; an empty stack if there is none. Sets `*defined_at` unless it is
 * NULL. */
struct raw_stack stack_keys_find(const struct stack_keys *keys, uint64_t key, bool is_kernel, int64_t time,
                                 int64_t *defined_at);

/* Where a key's definition was lost, the next one is of another stack. A sample's own address shows that. */
static inline bool stack_starts_elsewhere(const struct raw_stack *frames, uint64_t address,
                                          uint64_t lowest_kernel_address)
{
    uint64_t leaf = frames->count > 0 ? raw_stack_address(frames, 0) : address;
    return leaf != address && (leaf >= lowest_kernel_address) == (address >= lowest_kernel_address);
}

#endif

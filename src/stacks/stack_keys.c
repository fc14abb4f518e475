#include "stacks/stack_keys.h"

void stack_keys_deinit(struct stack_keys *keys)
{
    vector_free(&keys->definitions);
    intern_deinit(&keys->stacks);
    id_map_deinit(&keys->first_by_key[0]);
    id_map_deinit(&keys->first_by_key[1]);
}

bool stack_keys_add(struct stack_keys *keys, uint64_t key, bool is_kernel, int64_t time,
                    const struct raw_stack *frames)
{
    struct bytes bytes = raw_stack_bytes(frames);
    struct key_definition definition = {
        .key = key,
        .time = time,
        .stack = intern_add(&keys->stacks, bytes.data, bytes.size),
        .pointer_size = (uint8_t)frames->pointer_size,
        .is_kernel = is_kernel,
    };
    return definition.stack != NO_ID && vector_push(&keys->definitions, definition);
}

/* Unsigned, in the order of the signed times. */
static uint64_t time_of(const void *definition)
{
    return (uint64_t)((const struct key_definition *)definition)->time ^ (UINT64_C(1) << 63);
}

static uint64_t side_of(const void *definition)
{
    return ((const struct key_definition *)definition)->is_kernel;
}

static uint64_t key_of(const void *definition)
{
    return ((const struct key_definition *)definition)->key;
}

bool stack_keys_seal(struct stack_keys *keys)
{
    if (!vector_sort_by_key(&keys->definitions, time_of) || !vector_sort_by_key(&keys->definitions, key_of) ||
        !vector_sort_by_key(&keys->definitions, side_of))
        return false;
    struct key_definition *all = keys->definitions.items;
    for (size_t i = keys->definitions.count; i-- > 0;) {
        if (i > 0 && all[i - 1].key == all[i].key && all[i - 1].is_kernel == all[i].is_kernel)
            all[i - 1].later = all[i].later + 1;
        else if (!id_map_put(&keys->first_by_key[all[i].is_kernel], all[i].key, (uint32_t)i))
            return false;
    }
    return true;
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(time_of(left), time_of(right));
}

struct raw_stack stack_keys_find(const struct stack_keys *keys, uint64_t key, bool is_kernel, int64_t time,
                                 int64_t *defined_at)
{
    uint32_t first = id_map_get(&keys->first_by_key[is_kernel], key);
    if (first == NO_ID)
        return (struct raw_stack){0};
    const struct key_definition *found = &keys->definitions.items[first];
    found += count_items_before(found, found->later, sizeof *found, &(struct key_definition){.time = time},
                                compare_times);
    if (found->time < time)
        return (struct raw_stack){0};
    if (defined_at)
        *defined_at = found->time;
    return raw_stack_over(intern_bytes(&keys->stacks, found->stack), found->pointer_size);
}

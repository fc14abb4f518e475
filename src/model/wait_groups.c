#include "model/wait_groups.h"

enum {
    DEFAULT_LIMIT = 1 << 17,
    PREFETCH_DISTANCE = 8,
};

enum group_breadth {
    OF_ONE_CAUSE,
    OF_ONE_THREAD,
    OF_ONE_PROCESS,
};

struct group_key {
    uint64_t place;
    uint64_t cause;
    uint64_t kind;
};

void wait_groups_deinit(struct wait_groups *groups)
{
    vector_free(&groups->all);
    id_map_deinit(&groups->by_hash);
}

static inline struct group_key key_of(const struct wait_group *group, const struct stack_table *stacks)
{
    const struct state_span *wait = &group->longest;
    uint32_t owner =
        group->breadth == OF_ONE_PROCESS ? stacks->threads.items[wait->thread].process : wait->thread;
    return (struct group_key){
        id_pair(owner, wait->node),
        group->breadth == OF_ONE_CAUSE ? id_pair(wait->file, wait->waker) : wait->waker != NO_ID,
        id_pair(group->breadth,
                (uint32_t)wait->reason << 2 | (uint32_t)wait->is_unfinished << 1 | wait->waker_holds_lock)};
}

static void merge(struct wait_group *sum, const struct wait_group *group)
{
    const struct state_span *wait = &group->longest;
    sum->ns = add_saturating(sum->ns, group->ns);
    sum->count += group->count;
    sum->has_other_wakers |= group->has_other_wakers || wait->waker != sum->longest.waker;
    sum->has_other_files |= group->has_other_files || wait->file != sum->longest.file;
    sum->has_other_threads |= group->has_other_threads || wait->thread != sum->longest.thread;
    if (wait->end - wait->start > sum->longest.end - sum->longest.start)
        sum->longest = *wait;
}

static inline uint64_t hash_of(struct group_key key)
{
    return mix_bits(mix_bits(mix_bits(key.place) + key.cause) + key.kind);
}

/* Uses the place after the last group, which must exist. */
static bool insert(struct wait_groups *groups, const struct stack_table *stacks,
                   const struct wait_group *group)
{
    struct group_key key = key_of(group, stacks);
    /* Two keys can have one hash. The second then takes the next number. */
    for (uint64_t hash = hash_of(key);; hash++) {
        uint32_t index = id_map_get(&groups->by_hash, hash);
        if (index == NO_ID) {
            groups->all.items[groups->all.count] = *group;
            return id_map_put(&groups->by_hash, hash, (uint32_t)groups->all.count++);
        }
        struct wait_group *found = &groups->all.items[index];
        struct group_key other = key_of(found, stacks);
        if (other.place == key.place && other.cause == key.cause && other.kind == key.kind) {
            merge(found, group);
            groups->has_merged_threads |= found->has_other_threads;
            return true;
        }
    }
}

static bool insert_anew(struct wait_groups *groups, const struct stack_table *stacks)
{
    struct id_map *map = &groups->by_hash;
    const struct wait_group *all = groups->all.items;
    size_t count = groups->all.count;
    groups->all.count = 0;
    id_map_clear(map);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            prefetch(&map->slots[id_map_home(map, hash_of(key_of(&all[i + PREFETCH_DISTANCE], stacks)))], 0);
        struct wait_group group = all[i];
        if (!insert(groups, stacks, &group))
            return false;
    }
    return true;
}

/* At most a quarter of the limit are narrower than `breadth` and have more bits than this in their time. */
static unsigned bits_of_small_groups(const struct wait_groups *groups, enum group_breadth breadth)
{
    size_t by_bits[65] = {0};
    for (const struct wait_group *group = groups->all.items; group < vector_end(&groups->all); group++)
        by_bits[bit_width(group->ns)] += group->breadth < breadth;
    unsigned bits = 64;
    for (size_t larger = 0; bits > 0 && (larger += by_bits[bits]) <= groups->limit / 4;)
        bits--;
    return bits;
}

static bool widen_small_groups(struct wait_groups *groups, const struct stack_table *stacks,
                               enum group_breadth breadth)
{
    struct wait_group *all = groups->all.items;
    size_t count = groups->all.count;
    struct wait_group **largest = allocate_zeroed(stacks->threads.count, sizeof(struct wait_group *));
    if (!largest)
        return false;
    for (struct wait_group *group = all; group < all + count; group++) {
        struct wait_group **known = &largest[group->longest.thread];
        if (group->breadth < breadth && (!*known || group->ns > (*known)->ns))
            *known = group;
    }
    unsigned bits = bits_of_small_groups(groups, breadth);
    for (struct wait_group *group = all; group < all + count; group++) {
        bool stays = group->longest.is_unfinished || bit_width(group->ns) > bits ||
                     (breadth == OF_ONE_PROCESS && largest[group->longest.thread] == group);
        if (!stays && group->breadth < breadth)
            group->breadth = (uint8_t)breadth;
    }
    free((void *)largest);
    return insert_anew(groups, stacks);
}

static bool make_room(struct wait_groups *groups, const struct stack_table *stacks)
{
    if (!widen_small_groups(groups, stacks, OF_ONE_THREAD) ||
        (groups->all.count > groups->limit / 4 * 3 && !widen_small_groups(groups, stacks, OF_ONE_PROCESS)))
        return false;
    /* Each stack and each thread needs a group. */
    if (groups->all.count > groups->limit / 4 * 3)
        groups->limit *= 2;
    return true;
}

bool wait_groups_add(struct wait_groups *groups, const struct stack_table *stacks,
                     const struct state_span *wait, uint64_t ns)
{
    groups->limit = groups->limit ? groups->limit : DEFAULT_LIMIT;
    return (groups->all.count < groups->limit || make_room(groups, stacks)) &&
           vector_reserve(&groups->all, groups->all.count + 1) &&
           insert(groups, stacks, &(struct wait_group){.longest = *wait, .ns = ns, .count = 1});
}

#include "rewrite/ambiguous_addresses.h"

bool ambiguous_addresses_add(struct ambiguous_addresses *addresses, struct ambiguous_address seen)
{
    uint64_t key[] = {seen.place.address, seen.place.space};
    uint32_t index = intern_add(&addresses->keys, key, sizeof key);
    if (index >= addresses->list.count)
        return index != NO_ID && vector_push(&addresses->list, seen);
    struct ambiguous_address *known = &addresses->list.items[index];
    known->first_time = min_i64(known->first_time, seen.first_time);
    known->sampled_frames += seen.sampled_frames;
    return true;
}

bool ambiguous_addresses_seal(struct ambiguous_addresses *addresses)
{
    return sort_by_place(addresses->list.items, addresses->list.count, sizeof *addresses->list.items);
}

struct ambiguous_address *ambiguous_addresses_find(const struct ambiguous_addresses *addresses,
                                                   struct place start, uint32_t size, int64_t time,
                                                   struct ambiguous_address *previous)
{
    struct ambiguous_address *all = addresses->list.items;
    size_t i = previous ? (size_t)(previous - all) + 1
                        : count_places_up_to(all, addresses->list.count, sizeof *all,
                                             (struct place){start.address - 1, start.space});
    for (; i < addresses->list.count && all[i].place.space == start.space &&
           all[i].place.address - start.address < size;
         i++)
        if (all[i].first_time <= time)
            return &all[i];
    return NULL;
}

void ambiguous_addresses_deinit(struct ambiguous_addresses *addresses)
{
    intern_deinit(&addresses->keys);
    vector_free(&addresses->list);
}

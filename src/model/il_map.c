#include "model/il_map.h"

#include "base/search.h"

/* Of the entries at one place, the last statement is the one with code. */
static int compare_entries(const void *left, const void *right)
{
    const struct il_entry *a = left;
    const struct il_entry *b = right;
    return a->native_offset != b->native_offset ? COMPARE(a->native_offset, b->native_offset)
                                                : COMPARE(a->il_offset, b->il_offset);
}

void il_map_sort(struct il_map *map)
{
    vector_sort(&map->entries, compare_entries);
}

/* Code that a cut map lacks can lie behind any entry, as before a funclet or a cold block. Only the start of
 * the next statement shows that there is none. */
static bool ends_at_next_statement(const struct il_map *map, size_t index)
{
    const struct il_entry *entries = map->entries.items;
    if (index + 1 == map->entries.count || entries[index + 1].il_offset < entries[index].il_offset)
        return false;
    for (size_t i = 0; i < map->entries.count; i++)
        if (entries[i].il_offset > entries[index].il_offset &&
            entries[i].il_offset < entries[index + 1].il_offset)
            return false;
    return true;
}

uint32_t il_map_find(const struct il_map *map, uint32_t native_offset)
{
    size_t low;
    COUNT_LEADING(low, map->entries.count, i, map->entries.items[i].native_offset <= native_offset);
    if (low == 0 || map->entries.items[low - 1].il_offset < 0 ||
        (map->is_cut && !ends_at_next_statement(map, low - 1)))
        return NO_ID;
    return (uint32_t)map->entries.items[low - 1].il_offset;
}

#include "evidence/mapped_pieces.h"

struct piece_slot {
    struct place start;
    uint32_t number;
    uint32_t image;
};

/* A search for the pieces in a range of leaves that end above an address. */
struct piece_search {
    size_t first;
    size_t end;
    uint64_t above;
};

void mapped_pieces_deinit(struct mapped_pieces *pieces)
{
    vector_free(&pieces->slots);
    vector_free(&pieces->found);
    free(pieces->leaf_of_slot);
    free(pieces->highest_ends);
}

bool mapped_pieces_add_slot(struct mapped_pieces *pieces, struct place start)
{
    struct piece_slot slot = {start, (uint32_t)pieces->slots.count, NO_ID};
    return vector_push(&pieces->slots, slot);
}

bool mapped_pieces_seal(struct mapped_pieces *pieces)
{
    size_t count = pieces->slots.count;
    for (pieces->leaf_count = 1; pieces->leaf_count < count;)
        pieces->leaf_count *= 2;
    pieces->leaf_of_slot = allocate_zeroed(count, sizeof *pieces->leaf_of_slot);
    pieces->highest_ends = allocate_zeroed(2 * pieces->leaf_count, sizeof *pieces->highest_ends);
    if (!pieces->leaf_of_slot || !pieces->highest_ends ||
        !sort_by_place(pieces->slots.items, count, sizeof(struct piece_slot)))
        return false;
    for (uint32_t i = 0; i < count; i++)
        pieces->leaf_of_slot[pieces->slots.items[i].number] = i;
    return true;
}

void mapped_pieces_set(struct mapped_pieces *pieces, uint32_t slot, uint64_t end, uint32_t image)
{
    size_t leaf = pieces->leaf_of_slot[slot];
    uint64_t *ends = pieces->highest_ends;
    size_t node = pieces->leaf_count + leaf;
    pieces->slots.items[leaf].image = image;
    ends[node] = end > pieces->slots.items[leaf].start.address ? end : 0;
    while ((node /= 2) > 0)
        ends[node] = max_u64(ends[2 * node], ends[2 * node + 1]);
}

/* The node covers `count` leaves from `first` on. */
static bool collect(struct mapped_pieces *pieces, const struct piece_search *search, size_t node,
                    size_t first, size_t count)
{
    if (first >= search->end || first + count <= search->first || pieces->highest_ends[node] <= search->above)
        return true;
    if (count > 1)
        return collect(pieces, search, 2 * node, first, count / 2) &&
               collect(pieces, search, 2 * node + 1, first + count / 2, count / 2);
    const struct piece_slot *slot = &pieces->slots.items[first];
    struct piece piece = {slot->start.address, pieces->highest_ends[node], slot->image, slot->number};
    return vector_push(&pieces->found, piece);
}

static size_t count_slots_up_to(const struct mapped_pieces *pieces, uint32_t space, uint64_t address)
{
    return count_places_up_to(pieces->slots.items, pieces->slots.count, sizeof(struct piece_slot),
                              (struct place){address, space});
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left;
    const struct piece *b = right;
    return a->image != b->image ? COMPARE(a->image, b->image) : COMPARE(a->start, b->start);
}

bool mapped_pieces_find(struct mapped_pieces *pieces, struct place start, uint64_t end)
{
    struct piece_search search = {
        .first = start.space > 0 ? count_slots_up_to(pieces, start.space - 1, UINT64_MAX) : 0,
        .end = count_slots_up_to(pieces, start.space, end - 1),
        .above = start.address,
    };
    pieces->found.count = 0;
    bool ok = collect(pieces, &search, 1, 0, pieces->leaf_count);
    vector_sort(&pieces->found, compare_pieces);
    return ok;
}

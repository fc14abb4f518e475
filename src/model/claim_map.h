/* Who owns an address at a time, from evidence that comes in any order.
 *
 * A claim says that an owner was loaded into, alive in, or unloaded from a range of addresses at one instant.
 * Unless it is a load, it reaches back to the previous claim that overlaps it. Unless it is an unload, it
 * reaches forward to the next. So an address at a time is reached by at most two claims, one from each side.
 *
 * Sealing cuts the addresses at every claim's bounds and builds a segment tree over the pieces. Each node
 * lists, in time order, the claims that cover it, so a lookup costs O(log^2 n) however often an address is
 * reused. */
#ifndef JITSTACK_MODEL_CLAIM_MAP_H
#define JITSTACK_MODEL_CLAIM_MAP_H

#include "base/vector.h"
#include "model/time_span.h"

enum claim_kind {
    CLAIM_LOAD,
    CLAIM_ALIVE,
    CLAIM_UNLOAD,
    CLAIM_WALL, /* has no owner; no other claim reaches across its instant */
};

struct claim {
    uint64_t start;
    uint64_t end; /* exclusive */
    int64_t time;
    uint32_t space; /* claims in different spaces never meet */
    uint32_t owner;
    uint32_t source; /* for the caller: the record that it comes from */
    enum claim_kind kind;
    uint32_t previous; /* once sealed: the nearest claims in time that overlap it, or NO_ID */
    uint32_t next;
};

struct place {
    uint64_t address;
    uint32_t space;
};

/* Where a piece of the addresses starts. Most pieces have one claim, and then a lookup needs no tree. */
struct bound {
    uint64_t address;
    uint32_t space;
    uint32_t only_claim; /* NO_ID unless exactly one claim covers the piece */
};

enum {
    MOST_BOUND_INDEXES = 3
};

struct claim_map {
    VECTOR(struct claim) claims;   /* once sealed, by time and then as they were added */
    bool survives_partial_overlap; /* true for mappings, which can be split; false for code, which is freed
                                      whole */
    VECTOR(struct bound) bounds;
    /* Every 16th bound, every 16th of those, and so on. A search reads a few adjacent cache lines of each. */
    VECTOR(struct bound) indexes[MOST_BOUND_INDEXES];
    unsigned index_count;
    size_t leaf_count;
    unsigned levels;       /* from the leaves up; no higher node lists a claim */
    uint32_t *list_starts; /* per tree node, into `lists` */
    uint32_t *lists;
};

struct claim_match {
    const struct claim *before; /* the claims that reach the address at that time, or NULL */
    const struct claim *after;
    bool is_ever_claimed;
};

void claim_map_deinit(struct claim_map *map);

/* An empty range is ignored. */
bool claim_map_add(struct claim_map *map, struct claim claim);

bool claim_map_seal(struct claim_map *map);

/* Narrows `span` to the time over which the match holds. */
struct claim_match claim_map_find(const struct claim_map *map, struct place place, int64_t time,
                                  struct time_span *span);

/* Stable. Each item starts with its place. */
bool sort_by_place(void *items, size_t count, size_t item_size);

/* How many of the sorted items are at or below the place. Each item starts with its place. */
size_t count_places_up_to(const void *items, size_t count, size_t item_size, struct place place);

#endif

#include "model/code_map.h"

#include <string.h>

const char *tier_name(enum tier tier)
{
    static const char *const names[TIER_COUNT] = {"",
                                                  "unoptimized",
                                                  "optimized",
                                                  "tier 0",
                                                  "tier 1",
                                                  "OSR",
                                                  "tier 0, instrumented",
                                                  "tier 1, instrumented",
                                                  "precompiled"};
    return names[tier];
}

void write_version_label(enum tier tier, uint32_t rejit, struct buffer *out)
{
    buffer_text(out, tier_name(tier));
    if (rejit)
        buffer_format(out, "%sReJIT %u", tier == TIER_UNKNOWN ? "" : ", ", rejit);
}

void code_map_deinit(struct code_map *map)
{
    intern_deinit(&map->bodies);
    free(map->body_array);
    vector_free(&map->first_bodies);
    intern_deinit(&map->names);
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        claim_map_deinit(&map->layers[layer]);
    vector_free(&map->landmarks);
    *map = (struct code_map){0};
}

bool code_map_reserve(struct code_map *map, size_t bodies, size_t claims)
{
    if (!map->body_array && map->bodies.entries.count == 0) {
        map->body_array = allocate_zeroed(bodies, sizeof *map->body_array);
        if (!map->body_array)
            return false;
        map->body_array_size = bodies;
    }
    return vector_reserve(&map->bodies.entries, bodies) &&
           vector_reserve(&map->layers[LAYER_METHODS].claims, claims);
}

uint32_t code_map_add_body(struct code_map *map, const struct code_body *body)
{
    /* Most names have one body, and that is found through its name instead of a hash table. */
    uint32_t *first = NULL;
    if (body->name != NO_ID) {
        while (map->first_bodies.count <= body->name)
            if (!vector_push(&map->first_bodies, NO_ID))
                return NO_ID;
        first = &map->first_bodies.items[body->name];
        if (*first != NO_ID && memcmp(code_map_body(map, *first), body, sizeof *body) == 0)
            return *first;
    }
    size_t next = map->bodies.entries.count;
    if (next >= map->body_array_size)
        return intern_add(&map->bodies, body, sizeof *body);
    map->body_array[next] = *body;
    struct bytes copy = {(const uint8_t *)&map->body_array[next], sizeof *body};
    if (!first || *first != NO_ID)
        return intern_borrow(&map->bodies, copy);
    return *first = intern_append(&map->bodies, copy);
}

bool code_map_add(struct code_map *map, enum code_layer layer, const struct code_body *body,
                  struct claim claim)
{
    claim.start = body->start;
    claim.end = add_saturating(body->start, body->size);
    claim.owner = code_map_add_body(map, body);
    return claim.owner != NO_ID && claim_map_add(&map->layers[layer], claim);
}

bool code_map_add_wall(struct code_map *map, struct place start, uint64_t size, int64_t time)
{
    struct claim wall = {.start = start.address,
                         .end = add_saturating(start.address, size),
                         .time = time,
                         .space = start.space,
                         .owner = NO_ID,
                         .kind = CLAIM_WALL};
    return claim_map_add(&map->layers[LAYER_METHODS], wall) &&
           claim_map_add(&map->layers[LAYER_ENTRIES], wall);
}

static size_t landmarks_up_to(const struct code_map *map, struct place place)
{
    return count_places_up_to(map->landmarks.items, map->landmarks.count, sizeof(struct landmark), place);
}

static void end_entries_at_next_code(struct code_map *map)
{
    struct claim_map *entries = &map->layers[LAYER_ENTRIES];
    size_t kept = 0;
    for (size_t i = 0; i < entries->claims.count; i++) {
        struct claim entry = entries->claims.items[i];
        if (entry.kind == CLAIM_WALL) {
            entries->claims.items[kept++] = entry;
            continue;
        }
        struct place place = {entry.start, entry.space};
        struct time_span span = ALL_TIME;
        if (claim_map_find(&map->layers[LAYER_METHODS], place, entry.time, &span).is_ever_claimed ||
            claim_map_find(&map->layers[LAYER_PERF_MAP], place, entry.time, &span).is_ever_claimed)
            continue; /* its true size is known */
        size_t next = landmarks_up_to(map, place);
        if (next < map->landmarks.count && map->landmarks.items[next].place.space == entry.space)
            entry.end = min_u64(entry.end, map->landmarks.items[next].place.address);
        entries->claims.items[kept++] = entry;
    }
    entries->claims.count = kept;
}

bool code_map_seal(struct code_map *map)
{
    if (!vector_reserve(&map->landmarks, map->bodies.entries.count))
        return false;
    for (uint32_t id = 0; id < map->bodies.entries.count; id++) {
        const struct code_body *body = code_map_body(map, id);
        if (!vector_push(&map->landmarks, (struct landmark){{body->start, body->process}, id}))
            return false;
    }
    if (!sort_by_place(map->landmarks.items, map->landmarks.count, sizeof(struct landmark)))
        return false;
    for (int layer = 0; layer < LAYER_ENTRIES; layer++)
        if (!claim_map_seal(&map->layers[layer]))
            return false;
    end_entries_at_next_code(map);
    return claim_map_seal(&map->layers[LAYER_ENTRIES]);
}

struct code_match code_map_find(const struct code_map *map, enum code_layer layer, struct place place,
                                int64_t time, struct time_span *span)
{
    struct claim_match claims = claim_map_find(&map->layers[layer], place, time, span);
    struct code_match match = {
        .body = NO_ID, .grade = GRADE_UNNAMED, .is_ever_claimed = claims.is_ever_claimed};
    const struct claim *claim = claims.before ? claims.before : claims.after;
    if (!claim)
        return match;

    const struct code_body *body = code_map_body(map, claim->owner);
    const struct code_body *other = claims.after ? code_map_body(map, claims.after->owner) : body;
    bool is_same_code = body->method_id == other->method_id && body->start == other->start &&
                        body->size == other->size && (body->name == NO_ID || other->name == NO_ID);
    if ((body->name != other->name && !is_same_code) || body->flags & BODY_CONTESTED) {
        match.grade = GRADE_AMBIGUOUS;
        return match;
    }
    bool has_both_sides = claims.before && claims.after;
    match.is_bracketed = has_both_sides && body->name == other->name;
    match.evidence = (struct time_span){claim->time, (claims.after ? claims.after : claim)->time};
    bool knows_less = body->name == NO_ID || (body->module == NO_ID && other->name != NO_ID);
    match.body = knows_less && claims.after ? claims.after->owner : claim->owner;

    /* A neighbour in time whose own bound went unrecorded leaves the moment of the change open. */
    const struct claim *all = map->layers[layer].claims.items;
    uint32_t neighbour = claims.before ? claim->next : claim->previous;
    bool has_open_bound = !has_both_sides && neighbour != NO_ID && all[neighbour].kind != CLAIM_WALL &&
                          !(claims.before && all[neighbour].kind == CLAIM_LOAD);
    match.grade = layer >= LAYER_PERF_MAP || has_open_bound ? GRADE_INFERRED : GRADE_EXACT;
    return match;
}

const struct code_body *code_map_nearest(const struct code_map *map, struct place place)
{
    size_t count = landmarks_up_to(map, place);
    const struct landmark *below = count > 0 ? &map->landmarks.items[count - 1] : NULL;
    const struct landmark *above = count < map->landmarks.count ? &map->landmarks.items[count] : NULL;
    if (below && below->place.space != place.space)
        below = NULL;
    if (above && above->place.space != place.space)
        above = NULL;
    if (below && (!above || place.address - below->place.address <= above->place.address - place.address))
        return code_map_body(map, below->body);
    return above ? code_map_body(map, above->body) : NULL;
}

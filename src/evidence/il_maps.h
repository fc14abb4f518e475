/* The runtime's IL map events, and which code body each is of.
 *
 * A live map follows its method's load on the same thread; in a rundown it comes earlier, though not always
 * just before. Since .NET 8 it also has its body's code version. Earlier runtimes put another number there,
 * so only the order can be used. */
#ifndef JITSTACK_EVIDENCE_IL_MAPS_H
#define JITSTACK_EVIDENCE_IL_MAPS_H

#include "evidence/evidence.h"
#include "model/il_map.h"

/* Both are for the first pass. Call il_maps_add_method after the method's record has been added. */
bool il_maps_add_map(struct evidence *evidence, const struct event *event);
bool il_maps_add_method(struct evidence *evidence, const struct event *event);

struct body_version {
    uint32_t il_map; /* an index in evidence.il_maps, or NO_ID */
    uint32_t rejit;  /* 0 unless a profiler supplied its IL */
    bool is_edited;  /* by hot reload, so that the module's PDB does not describe it */
};

/* One for each of the sealed timeline's bodies, in a new array. NULL when out of memory. */
struct body_version *il_maps_bind(const struct evidence *evidence);
/* Replaces the map's content, and sorts it. */
bool il_maps_decode(const struct evidence *evidence, uint32_t il_map, struct il_map *map);

#endif

/* The code bodies of all processes and the evidence for each. One method can have many bodies. */
#ifndef JITSTACK_MODEL_CODE_MAP_H
#define JITSTACK_MODEL_CODE_MAP_H

#include "base/buffer.h"
#include "base/intern.h"
#include "model/claim_map.h"

/* How far past its entry point a method of unknown size may reach. See docs/internals/naming.md. */
enum {
    ENTRY_MAX_SIZE = 8192
};

enum grade {
    GRADE_EXACT,
    GRADE_INFERRED,
    GRADE_AMBIGUOUS,
    GRADE_UNNAMED,
};

/* Sources of names, best first. */
enum code_layer {
    LAYER_METHODS,  /* the runtime's method events */
    LAYER_SYMBOLS,  /* symbols of a mapping; the space is the image, not the process */
    LAYER_PERF_MAP, /* has no times */
    LAYER_ENTRIES,  /* has no sizes */
    LAYER_COUNT
};

/* How a body was compiled. */
enum tier {
    TIER_UNKNOWN,
    TIER_UNOPTIMIZED, /* and never compiled again */
    TIER_OPTIMIZED,   /* at once, without tiering */
    TIER_0,
    TIER_1,
    TIER_OSR,
    TIER_0_INSTRUMENTED,
    TIER_1_INSTRUMENTED,
    TIER_PRECOMPILED,
    TIER_COUNT
};

enum spelling {
    SPELLING_CLR,    /* type, name and signature, each NUL-ended UTF-16 */
    SPELLING_SYMBOL, /* one UTF-8 string */
};

enum {
    BODY_PRECOMPILED = 1,
    BODY_FREEABLE = 2,   /* dynamic or collectible */
    BODY_CONTESTED = 4,  /* its source gives its addresses to another name as well */
    BODY_UNSIZED = 8,    /* known only by its entry point; its size is an upper bound */
    BODY_GENERIC = 16,   /* so if it is precompiled, it can be in another image than its module's */
    BODY_FROM_FILE = 32, /* an image or symbol file gave it, now or at a repair */
    BODY_DYNAMIC = 64,   /* freed by itself, and its addresses are the next to be reused */
    BODY_INLINED = 128,  /* stands for a method wherever it is inlined, and has no addresses */
};

/* Compared as bytes, so it has no padding. */
struct code_body {
    uint64_t start;
    uint64_t method_id;
    uint64_t code_version;
    uint32_t size;
    uint32_t process;
    uint32_t name;   /* in code_map.names, as the trace spells it; NO_ID if it gave none */
    uint32_t module; /* among the timeline's, or NO_ID */
    uint32_t token;  /* its MethodDef there, or 0 */
    uint32_t image;  /* for a body that the finder added; otherwise NO_ID */
    uint16_t spelling;
    uint16_t tier;
    uint32_t flags;
};

/* Where some body starts. */
struct landmark {
    struct place place;
    uint32_t body;
};

struct code_map {
    struct intern bodies;         /* add to it only with code_map_add_body */
    struct code_body *body_array; /* holds the bodies with the lowest ids, and never moves */
    size_t body_array_size;
    VECTOR(uint32_t) first_bodies; /* by name: the first body that has it, or NO_ID */
    struct intern names;
    struct claim_map layers[LAYER_COUNT];
    VECTOR(struct landmark) landmarks;
};

struct code_match {
    uint32_t body; /* NO_ID unless the grade is exact or inferred */
    enum grade grade;
    bool is_ever_claimed;
    bool is_bracketed;         /* evidence on both sides of the time gives it the same name */
    struct time_span evidence; /* from the first to the last piece that reaches the time */
};

/* "tier 0", "OSR" and so on; empty if it is unknown. */
const char *tier_name(enum tier tier);

/* Appends "tier 1" or "optimized, ReJIT 2", or nothing if neither is known. */
void write_version_label(enum tier tier, uint32_t rejit, struct buffer *out);

void code_map_deinit(struct code_map *map);

/* Makes room for about that many bodies and method claims. Lookups are faster if no body came before. */
bool code_map_reserve(struct code_map *map, size_t bodies, size_t claims);

/* The body's id, or NO_ID when out of memory. It claims no addresses. */
uint32_t code_map_add_body(struct code_map *map, const struct code_body *body);

/* Adds one piece of evidence. The claim's range and owner are taken from the body. */
bool code_map_add(struct code_map *map, enum code_layer layer, const struct code_body *body,
                  struct claim claim);

/* Says that these addresses were mapped or unmapped, which no code in them survives. */
bool code_map_add_wall(struct code_map *map, struct place start, uint64_t size, int64_t time);
bool code_map_seal(struct code_map *map);

/* Asks one layer, and narrows `span` to the time over which the answer holds. */
struct code_match code_map_find(const struct code_map *map, enum code_layer layer, struct place place,
                                int64_t time, struct time_span *span);

/* The known body of that process whose start is nearest to the address, or NULL. */
const struct code_body *code_map_nearest(const struct code_map *map, struct place place);

static inline const struct code_body *code_map_body(const struct code_map *map, uint32_t id)
{
    if (id < map->body_array_size)
        return &map->body_array[id];
    return (const struct code_body *)(const void *)intern_bytes(&map->bodies, id).data;
}

#endif

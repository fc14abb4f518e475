/* The symbols that a Universal trace gives for its mappings. They are collected first, because how far one
 * reaches depends on its neighbours. */
#ifndef JITSTACK_EVIDENCE_MAPPING_SYMBOLS_H
#define JITSTACK_EVIDENCE_MAPPING_SYMBOLS_H

#include "model/timeline.h"

struct mapping_symbol {
    struct place start; /* the space is its image */
    uint64_t end;       /* one past the address that the trace gives */
    int64_t time;
    uint32_t name; /* among the timeline's strings */
    uint32_t order;
    bool is_contested;
};

/* Reorders and changes the symbols, and adds them to the code map. */
bool mapping_symbols_add(struct timeline *timeline, struct mapping_symbol *symbols, size_t count);

#endif

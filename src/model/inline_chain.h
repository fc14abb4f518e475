/* The methods that the JIT inlined at a place in a body. */
#ifndef JITSTACK_MODEL_INLINE_CHAIN_H
#define JITSTACK_MODEL_INLINE_CHAIN_H

#include "base/base.h"

#define INLINED_ENDING " [inlined]"

enum {
    MOST_INLINED_FRAMES = 64 /* the JIT stops at 20 */
};

/* Compared as bytes. */
struct inline_site {
    uint32_t body;
    uint32_t offset; /* within the call, if it is one */
    uint32_t callee; /* the body of the stack's next frame, or NO_ID */
};

struct inlined_frame {
    uint32_t body;      /* with BODY_INLINED */
    uint32_t il_offset; /* or NO_ID */
};

struct inline_chain {
    struct inlined_frame frames[MOST_INLINED_FRAMES]; /* outermost first */
    uint32_t count;
    uint32_t call_offset; /* of the first, in the body's own IL; NO_ID if it is not known */
    /* The runtime's chain had these frames too: */
    uint32_t contradicted;
    uint32_t unchecked;      /* their IL, or that of a caller, is not at hand */
    uint32_t missing_module; /* which has that IL, or NO_ID */
};

struct inline_finder {
    bool (*find)(void *context, struct inline_site site, struct inline_chain *chain);
    void *context;
};

#endif

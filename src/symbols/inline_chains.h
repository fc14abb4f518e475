/* The timeline's inline finder: the methods that are inlined at a place in a body, as far as their IL agrees.
 *
 * The runtime maps each statement's code to a node of the body's inline tree, and the chain is the path from
 * the root to that node. A frame of it is kept only if
 * - its caller's IL has a call that can reach it, and
 * - where the place is a call to a known method, its own IL or that of a method inlined into it has a call
 * that can reach that one. The JIT moves code between statements, so mappings alone are often wrong about
 * that.
 *
 * .NET 8 leaves nodes unlinked after an inline that failed, and .NET 10 sends garbage for the offsets of
 * calls. The IL replaces both. */
#ifndef JITSTACK_SYMBOLS_INLINE_CHAINS_H
#define JITSTACK_SYMBOLS_INLINE_CHAINS_H

#include "evidence/il_maps.h"
#include "symbols/il_methods.h"

struct inline_chains {
    struct il_methods methods;
    struct body_version *versions; /* NULL until they are needed */
    size_t version_count;
    VECTOR(struct checked_tree) trees;
    struct id_map tree_by_body;
    VECTOR(struct call_tally) tallies;
    struct buffer joined;
};

/* Becomes the timeline's inline finder, if the trace has trees. A zeroed one can be given to deinit. */
void inline_chains_attach(struct inline_chains *chains, struct binaries *binaries, struct evidence *evidence);
void inline_chains_deinit(struct inline_chains *chains);

#endif

/* The addresses at which stacks have ambiguous frames. A record that reaches them would make PerfView guess.
 */
#ifndef JITSTACK_REWRITE_AMBIGUOUS_ADDRESSES_H
#define JITSTACK_REWRITE_AMBIGUOUS_ADDRESSES_H

#include "base/intern.h"
#include "model/claim_map.h"

struct ambiguous_address {
    struct place place; /* its space is the process */
    int64_t first_time;
    uint64_t sampled_frames;
    bool is_in_image;
    bool is_guessed; /* PerfView names it in the input */
};

struct ambiguous_addresses {
    struct intern keys;
    VECTOR(struct ambiguous_address) list; /* by place, once sealed */
};

/* Adds up what is known of one place. */
bool ambiguous_addresses_add(struct ambiguous_addresses *addresses, struct ambiguous_address seen);
bool ambiguous_addresses_seal(struct ambiguous_addresses *addresses);
/* The first in the range that is used by that time, or the next after `previous`. NULL if there is none. */
struct ambiguous_address *ambiguous_addresses_find(const struct ambiguous_addresses *addresses,
                                                   struct place start, uint32_t size, int64_t time,
                                                   struct ambiguous_address *previous);
void ambiguous_addresses_deinit(struct ambiguous_addresses *addresses);

#endif

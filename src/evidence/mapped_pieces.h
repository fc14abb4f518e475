/* The parts of mappings that are still in place, found by the addresses that they overlap.
 *
 * Each piece has a slot, whose start is fixed beforehand. The slots are the leaves of a tree whose nodes hold
 * the highest end below them, so a search passes over the pieces that it does not find. */
#ifndef JITSTACK_EVIDENCE_MAPPED_PIECES_H
#define JITSTACK_EVIDENCE_MAPPED_PIECES_H

#include "model/claim_map.h"

struct piece {
    uint64_t start;
    uint64_t end;
    uint32_t image;
    uint32_t slot;
};

struct mapped_pieces {
    VECTOR(struct piece_slot) slots; /* by place once sealed */
    uint32_t *leaf_of_slot;
    uint64_t *highest_ends;
    size_t leaf_count;
    VECTOR(struct piece) found;
};

void mapped_pieces_deinit(struct mapped_pieces *pieces);

/* Slots are numbered from 0 as they are added, and begin empty. */
bool mapped_pieces_add_slot(struct mapped_pieces *pieces, struct place start);
bool mapped_pieces_seal(struct mapped_pieces *pieces);

/* An end that is not above the slot's start empties it. */
void mapped_pieces_set(struct mapped_pieces *pieces, uint32_t slot, uint64_t end, uint32_t image);

/* Fills `found` with the pieces that overlap the range, sorted by image. */
bool mapped_pieces_find(struct mapped_pieces *pieces, struct place start, uint64_t end);

#endif

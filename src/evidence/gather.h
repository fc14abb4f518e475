/* The first pass: gives each event to the file that knows it, and then seals what they gathered into a
 * timeline. Nothing is decided until all is read, because a later event can change the meaning of an earlier
 * one. */
#ifndef JITSTACK_EVIDENCE_GATHER_H
#define JITSTACK_EVIDENCE_GATHER_H

#include "evidence/evidence.h"

/* The first pass needs no stacks, and of samples only their number and times. */
#define GATHERING_OPTIONS ((struct read_options){.skip_stacks = true, .tally_samples = true})

bool evidence_add_event(struct evidence *evidence, const struct event *event);

/* Call it after the last event and before adding perf maps. */
bool evidence_end_events(struct evidence *evidence);

/* Completes the timeline. Refuses files whose events show that they cannot be read together. */
bool evidence_seal(struct evidence *evidence, struct error *error);

#endif

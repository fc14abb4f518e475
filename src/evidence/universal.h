/* The Universal providers of nettrace 6, with which machine-wide recorders describe processes, their mappings
 * and the symbols in those. */
#ifndef JITSTACK_EVIDENCE_UNIVERSAL_H
#define JITSTACK_EVIDENCE_UNIVERSAL_H

#include "evidence/evidence.h"

bool universal_add_event(struct evidence *evidence, const struct event *event);

/* Turns mappings into images and symbols into code bodies. */
bool universal_seal(struct evidence *evidence, struct error *error);

#endif

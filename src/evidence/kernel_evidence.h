/* Processes, threads and images from Windows' kernel events and from the records of a merge.
 */
#ifndef JITSTACK_EVIDENCE_KERNEL_EVIDENCE_H
#define JITSTACK_EVIDENCE_KERNEL_EVIDENCE_H

#include "evidence/evidence.h"

bool kernel_evidence_add_event(struct evidence *evidence, const struct event *event);

/* Turns image records into images and claims. */
bool kernel_evidence_seal(struct evidence *evidence);

/* Once the images' claims are sealed: gives them their symbol identities, and marks the managed ones. */
bool kernel_evidence_identify_images(struct evidence *evidence);

#endif

/* speedscope's own format: one "evented" profile for each thread, with its samples end to end in time order.
 */
#ifndef JITSTACK_EXPORT_SPEEDSCOPE_H
#define JITSTACK_EXPORT_SPEEDSCOPE_H

#include "export/subject.h"
#include "os/output.h"

/* The profile must have kept its order. */
bool export_speedscope(struct output *output, struct subject subject);

#endif

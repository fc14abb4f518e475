/* Folded stacks, "Process NAME (PID);Thread (TID);root;...;leaf COUNT", each distinct line once. */
#ifndef JITSTACK_EXPORT_FOLDED_H
#define JITSTACK_EXPORT_FOLDED_H

#include "export/subject.h"
#include "os/output.h"

bool export_folded(struct output *output, struct subject subject);

#endif

/* pprof's profile.proto in gzip: one sample for each thread and stack. */
#ifndef JITSTACK_EXPORT_PPROF_H
#define JITSTACK_EXPORT_PPROF_H

#include "export/subject.h"
#include "os/output.h"

bool export_pprof(struct output *output, struct subject subject);

#endif

/* The Firefox Profiler's processed format: a track for each thread, with its samples and markers. */
#ifndef JITSTACK_EXPORT_FIREFOX_H
#define JITSTACK_EXPORT_FIREFOX_H

#include "export/subject.h"
#include "os/output.h"

/* The profile must have kept its order. */
bool export_firefox(struct output *output, struct subject subject);

#endif

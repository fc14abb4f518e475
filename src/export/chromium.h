/* Chromium's trace events, for Perfetto and chrome://tracing: each thread's frames begin and end in time. */
#ifndef JITSTACK_EXPORT_CHROMIUM_H
#define JITSTACK_EXPORT_CHROMIUM_H

#include "export/subject.h"
#include "os/output.h"

/* The profile must have kept its order. */
bool export_chromium(struct output *output, struct subject subject);

#endif

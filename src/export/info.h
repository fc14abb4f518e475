/* `jitstack info`: what a trace holds and lacks, and why each unnamed frame is unnamed. */
#ifndef JITSTACK_EXPORT_INFO_H
#define JITSTACK_EXPORT_INFO_H

#include "export/subject.h"

/* Whether a filter takes each process of the timeline. Nothing is told of the others. */
struct process_choice {
    bool *is_taken;
    size_t count;
};

bool write_info(struct buffer *out, struct subject subject, struct process_choice choice, bool as_json);

#endif

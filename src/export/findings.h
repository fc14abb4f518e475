/* What a report says under its table of working code: the waits that matter, and what the runtime did. */
#ifndef JITSTACK_EXPORT_FINDINGS_H
#define JITSTACK_EXPORT_FINDINGS_H

#include "export/citations.h"
#include "export/info.h"
#include "export/readable.h"
#include "model/wait_sites.h"

struct findings_options {
    struct text_style style;
    struct process_choice processes;
    struct wait_choice waits;
    bool names_callers;          /* of the working code, where the table shows mostly the framework */
    struct citations *citations; /* for the page; otherwise NULL */
};

/* The profile must have its thread times and runtime summaries. Appends nothing if there is nothing to say.
 */
bool write_findings(struct buffer *out, struct subject subject, const struct findings_options *options);

#endif

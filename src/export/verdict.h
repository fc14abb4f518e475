/* Says how healthy a trace is, what a profile measures, and how many of its frames have names. */
#ifndef JITSTACK_EXPORT_VERDICT_H
#define JITSTACK_EXPORT_VERDICT_H

#include "export/json.h"
#include "export/readable.h"
#include "export/subject.h"

/* The lines that open a report. */
void write_verdict(struct buffer *out, struct subject subject, const struct frame_counts *frames);
void write_fitted_verdict(struct buffer *out, struct subject subject, struct text_style style);
/* Only those that concern the trace, and not the profile. */
void write_fitted_health(struct buffer *out, struct subject subject, struct text_style style);

/* The same facts as members of the open JSON object. */
void write_verdict_json(struct json *json, struct subject subject, const struct frame_counts *frames);

void write_frame_counts_json(struct json *json, const struct frame_counts *frames);

#endif

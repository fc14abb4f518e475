/* Says in words what a profile measures, how healthy its trace is, and why frames have no name. */
#ifndef JITSTACK_EXPORT_VERDICT_H
#define JITSTACK_EXPORT_VERDICT_H

#include "base/escape.h"
#include "export/json.h"
#include "model/overview.h"
#include "model/profile.h"

/* A profile, with what it was made from. */
struct subject {
    const struct overview *overview;
    const struct profile *profile;
};

/* The cause as a JSON value, in a few words, and with what to do about it. */
const char *cause_key(enum cause cause);
const char *cause_text(enum cause cause);
const char *cause_advice(enum cause cause, const struct overview *overview);

const char *grade_key(enum grade grade);
const char *metric_name(enum metric metric);

/* "count", "nanoseconds" or "bytes". */
const char *metric_unit(enum metric metric);

/* Rounded, but never to 0 or 100 unless that is exact. */
double percent(uint64_t part, uint64_t whole);

/* The lines that open a report: the files, their health, what is measured, and how many frames have names. */
void write_verdict(struct buffer *out, struct subject subject, const struct frame_counts *frames);

/* The same facts as members of the open JSON object. */
void write_verdict_json(struct json *json, struct subject subject, const struct frame_counts *frames);

void write_frame_counts_json(struct json *json, const struct frame_counts *frames);

/* A paragraph, broken into lines that each start with `indent`. */
void write_wrapped(struct buffer *out, const char *indent, const char *text);

struct reason {
    char text[400];
};

/* Why a profile has nothing in it, and which metrics the trace does have. */
struct reason why_empty(struct subject subject);

/* "Process NAME (PID)" and "Thread (TID)". */
void write_process_label(struct buffer *out, enum escape_style style, const struct timeline *timeline,
                         uint32_t process);
void write_thread_label(struct buffer *out, uint64_t tid);

#endif

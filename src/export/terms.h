/* Words, times and ids that the exports share. */
#ifndef JITSTACK_EXPORT_TERMS_H
#define JITSTACK_EXPORT_TERMS_H

#include "export/json.h"
#include "export/subject.h"

/* The one frame of a sample without a stack, in formats that would otherwise drop its weight. */
#define NO_STACK_NAME "[no stack]"

/* The metric's unit; for one that counts, the format's own word. */
const char *weight_unit(const struct metric_info *metric, const char *of_counts);

/* Negative for what precedes the recording's start. */
int64_t nanoseconds_since_start(const struct overview *overview, int64_t ticks);

/* How much of a sample's weight had passed at its time. Running time that switches measure is given to a
 * sample afterwards; only in an ETL without samples is each run noted where it began. */
uint64_t nanoseconds_before(struct subject subject, const struct profile_sample *sample);

/* Where a chart starts to draw it, in nanoseconds since the start. */
int64_t sample_start_of(struct subject subject, const struct profile_sample *sample);

static inline int64_t later_by(int64_t time, uint64_t nanoseconds)
{
    int64_t length = (int64_t)min_u64(nanoseconds, INT64_MAX);
    return time > INT64_MAX - length ? INT64_MAX : time + length;
}

/* value / 10^decimals, exactly. */
void write_fixed_point(struct buffer *out, int64_t value, unsigned decimals);

/* The first file's base name as a JSON member. Unlike text from a trace, it may not be UTF-8 yet. */
void write_title_json(struct json *json, const char *key, const struct overview *overview);

/* The address of a frame in a known body: its own if the profile keeps offsets, else the body's. Or 0. */
uint64_t frame_code_address(const struct profile *profile, const struct frame *frame);

/* Viewers take one id for one process or thread, but systems reuse ids. This gives the first owner that asks
 * its real id, if that fits 31 bits, and any other a free one. NO_ID when out of memory. */
uint32_t claim_viewer_id(struct id_map *owners, uint64_t real_id, uint32_t owner);

#endif

/* `jitstack report --diff`: the methods that gained and lost between two profiles of one metric. */
#ifndef JITSTACK_EXPORT_DIFF_H
#define JITSTACK_EXPORT_DIFF_H

#include "base/error.h"
#include "export/readable.h"
#include "export/subject.h"

/* What the base's costs are scaled to match, before they are subtracted. */
enum diff_scale {
    SCALE_TO_TOTAL,
    SCALE_TO_SECONDS,
    SCALE_NONE,
};

struct diff_options {
    size_t limit; /* rows in each of the two tables */
    enum diff_scale scale;
    bool by_total;
    bool is_raw;
    bool as_json;
    struct text_style style;
};

bool write_diff(struct buffer *out, struct subject subject, struct subject base,
                const struct diff_options *options, struct error *error);

/* Appends the lines that say how the two are compared, and gives what the base's costs are multiplied by. */
bool describe_comparison(struct buffer *out, struct subject subject, struct subject base,
                         enum diff_scale scale, double *factor, struct error *error);

#endif

/* `jitstack report`: the hottest methods, one method's callers and callees, or a tree, under the verdict. */
#ifndef JITSTACK_EXPORT_REPORT_H
#define JITSTACK_EXPORT_REPORT_H

#include "base/error.h"
#include "export/findings.h"
#include "export/readable.h"
#include "export/subject.h"

struct report_options {
    size_t limit;       /* rows in each table */
    const char *method; /* if not NULL, only the methods that it matches are shown */
    bool shows_callers;
    bool shows_callees;
    bool by_total;
    bool is_raw;
    bool as_json;
    bool as_tree;
    struct text_style style;
    const struct findings_options *findings; /* to follow the text, unless it is NULL */
};

bool write_report(struct buffer *out, struct subject subject, const struct report_options *options,
                  struct error *error);

#endif

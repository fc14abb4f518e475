/* What goes into a page. */
#ifndef JITSTACK_EXPORT_HTML_CONTENT_H
#define JITSTACK_EXPORT_HTML_CONTENT_H

#include "export/diff.h"
#include "export/findings.h"
#include "trace/source_excerpts.h"

/* One profile. Each has a stack table of its own. */
struct page_part {
    struct subject subject;
    const uint32_t *excerpt_by_frame; /* NULL without source lines */
};

struct page_metric {
    struct page_part now;  /* if it keeps no order, it is the sum of the page's other thread states */
    struct page_part base; /* its profile is NULL if there is nothing to compare with */
};

struct page_content {
    const struct page_metric *metrics; /* none of them is empty */
    size_t metric_count;
    size_t first_metric;
    bool opens_with_metric; /* rather than with whatever tells most */
    /* It has the markers. If it has thread times, the findings and the lanes come from it too. */
    struct page_part main;
    struct findings_options findings;
    enum diff_scale scale;
    bool splits_methods; /* at first, by the details that their frames' names have */
    const struct source_excerpts *excerpts;
};

#endif

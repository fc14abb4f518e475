/* A cost as tables show it. */
#ifndef JITSTACK_EXPORT_COST_TEXT_H
#define JITSTACK_EXPORT_COST_TEXT_H

#include "model/profile.h"

struct cost_text {
    char text[32];
};

/* A count, a time with its unit, or millions of bytes with one decimal. */
struct cost_text cost_text(const struct metric_info *metric, uint64_t cost);

/* What follows a column's name: "" or " MB". */
const char *cost_heading(const struct metric_info *metric);

#endif

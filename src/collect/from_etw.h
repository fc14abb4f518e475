/* Records a real-time ETW session: first all of it to a temporary ETL, since a filter needs to know the whole
 * trace, and from there through `trim` to the output. */
#ifndef JITSTACK_COLLECT_FROM_ETW_H
#define JITSTACK_COLLECT_FROM_ETW_H

#include "collect/collection.h"
#include "collect/plan.h"
#include "rewrite/copy.h"

struct etw_options {
    const char *session;
    int rundown;              /* bits of enum rundown_times, or NOT_CHOSEN */
    struct copy_options trim; /* what to keep */
};

/* A NULL path names the file after the session. */
bool collect_from_etw(struct collection *collection, const struct etw_options *options, const char *path,
                      struct error *error);

#endif

/* What the two ways of recording share. */
#ifndef JITSTACK_API_COLLECTION_H
#define JITSTACK_API_COLLECTION_H

#include "api/api.h"

struct jst_collection {
    jst_collect_status status;
    struct buffer path;
    struct buffer name;
    bool has_claimed_path; /* with an empty file */
};

/* Gives it dotnet-trace's pattern as its path, from a name that the target chose. An empty file holds the
 * path against other recorders. */
void collection_choose_path(jst_collection *collection, const char *extension);

/* Sets `*has_written` once there is a trace, which can be along with a failure. */
jst_error *collect_etw_session(const jst_collect_options *options, const char *path,
                               jst_collection *collection, bool *has_written);

#endif

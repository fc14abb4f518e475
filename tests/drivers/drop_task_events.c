/* usage: drop_task_events TRACE OUT SEED PERCENT
 *
 * Drops that share of the task events at random, and leaves no sign of the loss. */
#include "jitstack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct dropping {
    uint64_t state;
    uint64_t percent;
};

static bool edit(void *context, jst_relog *relog, const jst_event *event)
{
    struct dropping *dropping = context;
    dropping->state = dropping->state * 6364136223846793005U + 1442695040888963407U;
    if (strstr(event->provider, "TplEventSource") && (dropping->state >> 33) % 100 < dropping->percent)
        jst_relog_drop(relog);
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    struct dropping dropping = {strtoull(argv[3], NULL, 10), strtoull(argv[4], NULL, 10)};
    jst_relog_options options = {.size = sizeof options, .edit = edit, .context = &dropping};
    jst_trace *trace = NULL;
    jst_error *error = jst_trace_open((const char *const *)argv + 1, 1, NULL, &trace);
    error = error ? error : jst_trace_relog(trace, &options, argv[2], NULL);
    int status = error != NULL;
    if (error)
        fprintf(stderr, "%s\n", jst_error_get_message(error));
    jst_error_destroy(error);
    jst_trace_close(trace);
    return status;
}

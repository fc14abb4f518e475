/* usage: drop_task_events TRACE OUT SEED PERCENT marked|silent
 *
 * Drops that share of the task events at random. A marked file says that it lacks events. */
#include "jitstack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct dropping {
    uint64_t state;
    uint64_t percent;
    bool needs_mark;
    jst_error *error;
};

static bool edit(void *context, jst_relog *relog, const jst_event *event)
{
    struct dropping *dropping = context;
    if (dropping->needs_mark) {
        jst_new_event gaps = {
            .size = sizeof gaps, .pid = event->pid, .tid = event->tid, .provider = "Jitstack", .id = 1};
        dropping->error = jst_relog_inject(relog, &gaps);
        dropping->needs_mark = false;
    }
    dropping->state = dropping->state * 6364136223846793005U + 1442695040888963407U;
    if (strstr(event->provider, "TplEventSource") && (dropping->state >> 33) % 100 < dropping->percent)
        jst_relog_drop(relog);
    return !dropping->error;
}

int main(int argc, char **argv)
{
    if (argc != 6)
        return 2;
    struct dropping dropping = {strtoull(argv[3], NULL, 10), strtoull(argv[4], NULL, 10),
                                strcmp(argv[5], "marked") == 0, NULL};
    jst_relog_options options = {.size = sizeof options, .edit = edit, .context = &dropping};
    jst_trace *trace = NULL;
    jst_error *error = jst_trace_open((const char *const *)argv + 1, 1, NULL, &trace);
    error = error ? error : jst_trace_relog(trace, &options, argv[2], NULL);
    int status = error != NULL;
    if (error)
        fprintf(stderr, "%s\n", jst_error_get_message(error));
    jst_error_destroy(dropping.error);
    jst_error_destroy(error);
    jst_trace_close(trace);
    return status;
}

/* In a file that lost events, a thread may have gone from one task to another without a sign. So a pass looks
 * ahead for the runs that no later event of their thread confirms by the task's id. */
#ifndef JITSTACK_METRICS_DOUBTFUL_RUNS_H
#define JITSTACK_METRICS_DOUBTFUL_RUNS_H

#include "base/id_map.h"
#include "event/recording.h"

/* A zeroed one is empty. */
struct doubtful_runs {
    struct id_map runs;
};

static inline bool file_lost_events(const struct recording_file *file)
{
    return file->inherits_gaps || health_has_losses(&file->health);
}

/* Reads the recording, if any of its files lost events. */
bool doubtful_runs_find(struct doubtful_runs *doubtful, struct recording *recording, struct error *error);
void doubtful_runs_deinit(struct doubtful_runs *doubtful);

/* For an event by which a task runs, or its await ends. */
bool is_doubtful_run(const struct doubtful_runs *doubtful, const struct event *event, uint32_t task,
                     bool is_end_of_await);

#endif

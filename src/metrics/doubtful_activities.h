/* In a file that lost events, a thread may have gone from one activity to another without a sign. So a pass
 * looks ahead for the times at which one was set and no later event of the thread confirms that it held. */
#ifndef JITSTACK_METRICS_DOUBTFUL_ACTIVITIES_H
#define JITSTACK_METRICS_DOUBTFUL_ACTIVITIES_H

#include "base/id_map.h"
#include "event/recording.h"

/* A zeroed one is empty. */
struct doubtful_activities {
    struct id_map settings;
};

/* Reads the recording, if any of its files has gaps. */
bool doubtful_activities_find(struct doubtful_activities *doubtful, struct recording *recording,
                              struct error *error);
void doubtful_activities_deinit(struct doubtful_activities *doubtful);

/* For an event that sets its thread's activity. */
bool is_doubtful_activity(const struct doubtful_activities *doubtful, const struct event *event);

#endif

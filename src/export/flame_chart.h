/* Walks each thread's samples in time order as frames that open and close. The profile must have kept its
 * order. Samples without weight have no width, and are left out. */
#ifndef JITSTACK_EXPORT_FLAME_CHART_H
#define JITSTACK_EXPORT_FLAME_CHART_H

#include "export/terms.h"
#include "os/output.h"

struct chart_frame {
    uint32_t name; /* one of the profile's, or their count for a sample without a stack */
    uint32_t node; /* of the sample that opened it; likewise the count of nodes */
};

/* All but `frame` can be NULL. */
struct flame_visitor {
    bool (*begin_thread)(void *context, uint32_t thread);
    /* Returns whether all open frames must close first, because the thread paused. `reopens`
     * says that the first frame to open has the name of one that closes. */
    bool (*begin_sample)(void *context, const struct profile_sample *sample, bool reopens);
    void (*frame)(void *context, bool opens, struct chart_frame frame);
    void (*end_sample)(void *context, const struct profile_sample *sample);
    void (*end_thread)(void *context);
    void *context;
};

/* Drains the output as it goes. */
bool flame_chart_walk(const struct profile *profile, struct output *output,
                      const struct flame_visitor *visitor);

static inline const char *flame_chart_name(const struct profile *profile, uint32_t name)
{
    return name < profile->stacks->names.entries.count ? intern_string(&profile->stacks->names, name)
                                                       : NO_STACK_NAME;
}

#endif

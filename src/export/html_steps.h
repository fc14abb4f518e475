/* A page's costs and markers in equal steps of time, so that it does not grow with the length of its trace. A
 * step is 1, 2 or 5 ms times a power of ten and starts at a multiple of that, so any range of steps can also
 * be given as --from and --to. */
#ifndef JITSTACK_EXPORT_HTML_STEPS_H
#define JITSTACK_EXPORT_HTML_STEPS_H

#include "export/html_content.h"

/* What one row of a profile weighs in each of some steps. */
struct step_cell {
    uint32_t metric;
    uint32_t row;
    uint32_t step;
    uint32_t length;
    uint64_t weight;
};

/* The markers of one kind and process that start in one step. */
struct step_marker {
    struct marker merged; /* spans them all, and has the first one's text */
    uint64_t count;
};

struct time_steps {
    double milliseconds; /* of each step */
    double first;        /* steps from the start of the trace to step 0 */
    uint32_t count;
    bool skips_quiet_start;         /* step 0 then stands for all the time before step 1 */
    struct time_span extent;        /* of what is shown */
    VECTOR(struct step_cell) cells; /* by metric, row and step; every row has one */
    VECTOR(struct step_marker) markers;
};

/* `first_activity` is that of an exit order. Call time_steps_deinit also after a failure. */
bool time_steps_init(struct time_steps *steps, const struct page_content *content, int64_t first_activity);
void time_steps_deinit(struct time_steps *steps);

/* Whether a range of steps has the very costs that --from and --to give. */
bool is_exact_in_steps(struct subject subject);

double milliseconds_into_trace(const struct overview *overview, int64_t time);

#endif

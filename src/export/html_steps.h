/* A profile's samples and markers in equal steps of time, so that a page does not grow with the length of its
 * trace. A step is 1, 2 or 5 ms times a power of ten and starts at a multiple of that, so any range of steps
 * can also be given as --from and --to. */
#ifndef JITSTACK_EXPORT_HTML_STEPS_H
#define JITSTACK_EXPORT_HTML_STEPS_H

#include "export/subject.h"

/* What one row of the profile weighs in one step. */
struct step_cell {
    uint32_t row;
    uint32_t step;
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
    VECTOR(struct step_cell) cells; /* by row, then by step; every row has one */
    VECTOR(struct step_marker) markers;
};

/* Call time_steps_deinit also after a failure. */
bool time_steps_init(struct time_steps *steps, struct subject subject);
void time_steps_deinit(struct time_steps *steps);

double milliseconds_into_trace(const struct overview *overview, int64_t time);

#endif

/* Waits for a .NET process of some name to appear. */
#ifndef JITSTACK_COLLECT_ARRIVAL_H
#define JITSTACK_COLLECT_ARRIVAL_H

#include "collect/recorder.h"

struct sighting {
    uint32_t pid; /* 0 for one in a container beside ours */
    uint64_t start_ticks;
};

/* A zeroed one has found none. */
struct arrival {
    bool has_found;
    struct sighting found;
    struct sighting earlier; /* which may still be ending, and is passed over */
};

/* Changes the choice from the name to the process, unless several have that name. It asks the recorder's
 * caller meanwhile, and fails if that says to stop. */
bool arrival_await(struct arrival *arrival, struct target_choice *choice, struct recorder *recorder,
                   struct error *error);
/* Whether the process that was found is known to have gone. */
bool arrival_has_left(const struct arrival *arrival);

#endif

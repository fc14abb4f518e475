/* Syncs a growing file about once a second. It waits for the disk on another thread, since a recorder that
 * stands still loses the kernel's samples. */
#ifndef JITSTACK_COLLECT_PERIODIC_SYNC_H
#define JITSTACK_COLLECT_PERIODIC_SYNC_H

#include "os/output.h"

/* A zeroed one is idle. It must not move. */
struct periodic_sync {
    struct background *work;
    int file;
    struct buffer path; /* set if the file's name is to be synced too */
    int failure;
    double started;
};

/* Returns whether it began a sync. The failure of an earlier one becomes the output's. */
bool periodic_sync_advance(struct periodic_sync *sync, struct output *output, bool has_new_name);
void periodic_sync_deinit(struct periodic_sync *sync);

#endif

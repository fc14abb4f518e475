/* Work on another thread, which takes no signals. */
#ifndef JITSTACK_OS_BACKGROUND_H
#define JITSTACK_OS_BACKGROUND_H

#include "base/base.h"

struct background;

/* NULL if the system has no thread to give. */
struct background *background_start(void (*work)(void *context), void *context);
bool background_is_done(const struct background *background);
/* Waits for the work, and frees it. Accepts NULL. */
void background_finish(struct background *background);

#endif

/* Starts a program in a new process. */
#ifndef JITSTACK_OS_POSIX_SPAWN_H
#define JITSTACK_OS_POSIX_SPAWN_H

#include "base/base.h"

struct spawn_request {
    const char *const *words;
    char **environment;
    /* Its standard streams are set in this order. NO_FILE leaves one as ours. */
    int input;
    int errors;
    int output;
    const char *held_program; /* as for child_start */
};

/* Returns an errno value. */
int spawn_program(const struct spawn_request *request, uint32_t *pid);

#endif

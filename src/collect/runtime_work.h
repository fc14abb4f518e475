/* Adds a frame to the CPU samples in which the runtime collects garbage or compiles, since its own functions
 * seldom have names. The frame goes where managed code, if there is any, calls the runtime. */
#ifndef JITSTACK_COLLECT_RUNTIME_WORK_H
#define JITSTACK_COLLECT_RUNTIME_WORK_H

#include "collect/native_code.h"

/* A zeroed one is empty. Threads are known by the ids in their own namespace. */
struct runtime_work {
    struct id_map collectors; /* threads that do nothing else */
    struct id_map suspenders; /* threads that have stopped the others for a collection */
    struct id_map compilers;  /* threads that compile a method, by the runtime's events */
    struct buffer addresses;
};

void runtime_work_deinit(struct runtime_work *work);
bool runtime_work_name_thread(struct runtime_work *work, uint64_t tid, struct bytes name);
/* For every event, in time order. A stack that it changes holds until the next call. */
bool runtime_work_label(struct runtime_work *work, const struct native_code *code, struct event *event);

#endif

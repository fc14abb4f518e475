/* Records a process's CPU samples and context switches through the Linux kernel, into the queue that has the
 * runtime's events. */
#ifndef JITSTACK_COLLECT_KERNEL_SAMPLER_H
#define JITSTACK_COLLECT_KERNEL_SAMPLER_H

#include "base/error.h"
#include "decode/clr_events.h"
#include "event/event_queue.h"

struct kernel_sampler;

struct sampler_losses {
    uint64_t samples;
    uint64_t switches; /* and the few other records that come with them */
};

/* NULL with a `*refusal` that says what it needs, or without one when out of memory. Unless the rate is
 * fixed, it falls in a storm of switches. */
struct kernel_sampler *kernel_sampler_create(uint32_t pid, uint32_t own_pid, uint32_t rate,
                                             bool is_rate_fixed, struct event_queue *queue,
                                             const char **refusal);
void kernel_sampler_destroy(struct kernel_sampler *sampler);

bool kernel_sampler_start(struct kernel_sampler *sampler);
/* Milliseconds until it must be read; INT_MAX unless it runs. */
int kernel_sampler_patience(const struct kernel_sampler *sampler);
bool kernel_sampler_read(struct kernel_sampler *sampler);
bool kernel_sampler_stop(struct kernel_sampler *sampler, bool has_process_ended);

/* On the runtime's clock: up to when it has been read. */
int64_t kernel_sampler_time(const struct kernel_sampler *sampler);
struct sampler_losses kernel_sampler_losses(const struct kernel_sampler *sampler);

/* What names the addresses of its stacks. */
struct native_code *kernel_sampler_code(struct kernel_sampler *sampler);

/* Whether some threads have not run since the start, and have no whole stack. */
bool kernel_sampler_lacks_stacks(const struct kernel_sampler *sampler);
/* A sample of the runtime's sampler can give them one. */
bool kernel_sampler_offer_stack(struct kernel_sampler *sampler, const struct event *sample);

/* For each dynamic method or collectible assembly that is freed at that time, as soon as its event comes. */
bool kernel_sampler_note_unload(struct kernel_sampler *sampler, const struct clr_event *code, int64_t time);
/* For each event as it leaves the queue. Its type becomes NULL if it is to be left out. */
bool kernel_sampler_amend(struct kernel_sampler *sampler, struct event *event);

#endif

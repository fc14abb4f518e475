/* A command that is started to be recorded, from its start to its end.
 * All that it starts inherits our port, and a runtime with a port does not run until it is told to. So a
 * helper answers there after the recorder has gone, for as long as any process has the port in its
 * environment. */
#ifndef JITSTACK_COLLECT_LAUNCH_H
#define JITSTACK_COLLECT_LAUNCH_H

#include "collect/endpoint.h"
#include "os/child.h"
#include "os/helper.h"

enum {
    EXIT_STATUS_SECONDS = 1 /* how long a command that is ending is given to show its status */
};

/* A zeroed one was not started. */
struct launch {
    bool is_of_tree; /* set by the caller: all runtimes are to keep the port */
    struct child child;
    struct buffer port;
    struct helper helper;
    double grace;    /* seconds between asking it to end and killing it */
    double asked_at; /* 0 if it was not asked to end */
    bool was_killed;
};

/* Makes the endpoint listen. `held_program` is as for child_start. A `grace` of 0 is the default. Call
 * launch_deinit also after a failure. */
bool launch_start(struct launch *launch, const char *const *command, const char *extra_setting,
                  enum child_io io, const char *held_program, double grace, struct endpoint *endpoint,
                  struct error *error);
/* Where there is no helper, takes the port out of the environment of the runtime, which is still suspended.
 */
void launch_hide_port(struct launch *launch, struct endpoint *endpoint, struct text_converter *converter);
/* Whether the command, or the runtime behind it, is still there. */
bool launch_is_running(struct launch *launch);
/* Only the first call asks. */
void launch_ask_to_end(struct launch *launch);
/* Seconds until it is to be killed; 0 if it was not asked to end, or is overdue. */
double launch_time_left(const struct launch *launch);
/* Asks it to end, and kills it if it is overdue. It does not wait for the end. */
void launch_press(struct launch *launch, bool is_urgent);
/* Call it before endpoint_deinit. It kills what still runs. */
void launch_deinit(struct launch *launch, struct endpoint *endpoint);

#endif

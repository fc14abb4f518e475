/* Runs a recording from the first command to the last byte of the runtime's streams. */
#ifndef JITSTACK_COLLECT_RECORDER_H
#define JITSTACK_COLLECT_RECORDER_H

#include "collect/session_merger.h"
#include "collect/status.h"
#include "collect/target.h"

struct recorder {
    /* Set by the caller. */
    struct target target;
    struct session_merger merger;
    double duration; /* 0 for none */
    bool resumes;
    enum stop_request (*ask)(void *context); /* called about ten times a second */
    void *context;

    enum phase phase;
    enum stop_cause stop_cause;
    enum stop_request stop_request;
    double started;
    double stopped;
    unsigned snapshot_attempts;
    const char *kernel_refusal;
    bool is_abandoned;
    bool has_failed_shutdown; /* the command was asked to end, and its status shows another cause */
    bool records_shutdown; /* a request to stop is passed on to the command, whose end stops the recording */

    uint64_t processor_time; /* of the target, and since when it has been that */
    double idle_since;
    double last_ran; /* when it was last seen not to be stopped */

    unsigned collect_version;
    double last_tick;

    struct text_converter converter;
    struct buffer message;
};

/* The waiter for its target. */
struct waiter recorder_waiter(struct recorder *recorder);
/* Asks the caller now, and returns the most urgent request that it has made so far. */
enum stop_request recorder_ask(struct recorder *recorder);
/* Waits for the runtime, and learns its name. */
bool recorder_await_target(struct recorder *recorder, struct error *error);
/* Whatever happens, the target is let go and the events are written. The journal is left to be finished. */
bool recorder_run(struct recorder *recorder, struct error *error);
void recorder_deinit(struct recorder *recorder);

#endif

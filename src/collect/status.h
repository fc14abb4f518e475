/* What a recording tells its caller, and what the caller can ask of it. */
#ifndef JITSTACK_COLLECT_STATUS_H
#define JITSTACK_COLLECT_STATUS_H

#include "base/base.h"

/* What the caller asks of a running recording, from the least urgent to the most. */
enum stop_request {
    REQUEST_NONE,
    REQUEST_STOP,
    REQUEST_ABANDON, /* stop without waiting for the runtime */
};

enum phase {
    PHASE_WAITING, /* for the runtime to connect */
    PHASE_STARTING,
    PHASE_RECORDING,
    PHASE_STOPPING,
    PHASE_DONE, /* with one life of a process that is followed */
};

enum stop_cause {
    STOP_NONE,
    STOP_ASKED,
    STOP_DURATION,
    STOP_EVENT,
    STOP_OUTPUT_FAILED,
    STOP_ERROR,
    STOP_TARGET_EXITED,
    STOP_TARGET_DIED,
};

enum sampler {
    SAMPLER_NONE,
    SAMPLER_KERNEL,
    SAMPLER_RUNTIME,
};

/* Of a rolling recording. 0 is no limit. */
struct window_limits {
    double seconds;
    uint64_t bytes;
};

/* Of a recording of a whole tree of processes. */
struct tree_status {
    uint32_t recorded;
    uint32_t running; /* that are being recorded now */
    uint32_t died;
    uint32_t skipped;
    const char *problems;  /* a line for each, or NULL */
    bool awaits_leftovers; /* the root has ended */
};

/* Of the windows that were saved. The texts are of the last one, and NULL until there is one. */
struct save_status {
    bool takes_commands;
    uint32_t count;
    const char *path;
    const char *reason; /* what follows "because" */
    uint32_t failures;
    const char *failure;
};

struct collect_status {
    enum phase phase;
    enum stop_cause stop_cause;
    const char *path;
    const char *process_name; /* safe to print on a terminal */
    uint32_t pid;
    uint32_t life; /* counts from 1 */
    double seconds;
    uint64_t bytes;
    uint64_t events;
    uint64_t events_lost;
    uint32_t snapshot_attempts;
    bool was_abandoned;        /* the runtime's last events were not waited for */
    bool is_of_kernel;         /* all events are the kernel's, so a death takes none with it */
    bool is_cut_short;         /* the output took no more */
    double seconds_until_kill; /* while a command that was asked to end is waited for; otherwise 0 */
    bool was_killed;
    bool is_late_for_inlines; /* they are asked for, of a process that was not started here */
    bool has_outgrown_limit;  /* the names leave too little of the size for events */
    enum sampler sampler;
    const char *kernel_refusal; /* what its sampler needs, if it was tried in vain */
    uint32_t rate;
    uint32_t other_runtimes; /* seen under a target that is recorded alone */
    uint64_t kernel_records_lost;
    double kept_seconds; /* that the file has, once older events were dropped; otherwise 0 */
    struct tree_status tree;
    struct save_status saves;

    /* These are known at the end. */
    const char *exit_phrase; /* what follows "died" or "exited"; or NULL */
    uint64_t frames;         /* of samples */
    uint64_t named_frames;
    int exit_status; /* of a command that ended by itself; otherwise -1 */
};

struct progress_answer {
    enum stop_request request;
    bool saves_window;
    bool ends_input; /* that a command has in place of a terminal */
};

#endif

/* The events in which `jitstack collect` notes what it recorded, and how the recording ended. Every recording
 * starts with its target, so one that lacks an ending was not finished. */
#ifndef JITSTACK_DECODE_RECORDED_RUN_H
#define JITSTACK_DECODE_RECORDED_RUN_H

#include "base/buffer.h"
#include "event/event.h"

/* Where a process came from. The ids are as the recorder saw them. What is unknown is 0. */
struct recorded_origin {
    uint32_t host_pid;
    uint32_t parent_pid;
    uint32_t ancestor_pid; /* the nearest that was recorded with it */
    uint64_t start_ticks;  /* in the system's own unit; it tells the process from others with its id */
    int64_t start_filetime;
    uint32_t boot_id;   /* differs among machines and boots */
    bool has_own_files; /* as in a container, so its paths are not the recorder's */
};

/* The process is the event's own. */
struct recorded_target {
    struct bytes name;   /* UTF-16, not escaped; empty if it is unknown */
    bool has_jit_events; /* they were asked for, though the process may have had none to send */
    struct recorded_origin origin;
};

struct recorded_thread {
    uint64_t tid;
    struct bytes name; /* UTF-16, not escaped */
};

/* Files hold these numbers. */
enum recorded_cause {
    RECORDED_UNKNOWN = 0, /* also any that a later version adds */
    RECORDED_ASKED = 1,
    RECORDED_DURATION = 2,
    RECORDED_EVENT = 3,
    RECORDED_OUTPUT_FAILED = 4,
    RECORDED_TARGET_EXITED = 5,
    RECORDED_TARGET_DIED = 6,
    RECORDED_ERROR = 7,
};

struct recorded_ending {
    enum recorded_cause cause;
    bool was_abandoned;  /* the runtime's last events were not waited for */
    bool is_cut_short;   /* the output did not take the last events */
    int32_t exit_status; /* of the command, as a shell gives it; -1 if it is unknown */
    uint32_t signal;     /* that ended the command; 0 if none is known */
    bool is_of_kernel;   /* all events were the kernel's, so a death took none with it */
};

/* False for any other event, and for a short one. */
bool decode_recorded_target(const struct event *event, struct recorded_target *target);
bool decode_recorded_thread(const struct event *event, struct recorded_thread *thread);
bool decode_recorded_ending(const struct event *event, struct recorded_ending *ending);
void encode_recorded_target(const struct recorded_target *target, struct buffer *out);
void encode_recorded_thread(const struct recorded_thread *thread, struct buffer *out);
void encode_recorded_ending(const struct recorded_ending *ending, struct buffer *out);

#endif

/* One process of a tree. It is recorded as if it were alone, on a thread of its own, so that it cannot hold
 * up the others. */
#ifndef JITSTACK_COLLECT_MEMBER_H
#define JITSTACK_COLLECT_MEMBER_H

#include "collect/bundle_mirror.h"
#include "collect/from_runtime.h"
#include "os/background.h"

#include <stdatomic.h>

/* What the members and their caller tell one another while they record. */
struct member_board {
    _Atomic enum stop_request request;
    _Atomic uint64_t size_share; /* of each, or 0 */
    _Atomic uint64_t events;     /* of all */
    _Atomic uint64_t taken_message;
    struct tree_shutdown shutdown;
};

struct member {
    /* Set by the caller, who zeroes the rest. */
    struct runtime_options options;
    struct tree_place place;
    struct collection result; /* its limits; the rest is the thread's until the member is finished */
    struct mirrored_file *file;
    struct member_board *board;
    struct buffer name;

    struct background *thread;
    struct buffer path; /* the thread's own copy of the file's */
    struct save_mailbox mailbox;
    atomic_bool is_ready_for_signal;
    bool is_counted; /* for the caller */
    uint64_t counted_events;
    atomic_bool has_begun;
    struct collect_status first_status; /* once it has begun; its path and name are not to be used */

    bool is_ok; /* these two once it is finished */
    struct error error;
};

/* False if no thread can be had. Call member_deinit also then. */
bool member_start(struct member *member);
/* Waits for the thread. */
void member_finish(struct member *member);
void member_deinit(struct member *member);

#endif

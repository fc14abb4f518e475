/* What is known of each thread. A thread numbers all its events, also those that are dropped, and sequence
 * points repeat each thread's latest number, so the numbers reveal losses that nothing else reports. */
#ifndef JITSTACK_NETTRACE_THREADS_H
#define JITSTACK_NETTRACE_THREADS_H

#include "base/intern.h"
#include "event/reader.h"

struct nettrace_thread {
    uint64_t tid;
    uint32_t pid;
    uint32_t sequence;
    bool writes_rundown;
    bool is_defined;
    uint8_t absences; /* from the last sequence points of a live stream */
    struct bytes row; /* its description in format 6 */
    struct bytes name;
};

struct nettrace_threads {
    struct id_map by_key;
    VECTOR(struct nettrace_thread) threads;
    struct intern rows;
    uint32_t default_pid;
    bool has_names;
};

void nettrace_threads_deinit(struct nettrace_threads *table);

/* Adds the thread if it is new. The pointer holds until the next call; NULL when out of memory. */
struct nettrace_thread *nettrace_threads_get(struct nettrace_threads *table, uint64_t key);

/* Counts as lost the events after the thread's last one, up to and including `sequence`. */
void nettrace_thread_skip_to(struct nettrace_thread *thread, uint32_t sequence, struct file_health *health);

/* These read a block's content, and fail the cursor if it is damaged. */
bool nettrace_threads_define(struct nettrace_threads *table, struct cursor *in);
bool nettrace_threads_remove(struct nettrace_threads *table, struct cursor *in, struct file_health *health);
bool nettrace_threads_read_sequence_point(struct nettrace_threads *table, struct cursor *in, uint32_t version,
                                          uint32_t *flags, struct file_health *health);
/* After a sequence point of a live stream before format 6, which can last for months: forgets the threads
 * that several in a row have not listed, as they have ended. */
bool nettrace_threads_forget_ended(struct nettrace_threads *table);

#endif

/* The time that each of EventPipe's samples stands for.
 *
 * The sampler visits every managed thread, sleeps, and starts again, at no fixed rate. A sample stands for
 * the time until the next round, which begins when some thread is seen a second time. */
#ifndef JITSTACK_METRICS_SAMPLER_ROUNDS_H
#define JITSTACK_METRICS_SAMPLER_ROUNDS_H

#include "model/profile.h"
#include "stacks/stack_source.h"

struct timed_sample {
    struct profile_row row;
    int64_t time;
    uint64_t note; /* for the receiver */
};

struct sampler_round {
    uint64_t number; /* unique among all files; 0 before the first */
    int64_t start;
    uint64_t previous_ns;
    VECTOR(struct timed_sample) samples;
};

/* A zeroed one is empty. */
struct sampler_rounds {
    VECTOR(struct sampler_round) by_file;
    VECTOR(uint64_t) last_round_by_thread;
    uint64_t count;
};

/* Is given the samples of a round that has ended, each with its time as its weight. */
struct round_receiver {
    bool (*receive)(void *context, const struct timed_sample *samples, size_t count);
    void *context;
};

void sampler_rounds_deinit(struct sampler_rounds *rounds);

/* Makes room for a sample of that thread, and ends the file's round if the thread is already in it. */
bool sampler_rounds_prepare(struct sampler_rounds *rounds, const struct stack_source *source, uint32_t file,
                            uint32_t thread, int64_t time, struct round_receiver receiver);

/* A row with a count of 0 only tells where rounds begin. */
static inline bool sampler_rounds_add(struct sampler_rounds *rounds, const struct stack_source *source,
                                      uint32_t file, struct timed_sample sample,
                                      struct round_receiver receiver)
{
    uint32_t thread = sample.row.thread;
    bool continues_round = file < rounds->by_file.count && thread < rounds->last_round_by_thread.count &&
                           rounds->last_round_by_thread.items[thread] < rounds->by_file.items[file].number;
    if (!continues_round && !sampler_rounds_prepare(rounds, source, file, thread, sample.time, receiver))
        return false;
    struct sampler_round *round = &rounds->by_file.items[file];
    rounds->last_round_by_thread.items[thread] = round->number;
    return sample.row.count == 0 || vector_push(&round->samples, sample);
}

/* A file's last round counts as long as the one before it. */
bool sampler_rounds_finish(struct sampler_rounds *rounds, struct round_receiver receiver);

#endif

#include "metrics/sampler_rounds.h"

enum {
    MAX_ROUND_AMID_LOSSES_NS = 100000000 /* a longer pause is taken for lost samples */
};

void sampler_rounds_deinit(struct sampler_rounds *rounds)
{
    for (size_t i = 0; i < rounds->by_file.count; i++)
        vector_free(&rounds->by_file.items[i].samples);
    vector_free(&rounds->by_file);
    vector_free(&rounds->last_round_by_thread);
}

static bool end_round(struct sampler_round *round, struct round_receiver receiver)
{
    size_t count = round->samples.count;
    round->samples.count = 0;
    for (size_t i = 0; i < count; i++)
        round->samples.items[i].row.weight = round->previous_ns;
    return receiver.receive(receiver.context, round->samples.items, count);
}

static bool make_room(struct sampler_rounds *rounds, const struct stack_source *source, uint32_t file,
                      uint32_t thread)
{
    for (uint32_t i = (uint32_t)rounds->by_file.count; i <= file; i++)
        if (!vector_push(&rounds->by_file,
                         (struct sampler_round){.previous_ns = stack_source_interval_ns(source, i)}))
            return false;
    while (rounds->last_round_by_thread.count <= thread)
        if (!vector_push(&rounds->last_round_by_thread, 0))
            return false;
    return true;
}

/* So that a thread's samples stay in order where one file goes on from another. */
static bool end_earlier_files(struct sampler_rounds *rounds, const struct evidence *evidence, int64_t time,
                              struct round_receiver receiver)
{
    for (size_t i = 0; i < rounds->by_file.count; i++)
        if (evidence->files[i].samples.until <= time && !end_round(&rounds->by_file.items[i], receiver))
            return false;
    return true;
}

bool sampler_rounds_prepare(struct sampler_rounds *rounds, const struct stack_source *source, uint32_t file,
                            uint32_t thread, int64_t time, struct round_receiver receiver)
{
    if (!make_room(rounds, source, file, thread))
        return false;
    struct sampler_round *round = &rounds->by_file.items[file];
    if (round->number == 0 || rounds->last_round_by_thread.items[thread] == round->number) {
        uint64_t passed_ns = clock_nanoseconds(&source->recording->clock, time - round->start);
        if (round->number != 0 && (passed_ns <= MAX_ROUND_AMID_LOSSES_NS ||
                                   !recording_file_has_gaps(&source->recording->files.items[file])))
            round->previous_ns = passed_ns;
        if ((round->number == 0 && !end_earlier_files(rounds, source->evidence, time, receiver)) ||
            !end_round(round, receiver))
            return false;
        round->number = ++rounds->count;
        round->start = time;
    }
    return true;
}

bool sampler_rounds_finish(struct sampler_rounds *rounds, struct round_receiver receiver)
{
    for (size_t i = 0; i < rounds->by_file.count; i++)
        if (!end_round(&rounds->by_file.items[i], receiver))
            return false;
    return true;
}

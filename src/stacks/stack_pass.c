#include "stacks/stack_pass.h"

static const struct event_tag SAMPLE_TAG = {
    .amount = 1, .id = NO_ID, .is_wanted = true, .counts_without_stack = true};

void stack_pass_init(struct stack_pass *pass, const struct stack_source *source,
                     const struct stack_consumer *consumers, size_t count)
{
    *pass = (struct stack_pass){.source = source, .consumers = consumers, .count = count};
    size_t takers = 0;
    bool are_seen = false;
    for (const struct stack_consumer *consumer = consumers; consumer < consumers + count; consumer++) {
        pass->needs |= consumer->needs;
        are_seen |= consumer->needs & NEEDS_ALL_EVENTS && !consumer->ignores_thread_samples;
        if (consumer->needs & NEEDS_SAMPLES && takers++ == 0)
            pass->sample_taker = consumer;
    }
    if (takers > 1 || are_seen)
        pass->sample_taker = NULL;
    stack_joiner_init(&pass->joiner, source, consumers, count);
}

void stack_pass_deinit(struct stack_pass *pass)
{
    stack_joiner_deinit(&pass->joiner);
}

static NOT_INLINE bool offer_to_all(struct stack_pass *pass, const struct event *event)
{
    struct stacked_event stacked = stacked_event_of_nettrace(event);
    if (stacked.sample == CPU_SAMPLE && is_universal_sample(event->type))
        stacked.weight_ns =
            decode_universal_weight(event) * stack_source_interval_ns(pass->source, event->file);
    const struct stack_consumer *end = pass->consumers + pass->count;
    for (const struct stack_consumer *consumer = pass->consumers; consumer < end; consumer++) {
        struct event_tag tag;
        if (!consumer_tag_event(consumer, event, stacked.sample != NOT_A_SAMPLE, &tag) ||
            (tag.is_wanted && (tag.counts_without_stack || event->stack.count > 0) &&
             !consumer->take(consumer->self, tag, &stacked)))
            return false;
    }
    return true;
}

bool stack_pass_add(void *context, const struct event *event)
{
    struct stack_pass *pass = context;
    if (stack_comes_apart(pass->source, event))
        return stack_joiner_add(&pass->joiner, event);
    if (!pass->sample_taker || !is_thread_sample(event->type))
        return offer_to_all(pass, event);
    struct stacked_event stacked = stacked_event_of_nettrace(event);
    return pass->sample_taker->take(pass->sample_taker->self, SAMPLE_TAG, &stacked);
}

bool stack_pass_finish(struct stack_pass *pass)
{
    bool ok = stack_joiner_finish(&pass->joiner);
    for (size_t i = 0; ok && i < pass->count; i++)
        ok = !pass->consumers[i].finish || pass->consumers[i].finish(pass->consumers[i].self);
    return ok;
}

static bool play_tape(void *context)
{
    struct stack_pass *pass = context;
    struct tape_player player;
    for (tape_player_init(&player, &pass->source->tape); tape_player_next(&player);)
        if (!stack_joiner_add(&pass->joiner, &player.event))
            return false;
    return true;
}

bool stack_pass_run(struct stack_source *source, const struct stack_consumer *consumers, size_t count,
                    struct error *error)
{
    struct stack_pass pass;
    stack_pass_init(&pass, source, consumers, count);
    struct read_options options = {.in_time_order = pass.needs & NEEDS_TIME_ORDER};
    bool ok = (pass.needs == NEEDS_SAMPLES && !source->tape.is_given_up
                   ? recording_run_from_memory(source->recording, play_tape, &pass, error)
                   : recording_read(source->recording, options, stack_pass_add, &pass, error)) &&
              stack_pass_finish(&pass);
    stack_pass_deinit(&pass);
    return ok;
}

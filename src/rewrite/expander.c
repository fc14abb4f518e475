#include "rewrite/expander.h"

#include "decode/kernel_events.h"

/* What fits in a buffer of 64 KiB with its headers. */
enum {
    MAX_FRAMES_SIZE = 65536 - 128
};

struct last_sample {
    int64_t time;
    uint64_t address;
};

void expander_deinit(struct expander *expander)
{
    buffer_deinit(&expander->payload);
    id_map_deinit(&expander->sample_by_tid);
    vector_free(&expander->samples);
}

static bool note_sample(struct expander *expander, const struct event *event)
{
    struct kernel_sample sample;
    if (!decode_kernel_sample(event, &sample) ||
        !recording_file_has_gaps(&expander->source->recording->files.items[event->file]))
        return true;
    struct last_sample last = {event->time, sample.address};
    uint32_t index = id_map_get(&expander->sample_by_tid, sample.tid);
    if (index == NO_ID)
        return id_map_put(&expander->sample_by_tid, sample.tid, (uint32_t)expander->samples.count) &&
               vector_push(&expander->samples, last);
    expander->samples.items[index] = last;
    return true;
}

static bool contradicts_sample(struct expander *expander, const struct kernel_stack *reference,
                               const struct raw_stack *frames)
{
    uint32_t index = id_map_get(&expander->sample_by_tid, reference->tid);
    if (index == NO_ID || expander->samples.items[index].time != reference->owner_time)
        return false;
    return stack_starts_elsewhere(frames, expander->samples.items[index].address,
                                  expander->source->timeline->lowest_kernel_address);
}

/* A key that has no definition stays a reference. */
static bool write_expanded(struct expander *expander, const struct event *event, struct writer *writer)
{
    struct kernel_stack reference;
    struct raw_stack frames = {0};
    if (decode_kernel_stack(event, &reference))
        frames = stack_keys_find(&expander->source->keys, reference.key, event->type->id == STACK_KERNEL_KEY,
                                 event->time, NULL);
    if (frames.count == 0 || contradicts_sample(expander, &reference, &frames))
        return writer->write(writer, event);

    expander->payload.size = 0;
    buffer_append(&expander->payload, event->payload.data, 16); /* the owner's time, process and thread */
    buffer_append(&expander->payload, frames.addresses,
                  (size_t)min_u64(raw_stack_bytes(&frames).size, MAX_FRAMES_SIZE));
    struct event_type type = *event->type;
    type.id = type.opcode = STACK_WALK;
    struct event expanded = *event;
    expanded.type = &type;
    expanded.pointer_size = frames.pointer_size;
    expanded.payload = buffer_bytes(&expander->payload);
    expanded.record = (struct bytes){0};
    return !expander->payload.failed && writer->write(writer, &expanded);
}

bool expander_write(struct expander *expander, const struct event *event, struct writer *writer)
{
    if (is_stack_key_reference(event->type))
        return write_expanded(expander, event, writer);
    return is_stack_key_definition(event->type) ||
           (note_sample(expander, event) && writer->write(writer, event));
}

#include "rewrite/repair.h"

#include "decode/kernel_events.h"
#include "rewrite/expander.h"

/* PerfView looks back only 2,048 events for a stack's owner, so additions trickle in between the others. */
enum {
    ADDITIONS_PER_EVENT = 2
};

struct repair {
    const struct repair_plan *plan;
    struct writer *writer;
    size_t added;
    int64_t last_time;
    uint32_t last_processor;
    struct expander expander;
    struct buffer edited;
};

static bool write_addition(struct repair *repair)
{
    const struct addition *addition = &repair->plan->additions.items[repair->added++];
    struct event_type type = clr_record_type(addition->subject, addition->form, addition->version);
    /* On the last event's processor, it comes after that event even at the same time. */
    repair->last_time = max_i64(repair->last_time, addition->ready);
    struct event event = {
        .type = &type,
        .time = repair->last_time,
        .tid = ADDED_RECORD_TID,
        .pid = addition->pid,
        .processor = repair->last_processor,
        .pointer_size = addition->pointer_size,
        .payload = addition->payload,
    };
    return repair->writer->write(repair->writer, &event);
}

static bool write_additions_before(struct repair *repair, int64_t time, size_t allowance)
{
    for (size_t count = 0; repair->added < repair->plan->additions.count; count++) {
        const struct addition *next = &repair->plan->additions.items[repair->added];
        if (next->ready >= time || (count >= allowance && next->deadline > time))
            break;
        if (!write_addition(repair))
            return false;
    }
    return true;
}

/* An ETL event is written from its record, which holds the payload. */
static bool flip_hidden_bit(struct buffer *copy, struct event *event)
{
    size_t offset = (uintptr_t)event->payload.data - (uintptr_t)event->record.data;
    bool is_in_record = offset < event->record.size;
    struct bytes whole = is_in_record ? event->record : event->payload;
    copy->size = 0;
    buffer_append(copy, whole.data, whole.size);
    if (copy->failed)
        return false;
    uint8_t *payload = copy->data + (is_in_record ? offset : 0);
    store_integer(payload + METHOD_START_OFFSET, load_u64(payload + METHOD_START_OFFSET) ^ HIDDEN_ADDRESS_BIT,
                  8);
    event->payload.data = payload;
    event->record = is_in_record ? buffer_bytes(copy) : (struct bytes){0};
    return true;
}

static bool write_event(void *context, const struct event *event)
{
    struct repair *repair = context;
    if (is_added_record(event) || is_stack_key_definition(event->type))
        return true;
    if (!write_additions_before(repair, event->time, ADDITIONS_PER_EVENT))
        return false;
    repair->last_time = max_i64(repair->last_time, event->time);
    repair->last_processor = event->processor;

    struct event converted = *event;
    if (repair_plan_flips(repair->plan, event) && !flip_hidden_bit(&repair->edited, &converted))
        return false;
    if (!repair_plan_converts(repair->plan, event))
        return expander_write(&repair->expander, &converted, repair->writer);
    struct event_type type = clr_end_form_of(event->type);
    converted.type = &type;
    return repair->writer->write(repair->writer, &converted);
}

bool repair_write(const struct repair_plan *plan, const struct stack_source *source, struct writer *writer,
                  struct error *error)
{
    struct repair repair = {.plan = plan, .writer = writer, .expander.source = source};
    bool ok = recording_read(source->recording, (struct read_options){.in_time_order = true}, write_event,
                             &repair, error) &&
              write_additions_before(&repair, INT64_MAX, SIZE_MAX);
    expander_deinit(&repair.expander);
    buffer_deinit(&repair.edited);
    return ok;
}

bool repair_append(const struct repair_plan *plan, int64_t end, struct writer *writer)
{
    struct repair repair = {.plan = plan, .writer = writer, .last_time = end + 1};
    while (repair.added < plan->additions.count) {
        /* Written late, it would reach over the next owner of its addresses. */
        if (plan->additions.items[repair.added].ready < plan->end)
            repair.added++;
        else if (!write_addition(&repair))
            return false;
    }
    return true;
}

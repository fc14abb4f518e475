#include "perf/reader.h"

#include "base/text.h"
#include "decode/kernel_sampler_events.h"
#include "decode/perf_events.h"
#include "perf/sorter.h"
#include "perf/stack_copies.h"

enum {
    HELD_STACKS = 256,
    KERNEL_MAX_FRAMES = 127, /* unless kernel.perf_event_max_stack was changed */
};

/* A sample of a context switch comes just before the record of that switch, which has no stack. */
struct held_stack {
    uint32_t tid;
    unsigned flags;
    struct buffer addresses; /* empty if none is held */
};

struct perf_reader {
    struct reader reader;
    struct perf_header header;
    struct perf_sorter sorter;
    struct stack_copies copies;
    bool unwinds;
    struct event_type *counter_types;
    struct buffer payload;
    struct buffer stack;
    struct buffer text;
    bool owes_last_switch; /* to the thread whose exit was the last event */

    struct held_stack held[HELD_STACKS];
    uint32_t losses;
    struct id_map losses_by_thread; /* at its last switch */
    /* Newer versions of perf tell the same losses in both ways. */
    uint64_t lost_records;
    uint64_t lost_samples;
};

#define PERF_TYPE(its_id) \
    { \
        .provider = PROVIDER_LINUX_PERF, .id = (its_id), .provider_name = "Linux.Perf", .name = "" \
    }

static const struct event_type types[] = {
    [LINUX_PERF_MAPPING] = PERF_TYPE(LINUX_PERF_MAPPING), [LINUX_PERF_NAME] = PERF_TYPE(LINUX_PERF_NAME),
    [LINUX_PERF_FORK] = PERF_TYPE(LINUX_PERF_FORK),       [LINUX_PERF_EXIT] = PERF_TYPE(LINUX_PERF_EXIT),
    [LINUX_PERF_IDLE] = PERF_TYPE(LINUX_PERF_IDLE),
};

static bool is_of_guest(const struct perf_record *record)
{
    return record->mode > PERF_MODE_USER;
}

/* Gives the flags of the stack. */
static unsigned build_stack(struct perf_reader *reader, const struct sorted_record *sorted)
{
    const struct perf_sample *sample = &sorted->record.sample;
    struct buffer *stack = &reader->stack;
    if (is_of_guest(&sorted->record))
        return 0;
    buffer_append(stack, sample->kernel_chain.data, sample->kernel_chain.size);
    buffer_append(stack, sample->user_chain.data, sample->user_chain.size);
    bool is_cut = stack->size / 8 == KERNEL_MAX_FRAMES;
    if (reader->unwinds && sorted->counter->copies_stacks)
        stack->failed |=
            !stack_copies_unwind(&reader->copies, &sorted->record, &sorted->counter->layout, stack, &is_cut);
    if (stack->size == 0 && sample->ip != 0)
        buffer_integer(stack, sample->ip, 8);
    return is_cut ? SAMPLER_STACK_CUT : 0;
}

static const struct event_type *make_sampler_event(struct perf_reader *reader, const struct event_type *type,
                                                   struct sampler_event event)
{
    encode_sampler_event(type, &event, &reader->payload);
    return type;
}

static const struct event_type *make_sample(struct perf_reader *reader, const struct sorted_record *sorted)
{
    const struct perf_counter *counter = sorted->counter;
    uint64_t period = sorted->record.sample.period;
    bool is_of_cpu = counter->role == COUNTER_CPU_CLOCK || counter->role == COUNTER_CPU_CYCLES;
    if (is_of_cpu && sorted->record.tid == 0)
        return &types[LINUX_PERF_IDLE];
    unsigned flags = build_stack(reader, sorted);
    if (is_of_cpu) {
        double ns = (double)period / (counter->role == COUNTER_CPU_CYCLES ? reader->header.cycles_per_ns : 1);
        return make_sampler_event(
            reader, &kernel_sample_type,
            (struct sampler_event){.flags = flags,
                                   .interval_ns = ns < UINT32_MAX ? (uint32_t)(ns + 0.5) : UINT32_MAX});
    }
    if (counter->role == COUNTER_SWITCHES && reader->header.has_switches) {
        struct held_stack *held = &reader->held[sorted->record.tid % HELD_STACKS];
        held->tid = sorted->record.tid;
        held->flags = flags;
        held->addresses.size = 0;
        buffer_append(&held->addresses, reader->stack.data, reader->stack.size);
        reader->stack.failed |= held->addresses.failed;
    }
    buffer_integer(&reader->payload, period, 8);
    return &reader->counter_types[counter - reader->header.counters.items];
}

static const struct event_type *make_switch(struct perf_reader *reader, const struct perf_record *record)
{
    if (record->tid == 0 || record->tid == NO_ID) /* an idle processor, or a thread that has exited */
        return NULL;
    struct sampler_event event = {.state = !record->switched.is_out        ? SWITCH_RUNNING
                                           : record->switched.is_preempted ? SWITCH_READY
                                                                           : SWITCH_BLOCKED};
    uint32_t losses = id_map_get(&reader->losses_by_thread, record->tid);
    event.flags = losses != NO_ID && losses != reader->losses ? SAMPLER_AFTER_LOSS : 0;
    reader->payload.failed |= !id_map_put(&reader->losses_by_thread, record->tid, reader->losses);
    struct held_stack *held = &reader->held[record->tid % HELD_STACKS];
    if (held->tid == record->tid) {
        if (record->switched.is_out && held->addresses.size > 0) {
            buffer_append(&reader->stack, held->addresses.data, held->addresses.size);
            event.flags |= held->flags;
        }
        held->addresses.size = 0;
    }
    return make_sampler_event(reader, &switch_type, event);
}

static const struct event_type *make_mapping(struct perf_reader *reader, const struct perf_record *record)
{
    static const char kernel[] = "[kernel.kallsyms]"; /* perf adds the symbol at which it starts */
    struct perf_mapping mapping = record->mapping;
    if (!mapping.is_executable || is_of_guest(record))
        return NULL;
    if (record->mode == PERF_MODE_KERNEL) {
        reader->reader.event.pid = 0;
        if (mapping.path.size >= strlen(kernel) && memcmp(mapping.path.data, kernel, strlen(kernel)) == 0)
            mapping.path.size = strlen(kernel);
    }
    struct bytes id = perf_header_build_id(&reader->header, &mapping);
    reader->text.size = 0;
    for (size_t i = 0; i < id.size; i++)
        buffer_format(&reader->text, "%02x", id.data[i]);
    reader->payload.failed |= reader->text.failed;
    encode_linux_mapping(&(struct linux_mapping){mapping.start, mapping.size, mapping.file_offset,
                                                 mapping.inode, buffer_bytes(&reader->text), mapping.path},
                         &reader->payload);
    return &types[LINUX_PERF_MAPPING];
}

static void note_loss(struct perf_reader *reader, const struct perf_record *record)
{
    uint64_t *sum = record->kind == PERF_KIND_LOST ? &reader->lost_records : &reader->lost_samples;
    *sum = add_saturating(*sum, record->lost);
    reader->losses += record->kind == PERF_KIND_LOST && reader->losses < NO_ID - 1;
    reader->reader.health.events_lost =
        min_u64(max_u64(reader->lost_records, reader->lost_samples), INT64_MAX / 1024);
}

/* Fills the payload and the stack. NULL for a record that makes no event. */
static const struct event_type *translate(struct perf_reader *reader, const struct sorted_record *sorted)
{
    const struct perf_record *record = &sorted->record;
    switch (record->kind) {
    case PERF_KIND_SAMPLE:
        return make_sample(reader, sorted);
    case PERF_KIND_SWITCH:
    case PERF_KIND_SWITCH_CPU_WIDE:
        return make_switch(reader, record);
    case PERF_KIND_MMAP:
    case PERF_KIND_MMAP2:
        return make_mapping(reader, record);
    case PERF_KIND_COMM:
        encode_linux_name(&(struct linux_task){.name = record->comm.name, .is_exec = record->comm.is_exec},
                          &reader->payload);
        return &types[LINUX_PERF_NAME];
    case PERF_KIND_FORK:
        if (record->task.is_synthetic || (record->time == 0 && reader->header.has_times))
            return NULL;
        encode_linux_fork(&(struct linux_task){.parent_pid = record->task.parent_pid,
                                               .parent_tid = record->task.parent_tid},
                          &reader->payload);
        return &types[LINUX_PERF_FORK];
    case PERF_KIND_EXIT:
        reader->owes_last_switch = reader->header.has_switches;
        id_map_remove(&reader->losses_by_thread, record->tid);
        return &types[LINUX_PERF_EXIT];
    case PERF_KIND_LOST:
    case PERF_KIND_LOST_SAMPLES:
        note_loss(reader, record);
        return NULL;
    default:
        return NULL;
    }
}

static enum read_status next(struct reader *base, struct error *error)
{
    struct perf_reader *reader = (struct perf_reader *)base;
    struct event *event = &base->event;
    reader->payload.size = reader->stack.size = 0;
    event->type =
        reader->owes_last_switch
            ? make_sampler_event(reader, &switch_type, (struct sampler_event){.state = SWITCH_EXITED})
            : NULL;
    reader->owes_last_switch = false;
    while (!event->type) {
        struct sorted_record sorted;
        enum read_status status = perf_sorter_next(&reader->sorter, &sorted, error);
        base->bytes_read = reader->sorter.stream.offset;
        if (status == READ_END && base->health.ending == ENDING_CLOSED)
            health_note_ending(&base->health, reader->header.ending, reader->sorter.stream.source->size);
        if (status != READ_EVENT)
            return status;
        if (reader->unwinds && !stack_copies_notice(&reader->copies, &sorted.record))
            return READ_FAILED;
        *event = (struct event){.file_time = sorted.time,
                                .tid = sorted.record.tid == NO_ID ? NO_TID : sorted.record.tid,
                                .pid = sorted.record.pid,
                                .processor = sorted.record.cpu,
                                .pointer_size = 8};
        event->type = translate(reader, &sorted);
    }
    event->payload = buffer_bytes(&reader->payload);
    event->stack = raw_stack_over(buffer_bytes(&reader->stack), 8);
    return reader->payload.failed || reader->stack.failed ? READ_FAILED : READ_EVENT;
}

static void destroy(struct reader *base)
{
    struct perf_reader *reader = (struct perf_reader *)base;
    perf_sorter_deinit(&reader->sorter);
    stack_copies_deinit(&reader->copies);
    perf_header_deinit(&reader->header);
    free(reader->counter_types);
    buffer_deinit(&reader->payload);
    buffer_deinit(&reader->stack);
    buffer_deinit(&reader->text);
    for (size_t i = 0; i < HELD_STACKS; i++)
        buffer_deinit(&reader->held[i].addresses);
    id_map_deinit(&reader->losses_by_thread);
    free(reader);
}

struct reader *perf_reader_open(const struct source *source, struct read_options options, struct error *error)
{
    struct perf_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    const struct perf_header *header = &reader->header;
    if (!perf_header_read(&reader->header, source, error) ||
        !(reader->counter_types = allocate_zeroed(header->counters.count, sizeof *reader->counter_types))) {
        destroy(&reader->reader);
        return NULL;
    }
    for (uint32_t i = 0; i < header->counters.count; i++) {
        reader->counter_types[i] = (struct event_type)PERF_TYPE(LINUX_PERF_FIRST_COUNTER + i);
        reader->counter_types[i].name = header->counters.items[i].name;
        /* Tells the kinds of two files apart. In this format nothing else is sought in a definition. */
        reader->counter_types[i].definition = bytes_of(header->counters.items[i].name);
        reader->counter_types[i].format = 6;
        reader->unwinds |= header->counters.items[i].copies_stacks && !options.skip_stacks;
    }
    reader->copies.header = header;
    reader->reader = (struct reader){.next = next,
                                     .destroy = destroy,
                                     .header = {.container = CONTAINER_PERF,
                                                .clock = header->clock,
                                                .pointer_size = 8,
                                                .processor_count = header->processor_count,
                                                .pid = NO_PID}};
    reader->sorter = (struct perf_sorter){.header = header,
                                          .stream = {.source = source,
                                                     .offset = header->data_offset,
                                                     .end = header->data_end,
                                                     .health = &reader->reader.health}};
    return &reader->reader;
}

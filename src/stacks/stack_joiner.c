#include "stacks/stack_joiner.h"

#include "decode/kernel_events.h"

enum {
    MAX_WAITING = 4096,                   /* for a thread that stays in the kernel */
    MAX_WAITING_SIZE = 128 * 1024 * 1024, /* for all threads; a few bytes can name a long cached stack */
    SYSTEM_PID = 4,
};

struct kernel_half {
    struct recent_event owner;
    size_t end; /* of its frames */
};

/* The kernel halves of one thread that wait for its next user half. */
struct waiting_halves {
    VECTOR(struct kernel_half) halves;
    struct buffer frames;
    struct buffer tags; /* of each consumer for each half, if there are any */
    uint32_t wanted_by;
};

/* Stack records and extended data each bring their own user halves. */
enum channel {
    CHANNEL_RECORDS,
    CHANNEL_EXTENDED,
    CHANNEL_COUNT
};

struct joining_thread {
    struct waiting_halves waiting[CHANNEL_COUNT];
    struct time_span pid_span; /* over which it is in the process `pid` */
    uint32_t pid;
    int64_t first_time;      /* of its start or opening rundown record */
    uint64_t last_clr_event; /* its position among the recent events, plus 1 */
};

static const struct raw_stack no_frames = {0};

void stack_joiner_init(struct stack_joiner *joiner, const struct stack_source *source,
                       const struct stack_consumer *consumers, size_t count)
{
    uint64_t interval = source->first_sample_interval_ns;
    *joiner = (struct stack_joiner){
        .source = source,
        .consumers = consumers,
        .consumer_count = count,
        .wants_only_samples = true,
        .sample_interval_ns = interval ? interval : DEFAULT_SAMPLE_INTERVAL_NS,
    };
    for (size_t i = 0; i < count; i++) {
        joiner->all_consumers |= 1U << i;
        joiner->seeing |= consumers[i].needs & NEEDS_ALL_EVENTS ? 1U << i : 0;
        joiner->wants_only_samples &= !(consumers[i].needs & NEEDS_ALL_EVENTS && consumers[i].take);
    }
}

void stack_joiner_deinit(struct stack_joiner *joiner)
{
    for (size_t i = 0; i < joiner->threads.count; i++) {
        for (int channel = 0; channel < CHANNEL_COUNT; channel++) {
            struct waiting_halves *waiting = &joiner->threads.items[i].waiting[channel];
            vector_free(&waiting->halves);
            buffer_deinit(&waiting->frames);
            buffer_deinit(&waiting->tags);
        }
    }
    vector_free(&joiner->threads);
    id_map_deinit(&joiner->thread_by_tid);
    buffer_deinit(&joiner->joined);
    free(joiner->recent.ring);
    free(joiner->recent_tags);
}

static struct joining_thread *thread_of(struct stack_joiner *joiner, uint64_t tid)
{
    uint32_t index = id_map_get(&joiner->thread_by_tid, tid);
    if (index == NO_ID) {
        index = (uint32_t)joiner->threads.count;
        if (!vector_push(&joiner->threads, (struct joining_thread){0}) ||
            !id_map_put(&joiner->thread_by_tid, tid, index))
            return NULL;
    }
    return &joiner->threads.items[index];
}

static void count_fault(const struct stack_joiner *joiner, uint32_t consumers, struct stack_faults fault)
{
    for (size_t i = 0; consumers; i++, consumers >>= 1) {
        struct stack_faults *faults = consumers & 1 ? joiner->consumers[i].faults : NULL;
        if (faults)
            *faults =
                (struct stack_faults){faults->orphaned + fault.orphaned, faults->partial + fault.partial};
    }
}

static void append_widened(struct buffer *out, const struct raw_stack *frames)
{
    if (frames->pointer_size == 8)
        buffer_append(out, frames->addresses, (size_t)frames->count * 8);
    for (size_t i = 0; frames->pointer_size == 4 && i < frames->count; i++)
        buffer_integer(out, raw_stack_address(frames, i), 8);
}

/* The tags of an event that is still among the recent ones, or NULL. */
static struct event_tag *tags_of(const struct stack_joiner *joiner, const struct recent_event *event)
{
    return joiner->recent_tags
               ? &joiner->recent_tags[event->position % RECENT_EVENTS * joiner->consumer_count]
               : NULL;
}

static bool pass_on(struct stack_joiner *joiner, const struct recent_event *owner,
                    const struct event_tag *tags, struct bytes kernel_frames,
                    const struct raw_stack *user_frames)
{
    uint32_t takers =
        kernel_frames.size + user_frames->count > 0 ? owner->wanted_by : owner->counted_without_stack_by;
    if (!takers)
        return true;
    joiner->joined.size = 0;
    buffer_append(&joiner->joined, kernel_frames.data, kernel_frames.size);
    append_widened(&joiner->joined, user_frames);
    struct stacked_event event = {
        .time = owner->time,
        .tid = owner->tid,
        .pid = owner->pid,
        .file = owner->file,
        .weight_ns = owner->weight_ns,
        .address = owner->address,
        .defined_at = joiner->defined_at,
        .sample = owner->is_sample ? CPU_SAMPLE : NOT_A_SAMPLE,
        .stack = raw_stack_over(buffer_bytes(&joiner->joined), 8),
    };
    if (owner->is_sample && event.pid == NO_PID)
        event.pid = thread_table_find_pid(&joiner->source->timeline->threads, event.tid, event.time);
    bool ok = !joiner->joined.failed;
    for (size_t i = 0; ok && takers; i++, takers >>= 1)
        ok = !(takers & 1) ||
             joiner->consumers[i].take(joiner->consumers[i].self,
                                       tags ? tags[i] : (struct event_tag){1, NO_ID, true, true}, &event);
    return ok;
}

/* As in PerfView, a thread begins at its start or opening rundown record. A kernel half from before
 * `first_time` may be of the id's last owner, and gets the user half only if that names its event, `named`.
 */
static bool complete_waiting(struct stack_joiner *joiner, struct waiting_halves *waiting,
                             const struct raw_stack *user_frames, int64_t first_time,
                             const struct recent_event *named)
{
    const struct event_tag *tags = (const void *)waiting->tags.data;
    size_t start = 0;
    for (size_t i = 0; i < waiting->halves.count; i++) {
        const struct kernel_half *half = &waiting->halves.items[i];
        struct bytes kernel_frames = {waiting->frames.data + start, half->end - start};
        bool is_same_thread =
            half->owner.time >= first_time || (named && named->position == half->owner.position);
        if (user_frames->count == 0 || kernel_frames.size == 0 || !is_same_thread)
            count_fault(joiner, half->owner.wanted_by, (struct stack_faults){.partial = 1});
        if (!pass_on(joiner, &half->owner, tags ? tags + i * joiner->consumer_count : NULL, kernel_frames,
                     is_same_thread ? user_frames : &no_frames))
            return false;
        start = half->end;
    }
    waiting->halves.count = waiting->frames.size = waiting->tags.size = 0;
    waiting->wanted_by = 0;
    return true;
}

static bool give_up_waiting(struct stack_joiner *joiner, struct waiting_halves *waiting)
{
    return complete_waiting(joiner, waiting, &no_frames, 0, NULL);
}

/* Takes back the memory of the threads for which nothing waits, or else of all. */
static bool release_frames(struct stack_joiner *joiner, bool only_unused)
{
    for (size_t i = 0; i < joiner->threads.count; i++) {
        for (int channel = 0; channel < CHANNEL_COUNT; channel++) {
            struct waiting_halves *waiting = &joiner->threads.items[i].waiting[channel];
            if (only_unused && waiting->halves.count > 0)
                continue;
            if (!give_up_waiting(joiner, waiting))
                return false;
            joiner->waiting_size -= waiting->frames.capacity;
            buffer_deinit(&waiting->frames);
        }
    }
    return true;
}

static bool bound_waiting(struct stack_joiner *joiner)
{
    return joiner->waiting_size < MAX_WAITING_SIZE ||
           (release_frames(joiner, true) &&
            (joiner->waiting_size < MAX_WAITING_SIZE / 2 || release_frames(joiner, false)));
}

static bool begin_half(struct stack_joiner *joiner, struct waiting_halves *waiting,
                       const struct recent_event *owner)
{
    if ((waiting->halves.count >= MAX_WAITING && !give_up_waiting(joiner, waiting)) || !bound_waiting(joiner))
        return false;
    if (joiner->recent_tags)
        buffer_append(&waiting->tags, tags_of(joiner, owner),
                      joiner->consumer_count * sizeof(struct event_tag));
    waiting->wanted_by |= owner->wanted_by;
    return !waiting->tags.failed && vector_push(&waiting->halves, (struct kernel_half){*owner, 0});
}

static bool wait_for_user_half(struct stack_joiner *joiner, struct waiting_halves *waiting,
                               const struct recent_event *owner, const struct raw_stack *frames)
{
    bool continues_last =
        waiting->halves.count > 0 && vector_last(&waiting->halves)->owner.position == owner->position;
    if (owner->has_stack && !continues_last)
        return true;
    if (!continues_last && !begin_half(joiner, waiting, owner))
        return false;
    struct buffer *held = &waiting->frames;
    size_t start = waiting->halves.count > 1 ? vector_last(&waiting->halves)[-1].end : 0;
    if ((held->size - start) / 8 + frames->count > MAX_STACK_FRAMES)
        return recording_refuse_stack(joiner->source->recording, owner->file);
    size_t capacity = held->capacity;
    append_widened(held, frames);
    vector_last(&waiting->halves)->end = held->size;
    bool ok = buffer_extend(held, 0) != NULL;
    joiner->waiting_size += held->capacity - capacity;
    return ok;
}

/* A user half may begin with kernel frames of its own event, which the waiting halves do not share. */
static struct raw_stack without_kernel_frames(const struct stack_joiner *joiner, struct raw_stack frames)
{
    for (; stack_starts_in_kernel(joiner->source, &frames); frames.count--)
        frames.addresses += frames.pointer_size;
    return frames;
}

/* The owner is NULL if its event is missing. */
static bool add_part(struct stack_joiner *joiner, struct recent_event *owner, const struct stack_part *part,
                     enum channel channel)
{
    struct joining_thread *thread = thread_of(joiner, part->tid);
    if (!thread)
        return false;
    if (owner && recent_event_lacks_thread(owner)) {
        owner->tid = part->tid;
        if (!span_contains(thread->pid_span, owner->time)) {
            const struct thread_table *table = &joiner->source->timeline->threads;
            thread->pid = thread_table_find_pid(table, part->tid, owner->time);
            thread->pid_span = thread_table_span_of_pid(table, part->tid, owner->time);
        }
        owner->pid = thread->pid == NO_PID ? part->pid : thread->pid;
    }
    struct waiting_halves *waiting = &thread->waiting[channel];
    if (!owner) {
        /* A user half needs no event of its own if it completes others. Thread 0's may be an idle sample's.
         */
        uint32_t concerned = part->tid == IDLE_TID ? joiner->seeing : joiner->all_consumers;
        count_fault(joiner, part->ends_in_kernel ? concerned : concerned & ~waiting->wanted_by,
                    (struct stack_faults){.orphaned = 1});
    }
    bool ok = true;
    if (!part->ends_in_kernel) {
        struct raw_stack user = without_kernel_frames(joiner, part->frames);
        ok = complete_waiting(joiner, waiting, &user, thread->first_time, owner);
    } else if (owner && owner->wanted_by && owner->pid != IDLE_PID && owner->pid != SYSTEM_PID) {
        ok = wait_for_user_half(joiner, waiting, owner, &part->frames);
        owner->has_stack = true;
    }
    if (!ok || !owner || owner->has_stack)
        return ok;
    owner->has_stack = true;
    if (part->frames.count == 0)
        count_fault(joiner, owner->wanted_by, (struct stack_faults){.partial = 1});
    return pass_on(joiner, owner, tags_of(joiner, owner), (struct bytes){0}, &part->frames);
}

static bool add_stack_record(struct stack_joiner *joiner, const struct event *event)
{
    const struct stack_source *source = joiner->source;
    struct kernel_stack stack;
    if (is_stack_key_definition(event->type) || !decode_kernel_stack(event, &stack))
        return true;
    bool is_cached = event->type->id != STACK_WALK;
    if (!is_cached && stack.frames.count == 0)
        return true;
    struct stack_part part = stack_part_of_record(source, event, &stack, &joiner->defined_at);
    int64_t owner_time = recording_time(source->recording, event->file, stack.owner_time);
    struct recent_event *owner = recent_events_find_owner(&joiner->recent, owner_time, &part);
    /* The record may be of another processor's idle sample, which a pass for samples leaves out. */
    if (stack.tid == IDLE_TID && owner && owner->is_sample && owner->wanted_by &&
        !part_starts_at_sample(&part, owner))
        return true;
    if (is_cached && recording_file_has_gaps(&source->recording->files.items[event->file]) && owner &&
        owner->is_sample &&
        stack_starts_elsewhere(&part.frames, owner->address, source->timeline->lowest_kernel_address))
        part.frames = no_frames;
    return add_part(joiner, owner, &part, CHANNEL_RECORDS);
}

static bool add_clr_stack(struct stack_joiner *joiner, const struct event *event,
                          const struct raw_stack *frames)
{
    struct joining_thread *thread = thread_of(joiner, event->tid);
    if (!thread)
        return false;
    uint64_t position = thread->last_clr_event;
    thread->last_clr_event = 0;
    if (position <= recent_events_oldest(&joiner->recent)) {
        count_fault(joiner, joiner->all_consumers, (struct stack_faults){.orphaned = 1});
        return true;
    }
    struct recent_event *owner = recent_event_at(&joiner->recent, position - 1);
    if (owner->has_stack || frames->count == 0)
        return true;
    owner->has_stack = true;
    return pass_on(joiner, owner, tags_of(joiner, owner), (struct bytes){0}, frames);
}

/* For an event whose stack can no longer come. */
static bool retire(struct stack_joiner *joiner, const struct recent_event *event)
{
    return !event->counted_without_stack_by || event->has_stack ||
           pass_on(joiner, event, tags_of(joiner, event), (struct bytes){0}, &no_frames);
}

/* Shows the event to the consumers. `recent` is NULL for one that can have no stack. */
static bool ask_consumers(struct stack_joiner *joiner, const struct event *event, struct recent_event *recent)
{
    struct event_tag *tags = recent ? tags_of(joiner, recent) : NULL;
    bool can_be_wanted = recent && !is_idle_sample(event) && !is_user_stack_event(event);
    for (size_t i = 0; i < joiner->consumer_count; i++) {
        struct event_tag tag;
        if (!consumer_tag_event(&joiner->consumers[i], event, recent && recent->is_sample, &tag))
            return false;
        if (!can_be_wanted || !tag.is_wanted)
            continue;
        recent->wanted_by |= 1U << i;
        recent->counted_without_stack_by |= (uint32_t)tag.counts_without_stack << i;
        if (tags)
            tags[i] = tag;
    }
    return true;
}

static bool allocate_ring(struct stack_joiner *joiner)
{
    if (joiner->seeing)
        joiner->recent_tags =
            allocate_zeroed(RECENT_EVENTS * joiner->consumer_count, sizeof *joiner->recent_tags);
    return recent_events_allocate(&joiner->recent) && (joiner->recent_tags || !joiner->seeing);
}

/* A runtime's stack belongs to the last event that the runtime sent on that thread. */
static bool note_on_thread(struct stack_joiner *joiner, const struct event *event)
{
    struct kernel_thread started;
    bool is_new_thread = (event->type->id == KERNEL_START || event->type->id == KERNEL_RUNDOWN_START) &&
                         decode_kernel_thread(event, &started);
    if (!is_new_thread && !is_clr_provider(event->type->provider))
        return true;
    struct joining_thread *thread = thread_of(joiner, is_new_thread ? started.tid : event->tid);
    if (!thread)
        return false;
    if (is_new_thread)
        thread->first_time = event->time;
    thread->last_clr_event = is_new_thread ? 0 : joiner->recent.count;
    return true;
}

static bool remember(struct stack_joiner *joiner, const struct event *event)
{
    if (!joiner->recent.ring && !allocate_ring(joiner))
        return false;
    struct recent_event *slot = recent_event_at(&joiner->recent, joiner->recent.count);
    prefetch_stream(slot, sizeof *slot);
    if (!retire(joiner, slot))
        return false;
    uint32_t intervals = recent_event_describe(slot, event, joiner->recent.count++);
    slot->weight_ns = intervals * joiner->sample_interval_ns;
    if (!slot->is_sample && event->type->provider == PROVIDER_KERNEL_PERF &&
        event->type->id != PERF_COLLECTION_END) {
        uint64_t interval = decode_sample_interval_ns(event);
        joiner->sample_interval_ns = interval ? interval : joiner->sample_interval_ns;
    }
    if (((joiner->seeing || slot->is_sample) && !ask_consumers(joiner, event, slot)) ||
        !note_on_thread(joiner, event))
        return false;
    if (event->stack.count == 0)
        return true;
    struct stack_part part = stack_part_of(joiner->source, event->stack, event->pid, event->tid);
    return add_part(joiner, slot, &part, CHANNEL_EXTENDED);
}

bool stack_joiner_add(struct stack_joiner *joiner, const struct event *event)
{
    const struct event_type *type = event->type;
    joiner->defined_at = 0;
    struct raw_stack frames;
    bool is_runtime_stack = is_clr_stack(type) && decode_clr_stack(event, &frames);
    if (type->provider != PROVIDER_KERNEL_STACK && !is_runtime_stack && !describes_other_event(type)) {
        /* Idle samples can be most of a trace, and matter only in keeping their stacks from other events. */
        if (!joiner->wants_only_samples || !is_bare_idle_sample(event))
            return remember(joiner, event);
    }
    if (joiner->seeing && !ask_consumers(joiner, event, NULL))
        return false;
    if (is_runtime_stack)
        return add_clr_stack(joiner, event, &frames);
    return type->provider != PROVIDER_KERNEL_STACK || add_stack_record(joiner, event);
}

bool stack_joiner_finish(struct stack_joiner *joiner)
{
    for (uint64_t position = recent_events_oldest(&joiner->recent); position < joiner->recent.count;
         position++)
        if (!retire(joiner, recent_event_at(&joiner->recent, position)))
            return false;
    return release_frames(joiner, false);
}

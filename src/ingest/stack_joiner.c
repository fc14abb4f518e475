#include "ingest/stack_joiner.h"

#include "ingest/kernel_events.h"

enum {
    RECENT_EVENTS = 32768,
    MAX_WAITING = 4096,                   /* for a thread that stays in the kernel */
    MAX_WAITING_SIZE = 128 * 1024 * 1024, /* for all threads; a few bytes can name a long cached stack */
    MAX_EQUAL_TIMES = 64,
    DEFAULT_INTERVAL_NS = 1000000,
    IDLE_PID = 0,
    IDLE_TID = 0,
    SYSTEM_PID = 4,
};

struct recent_event {
    int64_t time;
    uint64_t tid;
    uint64_t likely_tid; /* of a kernel event, whose tid is NO_TID until its stack comes */
    uint64_t number;
    uint64_t weight_ns;
    uint64_t address;
    uint64_t amount; /* this and the next are the tag's */
    uint32_t tag_id;
    uint32_t pid;
    bool is_sample;
    bool is_wanted;
    bool counts_without_stack;
    bool has_stack;
    bool needs_likely_tid; /* no other thread's stack can be its own */
};

struct waiting_stack {
    struct recent_event owner;
    size_t end; /* of its frames in kernel_frames */
};

/* Stack records and extended data each bring their own user halves. */
enum channel {
    CHANNEL_RECORDS,
    CHANNEL_EXTENDED,
    CHANNEL_COUNT
};

struct waiting_room {
    VECTOR(struct waiting_stack) waiting;
    struct buffer kernel_frames;
};

struct joining_thread {
    struct waiting_room rooms[CHANNEL_COUNT];
    int64_t first_time;      /* of its start or opening rundown record */
    uint64_t last_clr_event; /* its position in the ring, plus 1 */
};

/* One part of a stack. It has no frames if its key was never defined. */
struct fragment {
    struct raw_stack frames;
    bool ends_in_kernel;
    enum channel channel;
    uint32_t pid;
    uint64_t tid;
};

void stack_joiner_init(struct stack_joiner *joiner, const struct evidence *evidence, struct stack_sink sink,
                       bool wants_all_events)
{
    uint64_t interval = evidence->first_sample_interval_ns;
    *joiner = (struct stack_joiner){
        .evidence = evidence,
        .sink = sink,
        .wants_all_events = wants_all_events,
        .sample_interval_ns = interval ? interval : DEFAULT_INTERVAL_NS,
    };
}

void stack_joiner_deinit(struct stack_joiner *joiner)
{
    for (size_t i = 0; i < joiner->threads.count; i++) {
        for (struct waiting_room *room = joiner->threads.items[i].rooms;
             room < joiner->threads.items[i].rooms + CHANNEL_COUNT; room++) {
            vector_free(&room->waiting);
            buffer_deinit(&room->kernel_frames);
        }
    }
    vector_free(&joiner->threads);
    id_map_deinit(&joiner->thread_by_tid);
    buffer_deinit(&joiner->joined);
    free(joiner->recent);
}

static struct joining_thread *thread_of(struct stack_joiner *joiner, uint64_t tid)
{
    if (joiner->last_thread && joiner->last_tid == tid)
        return joiner->last_thread;
    uint32_t index = id_map_get(&joiner->thread_by_tid, tid);
    if (index == NO_ID) {
        index = (uint32_t)joiner->threads.count;
        joiner->last_thread = NULL; /* the threads can move */
        if (!vector_push(&joiner->threads, (struct joining_thread){0}) ||
            !id_map_put(&joiner->thread_by_tid, tid, index))
            return NULL;
    }
    joiner->last_tid = tid;
    return joiner->last_thread = &joiner->threads.items[index];
}

static void append_widened(struct buffer *out, const struct raw_stack *frames)
{
    if (frames->pointer_size == 8)
        buffer_append(out, frames->addresses, (size_t)frames->count * 8);
    for (size_t i = 0; frames->pointer_size == 4 && i < frames->count; i++)
        buffer_integer(out, raw_stack_address(frames, i), 8);
}

static bool emit(struct stack_joiner *joiner, const struct recent_event *owner, struct bytes kernel_frames,
                 const struct raw_stack *user_frames)
{
    if (!owner->is_wanted)
        return true;
    joiner->joined.size = 0;
    buffer_append(&joiner->joined, kernel_frames.data, kernel_frames.size);
    append_widened(&joiner->joined, user_frames);
    struct stacked_event event = {
        .time = owner->time,
        .tid = owner->tid,
        .pid = owner->pid,
        .number = owner->number,
        .weight_ns = owner->weight_ns,
        .address = owner->address,
        .defined_at = joiner->defined_at,
        .is_sample = owner->is_sample,
        .stack = raw_stack_over(buffer_bytes(&joiner->joined), 8),
        .tag = {owner->amount, owner->tag_id, true, owner->counts_without_stack},
    };
    if (event.is_sample && event.pid == NO_PID)
        event.pid = thread_table_find_pid(&joiner->evidence->timeline->threads, event.tid, event.time);
    return !joiner->joined.failed && ((!owner->counts_without_stack && event.stack.count == 0) ||
                                      joiner->sink.accept(joiner->sink.context, &event));
}

static const struct raw_stack no_frames = {0};

/* As in PerfView, a thread begins at its start or opening rundown record. A kernel half from before
 * `first_time` may be of the id's last owner, and gets the user half only if that names its event, `named`.
 */
static bool complete_waiting(struct stack_joiner *joiner, struct waiting_room *room,
                             const struct raw_stack *user_frames, int64_t first_time,
                             const struct recent_event *named)
{
    size_t start = 0;
    for (size_t i = 0; i < room->waiting.count; i++) {
        const struct waiting_stack *waiting = &room->waiting.items[i];
        struct bytes kernel_frames = {room->kernel_frames.data + start, waiting->end - start};
        bool is_same_thread =
            waiting->owner.time >= first_time || (named && named->number == waiting->owner.number);
        joiner->partial_stacks += user_frames->count == 0 || kernel_frames.size == 0 || !is_same_thread;
        if (!emit(joiner, &waiting->owner, kernel_frames, is_same_thread ? user_frames : &no_frames))
            return false;
        start = waiting->end;
    }
    room->waiting.count = 0;
    room->kernel_frames.size = 0;
    return true;
}

static bool give_up_waiting(struct stack_joiner *joiner, struct waiting_room *room)
{
    return complete_waiting(joiner, room, &no_frames, 0, NULL);
}

/* Takes back the memory of the rooms that are empty, or else of all. */
static bool clear_rooms(struct stack_joiner *joiner, bool only_empty)
{
    for (size_t i = 0; i < joiner->threads.count; i++) {
        for (int channel = 0; channel < CHANNEL_COUNT; channel++) {
            struct waiting_room *room = &joiner->threads.items[i].rooms[channel];
            if (only_empty && room->waiting.count > 0)
                continue;
            if (!give_up_waiting(joiner, room))
                return false;
            joiner->waiting_size -= room->kernel_frames.capacity;
            buffer_deinit(&room->kernel_frames);
        }
    }
    return true;
}

static bool bound_waiting(struct stack_joiner *joiner)
{
    return joiner->waiting_size < MAX_WAITING_SIZE ||
           (clear_rooms(joiner, true) &&
            (joiner->waiting_size < MAX_WAITING_SIZE / 2 || clear_rooms(joiner, false)));
}

static bool wait_for_user_half(struct stack_joiner *joiner, struct waiting_room *room,
                               const struct recent_event *owner, const struct raw_stack *frames)
{
    bool continues_last =
        room->waiting.count > 0 && vector_last(&room->waiting)->owner.number == owner->number;
    if (owner->has_stack && !continues_last)
        return true;
    if (!continues_last &&
        ((room->waiting.count >= MAX_WAITING && !give_up_waiting(joiner, room)) || !bound_waiting(joiner) ||
         !vector_push(&room->waiting, (struct waiting_stack){*owner, 0})))
        return false;
    struct buffer *held = &room->kernel_frames;
    size_t start = room->waiting.count > 1 ? vector_last(&room->waiting)[-1].end : 0;
    if ((held->size - start) / 8 + frames->count > MAX_STACK_FRAMES)
        return recording_refuse_stack(joiner->evidence->recording, joiner->file);
    size_t capacity = held->capacity;
    append_widened(held, frames);
    vector_last(&room->waiting)->end = held->size;
    bool ok = buffer_extend(held, 0) != NULL;
    joiner->waiting_size += held->capacity - capacity;
    return ok;
}

/* The owner is NULL if its event is missing. */
static bool add_fragment(struct stack_joiner *joiner, struct recent_event *owner,
                         const struct fragment *fragment)
{
    struct joining_thread *thread = thread_of(joiner, fragment->tid);
    if (!thread)
        return false;
    if (owner && !owner->has_stack && owner->pid == NO_PID) {
        owner->tid = fragment->tid;
        owner->pid = thread_table_find_pid(&joiner->evidence->timeline->threads, owner->tid, owner->time);
        if (owner->pid == NO_PID)
            owner->pid = fragment->pid;
    }
    struct waiting_room *room = &thread->rooms[fragment->channel];
    bool has_user_half = owner && owner->pid != IDLE_PID && owner->pid != SYSTEM_PID;
    bool ok = true;
    if (!fragment->ends_in_kernel) {
        /* The fragment may begin with kernel frames of its own event, which the waiting ones do not share. */
        struct raw_stack user = fragment->frames;
        for (; user.count > 0 &&
               raw_stack_address(&user, 0) >= joiner->evidence->timeline->lowest_kernel_address;
             user.count--)
            user.addresses += user.pointer_size;
        joiner->orphan_stacks += !owner && room->waiting.count == 0;
        ok = complete_waiting(joiner, room, &user, thread->first_time, owner);
    } else if (!owner) {
        joiner->orphan_stacks++;
    } else if (has_user_half && owner->is_wanted) {
        ok = wait_for_user_half(joiner, room, owner, &fragment->frames);
        owner->has_stack = true;
    }
    if (!ok || !owner || owner->has_stack)
        return ok;
    owner->has_stack = true;
    joiner->partial_stacks += fragment->frames.count == 0 && owner->is_wanted;
    return emit(joiner, owner, (struct bytes){0}, &fragment->frames);
}

static struct recent_event *recent_at(const struct stack_joiner *joiner, uint64_t position)
{
    return &joiner->recent[position % RECENT_EVENTS];
}

static uint64_t oldest_position(const struct stack_joiner *joiner)
{
    return joiner->recent_count - min_u64(joiner->recent_count, RECENT_EVENTS);
}

static bool starts_at_sample(const struct fragment *fragment, const struct recent_event *event)
{
    return event->is_sample && fragment->frames.count > 0 &&
           raw_stack_address(&fragment->frames, 0) == event->address;
}

/* Of several events of one instant, the thread's own come before those that name no thread, and those that
 * have no stack yet before the others. Every processor has a thread 0, so there the address decides. 0 if the
 * stack cannot be the event's. */
static int score_owner(const struct recent_event *event, const struct fragment *fragment)
{
    int score = 2 * (event->has_stack != fragment->ends_in_kernel);
    if (event->tid == fragment->tid)
        return score + (event->tid == IDLE_TID && starts_at_sample(fragment, event) ? 12 : 8);
    bool is_likely = event->likely_tid == fragment->tid;
    return event->tid == NO_TID && (is_likely || !event->needs_likely_tid) ? score + 4 + is_likely : 0;
}

static struct recent_event *find_owner(const struct stack_joiner *joiner, int64_t time,
                                       const struct fragment *fragment)
{
    uint64_t low = oldest_position(joiner);
    uint64_t high = joiner->recent_count;
    for (uint64_t step = 2; high - low > step; step *= 4) { /* it is nearly always one of the last few */
        if (recent_at(joiner, high - step)->time <= time)
            low = high - step;
        else
            high -= step;
    }
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (recent_at(joiner, middle)->time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    struct recent_event *best = NULL;
    int best_score = 0;
    for (uint64_t end = max_u64(oldest_position(joiner), low - min_u64(low, MAX_EQUAL_TIMES)); low-- > end;) {
        struct recent_event *event = recent_at(joiner, low);
        if (event->time != time)
            break;
        int score = score_owner(event, fragment);
        if (score > best_score) {
            best = event;
            best_score = score;
        }
    }
    return best;
}

static struct fragment fragment_of(const struct stack_joiner *joiner, struct raw_stack frames,
                                   enum channel channel, uint32_t pid, uint64_t tid)
{
    uint64_t lowest_kernel_address = joiner->evidence->timeline->lowest_kernel_address;
    return (struct fragment){
        frames, frames.count > 0 && raw_stack_address(&frames, frames.count - 1) >= lowest_kernel_address,
        channel, pid, tid};
}

static bool add_stack_record(struct stack_joiner *joiner, const struct event *event, bool wants_only_samples)
{
    struct kernel_stack stack;
    if (is_stack_key_definition(event->type) || !decode_kernel_stack(event, &stack))
        return true;
    bool is_kernel_key = event->type->id == STACK_KERNEL_KEY;
    if (event->type->id != STACK_WALK)
        stack.frames = stack_keys_find(&joiner->evidence->stack_keys, stack.key, is_kernel_key, event->time,
                                       &joiner->defined_at);
    else if (stack.frames.count == 0)
        return true;
    struct fragment fragment = fragment_of(joiner, stack.frames, CHANNEL_RECORDS, stack.pid, stack.tid);
    fragment.ends_in_kernel |= is_kernel_key && stack.frames.count == 0;
    const struct recording *recording = joiner->evidence->recording;
    int64_t owner_time = recording_time(recording, event->file, stack.owner_time);
    struct recent_event *owner = find_owner(joiner, owner_time, &fragment);
    /* The record may be of an idle sample that was passed over. */
    if (wants_only_samples && stack.tid == IDLE_TID && (!owner || !starts_at_sample(&fragment, owner)))
        return true;
    if (event->type->id != STACK_WALK && recording_file_has_gaps(&recording->files.items[event->file]) &&
        owner && owner->is_sample &&
        stack_starts_elsewhere(&fragment.frames, owner->address,
                               joiner->evidence->timeline->lowest_kernel_address))
        fragment.frames = no_frames;
    return add_fragment(joiner, owner, &fragment);
}

static bool add_clr_stack(struct stack_joiner *joiner, const struct event *event,
                          const struct raw_stack *frames)
{
    struct joining_thread *thread = thread_of(joiner, event->tid);
    if (!thread)
        return false;
    uint64_t position = thread->last_clr_event;
    thread->last_clr_event = 0;
    if (position <= oldest_position(joiner)) {
        joiner->orphan_stacks++;
        return true;
    }
    struct recent_event *owner = recent_at(joiner, position - 1);
    if (owner->has_stack || frames->count == 0)
        return true;
    owner->has_stack = true;
    return emit(joiner, owner, (struct bytes){0}, frames);
}

static bool retire(struct stack_joiner *joiner, const struct recent_event *event)
{
    return !event->counts_without_stack || event->has_stack ||
           emit(joiner, event, (struct bytes){0}, &no_frames);
}

/* With no tag, samples are wanted, and count even if no stack comes for them. */
static struct recent_event describe(struct stack_joiner *joiner, const struct event *event, uint64_t number,
                                    const struct event_tag *tag)
{
    struct recent_event recent = {.time = event->time,
                                  .tid = event->tid,
                                  .likely_tid = NO_TID,
                                  .number = number,
                                  .pid = event->pid,
                                  .is_wanted = joiner->wants_all_events};
    if (tag) {
        recent.amount = tag->amount;
        recent.tag_id = tag->id;
        recent.is_wanted = tag->is_wanted;
        recent.counts_without_stack = tag->counts_without_stack;
    }
    struct kernel_sample sample;
    if (decode_kernel_sample(event, &sample)) {
        bool is_idle = is_idle_sample(event);
        joiner->idle_samples += is_idle;
        recent.tid = sample.tid;
        recent.pid = sample.tid == IDLE_TID ? IDLE_PID : NO_PID;
        recent.address = sample.address;
        recent.weight_ns = joiner->sample_interval_ns * sample.count;
        recent.is_sample = true;
        recent.is_wanted = !is_idle && (!tag || tag->is_wanted);
        recent.counts_without_stack |= !tag;
    } else if (event->type->provider == PROVIDER_KERNEL_PERF && event->type->id != PERF_COLLECTION_END) {
        uint64_t interval = decode_sample_interval_ns(event);
        joiner->sample_interval_ns = interval ? interval : joiner->sample_interval_ns;
    } else if (event->type->provider >= PROVIDER_KERNEL_TRACE) {
        /* The header of a kernel event can name another thread than the one whose stack is taken. */
        uint64_t switched_in = decode_switched_in_thread(event);
        recent.needs_likely_tid = switched_in != NO_TID;
        recent.likely_tid = recent.needs_likely_tid ? switched_in : event->tid;
        recent.tid = NO_TID;
        recent.pid = NO_PID;
    }
    return recent;
}

static bool remember(struct stack_joiner *joiner, const struct event *event, uint64_t number,
                     const struct event_tag *tag)
{
    if (!joiner->recent && !(joiner->recent = allocate_zeroed(RECENT_EVENTS, sizeof *joiner->recent)))
        return false;
    struct recent_event *slot = recent_at(joiner, joiner->recent_count++);
    prefetch_stream(slot, sizeof *slot);
    if (!retire(joiner, slot))
        return false;
    *slot = describe(joiner, event, number, tag);

    struct kernel_thread started;
    bool is_new_thread = (event->type->id == KERNEL_START || event->type->id == KERNEL_RUNDOWN_START) &&
                         decode_kernel_thread(event, &started);
    if (is_new_thread || is_clr_provider(event->type->provider)) {
        struct joining_thread *thread = thread_of(joiner, is_new_thread ? started.tid : event->tid);
        if (!thread)
            return false;
        if (is_new_thread)
            thread->first_time = event->time;
        thread->last_clr_event = is_new_thread ? 0 : joiner->recent_count;
    }
    if (event->stack.count == 0)
        return true;
    struct fragment fragment = fragment_of(joiner, event->stack, CHANNEL_EXTENDED, event->pid, event->tid);
    bool is_only_a_stack =
        event->type->provider == PROVIDER_EVENT_TRACING && event->type->id == EVENT_TRACING_USER_STACK;
    slot->is_wanted &= !is_only_a_stack;
    return add_fragment(joiner, slot, &fragment);
}

static bool add(struct stack_joiner *joiner, const struct event *event, uint64_t number,
                const struct event_tag *tag)
{
    enum provider provider = event->type->provider;
    joiner->defined_at = 0;
    joiner->file = event->file;
    struct raw_stack frames;
    bool wants_only_samples = !tag && !joiner->wants_all_events;
    if (provider == PROVIDER_KERNEL_STACK)
        return add_stack_record(joiner, event, wants_only_samples);
    /* These can be most of a trace, and matter only in keeping their stacks from other kinds of event. */
    if (wants_only_samples && is_idle_sample(event) && event->stack.count == 0) {
        joiner->idle_samples++;
        return true;
    }
    if (is_clr_stack(event->type) && decode_clr_stack(event, &frames))
        return add_clr_stack(joiner, event, &frames);
    /* These copy the time of the event that they describe, and must not take its stack. */
    return provider == PROVIDER_IMAGE_ID || provider == PROVIDER_SYSTEM_INFO ||
           remember(joiner, event, number, tag);
}

bool stack_joiner_add(struct stack_joiner *joiner, const struct event *event, uint64_t number)
{
    return add(joiner, event, number, NULL);
}

bool stack_joiner_add_tagged(struct stack_joiner *joiner, const struct event *event, uint64_t number,
                             struct event_tag tag)
{
    return add(joiner, event, number, &tag);
}

bool stack_joiner_tape(struct tape *tape, const struct event *event)
{
    enum provider provider = event->type->provider;
    if (provider == PROVIDER_IMAGE_ID || provider == PROVIDER_SYSTEM_INFO ||
        is_stack_key_definition(event->type))
        return true;
    /* A sample, an interval, a thread's ids and whether a runtime's stack has frames are all at the start. */
    bool needs_start =
        provider == PROVIDER_KERNEL_PERF || provider == PROVIDER_KERNEL_THREAD || is_clr_stack(event->type);
    return tape_add(tape, event, provider == PROVIDER_KERNEL_STACK ? SIZE_MAX : needs_start ? 16 : 0);
}

bool stack_joiner_finish(struct stack_joiner *joiner)
{
    for (uint64_t position = oldest_position(joiner); position < joiner->recent_count; position++)
        if (!retire(joiner, recent_at(joiner, position)))
            return false;
    return clear_rooms(joiner, false);
}

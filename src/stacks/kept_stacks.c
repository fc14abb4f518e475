#include "stacks/kept_stacks.h"

#include "decode/clr_events.h"

/* The records that a thread's kept events are waiting for. */
enum {
    AWAITS_CLR_STACK = 1,
    AWAITS_USER_HALF = 2,
    AWAITS_EXTENDED_USER_HALF = 4,
};

void kept_stacks_deinit(struct kept_stacks *kept)
{
    free(kept->recent.ring);
    id_map_deinit(&kept->awaited_by_tid);
    for (size_t i = 0; i < COUNT_OF(kept->referenced_keys); i++)
        id_map_deinit(&kept->referenced_keys[i]);
}

/* Sets or clears one of the thread's bits, and returns what it was. */
static bool swap_awaited(struct kept_stacks *kept, uint64_t tid, uint32_t bit, bool value)
{
    uint32_t old = id_map_get(&kept->awaited_by_tid, tid);
    old = old == NO_ID ? 0 : old;
    uint32_t updated = value ? old | bit : old & ~bit;
    kept->failed |= updated != old && !id_map_put(&kept->awaited_by_tid, tid, updated);
    return old & bit;
}

static bool needs_key_definition(struct kept_stacks *kept, const struct kernel_stack *definition)
{
    struct id_map *keys = &kept->referenced_keys[stack_starts_in_kernel(kept->source, &definition->frames)];
    bool is_referenced = id_map_get(keys, definition->key) == 1;
    kept->failed |= is_referenced && !id_map_put(keys, definition->key, 0);
    return is_referenced;
}

static void give_part(struct kept_stacks *kept, struct recent_event *owner, const struct stack_part *part)
{
    if (owner->tid == NO_TID && !owner->needs_likely_tid && owner->wanted_by)
        owner->wanted_by = kept->keeps_process(kept->context, part->pid, owner->time);
    if (recent_event_lacks_thread(owner))
        owner->tid = part->tid;
    owner->has_stack = true;
}

static bool needs_kernel_record(struct kept_stacks *kept, const struct event *event)
{
    struct kernel_stack stack;
    if (!decode_kernel_stack(event, &stack))
        return false;
    if (is_stack_key_definition(event->type))
        return needs_key_definition(kept, &stack);
    struct stack_part part = stack_part_of_record(kept->source, event, &stack, NULL);
    int64_t owner_time = recording_time(kept->source->recording, event->file, stack.owner_time);
    struct recent_event *owner = recent_events_find_owner(&kept->recent, owner_time, &part);
    bool is_cached = is_stack_key_reference(event->type);
    if (!is_cached && part.frames.count == 0) { /* it completes nothing, and leaves its owner free */
        struct recent_event copy = owner ? *owner : (struct recent_event){0};
        give_part(kept, &copy, &part);
        return copy.wanted_by;
    }
    if (owner)
        give_part(kept, owner, &part);
    bool is_needed = owner && owner->wanted_by;
    if (!part.ends_in_kernel || is_needed) /* a user half also completes the kernel halves before it */
        is_needed |= swap_awaited(kept, part.tid, AWAITS_USER_HALF, part.ends_in_kernel);
    if (is_needed && is_cached)
        kept->failed |=
            !id_map_put(&kept->referenced_keys[event->type->id == STACK_KERNEL_KEY], stack.key, 1);
    return is_needed;
}

enum stack_record_use kept_stacks_judge(struct kept_stacks *kept, const struct event *event)
{
    const struct event_type *type = event->type;
    struct raw_stack frames;
    bool is_needed;
    if (type->provider == PROVIDER_KERNEL_STACK)
        is_needed = needs_kernel_record(kept, event);
    else if (stack_comes_apart(kept->source, event) && decode_clr_stack(event, &frames))
        is_needed = swap_awaited(kept, event->tid, AWAITS_CLR_STACK, false);
    else if (type->provider == PROVIDER_EVENT_TRACING && type->id == EVENT_TRACING_USER_STACK)
        is_needed = swap_awaited(kept, event->tid, AWAITS_EXTENDED_USER_HALF, false);
    else
        return NOT_A_STACK_RECORD;
    return is_needed ? STACK_RECORD_NEEDED : STACK_RECORD_UNNEEDED;
}

void kept_stacks_add_event(struct kept_stacks *kept, const struct event *event, bool keeps_stack)
{
    if (!stack_comes_apart(kept->source, event) || describes_other_event(event->type))
        return;
    if (!kept->recent.ring && !recent_events_allocate(&kept->recent)) {
        kept->failed = true;
        return;
    }
    struct kernel_thread started;
    if (event->type->id == KERNEL_START && decode_kernel_thread(event, &started))
        id_map_remove(&kept->awaited_by_tid, started.tid); /* the id's last owner can be another process */
    if (is_clr_provider(event->type->provider))
        swap_awaited(kept, event->tid, AWAITS_CLR_STACK, keeps_stack);

    struct recent_event *slot = recent_event_at(&kept->recent, kept->recent.count);
    recent_event_describe(slot, event, kept->recent.count++);
    slot->wanted_by = keeps_stack;
    if (event->stack.count == 0)
        return;
    struct stack_part part = stack_part_of(kept->source, event->stack, event->pid, event->tid);
    give_part(kept, slot, &part);
    if (keeps_stack)
        swap_awaited(kept, event->tid, AWAITS_EXTENDED_USER_HALF, part.ends_in_kernel);
}

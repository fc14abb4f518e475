#include "decode/kernel_events.h"

#include "event/clock.h"

static bool is_lifetime_event(const struct event *event, enum provider provider)
{
    return event->type->provider == provider && event->type->id >= KERNEL_START &&
           event->type->id <= KERNEL_RUNDOWN_END;
}

static void skip_sid(struct cursor *in, unsigned pointer_size)
{
    /* Two pointers precede it. Four zero bytes stand for an absent one, but the pointers can be zero too. */
    struct cursor sid = *in;
    cursor_skip(&sid, 2 * pointer_size);
    bool is_present = cursor_u8(&sid) == 1; /* the revision */
    cursor_skip(&sid, 6 + 4U * cursor_u8(&sid));
    if (cursor_u32(in) != 0 || (is_present && cursor_ok(&sid)))
        *in = sid;
}

bool decode_kernel_process(const struct event *event, struct kernel_process *process)
{
    const struct event_type *type = event->type;
    if (!is_lifetime_event(event, PROVIDER_KERNEL_PROCESS) &&
        !(type->provider == PROVIDER_KERNEL_PROCESS && type->id == KERNEL_PROCESS_DEFUNCT))
        return false;
    struct cursor in = cursor_over(event->payload);
    uint64_t key = type->version >= 1 ? cursor_pointer(&in, event->pointer_size) : 0;
    process->key = type->version >= 2 ? key : 0; /* version 1 has the page directory there */
    process->pid = cursor_u32(&in);
    process->parent_pid = cursor_u32(&in);
    bool has_ids = cursor_ok(&in);
    cursor_skip(&in, type->version >= 1 ? 4 : 0); /* session */
    process->exit_code = type->version >= 1 ? (int32_t)cursor_u32(&in) : 0;
    process->has_exit_code = type->id == KERNEL_END && type->version >= 1 && cursor_ok(&in);
    cursor_skip(&in, type->version >= 3 ? event->pointer_size : 0); /* page directory */
    cursor_skip(&in, type->version >= 4 ? 4 : 0);                   /* flags */
    skip_sid(&in, event->pointer_size);
    process->image_name = cursor_stringz(&in);
    process->command_line = type->version >= 2 ? cursor_utf16z(&in) : (struct bytes){0};
    return has_ids;
}

bool decode_kernel_thread(const struct event *event, struct kernel_thread *thread)
{
    if (!is_lifetime_event(event, PROVIDER_KERNEL_THREAD))
        return false;
    struct cursor in = cursor_over(event->payload);
    uint32_t first = cursor_u32(&in);
    uint32_t second = cursor_u32(&in);
    *thread = event->type->version == 0 ? (struct kernel_thread){.pid = second, .tid = first}
                                        : (struct kernel_thread){.pid = first, .tid = second};
    bool has_ids = cursor_ok(&in);
    cursor_skip(&in, 7 * event->pointer_size + 8); /* stacks, addresses, tag, priorities, flags */
    struct bytes name = cursor_utf16z(&in);
    if (event->type->version >= 3 && cursor_ok(&in))
        thread->name = name;
    return has_ids;
}

bool decode_thread_naming(const struct event *event, struct kernel_thread *thread)
{
    if (event->type->provider != PROVIDER_KERNEL_THREAD || event->type->id != KERNEL_THREAD_SET_NAME)
        return false;
    struct cursor in = cursor_over(event->payload);
    thread->pid = cursor_u32(&in);
    thread->tid = cursor_u32(&in);
    thread->name = cursor_utf16z(&in);
    return cursor_ok(&in);
}

bool decode_kernel_image(const struct event *event, struct kernel_image *image)
{
    const struct event_type *type = event->type;
    if (!is_lifetime_event(event, PROVIDER_KERNEL_IMAGE) &&
        !(type->provider == PROVIDER_KERNEL_IMAGE && type->id == KERNEL_IMAGE_LOAD))
        return false;
    struct cursor in = cursor_over(event->payload);
    *image = (struct kernel_image){.base = cursor_pointer(&in, event->pointer_size)};
    image->size = cursor_pointer(&in, type->version >= 1 ? event->pointer_size : 4);
    image->pid = type->version >= 1 ? cursor_u32(&in) : event->pid;
    if (type->version >= 2) {
        image->checksum = cursor_u32(&in);
        image->timestamp = cursor_u32(&in);
        cursor_skip(&in, 4 + event->pointer_size + 16); /* signature, default base, reserved */
    }
    image->path = cursor_utf16z(&in);
    return cursor_ok(&in);
}

bool decode_image_identity(const struct event *event, struct image_identity *identity)
{
    uint32_t id = event->type->id;
    if (event->type->provider != PROVIDER_IMAGE_ID || (id != IMAGE_ID_BASICS && id != IMAGE_ID_PDB))
        return false;
    struct cursor in = cursor_over(event->payload);
    *identity = (struct image_identity){.base = cursor_pointer(&in, event->pointer_size), .pid = event->pid};
    if (id == IMAGE_ID_BASICS) {
        identity->size = (uint32_t)cursor_pointer(&in, event->pointer_size);
        cursor_skip(&in, 4); /* a process id that older writers leave 0 */
        identity->timestamp = cursor_u32(&in);
    } else {
        cursor_skip(&in, 4);
        identity->pdb_guid = cursor_bytes(&in, sizeof(struct guid));
        identity->pdb_age = cursor_u32(&in);
        identity->pdb_name = cursor_stringz(&in);
    }
    return cursor_ok(&in);
}

bool decode_kernel_sample(const struct event *event, struct kernel_sample *sample)
{
    if (event->type->provider != PROVIDER_KERNEL_PERF || event->type->id != PERF_SAMPLE)
        return false;
    struct cursor in = cursor_over(event->payload);
    sample->address = cursor_pointer(&in, event->pointer_size);
    sample->tid = cursor_u32(&in);
    sample->count = (uint32_t)max_u64(1, cursor_u16(&in));
    cursor_skip(&in, 1); /* flags */
    return cursor_ok(&in);
}

bool decode_kernel_stack(const struct event *event, struct kernel_stack *stack)
{
    uint32_t id = event->type->id;
    bool is_definition = is_stack_key_definition(event->type);
    if (!is_definition && id != STACK_WALK && id != STACK_KERNEL_KEY && id != STACK_USER_KEY)
        return false;
    struct cursor in = cursor_over(event->payload);
    *stack = (struct kernel_stack){0};
    if (!is_definition) {
        stack->owner_time = ticks_from_file(cursor_u64(&in));
        stack->pid = cursor_u32(&in);
        stack->tid = cursor_u32(&in);
    }
    if (id != STACK_WALK)
        stack->key = cursor_pointer(&in, event->pointer_size);
    if (id == STACK_WALK || is_definition)
        stack->frames = raw_stack_over(cursor_rest(&in), event->pointer_size);
    return cursor_ok(&in);
}

uint64_t decode_sample_interval_ns(const struct event *event)
{
    const struct event_type *type = event->type;
    if (type->provider != PROVIDER_KERNEL_PERF || type->id < PERF_SET_INTERVAL ||
        type->id > PERF_COLLECTION_END)
        return 0;
    struct cursor in = cursor_over(event->payload);
    bool is_timer = cursor_u32(&in) == 0; /* the other sources are hardware counters */
    return is_timer ? (uint64_t)cursor_u32(&in) * 100 : 0;
}

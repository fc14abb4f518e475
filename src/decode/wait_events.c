#include "decode/wait_events.h"

#include "decode/clr_activity.h"
#include "decode/clr_costs.h"
#include "decode/kernel_events.h"
#include "decode/kernel_io_events.h"
#include "event/clock.h"

enum {
    THREAD_READY = 50,
    READIED_BY_DPC = 1,
};

/* By the kernel's KWAIT_REASON. */
static enum wait_reason reason_of(uint8_t kernel_reason)
{
    static const uint8_t reasons[] = {[0] = WAIT_IO,
                                      [1] = WAIT_MEMORY,
                                      [2] = WAIT_MEMORY,
                                      [3] = WAIT_MEMORY,
                                      [4] = WAIT_SLEEP,
                                      [5] = WAIT_SUSPENDED,
                                      [6] = WAIT_HANDLE,
                                      [7] = WAIT_IO,
                                      [8] = WAIT_MEMORY,
                                      [9] = WAIT_MEMORY,
                                      [10] = WAIT_MEMORY,
                                      [11] = WAIT_SLEEP,
                                      [12] = WAIT_SUSPENDED,
                                      [13] = WAIT_INPUT,
                                      [15] = WAIT_FOR_WORK,
                                      [16] = WAIT_FOR_WORK,
                                      [17] = WAIT_OTHER_PROCESS,
                                      [18] = WAIT_MEMORY,
                                      [19] = WAIT_MEMORY,
                                      [21] = WAIT_HANDLE,
                                      [23] = WAIT_MEMORY,
                                      [27] = WAIT_KERNEL_LOCK,
                                      [28] = WAIT_KERNEL_LOCK,
                                      [29] = WAIT_KERNEL_LOCK,
                                      [34] = WAIT_KERNEL_LOCK,
                                      [35] = WAIT_KERNEL_LOCK,
                                      [36] = WAIT_KERNEL_LOCK,
                                      [37] = WAIT_HANDLE,
                                      [39] = WAIT_MEMORY};
    return kernel_reason < COUNT_OF(reasons) ? reasons[kernel_reason] : WAIT_UNKNOWN;
}

/* Every version begins alike. */
bool decode_thread_switch(const struct event *event, struct thread_switch *change)
{
    enum {
        READY = 1,
        RUNNING = 2,
        STANDBY = 3,
        DEFERRED_READY = 7
    };
    if (event->type->provider != PROVIDER_KERNEL_THREAD || event->type->id != KERNEL_CONTEXT_SWITCH)
        return false;
    struct cursor in = cursor_over(event->payload);
    change->new_tid = cursor_u32(&in);
    change->old_tid = cursor_u32(&in);
    bool has_threads = cursor_ok(&in);
    cursor_skip(&in, 4); /* priorities, and quantums or a sleep state */
    uint8_t reason = cursor_u8(&in);
    cursor_skip(&in, 1); /* wait mode, or flags */
    uint8_t state = cursor_u8(&in);
    /* The state decides: some reasons, such as a kernel lock, also come with a thread that can run. */
    change->old_is_ready = state == READY || state == RUNNING || state == STANDBY || state == DEFERRED_READY;
    change->old_reason = cursor_ok(&in) && !change->old_is_ready ? reason_of(reason) : WAIT_UNKNOWN;
    return has_threads;
}

bool decode_ready_thread(const struct event *event, struct ready_thread *ready)
{
    if (event->type->provider != PROVIDER_KERNEL_THREAD || event->type->id != THREAD_READY)
        return false;
    struct cursor in = cursor_over(event->payload);
    ready->tid = cursor_u32(&in);
    bool has_thread = cursor_ok(&in);
    cursor_skip(&in, 2); /* the reason and size of a priority boost */
    ready->is_by_interrupt = cursor_u8(&in) & READIED_BY_DPC;
    return has_thread;
}

bool decode_finished_transfer(const struct event *event, struct finished_transfer *transfer)
{
    enum provider provider = event->type->provider;
    struct kernel_io io;
    if ((provider != PROVIDER_KERNEL_DISK && provider != PROVIDER_KERNEL_MEMORY) ||
        !decode_kernel_io(event, &io) || io.step == IO_START)
        return false;
    *transfer = (struct finished_transfer){io.objects[OBJECT_FILE], io.request, NO_TID, io.fault_time,
                                           io.is_hard_fault};
    /* A disk event names its thread from version 3 on, in its last field. */
    size_t offset = io.is_hard_fault ? 16 + 2 * (size_t)event->pointer_size : event->payload.size - 4;
    if ((io.is_hard_fault || event->type->version >= 3) && offset + 4 <= event->payload.size)
        transfer->tid = load_u32(event->payload.data + offset);
    return true;
}

bool decode_runtime_wait(const struct event *event, struct runtime_wait_event *wait)
{
    uint32_t id = event->type->id;
    bool is_for_lock = id == CLR_CONTENTION_START || id == CLR_CONTENTION_STOP;
    if (event->type->provider != PROVIDER_CLR ||
        !(is_for_lock || id == CLR_HANDLE_WAIT_START || id == CLR_HANDLE_WAIT_STOP))
        return false;
    *wait = (struct runtime_wait_event){id == CLR_CONTENTION_START || id == CLR_HANDLE_WAIT_START,
                                        is_for_lock, 0};
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, 1 + 2 + 2 * (size_t)event->pointer_size); /* flags, runtime instance, lock, object */
    if (id == CLR_CONTENTION_START && event->type->version >= 2)
        wait->owner_tid = cursor_u64(&in);
    return true;
}

bool decode_universal_switch(const struct event *event, int64_t *ticks)
{
    if (event->type->provider != PROVIDER_UNIVERSAL_EVENTS || strcmp(event->type->name, "cswitch") != 0)
        return false;
    struct cursor in = cursor_over(event->payload);
    *ticks = ticks_from_file(cursor_varuint(&in));
    return cursor_ok(&in);
}

#include "collect/runtime_work.h"

#include "base/text.h"
#include "decode/clr_activity.h"
#include "decode/clr_costs.h"
#include "decode/kernel_sampler_events.h"

enum {
    RESTART_END = 3,
    SUSPEND_BEGIN = 9,
    FOR_GC = 1,
    FOR_GC_PREPARATION = 6,
};

void runtime_work_deinit(struct runtime_work *work)
{
    id_map_deinit(&work->collectors);
    id_map_deinit(&work->suspenders);
    id_map_deinit(&work->compilers);
    buffer_deinit(&work->addresses);
}

bool runtime_work_name_thread(struct runtime_work *work, uint64_t tid, struct bytes name)
{
    if (bytes_equal(name, ".NET BGC") || bytes_equal(name, ".NET Server GC"))
        return id_map_put(&work->collectors, tid, 0);
    id_map_remove(&work->collectors, tid);
    return true;
}

static bool follow_suspensions(struct runtime_work *work, const struct event *event)
{
    struct cursor in = cursor_over(event->payload);
    uint32_t reason = event->type->id == SUSPEND_BEGIN ? cursor_u32(&in) : 0;
    if (event->type->id == RESTART_END)
        id_map_remove(&work->suspenders, event->tid);
    return (reason != FOR_GC && reason != FOR_GC_PREPARATION) || id_map_put(&work->suspenders, event->tid, 0);
}

/* A compilation that fails has no event for its end, but throws. */
static bool follow_compilations(struct runtime_work *work, const struct event *event)
{
    if (event->type->id == CLR_METHOD_LOAD_VERBOSE || event->type->id == CLR_EXCEPTION_THROWN)
        id_map_remove(&work->compilers, event->tid);
    return event->type->id != CLR_JITTING_STARTED || id_map_put(&work->compilers, event->tid, 0);
}

bool runtime_work_label(struct runtime_work *work, const struct native_code *code, struct event *event)
{
    if (event->type->provider == PROVIDER_CLR)
        return follow_suspensions(work, event) &&
               (code->has_compiler_library || follow_compilations(work, event));
    if (event->type != &kernel_sample_type)
        return true;
    size_t native_count = 0;
    bool is_compiling = false;
    bool has_user_frame = false;
    for (; native_count < event->stack.count; native_count++) {
        uint64_t address = raw_stack_address(&event->stack, native_count);
        enum code_kind kind = native_code_kind(code, address - has_user_frame);
        if (kind == CODE_MANAGED || kind == CODE_NATIVEAOT)
            break;
        is_compiling |= kind == CODE_COMPILER;
        has_user_frame |= !is_kernel_address(address);
    }
    if (native_count == 0) /* it runs managed code, so the end of a compilation may have been lost */
        id_map_remove(&work->compilers, event->tid);
    is_compiling |= id_map_get(&work->compilers, event->tid) != NO_ID;
    bool is_collecting = id_map_get(&work->suspenders, event->tid) != NO_ID ||
                         id_map_get(&work->collectors, event->tid) != NO_ID;
    if (!has_user_frame || !(is_collecting || is_compiling))
        return true;
    struct bytes old = raw_stack_bytes(&event->stack);
    size_t inner = native_count * sizeof(uint64_t);
    work->addresses.size = 0;
    buffer_append(&work->addresses, old.data, inner);
    buffer_integer(&work->addresses, is_collecting ? FRAME_OF_COLLECTING : FRAME_OF_COMPILING,
                   sizeof(uint64_t));
    buffer_append(&work->addresses, old.data + inner, old.size - inner);
    event->stack = raw_stack_over(buffer_bytes(&work->addresses), sizeof(uint64_t));
    return !work->addresses.failed;
}

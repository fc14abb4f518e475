#include "decode/task_events.h"

#include "base/text.h"

enum {
    TASK_SCHEDULED_ID = 7,
    TASK_STARTED_ID = 8,
    TASK_COMPLETED_ID = 9,
    WAIT_BEGIN_ID = 10,
    WAIT_END_ID = 11,
    CONTINUATION_COMPLETE_ID = 13,
    OPERATION_BEGIN_ID = 14,
    OPERATION_END_ID = 15,
    WORK_BEGIN_ID = 17,
    WORK_END_ID = 18,
};

enum {
    WAIT_IS_ASYNC = 2,
    WORK_IS_EXECUTION = 2,
    OPTION_CONTINUATION = 0x200,
};

bool is_of_tasks(const struct event_type *type)
{
    static const struct guid guid = GUID(0x2e5dba47, 0xa3d2, 0x4d16, 0x8ee0, 0x6671ffdcd7b5);
    return type->provider == PROVIDER_OTHER &&
           (memcmp(&type->guid, &guid, sizeof guid) == 0 ||
            (type->provider_name &&
             strcmp(type->provider_name, "System.Threading.Tasks.TplEventSource") == 0));
}

static enum task_kind kind_of(struct bytes operation)
{
    if (utf16_starts_with(operation, "Async: "))
        return TASK_OF_ASYNC_METHOD;
    if (utf16_starts_with(operation, "Task.ContinueWith"))
        return TASK_OF_CONTINUATION;
    return utf16_starts_with(operation, "Task.When") || utf16_starts_with(operation, "Task.Unwrap")
               ? TASK_OF_TASKS
               : TASK_OF_OTHER_KIND;
}

bool decode_task_event(const struct event *event, struct task_event *decoded)
{
    uint32_t id = event->type->id;
    if (id < TASK_SCHEDULED_ID || id > WORK_END_ID || !is_of_tasks(event->type))
        return false;
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, id <= WAIT_END_ID ? 8 : 0); /* the current scheduler and task */
    *decoded = (struct task_event){.task = id == WORK_END_ID ? 0 : cursor_u32(&in)};
    switch (id) {
    case OPERATION_BEGIN_ID:
        decoded->operation = cursor_utf16z(&in);
        decoded->kind = kind_of(decoded->operation);
        decoded->step = TASK_CREATED;
        break;
    case TASK_SCHEDULED_ID:
        decoded->step = TASK_CREATED;
        cursor_skip(&in, 4); /* the creating task */
        decoded->kind = cursor_u32(&in) & OPTION_CONTINUATION ? TASK_OF_DUE_CONTINUATION : TASK_OF_OTHER_KIND;
        break;
    case TASK_STARTED_ID:
        decoded->step = TASK_RUNS;
        break;
    case WORK_BEGIN_ID:
    case WORK_END_ID:
        decoded->step = id == WORK_BEGIN_ID ? TASK_RUNS : TASK_LEAVES_THREAD;
        return cursor_u32(&in) == WORK_IS_EXECUTION;
    case TASK_COMPLETED_ID:
    case OPERATION_END_ID:
        decoded->step = TASK_COMPLETED;
        break;
    case WAIT_BEGIN_ID:
        decoded->step = AWAIT_BEGINS;
        if (cursor_u32(&in) != WAIT_IS_ASYNC)
            return false;
        decoded->awaiting = cursor_u32(&in); /* which .NET Framework 4.5 lacks */
        return true;
    case WAIT_END_ID:
        decoded->step = AWAIT_ENDS;
        break;
    case CONTINUATION_COMPLETE_ID:
        decoded->step = AWAIT_RETURNS;
        break;
    default:
        return false;
    }
    return cursor_ok(&in);
}

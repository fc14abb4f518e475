#include "decode/request_events.h"

#include "base/text.h"
#include "decode/task_events.h"

enum {
    REQUEST_START_ID = 3,
    REQUEST_STOP_ID = 4,
};

enum {
    OPERATION_BEGIN_ID = 14,
    WORK_END_ID = 18,
    SET_ACTIVITY_ID = 25,
};

static bool is_of_hosting(const struct event_type *type)
{
    static const struct guid guid = GUID(0x9ded64a4, 0x414c, 0x5251, 0xdcf7, 0x1e4e20c15e70);
    return type->provider_name ? strcmp(type->provider_name, "Microsoft.AspNetCore.Hosting") == 0
                               : memcmp(&type->guid, &guid, sizeof guid) == 0;
}

/* Only these task events tell when a task leaves its thread. */
static bool decode_work(const struct event *event, struct request_event *decoded)
{
    struct task_event task;
    if (event->type->id < OPERATION_BEGIN_ID || event->type->id > WORK_END_ID ||
        !decode_task_event(event, &task))
        return false;
    decoded->task = task.task;
    decoded->step = task.step == TASK_CREATED     ? WORK_IS_CREATED
                    : task.step == TASK_RUNS      ? WORK_RUNS
                    : task.step == TASK_COMPLETED ? WORK_COMPLETES
                                                  : WORK_LEAVES_THREAD;
    decoded->is_of_server = utf16_starts_with(task.operation, "Async: <ProcessRequests>") ||
                            utf16_starts_with(task.operation, "Async: <HandleRequest>");
    return true;
}

bool decode_request_event(const struct event *event, struct request_event *decoded)
{
    const struct event_type *type = event->type;
    if (type->provider != PROVIDER_OTHER)
        return false;
    *decoded = (struct request_event){0};
    struct cursor in = cursor_over(event->payload);
    if (type->id == SET_ACTIVITY_ID && is_of_tasks(type)) {
        decoded->step = ACTIVITY_IS_SET;
        cursor_guid(&in, &decoded->activity);
    } else if (type->id == REQUEST_START_ID && is_of_hosting(type)) {
        decoded->step = REQUEST_STARTS;
        decoded->method = cursor_utf16z(&in);
        decoded->path = cursor_utf16z(&in);
    } else if (type->id == REQUEST_STOP_ID && is_of_hosting(type)) {
        decoded->step = REQUEST_STOPS;
    } else {
        return decode_work(event, decoded);
    }
    return cursor_ok(&in);
}

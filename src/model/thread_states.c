#include "model/thread_states.h"

static const struct {
    const char *key;
    const char *text;
    const char *activity;
} reasons[WAIT_REASON_COUNT] = {
    [WAIT_UNKNOWN] = {"unknown", "unknown reason", "waiting"},
    [WAIT_NOT_RECORDED] = {"not_recorded", "switches missing",
                           "in an unknown state, since switches are missing"},
    [WAIT_FOR_WORK] = {"idle", "idle", "idle"},
    [WAIT_SLEEP] = {"sleep", "sleep", "sleeping"},
    [WAIT_LOCK] = {"lock", "lock", "waiting for a lock"},
    [WAIT_HANDLE] = {"event", "event", "waiting for an event"},
    [WAIT_TASK] = {"task", "task", "waiting for a task"},
    [WAIT_THREAD] = {"join", "another thread's end", "waiting for a thread to end"},
    [WAIT_DISK] = {"disk", "disk", "waiting for the disk"},
    [WAIT_HARD_FAULT] = {"hard_fault", "hard fault", "waiting for a hard fault"},
    [WAIT_IO] = {"io", "I/O", "waiting for I/O"},
    [WAIT_NETWORK] = {"network", "network", "waiting for the network"},
    [WAIT_INPUT] = {"input", "user input", "waiting for input"},
    [WAIT_OTHER_PROCESS] = {"other_process", "another process", "waiting for another process"},
    [WAIT_KERNEL_LOCK] = {"kernel_lock", "kernel lock", "waiting for a kernel lock"},
    [WAIT_MEMORY] = {"memory", "paging", "waiting for memory"},
    [WAIT_SUSPENDED] = {"suspended", "suspended", "suspended"},
    [WAIT_IN_NATIVE_CODE] = {"native", "a native call", "standing still in native code"},
    [WAIT_PAUSED] = {"paused", "paused", "paused amid its work"},
};

const char *wait_reason_text(enum wait_reason reason)
{
    return reasons[reason].text;
}

const char *wait_reason_activity(enum wait_reason reason)
{
    return reasons[reason].activity;
}

const char *wait_reason_key(enum wait_reason reason)
{
    return reasons[reason].key;
}

const char *thread_state_key(enum thread_state state)
{
    static const char *const keys[STATE_COUNT] = {"running", "ready", "blocked"};
    return keys[state];
}

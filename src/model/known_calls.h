/* The methods and thread names of .NET that say what a thread is doing. */
#ifndef JITSTACK_MODEL_KNOWN_CALLS_H
#define JITSTACK_MODEL_KNOWN_CALLS_H

#include "model/thread_states.h"

enum {
    CALL_BLOCKS = 1,           /* a thread that stops in it is blocked */
    CALL_IS_NATIVE = 2,        /* it only calls native code, which may or may not block */
    CALL_RUNS_WORK = 4,        /* its callees are a work item of the thread pool */
    CALL_KEEPS_BUSY = 8,       /* however long it takes, it does not wait */
    CALL_IS_HELPER = 16,       /* the compiler or the runtime put it there; it is no place of the program's */
    CALL_TELLS_OWNER = 32,     /* the contention events say who holds its lock */
    CALL_IS_RESUMED = 1 << 10, /* the body of an async method or an iterator */
    CALL_IS_RUNTIME = 1 << 14, /* its native code, whose calls of libc say nothing of the program */
    CALL_IS_LIBC = 1 << 15,
};

struct known_call {
    enum wait_reason reason; /* of the waits in it and in its callees */
    unsigned flags;
};

/* For a frame's name, "module!Type.Method(arguments)". Zeroed if it is nothing special. */
struct known_call known_call_of(const char *name);

enum thread_role {
    THREAD_OF_ANYONE,
    THREAD_OF_RUNTIME, /* it runs none of the program's code */
    THREAD_FINALIZER,
};

/* For a thread's name. */
enum thread_role known_thread_of(const char *name);

#endif

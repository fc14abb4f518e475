/* A frame's name as a C# programmer writes it. Generated classes and methods are put under the method that
 * they came from, and what is not understood stays as it is. */
#ifndef JITSTACK_MODEL_CSHARP_NAME_H
#define JITSTACK_MODEL_CSHARP_NAME_H

#include "base/buffer.h"

/* What a name can do without. */
enum name_part {
    NAME_NAMESPACE = 1 << 0,
    NAME_ARGUMENTS = 1 << 1,
    NAME_GENERICS = 1 << 2,
    NAME_NUMBERS = 1 << 3, /* that the compiler gives to lambdas, local functions and state machines */
    NAME_MODULE = 1 << 4,
    NAME_ARGUMENT_NAMESPACES = 1 << 5,
    NAME_OUTER_CLASSES = 1 << 6,
    NAME_PARENTHESES = 1 << 7, /* "(...)" in place of the arguments */
    NAME_SHORT = NAME_OUTER_CLASSES | NAME_PARENTHESES,
    NAME_USUAL = NAME_SHORT | NAME_NAMESPACE | NAME_ARGUMENTS | NAME_GENERICS,
    NAME_EVERY_PART = (1 << 8) - 1,
};

/* The compiler names the bodies of async methods and of iterators alike. */
enum state_machine {
    STATE_MACHINE_UNKNOWN,
    STATE_MACHINE_ASYNC,
    STATE_MACHINE_ITERATOR,
};

struct method_name {
    const char *frame_name;
    enum state_machine state_machine;
    const char *starter; /* the frame name of the method that starts this state machine, or NULL */
};

/* Appends the name, not escaped. Gives the size of its end that is not the method: " async", " [a.cs:7]". */
size_t write_csharp_name(struct buffer *out, struct method_name name, unsigned parts);

/* Whether it is the MoveNext of an async method or an iterator. */
bool is_state_machine(const char *frame_name);

#endif

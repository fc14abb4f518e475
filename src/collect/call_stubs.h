/* Knows the runtime's x86-64 stubs between a caller and a method by their code. No event tells of them. */
#ifndef JITSTACK_COLLECT_CALL_STUBS_H
#define JITSTACK_COLLECT_CALL_STUBS_H

#include "base/base.h"

enum {
    STUB_REACH = 112 /* on either side of an address, which is more than the longest stub */
};

/* `code` surrounds the offset, within its page. Stubs have pages to themselves, so a neighbour tells too. */
bool is_among_call_stubs(struct bytes code, size_t offset);

#endif

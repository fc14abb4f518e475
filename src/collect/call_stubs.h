/* Knows the runtime's x86-64 stubs by their code. No event tells of them. */
#ifndef JITSTACK_COLLECT_CALL_STUBS_H
#define JITSTACK_COLLECT_CALL_STUBS_H

#include "base/base.h"

enum {
    STUB_REACH_BEFORE = 1040, /* a block of stubs, and two words */
    STUB_REACH_AFTER = 112,   /* the longest stub */
};

enum stub_kind {
    STUB_NONE,
    STUB_OF_CALL, /* between a caller and a method or helper */
    STUB_OF_WRITE_BARRIER,
};

/* `code` lies at the address `start`, and surrounds `address` as far as it can be read. */
enum stub_kind stub_at(struct bytes code, uint64_t start, uint64_t address);

#endif

/* How to get from the registers at one address of x86-64 code to those of its caller. */
#ifndef JITSTACK_UNWIND_FRAME_RULE_H
#define JITSTACK_UNWIND_FRAME_RULE_H

#include "base/base.h"

/* In DWARF's numbering. */
enum {
    REGISTER_BX = 3,
    REGISTER_BP = 6,
    REGISTER_SP = 7,
    REGISTER_R11 = 11,
    REGISTER_R12 = 12,
    REGISTER_COUNT = 16,
    FRAME_END = REGISTER_COUNT, /* as a base: the caller's stack pointer, which DWARF calls the CFA */
    NO_REGISTER,

    KEPT_REGISTER_COUNT = 6 /* that a function must give back unchanged */
};

/* The frame pointer is the first. */
static inline uint8_t kept_register(size_t index)
{
    return (uint8_t)(index == 0 ? REGISTER_BP : index == 1 ? REGISTER_BX : REGISTER_R12 + index - 2);
}

/* base + offset, or the word in memory there. A zeroed one is unknown. */
struct formula {
    bool is_known;
    bool is_loaded;
    uint8_t base;
    int32_t offset;
};

static inline struct formula formula_sum(unsigned base, int64_t offset)
{
    if (base >= NO_REGISTER || offset < INT32_MIN || offset > INT32_MAX)
        return (struct formula){0};
    return (struct formula){.is_known = true, .base = (uint8_t)base, .offset = (int32_t)offset};
}

static inline bool formula_is_sum(struct formula formula)
{
    return formula.is_known && !formula.is_loaded;
}

static inline struct formula formula_plus(struct formula formula, int64_t addend)
{
    if (addend == 0)
        return formula;
    if (!formula_is_sum(formula) || addend < INT32_MIN || addend > INT32_MAX)
        return (struct formula){0};
    return formula_sum(formula.base, formula.offset + addend);
}

static inline struct formula formula_load(struct formula address)
{
    if (!formula_is_sum(address))
        return (struct formula){0};
    address.is_loaded = true;
    return address;
}

static inline bool formula_equal(struct formula a, struct formula b)
{
    return a.is_known && b.is_known && a.is_loaded == b.is_loaded && a.base == b.base && a.offset == b.offset;
}

/* A zeroed rule unwinds nothing. */
struct frame_rule {
    struct formula end;
    int32_t end_addend; /* added after the load, if `end` has one */
    struct formula return_address;
    struct formula kept[KEPT_REGISTER_COUNT];
    bool is_outermost;
    bool is_signal_frame; /* its "caller" was interrupted, and is not at a return address */
};

/* For a frame that ends with its return address, and of which only the frame pointer is followed. */
static inline struct frame_rule frame_rule_of(struct formula end, struct formula frame_pointer)
{
    return (struct frame_rule){
        .end = end, .return_address = formula_load(formula_sum(FRAME_END, -8)), .kept = {frame_pointer}};
}

static inline struct frame_rule frame_pointer_rule(void)
{
    return frame_rule_of(formula_sum(REGISTER_BP, 16), formula_load(formula_sum(FRAME_END, -16)));
}

#endif

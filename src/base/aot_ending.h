/* Marks the symbol of a method in a NativeAOT program. It stands where a runtime's perf map has the tier, and
 * recordings keep it, so that they tell managed code from native code without the program's file. */
#ifndef JITSTACK_BASE_AOT_ENDING_H
#define JITSTACK_BASE_AOT_ENDING_H

#include "base/base.h"

#include <string.h>

#define AOT_ENDING "[NativeAOT]"
/* In a program whose compiler kept only one of each set of methods with identical code. */
#define AOT_FOLDED_ENDING "[NativeAOT, folded]"

static inline bool has_ending(struct bytes name, const char *ending)
{
    size_t size = strlen(ending);
    return name.size >= size && memcmp(name.data + name.size - size, ending, size) == 0;
}

/* 0 if it has neither. */
static inline size_t aot_ending_size(struct bytes name)
{
    return has_ending(name, AOT_ENDING)          ? strlen(AOT_ENDING)
           : has_ending(name, AOT_FOLDED_ENDING) ? strlen(AOT_FOLDED_ENDING)
                                                 : 0;
}

static inline bool has_aot_ending(struct bytes name)
{
    return aot_ending_size(name) > 0;
}

#endif

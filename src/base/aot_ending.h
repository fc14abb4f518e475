/* Marks the symbol of a method in a NativeAOT program. It stands where a runtime's perf map has the tier, and
 * recordings keep it, so that they tell managed code from native code without the program's file. */
#ifndef JITSTACK_BASE_AOT_ENDING_H
#define JITSTACK_BASE_AOT_ENDING_H

#include "base/base.h"

#include <string.h>

#define AOT_ENDING "[NativeAOT]"

static inline bool has_aot_ending(struct bytes name)
{
    size_t size = strlen(AOT_ENDING);
    return name.size >= size && memcmp(name.data + name.size - size, AOT_ENDING, size) == 0;
}

#endif

/* The one binary search. */
#ifndef JITSTACK_BASE_SEARCH_H
#define JITSTACK_BASE_SEARCH_H

#include "base/base.h"

/* Sets `result` to the number of items at the start of a sorted sequence for which `condition` holds. The
 * condition names the item's place by `index`. It is a macro so that it serves arrays, rings and tables in
 * files alike, and it has no branch, which would be mispredicted half of the time. */
#define COUNT_LEADING(result, count, index, condition) \
    do { \
        size_t below_ = 0; \
        for (size_t left_ = (size_t)(count); left_ > 0; left_ /= 2) { \
            size_t index = below_ + left_ / 2; /* NOLINT(bugprone-macro-parentheses) */ \
            below_ += (size_t)(condition) * (left_ - left_ / 2); \
        } \
        (result) = below_; \
    } while (0)

#endif

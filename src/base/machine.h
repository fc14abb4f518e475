/* Instructions and hints that C17 has no words for. */
#ifndef JITSTACK_BASE_MACHINE_H
#define JITSTACK_BASE_MACHINE_H

#include <stddef.h>
#include <stdint.h>

enum {
    CACHE_LINE = 64
};

#ifdef __GNUC__
/* The address need not be valid. */
#define prefetch(address, offset) __builtin_prefetch((const char *)(address) + (offset))
#define NOT_INLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define leading_zeros(bits) ((unsigned)__builtin_clzll(bits)) /* these two are not for 0 */
#define trailing_zeros(bits) ((unsigned)__builtin_ctzll(bits))
#else
#define prefetch(address, offset) ((void)0)
#define NOT_INLINE
#define ALWAYS_INLINE inline

static inline unsigned leading_zeros(uint64_t bits)
{
    unsigned count = 0;
    for (; !(bits >> 63); bits <<= 1)
        count++;
    return count;
}

static inline unsigned trailing_zeros(uint64_t bits)
{
    return 63 - leading_zeros(bits & (0 - bits));
}
#endif

/* `size` is not 0. */
static ALWAYS_INLINE void prefetch_range(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += CACHE_LINE)
        prefetch(start, at);
    prefetch(start, size - 1);
}

static inline unsigned bit_width(uint64_t number)
{
    return number ? 64 - leading_zeros(number) : 0;
}

/* For memory that is filled or read from front to back, `step` bytes at a time. The processor loses track of
 * many slow streams, and would wait for each cache line. */
static inline void prefetch_stream(const void *position, size_t step)
{
    enum {
        DISTANCE = 1024
    };
    for (size_t at = 0; at < step && at < DISTANCE; at += CACHE_LINE)
        prefetch(position, DISTANCE + at);
}

#endif

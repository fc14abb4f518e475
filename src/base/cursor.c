#include "base/cursor.h"

#include "base/machine.h"

#ifdef __SSE2__
#include <emmintrin.h>

enum {
    STEP = 32
};

/* A bit for each UTF-16 unit of one step. */
static inline unsigned find_nuls(const uint8_t *at)
{
    __m128i low = _mm_cmpeq_epi16(_mm_loadu_si128((const void *)at), _mm_setzero_si128());
    __m128i high = _mm_cmpeq_epi16(_mm_loadu_si128((const void *)(at + STEP / 2)), _mm_setzero_si128());
    return (unsigned)_mm_movemask_epi8(_mm_packs_epi16(low, high));
}
#endif

struct bytes cursor_utf16z(struct cursor *in)
{
    size_t size = 0;
    size_t left = cursor_left(in);
#ifdef __SSE2__ /* a rundown is mostly names */
    for (; left >= STEP && size + 2 <= left; size += STEP) {
        size = (size_t)min_u64(size, left - left % 2 - STEP); /* the last step overlaps the one before */
        unsigned nuls = find_nuls(in->at + size);
        if (nuls) {
            size += 2 * trailing_zeros(nuls);
            break;
        }
    }
#endif
    while (size + 2 <= left && load_u16(in->at + size) != 0)
        size += 2;
    struct bytes text = cursor_bytes(in, size);
    cursor_skip(in, 2);
    return text;
}

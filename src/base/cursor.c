#include "base/cursor.h"

#include "base/machine.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

struct bytes cursor_utf16z(struct cursor *in)
{
    size_t size = 0;
    size_t left = cursor_left(in);
#ifdef __SSE2__ /* a rundown is mostly names */
    for (; size + 16 <= left; size += 16) {
        __m128i eight = _mm_loadu_si128((const void *)(in->at + size));
        unsigned nuls = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi16(eight, _mm_setzero_si128()));
        if (nuls) {
            size += trailing_zeros(nuls);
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

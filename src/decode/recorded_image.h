/* The event in which `jitstack collect` notes where a ReadyToRun image is loaded. The runtime has none. */
#ifndef JITSTACK_DECODE_RECORDED_IMAGE_H
#define JITSTACK_DECODE_RECORDED_IMAGE_H

#include "base/buffer.h"
#include "event/event.h"

struct recorded_image {
    uint64_t base;
    uint32_t size;
    uint32_t timestamp;
    const uint8_t *r2rmap_signature; /* 16 bytes, zero if the image has none */
    struct bytes path;               /* UTF-16 */
};

/* False for any other event, and for a short one. */
bool decode_recorded_image(const struct event *event, struct recorded_image *image);
void encode_recorded_image(const struct recorded_image *image, struct buffer *out);

#endif

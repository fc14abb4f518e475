#include "decode/recorded_image.h"

bool decode_recorded_image(const struct event *event, struct recorded_image *image)
{
    if (event->type->provider != PROVIDER_JITSTACK || event->type->id != JITSTACK_IMAGE)
        return false;
    struct cursor in = cursor_over(event->payload);
    image->base = cursor_u64(&in);
    image->size = cursor_u32(&in);
    image->timestamp = cursor_u32(&in);
    image->r2rmap_signature = cursor_bytes(&in, sizeof(struct guid)).data;
    image->path = cursor_utf16z(&in);
    return cursor_ok(&in);
}

void encode_recorded_image(const struct recorded_image *image, struct buffer *out)
{
    buffer_integer(out, image->base, 8);
    buffer_integer(out, image->size, 4);
    buffer_integer(out, image->timestamp, 4);
    buffer_append(out, image->r2rmap_signature, sizeof(struct guid));
    buffer_append(out, image->path.data, image->path.size);
    buffer_integer(out, 0, 2);
}

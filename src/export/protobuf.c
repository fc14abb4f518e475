#include "export/protobuf.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_COUNTED = 2,
};

void protobuf_integer(struct buffer *out, unsigned field, uint64_t value)
{
    if (value == 0)
        return;
    buffer_varuint(out, field << 3 | WIRE_VARINT);
    buffer_varuint(out, value);
}

void protobuf_bytes(struct buffer *out, unsigned field, struct bytes bytes)
{
    buffer_varuint(out, field << 3 | WIRE_COUNTED);
    buffer_varuint(out, bytes.size);
    buffer_append(out, bytes.data, bytes.size);
}

void protobuf_nest(struct buffer *out, unsigned field, struct buffer *content)
{
    out->failed |= content->failed;
    protobuf_bytes(out, field, buffer_bytes(content));
    content->size = 0;
}

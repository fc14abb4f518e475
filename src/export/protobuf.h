/* The wire format of Protocol Buffers, as far as pprof needs it. */
#ifndef JITSTACK_EXPORT_PROTOBUF_H
#define JITSTACK_EXPORT_PROTOBUF_H

#include "base/buffer.h"

/* Writes nothing for 0, which is every field's default. */
void protobuf_integer(struct buffer *out, unsigned field, uint64_t value);
void protobuf_bytes(struct buffer *out, unsigned field, struct bytes bytes);

/* Moves a message or a packed field into `out`, and leaves `content` empty for the next one. */
void protobuf_nest(struct buffer *out, unsigned field, struct buffer *content);

#endif

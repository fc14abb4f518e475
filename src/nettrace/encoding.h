/* The bytes of a nettrace's header, block frames and rows, in format 4 or 6. */
#ifndef JITSTACK_NETTRACE_ENCODING_H
#define JITSTACK_NETTRACE_ENCODING_H

#include "base/buffer.h"
#include "event/reader.h"
#include "nettrace/row.h"

/* The date and the ticks at which a file starts. */
void nettrace_encode_start(struct buffer *out, const struct trace_clock *clock);
/* Format 4 only: the header of format 6 has keys that must be copied. */
void nettrace_encode_header(struct buffer *out, const struct trace_header *header);
/* `position` is the offset in the file at which `out` begins. The block's content is `head` and then `rest`.
 */
void nettrace_encode_block(struct buffer *out, uint64_t position, uint32_t version, enum block_kind kind,
                           struct bytes head, struct bytes rest);
void nettrace_encode_end(struct buffer *out, uint32_t version);
/* Writes what differs from `previous`, which becomes this row. */
void nettrace_encode_row(struct buffer *out, uint32_t version, struct nettrace_row *previous,
                         const struct nettrace_row *row);
/* A metadata record without its leading id, for a type that has none. Its names must be ASCII. */
void nettrace_encode_definition(struct buffer *out, uint32_t version, const struct event_type *type);

#endif

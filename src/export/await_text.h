/* Awaits by their chains of async methods, and by their sites. */
#ifndef JITSTACK_EXPORT_AWAIT_TEXT_H
#define JITSTACK_EXPORT_AWAIT_TEXT_H

#include "export/state_text.h"

/* These take the program's own async methods only. The first writes where they were suspended longest. */
void write_leading_awaits(struct state_writer *writer);
/* Oldest first, and at most `limit` chains. */
void write_pending_awaits(struct state_writer *writer, size_t limit);
void write_pending_awaits_json(struct state_writer *writer, struct json *json);

/* How often each await in the code suspended, and for how long, with what is nested in it. */
bool write_await_sites(struct buffer *out, const struct profile *profile, size_t limit,
                       struct text_style style);
bool write_await_sites_json(struct json *json, const struct profile *profile, size_t limit);

#endif

/* The processes that can be recorded, and the profiles to record them with. */
#ifndef JITSTACK_EXPORT_COLLECT_LISTS_H
#define JITSTACK_EXPORT_COLLECT_LISTS_H

#include "base/buffer.h"
#include "base/error.h"

bool write_process_list(struct buffer *out, bool as_json, struct error *error);
bool write_collect_profile_list(struct buffer *out, bool as_json, struct error *error);

#endif

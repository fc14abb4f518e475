/* Names for new files that replace nothing: STEM.EXTENSION, or else STEM_2.EXTENSION and so on. */
#ifndef JITSTACK_COLLECT_NUMBERED_PATH_H
#define JITSTACK_COLLECT_NUMBERED_PATH_H

#include "base/buffer.h"

/* The path without its extension. */
void append_path_stem(struct buffer *out, const char *path);
/* "_DATE_TIME", in local time. */
void append_time_stamp(struct buffer *out);
/* These two set `path` to the first free name, or on failure, with errno, to the last that they tried. This
 * one creates an empty file there. */
bool claim_numbered_path(struct buffer *path, const char *stem, const char *extension);
bool rename_to_numbered_path(const char *from, struct buffer *path, const char *stem, const char *extension);

#endif

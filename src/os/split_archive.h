/* Recognizes the parts of an archive that was split over several files. None can be read alone. */
#ifndef JITSTACK_OS_SPLIT_ARCHIVE_H
#define JITSTACK_OS_SPLIT_ARCHIVE_H

#include "os/source.h"

/* Such as x.z01, x.zip.001 or x.7z.002. */
bool is_split_part_name(const char *name);
/* By its name, or for the first and last part of a zip also by its content. */
bool is_split_part(const struct source *file);
/* Says what the file is, and how to join the parts. Returns false. */
bool refuse_split_part(const struct source *file, struct error *error);

#endif

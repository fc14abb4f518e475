/* Reads the resources of a Visual Studio .diagsession that is a compound file. The other form is a zip.
 *
 * A resource is a stream of groups. A group has its unpacked and its stored size, and then chunks of up to
 * 64 KiB. A chunk has the CRC-32 and the size of its unpacked bytes, the same of its stored ones, and then
 * those, which are compressed unless the sizes are equal. All numbers have 32 bits. */
#ifndef JITSTACK_OS_DIAGSESSION_H
#define JITSTACK_OS_DIAGSESSION_H

#include "os/source.h"

struct diagsession;

struct diagsession *diagsession_create(const struct source *source);
void diagsession_destroy(struct diagsession *session);

/* False after the last. A stream that does not start as a resource is given as it is. */
bool diagsession_next_resource(struct diagsession *session);
/* Gives fewer bytes than wanted only at the resource's end. */
size_t diagsession_read(struct diagsession *session, uint8_t *out, size_t wanted);
/* How many of the file's bytes have been read. */
uint64_t diagsession_position(const struct diagsession *session);
/* Why the resource ended early or, after the last, why there may be more; or NULL. */
const char *diagsession_failure(const struct diagsession *session);

#endif

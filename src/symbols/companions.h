/* The files that a DLL cannot be read without: the assemblies whose code an image holds, and the composite
 * image that holds a component's. MVIDs tie them together. */
#ifndef JITSTACK_SYMBOLS_COMPANIONS_H
#define JITSTACK_SYMBOLS_COMPANIONS_H

#include "symbols/binaries.h"

/* For `struct r2r_siblings`, with the binary as the context. */
const struct pe *open_sibling(void *context, const char *assembly_name, struct bytes mvid);

/* The binary itself, unless it is a component whose composite image is at hand. */
struct binary *binary_with_code(struct binary *binary);

/* False for a composite image that was compiled from another build of a module than the process had. */
bool components_agree(struct binary *binary, uint32_t process);

#endif

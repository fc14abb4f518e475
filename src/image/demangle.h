/* Makes the C++ names of ELF files readable. This is no library call, because Windows' toolchain for C has no
 * demangler, and those of GCC and LLVM take no limit: a short name can ask them for gigabytes. */
#ifndef JITSTACK_IMAGE_DEMANGLE_H
#define JITSTACK_IMAGE_DEMANGLE_H

#include "base/buffer.h"

/* Appends "WKS::gc_heap::mark_phase" for "_ZN3WKS7gc_heap10mark_phaseEi": with template arguments, without
 * parameters. Any other name stays as it is, as does one that is too long or has an expression in it. */
void demangle(struct bytes name, struct buffer *out);

#endif

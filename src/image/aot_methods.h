/* The methods of a NativeAOT program, by the tables from which it makes its own stack traces. These are in a
 * stripped program too, and have the true names, which its symbols have lost: "A.B_c" and "A_B.c" both become
 * "A_B_c" there. */
#ifndef JITSTACK_IMAGE_AOT_METHODS_H
#define JITSTACK_IMAGE_AOT_METHODS_H

#include "image/elf_symbols.h"

struct aot_methods;

/* `elf` must outlive them. A damaged table is left out, so NULL means that memory ran out. */
struct aot_methods *aot_methods_create(const struct elf *elf);
void aot_methods_destroy(struct aot_methods *methods);

/* Whether the compiler kept only one of each set of methods with identical code. It leaves no record of the
 * others, so any method may then stand for several. */
bool aot_methods_are_folded(const struct aot_methods *methods);

/* The method whose code or exception handlers hold the address. `found` gets all but its name, which
 * replaces the buffer's content, and is empty for a method that the tables leave out. */
bool aot_methods_find(struct aot_methods *methods, uint64_t address, struct buffer *name,
                      struct native_symbol *found);

#endif

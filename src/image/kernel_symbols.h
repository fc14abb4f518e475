/* The functions of a running Linux kernel, from the text of /proc/kallsyms. */
#ifndef JITSTACK_IMAGE_KERNEL_SYMBOLS_H
#define JITSTACK_IMAGE_KERNEL_SYMBOLS_H

#include "image/elf_symbols.h"

struct kernel_symbols;

/* The table is empty if the file cannot be read or hides its addresses. NULL means that memory ran out. It
 * takes about 5 MB, and the kernel needs some 0.1 s to write the file. */
struct kernel_symbols *kernel_symbols_read(const char *path);
void kernel_symbols_destroy(struct kernel_symbols *symbols);

bool kernel_symbols_are_empty(const struct kernel_symbols *symbols);

/* The file gives no sizes, so a function ends at the next symbol. Its name lasts as long as the table. */
struct native_symbol kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address);

/* Only the kernel's own code, which is the same at each boot. This and the start count from `_text`. */
struct native_symbol kernel_symbols_find_built_in(const struct kernel_symbols *symbols, uint64_t distance);

/* From /sys/kernel/notes; empty if that cannot be read. */
struct build_id kernel_build_id(const char *path);

#endif

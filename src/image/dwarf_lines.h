/* Source lines from an ELF file's .debug_line, in DWARF 2 to 5. */
#ifndef JITSTACK_IMAGE_DWARF_LINES_H
#define JITSTACK_IMAGE_DWARF_LINES_H

#include "image/elf.h"
#include "image/line_store.h"

/* Adds the lines of one section's code, under the file's own addresses. A file without lines adds none. */
bool dwarf_read_lines(const struct elf *elf, const struct elf_section *code, struct line_store *store,
                      struct error *error);

#endif

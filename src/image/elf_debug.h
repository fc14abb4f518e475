/* Where the symbols of a stripped ELF file have gone. */
#ifndef JITSTACK_IMAGE_ELF_DEBUG_H
#define JITSTACK_IMAGE_ELF_DEBUG_H

#include "image/elf.h"

struct debug_link {
    char name[256]; /* a file's name, without a folder; empty if there is no link */
    uint32_t checksum;
};

struct debug_link elf_debug_link(const struct elf *elf);

/* By their build ids if both have one, and otherwise by the checksum in the debug link. */
bool elf_is_debug_file_of(const struct elf *debug, const struct elf *elf);

/* These two give NULL in `debug` if there is none that can be used. The first looks where debuggers do; see
 * elf_symbols_add_installed. The second unpacks MiniDebugInfo, the section .gnu_debugdata. */
bool elf_open_installed_debug_file(const struct elf *elf, const char *root, const char *path,
                                   struct elf **debug);
bool elf_open_embedded_debug_file(const struct elf *elf, struct elf **debug);

/* Replaces the buffer's content with a section that may be compressed, or with nothing if there is none. */
bool elf_unpack_section(const struct elf *elf, const char *name, struct buffer *out, struct error *error);

/* Appends ".build-id/ab/cdef", to which ".debug" is added for a debug file. */
void build_id_path(const struct build_id *id, struct buffer *out);

#endif

/* An ELF program, library or debug file: its segments, sections and identity. Only the headers are held; the
 * rest is read when asked for. Both classes are read, if little-endian. For names, see elf_symbols.h.
 *
 * An "address" is the file's own, before relocation. A mapped address A is at the file offset
 * A - start of the mapping + offset of the mapping. */
#ifndef JITSTACK_IMAGE_ELF_H
#define JITSTACK_IMAGE_ELF_H

#include "base/vector.h"
#include "os/source.h"

enum {
    ELF_MACHINE_X86 = 3,
    ELF_MACHINE_ARM = 40,
    ELF_MACHINE_X64 = 62,
    ELF_MACHINE_ARM64 = 183,

    ELF_SEGMENT_LOAD = 1,
    ELF_SEGMENT_NOTE = 4,
    ELF_SEGMENT_EH_FRAME = 0x6474e550, /* holds .eh_frame_hdr */
    ELF_SEGMENT_IS_CODE = 1,           /* a flag */

    ELF_SECTION_SYMBOLS = 2,
    ELF_SECTION_NOTE = 7,
    ELF_SECTION_NO_BITS = 8,
    ELF_SECTION_DYNAMIC_SYMBOLS = 11,
    ELF_SECTION_IS_CODE = 4, /* a flag */

    LONGEST_BUILD_ID = 32,
};

struct build_id {
    uint8_t size; /* 0 if there is none */
    uint8_t bytes[LONGEST_BUILD_ID];
};

/* Empty if there are too many bytes. */
struct build_id build_id_of(struct bytes bytes);
/* From hexadecimal digits; empty if the text is anything else. */
struct build_id build_id_parse(struct bytes text);
/* From a sequence of ELF notes. */
struct build_id build_id_in_notes(struct bytes notes);
/* Appends lower-case hexadecimal digits. */
void build_id_format(const struct build_id *id, struct buffer *out);
/* Ignores zeros at the end, with which perf pads short ids. An empty id equals none. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

struct elf_segment {
    uint32_t type;
    uint32_t flags;
    uint64_t offset;
    uint64_t address;
    uint64_t file_size;
    uint64_t memory_size;
};

struct elf_section {
    const char *name;
    uint32_t type;
    uint32_t link;
    uint64_t flags;
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    uint64_t entry_size;
};

struct elf {
    struct source *source;
    uint16_t machine;
    unsigned pointer_size;
    VECTOR(struct elf_segment) segments;
    VECTOR(struct elf_section) sections; /* none if their table is missing or damaged */
    struct build_id build_id;
    struct buffer section_names;
};

bool elf_recognizes(struct bytes first_bytes);

/* Opens nothing but a regular file. It stays open, so it can be read after it is deleted. */
struct elf *elf_open(const char *path, struct error *error);
/* Takes over the source, also on failure. */
struct elf *elf_create(struct source *source, struct error *error);
/* From a copy of the bytes, such as the vDSO's. */
struct elf *elf_from_bytes(struct bytes bytes, const char *name, struct error *error);
void elf_destroy(struct elf *elf);

/* The first one, or NULL. A section that has no bytes in the file is not found. */
const struct elf_segment *elf_find_segment(const struct elf *elf, uint32_t type);
const struct elf_section *elf_find_section(const struct elf *elf, const char *name);

/* The table of symbols of that type, or NULL if it or its strings are missing or damaged. */
const struct elf_section *elf_find_symbols(const struct elf *elf, uint32_t type);

static inline bool elf_has_full_symbols(const struct elf *elf)
{
    return elf_find_symbols(elf, ELF_SECTION_SYMBOLS) != NULL;
}

static inline unsigned elf_symbol_size(const struct elf *elf)
{
    return elf->pointer_size == 8 ? 24 : 16;
}

/* These two replace the buffer's content. For a part, use file_read or source_read on elf->source. */
bool elf_read_segment(const struct elf *elf, const struct elf_segment *segment, struct buffer *out,
                      struct error *error);
bool elf_read_section(const struct elf *elf, const struct elf_section *section, struct buffer *out,
                      struct error *error);
/* The same for a range that may be missing or unreadable, which leaves the buffer empty. */
bool elf_read_if_there(const struct elf *elf, uint64_t offset, uint64_t size, struct buffer *out);

/* False if no loaded segment has that byte. */
bool elf_address_of_offset(const struct elf *elf, uint64_t offset, uint64_t *address);
bool elf_offset_of_address(const struct elf *elf, uint64_t address, uint64_t *offset);

#endif

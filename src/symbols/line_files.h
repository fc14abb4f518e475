/* Finds and opens the PDBs and DWARF files that have source lines, once each. */
#ifndef JITSTACK_SYMBOLS_LINE_FILES_H
#define JITSTACK_SYMBOLS_LINE_FILES_H

#include "image/line_table.h"
#include "symbols/image_names.h"

struct line_file {
    struct line_table *table; /* NULL if none was found */
    struct source *source;
};

/* Zero it and set the binaries. */
struct line_files {
    struct binaries *binaries;
    struct intern identities;
    VECTOR(struct line_file) files; /* by the ids of `identities` */
};

void line_files_deinit(struct line_files *files);
/* Each sets `*table` to NULL if there is no matching PDB. A binary can be NULL. */
bool line_files_of_module(struct line_files *files, const struct managed_module *module,
                          struct line_table **table);
bool line_files_of_assembly(struct line_files *files, const struct pe *pe, struct line_table **table);
bool line_files_of_native(struct line_files *files, const struct image *image, const struct binary *binary,
                          struct line_table **table);
bool line_files_of_nativeaot(struct line_files *files, const struct elf *elf, struct line_table **table);
/* Warns of damage that lookups met. */
bool line_files_check(struct line_files *files);

#endif

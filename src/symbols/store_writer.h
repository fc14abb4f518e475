/* Makes the symbol files of precompiled images, in the layout of a symbol store. */
#ifndef JITSTACK_SYMBOLS_STORE_WRITER_H
#define JITSTACK_SYMBOLS_STORE_WRITER_H

#include "symbols/binaries.h"

struct store {
    const char *folder;
    bool force; /* a symbol file may replace a trace */
};

struct written_symbols {
    struct buffer r2rmap_path;
    struct buffer pdb_path;
    size_t count;
};

void written_symbols_deinit(struct written_symbols *written);
/* For a binary that has methods. */
bool store_write_readytorun(struct store store, struct binary *binary, struct written_symbols *written,
                            struct error *error);
/* Appends the command that makes an NGEN image's PDB on its own machine. False, with nothing appended, if a
 * shell would take a part of the path for more than text. */
bool write_ngen_command(const char *folder, const char *image_path, bool is_32_bit, struct buffer *out);
/* On Windows. */
bool store_run_ngen(const char *folder, const struct binary *binary, struct error *error);

#endif

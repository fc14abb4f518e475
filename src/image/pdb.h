/* A Windows PDB: a linker's, or the .ni.pdb of an NGEN or ReadyToRun image. */
#ifndef JITSTACK_IMAGE_PDB_H
#define JITSTACK_IMAGE_PDB_H

#include "image/msf.h"
#include "image/pe.h"
#include "image/symbol_table.h"

struct pdb {
    struct msf msf;
    struct debug_identity identity; /* without a name; for debug_identity_equal */
    enum pe_machine machine;        /* MACHINE_OTHER if it does not say */
};

/* Reads only the directory and the identity. Borrows the source. Call pdb_deinit even after a failure. */
bool pdb_init(struct pdb *pdb, const struct source *source, struct error *error);
void pdb_deinit(struct pdb *pdb);

/* A .ni.pdb does not say where its image's sections start. Either of these tells. */
struct pdb_image {
    const struct pe *pe; /* read with PE_HEADERS at least, or NULL */
    uint32_t size;       /* SizeOfImage, as image events give it, or 0 */
};

/* Fills and seals an empty table with procedures, and with public symbols where there is no procedure. A
 * public symbol has no size; docs/internals/images.md tells how it is bounded. */
bool pdb_read_symbols(const struct pdb *pdb, struct pdb_image image, struct symbol_table *table,
                      struct error *error);

#endif

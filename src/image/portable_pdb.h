/* A portable PDB: ECMA-335 metadata with tables for debugging. For line_table.c only. */
#ifndef JITSTACK_IMAGE_PORTABLE_PDB_H
#define JITSTACK_IMAGE_PORTABLE_PDB_H

#include "image/ecma.h"
#include "image/line_store.h"

struct portable_pdb {
    const char *name;
    size_t size;
    struct ecma metadata;
    struct debug_identity identity;
};

/* Borrows the bytes and the name, and adds the documents to an empty store. */
bool portable_pdb_init(struct portable_pdb *pdb, struct bytes file, const char *name,
                       struct line_store *store, struct error *error);

/* Adds a method to the store, even if it has no points. It may drop the others to make room. */
bool portable_pdb_read_method(const struct portable_pdb *pdb, uint32_t token, struct line_store *store,
                              struct error *error);

/* For embedded.h and source_link.h. Empty if there is none. */
struct bytes portable_pdb_packed_source(const struct portable_pdb *pdb, uint32_t document);
struct bytes portable_pdb_source_link(const struct portable_pdb *pdb);

#endif

/* The .ni.r2rmap text format, which lists a ReadyToRun image's methods for perf and PerfView.
 *
 * A nettrace has neither a map's signature nor an image's address. So the maps that are written here end with
 * an outline of the image, by which it is identified and placed as the DLL would be. docs/internals/images.md
 * has its lines, which other readers take for empty symbols. */
#ifndef JITSTACK_IMAGE_R2RMAP_H
#define JITSTACK_IMAGE_R2RMAP_H

#include "image/r2r.h"
#include "image/symbol_table.h"

struct r2rmap {
    struct debug_identity identity; /* without a name; to be compared with `pe->r2rmap` */
    struct symbol_table table;      /* sealed. The compiler's own names start with the return type */
    enum pe_machine machine;

    /* The outline. */
    uint32_t image_size; /* 0 if the map has none */
    char image_name[256];
    struct debug_identity il_pdb;
    struct debug_identity native_pdb;
    VECTOR(struct r2r_method) methods; /* by RVA; only `code` and `token` are set */
    VECTOR(uint32_t) return_addresses; /* sorted RVAs */
};

bool r2rmap_recognizes(struct bytes first_bytes);

/* Call r2rmap_deinit even after a failure. */
bool r2rmap_read(struct r2rmap *map, const struct source *source, struct error *error);
void r2rmap_deinit(struct r2rmap *map);

/* Fills `pe` and `r2r` from a map's outline, so that they can be placed like an image that has no contents.
 * They borrow the map. Call pe_deinit and r2r_deinit even after a failure. */
bool r2rmap_as_image(const struct r2rmap *map, const char *name, struct pe *pe, struct r2r *r2r,
                     struct error *error);

/* Appends a map of a sealed table, without its shared symbols, whose doubt a map cannot express. If the image
 * names no map, the signature is zeros, which match nothing. */
void r2rmap_write(const struct r2r *r2r, const struct symbol_table *table, struct buffer *out);

#endif

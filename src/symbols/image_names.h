/* Chooses and reads the file that names an image's code: the image itself, a PDB or an .r2rmap. */
#ifndef JITSTACK_SYMBOLS_IMAGE_NAMES_H
#define JITSTACK_SYMBOLS_IMAGE_NAMES_H

#include "image/symbol_table.h"
#include "symbols/elf_names.h"

enum names_origin {
    NAMES_NONE,
    NAMES_EXPORTS,
    NAMES_R2RMAP,
    NAMES_PDB,
    NAMES_IMAGE, /* ReadyToRun */
    NAMES_ELF,
};

struct image_names {
    enum names_origin origin;
    struct outcome outcome;    /* of the search that came nearest */
    struct binary *binary;     /* NULL if it was not found, or not needed */
    struct symbol_table table; /* empty if the binary is a map, which has its own */
    struct elf_names elf;
    enum elf_origin elf_origin;
    bool is_unfinished; /* the search was cancelled */
};

/* Call image_names_deinit also after a failure. */
bool image_names_init(struct image_names *names, struct binaries *binaries, const struct image *image);
void image_names_deinit(struct image_names *names);
bool is_ngen_path(const char *path);
/* The PDB of an image's machine code, by the trace or else by the file. */
struct debug_identity native_identity(const struct timeline *timeline, const struct image *image,
                                      const struct binary *binary);

struct r2rmap_key {
    char text[48];
};

/* Its folder in a symbol store. */
struct r2rmap_key r2rmap_key(const uint8_t signature[16]);

#endif

/* Finds and reads the files that name a Linux mapping's code: the ELF file of its build id, that file's debug
 * file, or the running kernel's list. docs/reference/symbols.md gives the order. */
#ifndef JITSTACK_SYMBOLS_ELF_NAMES_H
#define JITSTACK_SYMBOLS_ELF_NAMES_H

#include "image/kernel_symbols.h"
#include "symbols/binaries.h"

/* A zeroed one names nothing. */
struct elf_names {
    struct elf *file; /* the one that was mapped, or else its debug file */
    bool is_debug_file;
    struct elf_symbols *symbols;
    struct kernel_symbols *kernel;
};

enum elf_origin {
    ELF_NOT_FOUND,
    ELF_EXPORTS,
    ELF_OWN_SYMBOLS,
    ELF_DEBUG_FILE,
    ELF_RUNNING_KERNEL,
};

/* Call elf_names_deinit also after a failure. */
bool elf_names_init(struct elf_names *names, struct binaries *binaries, const struct image *image,
                    enum elf_origin *origin, struct outcome *outcome);
void elf_names_deinit(struct elf_names *names);

/* For any mapping of that file. The address and the symbol's start are the process's. */
bool elf_names_find(const struct elf_names *names, const struct image *image, uint64_t address,
                    struct native_symbol *found);

/* The file with the full symbols, and what the process's address is there. NULL if there is none. */
const struct elf *elf_names_locate(const struct elf_names *names, const struct image *image, uint64_t address,
                                   uint64_t *own);

#endif

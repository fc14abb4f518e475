/* The functions of an ELF file. A table takes 16 bytes for each; names stay in the files until asked for. */
#ifndef JITSTACK_IMAGE_ELF_SYMBOLS_H
#define JITSTACK_IMAGE_ELF_SYMBOLS_H

#include "image/elf.h"

struct elf_symbols;

struct native_symbol {
    uint64_t start; /* a file offset of the ELF file, or an address of the kernel */
    uint64_t size;
    const char *name; /* demangled, without parameters; any bytes; NULL if there is no symbol. It is valid
                         until the next lookup in its table */
    bool is_shared;   /* the linker folded several functions into it, and its name ends in " [shared code]" */
    bool is_managed;  /* a method of a NativeAOT program; its name has an ending of aot_ending.h */
};

/* From .symtab, .dynsym, the PLT, MiniDebugInfo and NativeAOT's own tables. `elf` must outlive the table. A
 * damaged part is left out, so NULL means that memory ran out. */
struct elf_symbols *elf_symbols_create(const struct elf *elf);
void elf_symbols_destroy(struct elf_symbols *symbols);

/* Adds the symbols of an installed debug file that matches, if the file has no .symtab of its own: by build
 * id in ROOT/usr/lib/debug, or by debug link near ROOT/PATH. `path` is as the process sees it; `root` is ""
 * or, for a container, /proc/PID/root. */
bool elf_symbols_add_installed(struct elf_symbols *symbols, const char *root, const char *path);

/* Adds those of a debug file that the caller has matched, and takes it over, also on failure. */
bool elf_symbols_add_debug_file(struct elf_symbols *symbols, struct elf *debug);

/* The name of the file that gave a full symbol table, or NULL if there are only exports. */
const char *elf_symbols_full_source(const struct elf_symbols *symbols);

/* That file, which is where source lines are. */
const struct elf *elf_symbols_full_file(const struct elf_symbols *symbols);

/* The function that holds the byte at a file offset. A byte past a function's end has none. */
bool elf_symbols_find(struct elf_symbols *symbols, uint64_t offset, struct native_symbol *found);
/* The same by the file's own addresses, which a debug file has too. The start is such an address. */
bool elf_symbols_find_address(struct elf_symbols *symbols, uint64_t address, struct native_symbol *found);

/* Of several names for one function, the lowest is shown: "read" before "__read" before "__GI_read". */
uint64_t alias_rank(const char *name, bool is_local);

#endif

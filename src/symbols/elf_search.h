/* The names and places under which ELF files and their debug files are kept. */
#ifndef JITSTACK_SYMBOLS_ELF_SEARCH_H
#define JITSTACK_SYMBOLS_ELF_SEARCH_H

#include "image/elf.h"
#include "symbols/finder.h"

struct elf_identity {
    struct build_id build_id;
    const char *name;
    const char *path;       /* where the trace has it */
    const char *debug_link; /* can be empty */
};

enum elf_wish {
    ELF_LOCAL_FILE,
    ELF_LOCAL_DEBUG_FILE,
    ELF_SERVED_FILE,
    ELF_SERVED_DEBUG_FILE,
};

/* Offers files to the search's judge, and notes the outcome in it. */
bool elf_search(struct finder *finder, const struct elf_identity *wanted, enum elf_wish wish,
                struct search *search);

#endif

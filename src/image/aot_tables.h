/* Finds the tables that NativeAOT's compiler leaves in a program for its runtime. */
#ifndef JITSTACK_IMAGE_AOT_TABLES_H
#define JITSTACK_IMAGE_AOT_TABLES_H

#include "image/elf.h"

enum aot_table_kind {
    AOT_METADATA,
    AOT_STACK_TRACE_MAP, /* the methods that reflection does not know */
    AOT_INVOKE_MAP,      /* those that it can call */
    AOT_TYPE_MAP,
    AOT_REFERENCES, /* the addresses that those two maps give by index */
    AOT_TABLE_COUNT
};

struct aot_table {
    uint64_t address;
    struct buffer content; /* empty if it is missing */
};

struct aot_tables {
    unsigned version; /* of their header; 0 if there is none that is known here */
    struct aot_table of[AOT_TABLE_COUNT];
};

enum {
    AOT_VERSION_8 = 9, /* by the version of .NET */
    AOT_VERSION_10 = 16,
};

/* The section with the compiled methods, also in a debug file. NULL unless this is NativeAOT's work. */
const struct elf_section *aot_managed_code(const struct elf *elf);

/* Leaves out what is damaged. Call aot_tables_deinit also after a failure. */
bool aot_tables_read(struct aot_tables *tables, const struct elf *elf);
void aot_tables_deinit(struct aot_tables *tables);

/* Replaces the buffer's content with what the file has at an address, or with nothing. */
bool aot_read_at(const struct elf *elf, uint64_t address, uint64_t size, struct buffer *out);

#endif

/* The table that an unwinder searches: .pdata in a native image, the runtime functions in a ReadyToRun one.
 */
#ifndef JITSTACK_IMAGE_FUNCTION_TABLE_H
#define JITSTACK_IMAGE_FUNCTION_TABLE_H

#include "image/pe.h"

struct function_table {
    const struct pe *pe;
    struct bytes entries;
    uint32_t entry_size;
    uint32_t count;
    const struct pe_section *code; /* of the first entry, and mostly of all; or NULL */
};

/* Empty if the image lacks the range, or is not for x64, x86 or Arm64. */
struct function_table function_table_over(const struct pe *pe, struct rva_range range);

/* The code of an entry. Its size is 0 if it is damaged, overlaps the next entry or is not executable. */
struct rva_range function_table_get(const struct function_table *table, uint32_t index);

/* The entry that starts at the RVA, or NO_ID. */
uint32_t function_table_find(const struct function_table *table, uint32_t rva);

/* The start of the function that an x64 entry continues, or else the entry's own start. */
uint32_t function_table_parent(const struct function_table *table, uint32_t index);

#endif

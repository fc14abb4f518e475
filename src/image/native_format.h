/* The containers of ReadyToRun sections. Each starts at the beginning of `bytes`, which reach as far as its
 * elements may lie. */
#ifndef JITSTACK_IMAGE_NATIVE_FORMAT_H
#define JITSTACK_IMAGE_NATIVE_FORMAT_H

#include "base/cursor.h"

uint32_t native_read_unsigned(struct cursor *in);

/* A sparse array. */
struct native_array {
    struct bytes blocks;
    uint32_t count;
    unsigned offset_size;
};

/* False if it is damaged. */
bool native_array_init(struct native_array *array, struct bytes bytes);

/* False if there is no element at the index. Damage gives true and a cursor that has failed. */
bool native_array_get(const struct native_array *array, uint32_t index, struct cursor *element);

/* Returns false to end the visit. Damage gives it a cursor that has failed. */
typedef bool native_element_visitor(void *context, uint32_t index, struct cursor *element);

/* Gives each element in order, at a fraction of the cost of asking for each. False if the visitor ended it.
 */
bool native_array_visit(const struct native_array *array, native_element_visitor *accept, void *context);

/* Goes through the values of a hash table. */
struct native_table {
    struct bytes body;
    struct cursor entries; /* has failed if the table is damaged */
};

struct native_table native_table_over(struct bytes bytes);

/* False after the last value. */
bool native_table_next(struct native_table *table, struct cursor *value);

#endif

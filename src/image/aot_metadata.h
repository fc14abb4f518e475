/* Spells methods from the metadata that a NativeAOT program carries for reflection and stack traces. Its
 * records refer to each other by their offsets; 0 is no record. */
#ifndef JITSTACK_IMAGE_AOT_METADATA_H
#define JITSTACK_IMAGE_AOT_METADATA_H

#include "base/buffer.h"
#include "base/cursor.h"

struct aot_metadata {
    struct bytes records;
    unsigned kind_bits; /* of a handle, which says what kind of record it refers to */
};

struct aot_handle {
    uint32_t kind;
    uint32_t offset;
};

struct aot_method {
    struct aot_handle type;
    uint32_t name;
    uint32_t signature;
};

/* A handle as the tables outside the metadata have it. */
struct aot_handle aot_handle_of_token(const struct aot_metadata *metadata, uint32_t token);

/* The methods that a type defines: a count, and an offset for each. It has failed unless the handle is of a
 * definition. Types share the record of a method that they define alike. */
struct cursor aot_type_methods(const struct aot_metadata *metadata, struct aot_handle type);
bool aot_type_is_generic(const struct aot_metadata *metadata, struct aot_handle type);
/* How much of its record those two have to read. */
size_t aot_type_size(const struct aot_metadata *metadata, struct aot_handle type);
struct aot_method aot_defined_method(const struct aot_metadata *metadata, struct aot_handle type,
                                     uint32_t offset);

/* Appends "int64 [Shop] Shop.Shelf`1[T]::Count(string)", as in a runtime's perf map. False if the metadata is
 * damaged or the name is too long. */
bool aot_write_method(const struct aot_metadata *metadata, const struct aot_method *method,
                      struct buffer *out);

#endif

/* ECMA-335 metadata: tables and heaps, read in place. Rows count from 1. A row, string or blob that does not
 * exist reads as 0 or as empty. */
#ifndef JITSTACK_IMAGE_ECMA_H
#define JITSTACK_IMAGE_ECMA_H

#include "base/cursor.h"

enum ecma_table {
    TABLE_MODULE = 0x00,
    TABLE_TYPE_REF = 0x01,
    TABLE_TYPE_DEF = 0x02,
    TABLE_METHOD_POINTER = 0x05,
    TABLE_METHOD_DEF = 0x06,
    TABLE_MEMBER_REF = 0x0a,
    TABLE_TYPE_SPEC = 0x1b,
    TABLE_ASSEMBLY_REF = 0x23,
    TABLE_NESTED_CLASS = 0x29,
    TABLE_METHOD_SPEC = 0x2b,
    TABLE_DOCUMENT = 0x30, /* this and the rest are a portable PDB's */
    TABLE_METHOD_LINES = 0x31,
    TABLE_STATE_MACHINE = 0x36,
    TABLE_DEBUG_EXTRA = 0x37,
    TABLE_COUNT = 0x38,
};

/* Column numbers. */
enum {
    MODULE_NAME = 1,
    MODULE_MVID = 2,
    TYPE_REF_SCOPE = 0,
    TYPE_NAME = 1, /* of a TypeRef and a TypeDef alike */
    TYPE_NAMESPACE = 2,
    TYPE_DEF_METHODS = 5,
    METHOD_DEF_RVA = 0,
    METHOD_DEF_FLAGS = 2,
    METHOD_DEF_NAME = 3,
    METHOD_DEF_SIGNATURE = 4,
    MEMBER_REF_NAME = 1,
    MEMBER_REF_SIGNATURE = 2,
    METHOD_SPEC_METHOD = 0,
    TYPE_SPEC_SIGNATURE = 0,
    ASSEMBLY_REF_NAME = 6,
    MOST_COLUMNS = 9,
};

struct ecma_rows {
    const uint8_t *data;
    uint32_t count;
    uint8_t row_size;
    uint8_t offsets[MOST_COLUMNS + 1]; /* of each column, and of the end of the last */
};

struct ecma {
    struct bytes strings;
    struct bytes blobs;
    struct bytes guids;
    struct bytes pdb_id; /* 20 bytes in a portable PDB, otherwise none */
    struct ecma_rows tables[TABLE_COUNT];
};

/* Borrows the bytes, which start with "BSJB". False if they are damaged. */
bool ecma_init(struct ecma *ecma, struct bytes root);

uint32_t ecma_cell(const struct ecma *ecma, enum ecma_table table, uint32_t row, unsigned column);
const char *ecma_string(const struct ecma *ecma, enum ecma_table table, uint32_t row, unsigned column);
struct bytes ecma_blob(const struct ecma *ecma, enum ecma_table table, uint32_t row, unsigned column);
struct bytes ecma_guid(const struct ecma *ecma, enum ecma_table table, uint32_t row, unsigned column);

/* The last row whose cell in a sorted column is at most `value`, or 0. */
uint32_t ecma_search(const struct ecma *ecma, enum ecma_table table, unsigned column, uint32_t value);

/* The 16 bytes that tell this build of the module from any other. */
struct bytes ecma_mvid(const struct ecma *ecma);

/* The token of the TypeDef that a MethodDef row belongs to, or 0. */
uint32_t ecma_method_owner(const struct ecma *ecma, uint32_t method_row);

/* The token of the type that a TypeDef or TypeRef is nested in, or 0. */
uint32_t ecma_enclosing_type(const struct ecma *ecma, uint32_t token);

/* A signature's compressed unsigned integer. */
static inline uint32_t ecma_read_number(struct cursor *in)
{
    uint32_t first = cursor_u8(in);
    if (first < 0x80)
        return first;
    uint32_t value = (first & 0x3f) << 8 | cursor_u8(in);
    if (first < 0xc0)
        return value;
    if (first >= 0xe0)
        cursor_fail(in);
    value = value << 8 | cursor_u8(in);
    return value << 8 | cursor_u8(in);
}

/* A signature's TypeDef, TypeRef or TypeSpec, as a token. */
uint32_t ecma_read_type_token(struct cursor *in);

static inline uint32_t make_token(enum ecma_table table, uint32_t row)
{
    return (uint32_t)table << 24 | (row < 1 << 24 ? row : 0);
}

static inline enum ecma_table token_table(uint32_t token)
{
    return (enum ecma_table)(token >> 24);
}

static inline uint32_t token_row(uint32_t token)
{
    return token & 0xffffff;
}

#endif

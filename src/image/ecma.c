#include "image/ecma.h"

#include "base/search.h"
#include "base/text.h"
#include "image/file.h"

enum {
    WIDE_STRINGS = 0x01,
    WIDE_GUIDS = 0x02,
    WIDE_BLOBS = 0x04,
    EXTRA_DATA = 0x40,
    TABLE_BITS = 64,
    PDB_ID_SIZE = 20,
};

/* The tables that only the layout below refers to. */
enum {
    FIELD = 0x04,
    PARAM = 0x08,
    INTERFACE_IMPL = 0x09,
    DECL_SECURITY = 0x0e,
    STANDALONE_SIG = 0x11,
    EVENT = 0x14,
    PROPERTY = 0x17,
    MODULE_REF = 0x1a,
    ASSEMBLY = 0x20,
    FILE_TABLE = 0x26,
    EXPORTED_TYPE = 0x27,
    RESOURCE = 0x28,
    GENERIC_PARAM = 0x2a,
    CONSTRAINT = 0x2c,
    LOCAL_SCOPE = 0x32,
    LOCAL_VARIABLE = 0x33,
    LOCAL_CONSTANT = 0x34,
    IMPORT_SCOPE = 0x35,
};

/* What a column holds. */
enum {
    END,
    U16,
    U32,
    STRING,
    GUID,
    BLOB,
    TYPE_DEF_OR_REF,
    HAS_CONSTANT,
    HAS_ATTRIBUTE,
    HAS_MARSHAL,
    HAS_SECURITY,
    MEMBER_PARENT,
    HAS_SEMANTICS,
    METHOD_DEF_OR_REF,
    FORWARDED,
    IMPLEMENTATION,
    ATTRIBUTE_TYPE,
    SCOPE,
    TYPE_OR_METHOD,
    HAS_DEBUG_EXTRA,
    FIRST_ROW_KIND,
};

#define ROW(table) (FIRST_ROW_KIND + (table))
#define BIT(table) (UINT64_C(1) << (table))
#define ATTRIBUTE_OWNERS \
    (BIT(TABLE_METHOD_DEF) | BIT(FIELD) | BIT(TABLE_TYPE_REF) | BIT(TABLE_TYPE_DEF) | BIT(PARAM) | \
     BIT(INTERFACE_IMPL) | BIT(TABLE_MEMBER_REF) | BIT(TABLE_MODULE) | BIT(DECL_SECURITY) | BIT(PROPERTY) | \
     BIT(EVENT) | BIT(STANDALONE_SIG) | BIT(MODULE_REF) | BIT(TABLE_TYPE_SPEC) | BIT(ASSEMBLY) | \
     BIT(TABLE_ASSEMBLY_REF) | BIT(FILE_TABLE) | BIT(EXPORTED_TYPE) | BIT(RESOURCE) | BIT(GENERIC_PARAM) | \
     BIT(CONSTRAINT) | BIT(TABLE_METHOD_SPEC))

/* II.24.2.6: a coded index spends some bits on saying which of several tables it points into. */
static const struct {
    unsigned tag_bits;
    uint64_t tables;
} coded_indexes[FIRST_ROW_KIND] = {
    [TYPE_DEF_OR_REF] = {2, BIT(TABLE_TYPE_DEF) | BIT(TABLE_TYPE_REF) | BIT(TABLE_TYPE_SPEC)},
    [HAS_CONSTANT] = {2, BIT(FIELD) | BIT(PARAM) | BIT(PROPERTY)},
    [HAS_ATTRIBUTE] = {5, ATTRIBUTE_OWNERS},
    [HAS_MARSHAL] = {1, BIT(FIELD) | BIT(PARAM)},
    [HAS_SECURITY] = {2, BIT(TABLE_TYPE_DEF) | BIT(TABLE_METHOD_DEF) | BIT(ASSEMBLY)},
    [MEMBER_PARENT] = {3, BIT(TABLE_TYPE_DEF) | BIT(TABLE_TYPE_REF) | BIT(MODULE_REF) |
                              BIT(TABLE_METHOD_DEF) | BIT(TABLE_TYPE_SPEC)},
    [HAS_SEMANTICS] = {1, BIT(EVENT) | BIT(PROPERTY)},
    [METHOD_DEF_OR_REF] = {1, BIT(TABLE_METHOD_DEF) | BIT(TABLE_MEMBER_REF)},
    [FORWARDED] = {1, BIT(FIELD) | BIT(TABLE_METHOD_DEF)},
    [IMPLEMENTATION] = {2, BIT(FILE_TABLE) | BIT(TABLE_ASSEMBLY_REF) | BIT(EXPORTED_TYPE)},
    [ATTRIBUTE_TYPE] = {3, BIT(TABLE_METHOD_DEF) | BIT(TABLE_MEMBER_REF)},
    [SCOPE] = {2, BIT(TABLE_MODULE) | BIT(MODULE_REF) | BIT(TABLE_ASSEMBLY_REF) | BIT(TABLE_TYPE_REF)},
    [TYPE_OR_METHOD] = {1, BIT(TABLE_TYPE_DEF) | BIT(TABLE_METHOD_DEF)},
    [HAS_DEBUG_EXTRA] = {5, ATTRIBUTE_OWNERS | BIT(TABLE_DOCUMENT) | BIT(LOCAL_SCOPE) | BIT(LOCAL_VARIABLE) |
                                BIT(LOCAL_CONSTANT) | BIT(IMPORT_SCOPE)},
};

/* II.22. Tables follow one another with no index, so every one of them must be measured. */
static const uint8_t layouts[TABLE_COUNT][MOST_COLUMNS] = {
    [TABLE_MODULE] = {U16, STRING, GUID, GUID, GUID},
    [TABLE_TYPE_REF] = {SCOPE, STRING, STRING},
    [TABLE_TYPE_DEF] = {U32, STRING, STRING, TYPE_DEF_OR_REF, ROW(FIELD), ROW(TABLE_METHOD_DEF)},
    [0x03] = {ROW(FIELD)}, /* FieldPtr */
    [FIELD] = {U16, STRING, BLOB},
    [TABLE_METHOD_POINTER] = {ROW(TABLE_METHOD_DEF)},
    [TABLE_METHOD_DEF] = {U32, U16, U16, STRING, BLOB, ROW(PARAM)},
    [0x07] = {ROW(PARAM)}, /* ParamPtr */
    [PARAM] = {U16, U16, STRING},
    [INTERFACE_IMPL] = {ROW(TABLE_TYPE_DEF), TYPE_DEF_OR_REF},
    [TABLE_MEMBER_REF] = {MEMBER_PARENT, STRING, BLOB},
    [0x0b] = {U16, HAS_CONSTANT, BLOB},             /* Constant */
    [0x0c] = {HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB}, /* CustomAttribute */
    [0x0d] = {HAS_MARSHAL, BLOB},                   /* FieldMarshal */
    [DECL_SECURITY] = {U16, HAS_SECURITY, BLOB},
    [0x0f] = {U16, U32, ROW(TABLE_TYPE_DEF)}, /* ClassLayout */
    [0x10] = {U32, ROW(FIELD)},               /* FieldLayout */
    [STANDALONE_SIG] = {BLOB},
    [0x12] = {ROW(TABLE_TYPE_DEF), ROW(EVENT)}, /* EventMap */
    [0x13] = {ROW(EVENT)},                      /* EventPtr */
    [EVENT] = {U16, STRING, TYPE_DEF_OR_REF},
    [0x15] = {ROW(TABLE_TYPE_DEF), ROW(PROPERTY)}, /* PropertyMap */
    [0x16] = {ROW(PROPERTY)},                      /* PropertyPtr */
    [PROPERTY] = {U16, STRING, BLOB},
    [0x18] = {U16, ROW(TABLE_METHOD_DEF), HAS_SEMANTICS},                 /* MethodSemantics */
    [0x19] = {ROW(TABLE_TYPE_DEF), METHOD_DEF_OR_REF, METHOD_DEF_OR_REF}, /* MethodImpl */
    [MODULE_REF] = {STRING},
    [TABLE_TYPE_SPEC] = {BLOB},
    [0x1c] = {U16, FORWARDED, STRING, ROW(MODULE_REF)}, /* ImplMap */
    [0x1d] = {U32, ROW(FIELD)},                         /* FieldRVA */
    [0x1e] = {U32, U32},                                /* EncLog */
    [0x1f] = {U32},                                     /* EncMap */
    [ASSEMBLY] = {U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING},
    [0x21] = {U32},           /* AssemblyProcessor */
    [0x22] = {U32, U32, U32}, /* AssemblyOS */
    [TABLE_ASSEMBLY_REF] = {U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB},
    [0x24] = {U32, ROW(TABLE_ASSEMBLY_REF)},           /* AssemblyRefProcessor */
    [0x25] = {U32, U32, U32, ROW(TABLE_ASSEMBLY_REF)}, /* AssemblyRefOS */
    [FILE_TABLE] = {U32, STRING, BLOB},
    [EXPORTED_TYPE] = {U32, U32, STRING, STRING, IMPLEMENTATION},
    [RESOURCE] = {U32, U32, STRING, IMPLEMENTATION},
    [TABLE_NESTED_CLASS] = {ROW(TABLE_TYPE_DEF), ROW(TABLE_TYPE_DEF)},
    [GENERIC_PARAM] = {U16, U16, TYPE_OR_METHOD, STRING},
    [TABLE_METHOD_SPEC] = {METHOD_DEF_OR_REF, BLOB},
    [CONSTRAINT] = {ROW(GENERIC_PARAM), TYPE_DEF_OR_REF},
    [TABLE_DOCUMENT] = {BLOB, GUID, BLOB, GUID},
    [TABLE_METHOD_LINES] = {ROW(TABLE_DOCUMENT), BLOB},
    [LOCAL_SCOPE] = {ROW(TABLE_METHOD_DEF), ROW(IMPORT_SCOPE), ROW(LOCAL_VARIABLE), ROW(LOCAL_CONSTANT), U32,
                     U32},
    [LOCAL_VARIABLE] = {U16, U16, STRING},
    [LOCAL_CONSTANT] = {STRING, BLOB},
    [IMPORT_SCOPE] = {ROW(IMPORT_SCOPE), BLOB},
    [TABLE_STATE_MACHINE] = {ROW(TABLE_METHOD_DEF), ROW(TABLE_METHOD_DEF)},
    [TABLE_DEBUG_EXTRA] = {HAS_DEBUG_EXTRA, GUID, BLOB},
};

static bool is_wide(const uint32_t *counts, unsigned kind, unsigned heap_flags)
{
    if (kind >= FIRST_ROW_KIND)
        return counts[kind - FIRST_ROW_KIND] > UINT16_MAX;
    for (unsigned table = 0; table < TABLE_COUNT; table++)
        if (coded_indexes[kind].tables & BIT(table) &&
            counts[table] >= 1U << (16 - coded_indexes[kind].tag_bits))
            return true;
    return kind == U32 || (kind == STRING && heap_flags & WIDE_STRINGS) ||
           (kind == GUID && heap_flags & WIDE_GUIDS) || (kind == BLOB && heap_flags & WIDE_BLOBS);
}

/* A portable PDB points into its assembly's tables, so it repeats their sizes. */
static bool read_pdb_stream(struct ecma *ecma, struct bytes stream, uint32_t *counts)
{
    struct cursor in = cursor_over(stream);
    ecma->pdb_id = cursor_bytes(&in, PDB_ID_SIZE);
    cursor_skip(&in, 4);
    uint64_t present = cursor_u64(&in);
    for (unsigned table = 0; table < TABLE_DOCUMENT; table++)
        if (present & BIT(table))
            counts[table] = cursor_u32(&in);
    return cursor_ok(&in);
}

static bool read_tables(struct ecma *ecma, struct bytes stream, struct bytes pdb_stream)
{
    uint32_t counts[TABLE_COUNT] = {0};
    struct cursor in = cursor_at(stream, 6);
    uint8_t heap_flags = cursor_u8(&in);
    cursor_skip(&in, 1);
    uint64_t present = cursor_u64(&in);
    cursor_skip(&in, 8);
    for (unsigned table = 0; table < TABLE_BITS; table++) {
        uint32_t count = present & BIT(table) ? cursor_u32(&in) : 0;
        if (table < TABLE_COUNT)
            ecma->tables[table].count = counts[table] = count;
    }
    if (pdb_stream.size > 0 && !read_pdb_stream(ecma, pdb_stream, counts))
        return false;
    cursor_skip(&in, heap_flags & EXTRA_DATA ? 4 : 0);

    for (unsigned table = 0; table < TABLE_COUNT; table++) {
        struct ecma_rows *rows = &ecma->tables[table];
        for (unsigned i = 0; i < MOST_COLUMNS && layouts[table][i] != END; i++) {
            rows->row_size =
                (uint8_t)(rows->row_size + (is_wide(counts, layouts[table][i], heap_flags) ? 4 : 2));
            rows->offsets[i + 1] = rows->row_size;
        }
        rows->data = cursor_bytes(&in, (uint64_t)rows->count * rows->row_size).data;
    }
    /* Only Edit and Continue puts methods out of the order of their types. */
    return cursor_ok(&in) && ecma->tables[TABLE_METHOD_POINTER].count == 0;
}

bool ecma_init(struct ecma *ecma, struct bytes root)
{
    *ecma = (struct ecma){0};
    struct bytes tables = {0};
    struct bytes pdb_stream = {0};
    struct cursor in = cursor_at(root, 12);
    cursor_skip(&in, (uint64_t)cursor_u32(&in) + 2);
    for (unsigned count = cursor_u16(&in); count > 0 && cursor_ok(&in); count--) {
        struct cursor at = cursor_at(root, cursor_u32(&in));
        struct bytes stream = cursor_bytes(&at, cursor_u32(&in));
        struct bytes name = cursor_stringz(&in);
        cursor_skip(&in, 3 - name.size % 4);
        if (!cursor_ok(&at))
            cursor_fail(&in);
        else if (bytes_equal(name, "#~") || bytes_equal(name, "#-"))
            tables = stream;
        else if (bytes_equal(name, "#Strings"))
            ecma->strings = stream;
        else if (bytes_equal(name, "#Blob"))
            ecma->blobs = stream;
        else if (bytes_equal(name, "#GUID"))
            ecma->guids = stream;
        else if (bytes_equal(name, "#Pdb"))
            pdb_stream = stream;
    }
    /* With a NUL at the end of the heap, every offset in it starts a C string. */
    while (ecma->strings.size > 0 && ecma->strings.data[ecma->strings.size - 1] != 0)
        ecma->strings.size--;
    if (bytes_start_with(root, "BSJB") && cursor_ok(&in) && read_tables(ecma, tables, pdb_stream))
        return true;
    *ecma = (struct ecma){0};
    return false;
}

uint32_t ecma_cell(const struct ecma *ecma, enum ecma_table table, uint32_t row, unsigned column)
{
    const struct ecma_rows *rows = &ecma->tables[table];
    if (row == 0 || row > rows->count)
        return 0;
    const uint8_t *cell = rows->data + (size_t)(row - 1) * rows->row_size + rows->offsets[column];
    return rows->offsets[column + 1] - rows->offsets[column] == 4 ? load_u32(cell) : load_u16(cell);
}

const char *ecma_string(const struct ecma *ecma, enum ecma_table table, uint32_t row, unsigned column)
{
    uint32_t offset = ecma_cell(ecma, table, row, column);
    return offset > 0 && offset < ecma->strings.size ? (const char *)ecma->strings.data + offset : "";
}

struct bytes ecma_blob(const struct ecma *ecma, enum ecma_table table, uint32_t row, unsigned column)
{
    struct cursor in = cursor_at(ecma->blobs, ecma_cell(ecma, table, row, column));
    return cursor_bytes(&in, ecma_read_number(&in));
}

struct bytes ecma_guid(const struct ecma *ecma, enum ecma_table table, uint32_t row, unsigned column)
{
    uint32_t index = ecma_cell(ecma, table, row, column) - 1;
    struct cursor in = cursor_at(ecma->guids, (uint64_t)index * 16);
    return cursor_bytes(&in, 16);
}

struct bytes ecma_mvid(const struct ecma *ecma)
{
    return ecma_guid(ecma, TABLE_MODULE, 1, MODULE_MVID);
}

uint32_t ecma_search(const struct ecma *ecma, enum ecma_table table, unsigned column, uint32_t value)
{
    size_t rows;
    COUNT_LEADING(rows, ecma->tables[table].count, i,
                  ecma_cell(ecma, table, (uint32_t)i + 1, column) <= value);
    return (uint32_t)rows;
}

uint32_t ecma_method_owner(const struct ecma *ecma, uint32_t method_row)
{
    uint32_t row = ecma_search(ecma, TABLE_TYPE_DEF, TYPE_DEF_METHODS, method_row);
    return row ? make_token(TABLE_TYPE_DEF, row) : 0;
}

uint32_t ecma_enclosing_type(const struct ecma *ecma, uint32_t token)
{
    if (token_table(token) == TABLE_TYPE_REF) {
        uint32_t scope = ecma_cell(ecma, TABLE_TYPE_REF, token_row(token), TYPE_REF_SCOPE);
        return (scope & 3) == 3 ? make_token(TABLE_TYPE_REF, scope >> 2) : 0;
    }
    uint32_t row = ecma_search(ecma, TABLE_NESTED_CLASS, 0, token_row(token));
    if (row == 0 || ecma_cell(ecma, TABLE_NESTED_CLASS, row, 0) != token_row(token))
        return 0;
    return make_token(TABLE_TYPE_DEF, ecma_cell(ecma, TABLE_NESTED_CLASS, row, 1));
}

uint32_t ecma_read_type_token(struct cursor *in)
{
    static const enum ecma_table tables[] = {TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_TYPE_SPEC, TABLE_MODULE};
    uint32_t coded = ecma_read_number(in);
    return make_token(tables[coded & 3], coded >> 2);
}

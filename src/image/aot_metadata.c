#include "image/aot_metadata.h"

#include "base/text.h"
#include "image/file.h"
#include "image/native_format.h"

enum record_kind {
    ARRAY = 0x01,
    BY_REFERENCE = 0x02,
    STRING = 0x1a,
    FUNCTION_POINTER = 0x25,
    METHOD_PARAMETER = 0x2c,
    MODIFIED_TYPE = 0x2d,
    NAMESPACE_DEFINITION = 0x2f,
    NAMESPACE_REFERENCE = 0x30,
    POINTER = 0x32,
    VECTOR_OF = 0x37,
    ASSEMBLY_DEFINITION = 0x38,
    ASSEMBLY_REFERENCE = 0x39,
    TYPE_DEFINITION = 0x3a,
    INSTANCE = 0x3c,
    TYPE_REFERENCE = 0x3d,
    TYPE_SPECIFICATION = 0x3e,
    TYPE_PARAMETER = 0x3f,
};

enum {
    DEEPEST = 64,
    MOST_RECORDS = 2048, /* for one name; records are shared, so their depth alone bounds nothing */
    LONGEST_NAME = 4000,
    HIGHEST_RANK = 32,
    LISTS_BEFORE_PARAMETERS = 4, /* methods, fields, properties and events */
    LONGEST_LIST = 1 << 16,
};

struct speller {
    const struct aot_metadata *metadata;
    struct buffer *out;
    size_t limit; /* of its size */
    unsigned records_left;
    uint32_t assembly; /* the name of the one that the last type was in */
    bool has_failed;
};

struct type_definition {
    uint32_t space;
    uint32_t name;
    uint32_t outer;
    struct cursor methods;
};

struct aot_handle aot_handle_of_token(const struct aot_metadata *metadata, uint32_t token)
{
    return (struct aot_handle){token >> (32 - metadata->kind_bits),
                               token & UINT32_MAX >> metadata->kind_bits};
}

static struct aot_handle read_handle(const struct aot_metadata *metadata, struct cursor *in)
{
    uint32_t value = native_read_unsigned(in);
    return (struct aot_handle){value & ((1U << metadata->kind_bits) - 1), value >> metadata->kind_bits};
}

static void skip_integers(struct cursor *in, uint32_t count)
{
    if (count > LONGEST_LIST)
        cursor_fail(in);
    for (; count > 0 && cursor_ok(in); count--)
        native_read_unsigned(in);
}

static struct type_definition read_definition(struct cursor in)
{
    struct type_definition type;
    skip_integers(&in, 2); /* flags, base type */
    type.space = native_read_unsigned(&in);
    type.name = native_read_unsigned(&in);
    skip_integers(&in, 2); /* size, packing */
    type.outer = native_read_unsigned(&in);
    skip_integers(&in, native_read_unsigned(&in)); /* nested types */
    type.methods = in;
    return type;
}

struct cursor aot_type_methods(const struct aot_metadata *metadata, struct aot_handle type)
{
    return type.kind == TYPE_DEFINITION ? read_definition(cursor_at(metadata->records, type.offset)).methods
                                        : (struct cursor){.failed = true};
}

static struct cursor type_parameters(const struct aot_metadata *metadata, struct aot_handle type)
{
    struct cursor in = aot_type_methods(metadata, type);
    for (int i = 0; i < LISTS_BEFORE_PARAMETERS; i++)
        skip_integers(&in, native_read_unsigned(&in));
    return in;
}

bool aot_type_is_generic(const struct aot_metadata *metadata, struct aot_handle type)
{
    struct cursor in = type_parameters(metadata, type);
    return native_read_unsigned(&in) > 0;
}

size_t aot_type_size(const struct aot_metadata *metadata, struct aot_handle type)
{
    struct cursor start = cursor_at(metadata->records, type.offset);
    struct cursor end = type_parameters(metadata, type);
    return type.kind == TYPE_DEFINITION ? cursor_left(&start) - cursor_left(&end) : 0;
}

struct aot_method aot_defined_method(const struct aot_metadata *metadata, struct aot_handle type,
                                     uint32_t offset)
{
    struct cursor in = cursor_at(metadata->records, offset);
    struct aot_method method = {.type = type};
    skip_integers(&in, 2); /* two kinds of flags */
    method.name = native_read_unsigned(&in);
    method.signature = native_read_unsigned(&in);
    return method;
}

static struct cursor enter(struct speller *speller, uint32_t offset, unsigned depth)
{
    speller->has_failed |=
        offset == 0 || depth > DEEPEST || speller->records_left == 0 || speller->out->size > speller->limit;
    if (speller->has_failed)
        return (struct cursor){.failed = true};
    speller->records_left--;
    return cursor_at(speller->metadata->records, offset);
}

static void leave(struct speller *speller, const struct cursor *in)
{
    speller->has_failed |= !cursor_ok(in);
}

static void write_string(struct speller *speller, uint32_t offset)
{
    struct cursor in = enter(speller, offset, 0);
    struct bytes text = cursor_bytes(&in, native_read_unsigned(&in));
    if (text.size == 0 || text.size > LONGEST_NAME || memchr(text.data, 0, text.size))
        cursor_fail(&in);
    else
        buffer_append(speller->out, text.data, text.size);
    leave(speller, &in);
}

/* Each part gets a dot after it. The outermost namespace has no name, and is in an assembly. */
static void write_namespace(struct speller *speller, struct aot_handle space, unsigned depth)
{
    struct cursor in = enter(speller, space.offset, depth);
    if (space.kind == ASSEMBLY_DEFINITION || space.kind == ASSEMBLY_REFERENCE) {
        skip_integers(&in, 1); /* flags */
        speller->assembly = native_read_unsigned(&in);
    } else if (cursor_ok(&in) && (space.kind == NAMESPACE_DEFINITION || space.kind == NAMESPACE_REFERENCE)) {
        write_namespace(speller, read_handle(speller->metadata, &in), depth + 1);
        uint32_t name = native_read_unsigned(&in);
        if (name != 0) {
            write_string(speller, name);
            buffer_text(speller->out, ".");
        }
    } else {
        cursor_fail(&in);
    }
    leave(speller, &in);
}

static void write_type_name(struct speller *speller, struct aot_handle type, unsigned depth)
{
    struct cursor in = enter(speller, type.offset, depth);
    struct aot_handle parent;
    uint32_t name;
    if (type.kind == TYPE_DEFINITION) {
        struct type_definition definition = read_definition(in);
        parent = definition.outer ? (struct aot_handle){TYPE_DEFINITION, definition.outer}
                                  : (struct aot_handle){NAMESPACE_DEFINITION, definition.space};
        name = definition.name;
        in = definition.methods;
    } else {
        parent = read_handle(speller->metadata, &in);
        name = native_read_unsigned(&in);
    }
    speller->has_failed |= !cursor_ok(&in) || (type.kind != TYPE_DEFINITION && type.kind != TYPE_REFERENCE);
    if (speller->has_failed)
        return;
    bool is_nested = parent.kind == TYPE_DEFINITION || parent.kind == TYPE_REFERENCE;
    if (parent.offset != 0) /* otherwise it stands for a generic parameter, as from .NET 10 */
        (is_nested ? write_type_name : write_namespace)(speller, parent, depth + 1);
    buffer_text(speller->out, is_nested ? "+" : "");
    write_string(speller, name);
}

static void write_name_or_keyword(struct speller *speller, struct aot_handle type, unsigned depth)
{
    static const char *const keywords[][2] = {
        {"System.Void", "void"},      {"System.Boolean", "bool"},      {"System.Char", "char"},
        {"System.SByte", "int8"},     {"System.Byte", "uint8"},        {"System.Int16", "int16"},
        {"System.UInt16", "uint16"},  {"System.Int32", "int32"},       {"System.UInt32", "uint32"},
        {"System.Int64", "int64"},    {"System.UInt64", "uint64"},     {"System.Single", "float32"},
        {"System.Double", "float64"}, {"System.IntPtr", "native int"}, {"System.UIntPtr", "native uint"},
        {"System.String", "string"},  {"System.Object", "object"},
    };
    struct buffer *out = speller->out;
    size_t start = out->size;
    write_type_name(speller, type, depth);
    for (size_t i = 0; !out->failed && out->size > start && i < COUNT_OF(keywords); i++) {
        if (bytes_equal((struct bytes){out->data + start, out->size - start}, keywords[i][0])) {
            out->size = start;
            buffer_text(out, keywords[i][1]);
        }
    }
}

static void write_type(struct speller *speller, struct aot_handle type, unsigned depth);

static void write_types(struct speller *speller, struct cursor *in, const char *brackets, unsigned depth)
{
    uint32_t count = native_read_unsigned(in);
    buffer_append(speller->out, brackets, 1);
    for (uint32_t i = 0; i < count && !speller->has_failed; i++) {
        buffer_text(speller->out, i > 0 ? "," : "");
        write_type(speller, read_handle(speller->metadata, in), depth + 1);
    }
    buffer_append(speller->out, brackets + 1, 1);
    leave(speller, in);
}

/* Writes the result's type, and gives the list of the parameters. */
static struct cursor write_result(struct speller *speller, uint32_t signature, unsigned depth)
{
    struct cursor in = enter(speller, signature, depth);
    cursor_skip(&in, 1);   /* the calling convention */
    skip_integers(&in, 1); /* the count of generic parameters */
    write_type(speller, read_handle(speller->metadata, &in), depth + 1);
    return in;
}

static void write_type(struct speller *speller, struct aot_handle type, unsigned depth)
{
    struct buffer *out = speller->out;
    struct cursor in = enter(speller, type.offset, depth);
    if (speller->has_failed)
        return;
    switch (type.kind) {
    case STRING: /* a generic parameter's name */
        write_string(speller, type.offset);
        break;
    case TYPE_PARAMETER:
    case METHOD_PARAMETER:
        buffer_format(out, "%s%u", type.kind == TYPE_PARAMETER ? "!" : "!!", native_read_unsigned(&in));
        break;
    case FUNCTION_POINTER:
        buffer_text(out, "fnptr ");
        in = write_result(speller, native_read_unsigned(&in), depth);
        write_types(speller, &in, "()", depth);
        break;
    case MODIFIED_TYPE:
        cursor_skip(&in, 1);   /* whether the modifier is optional */
        skip_integers(&in, 1); /* and which it is */
        write_type(speller, read_handle(speller->metadata, &in), depth + 1);
        break;
    case INSTANCE:
        write_type(speller, read_handle(speller->metadata, &in), depth + 1);
        write_types(speller, &in, "<>", depth);
        break;
    case ARRAY:
        write_type(speller, read_handle(speller->metadata, &in), depth + 1);
        buffer_text(out, "[");
        buffer_fill(out, ',', min_u64(native_read_unsigned(&in) - 1, HIGHEST_RANK));
        buffer_text(out, "]");
        break;
    case TYPE_SPECIFICATION:
    case BY_REFERENCE:
    case POINTER:
    case VECTOR_OF:
        write_type(speller, read_handle(speller->metadata, &in), depth + 1);
        buffer_text(out, type.kind == BY_REFERENCE ? "&"
                         : type.kind == POINTER    ? "*"
                         : type.kind == VECTOR_OF  ? "[]"
                                                   : "");
        break;
    default:
        write_name_or_keyword(speller, type, depth);
    }
    leave(speller, &in);
}

static void write_parameter_names(struct speller *speller, struct aot_handle type)
{
    struct cursor list = type_parameters(speller->metadata, type);
    uint32_t count = native_read_unsigned(&list);
    for (uint32_t i = 0; i < count && !speller->has_failed; i++) {
        struct cursor in = enter(speller, native_read_unsigned(&list), 0);
        skip_integers(&in, 2); /* its number and flags */
        cursor_skip(&in, 1);   /* whether it is a type's or a method's */
        buffer_text(speller->out, i > 0 ? "," : "[");
        write_string(speller, native_read_unsigned(&in));
    }
    buffer_text(speller->out, count > 0 ? "]" : "");
}

/* The metadata does not say for which arguments generic code was compiled, only what its parameters are. */
static void write_owner(struct speller *speller, struct aot_handle type)
{
    if (type.kind != TYPE_SPECIFICATION) {
        write_type_name(speller, type, 0);
        write_parameter_names(speller, type);
        return;
    }
    struct cursor in = enter(speller, type.offset, 0);
    struct aot_handle instance = read_handle(speller->metadata, &in);
    speller->has_failed |= instance.kind != INSTANCE;
    in = enter(speller, instance.offset, 0);
    write_type_name(speller, read_handle(speller->metadata, &in), 0);
    uint32_t assembly = speller->assembly;
    write_types(speller, &in, "[]", 0);
    speller->assembly = assembly;
}

bool aot_write_method(const struct aot_metadata *metadata, const struct aot_method *method,
                      struct buffer *out)
{
    struct speller speller = {metadata, out, out->size + LONGEST_NAME, MOST_RECORDS, 0, false};
    struct cursor parameters = write_result(&speller, method->signature, 0);
    size_t result_end = out->size;
    speller.assembly = 0;
    write_owner(&speller, method->type); /* to learn its assembly */
    out->size = result_end;
    buffer_text(out, " [");
    write_string(&speller, speller.assembly);
    buffer_text(out, "] ");
    write_owner(&speller, method->type);
    buffer_text(out, "::");
    write_string(&speller, method->name);
    write_types(&speller, &parameters, "()", 0);
    return !speller.has_failed && out->size <= speller.limit;
}

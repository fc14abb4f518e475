#include "image/r2r_instance.h"

#include "image/file.h"
#include "image/signature.h"

enum {
    HAS_TYPE_ARGUMENTS = 0x04,
    SLOT_FOR_TOKEN = 0x08,
    IS_MEMBER_REF = 0x10,
    HAS_CONSTRAINT = 0x20,
    HAS_OWNER = 0x40,
    HAS_MODULE = 0x80,
    MOST_MODULES = 4096,
    MVID_SIZE = 16,
};

struct r2r_module {
    bool was_asked_for;
    const struct pe *pe;
    struct ecma *metadata;
};

static void open_sibling(const struct r2r *r2r, const char *name, struct bytes mvid,
                         struct r2r_module *module)
{
    static const uint8_t any[MVID_SIZE];
    if (!r2r->siblings.open || !*name || strpbrk(name, "/\\:"))
        return;
    const struct pe *pe = r2r->siblings.open(r2r->siblings.context, name);
    struct ecma *metadata = pe ? malloc(sizeof *metadata) : NULL;
    bool ok = metadata && ecma_init(metadata, pe_bytes(pe, pe->metadata));
    /* Another build numbers its methods differently. */
    if (ok && mvid.size > 0 && memcmp(mvid.data, any, MVID_SIZE) != 0)
        ok = ecma_mvid(metadata).size > 0 && memcmp(ecma_mvid(metadata).data, mvid.data, MVID_SIZE) == 0;
    if (ok) {
        module->pe = pe;
        module->metadata = metadata;
    } else {
        free(metadata);
    }
}

/* Indexes count the assembly's own references, then the manifest itself, then the manifest's references. */
const struct ecma *r2r_module(struct r2r *r2r, uint32_t index)
{
    uint32_t own_count = r2r->metadata.tables[TABLE_ASSEMBLY_REF].count;
    if (index == 0)
        return &r2r->metadata;
    if (index == own_count + 1)
        return &r2r->manifest;
    if (index >= MOST_MODULES)
        return NULL;
    while (r2r->modules.count <= index)
        if (!vector_push(&r2r->modules, (struct r2r_module){0}))
            return NULL;

    struct r2r_module *module = &r2r->modules.items[index];
    if (!module->was_asked_for) {
        bool is_own = index <= own_count;
        uint32_t row = is_own ? index : index - own_count - 1;
        const char *name =
            ecma_string(is_own ? &r2r->metadata : &r2r->manifest, TABLE_ASSEMBLY_REF, row, ASSEMBLY_REF_NAME);
        struct cursor mvids = cursor_at(pe_bytes(r2r->pe, r2r_section(r2r, R2R_MANIFEST_MVIDS)),
                                        (uint64_t)(row - 1) * MVID_SIZE);
        module->was_asked_for = true;
        open_sibling(r2r, name, cursor_bytes(&mvids, is_own ? 0 : MVID_SIZE), module);
    }
    return module->metadata;
}

const struct pe *r2r_module_image(struct r2r *r2r, uint32_t index)
{
    const struct ecma *metadata = r2r_module(r2r, index);
    if (!metadata || metadata == &r2r->manifest)
        return NULL;
    return index == 0 ? r2r->pe : r2r->modules.items[index].pe;
}

void r2r_free_modules(struct r2r *r2r)
{
    for (size_t i = 0; i < r2r->modules.count; i++)
        free(r2r->modules.items[i].metadata);
    vector_free(&r2r->modules);
}

/* Reads a type, and spells it if there is an `out`. */
struct walk {
    struct cursor *in;
    struct r2r *r2r;
    struct buffer *out;
};

static inline void write_text(const struct walk *walk, const char *text)
{
    if (walk->out)
        buffer_text(walk->out, text);
}

static void walk_type(const struct walk *walk, uint32_t module, unsigned depth);

/* Type arguments are in the image's own tokens again, whichever module the generic type is from. */
static void walk_arguments(const struct walk *walk, unsigned depth)
{
    uint32_t count = ecma_read_number(walk->in);
    for (uint32_t i = 0; i < count && cursor_ok(walk->in); i++) {
        write_text(walk, i == 0 ? "[" : ",");
        walk_type(walk, 0, depth + 1);
    }
    write_text(walk, "]");
}

static void walk_shape(const struct walk *walk)
{
    struct array_shape shape;
    signature_read_shape(walk->in, &shape);
    write_text(walk, shape.rank == 1 ? "[*" : "[");
    for (uint32_t i = 1; i < shape.rank; i++)
        write_text(walk, ",");
    write_text(walk, "]");
}

static void walk_named_type(const struct walk *walk, uint32_t module)
{
    if (!walk->out) {
        ecma_read_number(walk->in);
        return;
    }
    uint32_t token = ecma_read_type_token(walk->in);
    const struct ecma *metadata = r2r_module(walk->r2r, module);
    if (!(metadata && signature_write_type_name(metadata, token, walk->out)))
        cursor_fail(walk->in);
}

/* These can be read past, but how the runtime spells them in a type's name is not known. */
static void walk_unspelled(const struct walk *walk, uint8_t element, unsigned depth)
{
    if (walk->out)
        cursor_fail(walk->in);
    if (element == ELEMENT_FUNCTION_POINTER)
        cursor_skip(walk->in, 1);
    uint32_t number = ecma_read_number(walk->in);
    for (uint32_t i = 0; element == ELEMENT_FUNCTION_POINTER && i <= number && cursor_ok(walk->in); i++)
        walk_type(walk, 0, depth + 1);
}

static void walk_type(const struct walk *walk, uint32_t module, unsigned depth)
{
    if (depth > DEEPEST_TYPE || (walk->out && walk->out->size > LONGEST_SPELLING))
        cursor_fail(walk->in);
    uint8_t element = cursor_u8(walk->in);
    switch (element) {
    case ELEMENT_MODULE:
        walk_type(walk, ecma_read_number(walk->in), depth + 1);
        break;
    case ELEMENT_VALUE_TYPE:
    case ELEMENT_CLASS:
        walk_named_type(walk, module);
        break;
    case ELEMENT_INSTANCE:
        walk_type(walk, module, depth + 1);
        walk_arguments(walk, depth);
        break;
    case ELEMENT_VECTOR:
    case ELEMENT_POINTER:
    case ELEMENT_BY_REFERENCE:
        walk_type(walk, module, depth + 1);
        write_text(walk, element == ELEMENT_VECTOR ? "[]" : element == ELEMENT_POINTER ? "*" : "&");
        break;
    case ELEMENT_ARRAY:
        walk_type(walk, module, depth + 1);
        walk_shape(walk);
        break;
    case ELEMENT_TYPE_PARAMETER:
    case ELEMENT_METHOD_PARAMETER:
    case ELEMENT_FUNCTION_POINTER:
        walk_unspelled(walk, element, depth);
        break;
    default: {
        const char *name = signature_primitive_name(element);
        if (name)
            write_text(walk, name);
        else
            cursor_fail(walk->in);
    }
    }
}

/* The module whose tokens name a type, or its definition if it is generic. */
static uint32_t defining_module(struct cursor in, uint32_t module)
{
    for (unsigned depth = 0; depth < DEEPEST_TYPE; depth++) {
        uint8_t element = cursor_u8(&in);
        if (element == ELEMENT_MODULE)
            module = ecma_read_number(&in);
        else if (element != ELEMENT_INSTANCE)
            break;
    }
    return module;
}

void r2r_read_instance(struct cursor *in, struct r2r_instance *instance)
{
    struct walk walk = {.in = in};
    uint32_t flags = ecma_read_number(in);
    uint32_t module = flags & HAS_MODULE ? ecma_read_number(in) : 0;
    *instance = (struct r2r_instance){.token_module = module, .owner_module = module};
    if (flags & HAS_OWNER) {
        instance->owner = in->at;
        if (!(flags & IS_MEMBER_REF))
            instance->token_module = defining_module(*in, module);
        walk_type(&walk, module, 0);
    }
    uint32_t row = ecma_read_number(in);
    if (!(flags & SLOT_FOR_TOKEN))
        instance->token = make_token(flags & IS_MEMBER_REF ? TABLE_MEMBER_REF : TABLE_METHOD_DEF, row);
    if (flags & HAS_TYPE_ARGUMENTS)
        walk_arguments(&walk, 0);
    if (flags & HAS_CONSTRAINT)
        walk_type(&walk, module, 0);
}

bool r2r_write_owner(struct r2r *r2r, const struct r2r_instance *instance, const uint8_t *end,
                     struct buffer *out)
{
    struct cursor in = {instance->owner, end, false};
    walk_type(&(struct walk){&in, r2r, out}, instance->owner_module, 0);
    return cursor_ok(&in);
}

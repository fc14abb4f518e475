#include "image/r2r_instance.h"

#include "base/text.h"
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
};

struct r2r_module {
    bool was_asked_for;
    const struct pe *pe;
    struct ecma *metadata;
};

bool assembly_has_mvid(const struct pe *assembly, struct bytes mvid)
{
    struct ecma metadata;
    return ecma_init(&metadata, pe_bytes(assembly, assembly->metadata)) &&
           (mvid.size == 0 || guid_equal(ecma_mvid(&metadata), mvid.data));
}

/* Another build numbers its methods differently. */
static void open_sibling(const struct r2r *r2r, const char *name, struct bytes mvid,
                         struct r2r_module *module)
{
    if (!r2r->siblings.open || !*name || strpbrk(name, "/\\:"))
        return;
    const struct pe *pe = r2r->siblings.open(r2r->siblings.context, name, mvid);
    if (!pe || !assembly_has_mvid(pe, mvid) || !(module->metadata = malloc(sizeof *module->metadata)))
        return;
    ecma_init(module->metadata, pe_bytes(pe, pe->metadata));
    module->pe = pe;
}

static bool has_index_for_manifest(const struct r2r *r2r)
{
    return r2r->major_version > 6 || (r2r->major_version == 6 && r2r->minor_version >= 3);
}

/* Indexes count the assembly's own references, since .NET 7 the manifest itself, then its references. */
uint32_t r2r_manifest_module(const struct r2r *r2r, uint32_t row)
{
    return r2r->metadata.tables[TABLE_ASSEMBLY_REF].count + has_index_for_manifest(r2r) + row;
}

static const char *manifest_name(const struct r2r *r2r, uint32_t row)
{
    return ecma_string(&r2r->manifest, TABLE_ASSEMBLY_REF, row, ASSEMBLY_REF_NAME);
}

/* Empty if the image does not tell. */
static struct bytes manifest_mvid(const struct r2r *r2r, uint32_t row)
{
    static const uint8_t any[MVID_SIZE];
    struct cursor mvids =
        cursor_at(pe_bytes(r2r->pe, r2r_section(r2r, R2R_MANIFEST_MVIDS)), (uint64_t)(row - 1) * MVID_SIZE);
    struct bytes mvid = cursor_bytes(&mvids, MVID_SIZE);
    return guid_equal(mvid, any) ? (struct bytes){0} : mvid;
}

uint32_t r2r_find_component(const struct r2r *r2r, struct bytes assembly_name)
{
    for (uint32_t row = 1; row <= r2r->component_count; row++)
        if (text_equal_folded(assembly_name, manifest_name(r2r, row)))
            return r2r_manifest_module(r2r, row);
    return NO_ID;
}

bool r2r_has_component(const struct r2r *r2r, const struct pe *assembly)
{
    struct ecma metadata;
    if (!ecma_init(&metadata, pe_bytes(assembly, assembly->metadata)) || ecma_mvid(&metadata).size == 0)
        return false;
    for (uint32_t row = 1; row <= r2r->component_count; row++)
        if (guid_equal(manifest_mvid(r2r, row), ecma_mvid(&metadata).data))
            return true;
    return false;
}

/* Any module but the image's own and the manifest. NULL if the index is too high, or memory ran out. */
static const struct r2r_module *open_module(struct r2r *r2r, uint32_t index)
{
    if (index == 0)
        index = r2r->core_library;
    if (index >= MOST_MODULES)
        return NULL;
    while (r2r->modules.count <= index)
        if (!vector_push(&r2r->modules, (struct r2r_module){0}))
            return NULL;
    struct r2r_module module = r2r->modules.items[index];
    if (module.was_asked_for)
        return &r2r->modules.items[index];

    module.was_asked_for = true;
    uint32_t row = index - r2r_manifest_module(r2r, 0);
    if (index <= r2r->metadata.tables[TABLE_ASSEMBLY_REF].count) {
        open_sibling(r2r, ecma_string(&r2r->metadata, TABLE_ASSEMBLY_REF, index, ASSEMBLY_REF_NAME),
                     (struct bytes){0}, &module);
    } else if (r2r->component_count == 0 || manifest_mvid(r2r, row).size > 0) {
        open_sibling(r2r, manifest_name(r2r, row), manifest_mvid(r2r, row), &module);
    }
    r2r->modules.items[index] = module;
    return &r2r->modules.items[index];
}

static bool is_own_module(const struct r2r *r2r, uint32_t index)
{
    return index == 0 && r2r->component_count == 0;
}

static bool is_manifest(const struct r2r *r2r, uint32_t index)
{
    return has_index_for_manifest(r2r) && index == r2r_manifest_module(r2r, 0);
}

const struct ecma *r2r_module(struct r2r *r2r, uint32_t index)
{
    if (is_own_module(r2r, index))
        return &r2r->metadata;
    if (is_manifest(r2r, index))
        return &r2r->manifest;
    const struct r2r_module *module = open_module(r2r, index);
    return module ? module->metadata : NULL;
}

const struct pe *r2r_module_image(struct r2r *r2r, uint32_t index)
{
    if (is_own_module(r2r, index))
        return r2r->pe;
    const struct r2r_module *module = is_manifest(r2r, index) ? NULL : open_module(r2r, index);
    return module ? module->pe : NULL;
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

uint32_t r2r_token_module(const struct r2r *r2r, const struct r2r_method *method)
{
    struct r2r_instance instance = {.token_module = method->module};
    if (method->instance) {
        struct cursor in = r2r_instance_cursor(r2r, method);
        r2r_read_instance(&in, &instance);
    }
    return instance.token_module;
}

bool r2r_write_owner(struct r2r *r2r, const struct r2r_instance *instance, const uint8_t *end,
                     struct buffer *out)
{
    struct cursor in = {instance->owner, end, false};
    walk_type(&(struct walk){&in, r2r, out}, instance->owner_module, 0);
    return cursor_ok(&in);
}

/* The precompiled methods of a ReadyToRun image. Opening finds their ranges; r2r_names.h names them. */
#ifndef JITSTACK_IMAGE_R2R_H
#define JITSTACK_IMAGE_R2R_H

#include "image/ecma.h"
#include "image/pe.h"

struct r2r_method {
    struct rva_range code; /* with its funclets, as a rundown gives it */
    struct rva_range cold; /* empty unless the compiler moved rare paths out of line */
    uint32_t token;        /* a MethodDef of the module that defines it; 0 if the image does not tell */
    uint32_t function;     /* its first runtime function, by which debug information is indexed */
    uint32_t instance;     /* where `instances` has its signature if it or its type is generic; otherwise 0 */
    uint16_t module; /* in a composite image, the index of a non-generic method's assembly; otherwise 0 */
    bool is_shared;  /* another method has the same code */
};

/* A method's hot or cold part. */
struct r2r_part {
    struct rva_range code;
    uint32_t method;
};

/* Some compilations put the code of another assembly's generics into an image, in that assembly's tokens.
 * A composite image has only such code. `open` gives that assembly, read with PE_WHOLE and alive as long as
 * the caller, or NULL. The name has no extension and no path separator. The MVID is empty if the image has
 * none for it. It is asked for once, and may itself be NULL. */
struct r2r_siblings {
    const struct pe *(*open)(void *context, const char *assembly_name, struct bytes mvid);
    void *context;
};

struct r2r {
    const struct pe *pe;
    const struct r2rmap
        *map; /* if it stands for an image that is not at hand: then there is no metadata or code */
    uint16_t major_version;
    uint16_t minor_version;
    uint32_t component_count; /* 0 unless it is a composite image, which has no metadata of its own */
    uint32_t core_library;    /* its module index in a composite image, or NO_ID */
    struct ecma metadata;
    struct bytes instances;
    VECTOR(struct r2r_method) methods; /* by RVA */
    VECTOR(struct r2r_part) parts;     /* by RVA; none overlaps another */

    /* The rest is filled on demand, so one thread at a time may ask for names. */
    struct r2r_siblings siblings;
    struct ecma manifest;
    VECTOR(struct r2r_module) modules;
    VECTOR(struct r2r_key) by_name;
};

/* Borrows the image. Call r2r_deinit even after a failure. */
bool r2r_init(struct r2r *r2r, const struct pe *pe, struct r2r_siblings siblings, struct error *error);
void r2r_deinit(struct r2r *r2r);

/* The index of the method whose code holds the RVA, or NO_ID. */
uint32_t r2r_method_at(const struct r2r *r2r, uint32_t rva);

/* The module index of a composite image's assembly of that name, whatever its case, or NO_ID. */
uint32_t r2r_find_component(const struct r2r *r2r, struct bytes assembly_name);

/* The assembly with a module index, opened through `siblings`, or NULL. */
const struct pe *r2r_module_image(struct r2r *r2r, uint32_t index);

/* Whether the composite image was compiled from this very build of an assembly. */
bool r2r_has_component(const struct r2r *r2r, const struct pe *assembly);

/* Whether an assembly is the build with that MVID. Any is, if that is empty. */
bool assembly_has_mvid(const struct pe *assembly, struct bytes mvid);

/* At the signature of a method that has one. */
struct cursor r2r_instance_cursor(const struct r2r *r2r, const struct r2r_method *method);

enum r2r_section_type {
    R2R_RUNTIME_FUNCTIONS = 102,
    R2R_METHOD_ENTRIES = 103,
    R2R_EXCEPTION_INFO = 104,
    R2R_DEBUG_INFO = 105,
    R2R_INSTANCE_ENTRIES = 109,
    R2R_MANIFEST = 112,
    R2R_COMPONENTS = 115,
    R2R_MANIFEST_MVIDS = 118,
    R2R_HOT_COLD_MAP = 120,
};

/* Empty if the image has no such section. */
struct rva_range r2r_section(const struct r2r *r2r, enum r2r_section_type type);

#endif

/* The signatures by which a ReadyToRun image lists generic code. For the r2r files only. */
#ifndef JITSTACK_IMAGE_R2R_INSTANCE_H
#define JITSTACK_IMAGE_R2R_INSTANCE_H

#include "image/r2r.h"

enum {
    MOST_COMPONENTS = 4000,
    MVID_SIZE = 16,
};

struct r2r_instance {
    uint32_t token;        /* a MethodDef or a MemberRef */
    uint32_t token_module; /* as for r2r_module */
    const uint8_t *owner;  /* the signature of its type, if that is given */
    uint32_t owner_module;
};

/* Reads past a method's signature, without looking at any metadata. */
void r2r_read_instance(struct cursor *in, struct r2r_instance *instance);

/* The index of the module whose token the method has. */
uint32_t r2r_token_module(const struct r2r *r2r, const struct r2r_method *method);

/* Appends the instance's type: "System.Collections.Generic.List`1[System.__Canon]". `end` bounds the
 * signature. False if it is damaged or needs a module that is not at hand. */
bool r2r_write_owner(struct r2r *r2r, const struct r2r_instance *instance, const uint8_t *end,
                     struct buffer *out);

/* The metadata that a signature's module index stands for, or NULL. Index 0 is the image's own,
 * or the core library's in a composite image. */
const struct ecma *r2r_module(struct r2r *r2r, uint32_t index);

/* The module index of a row of the manifest's references. */
uint32_t r2r_manifest_module(const struct r2r *r2r, uint32_t row);

void r2r_free_modules(struct r2r *r2r);

#endif

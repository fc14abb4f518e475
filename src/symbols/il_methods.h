/* What the DLLs say of the methods in inline trees: their names, and whom their IL calls. */
#ifndef JITSTACK_SYMBOLS_IL_METHODS_H
#define JITSTACK_SYMBOLS_IL_METHODS_H

#include "evidence/clr_modules.h"
#include "image/il_calls.h"
#include "symbols/binaries.h"

struct il_method {
    uint32_t module; /* the timeline's, or NO_ID */
    uint32_t token;
    uint32_t as_callee; /* this and the rest only if it `is_read` */
    uint32_t first_call;
    uint32_t call_count;
    bool is_virtual;
    bool is_read;
};

struct il_assembly {
    const struct pe *pe; /* NULL if it is not at hand */
    struct ecma metadata;
};

/* Zero it and set the first two members. */
struct il_methods {
    struct binaries *binaries;
    struct evidence *evidence;

    VECTOR(struct clr_modules) modules; /* by process */
    VECTOR(struct il_assembly) assemblies;
    struct id_map assembly_by_module;
    VECTOR(struct il_method) methods;
    struct id_map method_by_token; /* with its module */
    struct il_calls calls;
    struct buffer text;
    struct buffer name;
};

/* Some of a method's calls. It holds until the next il_methods_find. */
struct call_range {
    const struct il_call *calls;
    size_t count;
};

void il_methods_deinit(struct il_methods *methods);

/* For the id that a method had in that process at that time. */
bool il_methods_find(struct il_methods *methods, uint32_t process, uint64_t method_id, int64_t time,
                     struct il_method *method);
struct call_range il_methods_calls_to(const struct il_methods *methods, const struct il_method *caller,
                                      uint32_t callee);

/* Gives the body that stands for the method where it is inlined into `host`, or NO_ID if it has no name. */
bool il_methods_add_body(struct il_methods *methods, const struct il_method *method,
                         const struct code_body *host, uint32_t *body);

/* How IL would name the method of a body that has the runtime's spelling. */
bool il_methods_callee_of(struct il_methods *methods, const struct code_body *body, uint32_t *callee,
                          bool *is_helper);

#endif

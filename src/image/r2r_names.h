/* The names of a ReadyToRun image's methods, spelled as the runtime's method events spell them. */
#ifndef JITSTACK_IMAGE_R2R_NAMES_H
#define JITSTACK_IMAGE_R2R_NAMES_H

#include "image/r2r.h"
#include "image/symbol_table.h"

/* UTF-8, unless the image is damaged. Like an event, they leave out a generic method's own type arguments. */
struct method_names {
    const char *type;
    const char *name;
    const char *signature;
};

/* Replaces the content of `text` with the three strings, each with its NUL, and points `names` at them. False
 * if the metadata is damaged or a sibling is missing, and if memory ran out, which `text->failed` tells. */
bool r2r_method_names(struct r2r *r2r, uint32_t method, struct buffer *text, struct method_names *names);

/* Replaces the content of `out` with "Type.Name(parameters)", as symbol files have it. */
void r2r_join_names(const struct method_names *names, struct buffer *out);

/* Fills and seals an empty table with "Type.Name(parameters)" for each method that has names. */
bool r2r_read_symbols(struct r2r *r2r, struct symbol_table *table, struct error *error);

/* What is known of a method: its token, its names, or both. The rest is 0 or NULL. */
struct method_query {
    uint32_t token;             /* without names, it is taken to be a token of this image's own module */
    struct bytes assembly_name; /* whose token it is, if the image is a composite one */
    uint32_t size;
    struct method_names names;
};

struct method_list {
    VECTOR(uint32_t) indexes;
};

/* Replaces the list with the methods that match. Instantiations of one method share their token and often
 * their names, so there can be several. */
bool r2r_find_methods(struct r2r *r2r, const struct method_query *query, struct method_list *found);

#endif

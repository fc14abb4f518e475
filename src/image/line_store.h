/* What the readers of both kinds of PDB give to line_table.c. A zeroed store is empty. */
#ifndef JITSTACK_IMAGE_LINE_STORE_H
#define JITSTACK_IMAGE_LINE_STORE_H

#include "base/arena.h"
#include "base/id_map.h"
#include "image/line_table.h"
#include "image/symbol_table.h"

/* Where a statement's code starts. It ends at the next point. */
struct line_point {
    uint32_t offset;
    struct line_range lines; /* `first` is 0 if the point is hidden */
};

/* Some of a store's points, sorted by offset. */
struct line_method {
    uint32_t first;
    uint32_t count;
};

struct line_store {
    VECTOR(struct source_document) documents;
    struct arena paths;
    VECTOR(struct line_point) points;
    VECTOR(struct line_method) methods;
    struct id_map method_by_token;
    struct symbol_table native; /* the `name` of each range is the index of its point */
};

void line_store_deinit(struct line_store *store);

bool line_store_add_document(struct line_store *store, struct bytes path, struct checksum checksum);

/* Makes a method of the points from `first` to the last. */
bool line_store_add_method(struct line_store *store, uint32_t token, size_t first);

#endif

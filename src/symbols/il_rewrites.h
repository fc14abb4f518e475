/* What a profiler did to methods' IL, from --il-map files. docs/reference/lines.md gives their format. */
#ifndef JITSTACK_SYMBOLS_IL_REWRITES_H
#define JITSTACK_SYMBOLS_IL_REWRITES_H

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

struct il_stretch {
    uint32_t rewritten;
    uint32_t original; /* NO_ID if the profiler inserted it */
};

struct il_rewrite {
    const char *method;
    uint32_t rejit; /* 0 for any */
    size_t first;   /* of its stretches */
    size_t count;
    bool is_used;
};

/* A zeroed one is empty. */
struct il_rewrites {
    VECTOR(struct il_rewrite) methods;
    VECTOR(struct il_stretch) stretches;
    struct arena names;
};

void il_rewrites_deinit(struct il_rewrites *rewrites);
/* `text` is valid UTF-8. */
bool il_rewrites_add(struct il_rewrites *rewrites, const char *path, const char *text, struct error *error);
/* NULL if there is none for that version of the method. */
const struct il_rewrite *il_rewrites_find(struct il_rewrites *rewrites, const char *method, uint32_t rejit);
/* NO_ID for inserted code. */
uint32_t il_rewrite_undo(const struct il_rewrites *rewrites, const struct il_rewrite *rewrite,
                         uint32_t offset);

#endif

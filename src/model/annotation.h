/* The cost of some methods by code version, and within those by IL offset and by source line. */
#ifndef JITSTACK_MODEL_ANNOTATION_H
#define JITSTACK_MODEL_ANNOTATION_H

#include "base/buffer.h"
#include "model/profile.h"

enum source_state {
    SOURCE_NO_LINES, /* no PDB has lines for the method */
    SOURCE_MISSING,
    SOURCE_DIFFERS,
    SOURCE_UNCHECKABLE,
    SOURCE_NEWER, /* than a debug file that has no checksums */
    SOURCE_SHOWN,
    SOURCE_SHOWN_UNCHECKED,
};

/* A place counts once a stack towards its total. */
struct place_cost {
    uint32_t version; /* among the method's */
    uint32_t file;    /* in the profile's texts; NO_ID if unknown, like the next two */
    uint32_t line;
    uint32_t il_offset; /* always NO_ID in a list by line */
    uint64_t self;
    uint64_t total;
};

struct code_version {
    enum tier tier;
    uint32_t rejit;
    bool may_be_rewritten;
    uint64_t self;
    uint64_t total;
};

struct place_costs {
    VECTOR(struct place_cost) places; /* in the order of the code, then by version */
};

struct annotated_method {
    uint32_t name;  /* in the profile's texts, like the file */
    uint32_t frame; /* one of its frames */
    uint64_t self;
    uint64_t total;
    VECTOR(struct code_version) versions;
    struct place_costs by_offset;
    struct place_costs by_line;

    enum source_state source;
    uint32_t file;
    uint32_t first_line;
    uint32_t last_line;
    struct buffer text; /* the whole file, as valid UTF-8 */
    struct buffer url;
};

struct annotation {
    VECTOR(struct annotated_method) methods; /* most expensive first */
    size_t match_count;                      /* including those past the limit */
};

/* Fills a zeroed annotation, except for the sources, with the methods that match `wanted` best. */
bool annotation_gather(struct annotation *annotation, const struct profile *profile, const char *wanted,
                       size_t limit);
void annotation_deinit(struct annotation *annotation);

#endif

/* Gives a stack table's named frames their code versions, IL offsets and source lines. */
#ifndef JITSTACK_SYMBOLS_FRAME_DETAILS_H
#define JITSTACK_SYMBOLS_FRAME_DETAILS_H

#include "evidence/il_maps.h"
#include "image/r2r_il_map.h"
#include "model/stack_table.h"
#include "symbols/il_rewrites.h"
#include "symbols/line_files.h"
#include "symbols/symbolizer.h"

struct frame_details {
    bool versions;
    bool il_offsets;
    bool lines;
};

/* Where a body's lines are. */
struct line_origin {
    struct line_table *table; /* NULL if it has none */
    uint32_t token;           /* 0 for native code, whose range is given instead */
    struct rva_range code;
};

/* Zero it and set the first two members. */
struct detail_finder {
    struct symbolizer *symbolizer;
    struct line_files *line_files;
    struct il_rewrites *rewrites; /* during detail_finder_describe */

    struct body_version *versions;
    size_t version_count;
    bool has_met_edits; /* code from hot reload, whose lines were asked for */
    struct il_map map;
    struct r2r_il_map image_map;
    struct buffer text;
};

void detail_finder_deinit(struct detail_finder *detail_finder);
/* Offsets and lines need a table that has kept offsets. */
bool detail_finder_describe(struct detail_finder *detail_finder, struct stack_table *stacks,
                            struct frame_details wanted);
bool detail_finder_find_lines(struct detail_finder *detail_finder, const struct frame *frame,
                              struct line_origin *origin);

#endif

#include "symbols/frame_details.h"

/* A precompiled body in its image. */
struct image_method {
    struct r2r *r2r; /* NULL if that is not at hand */
    uint32_t index;
    uint32_t part_offset; /* of the body in the method, which a cold part continues */
};

/* What the frames of one body share. */
struct body_details {
    uint32_t rejit;
    uint32_t part_offset;
    const struct il_rewrite *rewrite;
    struct line_origin lines;
};

struct frame_ref {
    uint32_t body;
    uint32_t frame;
};

void detail_finder_deinit(struct detail_finder *detail_finder)
{
    free(detail_finder->versions);
    vector_free(&detail_finder->map.entries);
    vector_free(&detail_finder->image_map.entries);
    buffer_deinit(&detail_finder->text);
}

static const struct code_body *body_of(const struct detail_finder *detail_finder, const struct frame *frame)
{
    return code_map_body(&detail_finder->symbolizer->timeline->code, frame->body);
}

static bool find_in_image(struct detail_finder *detail_finder, const struct frame *frame,
                          struct image_method *found)
{
    struct symbolizer *symbolizer = detail_finder->symbolizer;
    const struct code_body *body = body_of(detail_finder, frame);
    uint32_t image = body->image != NO_ID ? body->image : frame->image;
    *found = (struct image_method){0};
    if (!symbolizer->timeline->finder.find || !(body->flags & BODY_PRECOMPILED) ||
        body->spelling != SPELLING_CLR)
        return true;
    if (!symbolizer_place(symbolizer, (struct place){body->start, body->process}, &image))
        return false;
    const struct image_state *state = image == NO_ID ? NULL : symbolizer_image(symbolizer, image);
    if (!state || state->names->origin != NAMES_IMAGE)
        return state || image == NO_ID;
    struct r2r *r2r = &state->names->binary->r2r;
    uint32_t rva = (uint32_t)(body->start - symbolizer->timeline->images.items[image].base);
    uint32_t index = r2r_method_at(r2r, rva);
    const struct r2r_method *method = index == NO_ID ? NULL : &r2r->methods.items[index];
    if (method && !method->is_shared && (rva == method->code.rva || rva == method->cold.rva))
        *found = (struct image_method){r2r, index, rva == method->code.rva ? 0 : method->code.size};
    return true;
}

static bool read_image_map(struct detail_finder *detail_finder, struct image_method method)
{
    struct error error = {0};
    if (!r2r_read_il_map(method.r2r, method.index, &detail_finder->image_map, &error))
        return error.kind != ERROR_OUT_OF_MEMORY &&
               binaries_warn(&detail_finder->symbolizer->binaries, error.message);
    for (size_t i = 0; i < detail_finder->image_map.entries.count; i++) {
        const struct r2r_il_entry *entry = &detail_finder->image_map.entries.items[i];
        if (!entry->is_call && !vector_push(&detail_finder->map.entries,
                                            (struct il_entry){entry->native_offset, entry->il_offset}))
            return false;
    }
    il_map_sort(&detail_finder->map);
    return true;
}

static bool find_native_lines(struct detail_finder *detail_finder, const struct code_body *body,
                              struct line_origin *origin)
{
    const struct image_state *state = symbolizer_image(detail_finder->symbolizer, body->image);
    const struct image *image = &detail_finder->symbolizer->timeline->images.items[body->image];
    origin->code = (struct rva_range){(uint32_t)(body->start - image->base), body->size};
    return state &&
           (state->names->origin != NAMES_PDB ||
            line_files_of_native(detail_finder->line_files, image, state->names->binary, &origin->table));
}

/* Methods that were folded into one have the lines of only one of them. */
static bool find_nativeaot_lines(struct detail_finder *detail_finder, const struct frame *frame,
                                 struct line_origin *origin)
{
    const struct timeline *timeline = detail_finder->symbolizer->timeline;
    const struct code_body *body = body_of(detail_finder, frame);
    if (body->tier != TIER_PRECOMPILED ||
        strstr(intern_string(&timeline->code.names, body->name), " [shared code]"))
        return true;
    const struct image_state *state = symbolizer_image(detail_finder->symbolizer, frame->image);
    uint64_t start;
    const struct elf *file =
        state
            ? elf_names_locate(&state->names->elf, &timeline->images.items[frame->image], body->start, &start)
            : NULL;
    if (!file || start > UINT32_MAX)
        return state != NULL;
    origin->code = (struct rva_range){(uint32_t)start, body->size};
    return line_files_of_nativeaot(detail_finder->line_files, file, &origin->table);
}

bool detail_finder_find_lines(struct detail_finder *detail_finder, const struct frame *frame,
                              struct line_origin *origin)
{
    const struct timeline *timeline = detail_finder->symbolizer->timeline;
    const struct code_body *body = body_of(detail_finder, frame);
    struct image_method method;
    *origin = (struct line_origin){
        .token = token_table(body->token) == TABLE_METHOD_DEF && token_row(body->token) ? body->token : 0};
    if (!timeline->finder.find)
        return true;
    if (frame->image != NO_ID && timeline->images.items[frame->image].is_nativeaot)
        return find_nativeaot_lines(detail_finder, frame, origin);
    if (body->image != NO_ID && body->spelling == SPELLING_SYMBOL)
        return find_native_lines(detail_finder, body, origin);
    if (origin->token == 0)
        return true;
    if (body->module != NO_ID && pdb_id_is_known(&timeline->modules.items[body->module].il_pdb))
        return line_files_of_module(detail_finder->line_files, &timeline->modules.items[body->module],
                                    &origin->table);
    if (!find_in_image(detail_finder, frame, &method))
        return false;
    const struct pe *home = method.r2r ? r2r_token_image(method.r2r, method.index) : NULL;
    return !home || line_files_of_assembly(detail_finder->line_files, home, &origin->table);
}

/* Leaves the body's IL map in the detail_finder. */
static bool study_body(struct detail_finder *detail_finder, const struct stack_table *stacks,
                       const struct frame *frame, struct frame_details wanted, struct body_details *details)
{
    struct body_version version = frame->body < detail_finder->version_count
                                      ? detail_finder->versions[frame->body]
                                      : (struct body_version){.il_map = NO_ID};
    *details = (struct body_details){.rejit = version.rejit};
    detail_finder->map.entries.count = 0;
    detail_finder->map.is_cut = false;
    if (version.rejit)
        details->rewrite = il_rewrites_find(detail_finder->rewrites,
                                            intern_string(&stacks->texts, frame->method), version.rejit);
    detail_finder->has_met_edits |= wanted.lines && version.is_edited;
    if (wanted.lines && !version.is_edited &&
        !detail_finder_find_lines(detail_finder, frame, &details->lines))
        return false;
    if (!wanted.il_offsets && !details->lines.table)
        return true;
    if (version.il_map != NO_ID)
        return il_maps_decode(detail_finder->symbolizer->evidence, version.il_map, &detail_finder->map);
    struct image_method method;
    if (!find_in_image(detail_finder, frame, &method))
        return false;
    details->part_offset = method.part_offset;
    return !method.r2r || read_image_map(detail_finder, method);
}

static bool describe_frame(struct detail_finder *detail_finder, struct stack_table *stacks,
                           const struct body_details *details, struct frame *frame)
{
    frame->rejit = details->rejit;
    if (frame->offset == NO_ID)
        return true;
    uint32_t mapped = frame->is_inlined
                          ? frame->offset
                          : il_map_find(&detail_finder->map, details->part_offset + frame->offset);
    if (mapped != NO_ID) /* otherwise an inline tree may have told it */
        frame->il_offset = mapped;
    if (details->rewrite && frame->il_offset != NO_ID)
        frame->il_offset = il_rewrite_undo(detail_finder->rewrites, details->rewrite, frame->il_offset);
    frame->may_be_rewritten = details->rejit && !details->rewrite && frame->il_offset != NO_ID;

    const struct line_origin *lines = &details->lines;
    struct source_line line;
    if (!lines->table ||
        !(lines->token
              ? frame->il_offset != NO_ID &&
                    line_table_find_il(lines->table, lines->token, frame->il_offset, &line) != LINE_UNKNOWN
              : line_table_find_offset(lines->table, lines->code, frame->offset, &line)))
        return true;
    detail_finder->text.size = 0;
    text_to_utf8(&detail_finder->symbolizer->evidence->converter, ENCODING_UTF8,
                 bytes_of(line_table_document(lines->table, line.document)->path), &detail_finder->text);
    frame->line = line.line;
    frame->file = detail_finder->text.failed
                      ? NO_ID
                      : intern_add(&stacks->texts, detail_finder->text.data, detail_finder->text.size);
    return frame->file != NO_ID;
}

static int compare_refs(const void *left, const void *right)
{
    const struct frame_ref *a = left;
    const struct frame_ref *b = right;
    return COMPARE(id_pair(a->body, a->frame), id_pair(b->body, b->frame));
}

bool detail_finder_describe(struct detail_finder *detail_finder, struct stack_table *stacks,
                            struct frame_details wanted)
{
    struct frame_ref *refs = allocate_zeroed(stacks->frames.count, sizeof *refs);
    size_t count = 0;
    if (!detail_finder->versions) {
        detail_finder->version_count = stacks->timeline->code.bodies.entries.count;
        detail_finder->versions = il_maps_bind(detail_finder->symbolizer->evidence);
    }
    bool ok = refs && detail_finder->versions;
    for (uint32_t i = 0; ok && i < stacks->frames.count; i++)
        if (stacks->frames.items[i].body != NO_ID && stacks->frames.items[i].grade <= GRADE_INFERRED)
            refs[count++] = (struct frame_ref){stacks->frames.items[i].body, i};
    sort_items(refs, count, sizeof *refs, compare_refs);
    struct body_details details = {0};
    for (size_t i = 0; ok && i < count; i++) {
        struct frame *frame = &stacks->frames.items[refs[i].frame];
        ok = ((i > 0 && refs[i - 1].body == refs[i].body) ||
              study_body(detail_finder, stacks, frame, wanted, &details)) &&
             describe_frame(detail_finder, stacks, &details, frame);
    }
    free(refs);
    return ok && line_files_check(detail_finder->line_files);
}

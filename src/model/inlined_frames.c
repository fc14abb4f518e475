#include "model/inlined_frames.h"

static bool can_have_inlinees(const struct code_body *body)
{
    return body->spelling == SPELLING_CLR && !(body->flags & (BODY_PRECOMPILED | BODY_FROM_FILE)) &&
           body->tier != TIER_0 && body->tier != TIER_UNOPTIMIZED;
}

/* Gives the site's id, or NO_ID on failure. */
static uint32_t add_site(struct stack_table *table, struct inline_site site, struct frame *host)
{
    struct inlined_sites *sites = &table->inlined;
    const struct inline_finder *finder = &table->timeline->inliner;
    struct inline_chain chain;
    if (!finder->find(finder->context, site, &chain) ||
        !vector_reserve(&sites->ends, sites->ends.count + 1) ||
        !vector_reserve(&sites->frames, sites->frames.count + chain.count + 1))
        return NO_ID;
    uint32_t id = intern_add(&sites->keys, &site, sizeof site);
    if (id == NO_ID)
        return NO_ID;
    memcpy(sites->frames.items + sites->frames.count, chain.frames, chain.count * sizeof *chain.frames);
    sites->frames.count += chain.count;
    sites->ends.items[sites->ends.count++] = sites->frames.count;
    if (table->keeps_offsets && chain.call_offset != NO_ID)
        host->il_offset = chain.call_offset;
    sites->contradicted += chain.contradicted;
    sites->unchecked += chain.unchecked;
    if (!sites->has_missing_module && chain.missing_module != NO_ID) {
        sites->has_missing_module = true;
        sites->missing_module = chain.missing_module;
    }
    return id;
}

bool descend_inlined_frames(struct stack_table *table, uint32_t *node, uint64_t address, uint32_t callee)
{
    struct frame host = *node_frame(table, *node);
    const struct code_body *body =
        host.body == NO_ID ? NULL : code_map_body(&table->timeline->code, host.body);
    if (!body || host.grade > GRADE_INFERRED || !can_have_inlinees(body) || address < body->start)
        return true;
    struct inline_site site = {host.body, (uint32_t)(address - body->start),
                               callee == NO_ID ? NO_ID : table->frames.items[callee].body};
    const struct inlined_sites *sites = &table->inlined;
    uint32_t id = intern_find(&sites->keys, &site, sizeof site);
    if (id == NO_ID &&
        (id = add_site(table, site, &table->frames.items[table->tree.nodes.items[*node].frame])) == NO_ID)
        return false;
    for (size_t i = id > 0 ? sites->ends.items[id - 1] : 0; i < sites->ends.items[id]; i++) {
        uint32_t frame = stack_table_inlined_frame(table, sites->frames.items[i], host.grade);
        if (frame == NO_ID || !stack_tree_descend(&table->tree, node, frame))
            return false;
    }
    return true;
}

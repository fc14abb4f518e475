#include "evidence/mapping_symbols.h"

#include "base/aot_ending.h"
#include "evidence/code_lists.h"

static int compare_symbols(const void *left, const void *right)
{
    const struct mapping_symbol *a = left;
    const struct mapping_symbol *b = right;
    if (a->start.space != b->start.space)
        return COMPARE(a->start.space, b->start.space);
    if (a->start.address != b->start.address)
        return COMPARE(a->start.address, b->start.address);
    return a->end != b->end ? COMPARE(a->end, b->end) : COMPARE(a->order, b->order);
}

/* The format's ends are inclusive, but collect-linux writes exclusive ones for symbols from a perf map or
 * an r2rmap. An end is taken as exclusive if another symbol starts there. */
static void separate_touching(struct mapping_symbol *symbols, size_t count)
{
    for (struct mapping_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        struct place last = {symbol->end - 1, symbol->start.space};
        const struct mapping_symbol *next =
            &symbols[count_places_up_to(symbols, count, sizeof *symbols, last) - 1];
        if (next->start.address == last.address && next->end > symbol->end)
            symbol->end--;
    }
}

static enum tier tier_of(const struct timeline *timeline, const struct mapping_symbol *symbol)
{
    return perf_map_tier(intern_bytes(&timeline->strings, symbol->name));
}

/* Native symbols that overlap are aliases. Managed methods that overlap used the addresses one after the
 * other, so if they are listed with the same time, a sample could be of either. */
static void mark_reused_addresses(const struct timeline *timeline, struct mapping_symbol *symbols,
                                  size_t count)
{
    struct mapping_symbol *farthest = NULL;
    for (struct mapping_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
        if (symbol->end == symbol->start.address || tier_of(timeline, symbol) == TIER_UNKNOWN)
            continue;
        bool overlaps =
            farthest && farthest->start.space == symbol->start.space && symbol->start.address < farthest->end;
        if (overlaps && farthest->time == symbol->time &&
            (farthest->name != symbol->name || farthest->is_contested))
            farthest->is_contested = symbol->is_contested = true;
        if (!overlaps || symbol->end >= farthest->end)
            farthest = symbol;
    }
}

static bool add_symbol(struct timeline *timeline, const struct mapping_symbol *symbol)
{
    struct bytes name = intern_bytes(&timeline->strings, symbol->name);
    struct code_body body = {
        .start = symbol->start.address,
        .size = (uint32_t)min_u64(symbol->end - symbol->start.address, UINT32_MAX),
        .process = timeline->images.items[symbol->start.space].process,
        .name = intern_add(&timeline->code.names, name.data, name.size),
        .module = NO_ID,
        .image = NO_ID,
        .spelling = SPELLING_SYMBOL,
        .tier = (uint16_t)(has_aot_ending(name) ? TIER_PRECOMPILED : perf_map_tier(name)),
        .flags = symbol->is_contested ? BODY_CONTESTED : 0U,
    };
    if (has_aot_ending(name))
        timeline_note_nativeaot(timeline, symbol->start.space, name);
    struct claim claim = {.time = symbol->time, .space = symbol->start.space, .kind = CLAIM_ALIVE};
    return body.name != NO_ID && code_map_add(&timeline->code, LAYER_SYMBOLS, &body, claim);
}

bool mapping_symbols_add(struct timeline *timeline, struct mapping_symbol *symbols, size_t count)
{
    if (count == 0)
        return true;
    qsort(symbols, count, sizeof *symbols, compare_symbols);
    separate_touching(symbols, count);
    mark_reused_addresses(timeline, symbols, count);
    for (size_t i = 0; i < count; i++)
        if (!add_symbol(timeline, &symbols[i]))
            return false;
    return true;
}

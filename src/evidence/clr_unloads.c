#include "evidence/clr_unloads.h"

/* Unloads on one thread with shorter pauses than this form one burst. */
enum {
    BURST_PAUSES_PER_SECOND = 20
};

struct burst {
    int64_t last_time;
    bool is_listing;
};

struct burst_finder {
    VECTOR(struct burst) bursts;
    struct id_map open_by_thread;
    uint32_t *burst_of_record;
};

static bool mark_collectible(struct clr_records records)
{
    struct id_map assemblies = {0};
    struct id_map modules = {0};
    bool ok = true;
    for (struct clr_record *record = records.items; ok && record < vector_end(&records); record++)
        if (record->subject == CLR_ASSEMBLY && record->flags & ASSEMBLY_COLLECTIBLE)
            ok = id_map_put(&assemblies, record->id, 0);
    for (struct clr_record *record = records.items; ok && record < vector_end(&records); record++) {
        if (record->subject != CLR_MODULE)
            continue;
        record->flags = id_map_get(&assemblies, record->parent_id) == NO_ID ? 0 : ASSEMBLY_COLLECTIBLE;
        ok = !record->flags || id_map_put(&modules, record->id, 0);
    }
    for (struct clr_record *record = records.items; ok && record < vector_end(&records); record++)
        if (record->subject == CLR_METHOD && id_map_get(&modules, record->parent_id) != NO_ID)
            record->flags |= METHOD_COLLECTIBLE;
    id_map_deinit(&assemblies);
    id_map_deinit(&modules);
    return ok;
}

static bool can_be_freed(const struct clr_record *record)
{
    if (record->subject == CLR_METHOD)
        return record->flags & (METHOD_DYNAMIC | METHOD_COLLECTIBLE);
    return record->subject != CLR_DOMAIN && record->flags & ASSEMBLY_COLLECTIBLE;
}

static bool join_burst(struct burst_finder *finder, const struct clr_record *record, int64_t max_pause,
                       uint32_t *id)
{
    *id = id_map_get(&finder->open_by_thread, record->tid);
    if (*id >= finder->bursts.count || record->time - finder->bursts.items[*id].last_time > max_pause) {
        *id = (uint32_t)finder->bursts.count;
        if (!vector_push(&finder->bursts, (struct burst){0}) ||
            !id_map_put(&finder->open_by_thread, record->tid, *id))
            return false;
    }
    finder->bursts.items[*id].last_time = record->time;
    finder->bursts.items[*id].is_listing |= !can_be_freed(record);
    return true;
}

bool clr_classify_unloads(struct clr_records records, int64_t ticks_per_second)
{
    struct burst_finder finder = {.burst_of_record = allocate_zeroed(records.count, sizeof(uint32_t))};
    bool ok = finder.burst_of_record && mark_collectible(records);
    for (size_t i = 0; ok && i < records.count; i++)
        if (records.items[i].kind == CLAIM_UNLOAD)
            ok = join_burst(&finder, &records.items[i], ticks_per_second / BURST_PAUSES_PER_SECOND,
                            &finder.burst_of_record[i]);
    for (size_t i = 0; ok && finder.bursts.count > 0 && i < records.count; i++) {
        struct clr_record *record = &records.items[i];
        record->is_false_unload =
            record->kind == CLAIM_UNLOAD && finder.bursts.items[finder.burst_of_record[i]].is_listing;
        if (record->is_false_unload)
            record->kind = CLAIM_ALIVE;
    }
    vector_free(&finder.bursts);
    id_map_deinit(&finder.open_by_thread);
    free(finder.burst_of_record);
    return ok;
}

#include "evidence/clr_modules.h"

#include "base/search.h"

static int compare_records(const void *left, const void *right)
{
    const struct clr_record *a = ((const struct module_record *)left)->record;
    const struct clr_record *b = ((const struct module_record *)right)->record;
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a, b);
}

bool clr_modules_init(struct clr_modules *modules, struct clr_records records)
{
    *modules = (struct clr_modules){0};
    for (size_t i = 0; i < records.count; i++)
        if (records.items[i].subject == CLR_MODULE &&
            !vector_push(&modules->records, (struct module_record){&records.items[i], INT64_MAX}))
            return false;
    vector_sort(&modules->records, compare_records);
    for (size_t i = modules->records.count; i-- > 0;) {
        struct module_record *module = &modules->records.items[i];
        if (module->record->kind == CLAIM_UNLOAD)
            module->unload_time = module->record->time;
        else if (i + 1 < modules->records.count && module[1].record->id == module->record->id)
            module->unload_time = module[1].unload_time;
    }
    return true;
}

void clr_modules_deinit(struct clr_modules *modules)
{
    vector_free(&modules->records);
}

/* An unload at exactly `time` counts as later, because the module is still loaded then. */
static bool comes_before(const struct clr_record *record, uint64_t id, int64_t time)
{
    if (record->id != id)
        return record->id < id;
    return record->time < time || (record->time == time && record->kind != CLAIM_UNLOAD);
}

const struct module_record *clr_modules_find(const struct clr_modules *modules, uint64_t id, int64_t time)
{
    const struct module_record *items = modules->records.items;
    size_t low;
    COUNT_LEADING(low, modules->records.count, i, comes_before(items[i].record, id, time));
    const struct module_record *before = low > 0 && items[low - 1].record->id == id ? &items[low - 1] : NULL;
    const struct module_record *after =
        low < modules->records.count && items[low].record->id == id ? &items[low] : NULL;
    if (!before) /* the runtime can compile code of a module before it announces the module */
        return after;
    if (!after || after->record->kind == CLAIM_LOAD)
        return before;
    bool is_before_nearer = time - before->record->time <= after->record->time - time;
    return before->record->kind != CLAIM_UNLOAD && is_before_nearer ? before : after;
}

bool clr_modules_list(const struct evidence *evidence, struct clr_records records)
{
    struct timeline *timeline = evidence->timeline;
    struct id_map listed = {0};
    bool ok = true;
    for (struct clr_record *record = records.items; ok && record < vector_end(&records); record++) {
        if (record->subject != CLR_MODULE)
            continue;
        uint32_t index = id_map_get(&listed, record->module);
        if (index == NO_ID) {
            struct managed_module module;
            memcpy(&module, intern_bytes(&evidence->modules, record->module).data, sizeof module);
            module.process = record->process;
            index = (uint32_t)timeline->modules.count;
            ok = vector_push(&timeline->modules, module) && id_map_put(&listed, record->module, index);
        }
        record->module = index;
    }
    id_map_deinit(&listed);
    return ok;
}

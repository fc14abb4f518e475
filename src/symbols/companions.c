#include "symbols/companions.h"

#include "base/text.h"

struct companion_search {
    struct binary *asker;
    bool wants_composite;
    struct bytes mvid; /* of a wanted assembly */
    struct binary *found;
};

static enum file_state judge(void *context, struct source **source, struct error *error)
{
    struct companion_search *search = context;
    struct binaries *binaries = search->asker->owner;
    struct binary *open = binaries_find_open(binaries, (*source)->name);
    struct binary *binary = open ? open : binary_open(binaries, *source, error);
    if (!binary)
        return FILE_UNUSABLE;
    /* A composite image that cannot be read is taken, so that a warning can say why. */
    bool is_wanted = !search->wants_composite ? assembly_has_mvid(&binary->pe, search->mvid)
                     : binary->has_methods    ? r2r_has_component(&binary->r2r, &search->asker->pe)
                                              : binary->pe.kind == PE_READYTORUN;
    if (!is_wanted) {
        binary_destroy(open ? NULL : binary);
        return FILE_DIFFERS;
    }
    if (!open && !binaries_keep(binaries, binary))
        return FILE_UNUSABLE;
    search->found = binary;
    return FILE_MATCHES;
}

/* Where some process had a module of that name, or NULL. */
static const char *recorded_path(const struct timeline *timeline, const char *name)
{
    for (size_t i = 0; timeline && i < timeline->modules.count; i++) {
        const char *path = timeline_string(timeline, timeline->modules.items[i].path);
        if (text_compare_folded(path_base_name(path), name) == 0)
            return path;
    }
    return NULL;
}

/* Files that were compiled together are deployed together. Only an MVID allows for looking further. */
static struct binary *seek(struct companion_search *wanted, const char *name)
{
    static const struct bundle_set no_bundles;
    const struct binaries *binaries = wanted->asker->owner;
    struct finder *finder = binaries->finder;
    struct search search = {.name = name,
                            .path = recorded_path(binaries->timeline, name),
                            .stays_local = true,
                            .takes_any_key = true,
                            .judge = judge,
                            .context = wanted};
    struct buffer beside = {0};
    write_path_beside(wanted->asker->pe.name, name, &beside);
    bool ok = beside.size > 0 &&
              bundle_set_offer_path(finder ? &finder->bundles : &no_bundles, &search, buffer_string(&beside));
    if (ok && !wanted->found && finder && (wanted->wants_composite || wanted->mvid.size > 0))
        finder_search(finder, &search);
    buffer_deinit(&beside);
    return wanted->found;
}

const struct pe *open_sibling(void *context, const char *assembly_name, struct bytes mvid)
{
    struct buffer name = {0};
    buffer_format(&name, "%s.dll", assembly_name);
    struct binary *sibling =
        seek(&(struct companion_search){.asker = context, .mvid = mvid}, buffer_string(&name));
    buffer_deinit(&name);
    return sibling ? &sibling->pe : NULL;
}

struct binary *binary_with_code(struct binary *binary)
{
    if (binary->pe.composite_name[0] && !binary->has_sought_composite) {
        binary->has_sought_composite = true;
        binary->composite = seek(&(struct companion_search){.asker = binary, .wants_composite = true},
                                 binary->pe.composite_name);
    }
    return binary->composite ? binary->composite : binary;
}

bool components_agree(struct binary *binary, uint32_t process)
{
    const struct timeline *timeline = binary->r2r.component_count > 0 ? binary->owner->timeline : NULL;
    for (size_t i = 0; timeline && i < timeline->modules.count; i++) {
        const struct managed_module *module = &timeline->modules.items[i];
        if (module->process != process || !pdb_id_is_known(&module->il_pdb))
            continue;
        uint32_t index =
            r2r_find_component(&binary->r2r, path_module_name(timeline_string(timeline, module->path)));
        const struct pe *component = index == NO_ID ? NULL : r2r_module_image(&binary->r2r, index);
        struct debug_identity loaded = identity_of(timeline, &module->il_pdb);
        if (component && !debug_identity_equal(&loaded, &component->il_pdb))
            return false;
    }
    return true;
}

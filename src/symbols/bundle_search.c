#include "symbols/bundle_search.h"

#include "base/text.h"
#include "symbols/name_index.h"

#include <string.h>

enum {
    MOST_BUNDLES = 256,        /* each stays open */
    MOST_FILES_LISTED = 20000, /* in the folders that a trace names */
};

void bundle_set_deinit(struct bundle_set *set)
{
    for (size_t i = 0; i < set->bundles.count; i++)
        bundle_deinit(&set->bundles.items[i]);
    vector_free(&set->bundles);
    intern_deinit(&set->seen);
}

/* `*is_new` stays false for a path that was seen before. */
static bool note_path(struct bundle_set *set, const char *path, bool *is_new)
{
    size_t before = set->seen.entries.count;
    uint32_t id = intern_add(&set->seen, path, strlen(path));
    *is_new = id == before;
    return id != NO_ID;
}

/* Takes over the source, which is NULL if it could not be opened. */
static bool add_source(struct bundle_set *set, struct source *source, struct error *error)
{
    if (!source)
        return error->kind != ERROR_OUT_OF_MEMORY;
    struct bundle bundle;
    bool ok = bundle_init(&bundle, source, error) ||
              (error->kind != ERROR_OUT_OF_MEMORY && warner_say(set->warner, "%s", error->message));
    if (ok && bundle.entries.count > 0 && (ok = vector_push(&set->bundles, bundle)))
        return true;
    bundle_deinit(&bundle);
    return ok;
}

bool bundle_set_add_file(struct bundle_set *set, const char *path)
{
    bool is_new;
    struct file_status status;
    if (!note_path(set, path, &is_new))
        return false;
    if (!is_new || set->bundles.count == MOST_BUNDLES || !path_get_status(path, &status) ||
        status.kind != FILE_KIND_REGULAR || !may_be_bundle(path, status.size))
        return true;
    struct error error = {0};
    return add_source(set, source_open(path, &error), &error);
}

bool bundle_set_add_open_file(struct bundle_set *set, const struct source *file)
{
    bool is_new;
    struct error error = {0};
    return note_path(set, file->name, &is_new) &&
           (!is_new || set->bundles.count == MOST_BUNDLES || !may_be_bundle(file->name, file->size) ||
            add_source(set, source_duplicate(file, &error), &error));
}

bool bundle_set_add_beside(struct bundle_set *set, const char *assembly_path)
{
    if (set->files_listed >= MOST_FILES_LISTED || !text_ends_with(assembly_path, ".dll") ||
        path_exists(assembly_path))
        return true;
    struct buffer path = {0};
    struct name_list list = {0};
    size_t folder_size = (size_t)(path_base_name(assembly_path) - assembly_path);
    buffer_append(&path, assembly_path, folder_size);
    bool is_new;
    bool ok = note_path(set, buffer_string(&path), &is_new) && !path.failed &&
              (!is_new || folder_list(buffer_string(&path), &list));
    for (size_t i = 0; ok && i < list.names.count && set->files_listed++ < MOST_FILES_LISTED; i++) {
        path.size = folder_size;
        buffer_text(&path, list.names.items[i]);
        ok = bundle_set_add_file(set, buffer_string(&path)) && !path.failed;
    }
    name_list_deinit(&list);
    buffer_deinit(&path);
    return ok;
}

static bool offer_entry(const struct bundle *bundle, const struct bundle_entry *entry, struct search *search,
                        bool is_expected)
{
    struct error error = {0};
    struct source *source = bundle_open_entry(bundle, entry, &error);
    return source ? search_offer(search, source, is_expected) : search_note_failure(search, &error);
}

/* Publishing leaves the PDBs outside. */
static bool offer_neighbour(const struct bundle *bundle, struct search *search)
{
    if (!text_ends_with(search->name, ".pdb"))
        return true;
    struct buffer path = {0};
    write_path_beside(bundle->source->name, search->name, &path);
    bool ok = search_offer_path(search, buffer_string(&path), false) && !path.failed;
    buffer_deinit(&path);
    return ok;
}

bool bundle_set_search(const struct bundle_set *set, struct search *search)
{
    /* A judge can start another search, which can add to the set. So no pointer into it is kept. */
    for (size_t i = 0; i < set->bundles.count && !search_is_over(search); i++) {
        struct bundle bundle = set->bundles.items[i];
        for (size_t k = 0; k < bundle.entries.count && !search_is_over(search); k++)
            if (text_compare_folded(path_base_name(bundle.entries.items[k].path), search->name) == 0 &&
                !offer_entry(&bundle, &bundle.entries.items[k], search, false))
                return false;
        if (!offer_neighbour(&bundle, search))
            return false;
    }
    return true;
}

bool bundle_set_offer_all(const struct bundle_set *set, struct search *search)
{
    for (size_t i = 0; i < set->bundles.count; i++) {
        struct bundle bundle = set->bundles.items[i];
        for (const struct bundle_entry *entry = bundle.entries.items; entry < vector_end(&bundle.entries);
             entry++)
            if (text_ends_with(entry->path, ".dll") && search_takes_name(search, entry->path) &&
                !offer_entry(&bundle, entry, search, true))
                return false;
    }
    return true;
}

bool bundle_set_offer_range(const struct bundle_set *set, struct search *search, uint64_t offset,
                            uint64_t size)
{
    for (size_t i = 0; i < set->bundles.count; i++) {
        struct bundle bundle = set->bundles.items[i];
        size_t count = text_compare_folded(path_base_name(bundle.source->name), search->name) == 0
                           ? bundle.entries.count
                           : 0;
        for (size_t k = 0; k < count && !search_is_over(search); k++)
            if (bundle_entry_is_stored_in(&bundle.entries.items[k], offset, size) &&
                text_ends_with(bundle.entries.items[k].path, ".dll") &&
                !offer_entry(&bundle, &bundle.entries.items[k], search, true))
                return false;
    }
    return true;
}

bool bundle_set_offer_path(const struct bundle_set *set, struct search *search, const char *path)
{
    const struct bundle *holder = bundle_set_find(set, path);
    if (!holder)
        return search_offer_path(search, path, false);
    struct bundle bundle = *holder;
    for (const struct bundle_entry *entry = bundle.entries.items; entry < vector_end(&bundle.entries);
         entry++)
        if (strcmp(entry->path, path + strlen(bundle.source->name) + 1) == 0)
            return offer_entry(&bundle, entry, search, false);
    return true;
}

const struct bundle *bundle_set_find(const struct bundle_set *set, const char *source_name)
{
    for (size_t i = 0; i < set->bundles.count; i++) {
        const char *program = set->bundles.items[i].source->name;
        if (strncmp(source_name, program, strlen(program)) == 0 && source_name[strlen(program)] == '/')
            return &set->bundles.items[i];
    }
    return NULL;
}

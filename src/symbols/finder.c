#include "symbols/finder.h"

#include "base/escape.h"
#include "base/text.h"
#include "os/places.h"

#include <string.h>

void finder_deinit(struct finder *finder)
{
    servers_deinit(&finder->servers);
    recorded_paths_deinit(&finder->recorded_paths);
    name_list_deinit(&finder->folders);
    name_list_deinit(&finder->files);
    name_index_deinit(&finder->any_in_folders);
    name_index_deinit(&finder->in_archives);
    name_index_deinit(&finder->in_folders);
    name_index_deinit(&finder->in_runtimes);
    installed_runtimes_deinit(&finder->runtimes);
    bundle_set_deinit(&finder->bundles);
    name_list_deinit(&finder->texts);
}

static bool is_url(const char *text)
{
    return text_equal_folded((struct bytes){(const uint8_t *)text, strcspn(text, ":")}, "http") ||
           text_equal_folded((struct bytes){(const uint8_t *)text, strcspn(text, ":")}, "https");
}

struct path_reading {
    struct finder *finder;
    bool takes_servers;
    const char *cache; /* from "cache*DIR", for the servers that follow */
};

/* DIR, URL, "srv*[CACHE*]...*STORE", "symsrv*symsrv.dll*..." or "cache*DIR". */
static bool add_element(struct path_reading *reading, const char *element, size_t size)
{
    struct finder *finder = reading->finder;
    const char *cache = reading->cache;
    bool names_cache = false;
    for (const char *at = element; at < element + size; at += strcspn(at, "*;") + 1) {
        struct bytes part = {(const uint8_t *)at, strcspn(at, "*;")};
        bool is_keyword = at[part.size] == '*' &&
                          (text_equal_folded(part, "srv") || text_equal_folded(part, "symsrv") ||
                           text_equal_folded(part, "symsrv.dll") || text_equal_folded(part, "cache"));
        names_cache |= is_keyword && text_equal_folded(part, "cache");
        if (part.size == 0 || is_keyword)
            continue;
        if (!name_list_add(&finder->texts, part))
            return false;
        const char *text = *vector_last(&finder->texts.names);
        if (is_url(text)
                ? reading->takes_servers &&
                      !vector_push(&finder->servers.list, (struct server){.url = text, .cache = cache})
                : !name_list_add(&finder->folders, part))
            return false;
        cache = is_url(text) ? cache : text;
    }
    reading->cache = names_cache ? cache : reading->cache;
    return true;
}

bool finder_add_path(struct finder *finder, const char *path, bool is_users, bool takes_servers,
                     struct error *error)
{
    if (path_is_folder(path))
        return name_list_add(&finder->folders, bytes_of(path));
    if (path_is_file(path))
        return name_list_add(&finder->files, bytes_of(path)) && name_index_add(&finder->in_folders, path);
    if (is_users && !is_url(path) && !strpbrk(path, "*;"))
        return error_set(error, ERROR_IO, "cannot use symbols from %s: there is no such folder",
                         printable(path).text);
    struct path_reading reading = {.finder = finder, .takes_servers = takes_servers};
    for (const char *at = path; *at; at += *at == ';') {
        size_t size = strcspn(at, ";");
        if (!add_element(&reading, at, size))
            return false;
        at += size;
    }
    return true;
}

bool finder_add_debuginfod(struct finder *finder, const char *urls)
{
    for (const char *at = urls; *(at += strspn(at, " ")); at += strcspn(at, " ")) {
        if (!name_list_add(&finder->texts, (struct bytes){(const uint8_t *)at, strcspn(at, " ")}))
            return false;
        struct server server = {.url = *vector_last(&finder->texts.names), .is_debuginfod = true};
        if (is_url(server.url) && !vector_push(&finder->servers.list, server))
            return false;
    }
    return true;
}

bool finder_add_neighbours(struct finder *finder, const char *trace_path)
{
    static const char *const endings[] = {".NGENPDB", ".ngenpdb", ".EmbeddedPdbs"};
    struct buffer path = {0};
    bool ok = true;
    for (size_t i = 0; ok && i <= COUNT_OF(endings); i++) {
        path.size = 0;
        if (i < COUNT_OF(endings))
            buffer_format(&path, "%s%s", trace_path, endings[i]);
        else
            buffer_format(&path, "%.*ssymbols", (int)(path_base_name(trace_path) - trace_path), trace_path);
        ok = !path.failed &&
             (!path_is_folder(buffer_string(&path)) || name_list_add(&finder->folders, buffer_bytes(&path)));
    }
    buffer_deinit(&path);
    return ok;
}

static bool add_folders(struct finder *finder, struct name_index *index)
{
    for (size_t i = 0; i < finder->folders.names.count; i++) {
        const char *folder = finder->folders.names.items[i];
        if (!name_index_add_folder(index, folder))
            return false;
        if (name_index_is_full(index))
            return warner_say(finder->warner, "the search for symbols stops in %s, after a million files",
                              printable(folder).text);
    }
    return true;
}

static bool index_folders(struct finder *finder)
{
    if (finder->has_indexed_folders)
        return true;
    finder->has_indexed_folders = true;
    return add_folders(finder, &finder->in_folders);
}

static bool open_bundles(struct finder *finder)
{
    if (finder->has_opened_bundles)
        return true;
    finder->has_opened_bundles = true;
    const struct name_list *lists[] = {&finder->files, &finder->in_folders.programs};
    bool ok = index_folders(finder);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t k = 0; ok && k < lists[i]->names.count; k++)
            ok = bundle_set_add_file(&finder->bundles, lists[i]->names.items[k]);
    return ok;
}

static bool index_runtimes(struct finder *finder)
{
    if (finder->has_indexed_runtimes)
        return true;
    finder->has_indexed_runtimes = true;
    const struct name_list *folders = &finder->runtimes.shared_folders;
    bool ok = installed_runtimes_list(&finder->runtimes);
    for (size_t i = 0; ok && i < folders->names.count; i++)
        ok = name_index_add_folder(&finder->in_runtimes, folders->names.items[i]);
    return ok;
}

/* Appends "/NAME" as the folder spells it, and returns whether it has that name. */
static bool descend(struct buffer *path, const char *name)
{
    struct name_list list = {0};
    path->failed |= !folder_list(buffer_string(path), &list);
    size_t i = 0;
    while (i < list.names.count && !text_equal_folded(bytes_of(list.names.items[i]), name))
        i++;
    bool is_found = i < list.names.count;
    if (is_found)
        buffer_format(path, "/%s", list.names.items[i]);
    name_list_deinit(&list);
    return is_found && !path->failed;
}

/* Offers STORE/NAME/KEY/NAME for every key. */
static bool offer_each_key(struct search *search, const char *folder, bool is_expected)
{
    struct name_list keys = {0};
    struct buffer path = {0};
    bool ok = folder_list(folder, &keys);
    for (size_t i = 0; ok && i < keys.names.count && !search_is_over(search); i++) {
        path.size = 0;
        buffer_format(&path, "%s/%s", folder, keys.names.items[i]);
        ok = !descend(&path, path_base_name(folder)) ||
             search_offer_path(search, buffer_string(&path), is_expected);
    }
    ok = ok && !path.failed;
    name_list_deinit(&keys);
    buffer_deinit(&path);
    return ok;
}

static bool search_index(const struct name_index *index, struct search *search, bool is_expected)
{
    struct buffer path = {0};
    bool ok = true;
    for (const struct indexed_path *found = name_index_find(index, search->name);
         ok && found && !search_is_over(search); found = name_index_next(index, found)) {
        path.size = 0;
        buffer_text(&path, found->path);
        if (search->takes_any_key && path_is_folder(found->path))
            ok = offer_each_key(search, found->path, is_expected);
        else if (!path_is_folder(found->path) ||
                 (search->key && descend(&path, search->key) && descend(&path, search->name)))
            ok = search_offer_path(search, buffer_string(&path), is_expected);
    }
    ok = ok && !path.failed;
    buffer_deinit(&path);
    return ok;
}

static bool is_wanted_entry(void *context, const char *entry_name, struct bytes first_bytes)
{
    (void)first_bytes;
    const struct search *search = context;
    return !search_is_over(search) && text_equal_folded(bytes_of(path_base_name(entry_name)), search->name);
}

static bool offer_entry(void *context, const char *entry_name, struct source *content)
{
    (void)entry_name;
    return search_offer(context, content, false);
}

static bool search_archives(const struct finder *finder, struct search *search)
{
    if (!name_index_find(&finder->in_archives, search->name))
        return true;
    for (size_t i = 0; i < finder->archives->sources.count && !search_is_over(search); i++) {
        struct error error = {0};
        struct unpack_job job = {.is_wanted = is_wanted_entry,
                                 .take = offer_entry,
                                 .context = search,
                                 .error = &error,
                                 .accepts_damage = true};
        if (!unpack_archive(&job, finder->archives->sources.items[i]) &&
            (error.kind == ERROR_OUT_OF_MEMORY || !warner_say(finder->warner, "%s", error.message)))
            return false;
    }
    return true;
}

static bool search_recorded_paths(const struct finder *finder, struct search *search)
{
    const char *path = search->path;
    return (!search->beside || search_offer_path(search, search->beside, false)) &&
           (!path || !is_symbol_file_name(path) ||
            recorded_paths_offer(&finder->recorded_paths, path, search, false));
}

static bool search_bundles(struct finder *finder, struct search *search)
{
    return search_is_over(search) || !is_symbol_file_name(search->name) ||
           (open_bundles(finder) &&
            (!search->path ||
             recorded_paths_add_bundles(&finder->recorded_paths, search->path, &finder->bundles)) &&
            bundle_set_search(&finder->bundles, search));
}

bool finder_search(struct finder *finder, struct search *search)
{
    return search->name[0] == 0 ||
           (index_folders(finder) && search_index(&finder->in_folders, search, false) &&
            search_archives(finder, search) && search_recorded_paths(finder, search) &&
            search_bundles(finder, search) && index_runtimes(finder) &&
            search_index(&finder->in_runtimes, search, true) &&
            (search->stays_local || servers_search(&finder->servers, search)));
}

bool finder_search_any_file(struct finder *finder, struct search *search, bool is_expected)
{
    struct name_index *index = &finder->any_in_folders;
    bool is_indexed = index->takes_other_names;
    index->takes_other_names = true;
    return (is_indexed || add_folders(finder, index)) && search_index(index, search, is_expected) &&
           search_archives(finder, search);
}

bool finder_search_bundled(struct finder *finder, struct search *search, uint64_t offset, uint64_t size)
{
    return open_bundles(finder) &&
           recorded_paths_add_bundles(&finder->recorded_paths, search->path, &finder->bundles) &&
           bundle_set_offer_range(&finder->bundles, search, offset, size);
}

bool finder_has_files_for(struct finder *finder, const struct runtime_kind *kind, bool *has_files)
{
    if (!open_bundles(finder) || !installed_runtimes_list(&finder->runtimes))
        return false;
    *has_files = finder->in_folders.paths.count > 0 || finder->in_archives.paths.count > 0 ||
                 finder->bundles.bundles.count > 0 || finder->servers.list.count > 0 ||
                 installed_runtimes_have_kind(&finder->runtimes, kind);
    return true;
}

static bool offer_if_image(struct search *search, const char *path)
{
    return !(text_ends_with(path, ".dll") || text_ends_with(path, ".exe")) ||
           !search_takes_name(search, path) || search_offer_path(search, path, true);
}

bool finder_offer_all(struct finder *finder, const struct runtime_kind *kind, struct search *search)
{
    bool ok = index_folders(finder) && index_runtimes(finder);
    for (size_t i = 0; ok && i < finder->in_folders.paths.count; i++)
        ok = offer_if_image(search, finder->in_folders.paths.items[i].path);
    ok = ok && open_bundles(finder) && bundle_set_offer_all(&finder->bundles, search);
    for (size_t i = 0; ok && i < finder->in_runtimes.paths.count; i++) {
        const char *path = finder->in_runtimes.paths.items[i].path;
        ok = !installed_file_is_of_kind(&finder->runtimes, path, kind) || offer_if_image(search, path);
    }
    return ok;
}

bool finder_offer_maps(struct finder *finder, struct search *search)
{
    bool ok = index_folders(finder);
    for (size_t i = 0; ok && i < finder->in_folders.paths.count; i++) {
        const char *path = finder->in_folders.paths.items[i].path;
        if (text_ends_with(path, ".r2rmap"))
            ok = path_is_folder(path) ? offer_each_key(search, path, true)
                                      : search_offer_path(search, path, true);
    }
    return ok;
}

#include "symbols/elf_search.h"

#include "base/text.h"
#include "os/places.h"

#include <stdio.h>

enum {
    DIGITS_IN_KEY = 40, /* a store pads a shorter build id with zeros */
    LONGEST_TEXT = 300,
};

struct looking {
    struct finder *finder;
    const struct elf_identity *wanted;
    struct search *search;
    bool is_for_debug_file;
    char id[2 * LONGEST_BUILD_ID + 1];
    char key[LONGEST_TEXT];
    struct buffer path;
};

static bool offer_joined(struct looking *looking, const char *folder, const char *name, bool is_expected)
{
    looking->path.size = 0;
    buffer_format(&looking->path, "%s/%s", folder, name);
    const char *path = buffer_string(&looking->path);
    return !looking->path.failed && search_offer_path(looking->search, path, is_expected);
}

static bool seek_name(struct looking *looking, const char *name, const char *ending)
{
    char joined[LONGEST_TEXT];
    snprintf(joined, sizeof joined, "%s%s", name, ending);
    looking->search->name = joined;
    /* Other builds of the file itself have had their say in the search for it. */
    bool is_expected = looking->is_for_debug_file && strcmp(joined, looking->wanted->name) == 0;
    bool ok = !joined[0] || finder_search_any_file(looking->finder, looking->search, is_expected);
    looking->search->name = "";
    return ok;
}

/* The caches of perf and of debuginfod's client have a folder for each build id. */
static bool seek_in_caches(struct looking *looking)
{
    static const char *const names[] = {"elf", "executable", "debug", "debuginfo"};
    const struct name_index *index = &looking->finder->any_in_folders;
    for (const struct indexed_path *folder = name_index_find(index, looking->id); folder;
         folder = name_index_next(index, folder))
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (!offer_joined(looking, folder->path, names[i], false))
                return false;
    return true;
}

static bool seek_in_runtimes(struct looking *looking)
{
    struct installed_runtimes *runtimes = &looking->finder->runtimes;
    if (search_is_over(looking->search) || !is_safe_file_name(looking->wanted->name))
        return true;
    bool ok = installed_runtimes_list(runtimes);
    for (size_t i = 0; ok && i < runtimes->frameworks.count; i++)
        ok = offer_joined(looking, runtimes->frameworks.items[i].folder, looking->wanted->name, true);
    return ok;
}

/* A system has its own build of most libraries, so one that differs is no news. */
static bool seek_on_system(struct looking *looking)
{
    const char *path = looking->wanted->path;
    if (!looking->is_for_debug_file)
        return recorded_paths_offer(&looking->finder->recorded_paths, path, looking->search, true) &&
               seek_in_runtimes(looking);
    char name[LONGEST_TEXT];
    snprintf(name, sizeof name, "%.2s/%s.debug", looking->id, looking->id + 2);
    return is_windows_host() || offer_joined(looking, "/usr/lib/debug/.build-id", name, true);
}

/* A folder .build-id has the first two digits as a subfolder. */
static bool seek_locally(struct looking *looking)
{
    const struct elf_identity *wanted = looking->wanted;
    const struct name_list *given = &looking->finder->files;
    bool ok = seek_name(looking, wanted->name, "");
    if (looking->is_for_debug_file)
        ok = ok && seek_name(looking, "_", ".debug") && seek_name(looking, looking->id + 2, ".debug") &&
             seek_name(looking, wanted->debug_link, "") && seek_name(looking, wanted->name, ".dbg") &&
             seek_name(looking, wanted->name, ".debug");
    for (size_t i = 0; ok && i < given->names.count; i++)
        ok = search_offer_path(
            looking->search, given->names.items[i],
            strncmp(path_base_name(given->names.items[i]), wanted->name, strlen(wanted->name)) != 0);
    return ok && seek_in_caches(looking) && seek_on_system(looking);
}

static bool ask_servers(struct looking *looking)
{
    char name[LONGEST_TEXT];
    char path[LONGEST_TEXT];
    snprintf(name, sizeof name, "%s", looking->is_for_debug_file ? "_.debug" : looking->wanted->name);
    for (char *at = name; *at; at++)
        *at = (char)fold_case(*at);
    snprintf(path, sizeof path, "/buildid/%s/%s", looking->id,
             looking->is_for_debug_file ? "debuginfo" : "executable");
    looking->search->name = name;
    looking->search->debuginfod_path = path;
    bool ok = servers_search(&looking->finder->servers, looking->search);
    looking->search->name = "";
    looking->search->debuginfod_path = NULL;
    return ok;
}

bool elf_search(struct finder *finder, const struct elf_identity *wanted, enum elf_wish wish,
                struct search *search)
{
    struct looking looking = {.finder = finder,
                              .wanted = wanted,
                              .search = search,
                              .is_for_debug_file =
                                  wish == ELF_LOCAL_DEBUG_FILE || wish == ELF_SERVED_DEBUG_FILE};
    for (size_t i = 0; i < wanted->build_id.size; i++)
        snprintf(looking.id + 2 * i, 3, "%02x", wanted->build_id.bytes[i]);
    int padding = (int)(DIGITS_IN_KEY - min_u64(strlen(looking.id), DIGITS_IN_KEY));
    snprintf(looking.key, sizeof looking.key, "elf-buildid-%s%s%.*s", looking.is_for_debug_file ? "sym-" : "",
             looking.id, padding, "0000000000000000000000000000000000000000");
    search->key = looking.key;
    bool ok = wish == ELF_LOCAL_FILE || wish == ELF_LOCAL_DEBUG_FILE ? seek_locally(&looking)
                                                                     : ask_servers(&looking);
    search->key = NULL;
    buffer_deinit(&looking.path);
    return ok;
}

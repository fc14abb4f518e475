/* Knows where DLLs and symbol files can be, and offers those of the right name to a search's judge. Folders
 * are not read until something is wanted. docs/reference/symbols.md gives the order. */
#ifndef JITSTACK_SYMBOLS_FINDER_H
#define JITSTACK_SYMBOLS_FINDER_H

#include "os/folder.h"
#include "os/unpack.h"
#include "symbols/bundle_search.h"
#include "symbols/installed_runtimes.h"
#include "symbols/name_index.h"
#include "symbols/recorded_paths.h"
#include "symbols/servers.h"

/* Zero it and set the warner, here, in the servers and in the bundles. */
struct finder {
    struct warner warner;
    struct servers servers;
    struct recorded_paths recorded_paths;
    struct name_list folders;
    struct name_list files; /* that were given one by one */
    const struct source_list *archives;
    struct name_index in_archives; /* the names of their entries */
    bool has_failed;               /* to add one of those */

    struct installed_runtimes runtimes;
    bool has_indexed_folders;
    bool has_indexed_runtimes;
    bool has_opened_bundles; /* of the folders and files */
    struct bundle_set bundles;
    struct name_index in_folders;
    struct name_index any_in_folders;
    struct name_index in_runtimes;
    struct name_list texts;
};

void finder_deinit(struct finder *finder);
/* One folder, a URL, or a list of them in the syntax of _NT_SYMBOL_PATH. Unless `is_users`, a missing folder
 * is no error. */
bool finder_add_path(struct finder *finder, const char *path, bool is_users, bool takes_servers,
                     struct error *error);
/* Adds the servers of a list like DEBUGINFOD_URLS. */
bool finder_add_debuginfod(struct finder *finder, const char *urls);
/* Adds the folders in which WPR and PerfView leave symbols beside a trace. */
bool finder_add_neighbours(struct finder *finder, const char *trace_path);
bool finder_search(struct finder *finder, struct search *search);
/* Only in the folders and the archives, for a name that is not that of a DLL or its symbols. */
bool finder_search_any_file(struct finder *finder, struct search *search, bool is_expected);
/* Offers what lies in a range of the single-file program that the search names. */
bool finder_search_bundled(struct finder *finder, struct search *search, uint64_t offset, uint64_t size);
/* Whether any place can have a file that a process of that kind ran, apart from the paths in the trace. */
bool finder_has_files_for(struct finder *finder, const struct runtime_kind *kind, bool *has_files);
/* Offers every DLL and program in the folders, in single-file programs and in the installed runtimes of that
 * kind, until the judge finds a match. */
bool finder_offer_all(struct finder *finder, const struct runtime_kind *kind, struct search *search);
/* Likewise every .r2rmap in the folders. */
bool finder_offer_maps(struct finder *finder, struct search *search);

#endif

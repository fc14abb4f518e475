/* Finds the file at a path that a trace names. The paths of a container mean nothing on its host, so they are
 * followed through the root of its process, for as long as that runs. */
#ifndef JITSTACK_SYMBOLS_RECORDED_PATHS_H
#define JITSTACK_SYMBOLS_RECORDED_PATHS_H

#include "evidence/evidence.h"
#include "os/unpack.h"
#include "symbols/bundle_search.h"

/* A zeroed one takes paths as they are. */
struct recorded_paths {
    bool are_all_in_containers;
    VECTOR(uint32_t) running_pids;  /* of the processes in containers */
    const struct source_list *held; /* files that the recorder has kept open, or NULL */
};

bool recorded_paths_init(struct recorded_paths *paths, const struct evidence *evidence);
void recorded_paths_deinit(struct recorded_paths *paths);
bool recorded_paths_offer(const struct recorded_paths *paths, const char *path, struct search *search,
                          bool is_expected);
/* Adds the single-file program at the path or, for the path of a DLL, those that lie beside it. */
bool recorded_paths_add_bundles(const struct recorded_paths *paths, const char *path, struct bundle_set *set);
/* Whether the path, as it is, may be opened on this machine. */
bool recorded_path_is_usable(const struct recorded_paths *paths, const char *path);
bool recorded_path_may_have_file(const struct recorded_paths *paths, const char *path);

#endif

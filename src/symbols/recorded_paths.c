#include "symbols/recorded_paths.h"

#include "base/text.h"
#include "os/folder.h"
#include "os/places.h"
#include "os/process_root.h"
#include "os/running.h"

#include <string.h>

bool recorded_paths_init(struct recorded_paths *paths, const struct evidence *evidence)
{
    paths->are_all_in_containers = true;
    for (size_t i = 0; i < evidence->recording->files.count; i++) {
        const struct recorded_origin *origin = &evidence->files[i].origin;
        paths->are_all_in_containers &= origin->has_own_files;
        if (!origin->has_own_files || origin->host_pid == 0)
            continue;
        struct running_state state = running_state_of(origin->host_pid);
        if (state.exists && state.start_ticks == origin->start_ticks &&
            !vector_push(&paths->running_pids, origin->host_pid))
            return false;
    }
    return true;
}

void recorded_paths_deinit(struct recorded_paths *paths)
{
    vector_free(&paths->running_pids);
}

static bool offer_held(const struct source_list *held, const char *path, struct search *search,
                       bool is_expected)
{
    for (size_t i = 0; held && i < held->sources.count && !search_is_over(search); i++) {
        if (strcmp(path_base_name(held->sources.items[i]->name), path_base_name(path)) != 0)
            continue;
        struct error error = {0};
        struct source *copy = source_duplicate(held->sources.items[i], &error);
        if (copy ? !search_offer(search, copy, is_expected) : error.kind == ERROR_OUT_OF_MEMORY)
            return false;
    }
    return true;
}

bool recorded_paths_offer(const struct recorded_paths *paths, const char *path, struct search *search,
                          bool is_expected)
{
    struct buffer way = {0};
    bool ok = offer_held(paths->held, path, search, is_expected);
    for (size_t i = 0; ok && path[0] == '/' && i < paths->running_pids.count; i++)
        ok = process_root_resolve(paths->running_pids.items[i], path, &way) &&
             search_offer_path(search, buffer_string(&way), is_expected);
    buffer_deinit(&way);
    return ok && (!recorded_path_is_usable(paths, path) || search_offer_path(search, path, is_expected));
}

bool recorded_paths_add_bundles(const struct recorded_paths *paths, const char *path, struct bundle_set *set)
{
    bool (*add)(struct bundle_set *, const char *) =
        text_ends_with(path, ".dll") ? bundle_set_add_beside : bundle_set_add_file;
    struct buffer way = {0};
    bool ok = true;
    for (size_t i = 0; ok && paths->held && i < paths->held->sources.count; i++)
        ok = bundle_set_add_open_file(set, paths->held->sources.items[i]);
    for (size_t i = 0; ok && path[0] == '/' && i < paths->running_pids.count; i++)
        ok = process_root_resolve(paths->running_pids.items[i], path, &way) && add(set, buffer_string(&way));
    buffer_deinit(&way);
    return ok && (!recorded_path_is_usable(paths, path) || add(set, path));
}

bool recorded_path_is_usable(const struct recorded_paths *paths, const char *path)
{
    return !paths->are_all_in_containers && path_is_local(path);
}

bool recorded_path_may_have_file(const struct recorded_paths *paths, const char *path)
{
    return paths->running_pids.count > 0 || (paths->held && paths->held->sources.count > 0) ||
           (recorded_path_is_usable(paths, path) && path_is_file(path));
}

/* What can be recorded, and how. */
#include "api/api.h"
#include "collect/wpr_profile.h"
#include "export/collect_lists.h"

static jst_error *write_listing(bool (*write)(struct buffer *out, bool as_json, struct error *error),
                                const jst_list_options *options, const char *path)
{
    struct error error = {0};
    jst_list_options known;
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    struct output output;
    bool ok = output_open(&output, path, (struct output_guard){0}, &error) &&
              write(&output.pending, known.json, &error);
    return api_finish_output(&output, ok, &error);
}

jst_error *jst_write_processes(const jst_list_options *options, const char *path)
{
    API_REQUIRE(path);
    return write_listing(write_process_list, options, path);
}

jst_error *jst_write_collect_profiles(const jst_list_options *options, const char *path)
{
    API_REQUIRE(path);
    return write_listing(write_collect_profile_list, options, path);
}

jst_error *jst_write_wpr_profile(const char *path)
{
    API_REQUIRE(path);
    return jst_write_wpr_profile_with(NULL, path);
}

jst_error *jst_write_wpr_profile_with(const jst_wpr_options *options, const char *path)
{
    API_REQUIRE(path);
    struct error error = {0};
    jst_wpr_options known;
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    struct output output;
    bool ok = output_open(&output, path, (struct output_guard){.force = known.force}, &error);
    write_wpr_profile(&output.pending, known.cpu_only != 0);
    return api_finish_output(&output, ok, &error);
}

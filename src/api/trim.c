#include "api/trim.h"

bool api_read_trim(const jst_trim_options *given, struct copy_options *options, struct error *error)
{
    jst_trim_options known;
    bool ok = api_read_options(&known, sizeof known, given, error);
    *options = (struct copy_options){.selectors = known.selectors,
                                     .selector_count = known.selector_count,
                                     .children = known.children,
                                     .prune_rundown = known.prune_rundown,
                                     .compress = known.compress};
    for (size_t i = 0; ok && i < known.shift_count; i++)
        ok = vector_push(&options->shifts,
                         (struct shift_choice){known.shifts[i].selector, known.shifts[i].seconds});
    return ok && api_read_filter(known.filter, &options->filter, error);
}

jst_error *jst_trace_trim(jst_trace *trace, const jst_trim_options *options, const char *path,
                          uint64_t *count)
{
    API_REQUIRE(trace);
    API_REQUIRE(path);
    struct error error = {0};
    struct copy_options copy;
    bool ok = api_read_trim(options, &copy, &error) && copy_trace(&trace->state, &copy, path, count, &error);
    vector_free(&copy.shifts);
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

jst_error *jst_trace_merge(jst_trace *trace, const jst_merge_options *options, const char *path,
                           uint64_t *count)
{
    API_REQUIRE(trace);
    API_REQUIRE(path);
    struct error error = {0};
    jst_merge_options known;
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    struct copy_options copy = {.compress = known.compress, .add_image_ids = known.add_image_ids};
    bool ok = copy_trace(&trace->state, &copy, path, count, &error);
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

#include "api/api.h"
#include "export/store_summary.h"

bool jst_is_image(const char *path)
{
    return path_has_images(path);
}

static bool add_all(struct store_maker *maker, const jst_symbols_options *options, struct error *error)
{
    for (size_t i = 0; i < options->image_count; i++)
        if (!store_add_images(maker, options->images[i]))
            return false;
    if (!options->trace)
        return true;
    struct trace *trace = &options->trace->state;
    struct filter_choice filter;
    return api_read_filter(options->filter, &filter, error) &&
           trace_end_work(trace, store_add_needed(maker, trace, &filter, error), error);
}

jst_error *jst_make_symbols(const jst_symbols_options *options, const char *folder, char **summary)
{
    struct error error = {0};
    jst_symbols_options known;
    if (summary)
        *summary = NULL;
    API_REQUIRE(folder);
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    struct store_summary written;
    struct store_maker maker = {.store = {folder, known.force || (known.trace && known.trace->state.force)},
                                .report = store_summary_add,
                                .context = &written};
    bool ok = store_summary_init(&written, known.json, &error) && add_all(&maker, &known, &error);
    store_summary_finish(&written, &maker);
    ok = api_hand_over_text(&written.text, ok ? summary : NULL) && ok && store_check_entries(&maker, &error);
    store_summary_deinit(&written);
    return api_result(ok, &error);
}

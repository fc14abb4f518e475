#include "api/api.h"
#include "export/repair_summary.h"
#include "rewrite/repair_file.h"

static bool keep_summary(const struct repair_plan *plan, const jst_repair_options *options, bool is_dry_run,
                         char **summary)
{
    struct buffer text = {0};
    write_repair_summary(&text, &plan->summary, is_dry_run, options->json);
    return api_hand_over_text(&text, summary);
}

jst_error *jst_trace_repair(jst_trace *trace, const jst_repair_options *options, const char *path,
                            char **summary)
{
    struct error error = {0};
    jst_repair_options known;
    struct repair_plan plan = {0};
    if (summary)
        *summary = NULL;
    API_REQUIRE(trace);
    bool ok = api_read_options(&known, sizeof known, options, &error) &&
              repair_trace(&trace->state, &plan, known.compress, path, &error) &&
              (!summary || keep_summary(&plan, &known, !path, summary));
    repair_plan_deinit(&plan);
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

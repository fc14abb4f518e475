#include "rewrite/repair.h"
#include "api/api.h"
#include "export/repair_summary.h"
#include "trace/destination.h"

static bool write_repaired(struct trace *trace, const struct repair_plan *plan, bool compresses,
                           const char *path, struct error *error)
{
    struct destination destination;
    const struct trace_header *header = &trace->recording.files.items[0].header;
    bool has_form =
        header->is_compressed == compresses && (header->container != CONTAINER_ETL || header->is_relogged);
    bool is_copy = plan->summary.is_unchanged && has_form;
    bool ok = is_copy ? destination_open_for_copy(&destination, trace, path, error)
                      : destination_open(&destination, trace, path, compresses, error) &&
                            repair_write(plan, &trace->stack_source, destination.writer, error);
    return destination_close(&destination, ok, error);
}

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
              trace_need_timeline(&trace->state, &error) && check_writable(&trace->state, &error) &&
              repair_plan_make(&plan, &trace->state.stack_source, &error) &&
              (!path || write_repaired(&trace->state, &plan, known.compress, path, &error)) &&
              (!summary || keep_summary(&plan, &known, !path, summary));
    repair_plan_deinit(&plan);
    return api_result(trace_end_work(&trace->state, ok, &error), &error);
}

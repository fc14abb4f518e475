#include "rewrite/repair_file.h"

#include "trace/destination.h"
#include "trace/opening.h"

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

bool repair_trace(struct trace *trace, struct repair_plan *plan, bool compresses, const char *path,
                  struct error *error)
{
    if (!trace_need_timeline(trace, error) || !check_writable(trace, error))
        return false;
    while (!repair_plan_make(plan, &trace->stack_source, error)) {
        if (!trace_gather_wanted_addresses(trace, error))
            return false;
        repair_plan_deinit(plan);
    }
    return !path || write_repaired(trace, plan, compresses, path, error);
}

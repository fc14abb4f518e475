#include "collect/final_names.h"

#include "collect/freed_methods.h"
#include "rewrite/repair.h"
#include "trace/opening.h"

enum {
    FEW_FREED_METHODS = 1000 /* which take little memory, and are not worth a pass */
};

/* A DLL that was loaded just before the end has no record of its place. */
static bool make_plan(struct repair_plan *plan, struct trace *trace, struct error *error)
{
    while (!repair_plan_make(plan, &trace->stack_source, error)) {
        if (!trace_gather_wanted_addresses(trace, error))
            return false;
        repair_plan_deinit(plan);
    }
    return true;
}

/* PerfView binds a rundown only to the addresses before it, so these records come after the last event. */
bool final_names_append(struct final_names *names, struct error *error)
{
    struct freed_methods freed = {0};
    struct trace trace = {0};
    struct repair_plan plan = {0};
    /* The kernel sees precompiled stubs of calls into native code, which no event describes. A container's
     * DLLs may be gone when the trace is read. */
    bool uses_dlls =
        names->tally->has_native_code || (names->held_files && names->held_files->sources.count > 0);
    struct symbol_options dlls = {.uses_files = true};
    bool ok = (!uses_dlls || trace_prepare_symbols(&trace, NULL, 0, &dlls, error)) &&
              (names->tally->freed_methods <= FEW_FREED_METHODS ||
               freed_methods_hide(&freed, names->file, &trace.recording, error));
    trace.symbolizer.finder.recorded_paths.held = names->held_files;
    if (!ok)
        source_destroy(names->file);
    ok =
        ok && trace_open_source(&trace, names->file, error) && make_plan(&plan, &trace, error) &&
        (names->output->failure || repair_append(&plan, names->end, names->writer) || names->output->failure);
    const struct naming *frames = &plan.summary.after;
    const struct naming *native = &plan.summary.native;
    names->named_frames = frames->named - native->named + plan.summary.withheld_frames + freed.sampled_frames;
    names->frames = frames->named + frames->module_only + frames->unknown - native->named -
                    native->module_only + freed.sampled_frames;
    repair_plan_deinit(&plan);
    trace_deinit(&trace);
    freed_methods_deinit(&freed);
    return ok;
}

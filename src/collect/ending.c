#include "collect/ending.h"

#include "collect/run_notes.h"
#include "rewrite/repair.h"
#include "trace/opening.h"

static bool write_how_it_ended(struct recorder *recorder)
{
    static const enum recorded_cause causes[] = {[STOP_ASKED] = RECORDED_ASKED,
                                                 [STOP_DURATION] = RECORDED_DURATION,
                                                 [STOP_EVENT] = RECORDED_EVENT,
                                                 [STOP_OUTPUT_FAILED] = RECORDED_OUTPUT_FAILED,
                                                 [STOP_ERROR] = RECORDED_ERROR,
                                                 [STOP_TARGET_EXITED] = RECORDED_TARGET_EXITED,
                                                 [STOP_TARGET_DIED] = RECORDED_TARGET_DIED};
    struct journal *journal = recorder->merger.journal;
    struct child *child = &recorder->target.launch.child;
    /* A runtime's streams end a moment before its process does. */
    bool is_ending = recorder->stop_cause >= STOP_TARGET_EXITED || recorder->target.launch.asked_at > 0;
    bool has_status = child->pid != 0 && child_await(child, is_ending ? EXIT_STATUS_SECONDS : 0);
    struct recorded_ending ending = {.cause = causes[recorder->stop_cause],
                                     .was_abandoned = recorder->is_abandoned,
                                     .is_cut_short = journal->failure != 0,
                                     .exit_status = has_status ? child->status : -1,
                                     .signal = (uint32_t)child->signal};
    return !journal_is_writable(journal) ||
           note_ending(journal->writer, &recorder->merger.sessions[0].reader->header,
                       recorder->merger.latest[0], &ending) ||
           !journal_is_writable(journal);
}

/* PerfView binds a rundown only to the addresses before it, so these records come after the last event. */
static bool append_names(struct recorder *recorder, struct collect_status *status, struct error *error)
{
    struct journal *journal = recorder->merger.journal;
    struct source *source = journal_read_back(journal, error);
    if (!source)
        return false;
    struct trace trace = {0};
    struct repair_plan plan = {0};
    int64_t end = recorder->merger.latest[0];
    /* The kernel sees precompiled stubs of calls into native code, which no event describes. */
    struct symbol_options dlls = {.uses_files = true};
    bool ok = (!recorder->merger.sampler || trace_prepare_symbols(&trace, NULL, 0, &dlls, error)) &&
              trace_open_source(&trace, source, error) &&
              repair_plan_make(&plan, &trace.stack_source, error) &&
              (!journal_is_writable(journal) || repair_append(&plan, end, journal->writer) ||
               !journal_is_writable(journal));
    const struct naming *frames = &plan.summary.after;
    const struct naming *native = &plan.summary.native;
    status->named_frames = frames->named - native->named + plan.summary.withheld_frames;
    status->frames =
        frames->named + frames->module_only + frames->unknown - native->named - native->module_only;
    repair_plan_deinit(&plan);
    trace_deinit(&trace);
    return ok;
}

bool ending_write(struct recorder *recorder, struct collect_status *status, struct error *error)
{
    return write_how_it_ended(recorder) && append_names(recorder, status, error);
}

#include "collect/from_runtime.h"

#include "base/escape.h"
#include "collect/ending.h"
#include "collect/exit_note.h"
#include "collect/final_waits.h"
#include "collect/other_runtimes.h"
#include "os/channel.h"

#include <errno.h>

enum {
    READER_CHECK_MS = 50
};

static const double LEAST_SECONDS = 0.1; /* of a life that begins as the duration ends */

struct collector {
    const struct runtime_options *options;
    struct collection *result;
    struct collect_plan plan;
    struct stop_rule stop_rule;
    struct trigger_rules trigger_rules;
    struct journal journal;
    struct recorder recorder;
    struct process_saves saves;
    struct other_runtimes others;
};

static void update_status(struct collector *collector)
{
    const struct recorder *recorder = &collector->recorder;
    struct collect_status *status = &collector->result->status;
    status->phase = recorder->phase;
    status->stop_cause = recorder->stop_cause;
    status->path = buffer_string(&collector->result->path);
    status->process_name = buffer_string(&collector->result->name);
    status->pid =
        recorder->target.endpoint.pid != 0 ? recorder->target.endpoint.pid : recorder->target.own_pid;
    status->seconds = recorder->started > 0
                          ? (recorder->stopped > 0 ? recorder->stopped : steady_seconds()) - recorder->started
                          : 0;
    status->bytes = collector->journal.output.written;
    status->events = collector->journal.writer ? collector->journal.writer->events : 0;
    const struct journal *journal = &collector->journal;
    status->kept_seconds = journal->roll_overs > 0 ? clock_seconds(&journal->clock, journal->latest) : 0;
    status->has_outgrown_limit = journal->has_outgrown_limit;
    status->events_lost = session_merger_losses(&recorder->merger).events_lost;
    status->snapshot_attempts = recorder->snapshot_attempts;
    status->is_cut_short = collector->journal.failure != 0;
    status->is_of_kernel = recorder->target.endpoint.stand_in != NULL;
    status->was_abandoned = recorder->is_abandoned;
    struct launch *launch = &collector->recorder.target.launch;
    status->seconds_until_kill =
        launch->asked_at > 0 && launch_is_running(launch) ? launch_time_left(launch) : 0;
    status->was_killed = launch->was_killed;
    if (collector->options->triggers)
        status->saves = collector->options->triggers->status;
    status->sampler = collector->plan.sampler;
    status->kernel_refusal = recorder->kernel_refusal;
    status->is_late_for_inlines =
        collector->plan.verbose & VERBOSE_INLINEES && !collector->options->target.command;
    status->rate = collector->plan.rate;
    if (!collector->options->target.place)
        status->other_runtimes = other_runtimes_count(&collector->others, &recorder->target);
    struct sampler_losses lost = kernel_sampler_losses(recorder->merger.sampler);
    status->kernel_records_lost = lost.samples + lost.switches;
}

static enum stop_request ask(void *context)
{
    struct collector *collector = context;
    struct collection *result = collector->result;
    struct triggers *triggers = collector->options->triggers;
    process_saves_tick(&collector->saves, buffer_string(&result->path));
    update_status(collector);
    struct progress_answer answer = result->on_progress(result->context, &result->status);
    collector->journal.limits = result->limits;
    if (answer.saves_window && triggers)
        triggers_request(triggers);
    if (answer.ends_input)
        child_end_input(&collector->recorder.target.launch.child);
    return answer.request;
}

static bool awaits_reader(void *context)
{
    channels_await(NULL, 0, READER_CHECK_MS);
    return ask(context) == REQUEST_NONE;
}

static bool open_journal(struct collector *collector, const char *path, struct error *error)
{
    if (!check_recording_path(collector->result, path, error) ||
        !collection_set_path(collector->result, path, "nettrace"))
        return false;
    collector->recorder.merger.journal = &collector->journal;
    struct output_guard guard = {
        .force = collector->result->force, .awaits_reader = awaits_reader, .context = collector};
    bool ok = journal_init(&collector->journal, buffer_string(&collector->result->path), guard, error);
    collector->journal.limits = collector->result->limits;
    return ok;
}

static bool find_target(struct collector *collector, struct error *error)
{
    struct recorder *recorder = &collector->recorder;
    struct target_choice choice = collector->options->target;
    choice.io = CHILD_IO_HIDDEN;
    if (collector->plan.verbose & VERBOSE_INLINEES)
        choice.setting = INLINES_SETTING;
    if (collector->options->shows_child_io)
        choice.io = collector->journal.output.is_stream ? CHILD_IO_TO_STDERR : CHILD_IO_SHARED;
    struct arrival *arrival = collector->options->arrival;
    if ((arrival && !arrival_await(arrival, &choice, recorder, error)) ||
        !target_init(&recorder->target, &choice, recorder_waiter(recorder), error) ||
        !recorder_await_target(recorder, error))
        return false;
    escape_text(&collector->result->name, ESCAPE_TERMINAL, buffer_string(&recorder->target.name));
    if (collector->trigger_rules.choice.cpu_percent > 0 && recorder->target.endpoint.pid == 0)
        return error_set(error, ERROR_TARGET,
                         "--save-on-cpu needs a process that is in sight, to read its processor time");
    if (collector->result->deadline > 0) {
        double left = collector->result->deadline - steady_seconds();
        recorder->duration = left > LEAST_SECONDS ? left : LEAST_SECONDS;
    }
    return true;
}

static bool finish_output(struct collector *collector, struct error *error)
{
    struct journal *journal = &collector->journal;
    bool ok = ending_write(&collector->recorder, &collector->result->status, error);
    ok = journal_finish(journal) && ok;
    deliver_stream(&collector->recorder);
    if (!ok || !journal->failure || journal->failure == EPIPE) /* a reader that has left has had enough */
        return ok;
    if (journal->output.is_stream && journal->failure == ETIMEDOUT)
        return error_set(error, ERROR_IO, "the stream is unfinished: its reader has stopped reading");
    if (journal->output.is_stream && journal->failure == ENOBUFS)
        return error_set(error, ERROR_IO,
                         "the stream's reader fell too far behind; record to a file, or fewer events");
    errno = journal->failure;
    if (journal->output.is_stream && !journal->spool.failure)
        return error_from_errno(error, "keep in the temporary folder (TMPDIR) what waits for",
                                buffer_string(&journal->output.path));
    return error_from_errno(error, "write all of", buffer_string(&collector->result->path));
}

static bool describe_exit(struct collector *collector)
{
    struct collection *result = collector->result;
    const struct exit_cause *cause = exit_note_cause(&collector->recorder);
    if (cause)
        write_exit_phrase(&result->exit_phrase, cause, collector->recorder.stop_cause == STOP_TARGET_DIED);
    result->status.exit_phrase = result->exit_phrase.size > 0 ? buffer_string(&result->exit_phrase) : NULL;
    return !result->exit_phrase.failed;
}

static bool collect(struct collector *collector, const char *path, struct error *error)
{
    const struct runtime_options *options = collector->options;
    bool ok = collect_plan_make(&collector->plan, &options->events, error) &&
              stop_rule_init(&collector->stop_rule, options->stop_provider, options->stop_event,
                             options->stop_fields, error) &&
              trigger_rules_init(&collector->trigger_rules, &options->rules, &collector->plan, error) &&
              (!path || open_journal(collector, path, error)) && find_target(collector, error) &&
              (path || open_journal(collector, NULL, error)) && recorder_run(&collector->recorder, error);
    struct error later = {0};
    const struct exit_cause *cause = exit_note_cause(&collector->recorder);
    if (cause)
        trigger_rules_see_exit(&collector->trigger_rules, cause, collector->recorder.merger.latest[0]);
    if (collector->journal.writer)
        process_saves_finish(&collector->saves);
    if (collector->journal.writer)
        ok = finish_output(collector, ok ? error : &later) && ok;
    collector->result->status.exit_status = await_command(&collector->recorder);
    return describe_exit(collector) && ok;
}

bool collect_from_runtime(struct collection *collection, const struct runtime_options *options,
                          const char *path, struct error *error)
{
    struct collector collector = {.options = options, .result = collection};
    collector.recorder = (struct recorder){
        .target.endpoint = {.listener = NO_CHANNEL, .spare = NO_CHANNEL},
        .merger = {.plan = &collector.plan,
                   .stop_rule = &collector.stop_rule,
                   .trigger_rules = &collector.trigger_rules},
        .duration = collection->seconds,
        .resumes = !options->keeps_suspended,
        .ask = ask,
        .context = &collector,
    };
    collector.saves = (struct process_saves){
        .recorder = &collector.recorder, .triggers = options->triggers, .mailbox = options->mailbox};
    bool ok = collect(&collector, path, error);
    update_status(&collector);
    collection->has_written = collector.journal.writer != NULL;
    bool has_journal = collector.recorder.merger.journal;
    recorder_deinit(&collector.recorder);
    if (has_journal)
        journal_deinit(&collector.journal);
    process_tree_deinit(&collector.others.tree);
    trigger_rules_deinit(&collector.trigger_rules);
    stop_rule_deinit(&collector.stop_rule);
    collect_plan_deinit(&collector.plan);
    return ok;
}

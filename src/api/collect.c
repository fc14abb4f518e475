#include "api/trim.h"
#include "collect/from_etw.h"
#include "collect/from_tree.h"
#include "collect/lives.h"
#include "os/folder.h"

enum {
    LEAST_MAX_BYTES = 2000000
};

struct jst_collection {
    struct collection state;
    jst_collect_status status;
    jst_collect_wish (*progress)(void *context, const jst_collect_status *status);
    void *context;
};

static jst_collect_status public_status(const struct collect_status *status)
{
    static const jst_collect_phase phases[] = {[PHASE_WAITING] = JST_PHASE_WAITING,
                                               [PHASE_STARTING] = JST_PHASE_WAITING,
                                               [PHASE_RECORDING] = JST_PHASE_RECORDING,
                                               [PHASE_STOPPING] = JST_PHASE_STOPPING,
                                               [PHASE_DONE] = JST_PHASE_DONE};
    static const jst_stop_cause causes[] = {[STOP_ASKED] = JST_STOP_ASKED,
                                            [STOP_DURATION] = JST_STOP_DURATION,
                                            [STOP_EVENT] = JST_STOP_EVENT,
                                            [STOP_OUTPUT_FAILED] = JST_STOP_OUTPUT_FAILED,
                                            [STOP_ERROR] = JST_STOP_ERROR,
                                            [STOP_TARGET_EXITED] = JST_STOP_TARGET_EXITED,
                                            [STOP_TARGET_DIED] = JST_STOP_TARGET_DIED};
    static const jst_sampler samplers[] = {
        [SAMPLER_KERNEL] = JST_SAMPLER_KERNEL, [SAMPLER_RUNTIME] = JST_SAMPLER_RUNTIME};
    return (jst_collect_status){
        .phase = phases[status->phase],
        .stop_cause = causes[status->stop_cause],
        .path = status->path,
        .process_name = status->process_name,
        .pid = status->pid,
        .seconds = status->seconds,
        .bytes = status->bytes,
        .events = status->events,
        .events_lost = status->events_lost,
        .snapshot_attempts = status->snapshot_attempts,
        .was_abandoned = status->was_abandoned,
        .frames = status->frames,
        .named_frames = status->named_frames,
        .exit_status = status->exit_status,
        .is_cut_short = status->is_cut_short,
        .seconds_until_kill = status->seconds_until_kill,
        .was_killed = status->was_killed,
        .kernel_refusal = status->kernel_refusal,
        .sampler = samplers[status->sampler],
        .rate = status->sampler == SAMPLER_KERNEL ? status->rate : 0,
        .kernel_records_lost = status->kernel_records_lost,
        .is_late_for_inlines = status->is_late_for_inlines,
        .kept_seconds = status->kept_seconds,
        .has_outgrown_limit = status->has_outgrown_limit,
        .processes = status->tree.recorded,
        .running_processes = status->tree.running,
        .dead_processes = status->tree.died,
        .skipped_processes = status->tree.skipped,
        .problems = status->tree.problems,
        .awaits_leftovers = status->tree.awaits_leftovers,
        .other_runtimes = status->other_runtimes,
        .exit_phrase = status->exit_phrase,
        .life = status->life,
        .takes_save_requests = status->saves.takes_commands,
        .saves = status->saves.count,
        .failed_saves = status->saves.failures,
        .saved_path = status->saves.path,
        .save_reason = status->saves.reason,
        .save_failure = status->saves.failure,
        .is_kernel_only = status->is_of_kernel,
    };
}

static struct progress_answer report_progress(void *context, const struct collect_status *status)
{
    jst_collection *collection = context;
    collection->status = public_status(status);
    switch (collection->progress ? collection->progress(collection->context, &collection->status)
                                 : JST_GO_ON) {
    case JST_GO_ON:
        return (struct progress_answer){.request = REQUEST_NONE};
    case JST_END_INPUT:
        return (struct progress_answer){.request = REQUEST_NONE, .ends_input = true};
    case JST_SAVE:
        return (struct progress_answer){.request = REQUEST_NONE, .saves_window = true};
    case JST_STOP:
        return (struct progress_answer){.request = REQUEST_STOP};
    default:
        return (struct progress_answer){.request = REQUEST_ABANDON};
    }
}

static bool check_options(const jst_collect_options *options, struct error *error)
{
    bool has_command = options->command && options->command[0];
    if ((options->pid != 0) + !!options->name + !!options->port + has_command + !!options->etw_session != 1)
        return error_set(
            error, ERROR_BAD_ARGUMENT,
            "give one target: a process id, a name, a diagnostic port, a command or an ETW session");
    if ((size_t)options->rundown > JST_RUNDOWN_BOTH || (size_t)options->sampler > JST_SAMPLER_RUNTIME ||
        !(options->seconds >= 0) || !(options->kill_after >= 0) || !(options->keep_last_seconds >= 0))
        return error_set(error, ERROR_BAD_ARGUMENT, "the rundown, the sampler or a duration is out of range");
    if (options->max_bytes > 0 && options->max_bytes < LEAST_MAX_BYTES)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "--max-size must be at least 2MB, to have room for the names");
    if (options->etw_session && (options->keep_last_seconds > 0 || options->max_bytes > 0))
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "--keep-last and --max-size are for a .NET process, not for an ETW session");
    if (options->etw_session && options->children)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "the children of an ETW session's processes are chosen in its trim options");
    return !options->trim || options->etw_session ||
           error_set(error, ERROR_BAD_ARGUMENT, "only an ETW session can be trimmed as it is recorded");
}

static struct trigger_choice rules_of(const jst_collect_options *options)
{
    return (struct trigger_choice){.exception_types = options->save_on_exceptions,
                                   .gc_pause_seconds = options->save_on_gc_pause_seconds,
                                   .stall_seconds = options->save_on_stall_seconds,
                                   .cpu_percent = options->save_on_cpu_percent,
                                   .cpu_seconds = options->cpu_seconds};
}

static bool check_triggers(const jst_collect_options *options, const char *path, struct error *error)
{
    struct trigger_choice rules = rules_of(options);
    if (!(rules.gc_pause_seconds >= 0 && rules.stall_seconds >= 0 && rules.cpu_percent >= 0 &&
          rules.cpu_seconds >= 0 && options->save_gap_seconds >= 0))
        return error_set(error, ERROR_BAD_ARGUMENT, "a limit of a trigger is out of range");
    if (rules.cpu_seconds > 0 && rules.cpu_seconds < 1)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "the use of the processor is measured over a second at least");
    if ((options->wait || options->max_lives > 1) && !options->name)
        return error_set(error, ERROR_BAD_ARGUMENT, "--wait and --follow need the name of a process (-n)");
    if (options->children && (options->wait || options->max_lives > 1))
        return error_set(
            error, ERROR_BAD_ARGUMENT,
            "--wait and --follow are for one process; to record a service through its restarts with "
            "--children, give the process that restarts it");
    if (trigger_choice_is_set(&rules) && path && path_is_stream(path))
        return error_set(error, ERROR_BAD_ARGUMENT, "triggers need a file, not a stream");
    return !options->etw_session || !trigger_choice_is_set(&rules) ||
           error_set(error, ERROR_BAD_ARGUMENT, "triggers are for a .NET process, not for an ETW session");
}

static bool check_later_output(const jst_collect_options *options, struct error *error)
{
    if (!options->later_output || !path_is_file(options->later_output))
        return true;
    struct output output;
    bool ok =
        output_open(&output, options->later_output, (struct output_guard){.force = options->force}, error);
    output_close(&output);
    return ok;
}

/* Scripts pass an empty text for a choice that they do not make. */
static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static int rundown_of(const jst_collect_options *options)
{
    static const int rundowns[] = {[JST_RUNDOWN_DEFAULT] = NOT_CHOSEN,
                                   [JST_RUNDOWN_NONE] = 0,
                                   [JST_RUNDOWN_START] = RUNDOWN_AT_START,
                                   [JST_RUNDOWN_END] = RUNDOWN_AT_END,
                                   [JST_RUNDOWN_BOTH] = RUNDOWN_AT_START | RUNDOWN_AT_END};
    return rundowns[options->rundown];
}

static bool record_runtime(struct collection *collection, const jst_collect_options *options,
                           const char *path, struct error *error)
{
    static const enum sampler samplers[] = {
        [JST_SAMPLER_KERNEL] = SAMPLER_KERNEL, [JST_SAMPLER_RUNTIME] = SAMPLER_RUNTIME};
    struct collect_choice events = {
        .profiles = unless_empty(options->profiles),
        .providers = unless_empty(options->providers),
        .clr_events = unless_empty(options->clr_events),
        .clr_level = unless_empty(options->clr_level),
        .buffer_megabytes = options->buffer_megabytes,
        .sampling =
            options->sampling == JST_SAMPLING_DEFAULT ? NOT_CHOSEN : options->sampling == JST_SAMPLING_ON,
        .rundown = rundown_of(options),
        .sampler = samplers[options->sampler],
        .rate = options->rate,
    };
    struct runtime_options converted = {
        .target = {.pid = options->pid,
                   .name = options->name,
                   .port = options->port,
                   .command = options->command && options->command[0] ? options->command : NULL,
                   .grace = options->kill_after},
        .shows_child_io = options->show_child_io,
        .keeps_suspended = options->keep_suspended,
        .events = events,
        .stop_provider = options->stop_provider,
        .stop_event = options->stop_event,
        .stop_fields = options->stop_fields,
        .rules = rules_of(options),
    };
    struct trigger_options triggers = {.takes_commands = options->take_save_requests,
                                       .max_saves = options->max_saves,
                                       .quiet_seconds = options->save_gap_seconds};
    if (options->children)
        return collect_from_tree(collection, &converted, &triggers, path, error);
    struct lives_options lives = {.runtime = converted,
                                  .triggers = triggers,
                                  .waits = options->wait || options->max_lives > 1,
                                  .max_lives = options->max_lives};
    return collect_lives(collection, &lives, path, error);
}

static bool record_etw_session(struct collection *collection, const jst_collect_options *options,
                               const char *path, struct error *error)
{
    if (options->profiles || options->providers || options->clr_events || options->clr_level ||
        options->sampling || options->sampler || options->rate || options->buffer_megabytes ||
        options->stop_provider || options->stop_event || options->stop_fields)
        return error_set(
            error, ERROR_BAD_ARGUMENT,
            "whoever starts an ETW session chooses its providers, sampling and buffers, and it has no "
            "stopping event; --provider selects among its events");
    struct etw_options converted = {.session = options->etw_session, .rundown = rundown_of(options)};
    bool ok = api_read_trim(options->trim, &converted.trim, error) &&
              collect_from_etw(collection, &converted, path, error);
    vector_free(&converted.trim.shifts);
    return ok;
}

jst_error *jst_collect(const jst_collect_options *options, const char *path, jst_collection **collection)
{
    API_REQUIRE(collection);
    *collection = NULL;
    struct error error = {0};
    jst_collect_options known;
    bool ok = api_read_options(&known, sizeof known, options, &error) && check_options(&known, &error) &&
              check_triggers(&known, path, &error) && check_later_output(&known, &error);
    jst_collection *result = ok ? malloc(sizeof *result) : NULL;
    if (!result)
        return api_result(false, &error);
    *result = (jst_collection){.progress = known.progress, .context = known.context};
    result->state = (struct collection){.seconds = known.seconds,
                                        .limits = {known.keep_last_seconds, known.max_bytes},
                                        .force = known.force,
                                        .on_progress = report_progress,
                                        .context = result,
                                        .status.exit_status = -1};
    ok = known.etw_session ? record_etw_session(&result->state, &known, path, &error)
                           : record_runtime(&result->state, &known, path, &error);
    result->status = public_status(&result->state.status);
    result->status.phase = JST_PHASE_DONE;
    if (result->state.has_written)
        *collection = result;
    else
        jst_collection_destroy(result);
    return api_result(ok, &error);
}

const jst_collect_status *jst_collection_get_status(const jst_collection *collection)
{
    return &collection->status;
}

void jst_collection_destroy(jst_collection *collection)
{
    if (!collection)
        return;
    collection_deinit(&collection->state);
    free(collection);
}

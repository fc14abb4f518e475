#include "collect/from_tree.h"

#include "base/escape.h"
#include "collect/discovery.h"
#include "collect/leftovers.h"
#include "collect/stop_rule.h"
#include "collect/tree_saves.h"
#include "os/channel.h"
#include "os/perf_events.h"

#include <errno.h>

enum {
    TICK_MS = 100,
    STOPPING_TICK_MS = 20,
    NAMES_SECONDS = 20, /* that the processes get to list their code before a shutdown */
    QUIET_LOOKS = 2,    /* one look can miss a process that is just being started */
    READER_SECONDS = 3, /* how long a stream's reader may take nothing once a stop was asked for */
};

struct tree_collector {
    const struct runtime_options *options;
    struct collection *result;
    struct endpoint port;
    struct launch launch;
    struct process_tree tree;
    struct member_set set;
    struct tree_saves saves;
    bool has_mirror;
    bool sets_inlines;
    enum stop_request request;
    double started;
    double last_runtime_at; /* when the root or a runtime that is waited for last ran */
    unsigned quiet_looks;
    bool lacks_memory;
};

/* The command is not waited for while it is recorded, so that its recorder can still read its status. */
static bool is_command_running(struct tree_collector *collector)
{
    return member_set_has(&collector->set, collector->tree.root) || launch_is_running(&collector->launch);
}

static enum stop_request ask(struct tree_collector *collector)
{
    struct collection *result = collector->result;
    struct collect_status *status = &result->status;
    struct launch *launch = &collector->launch;
    status->path = buffer_string(&result->path);
    status->process_name = buffer_string(&result->name);
    status->seconds_until_kill =
        launch->asked_at > 0 && is_command_running(collector) ? launch_time_left(launch) : 0;
    status->was_killed = launch->was_killed;
    tree_saves_tick(&collector->saves);
    struct progress_answer answer = result->on_progress(result->context, status);
    if (answer.saves_window)
        triggers_request(&collector->saves.triggers);
    if (answer.ends_input)
        child_end_input(&launch->child);
    collector->request = answer.request > collector->request ? answer.request : collector->request;
    return collector->request;
}

static bool awaits_reader(void *context)
{
    channels_await(NULL, 0, TICK_MS);
    return ask(context) == REQUEST_NONE;
}

/* A bad choice is refused before anything is started. One sampler serves all processes, since their samples
 * could not be added up otherwise. */
static bool check_choices(struct tree_collector *collector, struct error *error)
{
    const struct runtime_options *options = collector->options;
    if (options->target.port || options->keeps_suspended)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "--children goes with a command, -p or -n, and always resumes the runtimes");
    struct collect_plan plan;
    struct stop_rule rule = {0};
    struct trigger_rules rules = {0};
    bool ok =
        collect_plan_make(&plan, &options->events, error) &&
        stop_rule_init(&rule, options->stop_provider, options->stop_event, options->stop_fields, error) &&
        trigger_rules_init(&rules, &options->rules, &plan, error);
    collector->set.options = *options;
    struct collect_status *status = &collector->result->status;
    if (ok && plan.tries_kernel && !plan.needs_kernel &&
        (status->kernel_refusal = perf_events_refuse_many())) {
        collector->set.options.events.sampler = SAMPLER_RUNTIME;
        collector->set.options.events.rate = 0;
    }
    collector->sets_inlines = ok && plan.verbose & VERBOSE_INLINEES;
    status->is_late_for_inlines = collector->sets_inlines && !options->target.command;
    trigger_rules_deinit(&rules);
    stop_rule_deinit(&rule);
    collect_plan_deinit(&plan);
    return ok;
}

static void set_name(struct collection *result, struct bytes name)
{
    struct buffer text = {0};
    buffer_append(&text, name.data, name.size);
    escape_text(&result->name, ESCAPE_TERMINAL, buffer_string(&text));
    buffer_deinit(&text);
}

/* The root need not be a .NET process. */
static bool find_root(struct tree_collector *collector, struct error *error)
{
    const struct target_choice *choice = &collector->options->target;
    struct dotnet_process process = {0};
    bool ok = true;
    if (choice->command) {
        for (const char *const *word = choice->command; *word; word++)
            buffer_append(&process.running.command_line, *word, strlen(*word) + 1);
    } else if (choice->name) {
        ok = dotnet_process_find_named(choice->name, &process, error) &&
             (process.running.pid != 0 ||
              error_set(error, ERROR_TARGET, "--children cannot see the processes of another PID namespace"));
    } else {
        ok = running_process_read(&process.running, choice->pid) &&
             ((process.running.exists && process.running.owner_pid == 0) ||
              error_set(error, ERROR_TARGET, "no process has the id %u", choice->pid));
    }
    collector->tree.root = process.running.pid;
    if (ok)
        set_name(collector->result, dotnet_process_name(&process.running));
    dotnet_process_deinit(&process);
    return ok;
}

static bool open_output(struct tree_collector *collector, const char *path, struct error *error)
{
    struct collection *result = collector->result;
    if (!check_recording_path(result, path, error) || !collection_set_path(result, path, "nettrace"))
        return false;
    struct output_guard guard = {
        .force = result->force, .awaits_reader = awaits_reader, .context = collector};
    collector->has_mirror = true;
    bool ok = bundle_mirror_init(&collector->set.mirror, buffer_string(&result->path), guard, error);
    collector->set.mirror.size_limit = result->limits.bytes;
    return ok;
}

/* A runtime has connected to the port for the first time. */
static bool adopt(void *context, int connection)
{
    struct tree_collector *collector = context;
    uint32_t pid = channel_peer(connection);
    collector->lacks_memory |= !process_tree_look(&collector->tree);
    struct seen_process *process = process_tree_find(&collector->tree, pid);
    if (!process || (process->is_runtime && member_set_has(&collector->set, pid)))
        return false;
    process->is_in_tree = process->is_runtime = true;
    member_set_add(&collector->set, &collector->tree, process,
                   (struct tree_place){.connection = connection,
                                       .is_suspended = collector->launch.helper.is_started,
                                       .errors = collector->launch.child.errors});
    return true;
}

static bool start_command(struct tree_collector *collector, struct error *error)
{
    const struct runtime_options *options = collector->options;
    enum child_io io = !options->shows_child_io                 ? CHILD_IO_HIDDEN
                       : collector->set.mirror.output.is_stream ? CHILD_IO_TO_STDERR
                                                                : CHILD_IO_SHARED;
    collector->launch.is_of_tree = collector->port.has_no_target = true;
    if (!launch_start(&collector->launch, options->target.command,
                      collector->sets_inlines ? INLINES_SETTING : NULL, io, NULL, options->target.grace,
                      &collector->port, error))
        return false;
    collector->port.adopt = adopt;
    collector->port.adopt_context = collector;
    collector->tree.root = collector->launch.child.pid;
    collector->tree.port = buffer_string(&collector->launch.port);
    return true;
}

static void serve_port(struct tree_collector *collector, int milliseconds)
{
    double until = steady_seconds() + milliseconds / 1000.0;
    do
        if (channels_await(&collector->port.listener, 1, milliseconds))
            collector->lacks_memory |= !endpoint_accept(&collector->port);
    while ((milliseconds = (int)((until - steady_seconds()) * 1000)) > 0);
}

static bool has_root_ended(struct tree_collector *collector)
{
    struct process_tree *tree = &collector->tree;
    const struct seen_process *root = process_tree_find(tree, tree->root);
    if (member_set_has(&collector->set, tree->root))
        return false;
    return collector->options->target.command ? child_has_ended(&collector->launch.child)
                                              : !root || !process_tree_has_running(tree, root);
}

static bool has_tree_ended(struct tree_collector *collector)
{
    struct collect_status *status = &collector->result->status;
    double now = steady_seconds();
    bool has_runtime = !has_root_ended(collector);
    bool goes_on = has_runtime;
    if (!goes_on) {
        status->exit_status = collector->options->target.command ? collector->launch.child.status : -1;
        goes_on = leftovers_are_awaited(&collector->tree, now - collector->last_runtime_at, &has_runtime);
        status->tree.awaits_leftovers = goes_on;
    }
    if (has_runtime || collector->last_runtime_at == 0)
        collector->last_runtime_at = now;
    collector->quiet_looks = goes_on ? 0 : collector->quiet_looks + 1;
    return collector->quiet_looks >= QUIET_LOOKS;
}

static void update(struct tree_collector *collector)
{
    struct collect_status *status = &collector->result->status;
    member_set_update(&collector->set);
    if (collector->started == 0 && status->tree.recorded > 0)
        collector->started = steady_seconds();
    if (status->phase == PHASE_STOPPING)
        return;
    status->phase = collector->started > 0 ? PHASE_RECORDING : PHASE_WAITING;
    status->seconds = collector->started > 0 ? steady_seconds() - collector->started : 0;
}

/* Takes in the new runtimes and what the members have done. Returns what stops them all. */
static enum stop_cause follow_tree(struct tree_collector *collector)
{
    if (collector->lacks_memory || !process_tree_look(&collector->tree))
        return STOP_ERROR;
    for (const struct seen_process *found; (found = process_tree_next_runtime(&collector->tree));)
        member_set_add(
            &collector->set, &collector->tree, found,
            (struct tree_place){.connection = NO_CHANNEL, .errors = collector->launch.child.errors});
    update(collector);
    return collector->set.stop_cause;
}

static enum stop_cause record(struct tree_collector *collector)
{
    struct collection *result = collector->result;
    result->status.pid = collector->tree.root;
    for (;; serve_port(collector, TICK_MS)) {
        enum stop_cause cause = follow_tree(collector);
        if (cause != STOP_NONE)
            return cause;
        if (ask(collector) != REQUEST_NONE)
            return STOP_ASKED;
        if (result->seconds > 0 && result->status.seconds >= result->seconds)
            return STOP_DURATION;
        if (has_tree_ended(collector))
            return STOP_TARGET_EXITED;
    }
}

/* The runtimes that it has left behind end with it, but not the servers that later builds will use. */
static void ask_command_to_end(struct tree_collector *collector)
{
    struct process_tree *tree = &collector->tree;
    struct child *child = &collector->launch.child;
    for (const struct seen_process *process = tree->seen.items; process < vector_end(&tree->seen); process++)
        if (process->is_runtime && process_tree_has_running(tree, process) && !is_build_server(process->pid))
            child_set_main(child, process->pid);
    child->main_pid = 0; /* none of them is left to end its own children */
    launch_ask_to_end(&collector->launch);
}

static bool are_ready_for_signal(const struct member_set *set)
{
    for (size_t i = 0; i < set->members.count; i++)
        if (!atomic_load(&set->members.items[i]->is_ready_for_signal))
            return false;
    return true;
}

/* The signal may kill a process outright, so all first fetch their names and their events so far. */
static enum stop_cause record_shutdown(struct tree_collector *collector)
{
    struct tree_shutdown *shutdown = &collector->set.board.shutdown;
    atomic_store(&shutdown->is_coming, true);
    for (double since = steady_seconds(); ask(collector) == REQUEST_STOP;
         serve_port(collector, TICK_MS / 2)) {
        enum stop_cause cause = follow_tree(collector);
        if (cause != STOP_NONE)
            return cause;
        if (atomic_load(&shutdown->signalled_at) > 0) {
            if (!is_command_running(collector) || launch_time_left(&collector->launch) == 0)
                break;
        } else if (are_ready_for_signal(&collector->set) || steady_seconds() - since > NAMES_SECONDS) {
            atomic_store(&shutdown->signalled_at, steady_seconds());
            ask_command_to_end(collector);
        }
    }
    return STOP_ASKED;
}

static void stop_members(struct tree_collector *collector)
{
    collector->port.adopt = NULL;
    collector->result->status.phase = collector->started > 0 ? PHASE_STOPPING : PHASE_WAITING;
    collector->result->status.tree.awaits_leftovers = false;
    while (collector->set.members.count > 0 || triggers_are_busy(&collector->saves.triggers)) {
        atomic_store(&collector->set.board.request,
                     collector->request == REQUEST_ABANDON ? REQUEST_ABANDON : REQUEST_STOP);
        serve_port(collector, STOPPING_TICK_MS);
        member_set_update(&collector->set);
        ask(collector);
    }
    collector->saves.is_closed = true;
}

static void await_command_and_reader(struct tree_collector *collector)
{
    struct launch *launch = &collector->launch;
    struct bundle_mirror *mirror = &collector->set.mirror;
    for (double killed = 0;;) {
        bool runs =
            launch_is_running(launch) && (killed == 0 || steady_seconds() - killed < EXIT_STATUS_SECONDS);
        bool may_give_up = collector->request != REQUEST_NONE || collector->result->seconds > 0;
        if (spool_has_backlog(&mirror->spool) && may_give_up &&
            steady_seconds() - mirror->spool.last_taken > READER_SECONDS)
            mirror->spool.failure = ETIMEDOUT;
        bundle_mirror_update(mirror);
        if (!spool_has_backlog(&mirror->spool))
            spool_deinit(&mirror->spool);
        if (!runs && !mirror->spool.file)
            return;
        if (runs)
            launch_press(launch, collector->request == REQUEST_ABANDON);
        killed = killed == 0 && launch->was_killed ? steady_seconds() : killed;
        serve_port(collector, mirror->spool.file ? 0 : STOPPING_TICK_MS);
        ask(collector);
    }
}

static bool explain_result(struct tree_collector *collector, struct error *error)
{
    const struct member_set *set = &collector->set;
    struct collect_status *status = &collector->result->status;
    status->is_cut_short |= set->mirror.has_failed;
    if (set->mirror.has_failed) { /* a reader that has left has had enough */
        *error = set->mirror.error;
        return error->kind == ERROR_PIPE_CLOSED;
    }
    bool has_failed = status->stop_cause == STOP_ERROR || status->stop_cause == STOP_OUTPUT_FAILED;
    if (set->has_failure && (has_failed || !set->mirror.is_in_place))
        *error = set->failure;
    if (has_failed || set->has_failure || set->mirror.is_in_place)
        return !has_failed && set->mirror.is_in_place;
    if (status->stop_cause == STOP_ASKED)
        return error_set(error, ERROR_TARGET, "stopped before a .NET process appeared; nothing was recorded");
    if (!collector->options->target.command)
        return error_set(error, ERROR_TARGET, "process %u ended, and no .NET process was seen under it",
                         collector->tree.root);
    return error_set(error, ERROR_TARGET,
                     "the command ended with status %d before any .NET runtime connected: it starts no .NET "
                     "program, failed (--show-child-io shows why), or has diagnostics turned off",
                     collector->launch.child.status);
}

static bool collect(struct tree_collector *collector, const char *path, struct error *error)
{
    bool has_command = collector->options->target.command;
    if (!check_choices(collector, error) || !find_root(collector, error) ||
        !open_output(collector, path, error) || (has_command && !start_command(collector, error)))
        return false;
    struct collect_status *status = &collector->result->status;
    status->stop_cause = record(collector);
    if (has_command && status->stop_cause == STOP_ASKED && collector->started > 0)
        status->stop_cause = record_shutdown(collector);
    stop_members(collector);
    bundle_mirror_close(&collector->set.mirror);
    status->bytes = collector->set.mirror.output.written;
    if (has_command && status->stop_cause != STOP_TARGET_EXITED)
        ask_command_to_end(collector);
    await_command_and_reader(collector);
    return explain_result(collector, error);
}

bool collect_from_tree(struct collection *collection, const struct runtime_options *options,
                       const struct trigger_options *triggers, const char *path, struct error *error)
{
    struct tree_collector collector = {.options = options,
                                       .result = collection,
                                       .port = {.listener = NO_CHANNEL, .spare = NO_CHANNEL},
                                       .set.collection = collection};
    collector.set.keeps_files = triggers->takes_commands || trigger_choice_is_set(&options->rules);
    collector.saves.set = &collector.set;
    triggers_init(&collector.saves.triggers, triggers);
    bool ok = collect(&collector, path, error);
    triggers_deinit(&collector.saves.triggers);
    save_status_drop_texts(&collection->status.saves);
    collection->has_written = collector.set.mirror.is_in_place;
    member_set_deinit(&collector.set);
    launch_deinit(&collector.launch, &collector.port);
    endpoint_deinit(&collector.port);
    if (collector.has_mirror)
        bundle_mirror_deinit(&collector.set.mirror);
    process_tree_deinit(&collector.tree);
    return ok;
}

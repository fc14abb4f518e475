#include "collect_console.h"

#include "host.h"

#include <inttypes.h>
#include <string.h>

/* On a pipe only an empty line counts, since other text there is not meant for us. */
static void watch_input(struct console *console)
{
    if (!console->watches_input)
        return;
    bool is_terminal = host_is_terminal(stdin);
    char text[256];
    int size = host_poll_input(text, (int)sizeof text);
    console->watches_input = size >= 0;
    console->saw_end = size < 0;
    for (int i = 0; i < size; i++) {
        console->saw_enter |= text[i] == '\n' && (is_terminal || !console->is_in_line);
        console->is_in_line = text[i] != '\n' && (text[i] != '\r' || console->is_in_line);
    }
}

static void print_amounts(FILE *out, const jst_collect_status *status)
{
    fprintf(out, "%.1f s, ", status->seconds);
    if (status->kept_seconds > 0)
        fprintf(out, "kept the last %.1f s, ", status->kept_seconds);
    fprintf(out, "%.1f MB, %" PRIu64 " events", (double)status->bytes / 1e6, status->events);
}

static void clear_live_line(const struct console *console)
{
    if (console->is_live && console->has_announced)
        fputs("\r\x1b[K", stderr);
}

static void announce_end_of_command(struct console *console, const jst_collect_status *status)
{
    if (status->seconds_until_kill > 0 && !console->has_announced_wait) {
        console->has_announced_wait = true;
        clear_live_line(console);
        fprintf(stderr, "%s; it is killed in %.0f s (--kill-after), or after a second Ctrl+C\n",
                status->phase == JST_PHASE_RECORDING ? "Recording the command's shutdown"
                                                     : "Waiting for the command to shut down",
                status->seconds_until_kill);
    }
    if (status->was_killed && !console->has_announced_kill) {
        console->has_announced_kill = true;
        clear_live_line(console);
        print_warning("the command was killed before it had shut down; --kill-after gives it more time");
    }
}

static void announce_outgrown_limit(struct console *console, const jst_collect_status *status)
{
    if (!status->has_outgrown_limit || console->has_announced_size)
        return;
    console->has_announced_size = true;
    clear_live_line(console);
    print_warning(
        "the names of the process's code do not fit in --max-size, so the file can be larger, and it "
        "keeps few events; give it more room");
}

static void announce_tree(struct console *console, const jst_collect_status *status)
{
    if (console->awaits_first_process && status->phase == JST_PHASE_WAITING && status->running_processes == 0)
        fprintf(stderr, "Waiting for a .NET process under %s (%" PRIu32 ")\n", status->process_name,
                status->pid);
    console->awaits_first_process = false;
    for (const char *line; status->problems && *(line = status->problems + console->announced_problems);) {
        char text[1400];
        size_t size = strcspn(line, "\n");
        snprintf(text, sizeof text, "%.*s", (int)size, line);
        clear_live_line(console);
        print_warning("%s", text);
        console->announced_problems += size + (line[size] != 0);
    }
    if (status->awaits_leftovers && !console->has_announced_leftovers) {
        console->has_announced_leftovers = true;
        clear_live_line(console);
        fprintf(stderr,
                "%s has ended, but processes that it started are still running; the recording goes on\n",
                status->process_name);
    }
}

static void print_processes(FILE *out, const jst_collect_status *status)
{
    fprintf(out, "%" PRIu32 " process%s", status->processes, status->processes == 1 ? "" : "es");
    if (status->dead_processes > 0)
        fprintf(out, " (%" PRIu32 " died)", status->dead_processes);
    if (status->skipped_processes > 0)
        fprintf(out, " but not %" PRIu32 " more", status->skipped_processes);
    fputs(", ", out);
}

static void announce_other_runtimes(const jst_collect_status *result)
{
    char text[200];
    bool is_one = result->other_runtimes == 1;
    snprintf(text, sizeof text,
             "%" PRIu32
             " other .NET process%s ran under the target and %s not recorded; --children records all",
             result->other_runtimes, is_one ? "" : "es", is_one ? "was" : "were");
    if (result->other_runtimes > 0)
        print_warning("%s", text);
}

static void announce_sources(const jst_collect_status *status)
{
    if (status->sampler == JST_SAMPLER_KERNEL)
        fprintf(stderr, "Using the kernel's sampler, at %" PRIu32 " Hz\n", status->rate);
    else if (status->kernel_refusal)
        fprintf(stderr, "Using the runtime's sampler; the kernel's is cheaper and sees native code, but %s\n",
                status->kernel_refusal);
    if (status->is_late_for_inlines)
        print_warning(
            "inlined methods may be missing: the runtime tells them only while it compiles a method, "
            "and only if it started with DOTNET_RichDebugInfo=1. To get all, let jitstack start the "
            "program: `jitstack collect --profile inlines -- COMMAND`");
}

static void announce_ways_to_save(const struct console *console, const jst_collect_status *status)
{
    unsigned pid = host_process_id();
    if (status->takes_save_requests)
        fprintf(stderr, "`jitstack save -p %u`%s saves the window\n", pid,
                console->has_save_signal ? " or SIGUSR1" : "");
    else if (console->has_save_signal)
        fprintf(stderr, "SIGUSR1 to process %u saves the window\n", pid);
}

static void announce_saves(struct console *console, const jst_collect_status *status)
{
    if (status->saves != console->saves && status->saved_path) {
        clear_live_line(console);
        fflush(stderr);
        fprintf(console->results, "Saved %s, because %s.\n", status->saved_path, status->save_reason);
        fflush(console->results);
        console->last_save_failure[0] = 0;
    }
    if (status->failed_saves != console->failed_saves && status->save_failure &&
        strncmp(status->save_failure, console->last_save_failure, sizeof console->last_save_failure - 1) !=
            0) {
        clear_live_line(console);
        print_warning("%s", status->save_failure);
        snprintf(console->last_save_failure, sizeof console->last_save_failure, "%s", status->save_failure);
    }
    console->saves = status->saves;
    console->failed_saves = status->failed_saves;
}

static void announce_waiting(struct console *console, const jst_collect_status *status)
{
    if (!console->awaited_name || console->has_announced_waiting || status->phase != JST_PHASE_WAITING ||
        status->pid != 0)
        return;
    console->has_announced_waiting = true;
    fprintf(stderr, "Waiting for %s to %s; %sCtrl+C stops\n", console->awaited_name,
            status->life > 1 ? "start again" : "start", console->watches_input ? "Enter or " : "");
}

static void close_life(struct console *console, const jst_collect_status *result)
{
    console_close(console, result);
    console->closed_life = result->life;
    console->has_announced = console->has_announced_waiting = console->has_announced_size = false;
}

static jst_collect_wish show_progress(void *context, const jst_collect_status *status)
{
    struct console *console = context;
    if (status->phase == JST_PHASE_DONE) {
        close_life(console, status);
        return JST_GO_ON;
    }
    announce_waiting(console, status);
    if (console->awaited_port && status->phase == JST_PHASE_WAITING)
        fprintf(stderr, "Waiting for a runtime that is started with DOTNET_DiagnosticPorts=%.*s\n",
                (int)strcspn(console->awaited_port, ","), console->awaited_port);
    console->awaited_port = NULL;
    if (status->phase != JST_PHASE_WAITING && !console->has_announced) {
        console->has_announced = true;
        if (console->is_etw)
            fprintf(stderr, "Recording the ETW session %s", status->process_name);
        else
            fprintf(stderr, "Recording %s%s (%" PRIu32 ")",
                    console->is_of_tree ? "the .NET processes under " : "", status->process_name,
                    status->pid);
        fprintf(stderr, " to %s; %sCtrl+C stops\n",
                console->results == stdout ? status->path : "standard output",
                console->watches_input ? "Enter or " : "");
        announce_sources(status);
        announce_ways_to_save(console, status);
    }
    announce_tree(console, status);
    announce_saves(console, status);
    announce_end_of_command(console, status);
    announce_outgrown_limit(console, status);
    if (console->is_live && console->has_announced) {
        clear_live_line(console);
        if (console->is_of_tree)
            print_processes(stderr, status);
        print_amounts(stderr, status);
        fputs(status->phase == JST_PHASE_STOPPING ? "; finishing (Ctrl+C again does not wait)" : "", stderr);
    }
    fflush(stderr);
    watch_input(console);
    int interruptions = host_interruptions();
    if (interruptions > 0 || console->saw_enter)
        return interruptions > 1 ? JST_ABANDON : JST_STOP;
    if (host_take_save_signal()) {
        if (console->has_save_signal)
            return JST_SAVE;
        clear_live_line(console);
        print_warning("SIGUSR1 saves the window only of a recording that has --keep-last, "
                      "--max-size or a trigger");
    }
    return console->saw_end && console->has_command ? JST_END_INPUT : JST_GO_ON;
}

void console_init(struct console *console, jst_collect_options *options, const char *path)
{
    *console = (struct console){
        .awaited_port = options->port && !strstr(options->port, ",connect") ? options->port : NULL,
        .awaited_name = options->wait ? options->name : NULL,
        .max_lives = options->max_lives,
        .has_save_signal = host_watch_save_signal() && options->take_save_requests,
        .is_etw = options->etw_session,
        .has_command = options->command,
        .is_of_tree = options->children,
        .awaits_first_process = options->children && !options->command,
        .results = message_stream(path),
        /* A command gets any input but a terminal's. */
        .watches_input =
            host_has_input() && (!options->command || (!options->show_child_io && host_is_terminal(stdin))),
        /* Not while others write to the terminal. */
        .is_live = host_takes_escapes(stderr) && !options->show_child_io && message_stream(path) == stdout,
    };
    options->progress = show_progress;
    options->context = console;
    host_count_interruptions();
}

static void print_losses(FILE *out, const struct console *console, const jst_collect_status *result)
{
    const char *end = result->is_cut_short ? "what the output did not take"
                      : result->stop_cause == JST_STOP_TARGET_DIED && !result->is_kernel_only
                          ? "its last 0.1 s"
                      : result->dead_processes > 0 ? "the last 0.1 s before each death"
                      : result->was_abandoned      ? "what was not waited for"
                                                   : NULL;
    if (result->events_lost > 0)
        fprintf(out, "%" PRIu64 " events lost (%s gives them more room)%s%s", result->events_lost,
                console->is_etw ? "a session with more buffers" : "--buffersize", end ? ", and " : "",
                end ? end : "");
    else if (result->kernel_records_lost > 0)
        fprintf(out, "%" PRIu64 " of the kernel's records lost%s%s", result->kernel_records_lost,
                end ? ", and " : "", end ? end : "");
    else if (end)
        fprintf(out, "nothing lost but %s", end);
    else
        fputs("no events lost", out);
}

void console_close(struct console *console, const jst_collect_status *result)
{
    static const char *const causes[] = {
        [JST_STOP_ASKED] = "Stopped on request",
        [JST_STOP_DURATION] = "Stopped after the duration",
        [JST_STOP_EVENT] = "Stopped at the stopping event",
        [JST_STOP_OUTPUT_FAILED] = "Stopped because the output took no more",
        [JST_STOP_TARGET_EXITED] = "The target exited",
        [JST_STOP_TARGET_DIED] = "The target died",
        [JST_STOP_ERROR] = "Stopped by an error",
    };
    clear_live_line(console);
    fflush(stderr);
    if (!result || (result->life > 0 && result->life == console->closed_life))
        return;
    announce_tree(console, result);
    announce_other_runtimes(result);
    announce_end_of_command(console, result);
    announce_outgrown_limit(console, result);
    if (result->snapshot_attempts > 1)
        print_warning("the snapshot overflowed its buffer and was taken again with a larger one");
    if (result->kernel_records_lost > 0)
        print_warning(
            "the recorder fell behind, and some of the kernel's records were lost; a lower --rate helps");
    if (result->was_abandoned)
        print_warning("the runtime's last events were not waited for");
    FILE *out = console->results;
    fprintf(out, "%s%s. Recorded ",
            console->is_etw && result->stop_cause == JST_STOP_TARGET_EXITED ? "The session ended"
                                                                            : causes[result->stop_cause],
            result->exit_phrase ? result->exit_phrase : "");
    if (console->is_of_tree)
        print_processes(out, result);
    print_amounts(out, result);
    fprintf(out, "%s%s; ", out == stdout ? " to " : "", out == stdout ? result->path : "");
    print_losses(out, console, result);
    /* Rounded down, so that 100% means all. */
    uint64_t hundredths = result->frames > 0 ? result->named_frames * 10000 / result->frames : 0;
    if (result->frames > 0)
        fprintf(out, "; %.2f%% of %sframes named.\n", (double)hundredths / 100,
                result->sampler == JST_SAMPLER_KERNEL ? "managed " : "");
    else
        fputs(console->is_etw ? ".\n" : "; no samples.\n", out);
    if (console->is_of_tree && out == stdout)
        fputs("`jitstack timeline` lists the processes, and `jitstack trim --process` writes one for other "
              "tools.\n",
              out);
    if (console->max_lives > 1 && result->life == console->max_lives &&
        (result->stop_cause == JST_STOP_TARGET_EXITED || result->stop_cause == JST_STOP_TARGET_DIED))
        fprintf(out, "Stopped following after %" PRIu32 " lives (--max-lives).\n", result->life);
    fflush(out);
}

#include "collect/discovery.h"

#include "base/cursor.h"
#include "base/escape.h"
#include "base/text.h"
#include "collect/aot_process.h"
#include "collect/shared_sockets.h"
#include "os/file.h"
#include "os/places.h"

#include <stdio.h>

static bool read_process(struct dotnet_process *process, uint32_t pid, bool notes_stale)
{
    *process = (struct dotnet_process){0};
    return running_process_read(&process->running, pid) &&
           running_find_socket(&process->running, &process->socket,
                               notes_stale ? &process->has_stale_socket : NULL);
}

bool dotnet_process_read(struct dotnet_process *process, uint32_t pid)
{
    return read_process(process, pid, false);
}

void dotnet_process_deinit(struct dotnet_process *process)
{
    running_process_deinit(&process->running);
    buffer_deinit(&process->socket);
}

uint32_t dotnet_process_id(const struct dotnet_process *process)
{
    return process->running.pid != 0 ? process->running.pid : process->running.own_pid;
}

/* Says why it has no socket, and returns false. */
static bool explain(const struct dotnet_process *process, struct error *error)
{
    const struct running_process *running = &process->running;
    const char *stale =
        process->has_stale_socket ? "; the socket with its id is stale, left by a process that died" : "";
    if (!running->exists)
        return error_set(error, ERROR_TARGET, "no process has the id %u%s", running->pid, stale);
    if (running->owner_pid != 0)
        return error_set(error, ERROR_TARGET, "%u is a thread; its process has the id %u", running->pid,
                         running->owner_pid);
    if (running->is_hidden)
        return error_set(error, ERROR_TARGET,
                         "no permission to look into process %u; run jitstack as its user or as %s",
                         running->pid, administrator());
    if (running_has_runtime(running->pid))
        return error_set(
            error, ERROR_TARGET, "process %u runs .NET but has no diagnostics %s", running->pid,
            is_windows_host()
                ? "pipe: it was started with DOTNET_EnableDiagnostics=0, or runs .NET "
                  "Framework, which only ETW can record"
                : "socket in its TMPDIR: it was started with DOTNET_EnableDiagnostics=0, could "
                  "not write there, found the socket's name taken (a TMPDIR of over 70 characters cuts "
                  "it), or the socket was deleted");
    struct bytes name = dotnet_process_name(running);
    char text[100];
    snprintf(text, sizeof text, "%.*s", (int)name.size, (const char *)name.data);
    return error_set(error, ERROR_TARGET,
                     "process %u (%s) is not a .NET process%s; `jitstack ps` lists those", running->pid,
                     printable(text).text, stale);
}

static struct bytes next_word(struct cursor *in)
{
    struct bytes word = cursor_stringz(in);
    return cursor_ok(in) ? word : bytes_of("");
}

static struct bytes program_name(const struct running_process *process)
{
    struct cursor in = cursor_over(buffer_bytes(&process->command_line));
    return path_module_name((const char *)next_word(&in).data);
}

struct bytes dotnet_process_name(const struct running_process *process)
{
    struct cursor in = cursor_over(buffer_bytes(&process->command_line));
    while (bytes_equal(program_name(process), "dotnet") && cursor_left(&in) > 0) {
        const char *word = (const char *)next_word(&in).data;
        if (text_ends_with(word, ".dll"))
            return path_module_name(word);
    }
    return program_name(process);
}

static int compare_pids(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static bool note_socket(struct intern *known, struct dotnet_process *process)
{
    struct file_status status;
    return !path_get_status(buffer_string(&process->socket), &status) ||
           intern_add(known, &status.identity, sizeof status.identity) != NO_ID;
}

static bool visit_in_sight(dotnet_process_visitor *visit, void *context, struct intern *sockets)
{
    struct pid_list all = {0};
    bool ok = running_list(&all);
    vector_sort(&all.pids, compare_pids);
    for (size_t i = 0; ok && i < all.pids.count; i++) {
        struct dotnet_process process;
        ok =
            read_process(&process, all.pids.items[i], false) &&
            ((process.socket.size == 0 && !aot_is_program(all.pids.items[i])) ||
             ((!sockets || is_windows_host() || note_socket(sockets, &process)) && visit(context, &process)));
        dotnet_process_deinit(&process);
    }
    vector_free(&all.pids);
    return ok;
}

bool dotnet_processes_visit(dotnet_process_visitor *visit, void *context)
{
    struct intern known = {0};
    bool ok = visit_in_sight(visit, context, &known) &&
              shared_sockets_visit(
                  &(struct shared_socket_search){.known = &known, .visit = visit, .context = context});
    intern_deinit(&known);
    return ok;
}

struct matches {
    const char *name;
    uint32_t own_pid;
    struct dotnet_process first;
    size_t count;
    struct buffer choices; /* how to choose each */
};

static void matches_deinit(struct matches *matches)
{
    buffer_deinit(&matches->choices);
    dotnet_process_deinit(&matches->first);
}

/* Containers beside ours often have the same ids, so only their sockets tell them apart. */
static bool add_match(void *context, struct dotnet_process *process)
{
    struct matches *matches = context;
    buffer_text(&matches->choices, matches->count > 0 ? " or " : "");
    if (process->running.pid != 0)
        buffer_format(&matches->choices, "-p %u", process->running.pid);
    else
        buffer_format(&matches->choices, "--diagnostic-port %s,connect",
                      printable(buffer_string(&process->socket)).text);
    if (matches->count++ == 0) {
        matches->first = *process;
        *process = (struct dotnet_process){0};
    }
    return !matches->choices.failed;
}

static void take_match(struct matches *matches, struct dotnet_process *process)
{
    dotnet_process_deinit(process);
    *process = matches->first;
    matches->first = (struct dotnet_process){0};
}

bool dotnet_process_has_name(const struct dotnet_process *process, const char *name)
{
    char wanted[1024];
    snprintf(wanted, sizeof wanted, "%.*s", (int)path_module_name(name).size,
             (const char *)path_module_name(name).data);
    return text_equal_folded(dotnet_process_name(&process->running), wanted) ||
           text_equal_folded(program_name(&process->running), wanted);
}

static bool add_if_named(void *context, struct dotnet_process *process)
{
    struct matches *matches = context;
    return !dotnet_process_has_name(process, matches->name) || add_match(matches, process);
}

static bool add_if_own_pid(void *context, struct dotnet_process *process)
{
    return process->running.own_pid != ((struct matches *)context)->own_pid || add_match(context, process);
}

/* An id from a container that shares no folder with us may as well be a mistake, so it is only pointed out.
 */
static bool explain_with_hint(const struct dotnet_process *process, struct error *error)
{
    struct matches matches = {.own_pid = process->running.pid};
    bool ok = visit_in_sight(add_if_own_pid, &matches, NULL);
    if (ok)
        explain(process, error);
    if (ok && matches.count > 0) {
        struct error cause = *error;
        error_set(error, ERROR_TARGET, "%s. For the process that has this id in its container, use %s",
                  cause.message, buffer_string(&matches.choices));
    }
    matches_deinit(&matches);
    return false;
}

static bool find_in_shared_folder(uint32_t pid, struct dotnet_process *process, struct error *error)
{
    struct matches matches = {0};
    struct shared_socket_search search = {.own_pid = pid, .visit = add_match, .context = &matches};
    bool ok = shared_sockets_visit(&search);
    if (ok && matches.count == 1)
        take_match(&matches, process);
    else if (ok && matches.count > 1)
        ok = error_set(error, ERROR_TARGET,
                       "several containers have a .NET process with the id %u; choose one with -n or with %s",
                       pid, buffer_string(&matches.choices));
    else if (ok && search.was_denied)
        ok = error_set(
            error, ERROR_TARGET,
            "no permission to connect to the socket of process %u; run jitstack as its user or as %s", pid,
            administrator());
    else
        ok = ok && explain_with_hint(process, error);
    matches_deinit(&matches);
    return ok;
}

bool dotnet_process_find(uint32_t pid, struct dotnet_process *process, struct error *error)
{
    if (!read_process(process, pid, true))
        return false;
    if (process->socket.size > 0 || (process->running.owner_pid == 0 && aot_is_loaded(pid)))
        return true;
    /* A runtime in sight is the one that is meant, even if it cannot be recorded. */
    bool is_runtime = process->running.owner_pid == 0 && running_has_runtime(pid);
    return is_runtime ? explain(process, error) : find_in_shared_folder(pid, process, error);
}

bool dotnet_process_find_named(const char *name, struct dotnet_process *process, struct error *error)
{
    struct matches matches = {0};
    *process = (struct dotnet_process){0};
    matches.name = name;
    bool ok = dotnet_processes_visit(add_if_named, &matches);
    if (ok && matches.count == 0)
        ok = error_set(error, ERROR_TARGET,
                       "no .NET process is named \"%s\"; `jitstack ps` lists those that can be recorded",
                       printable(name).text);
    else if (ok && matches.count > 1)
        ok = error_set(error, ERROR_TARGET, "several .NET processes are named \"%s\"; choose one with %s",
                       printable(name).text, buffer_string(&matches.choices));
    else if (ok)
        take_match(&matches, process);
    matches_deinit(&matches);
    return ok;
}

#include "collect/target.h"

#include "base/escape.h"
#include "collect/discovery.h"
#include "os/channel.h"
#include "os/program.h"

#include <string.h>

/* Of a process that is out of sight, no more can be learnt later. */
static bool use_process(struct target *target, const struct target_choice *choice, struct error *error)
{
    struct dotnet_process process;
    bool ok =
        (choice->name ? dotnet_process_find_named(choice->name, &process, error)
                      : dotnet_process_find(choice->pid, &process, error)) &&
        (process.socket.size > 0
             ? endpoint_use_socket(&target->endpoint, buffer_string(&process.socket), process.running.pid)
             : endpoint_use_stand_in(&target->endpoint, process.running.pid, false));
    if (ok && process.running.pid == 0) {
        struct bytes name = dotnet_process_name(&process.running);
        buffer_append(&target->name, name.data, name.size);
        target->own_pid = process.running.own_pid;
    }
    dotnet_process_deinit(&process);
    return ok;
}

/* Only the very process will do, and not one that has its id in another container. */
static bool use_member(struct target *target, const struct target_choice *choice, struct error *error)
{
    struct dotnet_process process;
    bool ok = dotnet_process_read(&process, choice->pid);
    if (ok && process.socket.size > 0)
        ok = endpoint_use_socket(&target->endpoint, buffer_string(&process.socket), choice->pid);
    else if (ok && aot_is_program(choice->pid))
        ok = endpoint_use_stand_in(&target->endpoint, choice->pid, false);
    else if (ok && running_has_runtime(choice->pid))
        ok = use_process(target, choice, error); /* which says why it has no socket */
    else if (ok)
        ok = error_set(error, ERROR_TARGET, "it has ended already, or belongs to another user");
    dotnet_process_deinit(&process);
    return ok;
}

static bool use_port(struct target *target, const char *port, struct error *error)
{
    bool connects = text_ends_with(port, ",connect");
    bool has_mode = connects || text_ends_with(port, ",listen");
    struct buffer path = {0};
    buffer_append(&path, port, has_mode ? (size_t)(strrchr(port, ',') - port) : strlen(port));
    bool ok = !path.failed && (connects ? endpoint_use_socket(&target->endpoint, buffer_string(&path), 0)
                                        : endpoint_listen(&target->endpoint, buffer_string(&path), error));
    buffer_deinit(&path);
    return ok;
}

/* A NativeAOT program can end in a millisecond, before we would get to look at it. */
static bool start_command(struct target *target, const struct target_choice *choice, struct error *error)
{
    struct buffer program = {0};
    bool is_held = program_find(choice->command[0], &program) && aot_is_file(buffer_string(&program));
    bool ok =
        !program.failed &&
        launch_start(&target->launch, choice->command, choice->setting, choice->io,
                     is_held ? buffer_string(&program) : NULL, choice->grace, &target->endpoint, error) &&
        aot_search_step(&target->aot_search, &target->launch, &target->endpoint);
    if (ok && is_held && !target->endpoint.stand_in)
        program_hold(target->launch.child.pid, false);
    buffer_deinit(&program);
    return ok;
}

bool target_init(struct target *target, const struct target_choice *choice, struct waiter waiter,
                 struct error *error)
{
    *target = (struct target){.endpoint = {.waiter = waiter, .listener = NO_CHANNEL, .spare = NO_CHANNEL}};
    target->place = choice->place;
    target->is_new = choice->command || (choice->place && choice->place->is_suspended);
    if (choice->command)
        return start_command(target, choice, error);
    if (choice->place)
        return use_member(target, choice, error);
    if (choice->port)
        return use_port(target, choice->port, error);
    return use_process(target, choice, error);
}

/* .NET Core 3.1 knows no ports and does not wait. It is known by a command that it lacks too. */
static bool attach_if_too_old_for_ports(struct target *target)
{
    struct dotnet_process process;
    struct endpoint probe = {.waiter = target->endpoint.waiter, .listener = NO_CHANNEL, .spare = NO_CHANNEL};
    struct buffer message = {0};
    struct reply reply;
    struct error ignored; /* it may not be listening yet */
    protocol_encode_process_info(&message);
    bool ok = dotnet_process_read(&process, target->launch.child.pid) &&
              endpoint_use_socket(&probe, buffer_string(&process.socket), target->launch.child.pid);
    if (ok && process.socket.size > 0 && endpoint_command(&probe, &message, &reply, NULL, &ignored) &&
        reply.failure == PROTOCOL_UNKNOWN_COMMAND) {
        ok = endpoint_use_socket(&target->endpoint, buffer_string(&process.socket), target->launch.child.pid);
        target->is_new = false;
    }
    buffer_deinit(&message);
    endpoint_deinit(&probe);
    dotnet_process_deinit(&process);
    return ok;
}

bool target_check_arrival(struct target *target, bool *has_arrived, struct error *error)
{
    struct endpoint *endpoint = &target->endpoint;
    if (target->launch.child.pid != 0 && endpoint->spare == NO_CHANNEL &&
        !(aot_search_step(&target->aot_search, &target->launch, endpoint) &&
          (endpoint->stand_in || attach_if_too_old_for_ports(target))))
        return false;
    *has_arrived = endpoint->socket.size > 0 || endpoint->spare != NO_CHANNEL || endpoint->stand_in;
    return *has_arrived || !child_has_ended(&target->launch.child) ||
           error_set(error, ERROR_TARGET,
                     "the command ended with status %d before any .NET runtime connected: it is no .NET "
                     "program, failed to start (--show-child-io shows why), or has diagnostics turned off",
                     target->launch.child.status);
}

bool target_identify(struct target *target)
{
    struct endpoint *endpoint = &target->endpoint;
    struct dotnet_process process;
    bool ok = dotnet_process_read(&process, endpoint->pid);
    struct bytes name = dotnet_process_name(&process.running);
    buffer_append(&target->name, name.data, name.size);
    if (endpoint->pid != 0)
        target->own_pid = process.running.own_pid;
    struct running_state state = running_state_of(endpoint->pid);
    target->origin.host_pid = endpoint->pid;
    target->origin.parent_pid = target->place ? target->place->parent_pid : state.parent_pid;
    target->origin.ancestor_pid = target->place ? target->place->ancestor_pid : 0;
    target->origin.boot_id = running_boot_id();
    target->origin.start_ticks = state.start_ticks;
    target->origin.start_filetime = running_start_filetime(state.start_ticks);
    struct buffer *socket = endpoint->socket.size > 0 ? &endpoint->socket : &process.socket;
    if (socket->size > 0)
        exit_messages_start(&target->exit_messages, buffer_string(socket), endpoint->pid);
    dotnet_process_deinit(&process);
    struct child *child = &target->launch.child;
    if (target->place) {
        child->errors = target->place->errors;
        target->death.taken_message = target->place->taken_message;
    }
    death_watch_start(&target->death, endpoint->pid, child);
    return ok && !target->name.failed &&
           (child->pid == 0 || endpoint->pid == 0 || child_set_main(child, endpoint->pid));
}

void target_deinit(struct target *target)
{
    exit_messages_end(&target->exit_messages);
    death_watch_deinit(&target->death);
    aot_search_deinit(&target->aot_search);
    if (target->place) /* it is borrowed */
        target->launch.child.errors = (struct error_tap){0};
    launch_deinit(&target->launch, &target->endpoint);
    endpoint_deinit(&target->endpoint);
    buffer_deinit(&target->name);
}

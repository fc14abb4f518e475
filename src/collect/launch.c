#include "collect/launch.h"

#include "os/channel.h"
#include "os/places.h"
#include "os/running.h"

enum {
    DEFAULT_GRACE_SECONDS = 120,
    SHORT_GRACE_SECONDS = 5,
    SEARCH_AGAIN_MS = 20,
    HOLDER_CHECK_MS = 500,
};

static const char VARIABLE[] = "DOTNET_DiagnosticPorts";

/* The helper's own copy. */
struct port_service {
    struct endpoint *endpoint;
    struct buffer *port;
    uint32_t port_holder; /* a process that has the port in its environment; 0 before the first search */
};

static bool find_port_holder(struct port_service *service)
{
    const char *port = buffer_string(service->port);
    if (service->port_holder != 0 && running_environment_has(service->port_holder, port))
        return true;
    struct pid_list list = {0};
    running_list(&list);
    service->port_holder = 0;
    for (size_t i = 0; service->port_holder == 0 && i < list.pids.count; i++)
        service->port_holder = running_environment_has(list.pids.items[i], port) ? list.pids.items[i] : 0;
    vector_free(&list.pids);
    return service->port_holder != 0;
}

static bool serve_port(void *context)
{
    struct port_service *service = context;
    struct endpoint *endpoint = service->endpoint;
    endpoint->has_no_target = true;
    if (service->port_holder != 0 && channels_await(&endpoint->listener, 1, HOLDER_CHECK_MS))
        endpoint_accept(endpoint);
    /* One search can miss a process that is just being started. */
    if (find_port_holder(service) || (!channels_await(NULL, 0, SEARCH_AGAIN_MS) && find_port_holder(service)))
        return true;
    endpoint_deinit(endpoint);
    channel_release_path(service->port);
    return false;
}

bool launch_start(struct launch *launch, const char *const *command, const char *extra_setting,
                  enum child_io io, const char *held_program, double grace, struct endpoint *endpoint,
                  struct error *error)
{
    launch->grace = grace > 0 ? grace : DEFAULT_GRACE_SECONDS;
    if (!channel_claim_path(&launch->port, error) ||
        !endpoint_listen(endpoint, buffer_string(&launch->port), error))
        return false;
    helper_start(&launch->helper, &endpoint->listener, serve_port,
                 &(struct port_service){endpoint, &launch->port, 0});
    struct buffer others = {0};
    struct buffer setting = {0};
    buffer_format(&setting, "%s=%s", VARIABLE, buffer_string(&launch->port));
    if (launch->is_of_tree && !launch->helper.is_started) /* nobody would resume them after a kill */
        buffer_text(&setting, ",nosuspend");
    if (environment_value(VARIABLE, &others))
        buffer_format(&setting, ";%s", buffer_string(&others));
    bool ok = !setting.failed && !others.failed &&
              child_start(&launch->child, command,
                          (const char *const[]){buffer_string(&setting), extra_setting, NULL}, io,
                          held_program, error);
    buffer_deinit(&others);
    buffer_deinit(&setting);
    return ok;
}

void launch_hide_port(struct launch *launch, struct endpoint *endpoint, struct text_converter *converter)
{
    if (launch->helper.is_started || launch->child.pid == 0)
        return;
    struct buffer others = {0};
    struct buffer message = {0};
    struct reply reply;
    struct error ignored = {0}; /* the next command meets the same failure */
    environment_value(VARIABLE, &others);
    protocol_encode_set_variable(&message, converter, VARIABLE, buffer_string(&others));
    endpoint_command(endpoint, &message, &reply, NULL, &ignored);
    buffer_deinit(&message);
    buffer_deinit(&others);
}

bool launch_is_running(struct launch *launch)
{
    return launch->child.pid != 0 && !child_all_have_ended(&launch->child);
}

static void shorten_grace(struct launch *launch)
{
    launch->grace = launch->grace < SHORT_GRACE_SECONDS ? launch->grace : SHORT_GRACE_SECONDS;
}

void launch_ask_to_end(struct launch *launch)
{
    if (launch->asked_at > 0 || !launch_is_running(launch))
        return;
    launch->asked_at = steady_seconds();
    if (!child_ask_to_end(&launch->child))
        shorten_grace(launch);
    child_end_input(&launch->child);
}

double launch_time_left(const struct launch *launch)
{
    double left = launch->asked_at + launch->grace - steady_seconds();
    return launch->asked_at > 0 && left > 0 ? left : 0;
}

void launch_press(struct launch *launch, bool is_urgent)
{
    launch_ask_to_end(launch);
    if (is_urgent)
        shorten_grace(launch);
    if (launch_time_left(launch) == 0 && launch_is_running(launch)) {
        child_kill(&launch->child);
        launch->was_killed = true;
    }
}

void launch_deinit(struct launch *launch, struct endpoint *endpoint)
{
    if (launch_is_running(launch))
        child_kill(&launch->child);
    child_deinit(&launch->child);
    bool has_helper = launch->helper.is_started;
    if (has_helper)
        channel_close(endpoint->listener);
    else if (launch->port.size > 0)
        channel_stop_listening(endpoint->listener, buffer_string(&launch->port));
    if (launch->port.size > 0)
        endpoint->listener = NO_CHANNEL;
    helper_release(&launch->helper);
    if (has_helper) /* the path is the helper's to remove */
        buffer_deinit(&launch->port);
    else
        channel_release_path(&launch->port);
}

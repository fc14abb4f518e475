#include "collect/arrival.h"

#include "base/escape.h"
#include "collect/discovery.h"
#include "os/channel.h"

enum {
    CHECK_MS = 100,
    /* A look reads of every process on the machine. */
    REST_PER_SECOND_OF_WORK = 50,
};

struct search {
    struct arrival *arrival;
    const char *name;
    size_t count;
    uint32_t id;
    bool saw_earlier;
};

static bool count_if_named(void *context, struct dotnet_process *process)
{
    struct search *search = context;
    struct arrival *arrival = search->arrival;
    struct sighting seen = {process->running.pid, process->running.start_ticks};
    if (seen.pid != 0 && seen.pid == arrival->earlier.pid &&
        seen.start_ticks == arrival->earlier.start_ticks) {
        search->saw_earlier = true;
    } else if (dotnet_process_has_name(process, search->name)) {
        search->count++;
        search->id = dotnet_process_id(process);
        arrival->found = seen;
    }
    return true;
}

bool arrival_await(struct arrival *arrival, struct target_choice *choice, struct recorder *recorder,
                   struct error *error)
{
    for (double rests_until = 0;; channels_await(NULL, 0, CHECK_MS)) {
        if (steady_seconds() >= rests_until) {
            double work_before = own_thread_seconds();
            struct search search = {.arrival = arrival, .name = choice->name};
            if (!dotnet_processes_visit(count_if_named, &search))
                return false;
            rests_until = steady_seconds() + (own_thread_seconds() - work_before) * REST_PER_SECOND_OF_WORK;
            if (!search.saw_earlier) /* Windows may give its id to the next one */
                arrival->earlier.pid = 0;
            arrival->has_found = search.count > 0;
            if (search.count == 1) {
                choice->pid = search.id;
                choice->name = NULL;
            }
            if (arrival->has_found)
                return true;
        }
        if (recorder_ask(recorder) != REQUEST_NONE)
            return error_set(error, ERROR_TARGET,
                             "stopped before a .NET process named \"%s\" appeared; nothing was recorded",
                             printable(choice->name).text);
    }
}

bool arrival_has_left(const struct arrival *arrival)
{
    return arrival->has_found && arrival->found.pid != 0 && !running_state_of(arrival->found.pid).exists;
}

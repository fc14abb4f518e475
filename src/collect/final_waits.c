#include "collect/final_waits.h"

#include "os/channel.h"

#include <errno.h>

enum {
    /* How long a reader may take nothing once the recording was told to stop, or has had its time. */
    ASKED_READER_SECONDS = 3,
    TIMED_READER_SECONDS = 10,
    PAUSE_SECONDS = 1,
    TICK_MS = 100,
};

/* Such a runtime has nothing to shut down, and before .NET 10 it ignores SIGTERM. */
static bool is_suspended(const struct recorder *recorder)
{
    const struct session_merger *merger = &recorder->merger;
    return recorder->target.is_new && recorder->target.endpoint.pid != 0 &&
           (merger->session_count == 0 || !session_has_begun(merger->sessions));
}

/* Asks the command to end or kills it, as is due, and meanwhile answers the runtimes that connect. */
static void drive_command_to_end(struct recorder *recorder, int milliseconds)
{
    struct launch *launch = &recorder->target.launch;
    /* A script whose runtime has ended may have more to do. */
    if (recorder->stop_cause < STOP_TARGET_EXITED || recorder->stop_request != REQUEST_NONE ||
        launch->asked_at > 0)
        launch_press(launch, recorder->stop_request == REQUEST_ABANDON || is_suspended(recorder));
    if (channels_await(&recorder->target.endpoint.listener, 1, milliseconds))
        endpoint_accept(&recorder->target.endpoint);
}

int await_command(struct recorder *recorder)
{
    struct launch *launch = &recorder->target.launch;
    /* A killed process can stay for long if it is stuck in the kernel, so that wait has a limit. */
    for (double killed = 0;
         launch_is_running(launch) && (killed == 0 || steady_seconds() - killed < EXIT_STATUS_SECONDS);) {
        drive_command_to_end(recorder, TICK_MS / 2);
        killed = killed == 0 && launch->was_killed ? steady_seconds() : killed;
        recorder_ask(recorder);
    }
    const struct death_watch *death = &recorder->target.death;
    if (recorder->has_failed_shutdown && death->has_concluded && death->facts.status != -1)
        return death->facts.status; /* a script around it may have been ended by the request */
    bool ended_itself = launch->asked_at == 0 || recorder->has_failed_shutdown;
    return launch->child.pid != 0 && ended_itself ? launch->child.status : -1;
}

static bool waits_for_reader(const struct recorder *recorder, double seconds)
{
    if (recorder->stop_request != REQUEST_NONE)
        return recorder->stop_request == REQUEST_STOP && seconds < ASKED_READER_SECONDS;
    return (recorder->duration == 0 && recorder->stop_cause != STOP_ERROR) || seconds < TIMED_READER_SECONDS;
}

void deliver_stream(struct recorder *recorder)
{
    struct journal *journal = recorder->merger.journal;
    struct spool *spool = &journal->spool;
    double since = steady_seconds();
    for (double asked = since; spool_has_backlog(spool);) {
        journal_send(journal, TICK_MS);
        double now = steady_seconds();
        if (now - asked >= TICK_MS / 1000.0) {
            asked = now;
            drive_command_to_end(recorder, 0);
            recorder_ask(recorder);
        }
        double stalled = now - (spool->last_taken > since ? spool->last_taken : since);
        /* A reader that left after taking nothing for a while was stuck, and did not leave by choice. */
        if (spool->failure == EPIPE ? now - spool->last_taken > PAUSE_SECONDS && recorder->duration > 0
                                    : spool_has_backlog(spool) && !waits_for_reader(recorder, stalled))
            journal->failure = spool->failure = ETIMEDOUT;
    }
    spool_deinit(spool);
}

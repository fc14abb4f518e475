#include "collect/member.h"

#include "os/channel.h"

static void count_events(struct member *member, const struct collect_status *status)
{
    /* The sum wraps as it should when a window drops events. */
    atomic_fetch_add(&member->board->events, status->events - member->counted_events);
    member->counted_events = status->events;
}

static struct progress_answer report_progress(void *context, const struct collect_status *status)
{
    struct member *member = context;
    count_events(member, status);
    if (status->phase >= PHASE_RECORDING && status->seconds > 0 && !atomic_load(&member->has_begun)) {
        member->first_status = *status;
        atomic_store(&member->has_begun, true);
    }
    member->result.limits.bytes = atomic_load(&member->board->size_share);
    return (struct progress_answer){.request = atomic_load(&member->board->request)};
}

/* A runtime that is still waiting then connects to the port again, and is resumed there. */
static void let_run(struct member *member)
{
    channel_close(member->place.connection);
    member->place.connection = NO_CHANNEL;
}

static void record(void *context)
{
    struct member *member = context;
    member->is_ok =
        collect_from_runtime(&member->result, &member->options, buffer_string(&member->path), &member->error);
    let_run(member);
    count_events(member, &member->result.status);
}

bool member_start(struct member *member)
{
    member->options.target.place = &member->place;
    member->options.mailbox = &member->mailbox;
    member->place.taken_message = &member->board->taken_message;
    member->place.shutdown = &member->board->shutdown;
    member->place.is_ready_for_signal = &member->is_ready_for_signal;
    member->result.on_progress = report_progress;
    member->result.context = member;
    member->result.limits.bytes = atomic_load(&member->board->size_share);
    member->result.status.exit_status = -1;
    buffer_text(&member->path, buffer_string(&member->file->path));
    member->thread = member->path.failed ? NULL : background_start(record, member);
    return member->thread != NULL;
}

void member_finish(struct member *member)
{
    background_finish(member->thread);
    member->thread = NULL;
}

void member_deinit(struct member *member)
{
    member_finish(member);
    let_run(member);
    collection_deinit(&member->result);
    buffer_deinit(&member->name);
    buffer_deinit(&member->path);
}

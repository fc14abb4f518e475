#include "collect/mixer.h"

#include "collect/run_notes.h"
#include "event/origin.h"
#include "nettrace/reader.h"

void mixer_deinit(struct mixer *mixer)
{
    for (struct session *session = mixer->sessions; session < mixer->sessions + mixer->session_count;
         session++) {
        if (session->reader)
            session->reader->destroy(session->reader);
        source_destroy(session->stream);
    }
    buffer_deinit(&mixer->target_name);
    image_watch_deinit(&mixer->images);
    event_queue_deinit(&mixer->queue);
}

struct session *mixer_add(struct mixer *mixer, enum session_kind kind, uint64_t id, int channel)
{
    struct source *stream = source_create_live(channel, "the runtime's stream");
    if (!stream)
        return NULL;
    mixer->sessions[mixer->session_count] = (struct session){.kind = kind, .id = id, .stream = stream};
    return &mixer->sessions[mixer->session_count++];
}

void session_leave(struct session *session)
{
    file_close(session->stream->descriptor);
    session->stream->descriptor = NO_FILE;
    session->has_ended = session->was_left = true;
}

struct file_health mixer_losses(const struct mixer *mixer)
{
    struct file_health losses = {0};
    for (const struct session *session = mixer->sessions; session < mixer->sessions + mixer->session_count;
         session++) {
        bool is_settled =
            session->kind != SESSION_SNAPSHOT || (!mixer->is_holding && !session->is_superseded);
        if (session->reader && is_settled)
            health_add_losses(&losses, &session->reader->health);
    }
    return losses;
}

/* The first session's clock is the file's, so nothing is written before its header has come. */
static bool release(struct mixer *mixer, int64_t until)
{
    for (const struct event *event;
         mixer->journal->writer && (event = event_queue_pop(&mixer->queue, until));)
        if (!journal_write(mixer->journal, event))
            return false;
    return true;
}

static bool begin_file(struct mixer *mixer, const struct session *first, struct error *error)
{
    const struct trace_header *header = &first->reader->header;
    /* The other end of a port can be a router, whose name is not that of the runtime behind it. */
    struct bytes name =
        header->pid == mixer->target_pid ? buffer_bytes(&mixer->target_name) : (struct bytes){0};
    return note_target(&mixer->queue, header, name) &&
           journal_begin(mixer->journal, &(struct recording_file){.source = first->stream, .header = *header},
                         error);
}

static bool open_reader(struct mixer *mixer, struct session *session, struct error *error)
{
    if (nettrace_header_is_pending(session->stream))
        return true;
    if (session->stream->size == 0) {
        session->has_ended = true;
        return true;
    }
    session->reader = nettrace_reader_open(session->stream, (struct read_options){0}, error);
    return session->reader && (session != mixer->sessions || begin_file(mixer, session, error));
}

static bool take_event(struct mixer *mixer, struct session *session, struct event *event)
{
    event->time = event->file_time;
    session->sorted_until = event->origin->sorted_until;
    if (!collect_plan_keeps(mixer->plan, session->kind, event))
        return true;
    mixer->latest[0] = max_i64(mixer->latest[0], event->time);
    image_watch_notice(&mixer->images, event);
    return stop_rule_check(mixer->stop_rule, event, &mixer->has_met_stop_rule) &&
           event_queue_push(&mixer->queue, event);
}

/* They take the latest time seen, so none is older than what has been written. */
static bool look_for_images(struct mixer *mixer)
{
    const struct reader *first = mixer->sessions[0].reader;
    return !first || mixer->latest[0] == 0 ||
           image_watch_look(&mixer->images, &first->header, mixer->latest[0], &mixer->queue);
}

bool mixer_receive(struct mixer *mixer, struct session *session, struct error *error)
{
    session->is_busy = true;
    if (!source_pull(session->stream, session->reader ? session->reader->position : 0, error) ||
        (!session->reader && !open_reader(mixer, session, error)))
        return false;
    if (!session->reader)
        return true;
    enum read_status status;
    while ((status = session->reader->next(session->reader, error)) == READ_EVENT)
        if (!take_event(mixer, session, &session->reader->event))
            return false;
    session->has_ended = status != READ_WAIT;
    /* This releases only what the queue cannot hold. */
    return status != READ_FAILED && look_for_images(mixer) && release(mixer, INT64_MIN);
}

static bool release_and_flush(struct mixer *mixer, int64_t until)
{
    struct writer *writer = mixer->journal->writer;
    struct file_health losses = mixer_losses(mixer);
    if (writer && losses.events_lost > writer->losses.events_lost)
        writer->losses = losses;
    return release(mixer, until) && journal_flush(mixer->journal);
}

bool mixer_tick(struct mixer *mixer)
{
    int64_t until = mixer->is_holding ? INT64_MIN : mixer->latest[HELD_TICKS - 1];
    for (size_t i = HELD_TICKS; i-- > 1;)
        mixer->latest[i] = mixer->latest[i - 1];
    for (struct session *session = mixer->sessions; session < mixer->sessions + mixer->session_count;
         session++) {
        if (session->is_busy && !session->has_ended) /* it may be working off a backlog */
            until = min_i64(until, session->sorted_until);
        session->is_busy = false;
    }
    return look_for_images(mixer) && release_and_flush(mixer, until);
}

bool mixer_release_all(struct mixer *mixer)
{
    mixer->is_holding = false;
    return release_and_flush(mixer, INT64_MAX);
}

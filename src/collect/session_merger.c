#include "collect/session_merger.h"

#include "collect/run_notes.h"
#include "decode/kernel_sampler_events.h"
#include "event/origin.h"
#include "nettrace/reader.h"
#include "os/now.h"

#include <limits.h>

/* A runtime that has events sends them sooner than this. */
static const double SILENCE_SECONDS = 0.5;
/* The kernel's events come at once, so they wait this much longer for the runtime's of the same time. */
static const int64_t SAMPLER_LEAD_NS = 200000000;

void session_merger_deinit(struct session_merger *merger)
{
    for (struct session *session = merger->sessions; session < merger->sessions + merger->session_count;
         session++) {
        if (session->reader)
            session->reader->destroy(session->reader);
        source_destroy(session->stream);
    }
    buffer_deinit(&merger->target_name);
    image_watch_deinit(&merger->images);
    aot_names_deinit(&merger->aot);
    id_map_deinit(&merger->late.seen);
    source_list_deinit(&merger->held_files);
    thread_watch_deinit(&merger->threads);
    kernel_sampler_destroy(merger->sampler);
    clock_watch_deinit(&merger->clocks);
    round_folder_deinit(&merger->rounds);
    event_queue_deinit(&merger->queue);
}

struct session *session_merger_add(struct session_merger *merger, enum session_kind kind, uint64_t id,
                                   int channel)
{
    struct source *stream = source_create_live(channel, "the runtime's stream");
    if (!stream)
        return NULL;
    merger->sessions[merger->session_count] = (struct session){.kind = kind, .id = id, .stream = stream};
    return &merger->sessions[merger->session_count++];
}

void session_leave(struct session *session)
{
    file_close(session->stream->descriptor);
    session->stream->descriptor = NO_FILE;
    session->has_ended = session->was_left = true;
}

static struct file_health sum_losses(const struct session_merger *merger, bool with_snapshot)
{
    struct file_health losses = {0};
    for (const struct session *session = merger->sessions; session < merger->sessions + merger->session_count;
         session++)
        if (session->reader && !session->is_superseded &&
            (with_snapshot || session->kind != SESSION_SNAPSHOT))
            health_add_losses(&losses, &session->reader->health);
    return losses;
}

/* A snapshot that is under way may yet be taken again. */
struct file_health session_merger_losses(const struct session_merger *merger)
{
    return sum_losses(merger, !merger->is_holding);
}

/* A process that dies takes its last method events with it, so the samples of that time go too. */
static bool may_lack_names(const struct session_merger *merger, const struct event *event)
{
    return merger->death_time > 0 && !merger->aot.code && is_kernel_sampler_sample(event->type) &&
           event->time > max_i64(merger->names_until, merger->death_time - SAMPLER_LEAD_NS);
}

/* A file's last round is taken to last as long as the one before, so those after the stop are not folded. */
static bool write_without_kernel(struct session_merger *merger, const struct event *event)
{
    struct journal *journal = merger->journal;
    return journal_has_limits(journal) && journal->stop_time == 0
               ? round_folder_write(&merger->rounds, event, journal)
               : round_folder_flush(&merger->rounds, journal) && journal_write(journal, event);
}

static bool write_event(struct session_merger *merger, const struct event *queued)
{
    if (!merger->sampler)
        return write_without_kernel(merger, queued);
    if (may_lack_names(merger, queued))
        return true;
    struct event event = *queued;
    event.time = event.file_time = max_i64(event.time, merger->sessions[0].reader->header.clock.start_ticks);
    return kernel_sampler_amend(merger->sampler, &event) &&
           (!event.type || journal_write(merger->journal, &event));
}

/* The first session's clock is the file's, so nothing is written before its header has come. */
static bool write_queued(struct session_merger *merger, int64_t until)
{
    for (const struct event *event;
         merger->journal->writer && (event = event_queue_pop(&merger->queue, until));)
        if (!trigger_rules_see(merger->trigger_rules, event, &merger->sessions[0].reader->header.clock,
                               merger->journal->writer->losses.events_lost) ||
            !write_event(merger, event))
            return false;
    return true;
}

static bool begin_file(struct session_merger *merger, const struct session *first, struct error *error)
{
    const struct trace_header *header = &first->reader->header;
    /* The other end of a port can be a router, whose name is not that of the runtime behind it. */
    struct recorded_target target = {.has_jit_events = merger->plan->has_names};
    if (header->pid == merger->target_pid) {
        target.name = buffer_bytes(&merger->target_name);
        target.origin = merger->target_origin;
    }
    return note_target(&merger->queue, header, &target) &&
           journal_begin(merger->journal,
                         &(struct recording_file){.source = first->stream, .header = *header}, error);
}

static bool open_reader(struct session_merger *merger, struct session *session, struct error *error)
{
    if (nettrace_header_is_pending(session->stream))
        return true;
    if (session->stream->size == 0) {
        session->has_ended = true;
        return true;
    }
    session->reader = nettrace_reader_open(session->stream, (struct read_options){0}, error);
    return session->reader && (session != merger->sessions || begin_file(merger, session, error));
}

/* Otherwise the final rundown can be the only record of a method that was there in time. */
static bool has_seen_all_methods(const struct session_merger *merger)
{
    struct file_health losses = sum_losses(merger, true);
    return merger->plan->has_names && merger->knows_first_methods && !health_has_losses(&losses);
}

static bool is_dynamic_method(const struct clr_event *code)
{
    return code->subject == CLR_METHOD && code->flags & METHOD_DYNAMIC;
}

/* For what gives up its address while the process runs. */
static bool follow_code(struct session_merger *merger, const struct event *event,
                        const struct clr_event *code)
{
    if (code->kind != CLAIM_UNLOAD || event->type->provider != PROVIDER_CLR)
        return !is_dynamic_method(code) || late_methods_see(&merger->late, code);
    if (is_dynamic_method(code))
        late_methods_forget(&merger->late, code);
    else if (code->subject != CLR_ASSEMBLY || !(code->flags & ASSEMBLY_COLLECTIBLE))
        return true;
    return !merger->sampler || kernel_sampler_note_unload(merger->sampler, code, event->time);
}

static bool take_event(struct session_merger *merger, struct session *session, struct event *event)
{
    event->time = event->file_time;
    session->sorted_until = event->origin->sorted_until;
    if (!aot_names_see(&merger->aot, &session->reader->header, event))
        return false;
    if (session->kind == SESSION_MAIN)
        merger->names_until = max_i64(merger->names_until, event->time);
    if (session->kind == SESSION_STACKS) {
        merger->has_stacks_of_runtime |= is_thread_sample(event->type);
        return !is_thread_sample(event->type) || kernel_sampler_offer_stack(merger->sampler, event);
    }
    if (!collect_plan_keeps(merger->plan, session->kind, event))
        return true;
    struct clr_event code;
    if (decode_clr_event(event, &code)) {
        if (session->kind == SESSION_END_RUNDOWN && is_dynamic_method(&code) &&
            late_methods_include(&merger->late, &code) && has_seen_all_methods(merger))
            return true;
        if (session->kind != SESSION_END_RUNDOWN && !follow_code(merger, event, &code))
            return false;
    }
    merger->latest[0] = max_i64(merger->latest[0], event->time);
    image_watch_notice(&merger->images, event);
    return stop_rule_check(merger->stop_rule, event, &merger->has_met_stop_rule) &&
           event_queue_push(&merger->queue, event);
}

/* An image's event gets the latest time seen, so that it is not older than what has been written. */
static bool look_for_images(struct session_merger *merger)
{
    const struct reader *first = merger->sessions[0].reader;
    struct image_watch *images = &merger->images;
    if (!first || merger->latest[0] == 0 || !images->is_due)
        return true;
    return image_watch_look(images, &first->header, merger->latest[0], &merger->queue) &&
           (images->is_due || !merger->target_origin.has_own_files ||
            held_files_update(&merger->held_files, &images->mappings, images->pid));
}

static bool look_for_threads(struct session_merger *merger, bool is_last)
{
    /* A roll-over keeps no name of a thread that it does not know to be alive. */
    if (merger->roll_overs != merger->journal->roll_overs)
        id_map_deinit(&merger->threads.noted);
    merger->roll_overs = merger->journal->roll_overs;
    const struct reader *first = merger->sessions[0].reader;
    return !first ||
           thread_watch_look(&merger->threads, &first->header, merger->latest[0], &merger->queue, is_last);
}

static bool look_at_clocks(struct session_merger *merger, bool is_last)
{
    const struct reader *first = merger->sessions[0].reader;
    return !first || clock_watch_look(&merger->clocks, &first->header, &merger->queue, is_last);
}

/* An end rundown is as large as the program, and need not wait once nothing else can come. With INT64_MIN,
 * only the events that the queue has no room for are written. */
static int64_t safe_time_after(const struct session_merger *merger, const struct session *session)
{
    if (session->kind != SESSION_END_RUNDOWN || kernel_sampler_patience(merger->sampler) != INT_MAX)
        return INT64_MIN;
    for (size_t i = 0; i < merger->session_count; i++)
        if (&merger->sessions[i] != session && !merger->sessions[i].has_ended)
            return INT64_MIN;
    return session->sorted_until;
}

bool session_merger_receive(struct session_merger *merger, struct session *session, struct error *error)
{
    session->is_busy = true;
    if (!source_pull(session->stream, session->reader ? session->reader->position : 0, error) ||
        (!session->reader && !open_reader(merger, session, error)))
        return false;
    if (!session->reader)
        return true;
    enum read_status status;
    int64_t latest = merger->latest[0];
    while ((status = session->reader->next(session->reader, error)) == READ_EVENT)
        if (!take_event(merger, session, &session->reader->event))
            return false;
    session->has_ended = status != READ_WAIT;
    if (merger->latest[0] > latest || merger->latest_came_at == 0)
        merger->latest_came_at = steady_seconds();
    if (session->has_ended && session->kind == SESSION_MAIN && !look_at_clocks(merger, true))
        return false;
    return status != READ_FAILED && look_for_images(merger) &&
           write_queued(merger, safe_time_after(merger, session));
}

static bool write_and_flush(struct session_merger *merger, int64_t until)
{
    struct writer *writer = merger->journal->writer;
    struct file_health losses = session_merger_losses(merger);
    if (writer && losses.events_lost > writer->losses.events_lost)
        writer->losses = losses;
    const struct reader *first = merger->sessions[0].reader;
    return write_queued(merger, until) &&
           (!first || until == INT64_MAX || journal_pass_time(merger->journal, &first->header, until)) &&
           journal_flush(merger->journal);
}

/* A window must move on while the runtime sends nothing. */
static void count_silence(struct session_merger *merger)
{
    const struct reader *first = merger->sessions[0].reader;
    double surplus = steady_seconds() - merger->latest_came_at - SILENCE_SECONDS;
    if (!first || merger->is_holding || surplus <= 0)
        return;
    const struct trace_clock *clock = &first->header.clock;
    int64_t latest = max_i64(merger->latest[0], clock->start_ticks);
    merger->latest[0] = clock_ticks_at(clock, clock_seconds(clock, latest) + surplus);
    merger->latest_came_at += surplus;
}

bool session_merger_tick(struct session_merger *merger)
{
    if (!merger->sampler && journal_has_limits(merger->journal))
        count_silence(merger);
    if (merger->sampler)
        merger->latest[0] =
            max_i64(merger->latest[0], kernel_sampler_time(merger->sampler) - SAMPLER_LEAD_NS);
    int64_t until = merger->is_holding ? INT64_MIN : merger->latest[HELD_TICKS - 1];
    for (size_t i = HELD_TICKS; i-- > 1;)
        merger->latest[i] = merger->latest[i - 1];
    for (struct session *session = merger->sessions; session < merger->sessions + merger->session_count;
         session++) {
        if (session->is_busy && !session->has_ended) /* it may be working off a backlog */
            until = min_i64(until, session->sorted_until);
        session->is_busy = false;
    }
    return look_for_images(merger) && look_for_threads(merger, false) && look_at_clocks(merger, false) &&
           write_and_flush(merger, until);
}

void session_merger_note_death(struct session_merger *merger, double died_at)
{
    const struct reader *first = merger->sessions[0].reader;
    double silence = died_at - merger->latest_came_at;
    /* The runtime's samples tell the time themselves, unless they stopped long before, as for a dump. */
    if (!first || merger->sampler ||
        silence < (merger->plan->sampler == SAMPLER_RUNTIME ? SILENCE_SECONDS : 0))
        return;
    const struct trace_clock *clock = &first->header.clock;
    int64_t latest = max_i64(merger->latest[0], clock->start_ticks);
    merger->latest[0] = clock_ticks_at(clock, clock_seconds(clock, latest) + silence);
}

bool session_merger_stop_sampler(struct session_merger *merger, bool has_process_ended)
{
    merger->journal->stop_time = merger->latest[0];
    if (!merger->sampler)
        return true;
    bool ok = kernel_sampler_stop(merger->sampler, has_process_ended);
    merger->latest[0] = max_i64(merger->latest[0], kernel_sampler_time(merger->sampler));
    merger->death_time = has_process_ended ? kernel_sampler_time(merger->sampler) : 0;
    return ok;
}

bool session_merger_write_all(struct session_merger *merger)
{
    merger->is_holding = false;
    merger->latest[0] = max_i64(merger->latest[0], merger->clocks.last_event_time);
    return round_folder_flush(&merger->rounds, merger->journal) && look_for_threads(merger, true) &&
           write_and_flush(merger, INT64_MAX);
}

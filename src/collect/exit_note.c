#include "collect/exit_note.h"

#include "decode/clr_events.h"
#include "decode/recorded_exit.h"
#include "event/origin.h"

const struct exit_cause *exit_note_cause(const struct recorder *recorder)
{
    const struct death_watch *death = &recorder->target.death;
    return death->has_concluded && recorder->stop_cause >= STOP_TARGET_EXITED ? &death->cause : NULL;
}

bool exit_note_write(struct recorder *recorder)
{
    static const struct event_type type = {
        .provider = PROVIDER_JITSTACK, .id = JITSTACK_EXIT, .provider_name = "Jitstack", .name = "Exit"};
    struct session_merger *merger = &recorder->merger;
    const struct exit_cause *cause = exit_note_cause(recorder);
    if (!cause || !merger->journal->writer)
        return true;
    struct buffer payload = {0};
    encode_recorded_exit(cause, &recorder->converter, &payload);
    static const struct event_origin origin = {.capture_thread = ADDED_RECORD_TID};
    const struct trace_header *header = &merger->sessions[0].reader->header;
    int64_t time = max_i64(merger->latest[0], header->clock.start_ticks);
    struct event event = {.type = &type,
                          .time = time,
                          .file_time = time,
                          .tid = NO_TID,
                          .pid = header->pid,
                          .pointer_size = header->pointer_size,
                          .payload = buffer_bytes(&payload),
                          .origin = &origin};
    bool ok = !payload.failed && journal_write(merger->journal, &event) && journal_flush(merger->journal);
    buffer_deinit(&payload);
    return ok;
}

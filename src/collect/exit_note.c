#include "collect/exit_note.h"

#include "collect/run_notes.h"
#include "decode/recorded_exit.h"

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
    struct event event =
        note_event(&type, &merger->sessions[0].reader->header, merger->latest[0], buffer_bytes(&payload));
    bool ok = !payload.failed && journal_write(merger->journal, &event) && journal_flush(merger->journal);
    buffer_deinit(&payload);
    return ok;
}

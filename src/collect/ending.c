#include "collect/ending.h"

#include "collect/final_names.h"
#include "collect/run_notes.h"

static bool write_how_it_ended(struct recorder *recorder)
{
    static const enum recorded_cause causes[] = {[STOP_ASKED] = RECORDED_ASKED,
                                                 [STOP_DURATION] = RECORDED_DURATION,
                                                 [STOP_EVENT] = RECORDED_EVENT,
                                                 [STOP_OUTPUT_FAILED] = RECORDED_OUTPUT_FAILED,
                                                 [STOP_ERROR] = RECORDED_ERROR,
                                                 [STOP_TARGET_EXITED] = RECORDED_TARGET_EXITED,
                                                 [STOP_TARGET_DIED] = RECORDED_TARGET_DIED};
    struct journal *journal = recorder->merger.journal;
    struct child *child = &recorder->target.launch.child;
    /* A runtime's streams end a moment before its process does. */
    bool is_ending = recorder->stop_cause >= STOP_TARGET_EXITED || recorder->target.launch.asked_at > 0;
    bool has_status = child->pid != 0 && child_await(child, is_ending ? EXIT_STATUS_SECONDS : 0);
    struct recorded_ending ending = {.cause = causes[recorder->stop_cause],
                                     .was_abandoned = recorder->is_abandoned,
                                     .is_cut_short = journal->failure != 0,
                                     .exit_status = has_status ? child->status : -1,
                                     .signal = (uint32_t)child->signal,
                                     .is_of_kernel = recorder->target.endpoint.stand_in != NULL};
    return !journal_is_writable(journal) ||
           note_ending(journal->writer, &recorder->merger.sessions[0].reader->header,
                       recorder->merger.latest[0], &ending) ||
           !journal_is_writable(journal);
}

static bool append_names(struct recorder *recorder, struct collect_status *status, struct error *error)
{
    struct journal *journal = recorder->merger.journal;
    struct source *file = journal_read_back(journal, error);
    struct final_names names = {.file = file,
                                .tally = &journal->names,
                                .end = recorder->merger.latest[0],
                                .writer = journal->writer,
                                .output = &journal->output,
                                .held_files = &recorder->merger.held_files};
    bool ok = file && final_names_append(&names, error);
    status->frames = names.frames;
    status->named_frames = names.named_frames;
    return ok;
}

bool ending_write(struct recorder *recorder, struct collect_status *status, struct error *error)
{
    return journal_keep_window(recorder->merger.journal) && write_how_it_ended(recorder) &&
           append_names(recorder, status, error);
}

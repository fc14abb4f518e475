/* Saves the window of a running recording as a finished trace. The work is done on another thread, from what
 * is already on the disk, so the recording goes on and loses nothing. */
#ifndef JITSTACK_COLLECT_WINDOW_SAVE_H
#define JITSTACK_COLLECT_WINDOW_SAVE_H

#include "collect/journal.h"
#include "decode/recorded_run.h"

struct window_save;

/* The copy ends with the last event that the journal was given, whose time is `journal->latest`; events wait
 * about 0.5 s in the merger before that. It starts `--keep-last` earlier, or with the journal's file. The
 * journal must have begun, and must not be a stream.
 *
 * The file appears whole or not at all, and replaces a trace only if the guard says so. `cause` goes into its
 * Jitstack:Ending, and before that comes the note, if there is one: its payload is copied, and its type must
 * last. NULL on failure. */
struct window_save *window_save_start(struct journal *journal, const char *path, struct output_guard guard,
                                      enum recorded_cause cause, const struct event *note,
                                      struct error *error);
bool window_save_is_done(const struct window_save *save);
/* Waits for it if it is not done, and frees it. */
bool window_save_finish(struct window_save *save, struct error *error);

#endif

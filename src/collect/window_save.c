#include "collect/window_save.h"

#include "collect/final_names.h"
#include "collect/run_notes.h"
#include "collect/window_copy.h"
#include "os/background.h"

struct window_save {
    struct output output;
    struct window_copy copy;
    struct window_cut cut;
    enum recorded_cause cause;
    const struct event_type *note_type; /* or NULL */
    struct buffer note;
    struct background *work;
    struct error error;
    bool is_saved;
};

static bool write_ending(struct window_save *save)
{
    struct window_copy *copy = &save->copy;
    struct event note = note_event(save->note_type, &copy->header, copy->latest, buffer_bytes(&save->note));
    return last_states_write_closing(&copy->states, copy->latest, copy->writer) &&
           (!note.type || copy->writer->write(copy->writer, &note)) &&
           note_ending(copy->writer, &copy->header, copy->latest,
                       &(struct recorded_ending){.cause = save->cause, .exit_status = -1}) &&
           copy->writer->flush(copy->writer);
}

static bool write_final_names(struct window_save *save)
{
    struct window_copy *copy = &save->copy;
    struct final_names names = {.file = output_read_back(&save->output, UINT64_MAX, &save->error),
                                .tally = &copy->names,
                                .end = copy->latest,
                                .writer = copy->writer,
                                .output = &save->output};
    return names.file && final_names_append(&names, &save->error);
}

static void save_window(void *context)
{
    struct window_save *save = context;
    struct window_copy *copy = &save->copy;
    save->is_saved = window_copy_write(copy, save->cut, &save->error) && write_ending(save) &&
                     write_final_names(save) && copy->writer->finish(copy->writer) &&
                     output_commit(&save->output, &save->error);
    if (save->is_saved)
        output_sync_folder(&save->output);
    else
        output_explain(&save->output, &save->error);
}

struct window_save *window_save_start(struct journal *journal, const char *path, struct output_guard guard,
                                      enum recorded_cause cause, const struct event *note,
                                      struct error *error)
{
    struct window_save *save = calloc(1, sizeof *save);
    if (!save)
        return NULL;
    save->cause = cause;
    save->copy = (struct window_copy){.output = &save->output, .follows_threads = true};
    if (note) {
        save->note_type = note->type;
        buffer_append(&save->note, note->payload.data, note->payload.size);
    }
    if (output_open(&save->output, path, guard, error) && !save->note.failed &&
        (save->copy.file = journal_read_back(journal, error)) != NULL) {
        struct file_status recorded;
        if (file_get_status(journal->output.descriptor, &recorded))
            file_limit_access(save->output.descriptor, recorded.access);
        save->cut.time = journal_window_start(journal);
        save->work = background_start(save_window, save);
    }
    if (save->work)
        return save;
    window_save_finish(save, &(struct error){0});
    return NULL;
}

bool window_save_is_done(const struct window_save *save)
{
    return background_is_done(save->work);
}

bool window_save_finish(struct window_save *save, struct error *error)
{
    background_finish(save->work);
    bool is_saved = save->is_saved;
    if (!is_saved)
        *error = save->error;
    window_copy_deinit(&save->copy);
    output_close(&save->output);
    buffer_deinit(&save->note);
    free(save);
    return is_saved;
}

/* Several files read as one, on one clock, as often as needed. */
#ifndef JITSTACK_EVENT_RECORDING_H
#define JITSTACK_EVENT_RECORDING_H

#include "base/vector.h"
#include "event/reader.h"

struct recording_file {
    const struct source *source;
    const char *name;
    reader_open_function *open;
    struct trace_header header;
    /* The id that its process had. The header has another if that id is taken by a process of another file.
     */
    uint32_t own_pid;
    struct file_health health; /* known after the first whole pass */
    bool inherits_gaps;        /* likewise */
    int64_t last_time;         /* likewise; of its latest event */
    struct sample_tally tally; /* of the last whole pass */
    /* Likewise, and only if there are several files: each provider's events, on the recording's clock. */
    struct sample_tally by_provider[PROVIDER_COUNT];
};

/* Whether both were copied from one trace, whose start a rewritten file keeps. */
static inline bool recording_files_share_start(const struct recording_file *a, const struct recording_file *b)
{
    return a->header.container == b->header.container &&
           a->header.clock.start_ticks == b->header.clock.start_ticks &&
           a->header.clock.start_filetime == b->header.clock.start_filetime;
}

bool recording_files_share_bundle(const struct recording_file *a, const struct recording_file *b);

/* Whether events can be missing from between those that it has. An ETL that stops early lacks the buffers
 * that some processors were still filling. */
static inline bool recording_file_has_gaps(const struct recording_file *file)
{
    return file->inherits_gaps || health_has_losses(&file->health) || file->health.has_wrapped ||
           (file->header.container == CONTAINER_ETL && file->health.ending != ENDING_CLOSED);
}

/* Is told how far a pass has come, and returns false to cancel it. */
struct pass_watcher {
    bool (*report)(void *context, uint64_t done, uint64_t total, bool is_finished);
    void *context;
};

/* Returns false to fail the pass. */
typedef bool event_visitor(void *context, const struct event *event);

struct recording;

/* Takes over each pass, to show the visitor less than recording_read_unscreened gives. */
struct pass_screen {
    bool (*read)(void *self, struct recording *recording, struct read_options options, event_visitor *visit,
                 void *context, struct error *error);
    void *self;
};

struct recording {
    VECTOR(struct recording_file) files;
    struct trace_clock clock; /* starts with the earliest file */
    struct source *live;      /* the source of its one file, if that is read as it arrives */
    bool has_read_live;
    struct pass_watcher watcher; /* can be zeroed */
    struct pass_screen screen;   /* likewise */
    struct error *pass_error;    /* of the innermost pass under way, or NULL */
};

void recording_deinit(struct recording *recording);

/* Refuses a file whose header shows another boot than the files before it. */
bool recording_add(struct recording *recording, const struct source *source, const char *name,
                   reader_open_function *open, struct error *error);

/* Whether a file is not of one process. */
bool recording_has_file_of_machine(const struct recording *recording);
/* Whether each file is of one process, and they are not all of the same. */
bool recording_is_of_several_processes(const struct recording *recording);
/* Of the files of that process, or with NO_PID of all. NULL if there is none. */
const struct recording_file *recording_earliest_file(const struct recording *recording, uint32_t pid);

/* A time in ticks of one of the files, on the recording's clock. */
int64_t recording_time(const struct recording *recording, uint32_t file, int64_t file_time);

/* The time of the latest event. Known after the first whole pass. */
int64_t recording_end(const struct recording *recording);

/* Visits every event. ETL events come in time order. Unless the options ask for it, those of a nettrace are
 * ordered only within the thread that recorded them. A record other than a sample that several parts of one
 * ETL have is visited once. */
bool recording_read(struct recording *recording, struct read_options options, event_visitor *visit,
                    void *context, struct error *error);
bool recording_read_unscreened(struct recording *recording, struct read_options options, event_visitor *visit,
                               void *context, struct error *error);

/* Runs a pass that needs no file, with the errors and the progress of any other. */
bool recording_run_from_memory(struct recording *recording, bool (*run)(void *context), void *context,
                               struct error *error);

/* For a visitor that has put together more than MAX_STACK_FRAMES: fills the pass's error and returns false.
 */
bool recording_refuse_stack(const struct recording *recording, uint32_t file);

#endif

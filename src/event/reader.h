/* What every container's reader offers. Damage is no failure: a reader notes it and gives what it can. */
#ifndef JITSTACK_EVENT_READER_H
#define JITSTACK_EVENT_READER_H

#include "base/error.h"
#include "event/clock.h"
#include "event/event.h"

enum container {
    CONTAINER_ETL,
    CONTAINER_NETTRACE,
    CONTAINER_NETPERF,
    CONTAINER_PERF, /* perf.data */
};

static inline bool is_eventpipe(enum container container)
{
    return container == CONTAINER_NETTRACE || container == CONTAINER_NETPERF;
}

struct trace_header {
    enum container container;
    uint32_t version; /* of the nettrace or netperf format */
    struct trace_clock clock;
    int64_t boot_filetime; /* 0 if not recorded */
    uint32_t pointer_size;
    uint32_t processor_count;
    uint32_t pid; /* NO_PID if the file is not of one process */
    bool is_compressed;
    bool is_relogged;
    uint32_t os_build;           /* Windows; 0 if not recorded */
    uint64_t sample_interval_ns; /* as announced; 0 if not recorded */
};

enum ending {
    ENDING_CLOSED,
    ENDING_NOT_CLOSED, /* it stops between two blocks or buffers */
    ENDING_CUT,        /* it stops inside one */
    ENDING_ZEROS,
    ENDING_EXTRA_BYTES, /* something follows its end */
    ENDING_BAD_HEADER,  /* of a block, in a format that has no marks to find the next one by */
};

struct file_health {
    uint64_t events;
    uint64_t events_lost;
    uint64_t rundown_events_lost; /* the part of events_lost known to belong to a rundown */
    uint64_t buffers_lost;
    bool has_wrapped; /* a circular file overwrote its oldest events */
    enum ending ending;
    uint64_t ending_offset;
    uint64_t damaged_places; /* in mid-file, where bytes had to be skipped */
    uint64_t first_damage_offset;
};

enum read_status {
    READ_EVENT,
    READ_END,
    READ_FAILED,
    READ_WAIT, /* for a live source to grow */
};

/* What a reader was allowed to pass over: a nettrace's thread samples, or an ETL's idle ones. */
struct sample_tally {
    uint64_t count;
    int64_t earliest; /* these two in ticks of the file, if there are any */
    int64_t latest;
};

struct reader {
    enum read_status (*next)(struct reader *reader, struct error *error);
    void (*destroy)(struct reader *reader);
    struct event event;
    struct trace_header header;
    struct file_health health; /* final after READ_END */
    struct sample_tally tally;
    uint64_t bytes_read; /* roughly, for showing progress */
    uint64_t reported;   /* for the caller: how many events it had when it last showed progress */
    uint64_t position;   /* after READ_WAIT: the bytes before it are needed no more */
};

struct source;

struct read_options {
    uint32_t file;
    bool skip_stacks;             /* once it has given a stack, the reader may leave event.stack empty */
    bool tally_samples;           /* and leave out the samples that it adds to its tally */
    bool in_time_order;           /* an ETL is read so anyway */
    bool (*pause)(void *context); /* if set, recording_read calls it before it waits for a live source */
};

/* Reads the file's header. NULL on failure. */
typedef struct reader *reader_open_function(const struct source *source, struct read_options options,
                                            struct error *error);

static inline void tally_add(struct sample_tally *tally, int64_t time)
{
    *tally =
        (struct sample_tally){tally->count + 1, min_i64(tally->earliest, time), max_i64(tally->latest, time)};
}

static inline void health_note_damage(struct file_health *health, uint64_t offset)
{
    if (health->damaged_places++ == 0 || offset < health->first_damage_offset)
        health->first_damage_offset = offset;
}

static inline void health_note_ending(struct file_health *health, enum ending ending, uint64_t offset)
{
    health->ending = ending;
    health->ending_offset = offset;
}

static inline bool health_has_losses(const struct file_health *health)
{
    return health->events_lost > 0 || health->buffers_lost > 0 || health->damaged_places > 0;
}

#endif

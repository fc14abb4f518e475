/* Finds where the target has loaded its ReadyToRun images, which no event of the runtime tells. */
#ifndef JITSTACK_COLLECT_IMAGE_WATCH_H
#define JITSTACK_COLLECT_IMAGE_WATCH_H

#include "base/id_map.h"
#include "base/intern.h"
#include "base/text.h"
#include "event/event_queue.h"
#include "event/reader.h"
#include "image/bundle.h"
#include "os/mappings.h"

/* A zeroed one finds nothing. */
struct image_watch {
    uint32_t pid;
    uint32_t own_pid; /* in its own namespace */
    bool is_due;
    double rests_until;
    struct mappings mappings;
    struct intern seen;   /* mappings of code that need no second look */
    struct bundle bundle; /* without entries, unless the target is a single-file program */
    uint64_t bundle_inode;
    struct intern compressed_headers; /* the first bytes of its compressed DLLs */
    struct id_map entry_by_header;
    struct text_converter converter;
    struct event_type type;
};

bool image_watch_start(struct image_watch *watch, uint32_t pid, uint32_t own_pid, struct error *error);
void image_watch_deinit(struct image_watch *watch);
/* The load of a module calls for another look. */
void image_watch_notice(struct image_watch *watch, const struct event *event);
/* If a look is due, queues an event at that time for each image that is new. */
bool image_watch_look(struct image_watch *watch, const struct trace_header *header, int64_t time,
                      struct event_queue *queue);

#endif

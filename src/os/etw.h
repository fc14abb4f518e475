/* Listens to a real-time ETW session that something else has started. Only Windows has them. */
#ifndef JITSTACK_OS_ETW_H
#define JITSTACK_OS_ETW_H

#include "base/error.h"

enum {
    ETW_HEADER_SIZE = 80,
    ETW_MAX_ITEMS = 32, /* more than there are kinds */
};

struct etw_item {
    uint16_t kind;
    struct bytes data;
};

/* Windows gives every event this form, whatever header it had in its buffer. */
struct etw_event {
    const uint8_t *header; /* an EVENT_HEADER, with the time in the session's own ticks */
    uint32_t processor;
    const struct etw_item *items; /* extended data */
    size_t item_count;
    struct bytes payload;
};

struct etw_description {
    uint32_t clock_kind; /* as an ETL's header has it */
    int64_t frequency;
    int64_t ticks; /* these two are the same instant */
    int64_t filetime;
    int64_t boot_filetime;
    uint32_t os_version; /* major, and minor in the next byte */
    uint32_t os_build;
    uint32_t processor_count;
    uint32_t timer_resolution;
    uint32_t megahertz;
};

struct etw_progress {
    uint64_t events;
    uint64_t bytes;
    uint32_t events_lost; /* these two since the session began */
    uint32_t buffers_lost;
    bool has_ended; /* the session was stopped, or the visitor failed */
};

/* It is called on another thread, from etw_start until etw_stop. After false it is not called again. */
typedef bool etw_visitor(void *context, const struct etw_event *event);

/* NULL on failure. */
struct etw_session *etw_open(const char *name, struct etw_description *description, struct error *error);
bool etw_start(struct etw_session *session, etw_visitor *visit, void *context);
/* Adds keywords to those that the session has for a provider, waits until every process has acted on them,
 * and sets the provider back. `*is_late` is set if some process was not done in time. */
bool etw_enable_briefly(struct etw_session *session, const uint8_t provider[16], uint64_t keywords,
                        bool *is_late, struct error *error);
/* Asks Windows to deliver the events that it still holds. */
void etw_flush(struct etw_session *session);
/* Waits that long, or until it has ended. */
void etw_await(struct etw_session *session, int milliseconds, struct etw_progress *progress);
/* Leaves the session running. False if Windows had broken off the delivery. */
bool etw_stop(struct etw_session *session, struct error *error);
void etw_close(struct etw_session *session);

#endif

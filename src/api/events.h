/* Gives events their public form. */
#ifndef JITSTACK_API_EVENTS_H
#define JITSTACK_API_EVENTS_H

#include "api/api.h"
#include "export/event_writer.h"
#include "trace/event_listing.h"

struct event_converter {
    jst_event event; /* first, so that jst_event_get_json finds the rest */
    const struct listed_event *listed;
    struct event_writer writer;
    struct buffer json;
    VECTOR(jst_frame) frames; /* by their ids in the listing's table */
    VECTOR(const jst_frame *) path;
};

/* For a zeroed one. Call event_converter_deinit also after a failure. */
bool event_converter_init(struct event_converter *converter, const struct trace *trace, struct error *error);
void event_converter_deinit(struct event_converter *converter);
/* Sets the converter's event, which holds as long as the listed one. */
bool event_convert(struct event_converter *converter, const struct listed_event *listed);

#endif

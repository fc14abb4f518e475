/* Says why a recorder saved the window that a trace is. */
#ifndef JITSTACK_EXPORT_TRIGGER_TEXT_H
#define JITSTACK_EXPORT_TRIGGER_TEXT_H

#include "export/json.h"
#include "export/subject.h"

/* A line of the verdict, if it is such a trace. */
void write_trigger_line(struct buffer *out, struct subject subject);
/* The member `trigger`: an object or null. */
void write_trigger_json(struct json *json, struct subject subject);

#endif

/* The runtime's events about code, as a repair writes them. Their forms differ only in the header. */
#ifndef JITSTACK_REWRITE_CLR_ENCODING_H
#define JITSTACK_REWRITE_CLR_ENCODING_H

#include "base/text.h"
#include "decode/clr_events.h"

enum record_form {
    FORM_START, /* of a start rundown */
    FORM_END,
    FORM_UNLOAD,
};

enum record_subject {
    RECORD_METHOD,
    RECORD_IL_MAP,
    RECORD_MODULE,
};

struct event_type clr_record_type(enum record_subject subject, enum record_form form, uint32_t version);
/* The end rundown's counterpart of an unload event. */
struct event_type clr_end_form_of(const struct event_type *unload);
/* Returns the version of the layout. */
uint32_t clr_encode_method(struct buffer *out, const struct clr_event *method);
uint32_t clr_encode_empty_il_map(struct buffer *out, const struct clr_event *method);
/* For a module of which only the name is known. */
uint32_t clr_encode_module(struct buffer *out, struct text_converter *converter, uint64_t id,
                           const char *name);
/* Splits "Type.Method(arguments)" into a method event's three names. */
void clr_encode_names(struct buffer *out, struct text_converter *converter, const char *text);

#endif

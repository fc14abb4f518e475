/* Why frames have no name, in words. */
#ifndef JITSTACK_EXPORT_CAUSES_H
#define JITSTACK_EXPORT_CAUSES_H

#include "model/overview.h"
#include "model/profile.h"

/* The cause as a JSON value, in a few words, and with what to do about it. */
const char *cause_key(enum cause cause);
const char *cause_text(enum cause cause);
const char *cause_advice(enum cause cause, const struct overview *overview);

/* The one to tell first. It can have no frames. */
enum cause main_cause_of(const struct frame_counts *frames, const struct overview *overview);

const char *grade_key(enum grade grade);

#endif

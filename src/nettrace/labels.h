/* The label lists of format 6, which say more about single events. */
#ifndef JITSTACK_NETTRACE_LABELS_H
#define JITSTACK_NETTRACE_LABELS_H

#include "event/event.h"
#include "event/origin.h"

/* Fails the cursor at a label of an unknown kind, whose size is unknown too. */
struct bytes read_label_list(struct cursor *in);

/* Gives the type the version, opcode, level and keywords that the list states. */
void apply_labels(struct bytes list, struct event_type *type);

/* Gives the origin the activity ids that the list states, or zeros. */
void read_activity_labels(struct bytes list, struct event_origin *origin);

#endif

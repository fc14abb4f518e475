/* The kinds of event that a file has defined so far. */
#ifndef JITSTACK_NETTRACE_METADATA_H
#define JITSTACK_NETTRACE_METADATA_H

#include "base/arena.h"
#include "base/id_map.h"
#include "base/intern.h"
#include "base/text.h"
#include "base/vector.h"
#include "event/event.h"

enum {
    SMALL_METADATA_IDS = 256
};

struct metadata_table {
    const struct event_type *by_small_id[SMALL_METADATA_IDS]; /* runtimes count from 1 */
    struct id_map by_id;                                      /* the others */
    VECTOR(const struct event_type *) types;
    struct intern variant_ids; /* what events change in their types */
    VECTOR(const struct event_type *) variants;
    struct arena storage;
    struct text_converter converter;
    struct buffer text;
};

bool metadata_table_init(struct metadata_table *table, struct error *error);
void metadata_table_deinit(struct metadata_table *table);

/* Adds one record of the given format version. Sets `*is_damaged` if it makes no sense. */
bool metadata_table_add(struct metadata_table *table, uint32_t version, struct bytes record,
                        bool *is_damaged);

/* NULL if the id is not defined. A type lives as long as the table. */
const struct event_type *metadata_table_find(const struct metadata_table *table, uint32_t id);

/* In format 6 an event's labels override parts of its defined type, and its payload shows a version that is
 * stated nowhere. Gives the type with those changes, or NULL when out of memory. */
const struct event_type *metadata_table_refine(struct metadata_table *table, const struct event *event,
                                               struct bytes labels);

void metadata_table_forget_ids(struct metadata_table *table);

#endif

/* Parts of one ETL overlap: each has the machine's records, and a context switch or a disk transfer can be
 * needed by two. This finds the copies, so that a reader of all parts gets each record once. */
#ifndef JITSTACK_EVENT_SHARED_RECORDS_H
#define JITSTACK_EVENT_SHARED_RECORDS_H

#include "base/id_map.h"
#include "event/recording.h"

struct shared_records {
    uint32_t *group_by_file; /* the first file with the same start; NO_ID if no other has it */
    int64_t time;
    VECTOR(uint64_t) hashes; /* of the records of that time */
    struct id_map file_by_hash;
};

/* Call shared_records_deinit also after a failure. */
bool shared_records_init(struct shared_records *shared, const struct recording *recording);
void shared_records_deinit(struct shared_records *shared);

/* Takes the events in time order, and says whether another file gave this one already. */
bool shared_records_add(struct shared_records *shared, const struct event *event, bool *is_repeat);

#endif

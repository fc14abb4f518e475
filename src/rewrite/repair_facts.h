/* What a repair must know beyond the code map, from one pass over the trace: which code the stacks use, which
 * of it PerfView names already, and what an earlier repair added. */
#ifndef JITSTACK_REWRITE_REPAIR_FACTS_H
#define JITSTACK_REWRITE_REPAIR_FACTS_H

#include "rewrite/ambiguous_addresses.h"
#include "rewrite/usage.h"

/* A payload that a repair copies: a module's, or a method's IL map. */
struct kept_payload {
    uint32_t bytes; /* an index into repair_facts.payloads; NO_ID if there is none */
    uint32_t version;
};

/* How many frames of samples have a method's name, only a module's, or neither. */
struct naming {
    uint64_t named;
    uint64_t module_only;
    uint64_t unknown;
};

/* The named frames that samples have in one body of code. */
struct body_use {
    struct naming unnamed; /* what they count as without their name */
    int64_t last_time;
};

struct repair_facts {
    struct usage usage;
    struct intern payloads;
    struct kept_payload *payload_by_order; /* for each CLR record of the evidence, by its `order` */
    struct id_map mapped_methods;          /* the ids of the methods that have an IL map */
    uint64_t key_references;               /* to cached stacks that the trace defines */
    uint64_t key_definitions;              /* of cached stacks */
    struct naming before;                  /* as PerfView would; see docs/internals/rewriting.md */
    struct naming native;                  /* the part of `after` that is in Linux's libraries */
    struct naming after;                   /* as the repaired trace names them */
    struct ambiguous_addresses ambiguous;
    VECTOR(struct body_use) body_uses; /* of the bodies that the trace itself describes */

    /* The records that an earlier repair added. */
    uint64_t added_digest;               /* the sum of their record_digest */
    struct id_map last_added_by_process; /* an index into added_times */
    VECTOR(int64_t) added_times;         /* of each process's last one */

    /* For each body of code: PerfView names a frame in it only if the stack is complete by this time. */
    int64_t *perfview_names_until;
    uint32_t records_seen; /* CLR records, so far in the pass */
};

/* Call repair_facts_deinit also after a failure. */
bool repair_facts_read(struct repair_facts *facts, struct stack_source *source, struct error *error);
void repair_facts_deinit(struct repair_facts *facts);
/* PerfView applies a method's load event to the addresses of any time, and an end rundown or unload event
 * only to those that it has seen by then. */
int64_t perfview_applies_until(const struct clr_record *method);
/* A hash. Two sets of records are taken as equal, whatever their order, if its sums over them are. */
uint64_t record_digest(uint32_t pid, struct bytes payload);
/* The time of the last record that an earlier repair added to the process, or INT64_MIN. */
int64_t repair_facts_last_added(const struct repair_facts *facts, uint32_t process);

#endif

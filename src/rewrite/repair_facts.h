/* What a repair is planned from, found by one pass over the trace. */
#ifndef JITSTACK_REWRITE_REPAIR_FACTS_H
#define JITSTACK_REWRITE_REPAIR_FACTS_H

#include "rewrite/usage.h"

/* A payload that a repair copies: a module's, or a method's IL map. */
struct kept_payload {
    uint32_t bytes; /* in facts.payloads; NO_ID if there is none */
    uint32_t version;
};

/* The frames of samples. */
struct naming {
    uint64_t named;
    uint64_t module_only;
    uint64_t unknown;
};

struct repair_facts {
    struct usage usage;
    struct intern payloads;
    struct kept_payload *payload_by_order; /* of each of the evidence's records */
    struct id_map mapped_methods;          /* the ids that some IL map has */
    uint64_t key_references;
    uint64_t key_definitions;
    struct naming before; /* as PerfView would name them, by the rules in docs/repair.md */
    struct naming after;

    /* The records that an earlier repair added. */
    uint64_t added_digest;
    struct id_map last_added_by_process; /* into added_times */
    VECTOR(int64_t) added_times;

    int64_t *bound_until; /* for each body: PerfView names its frames if it reads them by this time */
    uint32_t records_seen;
};

/* Call repair_facts_deinit also after a failure. */
bool repair_facts_read(struct repair_facts *facts, struct stack_source *source, struct error *error);
void repair_facts_deinit(struct repair_facts *facts);
/* Summed over records, it tells whether two sets of them are equal. */
uint64_t record_digest(uint32_t pid, struct bytes payload);
/* INT64_MIN if the process has no added record. */
int64_t repair_facts_last_added(const struct repair_facts *facts, uint32_t process);

#endif

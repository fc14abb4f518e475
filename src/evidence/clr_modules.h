/* Finds the module that a method names by id. Ids are addresses, and are reused after a collectible unload.
 */
#ifndef JITSTACK_EVIDENCE_CLR_MODULES_H
#define JITSTACK_EVIDENCE_CLR_MODULES_H

#include "evidence/clr_unloads.h"

struct module_record {
    const struct clr_record *record;
    int64_t unload_time; /* of the next real unload of this id, or INT64_MAX */
};

struct clr_modules {
    VECTOR(struct module_record) records; /* by id, then by time */
};

/* Call clr_modules_deinit also after a failure. */
bool clr_modules_init(struct clr_modules *modules, struct clr_records records);
void clr_modules_deinit(struct clr_modules *modules);

/* The module that had the id at that time, or NULL if no record has the id. */
const struct module_record *clr_modules_find(const struct clr_modules *modules, uint64_t id, int64_t time);

/* Adds the process's distinct modules to the timeline, and points their records at those. */
bool clr_modules_list(const struct evidence *evidence, struct clr_records records);

#endif

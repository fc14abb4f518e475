/* Tells real unloads from false ones.
 *
 * When asked to capture its state, and again at exit, the runtime lists all its code as Unload events. Only
 * dynamic methods and collectible assemblies can really go, and a listing includes those too. So an unload is
 * false if its subject cannot be freed, or if it comes in one burst with such an unload. In doubt an unload
 * counts as false, which costs little: the next owner's load ends the code all the same. */
#ifndef JITSTACK_EVIDENCE_CLR_UNLOADS_H
#define JITSTACK_EVIDENCE_CLR_UNLOADS_H

#include "evidence/evidence.h"

/* The records of one process, in time order. */
struct clr_records {
    struct clr_record *items;
    size_t count;
};

/* Sets ASSEMBLY_COLLECTIBLE in the flags of each module, and METHOD_COLLECTIBLE in those of each method, that
 * can be freed with its assembly. Then turns each false unload into CLAIM_ALIVE. */
bool clr_classify_unloads(struct clr_records records, int64_t ticks_per_second);

/* No runtime uses this bit of a method's flags. */
enum {
    METHOD_COLLECTIBLE = 0x00400000
};

#endif

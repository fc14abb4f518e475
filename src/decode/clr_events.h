/* The .NET runtime's events about code. One id means different things in its two providers. */
#ifndef JITSTACK_DECODE_CLR_EVENTS_H
#define JITSTACK_DECODE_CLR_EVENTS_H

#include "event/event.h"
#include "model/claim_map.h"

enum {
    CLR_STACK_WALK = 82,
    CLR_RUNDOWN_STACK_WALK = 0,
    CLR_PRIVATE_STACK_WALK = 151,
    CLR_MODULE_LOAD = 152,
    CLR_RUNTIME_INFORMATION = 187,
};

enum {
    METHOD_START_OFFSET = 16 /* in the payload */
};

enum {
    METHOD_DYNAMIC = 0x1,
    METHOD_GENERIC = 0x2,
    METHOD_JITTED = 0x8,
    METHOD_HELPER = 0x10,
    METHOD_FROM_OUTSIDE = 0x00200000, /* set by a repair; no runtime uses this bit */
    ASSEMBLY_COLLECTIBLE = 0x8,
};

/* A repair writes its records on this thread, which no system has. Those that only restate the trace are no
 * evidence, so a repaired trace reads as it did before. */
#define ADDED_RECORD_TID 0x6a697473
/* A repair adds this to the start of a method that other tools must not find. No code has such an address. */
#define HIDDEN_ADDRESS_BIT ((uint64_t)1 << 62)
#define MADE_UP_MODULE_IDS ((uint64_t)ADDED_RECORD_TID << 32)

enum clr_subject {
    CLR_METHOD,
    CLR_ENTRY,          /* the first use of a precompiled method */
    CLR_OUTSIDE_METHOD, /* a repair took it from another source than the trace */
    CLR_MODULE,
    CLR_ASSEMBLY,
    CLR_DOMAIN,
    CLR_RUNDOWN_BEGIN,
    CLR_RUNDOWN_END,
};

struct clr_pdb {
    struct bytes guid; /* empty if the event is too old to have one */
    uint32_t age;
    struct bytes path;
};

struct clr_event {
    enum clr_subject subject;
    enum claim_kind kind; /* as the event has it; an unload may yet turn out to be false */
    uint64_t id;
    uint64_t parent_id; /* a method's module, or a module's assembly */
    uint64_t start;
    uint64_t code_version;
    uint32_t size;
    uint32_t flags;
    uint32_t token;
    uint16_t instance;  /* of the runtime in its process */
    bool is_hidden;     /* the event has HIDDEN_ADDRESS_BIT, which `start` has not */
    bool is_opening;    /* a load, or part of a start rundown */
    struct bytes names; /* a method's type, name and signature with their NULs; empty if not verbose */
    struct bytes path;  /* of a module; UTF-16 like the names */
    struct clr_pdb il_pdb;
    struct clr_pdb native_pdb;
    bool is_own_native_image; /* the module has a native PDB, but no separate native file */
};

/* False for any other event, and for a short one. */
bool decode_clr_event(const struct event *event, struct clr_event *decoded);

/* The same, but false too for a record that a repair only restated. */
bool decode_clr_evidence(const struct event *event, struct clr_event *decoded);
/* False unless it is a whole ClrStackWalk event. */
bool decode_clr_stack(const struct event *event, struct raw_stack *stack);

/* The UTF-16 command line from an event in which the runtime describes its process; otherwise empty. */
struct bytes decode_command_line(const struct event *event);

/* In UTF-16. Both are empty before .NET 5. */
struct clr_platform {
    struct bytes os;
    struct bytes architecture;
};

/* From EventPipe's description of the process. */
bool decode_clr_platform(const struct event *event, struct clr_platform *platform);
/* From the runtime's description of itself. 0 for any other event, and before .NET 5. */
uint32_t decode_clr_major_version(const struct event *event);
/* UTF-16: the file that holds the runtime. Empty for any other event. */
struct bytes decode_clr_runtime_path(const struct event *event);

static inline bool is_added_record(const struct event *event)
{
    return event->tid == ADDED_RECORD_TID &&
           (event->type->provider == PROVIDER_CLR || event->type->provider == PROVIDER_CLR_RUNDOWN);
}

static inline bool is_made_up_module(uint64_t id)
{
    return id >> 32 == ADDED_RECORD_TID;
}

static inline bool is_il_map(const struct event_type *type)
{
    return type->provider == PROVIDER_CLR
               ? type->id == 190
               : type->provider == PROVIDER_CLR_RUNDOWN && (type->id == 149 || type->id == 150);
}

static inline bool is_clr_provider(enum provider provider)
{
    return provider == PROVIDER_CLR || provider == PROVIDER_CLR_RUNDOWN || provider == PROVIDER_CLR_PRIVATE;
}

static inline bool is_clr_stack(const struct event_type *type)
{
    return (type->provider == PROVIDER_CLR && type->id == CLR_STACK_WALK) ||
           (type->provider == PROVIDER_CLR_RUNDOWN && type->id == CLR_RUNDOWN_STACK_WALK) ||
           (type->provider == PROVIDER_CLR_PRIVATE && type->id == CLR_PRIVATE_STACK_WALK);
}

#endif

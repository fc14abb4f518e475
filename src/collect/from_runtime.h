/* Records a .NET runtime through its diagnostics port, from finding it to closing the output. */
#ifndef JITSTACK_COLLECT_FROM_RUNTIME_H
#define JITSTACK_COLLECT_FROM_RUNTIME_H

#include "collect/arrival.h"
#include "collect/collection.h"
#include "collect/plan.h"
#include "collect/process_saves.h"

/* What a command needs in its environment for its inlined methods to be recorded. */
#define INLINES_SETTING "DOTNET_RichDebugInfo=1"

struct runtime_options {
    struct target_choice target; /* its `io` follows from `shows_child_io` and the output */
    bool shows_child_io;
    bool keeps_suspended;
    struct collect_choice events;
    const char *stop_provider; /* these three are as for stop_rule_init */
    const char *stop_event;
    const char *stop_fields;
    struct trigger_choice rules;
    struct triggers *triggers;    /* or NULL, for a process of a tree */
    struct save_mailbox *mailbox; /* which has this instead */
    struct arrival *arrival;      /* to wait for the target's name, or NULL */
};

/* A NULL path names the file after the process. */
bool collect_from_runtime(struct collection *collection, const struct runtime_options *options,
                          const char *path, struct error *error);

#endif

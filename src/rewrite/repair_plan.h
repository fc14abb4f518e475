/* What a repair adds and changes. docs/internals/rewriting.md gives the rules and their reasons. */
#ifndef JITSTACK_REWRITE_REPAIR_PLAN_H
#define JITSTACK_REWRITE_REPAIR_PLAN_H

#include "rewrite/clr_encoding.h"
#include "rewrite/repair_facts.h"

/* A record that must be written after the events of time `ready` and before those of `deadline`. */
struct addition {
    int64_t ready;
    int64_t deadline;
    struct bytes payload;
    uint32_t order;
    uint32_t pid;
    uint32_t version;
    uint32_t pointer_size;
    enum record_subject subject;
    enum record_form form;
};

struct repair_summary {
    uint64_t start_methods;
    uint64_t end_methods; /* the next two included */
    uint64_t entry_methods;
    uint64_t outside_methods;
    uint64_t il_maps;
    uint64_t modules;
    uint64_t false_unloads;
    uint64_t real_unloads;
    uint64_t hidden_records;
    uint64_t restored_records;
    uint64_t guessed_frames;  /* ambiguous ones that `before` counts as named */
    uint64_t withheld_frames; /* named ones that `after` does not, as their records are hidden */
    uint64_t cached_stacks;
    uint64_t files;
    uint64_t closed_files;
    bool is_unchanged; /* then nothing is counted, and the output is a copy */
    struct naming before;
    struct naming after;
    struct naming native; /* the part of `after` that is in Linux's libraries */
};

struct repair_plan {
    VECTOR(struct addition) additions; /* in order */
    int64_t end;                       /* of the recording */
    struct arena payloads;
    struct intern false_unloads;   /* their keys */
    struct intern flipped_records; /* the keys of those that are to be hidden, or hidden no more */
    struct repair_summary summary;
};

/* Call repair_plan_deinit also after a failure. */
bool repair_plan_make(struct repair_plan *plan, struct stack_source *source, struct error *error);
void repair_plan_deinit(struct repair_plan *plan);
/* Whether the event is a false unload that must become a rundown record. */
bool repair_plan_converts(const struct repair_plan *plan, const struct event *event);
/* Whether the event is a method record whose HIDDEN_ADDRESS_BIT must change. */
bool repair_plan_flips(const struct repair_plan *plan, const struct event *event);

#endif

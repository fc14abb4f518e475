/* The state that the parts of repair_plan_make share. */
#ifndef JITSTACK_REWRITE_PLANNER_H
#define JITSTACK_REWRITE_PLANNER_H

#include "model/frame_names.h"
#include "rewrite/repair_plan.h"

/* The instants between which additions belong. */
struct slot {
    int64_t ready;
    int64_t deadline;
};

struct process_plan {
    struct slot start;
    struct slot end;
    uint32_t pointer_size;
    uint16_t instance;
    bool moves_unloads;
    bool needs_start_modules;
    bool needs_end_modules;
};

struct planner {
    struct repair_plan *plan;
    const struct evidence *evidence;
    const struct timeline *timeline;
    struct repair_facts facts;
    struct process_plan *processes;
    bool is_etl;
    struct id_map late_named_bodies; /* those whose last sample an added record names */
    struct frame_namer namer;
    struct buffer payload;
    struct buffer text;
    struct buffer names;
    struct intern module_keys; /* (process, name) */
    VECTOR(uint64_t) module_ids;
};

/* Adds the record whose payload is in planner->payload, and empties that. */
bool planner_add(struct planner *planner, uint32_t process, struct slot slot, enum record_subject subject,
                 enum record_form form, uint32_t version);
bool planner_add_kept(struct planner *planner, uint32_t process, struct slot slot,
                      enum record_subject subject, enum record_form form, struct kept_payload kept);
/* Adds the start and end records that the code map's bodies lack. */
bool plan_methods(struct planner *planner);
/* Hides the records that reach ambiguous frames. Call it after plan_methods. */
bool plan_hiding(struct planner *planner);

#endif

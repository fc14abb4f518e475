#include "model/timeline.h"

/* An unnamed address this near to known precompiled code is taken to be in the same image. This only
 * chooses an explanation, never a name. */
static const uint64_t SAME_IMAGE_DISTANCE = (uint64_t)256 * 1024;

void timeline_deinit(struct timeline *timeline)
{
    intern_deinit(&timeline->strings);
    process_table_deinit(&timeline->processes);
    thread_table_deinit(&timeline->threads);
    vector_free(&timeline->images);
    vector_free(&timeline->modules);
    claim_map_deinit(&timeline->image_claims);
    code_map_deinit(&timeline->code);
}

uint32_t timeline_add_found_image(struct timeline *timeline, const struct image *image)
{
    return vector_push(&timeline->images, *image) ? (uint32_t)timeline->images.count - 1 : NO_ID;
}

uint32_t timeline_add_found_body(struct timeline *timeline, struct code_body body, struct bytes name)
{
    body.flags |= BODY_FROM_FILE;
    body.name = intern_add(&timeline->code.names, name.data, name.size);
    return body.name == NO_ID ? NO_ID : code_map_add_body(&timeline->code, &body);
}

const char *timeline_thread_name(const struct timeline *timeline, uint32_t process, uint64_t tid)
{
    if (process == NO_ID)
        return "";
    const struct process *owner = timeline_process(timeline, process);
    return timeline_string(timeline,
                           thread_table_find_name(&timeline->threads, owner->pid, tid, owner->owns_pid));
}

uint32_t timeline_find_image(const struct timeline *timeline, struct place place, int64_t time,
                             struct time_span *span)
{
    struct claim_match match = claim_map_find(&timeline->image_claims, place, time, span);
    if (!match.is_ever_claimed && place.address >= timeline->lowest_kernel_address) {
        place.space = process_table_find(&timeline->processes, 0, time); /* which lists the kernel's images */
        match = claim_map_find(&timeline->image_claims, place, time, span);
    }
    if (!match.before)
        return match.after ? match.after->owner : NO_ID;
    return match.after && match.after->owner != match.before->owner ? NO_ID : match.before->owner;
}

bool is_jit_memory(const struct timeline *timeline, const struct image *image)
{
    return image->is_mapping && strstr(timeline_string(timeline, image->path), "memfd:doublemapper");
}

static bool is_near_precompiled_code(const struct timeline *timeline, struct place place)
{
    const struct code_body *nearest = code_map_nearest(&timeline->code, place);
    return nearest && nearest->flags & BODY_PRECOMPILED &&
           max_u64(nearest->start, place.address) - min_u64(nearest->start, place.address) <
               SAME_IMAGE_DISTANCE;
}

static enum cause explain(const struct timeline *timeline, struct place place, int64_t time, bool was_method,
                          struct resolution *resolution)
{
    const struct process *process = timeline_process(timeline, place.space);
    if (resolution->grade == GRADE_AMBIGUOUS)
        return CAUSE_AMBIGUOUS;
    if (resolution->image != NO_ID && !is_jit_memory(timeline, &timeline->images.items[resolution->image]))
        return timeline->images.items[resolution->image].is_managed ? CAUSE_PRECOMPILED : CAUSE_NATIVE;
    if (!process->is_managed || place.address >= timeline->lowest_kernel_address)
        return CAUSE_OUTSIDE;
    if (process->rundown == RUNDOWN_CUT_SHORT)
        return CAUSE_RUNDOWN_CUT_SHORT;

    bool saw_every_load =
        process->has_method_loads && process->is_traced_from_start && resolution->body == NO_ID;
    if (process->rundown == RUNDOWN_NONE && !saw_every_load &&
        !(process->has_code_list && process->has_images))
        return CAUSE_NO_RUNDOWN;
    if (process->has_lost_events)
        return CAUSE_EVENTS_LOST;
    if (process->rundown == RUNDOWN_COMPLETE && !process->has_method_loads) {
        span_split(&resolution->span, process->last_rundown_time, time);
        if (time >= process->last_rundown_time)
            return CAUSE_NO_RUNDOWN;
    }
    /* Without image records the stacks hold only managed code, and what no JIT event covers was precompiled.
     */
    if (!process->has_images && !was_method &&
        ((process->has_method_loads && !process->has_precompiled_images) ||
         is_near_precompiled_code(timeline, place)))
        return CAUSE_PRECOMPILED;
    return CAUSE_OUTSIDE;
}

/* An event below the verbose level has a method's range but not its name. */
static struct code_match name_from_perf_map(const struct timeline *timeline, struct place place, int64_t time,
                                            struct code_match nameless, struct time_span *span)
{
    struct code_match line = code_map_find(&timeline->code, LAYER_PERF_MAP, place, time, span);
    return line.body != NO_ID && code_map_body(&timeline->code, line.body)->start ==
                                     code_map_body(&timeline->code, nameless.body)->start
               ? line
               : nameless;
}

/* Whether no other code can have had the address between the evidence and the time. */
static bool rules_out_reuse(const struct process *process, const struct code_match *match, int64_t time,
                            struct time_span *span)
{
    if (match->is_bracketed)
        return true;
    struct time_span seen = process->sees_reuse;
    span_split(span, seen.from, time);
    span_split(span, seen.until, time);
    return span_contains(seen, time) && span_contains(seen, match->evidence.from) &&
           span_contains(seen, match->evidence.until);
}

/* Whether the files' answer stands. */
static bool ask_finder(const struct timeline *timeline, struct place place, struct resolution *resolution)
{
    bool is_settled = false;
    resolution->has_failed = timeline->finder.find &&
                             !timeline->finder.find(timeline->finder.context, place, resolution, &is_settled);
    return is_settled || resolution->has_failed;
}

struct resolution timeline_resolve(const struct timeline *timeline, uint32_t process, uint64_t address,
                                   int64_t time)
{
    struct place place = {address, process};
    struct resolution resolution = {.body = NO_ID, .grade = GRADE_UNNAMED, .span = ALL_TIME};
    resolution.image = timeline_find_image(timeline, place, time, &resolution.span);

    /* A layer that knows the address at any time has the last word: a worse one could only guess. */
    struct code_match match = {0};
    for (int layer = 0; layer < LAYER_ENTRIES && !match.is_ever_claimed; layer++) {
        struct place asked = {address, layer == LAYER_SYMBOLS ? resolution.image : process};
        match = code_map_find(&timeline->code, (enum code_layer)layer, asked, time, &resolution.span);
    }
    if (match.body != NO_ID && code_map_body(&timeline->code, match.body)->name == NO_ID)
        match = name_from_perf_map(timeline, place, time, match, &resolution.span);
    const struct code_body *known = match.body == NO_ID ? NULL : code_map_body(&timeline->code, match.body);
    bool asks_finder =
        known ? known->name == NO_ID && known->flags & BODY_PRECOMPILED
              : !match.is_ever_claimed || (resolution.image != NO_ID && match.grade == GRADE_UNNAMED);
    if (asks_finder && ask_finder(timeline, place, &resolution))
        match = (struct code_match){.body = resolution.body, .grade = resolution.grade};
    else if (!match.is_ever_claimed)
        match = code_map_find(&timeline->code, LAYER_ENTRIES, place, time, &resolution.span);
    resolution.body = match.body;
    resolution.grade = match.grade;
    if (match.body != NO_ID) {
        const struct code_body *body = code_map_body(&timeline->code, match.body);
        if (body->name == NO_ID) {
            resolution.grade = GRADE_UNNAMED;
        } else if (body->flags & BODY_FREEABLE &&
                   !rules_out_reuse(timeline_process(timeline, process), &match, time, &resolution.span)) {
            /* The runtime gives an unloaded assembly's addresses out again only once it has no fresh ones. */
            resolution.grade = body->flags & BODY_DYNAMIC ? GRADE_AMBIGUOUS : GRADE_INFERRED;
            resolution.body = body->flags & BODY_DYNAMIC ? NO_ID : resolution.body;
        } else if (body->tier == TIER_PRECOMPILED && resolution.image != NO_ID &&
                   timeline->images.items[resolution.image].is_folded) {
            resolution.grade = GRADE_INFERRED;
        }
    }
    if (resolution.grade >= GRADE_AMBIGUOUS && resolution.cause == CAUSE_NONE)
        resolution.cause = explain(timeline, place, time, match.is_ever_claimed, &resolution);
    return resolution;
}

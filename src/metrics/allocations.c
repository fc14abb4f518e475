/* Bytes allocated, with the type as the leaf. */
#include "base/escape.h"
#include "decode/clr_costs.h"
#include "metrics/metric.h"

struct allocated_types {
    struct intern names;     /* in UTF-16 */
    VECTOR(uint32_t) frames; /* for each of those; NO_ID until a selected allocation has it */
    struct buffer text;
};

static bool is_in(const struct evidence *evidence)
{
    return evidence_has_runtime_event(evidence, CLR_ALLOCATION_TICK) ||
           evidence_has_runtime_event(evidence, CLR_ALLOCATION_SAMPLED);
}

static void describe(struct buffer *out, const struct profile *profile, const struct overview *overview)
{
    (void)overview;
    buffer_format(out, "%s bytes allocated, estimated from %s event%s", grouped(profile->weight).text,
                  grouped(profile->count).text, plural(profile->count));
}

/* The tag's id is that of the type. */
static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    const struct metric_run *run = self;
    struct allocated_types *types = run->state;
    struct clr_allocation allocation;
    /* Ticks and random samples each stand for all the bytes, so only the second are used where both exist. */
    if (!decode_clr_allocation(event, &allocation) ||
        (event->type->id == CLR_ALLOCATION_TICK &&
         id_map_get(&run->evidence->pids_sampling_allocations, event->pid) != NO_ID))
        return true;
    uint32_t type = intern_add(&types->names, allocation.type.data, allocation.type.size);
    *tag = (struct event_tag){allocation.bytes, type, true, true};
    return type != NO_ID && (type < types->frames.count || vector_push(&types->frames, NO_ID));
}

static uint32_t frame_of_type(struct metric_run *run, uint32_t type)
{
    struct allocated_types *types = run->state;
    uint32_t *frame = &types->frames.items[type];
    if (*frame != NO_ID)
        return *frame;
    struct bytes name = intern_bytes(&types->names, type);
    types->text.size = 0;
    if (name.size > 0)
        text_to_utf8(&run->evidence->converter, ENCODING_UTF16, name, &types->text);
    else
        buffer_text(&types->text, "[unknown type]");
    if (!types->text.failed)
        *frame = stack_table_label(run->profile->stacks, buffer_bytes(&types->text));
    return *frame;
}

static bool take(void *self, struct event_tag tag, const struct stacked_event *event)
{
    struct metric_run *run = self;
    struct profile_row row;
    if (!metric_make_row(run, event, &row))
        return false;
    if (row.count == 0)
        return true;
    uint32_t frame = frame_of_type(run, tag.id);
    row.weight = tag.amount;
    return frame != NO_ID && stack_tree_descend(&run->profile->stacks->tree, &row.node, frame) &&
           profile_add(run->profile, row, event->time);
}

static void deinit(void *state)
{
    struct allocated_types *types = state;
    intern_deinit(&types->names);
    vector_free(&types->frames);
    buffer_deinit(&types->text);
}

const struct metric allocations_metric = {
    .info = {.name = "allocations",
             .unit = UNIT_BYTES,
             .absence = "the trace has no allocation events (record Microsoft-Windows-DotNETRuntime:0x1:5)",
             .pprof_count = "samples",
             .pprof_type = "alloc_space",
             .describe = describe},
    .is_in = is_in,
    .consumer = {.needs = NEEDS_ALL_EVENTS, .see = see, .take = take},
    .state_size = sizeof(struct allocated_types),
    .deinit = deinit,
};

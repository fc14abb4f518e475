#include "export/chart_slack.h"

#include "export/sample_order.h"

enum {
    MAX_TIMES_THE_TRACE = 20,
    MAX_SIZE = 256 * 1024 * 1024, /* about what a viewer in a browser can load */
    /* Pauses may always add this share of a chart that is larger than those two even without them. */
    LEAST_SHARE = 20,
    FIRST_SLACK = 1000000,
};

struct sizing {
    struct subject subject;
    const struct chart_measures *measures;
    struct sample_order order;
    uint64_t *stack_sizes; /* by node: of the events that open and close its whole stack */
    uint64_t unpaused_size;
};

static uint64_t event_size(const struct chart_measures *measures, uint32_t name)
{
    return measures->event_size + measures->name_starts[name + 1] - measures->name_starts[name];
}

static void count_event(void *context, bool opens, struct chart_frame frame)
{
    (void)opens;
    struct sizing *sizing = context;
    sizing->unpaused_size += event_size(sizing->measures, frame.name);
}

static bool measure_stacks(struct sizing *sizing)
{
    const struct stack_table *stacks = sizing->subject.profile->stacks;
    sizing->stack_sizes = allocate_zeroed(stacks->tree.nodes.count, sizeof *sizing->stack_sizes);
    for (uint32_t node = 0; sizing->stack_sizes && node < stacks->tree.nodes.count; node++) {
        uint32_t parent = node_parent(stacks, node);
        uint32_t name = (uint32_t)min_u64(node_frame(stacks, node)->name, stacks->names.entries.count);
        sizing->stack_sizes[node] =
            2 * event_size(sizing->measures, name) + (parent == ROOT_NODE ? 0 : sizing->stack_sizes[parent]);
    }
    return sizing->stack_sizes != NULL;
}

/* At most. */
static uint64_t size_of_pauses(const struct sizing *sizing, uint64_t slack)
{
    const struct profile *profile = sizing->subject.profile;
    uint64_t size = 0;
    int64_t open_until = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = sizing->order.samples[i];
        bool is_first = i == sizing->order.starts[sample->thread];
        int64_t start = sample_start_of(sizing->subject, sample);
        bool pauses = !is_first && start > later_by(open_until, slack);
        uint32_t node = profile_recorded_stack(profile, &profile->rows.items[sample->row]);
        if (pauses)
            size += node == ROOT_NODE ? 2 * sizing->measures->event_size : sizing->stack_sizes[node];
        open_until =
            later_by(is_first || pauses ? start : open_until, drawn_length(sizing->measures, sample));
    }
    return size;
}

static uint64_t room_for_pauses(const struct sizing *sizing)
{
    const struct overview *overview = sizing->subject.overview;
    uint64_t size = 0;
    for (size_t i = 0; i < overview->files.count; i++)
        size += overview->files.items[i].size;
    size = min_u64(min_u64(size, MAX_SIZE) * MAX_TIMES_THE_TRACE, MAX_SIZE);
    return max_u64(size - min_u64(size, sizing->unpaused_size), sizing->unpaused_size / LEAST_SHARE);
}

bool chart_slack_choose(struct subject subject, const struct chart_measures *measures, struct output *output,
                        uint64_t *slack)
{
    struct sizing sizing = {.subject = subject, .measures = measures};
    struct flame_visitor counter = {.frame = count_event, .context = &sizing};
    bool ok = flame_chart_walk(subject.profile, output, &counter) && measure_stacks(&sizing) &&
              sample_order_init(&sizing.order, subject.profile);
    while (ok && *slack < INT64_MAX && size_of_pauses(&sizing, *slack) > room_for_pauses(&sizing))
        *slack = max_u64(2 * *slack, FIRST_SLACK);
    sample_order_deinit(&sizing.order);
    free(sizing.stack_sizes);
    return ok;
}

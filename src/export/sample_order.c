#include "export/sample_order.h"

typedef const struct profile_sample *sample_pointer;

static int compare_samples(const void *left, const void *right)
{
    sample_pointer a = *(const sample_pointer *)left;
    sample_pointer b = *(const sample_pointer *)right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a, b);
}

/* Most threads are in order already. */
static void sort_thread(sample_pointer *samples, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (samples[i - 1]->time > samples[i]->time) {
            sort_items((void *)samples, count, sizeof(sample_pointer), compare_samples);
            return;
        }
}

bool sample_order_init(struct sample_order *order, const struct profile *profile)
{
    order->samples = (sample_pointer *)allocate_zeroed(profile->samples.count, sizeof(sample_pointer));
    order->starts = allocate_zeroed(profile->stacks->threads.count + 1, sizeof *order->starts);
    if (!order->samples || !order->starts)
        return false;
    /* A counting sort: each entry becomes its thread's end, and then moves down to its start. */
    for (size_t i = 0; i < profile->samples.count; i++)
        order->starts[profile->samples.items[i].thread]++;
    for (size_t i = 0; i < profile->stacks->threads.count; i++)
        order->starts[i + 1] += order->starts[i];
    for (size_t i = profile->samples.count; i-- > 0;)
        order->samples[--order->starts[profile->samples.items[i].thread]] = &profile->samples.items[i];
    for (size_t i = 0; i < profile->stacks->threads.count; i++)
        sort_thread(order->samples + order->starts[i], order->starts[i + 1] - order->starts[i]);
    return true;
}

void sample_order_deinit(struct sample_order *order)
{
    free((void *)order->samples);
    free(order->starts);
}

#include "perf/cycle_rate.h"

enum {
    ENOUGH_SAMPLES = 20000
};

/* In cycles a nanosecond. A rate outside these tells of a pause, or of cycles counted on another processor.
 */
static const double LOWEST_RATE = 0.4;
static const double HIGHEST_RATE = 8;
static const double USUAL_RATE = 3;

void cycle_rate_deinit(struct cycle_rate *rate)
{
    id_map_deinit(&rate->index_by_thread);
    vector_free(&rate->last_times);
    vector_free(&rate->rates);
}

bool cycle_rate_has_enough(const struct cycle_rate *rate)
{
    return rate->samples >= ENOUGH_SAMPLES;
}

bool cycle_rate_add(struct cycle_rate *rate, const struct perf_record *sample)
{
    if (cycle_rate_has_enough(rate) || sample->tid == 0) /* every idle processor has that id */
        return true;
    rate->samples++;
    uint32_t index = id_map_get(&rate->index_by_thread, sample->tid);
    if (index == NO_ID)
        return id_map_put(&rate->index_by_thread, sample->tid, (uint32_t)rate->last_times.count) &&
               vector_push(&rate->last_times, sample->time);
    uint64_t last = rate->last_times.items[index];
    rate->last_times.items[index] = sample->time;
    double seen = sample->time > last ? (double)sample->sample.period / (double)(sample->time - last) : 0;
    return seen < LOWEST_RATE || seen > HIGHEST_RATE || vector_push(&rate->rates, seen);
}

static int compare_rates(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

double cycle_rate_per_ns(struct cycle_rate *rate)
{
    vector_sort(&rate->rates, compare_rates);
    return rate->rates.count > 0 ? rate->rates.items[rate->rates.count * 3 / 4] : USUAL_RATE;
}

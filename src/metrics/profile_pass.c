#include "metrics/profile_pass.h"

#include "metrics/awaits.h"
#include "metrics/markers.h"
#include "metrics/request_tracker.h"
#include "metrics/runtime_sums.h"
#include "metrics/stacked_kinds.h"
#include "model/state_slices.h"
#include "stacks/stack_pass.h"

struct profile_pass {
    struct row_maker rows;
    struct request_tracker requests;
    struct task_tracker tasks;
    struct await_collector awaits;
    struct marker_collector markers;
    struct kind_counter kinds;
    struct runtime_collector runtime;
    struct metric_run runs[MAX_CONSUMERS];
    size_t run_count;
    struct stack_consumer consumers[MAX_CONSUMERS];
    size_t consumer_count;
};

static const struct metric *metric_of(const struct profile *profile)
{
    return (const struct metric *)profile->metric;
}

static bool add_metric(struct profile_pass *pass, struct profile *profile, struct selector_list *selectors,
                       struct error *error)
{
    const struct metric *metric = metric_of(profile);
    struct evidence *evidence = pass->rows.source->evidence;
    profile->span = pass->rows.filter->span;
    profile->is_filtered = !filter_takes_all(pass->rows.filter);
    profile->is_of_chosen_events = metric->info.takes_selectors && selectors->selectors.count > 0;
    struct metric_run *run = &pass->runs[pass->run_count];
    *run = (struct metric_run){profile, &pass->rows, evidence, selectors,
                               allocate_zeroed(1, metric->state_size)};
    if (!run->state)
        return false;
    pass->run_count++;
    struct stack_consumer *consumer = &pass->consumers[pass->consumer_count++];
    *consumer = metric->consumer;
    consumer->self = run;
    bool ok = !metric->start || metric->start(run, consumer, error);
    consumer->faults = &profile->stack_faults;
    return ok;
}

static bool add_requests(struct profile_pass *pass, struct profile *profile, struct error *error)
{
    if (!profile->request_choice.by_route && profile->request_choice.text_count == 0)
        return true;
    pass->consumers[pass->consumer_count++] = request_tracker_consumer(&pass->requests);
    return request_tracker_init(&pass->requests, profile, &pass->rows, error);
}

static bool add_tasks(struct profile_pass *pass, struct profile *profiles, size_t count, struct error *error)
{
    const struct stack_source *source = pass->rows.source;
    pass->awaits = (struct await_collector){.clock = &source->recording->clock, .by_site = profiles};
    for (size_t i = 0; i < count; i++)
        if (profiles[i].metric == &awaits_metric.info)
            pass->awaits.by_row = &profiles[i];
    profiles->is_async = (profiles->is_async || pass->awaits.by_row) && source->evidence->has_task_events;
    if (!profiles->is_async)
        return true;
    pass->rows.joiner = (struct row_joiner){task_tracker_join, &pass->tasks};
    pass->consumers[pass->consumer_count++] = task_tracker_consumer(&pass->tasks);
    return task_tracker_init(&pass->tasks, &pass->rows, await_collector_sink(&pass->awaits), error);
}

static bool add_extras(struct profile_pass *pass, struct profile *profile, struct error *error)
{
    const struct row_maker *rows = &pass->rows;
    if (profile->keeps_order) {
        pass->consumers[pass->consumer_count++] = marker_consumer(&pass->markers);
        if (!marker_collector_init(&pass->markers, profile, rows->source->evidence, rows->filter, error))
            return false;
    }
    if (profile->keeps_order && profile->metric->is_of_thread_states &&
        !(profile->slices = allocate_zeroed(1, sizeof *profile->slices)))
        return false;
    if (profile->sums_up_runtime || profile->slices) {
        pass->consumers[pass->consumer_count++] = runtime_consumer(&pass->runtime);
        if (!runtime_collector_init(&pass->runtime, profile, &pass->rows))
            return false;
    }
    if (!profile->lists_kinds)
        return true;
    pass->consumers[pass->consumer_count++] = kind_consumer(&pass->kinds);
    return kind_counter_init(&pass->kinds, profile, rows->source, rows->filter, error);
}

bool fill_profiles(struct profile *profiles, size_t count, struct stack_source *source,
                   const struct filter *filter, struct selector_list *selectors, struct error *error)
{
    struct profile_pass pass = {0};
    bool ok = row_maker_init(&pass.rows, source, profiles->stacks, filter) &&
              add_requests(&pass, profiles, error) && add_tasks(&pass, profiles, count, error) &&
              add_extras(&pass, profiles, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_metric(&pass, &profiles[i], selectors, error);
    ok = ok && stack_pass_run(source, pass.consumers, pass.consumer_count, error);
    if (ok && profiles->slices)
        state_slices_seal(profiles->slices);
    for (struct metric_run *run = pass.runs; run < pass.runs + pass.run_count; run++) {
        if (metric_of(run->profile)->deinit)
            metric_of(run->profile)->deinit(run->state);
        free(run->state);
    }
    request_tracker_deinit(&pass.requests);
    task_tracker_deinit(&pass.tasks);
    await_collector_deinit(&pass.awaits);
    runtime_collector_deinit(&pass.runtime);
    kind_counter_deinit(&pass.kinds);
    marker_collector_deinit(&pass.markers);
    row_maker_deinit(&pass.rows);
    return ok;
}

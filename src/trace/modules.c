#include "trace/modules.h"

#include "symbols/module_usage.h"
#include "trace/opening.h"
#include "trace/profiles.h"

bool trace_list_modules(struct trace *trace, const struct filter_choice *filter, struct module_list *list,
                        struct error *error)
{
    struct filter known;
    struct selector_list all = {0};
    struct stack_table stacks = {.timeline = &trace->timeline};
    struct profile profiles[] = {{.stacks = &stacks, .metric = &events_metric.info},
                                 {.stacks = &stacks, .metric = &samples_metric.info}};
    bool ok = trace_need_timeline(trace, error) && trace_make_filter(trace, filter, &known, error) &&
              trace_fill_profiles(trace, profiles, COUNT_OF(profiles), &known, &all, error) &&
              list_used_modules(&trace->symbolizer, &profiles[0], &profiles[1], list);
    for (size_t i = 0; i < COUNT_OF(profiles); i++)
        profile_deinit(&profiles[i]);
    stack_table_deinit(&stacks);
    return ok;
}

#include "trace/profiles.h"

bool trace_fill_profiles(struct trace *trace, struct profile *profiles, size_t count,
                         const struct filter *filter, struct selector_list *selectors, struct error *error)
{
    struct stack_table empty_table = *profiles->stacks;
    struct profile empty[MAX_CONSUMERS];
    memcpy(empty, profiles, count * sizeof *profiles);
    while (!fill_profiles(profiles, count, &trace->stack_source, filter, selectors, error)) {
        if (!trace_gather_wanted_addresses(trace, error))
            return false;
        for (size_t i = 0; i < count; i++) {
            profile_deinit(&profiles[i]);
            profiles[i] = empty[i];
        }
        stack_table_deinit(profiles->stacks);
        *profiles->stacks = empty_table;
    }
    return true;
}

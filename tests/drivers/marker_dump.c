/* Prints a trace's markers for the tests, one a line: kind, start and end in milliseconds, pid, tid and text.
 * Usage: marker_dump TRACE [FROM_SECONDS TO_SECONDS [PROCESS [TID]]] */
#include "api/api.h"
#include "base/escape.h"
#include "metrics/profile_pass.h"

#include <inttypes.h>
#include <stdio.h>

static void print_markers(const jst_trace *trace, const struct profile *profile)
{
    static const char *const kinds[] = {"gc", "jit", "exception", "rundown", "loss"};
    const struct trace_clock *clock = &trace->state.recording.clock;
    for (size_t i = 0; i < profile->markers.count; i++) {
        const struct marker *marker = &profile->markers.items[i];
        printf("%s\t%.3f\t%.3f\t%u\t%" PRIu64 "\t%s\n", kinds[marker->kind],
               clock_seconds(clock, marker->start) * 1000, clock_seconds(clock, marker->end) * 1000,
               marker->process == NO_ID ? 0 : timeline_process(&trace->state.timeline, marker->process)->pid,
               marker->tid, printable(intern_string(&profile->stacks->texts, marker->text)).text);
    }
    printf("%" PRIu64 "\n", profile->markers_left_out);
}

int main(int count, char **words)
{
    const char *const *texts = (const char *const *)words;
    uint64_t tid = count > 5 ? strtoull(words[5], NULL, 10) : 0;
    struct filter_choice given = {
        .from_seconds = count > 3 ? strtod(words[2], NULL) : 0,
        .to_seconds = count > 3 ? strtod(words[3], NULL) : 0,
        .processes = count > 4 ? texts + 4 : NULL,
        .process_count = count > 4,
        .threads = &tid,
        .thread_count = count > 5,
    };
    jst_trace *trace = NULL;
    if (count < 2 || jst_trace_open(texts + 1, 1, NULL, &trace))
        return 1;
    struct error error = {0};
    struct filter filter;
    struct stack_table stacks = {.timeline = &trace->state.timeline};
    struct profile profile = {.stacks = &stacks, .metric = &samples_metric.info, .keeps_order = true};
    bool ok =
        trace_make_filter(&trace->state, &given, &filter, &error) &&
        fill_profiles(&profile, 1, &trace->state.stack_source, &filter, &(struct selector_list){0}, &error);
    if (ok)
        print_markers(trace, &profile);
    profile_deinit(&profile);
    stack_table_deinit(&stacks);
    jst_trace_close(trace);
    return !ok;
}

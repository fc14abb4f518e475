#include "trace/perf_warnings.h"

#include "base/escape.h"
#include "perf/header.h"

static bool warn_of_header(struct trace *trace, const struct perf_header *header, const char *name)
{
    const struct perf_counter *other = NULL;
    bool has_cpu_time = false;
    bool copies_stacks = false;
    for (const struct perf_counter *counter = header->counters.items; counter < vector_end(&header->counters);
         counter++) {
        has_cpu_time |= counter->role == COUNTER_CPU_CLOCK || counter->role == COUNTER_CPU_CYCLES;
        copies_stacks |= counter->copies_stacks;
        other = !other && counter->takes_samples ? counter : other;
    }
    return (has_cpu_time || !other ||
            trace_warn(
                trace,
                "%s has no samples of CPU time; `--metric events --event perf:%s` shows those that it has",
                name, other->name)) &&
           (!copies_stacks || !*header->machine || strcmp(header->machine, "x86_64") == 0 ||
            trace_warn(trace,
                       "%s has copies of stacks (--call-graph dwarf), which are unwound only for x86-64; "
                       "record with -g",
                       name)) &&
           (header->has_times || trace_warn(trace, "%s has no times, only an order; record with -T", name));
}

bool warn_of_perf_files(struct trace *trace, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < trace->recording.files.count; i++) {
        const struct recording_file *file = &trace->recording.files.items[i];
        if (file->header.container != CONTAINER_PERF)
            continue;
        struct perf_header header;
        ok = perf_header_read(&header, file->source, error) &&
             warn_of_header(trace, &header, printable(file->name).text);
        perf_header_deinit(&header);
    }
    return ok;
}

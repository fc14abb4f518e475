#include "rewrite/copy.h"

#include "base/escape.h"
#include "rewrite/image_ids.h"
#include "rewrite/trim.h"
#include "trace/destination.h"
#include "trace/opening.h"

#include <math.h>

static bool add_shift(struct trim *trim, const struct trace *trace, const struct shift_choice *given,
                      struct error *error)
{
    const struct recording *recording = &trace->recording;
    if (!(given->seconds >= 0) || (!isinf(given->seconds) && given->seconds > trace->overview.seconds + 3600))
        return error_set(
            error, ERROR_BAD_ARGUMENT,
            "events cannot be shifted to before the trace, or to over an hour after its %.3f seconds",
            trace->overview.seconds);
    struct shift shift = {.time = isinf(given->seconds) ? recording_end(recording) + 1
                                                        : clock_ticks_at(&recording->clock, given->seconds)};
    return selector_parse(&shift.selector, bytes_of(given->selector), error) &&
           vector_push(&trim->shifts, shift);
}

static bool prepare(struct trim *trim, struct trace *trace, const struct copy_options *options,
                    struct error *error)
{
    trim->takes_children = options->children;
    trim->prunes = options->prune_rundown;
    bool needs_timeline = options->children || options->prune_rundown || options->shifts.count > 0;
    bool ok = (!needs_timeline || trace_need_timeline(trace, error)) &&
              trace_need_timeline_for(trace, &options->filter, error) &&
              trace_make_filter(trace, &options->filter, &trim->filter, error) &&
              selector_list_parse(&trim->providers, options->selectors, options->selector_count, error);
    for (size_t i = 0; ok && i < options->shifts.count; i++)
        ok = add_shift(trim, trace, &options->shifts.items[i], error);
    return ok;
}

static bool check_result(const struct trim *trim, const struct trace *trace,
                         const struct copy_options *options, struct error *error)
{
    if (trim->selected == 0 && trace->overview.events > 0)
        return error_set(error, ERROR_NOTHING_SELECTED,
                         "nothing to write: the filters match no event; `jitstack info` lists the trace's "
                         "processes and its length");
    for (size_t i = 0; i < trim->shifts.count; i++)
        if (trim->shifts.items[i].count == 0)
            return error_set(
                error, ERROR_NOTHING_SELECTED,
                "nothing to shift: \"%s\" matches none of the kept events; `jitstack events` lists them",
                printable(options->shifts.items[i].selector).text);
    return true;
}

static bool write_trimmed(struct trim *trim, struct trace *trace, struct writer *writer, bool adds_image_ids,
                          struct error *error)
{
    /* What is kept must name the stacks also where no DLL is at hand. */
    struct code_finder finder = trace->timeline.finder;
    trace->timeline.finder = (struct code_finder){0};
    struct image_id_writer adder =
        image_id_writer_over(writer, &trace->symbolizer.binaries, &trace->evidence.converter);
    bool ok =
        trim_write(trim, &trace->stack_source, adds_image_ids && finder.find ? &adder.writer : writer, error);
    image_id_writer_deinit(&adder);
    trace->timeline.finder = finder;
    return ok;
}

bool copy_trace(struct trace *trace, const struct copy_options *options, const char *path, uint64_t *count,
                struct error *error)
{
    struct trim trim = {0};
    bool ok = check_writable(trace, error) && prepare(&trim, trace, options, error);
    if (ok) {
        struct destination destination;
        ok = destination_open(&destination, trace, path, options->compress, error) &&
             write_trimmed(&trim, trace, destination.writer, options->add_image_ids, error) &&
             trace_end_pass(trace) && check_result(&trim, trace, options, error) &&
             trace_warn_of_unmatched_selectors(trace, &trim.providers);
        if (ok && count)
            *count = destination.writer->events;
        destination.kept = trim.filter.span;
        ok = destination_close(&destination, ok, error);
    }
    trim_deinit(&trim);
    return ok;
}

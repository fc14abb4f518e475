#include "rewrite/trim.h"

#include "rewrite/expander.h"
#include "rewrite/prune.h"
#include "rewrite/selection.h"

struct trimming {
    struct trim *trim;
    const struct stack_source *source;
    struct writer *writer;
    struct id_map used_methods;
    struct expander expander;
    bool expands;
    struct error *error;
    struct shift *current_shift;
};

void trim_deinit(struct trim *trim)
{
    selector_list_deinit(&trim->providers);
    vector_free(&trim->shifts);
    needed_events_deinit(&trim->needed);
}

/* The first shift that matches; all must see every event. */
static struct shift *shift_of(struct trim *trim, const struct event *event)
{
    struct shift *found = NULL;
    for (size_t i = trim->shifts.count; i-- > 0;)
        if (selector_matches(&trim->shifts.items[i].selector, event))
            found = &trim->shifts.items[i];
    return found;
}

static bool is_pruned(const struct trimming *trimming, const struct event *event)
{
    return trimming->trim->prunes && prune_drops(trimming->source->evidence, &trimming->used_methods, event);
}

static bool write_if_shifted(void *context, const struct event *event)
{
    struct trimming *trimming = context;
    if (shift_of(trimming->trim, event) != trimming->current_shift || is_pruned(trimming, event))
        return true;
    struct event moved = *event;
    moved.time = trimming->current_shift->time;
    trimming->current_shift->count++;
    return trimming->writer->write(trimming->writer, &moved);
}

/* Each shift's events are fetched by a pass of their own, so that none is held in memory. */
static bool write_shifts_before(struct trimming *trimming, int64_t time)
{
    struct trim *trim = trimming->trim;
    for (;;) {
        struct shift *next = NULL;
        for (size_t i = 0; i < trim->shifts.count; i++) {
            struct shift *shift = &trim->shifts.items[i];
            if (!shift->is_done && shift->time < time && (!next || shift->time < next->time))
                next = shift;
        }
        if (!next)
            return true;
        next->is_done = true;
        trimming->current_shift = next;
        if (!selection_read(trim, trimming->source, write_if_shifted, trimming, NULL, trimming->error))
            return false;
    }
}

static bool write_event(void *context, const struct event *event)
{
    struct trimming *trimming = context;
    if (!write_shifts_before(trimming, event->time))
        return false;
    if (shift_of(trimming->trim, event) || is_pruned(trimming, event))
        return true;
    return trimming->expands ? expander_write(&trimming->expander, event, trimming->writer)
                             : trimming->writer->write(trimming->writer, event);
}

static bool find_used_methods(struct trimming *trimming)
{
    struct usage usage;
    struct stack_consumer consumer = usage_consumer(&usage);
    struct stack_pass pass;
    stack_pass_init(&pass, trimming->source, &consumer, 1);
    bool ok =
        usage_init(&usage, trimming->source) &&
        selection_read(trimming->trim, trimming->source, stack_pass_add, &pass, NULL, trimming->error) &&
        stack_pass_finish(&pass) && prune_find_needed(&usage, &trimming->used_methods);
    stack_pass_deinit(&pass);
    usage_deinit(&usage);
    return ok;
}

bool trim_write(struct trim *trim, const struct stack_source *source, struct writer *writer,
                struct error *error)
{
    struct trimming trimming = {
        .trim = trim, .source = source, .writer = writer, .error = error, .expander.source = source};
    /* PerfView may have needed a process's other stacks to see an address in time. */
    trimming.expands = selection_splits_processes(trim);
    bool ok = selection_prepare(trim, source->evidence, error) &&
              (!trim->prunes || find_used_methods(&trimming)) &&
              selection_read(trim, source, write_event, &trimming, writer, error) &&
              write_shifts_before(&trimming, INT64_MAX);
    id_map_deinit(&trimming.used_methods);
    expander_deinit(&trimming.expander);
    return ok;
}

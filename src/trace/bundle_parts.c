#include "trace/bundle_parts.h"

#include "base/escape.h"
#include "nettrace/reader.h"
#include "os/bundle.h"
#include "trace/borrowed_names.h"

/* Names the part after its process. `*is_readable` is false if its header is lost. */
static bool name_part(struct source *part, bool *is_readable, struct error *error)
{
    struct error failure = {0};
    struct reader *reader = nettrace_reader_open(part, (struct read_options){0}, &failure);
    *is_readable = reader && reader->header.pid != NO_PID;
    if (!reader && (failure.kind == ERROR_OUT_OF_MEMORY || failure.kind == ERROR_IO)) {
        *error = failure;
        return false;
    }
    if (!reader)
        return true;
    struct buffer name = {0};
    buffer_format(&name, "%s (process %u)", part->whole->name, reader->header.pid);
    reader->destroy(reader);
    bool ok = !name.failed && source_rename(part, buffer_string(&name));
    buffer_deinit(&name);
    return ok;
}

static bool warn(struct trace *trace, const struct source *bundle, const char *problem, uint64_t number,
                 const char *rest)
{
    buffer_format(&trace->archive_warnings, "%s %s %s%s", printable(bundle->name).text, problem,
                  grouped(number).text, rest);
    buffer_append(&trace->archive_warnings, "", 1);
    trace->overview.is_damaged = true;
    return !trace->archive_warnings.failed;
}

bool add_bundle_parts(struct trace *trace, const struct source *bundle, struct error *error)
{
    size_t first = trace->parts.sources.count;
    struct bundle_health health;
    if (!bundle_read(bundle, &trace->parts, &health, error))
        return false;
    size_t added = 0;
    for (size_t i = first; i < trace->parts.sources.count; i++) {
        struct source *part = trace->parts.sources.items[i];
        bool is_readable;
        if (!name_part(part, &is_readable, error) ||
            (is_readable && !add_to_recording_or_lenders(trace, part, nettrace_reader_open, error)))
            return false;
        added += is_readable;
        health.parts_left_out += !is_readable;
    }
    if (added == 0)
        return error_set(error, ERROR_NOT_A_TRACE,
                         "%s is a bundle of traces, but is cut off or damaged before the first of them",
                         printable(bundle->name).text);
    return (health.is_closed ||
            warn(trace, bundle, "was not closed, or is still being written: it stops at byte", bundle->size,
                 "; the events before it were read")) &&
           (health.damaged_places == 0 ||
            warn(trace, bundle, "is damaged, first at byte", health.first_damage_offset,
                 "; the events there were skipped")) &&
           (health.parts_left_out == 0 ||
            warn(trace, bundle, "has processes that cannot be read;", health.parts_left_out,
                 health.parts_left_out == 1 ? " is left out" : " are left out"));
}

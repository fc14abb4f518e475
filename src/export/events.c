#include "export/events.h"

#include "export/event_writer.h"

#include <errno.h>

struct event_lines {
    struct event_writer writer;
    struct output output;
};

static void escape_name(void *writer, const char *name, struct buffer *out)
{
    event_writer_prepare_frame(writer, name, out);
}

static enum listing_step write_line(void *context, const struct listed_event *event)
{
    struct event_lines *lines = context;
    struct event_context known = {event->process_name, event->stacks->names.items,
                                  event->stacks->names.count};
    event_writer_write(&lines->writer, event->decoded, known, &lines->output.pending);
    return output_drain(&lines->output) ? LISTING_GO_ON : LISTING_STOP;
}

static bool flush_lines(void *context)
{
    return output_flush(&((struct event_lines *)context)->output);
}

bool write_events(struct trace *trace, struct listing_options options, bool as_json, const char *path,
                  uint64_t *count, struct error *error)
{
    struct event_lines lines = {.output.descriptor = NO_FILE};
    struct event_listing listing;
    options.escaper = (struct name_escaper){escape_name, &lines.writer};
    bool ok = event_listing_init(&listing, trace, &options, error) &&
              event_writer_init(&lines.writer, &trace->recording.clock, as_json, error) &&
              trace_open_output(trace, &lines.output, path, error) &&
              event_listing_run(&listing, (struct listing_visitor){write_line, flush_lines, &lines}, error) &&
              (output_commit(&lines.output, error) || lines.output.failure == EPIPE);
    *count = listing.count;
    output_close(&lines.output);
    event_writer_deinit(&lines.writer);
    event_listing_deinit(&listing);
    return ok;
}

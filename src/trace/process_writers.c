#include "trace/process_writers.h"

#include "base/id_map.h"
#include "nettrace/writer.h"
#include "os/bundle.h"

struct part {
    struct output output; /* whose bytes become pieces of the bundle */
    struct output *bundle;
    struct writer *writer;
    const struct recording_file *model;
    uint32_t number;
    int64_t latest;
};

struct process_writers {
    struct writer base;
    struct output *output;
    const struct recording *recording;
    process_closer *close;
    void *context;
    struct error *error;
    VECTOR(struct part *) parts;
    struct id_map index_by_pid;
};

static bool write_pieces(void *context, uint64_t offset, struct bytes bytes)
{
    struct part *part = context;
    for (size_t done = 0; done < bytes.size; done += BUNDLE_USUAL_PIECE_SIZE) {
        size_t size = (size_t)min_u64(BUNDLE_USUAL_PIECE_SIZE, bytes.size - done);
        bundle_encode_piece(&part->bundle->pending,
                            (struct bundle_piece){part->number, 0, offset + done, size});
        buffer_append(&part->bundle->pending, bytes.data + done, size);
    }
    return output_flush(part->bundle);
}

static struct part *part_of(struct process_writers *writers, uint32_t pid)
{
    uint32_t index = id_map_get(&writers->index_by_pid, pid);
    if (index != NO_ID)
        return writers->parts.items[index];
    struct part *part = calloc(1, sizeof *part);
    if (!part || !vector_push(&writers->parts, part)) {
        free(part);
        return NULL;
    }
    *part = (struct part){.output = {.descriptor = NO_FILE, .divert = write_pieces, .divert_context = part},
                          .bundle = writers->output,
                          .model = recording_earliest_file(writers->recording, pid),
                          .number = (uint32_t)writers->parts.count};
    struct recording_file model = *part->model;
    model.header.pid = model.own_pid;
    part->writer = nettrace_writer_create(&part->output, &model, writers->error);
    return part->writer && id_map_put(&writers->index_by_pid, pid, part->number - 1) ? part : NULL;
}

static bool write_event(struct writer *base, const struct event *event)
{
    struct process_writers *writers = (struct process_writers *)base;
    bool has_file = id_map_get(&writers->index_by_pid, event->pid) != NO_ID ||
                    recording_earliest_file(writers->recording, event->pid);
    struct part *part =
        part_of(writers, has_file ? event->pid : writers->recording->files.items[event->file].header.pid);
    if (!part)
        return false;
    part->latest = max_i64(part->latest, event->time);
    base->events++;
    struct event own = *event;
    own.pid = event->pid == part->model->header.pid ? part->model->own_pid : event->pid;
    return part->writer->write(part->writer, &own);
}

static bool finish(struct writer *base)
{
    struct process_writers *writers = (struct process_writers *)base;
    for (size_t i = 0; i < writers->parts.count; i++) {
        struct part *part = writers->parts.items[i];
        if (!writers->close(writers->context, part->model->header.pid, part->latest, part->writer) ||
            !part->writer->finish(part->writer))
            return false;
    }
    bundle_encode_piece(&writers->output->pending, (struct bundle_piece){0});
    return output_flush(writers->output);
}

static void destroy(struct writer *base)
{
    struct process_writers *writers = (struct process_writers *)base;
    for (size_t i = 0; i < writers->parts.count; i++) {
        struct part *part = writers->parts.items[i];
        if (part->writer)
            part->writer->destroy(part->writer);
        output_close(&part->output);
        free(part);
    }
    vector_free(&writers->parts);
    id_map_deinit(&writers->index_by_pid);
    free(writers);
}

struct writer *process_writers_create(struct output *output, const struct recording *recording,
                                      process_closer *close, void *context, struct error *error)
{
    struct process_writers *writers = calloc(1, sizeof *writers);
    if (!writers)
        return NULL;
    *writers = (struct process_writers){.base = {.write = write_event, .finish = finish, .destroy = destroy},
                                        .output = output,
                                        .recording = recording,
                                        .close = close,
                                        .context = context,
                                        .error = error};
    bundle_encode_start(&output->pending);
    return &writers->base;
}

#include "perf/sorter.h"

#include "event/origin.h"

/* A time this far from the start is taken for damage. */
static const int64_t MAX_DURATION_NS = (int64_t)366 * 24 * 3600 * 1000000000;

void perf_sorter_deinit(struct perf_sorter *sorter)
{
    perf_stream_deinit(&sorter->stream);
    event_queue_deinit(&sorter->queue);
}

static int64_t time_of(const struct perf_sorter *sorter, const struct perf_record *record,
                       const struct perf_layout *layout)
{
    if (!sorter->header->has_times) /* then the file's order is all there is */
        return sorter->latest + 1;
    bool states_time = record->time > 0 || layout->sample_id_all;
    /* What was already there when the recording began has the time 0. */
    return max_i64(states_time ? ticks_from_file(record->time) : sorter->latest,
                   sorter->header->clock.start_ticks);
}

static bool add_record(struct perf_sorter *sorter, struct bytes bytes)
{
    uint32_t kind = perf_record_kind(bytes.data);
    if (kind == PERF_KIND_END_OF_ROUND) {
        sorter->sorted_until = sorter->latest_of_last_round;
        sorter->latest_of_last_round = sorter->latest;
    }
    if (kind >= PERF_KIND_FIRST_OF_TOOL)
        return true;
    struct perf_record record;
    const struct perf_counter *counter = perf_header_parse(sorter->header, bytes, &record);
    int64_t time = counter ? time_of(sorter, &record, &counter->layout) : 0;
    if (!counter || time - sorter->header->clock.start_ticks > MAX_DURATION_NS) {
        health_note_damage(sorter->stream.health, sorter->stream.record_offset);
        return true;
    }
    sorter->latest = max_i64(sorter->latest, time);
    return event_queue_push(
        &sorter->queue,
        &(struct event){.file_time = time, .payload = bytes, .origin = &(struct event_origin){0}});
}

enum read_status perf_sorter_next(struct perf_sorter *sorter, struct sorted_record *sorted,
                                  struct error *error)
{
    const struct event *held;
    while (!(held = event_queue_pop(&sorter->queue, sorter->has_ended ? INT64_MAX : sorter->sorted_until))) {
        if (sorter->has_ended)
            return READ_END;
        struct bytes bytes;
        enum read_status status = perf_stream_next(&sorter->stream, &bytes, error);
        if (status == READ_FAILED || (status == READ_EVENT && !add_record(sorter, bytes)))
            return READ_FAILED;
        sorter->has_ended = status == READ_END;
    }
    sorted->time = held->file_time;
    sorted->counter = perf_header_parse(sorter->header, held->payload, &sorted->record);
    return READ_EVENT;
}

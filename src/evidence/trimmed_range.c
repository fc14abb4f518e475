#include "evidence/trimmed_range.h"

#include "decode/noted_span.h"

void trimmed_range_add_note(struct evidence *evidence, const struct event *event)
{
    struct file_evidence *file = &evidence->files[event->file];
    struct time_span ticks;
    /* An ETL is read in time order, and its last note has taken the earlier ones into account. */
    if (!decode_noted_span(evidence->recording, event, JITSTACK_RANGE, &ticks))
        return;
    file->has_range = true;
    file->range = ticks;
}

struct time_span trimmed_range_of(const struct evidence *evidence)
{
    struct time_span range = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < evidence->recording->files.count; i++) {
        const struct file_evidence *file = &evidence->files[i];
        if (file->has_range)
            range = (struct time_span){min_i64(range.from, file->range.from),
                                       max_i64(range.until, file->range.until)};
        else if (evidence->has_switches ? file->has_switches : file->has_awaits)
            return ALL_TIME;
    }
    return range.from < range.until ? range : ALL_TIME;
}

void trimmed_range_write_note(const struct evidence *evidence, struct time_span kept, struct buffer *payload)
{
    bool is_needed = kept.from != INT64_MIN || kept.until != INT64_MAX;
    size_t file_count = evidence->recording->files.count;
    for (size_t i = 0; file_count > 1 && i < file_count; i++)
        is_needed |= evidence->files[i].has_range;
    if (is_needed && (evidence->has_switches || evidence->has_awaits))
        encode_noted_span(span_intersection(kept, trimmed_range_of(evidence)), payload);
}

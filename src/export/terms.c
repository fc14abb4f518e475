#include "export/terms.h"

#include "base/text.h"
#include "model/state_slices.h"

#include <math.h>

const char *weight_unit(const struct metric_info *metric, const char *of_counts)
{
    return metric->unit != UNIT_COUNT ? metric_unit(metric) : of_counts;
}

int64_t nanoseconds_since_start(const struct overview *overview, int64_t ticks)
{
    const double limit = 0x1p62;
    double exact = (double)(ticks - overview->start_ticks) * (1e9 / (double)overview->ticks_per_second);
    return llround(fmax(-limit, fmin(exact, limit)));
}

uint64_t nanoseconds_before(struct subject subject, const struct profile_sample *sample)
{
    const struct profile *profile = subject.profile;
    if (!profile->metric->is_of_thread_states || subject.overview->states != STATES_FROM_SWITCHES)
        return 0;
    uint32_t node = profile->rows.items[sample->row].node;
    if (node == ROOT_NODE)
        return subject.overview->is_etw && subject.overview->sampling == SAMPLING_NONE ? 0 : sample->weight;
    return state_of_leaf(profile->stacks, node_frame(profile->stacks, node)).state == STATE_RUNNING
               ? sample->weight
               : 0;
}

int64_t sample_start_of(struct subject subject, const struct profile_sample *sample)
{
    int64_t time = max_i64(nanoseconds_since_start(subject.overview, sample->time), 0);
    return time - (int64_t)min_u64(nanoseconds_before(subject, sample), (uint64_t)time);
}

void write_fixed_point(struct buffer *out, int64_t value, unsigned decimals)
{
    char digits[24];
    size_t first = sizeof digits;
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    for (; decimals > 0; decimals--, rest /= 10)
        if (rest % 10 != 0 || first < sizeof digits)
            digits[--first] = (char)('0' + rest % 10);
    if (first < sizeof digits)
        digits[--first] = '.';
    if (value < 0)
        buffer_text(out, "-");
    buffer_decimal(out, rest);
    buffer_append(out, digits + first, sizeof digits - first);
}

void write_title_json(struct json *json, const char *key, const struct overview *overview)
{
    struct text_converter converter = {0};
    struct error error;
    struct buffer title = {0};
    title.failed = !text_converter_init(&converter, &error);
    if (!title.failed)
        text_to_utf8(&converter, ENCODING_UTF8, bytes_of(path_base_name(overview->files.items[0].name)),
                     &title);
    json_string(json, key, buffer_string(&title));
    json->out->failed |= title.failed;
    buffer_deinit(&title);
    text_converter_deinit(&converter);
}

uint64_t frame_code_address(const struct profile *profile, const struct frame *frame)
{
    if (frame->body == NO_ID || frame->is_inlined)
        return 0;
    return code_map_body(&profile->stacks->timeline->code, frame->body)->start +
           (frame->offset == NO_ID ? 0 : frame->offset);
}

uint32_t claim_viewer_id(struct id_map *owners, uint64_t real_id, uint32_t owner)
{
    uint32_t stand_in = INT32_MAX - owner;
    for (uint32_t id = real_id <= INT32_MAX ? (uint32_t)real_id : stand_in;; id = stand_in--) {
        uint32_t holder = id_map_get(owners, id);
        if (holder == owner)
            return id;
        if (holder == NO_ID)
            return id_map_put(owners, id, owner) ? id : NO_ID;
    }
}

#include "export/speedscope.h"

#include "export/flame_chart.h"
#include "export/labels.h"

#include <string.h>

/* Copied whole, which is quicker than copying just its size. */
struct piece {
    char text[31];
    uint8_t size;
};

struct writer {
    struct output *output;
    struct json json;
    const struct profile *profile;
    uint64_t at;
    struct piece ending;   /* of an event at that time, or empty */
    struct piece *numbers; /* of the frames */
    uint64_t threads;
    uint64_t heaviest;
    uint64_t heaviest_thread;
};

static struct piece make_piece(const char *before, uint64_t number, const char *after)
{
    struct piece piece = {{0}, 0};
    char digits[20];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    for (; *before; before++)
        piece.text[piece.size++] = *before;
    while (count > 0)
        piece.text[piece.size++] = digits[--count];
    for (; *after; after++)
        piece.text[piece.size++] = *after;
    return piece;
}

static uint8_t *put(uint8_t *at, const struct piece *piece)
{
    memcpy(at, piece, sizeof *piece);
    return at + piece->size;
}

/* By hand, because a large file is nothing but these. The events of one instant share their ending. */
static void write_event(void *context, bool opens, struct chart_frame frame)
{
    static const struct piece starts[] = {{"{\"type\":\"C\",", 12}, {"{\"type\":\"O\",", 12}};
    struct writer *writer = context;
    struct buffer *out = &writer->output->pending;
    if (writer->ending.size == 0)
        writer->ending = make_piece(",\"at\":", writer->at, "}");
    uint8_t *at = buffer_extend(out, 3 * sizeof(struct piece));
    if (!at)
        return;
    *at = ',';
    at = put(at + writer->json.needs_comma, &starts[opens]);
    at = put(put(at, &writer->numbers[frame.name]), &writer->ending);
    out->size = (size_t)(at - out->data);
    writer->json.needs_comma = true;
}

static void end_sample(void *context, const struct profile_sample *sample)
{
    struct writer *writer = context;
    writer->at += sample->weight;
    writer->ending.size = 0;
}

static bool begin_thread(void *context, uint32_t id)
{
    struct writer *writer = context;
    const struct stack_thread *thread = &writer->profile->stacks->threads.items[id];
    struct json *json = &writer->json;
    json_open(json, NULL, '{');
    json_string(json, "type", "evented");
    json_key(json, "name");
    buffer_text(json->out, "\"");
    write_process_label(json->out, ESCAPE_JSON, writer->profile->stacks->timeline, thread->process);
    buffer_text(json->out, " ");
    write_named_thread_label(json->out, ESCAPE_JSON, writer->profile->stacks->timeline, thread->process,
                             thread->tid);
    buffer_text(json->out, "\"");
    json_string(json, "unit", weight_unit(writer->profile->metric, "none"));
    json_open(json, "events", '[');
    writer->at = 0;
    writer->ending.size = 0;
    return true;
}

static void end_thread(void *context)
{
    struct writer *writer = context;
    json_close(&writer->json, ']');
    json_unsigned(&writer->json, "startValue", 0);
    json_unsigned(&writer->json, "endValue", writer->at);
    json_close(&writer->json, '}');
    if (writer->at > writer->heaviest) {
        writer->heaviest = writer->at;
        writer->heaviest_thread = writer->threads;
    }
    writer->threads++;
}

static void write_frames(struct writer *writer)
{
    const struct intern *names = &writer->profile->stacks->names;
    struct json *json = &writer->json;
    json_open(json, "shared", '{');
    json_open(json, "frames", '[');
    for (uint32_t i = 0; i <= names->entries.count && output_drain(writer->output); i++) {
        json_open(json, NULL, '{');
        json_string(json, "name", flame_chart_name(writer->profile, i));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

bool export_speedscope(struct output *output, struct subject subject)
{
    struct writer writer = {
        .output = output, .json = {.out = &output->pending, .is_one_line = true}, .profile = subject.profile};
    size_t name_count = subject.profile->stacks->names.entries.count + 1;
    writer.numbers = allocate_zeroed(name_count, sizeof *writer.numbers);
    if (!writer.numbers)
        return false;
    for (size_t i = 0; i < name_count; i++)
        writer.numbers[i] = make_piece("\"frame\":", i, "");
    json_open(&writer.json, NULL, '{');
    json_string(&writer.json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(&writer.json, "exporter", "jitstack@" JITSTACK_VERSION);
    write_title_json(&writer.json, "name", subject.overview);
    write_frames(&writer);
    json_open(&writer.json, "profiles", '[');
    struct flame_visitor visitor = {begin_thread, NULL, write_event, end_sample, end_thread, &writer};
    bool ok = flame_chart_walk(subject.profile, output, &visitor);
    json_close(&writer.json, ']');
    json_unsigned(&writer.json, "activeProfileIndex", writer.heaviest_thread);
    json_close(&writer.json, '}');
    free(writer.numbers);
    return ok;
}

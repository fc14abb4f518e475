#include "perf/header.h"

#include "base/escape.h"
#include "base/text.h"
#include "perf/cycle_rate.h"

#include <stdio.h>

enum {
    MAGIC_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
    SMALLEST_ATTRIBUTES = 64,
    KNOWN_ATTRIBUTES = 96,

    MAX_COUNTERS = 4096,
    MAX_IDS = 1024 * 1024,
    MAX_SECTION_SIZE = 64 * 1024 * 1024,
    MAX_SURVEYED_SIZE = 256 * 1024 * 1024,

    FLAG_FREQUENCY = 1 << 10,
    FLAG_SAMPLE_ID_ALL = 1 << 18,
    FLAG_NO_USER_CHAIN = 1 << 22,
    FLAG_CHOSEN_CLOCK = 1 << 25,
    FLAG_SWITCHES = 1 << 26,
    LINUX_CLOCK_MONOTONIC = 1,

    TYPE_HARDWARE = 0,
    TYPE_SOFTWARE = 1,
    HARDWARE_CYCLES = 0,
    SOFTWARE_TASK_CLOCK = 1,
    SOFTWARE_SWITCHES = 3,
    SOFTWARE_DUMMY = 9,

    FEATURE_BUILD_IDS = 2,
    FEATURE_MACHINE = 6,
    FEATURE_PROCESSORS = 7,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_FOLDER = 24,
    FEATURE_CLOCK = 29,

    BUILD_ID_SIZE = 20,
    BUILD_ID_HAS_SIZE = 1 << 15,
    NANOSECONDS = 1000000000,
};

#define UNIX_EPOCH_FILETIME 116444736000000000

struct reading {
    struct perf_header *header;
    const struct source *source;
    struct error *error;
    struct buffer section;
    bool is_monotonic;
    uint64_t calendar_ns; /* since 1970, at the instant of `calendar_ticks`; 0 if unknown */
    uint64_t calendar_ticks;
};

static bool has_magic(struct bytes bytes, const char *magic)
{
    return bytes.size >= MAGIC_SIZE && memcmp(bytes.data, magic, MAGIC_SIZE) == 0;
}

bool perf_recognizes(struct bytes first_bytes)
{
    return has_magic(first_bytes, "PERFILE2") || has_magic(first_bytes, "2ELIFREP") ||
           has_magic(first_bytes, "PERFFILE");
}

void perf_header_deinit(struct perf_header *header)
{
    vector_free(&header->counters);
    id_map_deinit(&header->counter_by_id);
    intern_deinit(&header->build_id_paths);
    vector_free(&header->build_ids);
    arena_deinit(&header->storage);
}

static bool refuse(const struct reading *reading, enum error_kind kind, const char *what)
{
    return error_set(reading->error, kind, "%s is a perf.data file %s", printable(reading->source->name).text,
                     what);
}

static bool is_within(const struct source *source, uint64_t offset, uint64_t size)
{
    return offset <= source->size && size <= source->size - offset && size <= MAX_SECTION_SIZE;
}

/* Leaves the buffer empty unless the file has all of the range. */
static bool read_range(const struct reading *reading, uint64_t offset, uint64_t size, struct buffer *out)
{
    out->size = 0;
    if (size == 0 || !is_within(reading->source, offset, size))
        return true;
    uint8_t *room = buffer_extend(out, (size_t)size);
    return room && source_read(reading->source, offset, room, (size_t)size, reading->error);
}

static void copy_name(struct bytes text, char *name, size_t room)
{
    size_t size = 0;
    for (; size < text.size && size + 1 < room && text.data[size]; size++)
        name[size] = (char)(text.data[size] >= ' ' && text.data[size] <= '~' ? text.data[size] : '?');
    name[size] = 0;
}

/* For a file without its last part, which has the names. */
static void name_by_number(struct perf_counter *counter)
{
    static const char *const names[][7] = {
        [TYPE_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses", "branches",
                           "branch-misses", "bus-cycles"},
        [TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
                           "minor-faults", "major-faults"},
    };
    if (counter->type < COUNT_OF(names) && counter->config < COUNT_OF(names[0]))
        snprintf(counter->name, sizeof counter->name, "%s", names[counter->type][counter->config]);
    else
        snprintf(counter->name, sizeof counter->name, "event-%u-%llx", counter->type,
                 (unsigned long long)counter->config);
}

static bool add_counter(struct reading *reading, struct bytes attributes, struct bytes ids)
{
    struct perf_header *header = reading->header;
    uint8_t known[KNOWN_ATTRIBUTES] = {0}; /* older files have fewer members */
    memcpy(known, attributes.data, min_u64(attributes.size, sizeof known));
    struct cursor in = cursor_over((struct bytes){known, sizeof known});
    struct perf_counter counter = {.type = cursor_u32(&in)};
    cursor_skip(&in, 4);
    counter.config = cursor_u64(&in);
    counter.period = cursor_u64(&in);
    counter.layout.sample_type = cursor_u64(&in);
    counter.layout.read_format = cursor_u64(&in);
    uint64_t flags = cursor_u64(&in);
    cursor_skip(&in, 24); /* wake-ups and breakpoints */
    counter.layout.branch_sample_type = cursor_u64(&in);
    counter.layout.sample_regs_user = cursor_u64(&in);
    cursor_skip(&in, 4); /* the size of stack copies */
    uint32_t clock = cursor_u32(&in);

    bool is_software = counter.type == TYPE_SOFTWARE;
    counter.layout.sample_id_all = flags & FLAG_SAMPLE_ID_ALL;
    counter.takes_samples = counter.period > 0 && !(is_software && counter.config == SOFTWARE_DUMMY);
    counter.copies_stacks = counter.layout.sample_type & PERF_HAS_STACK && flags & FLAG_NO_USER_CHAIN;
    if (flags & FLAG_FREQUENCY && counter.period > 0)
        counter.period =
            is_software && counter.config <= SOFTWARE_TASK_CLOCK ? NANOSECONDS / counter.period : 1;
    name_by_number(&counter);
    header->has_switches |= (flags & FLAG_SWITCHES) != 0;
    if (header->counters.count == 0) {
        reading->is_monotonic = flags & FLAG_CHOSEN_CLOCK && clock == LINUX_CLOCK_MONOTONIC;
        header->has_times = counter.layout.sample_type & PERF_HAS_TIME;
    }
    if (header->counters.count == MAX_COUNTERS || header->counter_by_id.count + ids.size / 8 > MAX_IDS)
        return refuse(reading, ERROR_UNSUPPORTED,
                      "with more than 4,096 events, or 1,048,576 copies of them, which is the limit");
    for (size_t at = 0; at + 8 <= ids.size; at += 8)
        if (!id_map_put(&header->counter_by_id, load_u64(ids.data + at), (uint32_t)header->counters.count))
            return false;
    return vector_push(&header->counters, counter);
}

static bool add_build_id(struct perf_header *header, struct bytes record)
{
    struct cursor in = cursor_over(record);
    cursor_skip(&in, 4);
    unsigned misc = cursor_u16(&in);
    cursor_skip(&in, 6); /* the record's size, and which machine it is of */
    struct bytes id = cursor_bytes(&in, BUILD_ID_SIZE);
    uint8_t size = (uint8_t)cursor_u32(&in);
    struct bytes path = cursor_stringz(&in);
    if (!cursor_ok(&in) || (misc & 7) > PERF_MODE_USER)
        return true;
    id.size = misc & BUILD_ID_HAS_SIZE ? (size_t)min_u64(size, id.size) : id.size;
    uint32_t index = intern_add(&header->build_id_paths, path.data, path.size);
    if (index == NO_ID)
        return false;
    if (index == header->build_ids.count)
        return (id.data = arena_copy(&header->storage, id.data, id.size)) &&
               vector_push(&header->build_ids, id);
    /* Containers can have different files at one path. */
    struct bytes *earlier = &header->build_ids.items[index];
    if (earlier->size != id.size || memcmp(earlier->data, id.data, id.size) != 0)
        earlier->size = 0;
    return true;
}

static bool add_build_ids(struct perf_header *header, struct cursor *in)
{
    while (cursor_left(in) >= PERF_RECORD_HEADER_SIZE && perf_record_size(in->at) > 0)
        if (!add_build_id(header, cursor_bytes(in, perf_record_size(in->at))))
            return false;
    return true;
}

static void read_event_names(struct perf_header *header, struct cursor *in)
{
    uint32_t count = cursor_u32(in);
    uint32_t attributes_size = cursor_u32(in);
    for (size_t i = 0; count == header->counters.count && i < count; i++) {
        cursor_skip(in, attributes_size);
        uint64_t id_count = cursor_u32(in);
        struct bytes name = cursor_bytes(in, cursor_u32(in));
        cursor_skip(in, 8 * id_count);
        if (cursor_ok(in) && name.size > 0 && name.data[0])
            copy_name(name, header->counters.items[i].name, sizeof header->counters.items[i].name);
    }
}

static bool read_feature(struct reading *reading, uint64_t feature, struct cursor *in)
{
    struct perf_header *header = reading->header;
    switch (feature) {
    case FEATURE_BUILD_IDS:
        return add_build_ids(header, in);
    case FEATURE_MACHINE:
        copy_name(cursor_bytes(in, cursor_u32(in)), header->machine, sizeof header->machine);
        return true;
    case FEATURE_PROCESSORS:
        cursor_skip(in, 4); /* those that could be online */
        header->processor_count = cursor_u32(in);
        return true;
    case FEATURE_EVENT_NAMES:
        read_event_names(header, in);
        return true;
    case FEATURE_FOLDER:
        return refuse(reading, ERROR_UNSUPPORTED,
                      "of `perf record --threads`, whose samples are in other files; record without that");
    case FEATURE_CLOCK:
        cursor_skip(in, 8); /* a version, and which clock it is */
        reading->calendar_ns = cursor_u64(in);
        reading->calendar_ticks = cursor_u64(in);
        reading->calendar_ns = cursor_ok(in) ? reading->calendar_ns : 0;
        return true;
    default:
        return true;
    }
}

/* A table of sections follows the records, with a row for each bit that is set. */
static bool read_features(struct reading *reading, uint64_t bits)
{
    struct perf_header *header = reading->header;
    uint64_t row_offset = header->data_end;
    for (unsigned feature = 0; feature < 64; feature++) {
        if (!(bits >> feature & 1))
            continue;
        if (!read_range(reading, row_offset, SECTION_SIZE, &reading->section))
            return false;
        row_offset = add_saturating(row_offset, SECTION_SIZE);
        struct cursor in = cursor_over(buffer_bytes(&reading->section));
        uint64_t offset = cursor_u64(&in);
        uint64_t size = cursor_u64(&in);
        if (!cursor_ok(&in) || add_saturating(offset, size) > reading->source->size)
            header->ending = ENDING_CUT;
        if (!read_range(reading, offset, size, &reading->section))
            return false;
        in = cursor_over(buffer_bytes(&reading->section));
        if (!read_feature(reading, feature, &in))
            return false;
    }
    return true;
}

static bool read_counters(struct reading *reading, uint64_t offset, uint64_t size, uint64_t row_size)
{
    struct buffer table = {0};
    uint64_t ids_left = (uint64_t)8 * MAX_IDS;
    bool ok = read_range(reading, offset, size, &table);
    struct cursor in = cursor_over(buffer_bytes(&table));
    while (ok && row_size >= SMALLEST_ATTRIBUTES + SECTION_SIZE && cursor_left(&in) >= row_size) {
        struct bytes attributes = cursor_bytes(&in, row_size - SECTION_SIZE);
        uint64_t ids_offset = cursor_u64(&in);
        uint64_t ids_size = min_u64(cursor_u64(&in), ids_left);
        ok = read_range(reading, ids_offset, ids_size, &reading->section) &&
             add_counter(reading, attributes, buffer_bytes(&reading->section));
        ids_left -= reading->section.size;
    }
    buffer_deinit(&table);
    return ok;
}

static bool read_start(struct reading *reading)
{
    struct perf_header *header = reading->header;
    const struct source *source = reading->source;
    if (!read_range(reading, 0, min_u64(source->size, FILE_HEADER_SIZE), &reading->section))
        return false;
    struct cursor in = cursor_over(buffer_bytes(&reading->section));
    if (!has_magic(cursor_bytes(&in, MAGIC_SIZE), "PERFILE2"))
        return refuse(reading, ERROR_UNSUPPORTED,
                      "of a big-endian machine or of the first version of the format, which cannot be read");
    header->is_pipe = cursor_u64(&in) == PIPE_HEADER_SIZE;
    header->data_offset = PIPE_HEADER_SIZE;
    header->data_end = source->size;
    if (header->is_pipe)
        return true;

    uint64_t row_size = cursor_u64(&in);
    uint64_t table_offset = cursor_u64(&in);
    uint64_t table_size = cursor_u64(&in);
    header->data_offset = cursor_u64(&in);
    uint64_t data_size = cursor_u64(&in);
    cursor_skip(&in, SECTION_SIZE);
    uint64_t features = cursor_u64(&in);
    if (!read_counters(reading, table_offset, table_size, row_size))
        return false;
    if (data_size == 0) { /* perf fills it in last */
        header->ending = ENDING_NOT_CLOSED;
        return !(features >> FEATURE_FOLDER & 1) || read_feature(reading, FEATURE_FOLDER, &in);
    }
    header->data_end = add_saturating(header->data_offset, data_size);
    return read_features(reading, features);
}

static bool read_pipe_record(struct reading *reading, struct bytes record)
{
    struct cursor in = cursor_over(record);
    uint32_t kind = (uint32_t)cursor_u64(&in);
    if (kind == PERF_KIND_FEATURE)
        return read_feature(reading, cursor_u64(&in), &in);
    if (kind == PERF_KIND_BUILD_ID)
        return add_build_id(reading->header, record);
    if (kind != PERF_KIND_ATTRIBUTES || cursor_left(&in) < SMALLEST_ATTRIBUTES)
        return true;
    struct bytes attributes = cursor_bytes(&in, load_u32(in.at + 4));
    return attributes.size < SMALLEST_ATTRIBUTES || add_counter(reading, attributes, cursor_rest(&in));
}

/* Two counters of CPU time would count it twice, unless each is of one kind of core. */
static void assign_roles(struct perf_header *header)
{
    bool has_clock = false;
    for (struct perf_counter *counter = header->counters.items; counter < vector_end(&header->counters);
         counter++) {
        bool is_software = counter->type == TYPE_SOFTWARE && counter->takes_samples;
        counter->role = COUNTER_OTHER;
        if (is_software && counter->config <= SOFTWARE_TASK_CLOCK && !has_clock)
            counter->role = COUNTER_CPU_CLOCK;
        else if ((is_software && counter->config == SOFTWARE_SWITCHES) ||
                 strcmp(counter->name, "sched:sched_switch") == 0)
            counter->role = COUNTER_SWITCHES;
        has_clock |= counter->role == COUNTER_CPU_CLOCK;
    }
    for (size_t i = 0; !has_clock && i < header->counters.count; i++) {
        struct perf_counter *counter = &header->counters.items[i];
        /* The upper half of the configuration names the kind of core. */
        bool is_new = counter->takes_samples && counter->type == TYPE_HARDWARE &&
                      (uint32_t)counter->config == HARDWARE_CYCLES;
        for (const struct perf_counter *earlier = header->counters.items; is_new && earlier < counter;
             earlier++)
            is_new = earlier->role != COUNTER_CPU_CYCLES ||
                     (earlier->config != counter->config && earlier->config && counter->config);
        counter->role = is_new ? COUNTER_CPU_CYCLES : counter->role;
    }
}

static bool counts_cycles(const struct perf_header *header)
{
    for (size_t i = 0; i < header->counters.count; i++)
        if (header->counters.items[i].role == COUNTER_CPU_CYCLES)
            return true;
    return false;
}

/* Finds the earliest time, which is within two rounds of the first, and the rate of the processor. */
static bool survey_records(struct reading *reading, struct perf_stream *stream, struct cycle_rate *rate)
{
    struct perf_header *header = reading->header;
    uint64_t earliest = UINT64_MAX;
    unsigned rounds = 0;
    bool has_roles = false;
    bool wants_rate = true;
    enum read_status status = READ_EVENT;
    struct bytes bytes;
    while ((rounds < 2 || (wants_rate && !cycle_rate_has_enough(rate))) &&
           stream->offset - header->data_offset + stream->unpacked_total < MAX_SURVEYED_SIZE &&
           (status = perf_stream_next(stream, &bytes, reading->error)) == READ_EVENT) {
        uint32_t kind = perf_record_kind(bytes.data);
        rounds += kind == PERF_KIND_END_OF_ROUND && earliest != UINT64_MAX;
        if (kind >= PERF_KIND_FIRST_OF_TOOL && header->is_pipe && !read_pipe_record(reading, bytes))
            return false;
        if (kind >= PERF_KIND_FIRST_OF_TOOL || header->counters.count == 0)
            continue;
        if (kind == PERF_KIND_SAMPLE && !has_roles) {
            assign_roles(header);
            wants_rate = counts_cycles(header);
            has_roles = true;
        }
        struct perf_record record;
        const struct perf_counter *counter = perf_header_parse(header, bytes, &record);
        if (counter && record.time > 0)
            earliest = min_u64(earliest, record.time);
        if (counter && kind == PERF_KIND_SAMPLE && counter->role == COUNTER_CPU_CYCLES &&
            !cycle_rate_add(rate, &record))
            return false;
    }
    assign_roles(header);
    header->cycles_per_ns = counts_cycles(header) ? cycle_rate_per_ns(rate) : 0;
    header->clock.start_ticks = earliest == UINT64_MAX || !header->has_times ? 0 : ticks_from_file(earliest);
    return status != READ_FAILED;
}

static void set_clock(const struct reading *reading)
{
    struct trace_clock *clock = &reading->header->clock;
    clock->frequency = NANOSECONDS;
    clock->kind = reading->is_monotonic && reading->header->has_times ? CLOCK_KIND_COUNTER : CLOCK_KIND_PERF;
    struct trace_clock at_reference = {clock->kind, NANOSECONDS, ticks_from_file(reading->calendar_ticks),
                                       UNIX_EPOCH_FILETIME + (int64_t)(reading->calendar_ns / 100)};
    if (reading->calendar_ns > 0)
        clock->start_filetime =
            clock_filetime(&at_reference, clock->start_ticks ? clock->start_ticks : at_reference.start_ticks);
}

bool perf_header_read(struct perf_header *header, const struct source *source, struct error *error)
{
    *header = (struct perf_header){0};
    struct reading reading = {.header = header, .source = source, .error = error};
    bool ok = read_start(&reading);
    struct perf_stream stream = {.source = source,
                                 .offset = header->data_offset,
                                 .end = header->data_end,
                                 .health = &(struct file_health){0}};
    struct cycle_rate rate = {0};
    ok = ok && survey_records(&reading, &stream, &rate) &&
         (header->counters.count > 0 ||
          refuse(&reading, ERROR_NOT_A_TRACE,
                 "whose header is cut off or damaged, so that nothing tells what its records hold"));
    set_clock(&reading);
    cycle_rate_deinit(&rate);
    perf_stream_deinit(&stream);
    buffer_deinit(&reading.section);
    return ok;
}

const struct perf_counter *perf_header_parse(const struct perf_header *header, struct bytes bytes,
                                             struct perf_record *record)
{
    const struct perf_counter *counter = header->counters.items;
    /* The records that perf makes up for what was already running have the id 0. */
    uint64_t id = header->counters.count > 1 ? perf_record_event_id(bytes, &counter->layout) : 0;
    uint32_t index = id == 0 ? 0 : id_map_get(&header->counter_by_id, id);
    if (index == NO_ID || !perf_record_parse(bytes, &counter[index].layout, record))
        return NULL;
    if (record->kind == PERF_KIND_SAMPLE && !(counter[index].layout.sample_type & PERF_HAS_PERIOD))
        record->sample.period = counter[index].period;
    return &counter[index];
}

struct bytes perf_header_build_id(const struct perf_header *header, const struct perf_mapping *mapping)
{
    if (mapping->build_id.size > 0)
        return mapping->build_id;
    uint32_t index = intern_find(&header->build_id_paths, mapping->path.data, mapping->path.size);
    return index == NO_ID ? (struct bytes){0} : header->build_ids.items[index];
}

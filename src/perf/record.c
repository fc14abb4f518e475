#include "perf/record.h"

enum {
    MISC_MODE = 7,
    MISC_MAPS_DATA = 1 << 13,
    MISC_EXEC = 1 << 13,
    MISC_SWITCH_OUT = 1 << 13,
    MISC_PREEMPTED = 1 << 14,
    MISC_BUILD_ID = 1 << 14,
    MISC_SYNTHETIC_FORK = 1 << 13,

    READ_TIME_ENABLED = 1 << 0,
    READ_TIME_RUNNING = 1 << 1,
    READ_ID = 1 << 2,
    READ_GROUP = 1 << 3,
    READ_LOST = 1 << 4,

    BRANCH_HARDWARE_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
    BRANCH_SIZE = 24,

    REGISTERS_32_BIT = 1,
    PROTECTION_EXECUTE = 4,
    MAX_BUILD_ID = 20,

    /* What follows every record but a sample, under sample_id_all. */
    TRAILER_FIELDS =
        PERF_HAS_TID | PERF_HAS_TIME | PERF_HAS_ID | PERF_HAS_STREAM_ID | PERF_HAS_CPU | PERF_HAS_IDENTIFIER,
};

/* In a call chain, values from the last of these up say whose addresses follow. */
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define LOWEST_CONTEXT ((uint64_t)-4095)

static size_t count_bits(uint64_t bits)
{
    size_t count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

static uint64_t optional_u64(struct cursor *in, uint64_t is_there)
{
    return is_there ? cursor_u64(in) : 0;
}

static struct bytes read_array(struct cursor *in, uint64_t count, size_t item_size)
{
    return cursor_bytes(in, count > cursor_left(in) ? UINT64_MAX : count * item_size);
}

static size_t times_size(uint64_t format)
{
    return 8 * count_bits(format & (READ_TIME_ENABLED | READ_TIME_RUNNING));
}

static size_t count_size(uint64_t format)
{
    return 8 + 8 * count_bits(format & (READ_ID | READ_LOST));
}

static struct bytes read_counts(struct cursor *in, uint64_t format)
{
    const uint8_t *start = in->at;
    uint64_t count = format & READ_GROUP ? cursor_u64(in) : 1;
    cursor_skip(in, times_size(format));
    read_array(in, count, count_size(format));
    return (struct bytes){start, (size_t)(in->at - start)};
}

/* The parts of a guest or a hypervisor are left out, since their addresses are of another address space. */
static void read_chain(struct cursor *in, enum perf_mode mode, struct perf_sample *sample)
{
    struct bytes chain = read_array(in, cursor_u64(in), 8);
    struct bytes *part = mode == PERF_MODE_KERNEL ? &sample->kernel_chain : &sample->user_chain;
    for (size_t at = 0; at < chain.size; at += 8) {
        uint64_t address = load_u64(chain.data + at);
        if (address >= LOWEST_CONTEXT) {
            part = address == CONTEXT_KERNEL ? &sample->kernel_chain
                   : address == CONTEXT_USER ? &sample->user_chain
                                             : NULL;
            if (part && part->size > 0)
                part = NULL;
        } else if (part) {
            *part = (struct bytes){part->size ? part->data : chain.data + at, part->size + 8};
        }
    }
}

static void skip_branches(struct cursor *in, uint64_t branch_type)
{
    uint64_t count = cursor_u64(in);
    optional_u64(in, branch_type & BRANCH_HARDWARE_INDEX);
    read_array(in, count, BRANCH_SIZE + (branch_type & BRANCH_COUNTERS ? 8U : 0U));
}

/* The fields that a sample and a trailer share, but for the address that a sample has among them. */
static void read_common(struct cursor *in, uint64_t fields, struct perf_record *record)
{
    if (fields & PERF_HAS_TID) {
        record->pid = cursor_u32(in);
        record->tid = cursor_u32(in);
    }
    record->time = optional_u64(in, fields & PERF_HAS_TIME);
    optional_u64(in, fields & PERF_HAS_ADDRESS);
    optional_u64(in, fields & PERF_HAS_ID);
    optional_u64(in, fields & PERF_HAS_STREAM_ID);
    if (fields & PERF_HAS_CPU)
        record->cpu = (uint32_t)cursor_u64(in);
}

static void read_sample(struct cursor *in, const struct perf_layout *layout, struct perf_record *record)
{
    uint64_t fields = layout->sample_type;
    struct perf_sample *sample = &record->sample;
    optional_u64(in, fields & PERF_HAS_IDENTIFIER);
    sample->ip = optional_u64(in, fields & PERF_HAS_IP);
    read_common(in, fields, record);
    sample->period = optional_u64(in, fields & PERF_HAS_PERIOD);
    if (fields & PERF_HAS_COUNTS)
        sample->counts = read_counts(in, layout->read_format);
    if (fields & PERF_HAS_CHAIN)
        read_chain(in, record->mode, sample);
    if (fields & PERF_HAS_RAW)
        cursor_skip(in, cursor_u32(in));
    if (fields & PERF_HAS_BRANCHES)
        skip_branches(in, layout->branch_sample_type);
    uint64_t abi = optional_u64(in, fields & PERF_HAS_REGISTERS);
    if (abi)
        sample->registers = read_array(in, count_bits(layout->sample_regs_user), 8);
    sample->is_32_bit = abi == REGISTERS_32_BIT;
    uint64_t room = optional_u64(in, fields & PERF_HAS_STACK);
    if (room) {
        sample->stack = cursor_bytes(in, room);
        sample->stack.size = (size_t)min_u64(sample->stack.size, cursor_u64(in));
    }
}

static void read_mapping(struct cursor *in, unsigned misc, struct perf_record *record)
{
    struct perf_mapping *mapping = &record->mapping;
    record->pid = cursor_u32(in);
    record->tid = cursor_u32(in);
    mapping->start = cursor_u64(in);
    mapping->size = cursor_u64(in);
    mapping->file_offset = cursor_u64(in);
    mapping->is_executable = !(misc & MISC_MAPS_DATA);
    if (record->kind == PERF_KIND_MMAP2) {
        if (misc & MISC_BUILD_ID) {
            uint8_t size = (uint8_t)cursor_u32(in);
            mapping->build_id = cursor_bytes(in, MAX_BUILD_ID);
            mapping->build_id.size = (size_t)min_u64(mapping->build_id.size, size);
        } else {
            mapping->device_major = cursor_u32(in);
            mapping->device_minor = cursor_u32(in);
            mapping->inode = cursor_u64(in);
            cursor_skip(in, 8); /* the inode's generation */
        }
        uint32_t protection = cursor_u32(in);
        cursor_skip(in, 4);  /* flags */
        if (protection != 0) /* perf leaves it out of its own record of the kernel */
            mapping->is_executable = protection & PROTECTION_EXECUTE;
    }
    mapping->path = cursor_stringz(in);
}

static void read_task(struct cursor *in, unsigned misc, struct perf_record *record)
{
    record->pid = cursor_u32(in);
    record->task.parent_pid = cursor_u32(in);
    record->tid = cursor_u32(in);
    record->task.parent_tid = cursor_u32(in);
    uint64_t time = cursor_u64(in);
    if (record->time == 0)
        record->time = time;
    record->task.is_synthetic = misc & MISC_SYNTHETIC_FORK;
}

/* Takes the trailer off the end of the record. */
static void read_trailer(struct cursor *in, const struct perf_layout *layout, struct perf_record *record)
{
    uint64_t fields = layout->sample_id_all ? layout->sample_type & TRAILER_FIELDS : 0;
    size_t size = 8 * count_bits(fields);
    if (size > cursor_left(in)) {
        cursor_fail(in);
        return;
    }
    in->end -= size;
    struct cursor trailer = cursor_over((struct bytes){in->end, size});
    read_common(&trailer, fields, record);
}

bool perf_record_parse(struct bytes bytes, const struct perf_layout *layout, struct perf_record *record)
{
    struct cursor in = cursor_over(bytes);
    memset(record, 0, sizeof *record);
    record->pid = record->tid = record->cpu = NO_ID;
    record->kind = cursor_u32(&in);
    unsigned misc = cursor_u16(&in);
    cursor_skip(&in, 2);
    if (!cursor_ok(&in))
        return false;
    record->mode = (misc & MISC_MODE) <= PERF_MODE_GUEST_USER ? misc & MISC_MODE : PERF_MODE_UNKNOWN;
    record->id = perf_record_event_id(bytes, layout);
    if (record->kind != PERF_KIND_SAMPLE)
        read_trailer(&in, layout, record);
    switch (record->kind) {
    case PERF_KIND_SAMPLE:
        read_sample(&in, layout, record);
        break;
    case PERF_KIND_MMAP:
    case PERF_KIND_MMAP2:
        read_mapping(&in, misc, record);
        break;
    case PERF_KIND_COMM:
        record->pid = cursor_u32(&in);
        record->tid = cursor_u32(&in);
        record->comm.name = cursor_stringz(&in);
        record->comm.is_exec = misc & MISC_EXEC;
        break;
    case PERF_KIND_FORK:
    case PERF_KIND_EXIT:
        read_task(&in, misc, record);
        break;
    case PERF_KIND_SWITCH:
    case PERF_KIND_SWITCH_CPU_WIDE:
        record->switched.is_out = misc & MISC_SWITCH_OUT;
        record->switched.is_preempted = misc & MISC_PREEMPTED;
        break;
    case PERF_KIND_LOST:
        record->id = cursor_u64(&in);
        record->lost = cursor_u64(&in);
        break;
    case PERF_KIND_LOST_SAMPLES:
        record->lost = cursor_u64(&in);
        break;
    default:
        break;
    }
    return cursor_ok(&in);
}

uint64_t perf_record_event_id(struct bytes bytes, const struct perf_layout *layout)
{
    uint64_t fields = layout->sample_type;
    if (bytes.size < PERF_RECORD_HEADER_SIZE || !(fields & (PERF_HAS_ID | PERF_HAS_IDENTIFIER)))
        return 0;
    bool is_sample = perf_record_kind(bytes.data) == PERF_KIND_SAMPLE;
    uint64_t passed = is_sample ? PERF_HAS_IP | PERF_HAS_TID | PERF_HAS_TIME | PERF_HAS_ADDRESS
                                : PERF_HAS_STREAM_ID | PERF_HAS_CPU;
    size_t distance = fields & PERF_HAS_IDENTIFIER ? 0 : 8 * count_bits(fields & passed);
    if ((!is_sample && !layout->sample_id_all) || PERF_RECORD_HEADER_SIZE + distance + 8 > bytes.size)
        return 0;
    return load_u64(bytes.data +
                    (is_sample ? PERF_RECORD_HEADER_SIZE + distance : bytes.size - distance - 8));
}

bool perf_sample_register(const struct perf_sample *sample, const struct perf_layout *layout, unsigned bit,
                          uint64_t *value)
{
    if (bit >= 64 || !(layout->sample_regs_user >> bit & 1))
        return false;
    struct cursor in = cursor_over(sample->registers);
    cursor_skip(&in, 8 * count_bits(layout->sample_regs_user & (((uint64_t)1 << bit) - 1)));
    *value = cursor_u64(&in);
    return cursor_ok(&in);
}

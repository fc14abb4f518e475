#include "unwind/eh_frame.h"

#include "image/aot_tables.h"
#include "image/file.h"
#include "unwind/frame_program.h"

enum {
    LARGEST_INDEX = 16 << 20,
    LARGEST_ENTRY = 64 << 10,

    /* How a pointer is written: a format in the low four bits, and what it counts from in the high ones. */
    POINTER_FORMAT = 0x0f,
    POINTER_FROM_ITSELF = 0x10,
    POINTER_OMITTED = 0xff,
    INDEX_ENCODING = 0x3b, /* 32 bits with a sign, from the index's start: what every linker writes */
    INDEX_ROW_SIZE = 8,
};

struct eh_frame {
    struct elf *elf;
    const struct elf_section *managed_code; /* or NULL */
    struct buffer index;
    uint64_t index_address;
    struct bytes rows; /* a function's address and its entry's, sorted by the first */
    struct buffer entry;
    struct buffer common_entry;
};

/* What a CIE says of the entries that refer to it. */
struct common_facts {
    uint8_t pointer_encoding;
    bool has_extra_data;
    bool is_signal_frame;
};

static uint64_t read_pointer(struct cursor *in, uint8_t encoding)
{
    switch (encoding & POINTER_FORMAT) {
    case 0x0:
    case 0x4:
    case 0xc:
        return cursor_u64(in);
    case 0x1:
        return cursor_varuint(in);
    case 0x2:
        return cursor_u16(in);
    case 0x3:
        return cursor_u32(in);
    case 0x9:
        return (uint64_t)read_signed_leb128(in);
    case 0xa:
        return (uint64_t)(int16_t)cursor_u16(in);
    case 0xb:
        return (uint64_t)(int32_t)cursor_u32(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

static bool read_index(struct eh_frame *frames)
{
    struct error error;
    const struct elf_segment *segment = elf_find_segment(frames->elf, ELF_SEGMENT_EH_FRAME);
    if (frames->elf->machine != ELF_MACHINE_X64 || !segment || segment->file_size > LARGEST_INDEX ||
        !elf_read_segment(frames->elf, segment, &frames->index, &error))
        return false;
    struct cursor in = cursor_over(buffer_bytes(&frames->index));
    uint8_t version = cursor_u8(&in);
    uint8_t start_encoding = cursor_u8(&in);
    uint8_t count_encoding = cursor_u8(&in);
    uint8_t row_encoding = cursor_u8(&in);
    if (start_encoding != POINTER_OMITTED)
        read_pointer(&in, start_encoding);
    uint64_t count = read_pointer(&in, count_encoding);
    frames->index_address = segment->address;
    frames->rows = cursor_bytes(&in, min_u64(count, LARGEST_INDEX) * INDEX_ROW_SIZE);
    return cursor_ok(&in) && version == 1 && row_encoding == INDEX_ENCODING;
}

struct eh_frame *eh_frame_create(struct elf *elf)
{
    struct eh_frame *frames = allocate_zeroed(1, sizeof *frames);
    if (!frames) {
        elf_destroy(elf);
        return NULL;
    }
    frames->elf = elf;
    frames->managed_code = aot_managed_code(elf);
    if (read_index(frames))
        return frames;
    eh_frame_destroy(frames);
    return NULL;
}

void eh_frame_destroy(struct eh_frame *frames)
{
    if (!frames)
        return;
    elf_destroy(frames->elf);
    buffer_deinit(&frames->index);
    buffer_deinit(&frames->entry);
    buffer_deinit(&frames->common_entry);
    free(frames);
}

static uint64_t row_address(const struct eh_frame *frames, size_t row, size_t column)
{
    return frames->index_address +
           (uint64_t)(int32_t)load_u32(frames->rows.data + row * INDEX_ROW_SIZE + column * 4);
}

/* A cursor over what follows an entry's length, which has failed if that cannot be read. */
static struct cursor read_entry(const struct elf *elf, uint64_t address, struct buffer *out)
{
    struct error error;
    uint64_t offset;
    if (elf_offset_of_address(elf, address, &offset) && file_read(elf->source, offset, 4, out, &error)) {
        uint32_t size = load_u32(buffer_bytes(out).data);
        if (size <= LARGEST_ENTRY && file_read(elf->source, offset + 4, size, out, &error))
            return cursor_over(buffer_bytes(out));
    }
    return (struct cursor){.failed = true};
}

static bool read_augmentation(struct bytes letters, struct cursor data, struct common_facts *facts)
{
    for (size_t i = 1; i < letters.size; i++) {
        if (letters.data[i] == 'R')
            facts->pointer_encoding = cursor_u8(&data);
        else if (letters.data[i] == 'P')
            read_pointer(&data, cursor_u8(&data));
        else if (letters.data[i] == 'L')
            cursor_u8(&data);
        else if (letters.data[i] == 'S')
            facts->is_signal_frame = true;
        else
            return false;
    }
    return cursor_ok(&data);
}

static bool read_common_entry(struct cursor in, struct common_facts *facts, struct frame_program *program)
{
    uint32_t id = cursor_u32(&in);
    uint8_t version = cursor_u8(&in);
    struct bytes letters = cursor_stringz(&in);
    program->code_factor = cursor_varuint(&in);
    program->data_factor = read_signed_leb128(&in);
    program->return_column = version == 1 ? cursor_u8(&in) : cursor_varuint(&in);
    facts->has_extra_data = letters.size > 0;
    if (facts->has_extra_data &&
        (letters.data[0] != 'z' ||
         !read_augmentation(letters, cursor_over(cursor_bytes(&in, cursor_varuint(&in))), facts)))
        return false;
    program->common_steps = cursor_rest(&in);
    return cursor_ok(&in) && id == 0 && (version == 1 || version == 3);
}

bool eh_frame_find_rule(struct eh_frame *frames, uint64_t file_offset, struct frame_rule *rule)
{
    uint64_t address;
    size_t rows_before;
    if (!elf_address_of_offset(frames->elf, file_offset, &address))
        return false;
    COUNT_LEADING(rows_before, frames->rows.size / INDEX_ROW_SIZE, row,
                  row_address(frames, row, 0) <= address);
    if (rows_before == 0)
        return false;

    uint64_t entry_address = row_address(frames, rows_before - 1, 1);
    struct cursor in = read_entry(frames->elf, entry_address, &frames->entry);
    uint64_t common_address = entry_address + 4 - cursor_u32(&in);
    struct common_facts facts = {0};
    struct frame_program program = {0};
    if (!cursor_ok(&in) ||
        !read_common_entry(read_entry(frames->elf, common_address, &frames->common_entry), &facts, &program))
        return false;

    unsigned origin = facts.pointer_encoding & ~(unsigned)POINTER_FORMAT;
    program.start = read_pointer(&in, facts.pointer_encoding) + (origin ? entry_address + 8 : 0);
    uint64_t size = read_pointer(&in, facts.pointer_encoding);
    if (facts.has_extra_data)
        cursor_skip(&in, cursor_varuint(&in));
    program.steps = cursor_rest(&in);
    if (!cursor_ok(&in) || (origin && origin != POINTER_FROM_ITSELF) || address - program.start >= size ||
        !frame_program_run(&program, address, rule))
        return false;
    rule->is_signal_frame = facts.is_signal_frame;
    return true;
}

struct elf *eh_frame_nativeaot_file(const struct eh_frame *frames, uint64_t file_offset)
{
    const struct elf_section *code = frames->managed_code;
    return code && file_offset - code->offset < code->size ? frames->elf : NULL;
}

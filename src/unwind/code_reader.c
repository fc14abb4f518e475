#include "unwind/code_reader.h"

#include <string.h>

void code_reader_forget(struct code_reader *reader)
{
    for (size_t i = 0; i < CODE_PIECE_COUNT; i++)
        reader->pieces[i].is_filled = false;
}

static const struct code_piece *piece_at(struct code_reader *reader, uint64_t address)
{
    const struct unwind_target *target = &reader->target;
    struct code_piece *piece = &reader->pieces[address / CODE_PIECE_SIZE % CODE_PIECE_COUNT];
    uint64_t start = address - address % CODE_PIECE_SIZE;
    if (!piece->is_filled || piece->start != start) {
        piece->is_filled = true;
        piece->start = start;
        piece->size = target->read_memory
                          ? target->read_memory(target->context, start, piece->bytes, CODE_PIECE_SIZE)
                          : 0;
    }
    return piece;
}

struct bytes code_from(struct code_reader *reader, uint64_t address, uint8_t *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const struct code_piece *piece = piece_at(reader, address + done);
        size_t offset = (size_t)(address + done - piece->start);
        if (offset >= piece->size)
            break;
        size_t part = (size_t)min_u64(size - done, piece->size - offset);
        memcpy(buffer + done, piece->bytes + offset, part);
        done += part;
    }
    return (struct bytes){buffer, done};
}

struct bytes code_before(struct code_reader *reader, uint64_t address, uint8_t *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const struct code_piece *piece = piece_at(reader, address - done - 1);
        size_t end = (size_t)(address - done - piece->start);
        if (end > piece->size)
            break;
        size_t part = (size_t)min_u64(size - done, end);
        done += part;
        memcpy(buffer + size - done, piece->bytes + end - part, part);
    }
    return (struct bytes){buffer + size - done, done};
}

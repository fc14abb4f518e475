/* Reads a process's code through a few kept pieces, so that decoding does not cost a system call for each
 * instruction. */
#ifndef JITSTACK_UNWIND_CODE_READER_H
#define JITSTACK_UNWIND_CODE_READER_H

#include "unwind/unwinder.h"

enum {
    CODE_PIECE_SIZE = 1024,
    CODE_PIECE_COUNT = 16
};

struct code_reader {
    struct unwind_target target;
    struct code_piece {
        bool is_filled;
        uint64_t start;
        size_t size;
        uint8_t bytes[CODE_PIECE_SIZE];
    } pieces[CODE_PIECE_COUNT];
};

/* The JIT keeps writing to its pages, so a piece is good for one sample only. */
void code_reader_forget(struct code_reader *reader);

/* These two fill the buffer as far as the code can be read: from an address on, and up to an address. */
struct bytes code_from(struct code_reader *reader, uint64_t address, uint8_t *buffer, size_t size);
struct bytes code_before(struct code_reader *reader, uint64_t address, uint8_t *buffer, size_t size);

#endif

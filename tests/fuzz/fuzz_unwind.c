/* The unwinder. The input is a process's only mapping, which may be an ELF image, and threads stop near
 * its start. */
#include "fuzz.h"
#include "unwind/unwinder.h"
#include "unwind/x64_instruction.h"

#include <string.h>

enum {
    CODE_START = 0x400000,
    STACK_START = 0x7000000,
    STACK_WORDS = 64,
    STOPS = 4,
    ELF_CODE_OFFSET = 0x100, /* in the seeds */
};

static size_t read_input(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct bytes *input = context;
    require(address / 4096 == (address + size - 1) / 4096);
    if (address - CODE_START >= input->size)
        return 0;
    size = (size_t)min_u64(size, input->size - (address - CODE_START));
    memcpy(buffer, input->data + (address - CODE_START), size);
    return size;
}

static void decode_everywhere(struct bytes input)
{
    for (size_t at = 0; at < input.size; at++) {
        struct x64_instruction instruction = x64_decode((struct bytes){input.data + at, input.size - at});
        require(instruction.size <= min_u64(input.size - at, X64_LONGEST_INSTRUCTION));
        require(instruction.size > 0 || instruction.action == X64_STOP);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    decode_everywhere(input);
    struct unwinder *unwinder = unwinder_create(&(struct unwind_target){UNWIND_X86_64, read_input, &input});
    require(unwinder && unwinder_add_mapping(unwinder, &(struct unwind_mapping){CODE_START, size, 0, NULL}));

    uint64_t first = CODE_START + (size > ELF_CODE_OFFSET && data[0] == 0x7f ? ELF_CODE_OFFSET : 0);
    uint64_t stack[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        stack[i] = i % 4 == 2 ? STACK_START + 8 * (i + 4) : first + 16 + i / 32;
    for (uint64_t stop = 0; stop < STOPS; stop++) {
        uint64_t address = first + 7 * stop + size % 7;
        uint64_t registers[17] = {[6] = STACK_START + 16, [7] = STACK_START, [8] = address};
        struct unwind_sample sample = {stop * 400000000,
                                       unwind_register_mask(UNWIND_X86_64),
                                       {(const uint8_t *)registers, sizeof registers},
                                       {(const uint8_t *)stack, sizeof stack >> stop % 2 * 4},
                                       {(const uint8_t *)stack, sizeof stack}};
        struct unwound_stack found = unwinder_unwind(unwinder, &sample);
        require(found.count >= 1 && found.count <= UNWIND_MAX_FRAMES && found.addresses[0] == address);
        for (size_t i = 1; i < found.count; i++) /* no other word of the stack gets out */
            require(found.addresses[i] - CODE_START <= size);
        if (stop == STOPS - 2)
            require(unwinder_add_mapping(unwinder, &(struct unwind_mapping){first + 4, 8, 0, NULL}));
    }
    unwinder_destroy(unwinder);
    return 0;
}

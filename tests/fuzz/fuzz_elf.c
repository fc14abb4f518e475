/* ELF files with NativeAOT's tables and lines, C++ names and the kernel's list of symbols. An input's first
 * bytes tell which it is. */
#include "fuzz.h"
#include "image/aot_tables.h"
#include "image/demangle.h"
#include "image/elf_debug.h"
#include "image/file.h"
#include "image/kernel_symbols.h"

enum {
    LOOKUPS = 128,
    STEP = 8,
};

static void check(struct native_symbol symbol, uint64_t place)
{
    require(!symbol.name || (symbol.name[0] && place - symbol.start < symbol.size));
}

static void read_elf(struct bytes content)
{
    struct error error = {0};
    struct elf *elf = elf_from_bytes(content, "input", &error);
    fuzz_explained(elf != NULL, &error);
    if (!elf)
        return;
    elf_debug_link(elf);
    struct elf_symbols *symbols = elf_symbols_create(elf);
    require(symbols);
    for (size_t i = 0; i < min_u64(elf->segments.count, 4); i++) {
        for (uint64_t step = 0; step < LOOKUPS; step++) {
            uint64_t offset = elf->segments.items[i].offset + step * STEP;
            struct native_symbol symbol;
            require(elf_symbols_find(symbols, offset, &symbol));
            check(symbol, offset);
        }
    }
    const struct elf_section *managed = aot_managed_code(elf);
    for (uint64_t step = 0; managed && step < LOOKUPS; step++) {
        struct native_symbol symbol;
        require(elf_symbols_find_address(symbols, managed->address + step * STEP, &symbol));
        check(symbol, managed->address + step * STEP);
    }
    struct line_table *lines = line_table_open_nativeaot(elf, &error);
    fuzz_explained(lines != NULL, &error);
    exercise_lines(lines);
    elf_symbols_destroy(symbols);
    elf_destroy(elf);
}

static void read_kernel_list(struct bytes content)
{
    struct fuzz_file file = fuzz_file_create(content);
    struct kernel_symbols *symbols = kernel_symbols_read(file.path);
    require(symbols);
    for (uint64_t distance = 0; distance < (uint64_t)LOOKUPS * STEP; distance += STEP) {
        uint64_t address = 0xffffffff81000000 + distance;
        check(kernel_symbols_find(symbols, address), address);
        check(kernel_symbols_find_built_in(symbols, distance), distance);
    }
    kernel_symbols_destroy(symbols);
    source_destroy(file.source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes content = {data, size};
    if (elf_recognizes(content)) {
        read_elf(content);
    } else if (bytes_start_with(content, "_Z")) {
        struct buffer name = {0};
        demangle(content, &name);
        require(name.size > 0 && name.size <= size + 8192);
        buffer_deinit(&name);
    } else {
        read_kernel_list(content);
    }
    return 0;
}

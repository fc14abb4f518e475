/* Shows the ELF reader to the tests. Each mode answers the lines of standard input.
 *
 *   elf_dump demangle                names
 *   elf_dump file PATH [ROOT]        hexadecimal file offsets; with ROOT, installed debug files are used
 *   elf_dump lines PATH              hexadecimal addresses of a NativeAOT program
 *   elf_dump kernel PATH             hexadecimal addresses */
#include "base/text.h"
#include "image/demangle.h"
#include "image/kernel_symbols.h"
#include "image/line_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static char line[1 << 20];

static bool read_address(uint64_t *address)
{
    if (!fgets(line, sizeof line, stdin))
        return false;
    *address = strtoull(line, NULL, 16);
    return true;
}

static void print_symbol(struct native_symbol symbol)
{
    printf("%" PRIx64 " %" PRIx64 " %s\n", symbol.start, symbol.size, symbol.name ? symbol.name : "?");
}

static bool show_names(void)
{
    struct buffer name = {0};
    while (fgets(line, sizeof line, stdin)) {
        name.size = 0;
        demangle((struct bytes){(const uint8_t *)line, strcspn(line, "\n")}, &name);
        puts(buffer_string(&name));
    }
    buffer_deinit(&name);
    return true;
}

static bool show_file(const char *path, const char *root)
{
    struct error error = {0};
    struct buffer whole_path = {0};
    buffer_format(&whole_path, "%s%s", root ? root : "", path);
    struct elf *elf = elf_open(buffer_string(&whole_path), &error);
    struct elf_symbols *symbols = elf ? elf_symbols_create(elf) : NULL;
    bool ok = symbols && (!root || elf_symbols_add_installed(symbols, root, path));
    for (uint64_t offset; ok && read_address(&offset);) {
        struct native_symbol symbol;
        ok = elf_symbols_find(symbols, offset, &symbol);
        print_symbol(symbol);
    }
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    elf_symbols_destroy(symbols);
    elf_destroy(elf);
    buffer_deinit(&whole_path);
    return ok;
}

static bool show_lines(const char *path)
{
    struct error error = {0};
    struct elf *elf = elf_open(path, &error);
    struct elf_symbols *symbols = elf ? elf_symbols_create(elf) : NULL;
    struct line_table *table = symbols ? line_table_open_nativeaot(elf, &error) : NULL;
    bool ok = table;
    for (uint64_t address; ok && read_address(&address);) {
        struct native_symbol method;
        struct source_line found;
        ok = elf_symbols_find_address(symbols, address, &method);
        struct rva_range code = {(uint32_t)method.start, (uint32_t)method.size};
        if (method.name && line_table_find_offset(table, code, (uint32_t)(address - method.start), &found))
            printf("%s:%u\n", line_table_document(table, found.document)->path, found.line);
        else
            puts("?");
    }
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    line_table_destroy(table);
    elf_symbols_destroy(symbols);
    elf_destroy(elf);
    return ok;
}

static bool show_kernel(const char *path)
{
    struct kernel_symbols *symbols = kernel_symbols_read(path);
    bool ok = symbols != NULL;
    for (uint64_t address; ok && read_address(&address);)
        print_symbol(kernel_symbols_find(symbols, address));
    kernel_symbols_destroy(symbols);
    return ok;
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "demangle") == 0)
        return !show_names();
    if (count >= 3 && strcmp(arguments[1], "file") == 0)
        return !show_file(arguments[2], arguments[3]);
    if (count == 3 && strcmp(arguments[1], "lines") == 0)
        return !show_lines(arguments[2]);
    if (count == 3 && strcmp(arguments[1], "kernel") == 0)
        return !show_kernel(arguments[2]);
    return 2;
}

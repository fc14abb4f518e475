#include "image/kernel_symbols.h"

#include "base/text.h"
#include "image/file.h"

enum {
    CHUNK_SIZE = 32 * 1024,
    LARGEST_FILE = 256 << 20,
    SMALLEST_PAGE = 4096,
    LARGEST_FUNCTION = 1 << 20,
};

struct entry {
    uint64_t address;
    uint32_t name;   /* an offset in the names, or NO_ID for what only ends the function before it */
    uint16_t module; /* counts the changes of module in the file */
    bool is_local;
};

struct kernel_symbols {
    VECTOR(struct entry) entries; /* sorted */
    struct buffer names;
    uint64_t text_start; /* 0 if unknown, like the end */
    uint64_t text_end;
    char module_name[64];
    uint16_t module;
};

/* Padding before a function, and the labels at the edges of sections. */
static bool is_boundary(struct bytes name)
{
    static const char *const endings[] = {"_text_start", "_text_end"};
    static const char *const labels[] = {"_text", "_stext", "_etext", "_sinittext", "_einittext"};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (bytes_equal(name, labels[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t size = strlen(endings[i]);
        if (name.size >= size && memcmp(name.data + name.size - size, endings[i], size) == 0)
            return true;
    }
    return bytes_start_with(name, "__pfx_") || bytes_start_with(name, "__cfi_");
}

/* "ffffffff81000000 T name", then perhaps a tab and "[module]". A hidden address is 0. */
static bool add_line(struct kernel_symbols *symbols, const char *line)
{
    struct entry entry = {.name = NO_ID};
    for (; hex_digit_value(*line) >= 0; line++)
        entry.address = entry.address << 4 | (unsigned)hex_digit_value(*line);
    if (entry.address == 0 || line[0] != ' ' || !line[1] || line[2] != ' ' || line[3] == '$')
        return true;
    struct bytes name = {(const uint8_t *)line + 3, strcspn(line + 3, "\t")};
    const char *module = line + 3 + name.size;
    if (strncmp(module, symbols->module_name, sizeof symbols->module_name - 1) != 0) {
        size_t size = (size_t)min_u64(strlen(module), sizeof symbols->module_name - 1);
        memcpy(symbols->module_name, module, size);
        symbols->module_name[size] = 0;
        symbols->module++;
    }
    if (symbols->module == 0 && bytes_equal(name, "_text"))
        symbols->text_start = entry.address;
    if (symbols->module == 0 && bytes_equal(name, "_etext"))
        symbols->text_end = entry.address;
    entry.module = symbols->module;
    entry.is_local = line[1] == 't';
    if (strchr("tTwW", line[1]) && name.size > 0 && !is_boundary(name)) {
        entry.name = (uint32_t)symbols->names.size;
        buffer_append(&symbols->names, name.data, name.size);
        buffer_fill(&symbols->names, 0, 1);
    }
    return !symbols->names.failed && vector_push(&symbols->entries, entry);
}

/* The file has no size, and is not held whole. */
static bool read_lines(struct kernel_symbols *symbols, int file)
{
    char chunk[CHUNK_SIZE];
    size_t held = 0;
    for (uint64_t total = 0; total < LARGEST_FILE && held < sizeof chunk;) {
        int64_t got = file_read_some(file, NO_OFFSET, chunk + held, sizeof chunk - held);
        if (got <= 0)
            break;
        total += (uint64_t)got;
        held += (size_t)got;
        char *line = chunk;
        for (char *end; (end = memchr(line, '\n', held)) != NULL; line = end + 1) {
            *end = 0;
            held -= (size_t)(end + 1 - line);
            if (!add_line(symbols, line))
                return false;
        }
        memmove(chunk, line, held);
    }
    return true;
}

static uint64_t address_of(const void *entry)
{
    return ((const struct entry *)entry)->address;
}

static bool sort_entries(struct kernel_symbols *symbols)
{
    for (size_t i = 1; i < symbols->entries.count; i++)
        if (symbols->entries.items[i].address < symbols->entries.items[i - 1].address)
            return vector_sort_by_key(&symbols->entries, address_of);
    return true;
}

struct kernel_symbols *kernel_symbols_read(const char *path)
{
    struct kernel_symbols *symbols = calloc(1, sizeof *symbols);
    int file = symbols ? file_open_to_read(path) : NO_FILE;
    bool ok = file < 0 || (read_lines(symbols, file) && sort_entries(symbols));
    file_close(file);
    if (ok)
        return symbols;
    kernel_symbols_destroy(symbols);
    return NULL;
}

void kernel_symbols_destroy(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    vector_free(&symbols->entries);
    buffer_deinit(&symbols->names);
    free(symbols);
}

bool kernel_symbols_are_empty(const struct kernel_symbols *symbols)
{
    return symbols->names.size == 0;
}

/* Code that the file does not list may follow a module, but not within its last page. */
static uint64_t size_of(const struct entry *entry, const struct entry *next)
{
    uint64_t gap = next ? next->address - entry->address : UINT64_MAX;
    if (next && next->module == entry->module && gap <= LARGEST_FUNCTION)
        return gap;
    return min_u64(gap, SMALLEST_PAGE - entry->address % SMALLEST_PAGE);
}

struct native_symbol kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address)
{
    const struct entry *entries = symbols->entries.items;
    struct native_symbol found = {0};
    size_t count;
    COUNT_LEADING(count, symbols->entries.count, i, entries[i].address <= address);
    if (count == 0)
        return found;
    uint64_t start = entries[count - 1].address;
    uint64_t size = size_of(&entries[count - 1], count < symbols->entries.count ? &entries[count] : NULL);
    uint64_t best = UINT64_MAX;
    for (size_t i = count; address - start < size && i-- > 0 && entries[i].address == start;) {
        if (entries[i].name == NO_ID)
            continue;
        const char *name = (const char *)symbols->names.data + entries[i].name;
        uint64_t rank = alias_rank(name, entries[i].is_local);
        if (rank <= best) {
            best = rank;
            found = (struct native_symbol){.start = start, .size = size, .name = name};
        }
    }
    return found;
}

struct native_symbol kernel_symbols_find_built_in(const struct kernel_symbols *symbols, uint64_t distance)
{
    if (symbols->text_start == 0 || add_saturating(symbols->text_start, distance) >= symbols->text_end)
        return (struct native_symbol){0};
    struct native_symbol found = kernel_symbols_find(symbols, symbols->text_start + distance);
    found.start -= symbols->text_start;
    return found;
}

struct build_id kernel_build_id(const char *path)
{
    uint8_t notes[4096];
    int file = file_open_to_read(path);
    int64_t size = file < 0 ? 0 : file_read_some(file, NO_OFFSET, notes, sizeof notes);
    file_close(file);
    return build_id_in_notes((struct bytes){notes, (size_t)max_i64(size, 0)});
}

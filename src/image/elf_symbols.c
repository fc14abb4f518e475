#include "image/elf_symbols.h"

#include "base/aot_ending.h"
#include "base/id_map.h"
#include "image/aot_methods.h"
#include "image/aot_tables.h"
#include "image/demangle.h"
#include "image/elf_debug.h"
#include "image/file.h"

enum {
    SYMBOL_UNTYPED = 0,
    SYMBOL_FUNCTION = 2,
    BINDING_LOCAL = 0,
    FIRST_SPECIAL_SECTION = 0xff00,
    RELOCATION_JUMP_SLOT = 7, /* on x64 */

    RELOCATION_SIZE = 24,
    PLT_ENTRY_SIZE = 16,
    SYMBOLS_IN_CHUNK = 2048,
    MAX_FUNCTIONS = 4 << 20,
    MAX_TABLES = 8,
    LARGEST_PLT = 4 << 20,
    LONGEST_NAME = 4096,
    MAX_NEIGHBOURS = 64, /* how far a lookup goes back, for aliases and for a function around others */
};

struct function {
    uint32_t start; /* from the table's base */
    uint32_t size;
    uint32_t name; /* an offset in its strings */
    uint8_t strings;
    bool is_local;
    bool is_plt_entry;
};

struct strings {
    const struct elf *file;
    const struct elf_section *section;
};

struct elf_symbols {
    const struct elf *elf;
    uint64_t base;
    VECTOR(struct function) functions; /* sorted; aliases are all kept */
    struct strings strings[MAX_TABLES];
    uint8_t string_count;
    VECTOR(struct elf *) debug_files;
    const char *full_source;
    const struct elf *full_file;
    const struct elf_section *managed_code; /* these two are NULL unless it is a NativeAOT program */
    struct aot_methods *methods;
    struct buffer raw;
    struct buffer candidate;
    struct buffer name;
};

struct symbol_record {
    uint32_t name;
    uint8_t type;
    uint8_t binding;
    uint16_t section;
    uint64_t address;
    uint64_t size;
};

static struct symbol_record read_record(struct cursor *in, const struct elf *file)
{
    struct symbol_record record = {.name = cursor_u32(in)};
    if (file->pointer_size == 4) {
        record.address = cursor_u32(in);
        record.size = cursor_u32(in);
    }
    uint8_t info = cursor_u8(in);
    record.type = info & 15;
    record.binding = info >> 4;
    cursor_skip(in, 1); /* the visibility */
    record.section = cursor_u16(in);
    if (file->pointer_size == 8) {
        record.address = cursor_u64(in);
        record.size = cursor_u64(in);
    }
    if (file->machine == ELF_MACHINE_ARM) /* the lowest bit marks Thumb code */
        record.address &= ~(uint64_t)1;
    return record;
}

/* An indirect function is left out: its address is that of the code that chooses it. */
static bool is_function(const struct elf *file, const struct symbol_record *record)
{
    if (record->section == 0 || record->section >= min_u64(file->sections.count, FIRST_SPECIAL_SECTION))
        return false;
    return record->type == SYMBOL_FUNCTION ||
           (record->type == SYMBOL_UNTYPED &&
            (file->sections.items[record->section].flags & ELF_SECTION_IS_CODE));
}

static bool add_function(struct elf_symbols *symbols, const struct symbol_record *record, bool is_plt_entry)
{
    uint64_t start = record->address - symbols->base;
    if (record->name == 0 || record->size == 0 || start > UINT32_MAX || record->size > UINT32_MAX - start ||
        symbols->functions.count >= MAX_FUNCTIONS)
        return true;
    struct function function = {(uint32_t)start,
                                (uint32_t)record->size,
                                record->name,
                                (uint8_t)(symbols->string_count - 1),
                                record->binding == BINDING_LOCAL,
                                is_plt_entry};
    return vector_push(&symbols->functions, function);
}

static bool is_managed_code(const struct elf_symbols *symbols, uint64_t address)
{
    return symbols->managed_code && address - symbols->managed_code->address < symbols->managed_code->size;
}

static bool add_table(struct elf_symbols *symbols, const struct elf *file, const struct elf_section *table)
{
    if (!table || symbols->string_count == MAX_TABLES)
        return true;
    symbols->strings[symbols->string_count++] = (struct strings){file, &file->sections.items[table->link]};
    uint64_t chunk = (uint64_t)SYMBOLS_IN_CHUNK * elf_symbol_size(file);
    struct buffer records = {0};
    bool ok = true;
    for (uint64_t at = 0; ok && at < table->size; at += chunk) {
        ok = elf_read_if_there(file, table->offset + at, min_u64(chunk, table->size - at), &records);
        struct cursor in = cursor_over(buffer_bytes(&records));
        while (ok && cursor_left(&in) >= elf_symbol_size(file)) {
            struct symbol_record record = read_record(&in, file);
            /* .NET 8 gives some of its methods no size. Their first byte is enough to find them. */
            if (record.size == 0 && is_managed_code(symbols, record.address))
                record.size = 1;
            ok = !is_function(file, &record) || add_function(symbols, &record, false);
        }
    }
    buffer_deinit(&records);
    return ok;
}

/* The slot that an x64 PLT entry jumps through, or 0. */
static uint64_t slot_of_entry(const uint8_t *code, uint64_t address)
{
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    at += code[at] == 0xf2;                                       /* bnd */
    if (code[at] != 0xff || code[at + 1] != 0x25)
        return 0;
    return address + at + 6 + (uint64_t)(int64_t)(int32_t)load_u32(code + at + 2);
}

/* The symbol that is bound to each slot. */
static bool read_slots(const struct elf *elf, struct buffer *scratch, struct id_map *slots)
{
    const struct elf_section *section = elf_find_section(elf, ".rela.plt");
    if (!section)
        return true;
    bool ok = elf_read_if_there(elf, section->offset, min_u64(section->size, LARGEST_PLT), scratch);
    for (struct cursor in = cursor_over(buffer_bytes(scratch)); ok && cursor_left(&in) >= RELOCATION_SIZE;) {
        uint64_t slot = cursor_u64(&in);
        uint32_t type = cursor_u32(&in);
        uint32_t symbol = cursor_u32(&in);
        cursor_skip(&in, 8); /* the addend */
        ok = type != RELOCATION_JUMP_SLOT || slot == 0 || symbol == NO_ID || id_map_put(slots, slot, symbol);
    }
    return ok;
}

/* Entries are decoded, since their order need not be that of the relocations. `table` was added last. */
static bool add_plt(struct elf_symbols *symbols, const struct elf_section *table)
{
    const struct elf *elf = symbols->elf;
    const struct elf_section *plt = elf_find_section(elf, ".plt.sec");
    plt = plt ? plt : elf_find_section(elf, ".plt");
    if (!table || !plt || elf->machine != ELF_MACHINE_X64 || elf->pointer_size != 8)
        return true;
    struct id_map slots = {0};
    struct buffer code = {0};
    bool ok = read_slots(elf, &code, &slots) &&
              elf_read_if_there(elf, plt->offset, min_u64(plt->size, LARGEST_PLT), &code);
    for (size_t at = 0; ok && at + PLT_ENTRY_SIZE <= code.size; at += PLT_ENTRY_SIZE) {
        uint64_t index = id_map_get(&slots, slot_of_entry(code.data + at, plt->address + at));
        if (index >= table->size / elf_symbol_size(elf))
            continue;
        ok = elf_read_if_there(elf, table->offset + index * elf_symbol_size(elf), 4, &symbols->raw);
        struct cursor in = cursor_over(buffer_bytes(&symbols->raw));
        struct symbol_record entry = {
            .name = cursor_u32(&in), .address = plt->address + at, .size = PLT_ENTRY_SIZE};
        ok = ok && add_function(symbols, &entry, true);
    }
    buffer_deinit(&code);
    id_map_deinit(&slots);
    return ok;
}

static uint64_t start_of(const void *function)
{
    return ((const struct function *)function)->start;
}

static bool add_full_table(struct elf_symbols *symbols, const struct elf *file, const char *source)
{
    const struct elf_section *table = elf_find_symbols(file, ELF_SECTION_SYMBOLS);
    if (table) {
        symbols->full_source = source;
        symbols->full_file = file;
    }
    return add_table(symbols, file, table) && vector_sort_by_key(&symbols->functions, start_of);
}

static bool add_owned(struct elf_symbols *symbols, struct elf *debug, const char *source)
{
    if (vector_push(&symbols->debug_files, debug))
        return add_full_table(symbols, debug, source);
    elf_destroy(debug);
    return false;
}

struct elf_symbols *elf_symbols_create(const struct elf *elf)
{
    struct elf_symbols *symbols = calloc(1, sizeof *symbols);
    if (!symbols)
        return NULL;
    const struct elf_segment *first = elf_find_segment(elf, ELF_SEGMENT_LOAD);
    symbols->elf = elf;
    symbols->base = first ? first->address : 0;
    const struct elf_section *exports = elf_find_symbols(elf, ELF_SECTION_DYNAMIC_SYMBOLS);
    struct elf *embedded = NULL;
    symbols->managed_code = aot_managed_code(elf);
    symbols->methods = symbols->managed_code ? aot_methods_create(elf) : NULL;
    if ((symbols->methods || !symbols->managed_code) && add_table(symbols, elf, exports) &&
        add_plt(symbols, exports) && add_full_table(symbols, elf, elf->source->name) &&
        (symbols->full_source || elf_open_embedded_debug_file(elf, &embedded)) &&
        (!embedded || add_owned(symbols, embedded, elf->source->name)))
        return symbols;
    elf_symbols_destroy(symbols);
    return NULL;
}

void elf_symbols_destroy(struct elf_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->debug_files.count; i++)
        elf_destroy(symbols->debug_files.items[i]);
    vector_free(&symbols->debug_files);
    aot_methods_destroy(symbols->methods);
    vector_free(&symbols->functions);
    buffer_deinit(&symbols->raw);
    buffer_deinit(&symbols->candidate);
    buffer_deinit(&symbols->name);
    free(symbols);
}

bool elf_symbols_add_debug_file(struct elf_symbols *symbols, struct elf *debug)
{
    return add_owned(symbols, debug, debug->source->name);
}

bool elf_symbols_add_installed(struct elf_symbols *symbols, const char *root, const char *path)
{
    struct elf *debug = NULL;
    return symbols->full_source || (elf_open_installed_debug_file(symbols->elf, root, path, &debug) &&
                                    (!debug || elf_symbols_add_debug_file(symbols, debug)));
}

const char *elf_symbols_full_source(const struct elf_symbols *symbols)
{
    return symbols->full_source;
}

const struct elf *elf_symbols_full_file(const struct elf_symbols *symbols)
{
    return symbols->full_file;
}

/* Leaves it in symbols->candidate, without a version such as "@@GLIBC_2.3.2". Empty if it is damaged. */
static bool read_name(struct elf_symbols *symbols, const struct function *function, bool *is_mangled)
{
    const struct strings *strings = &symbols->strings[function->strings];
    uint64_t left = strings->section->size - min_u64(strings->section->size, function->name);
    if (!elf_read_if_there(strings->file, strings->section->offset + function->name,
                           min_u64(left, LONGEST_NAME), &symbols->raw))
        return false;
    const char *raw = buffer_string(&symbols->raw);
    struct bytes name = {(const uint8_t *)raw, strcspn(raw, "@")};
    *is_mangled = bytes_start_with(name, "_Z");
    symbols->candidate.size = 0;
    demangle(name, &symbols->candidate);
    if (function->is_plt_entry && name.size > 0)
        buffer_text(&symbols->candidate, "@plt");
    buffer_string(&symbols->candidate);
    return !symbols->raw.failed && !symbols->candidate.failed;
}

uint64_t alias_rank(const char *name, bool is_local)
{
    return (uint64_t)is_local << 48 | (uint64_t)strspn(name, "_") << 24 | strlen(name);
}

static bool holds(const struct function *function, uint32_t position)
{
    return position - function->start < function->size;
}

/* Chooses among the functions up to `last` that start where it does. C names at one address are taken for
 * aliases of one function; different C++ names are different functions. */
static bool choose_name(struct elf_symbols *symbols, size_t last, uint32_t position,
                        struct native_symbol *found)
{
    const struct function *functions = symbols->functions.items;
    uint64_t best = UINT64_MAX;
    bool has_mangled = false;
    for (size_t back = 0; back <= last && back < MAX_NEIGHBOURS; back++) {
        const struct function *function = &functions[last - back];
        bool is_mangled;
        if (function->start != functions[last].start)
            break;
        if (!holds(function, position))
            continue;
        if (!read_name(symbols, function, &is_mangled))
            return false;
        const char *name = buffer_string(&symbols->candidate);
        if (!name[0] || (found->is_managed && strcmp(name, "__start___managedcode") == 0))
            continue;
        /* NativeAOT joins a type and its method so. The method's other names are for callers in C. */
        is_mangled |= found->is_managed && name[0] != '_' && strstr(name, "__");
        found->is_shared |= is_mangled && has_mangled && strcmp(name, buffer_string(&symbols->name)) != 0;
        has_mangled |= is_mangled;
        uint64_t rank = alias_rank(name, found->is_managed ? !is_mangled : function->is_local);
        if (rank > best || (rank == best && strcmp(name, buffer_string(&symbols->name)) >= 0))
            continue;
        best = rank;
        found->start = symbols->base + function->start;
        found->size = function->size;
        symbols->name.size = 0;
        buffer_text(&symbols->name, name);
    }
    return true;
}

static bool find_in_tables(struct elf_symbols *symbols, uint64_t address, struct native_symbol *found)
{
    if (address - symbols->base > UINT32_MAX)
        return true;
    uint32_t position = (uint32_t)(address - symbols->base);
    size_t count = vector_count_up_to(&symbols->functions, position);
    for (size_t back = 1; back <= count && back <= MAX_NEIGHBOURS; back++)
        if (holds(&symbols->functions.items[count - back], position))
            return choose_name(symbols, count - back, position, found);
    return true;
}

/* A method that NativeAOT's own tables leave out has its symbol's name. */
static bool find_method(struct elf_symbols *symbols, uint64_t address, struct native_symbol *found)
{
    struct native_symbol method;
    if (!aot_methods_find(symbols->methods, address, &symbols->name, &method))
        return false;
    *found = symbols->name.size > 0 ? method : (struct native_symbol){0};
    found->is_managed = true;
    if (found->size > 0)
        return true;
    if (!find_in_tables(symbols, method.size > 0 ? method.start : address, found))
        return false;
    if (found->size > 0 && method.size > 0)
        found->size = found->start == method.start ? method.size : 0;
    return true;
}

bool elf_symbols_find_address(struct elf_symbols *symbols, uint64_t address, struct native_symbol *found)
{
    *found = (struct native_symbol){0};
    if (!(is_managed_code(symbols, address) ? find_method : find_in_tables)(symbols, address, found))
        return false;
    if (found->size == 0)
        return true;
    buffer_text(&symbols->name, found->is_shared ? " [shared code]" : "");
    if (found->is_managed)
        buffer_text(&symbols->name,
                    aot_methods_are_folded(symbols->methods) ? AOT_FOLDED_ENDING : AOT_ENDING);
    found->name = buffer_string(&symbols->name);
    return !symbols->name.failed;
}

bool elf_symbols_find(struct elf_symbols *symbols, uint64_t offset, struct native_symbol *found)
{
    uint64_t address;
    *found = (struct native_symbol){0};
    if (!elf_address_of_offset(symbols->elf, offset, &address))
        return true;
    bool ok = elf_symbols_find_address(symbols, address, found);
    if (found->name)
        found->start += offset - address;
    return ok;
}

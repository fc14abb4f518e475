#include "collect/native_code.h"

#include "base/text.h"
#include "image/aot_tables.h"
#include "image/file.h"

#include <stdio.h>

enum {
    MAX_TEXT_SIZE = 4096,
    LARGEST_VDSO = 64 << 10,
    LABEL_RADIUS = 8,
    MAX_KNOWN_ADDRESSES = 1 << 15,
};

static const uint64_t KERNEL_START = 0xffff800000000000;

#define UNIVERSAL_TYPE(its_id, its_name) \
    { \
        .provider = PROVIDER_UNIVERSAL_SYSTEM, .id = (its_id), .provider_name = "Universal.System", \
        .name = (its_name) \
    }

static const struct event_type mapping_type = UNIVERSAL_TYPE(3, "ProcessMapping");
static const struct event_type symbol_type = UNIVERSAL_TYPE(4, "ProcessSymbol");
static const struct event_type metadata_type = UNIVERSAL_TYPE(5, "ProcessMappingMetadata");
static const struct event_type unload_type = UNIVERSAL_TYPE(6, "ProcessMappingUnload");

/* One mapping of its code. */
struct library {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    uint64_t id; /* 0 until it is in the recording */
    struct buffer path;
    struct elf *elf; /* NULL if the file is out of reach */
    struct elf_symbols *symbols;
    enum code_kind kind;
};

static void library_deinit(struct library *library)
{
    elf_symbols_destroy(library->symbols);
    elf_destroy(library->elf);
    buffer_deinit(&library->path);
}

void native_code_deinit(struct native_code *code)
{
    for (size_t i = 0; i < code->libraries.count; i++)
        library_deinit(&code->libraries.items[i]);
    vector_free(&code->libraries);
    kernel_symbols_destroy(code->kernel);
    id_map_deinit(&code->kinds);
    id_map_deinit(&code->written);
    id_map_deinit(&code->kernel_numbers);
}

static void put_text(struct buffer *out, const char *text)
{
    size_t size = min_u64(strlen(text), MAX_TEXT_SIZE);
    buffer_integer(out, size, 2);
    buffer_append(out, text, size);
}

static void put_range(struct buffer *out, uint64_t id, uint64_t start, uint64_t end)
{
    buffer_varuint(out, id);
    buffer_varuint(out, start);
    buffer_varuint(out, end - 1);
}

static bool add_event(struct native_code *code, const struct event_type *type, int64_t time)
{
    return sampler_output_add(code->output, type, time, NO_TID, (struct bytes){0});
}

static bool write_identity(struct native_code *code, const struct library *library, int64_t time)
{
    struct buffer json = {0};
    buffer_text(&json, "{\"type\": \"ELF\",\"build_id\": \"");
    build_id_format(&library->elf->build_id, &json);
    buffer_text(&json, "\"}");
    struct buffer *out = &code->output->payload;
    buffer_varuint(out, library->id);
    put_text(out, buffer_string(&json));
    put_text(out, "");
    out->failed |= json.failed;
    buffer_deinit(&json);
    return add_event(code, &metadata_type, time);
}

static bool write_mapping(struct native_code *code, struct library *library, int64_t time)
{
    library->id = ++code->last_id;
    bool has_identity = library->elf && library->elf->build_id.size > 0;
    if (has_identity && !write_identity(code, library, time))
        return false;
    struct buffer *out = &code->output->payload;
    put_range(out, library->id, library->start, library->end);
    buffer_varuint(out, library->file_offset);
    put_text(out, buffer_string(&library->path));
    buffer_varuint(out, has_identity ? library->id : 0);
    return add_event(code, &mapping_type, time);
}

static bool write_symbol(struct native_code *code, const struct library *library, struct native_symbol symbol,
                         int64_t time)
{
    if (!symbol.name || id_map_get(&code->written, symbol.start) == (uint32_t)library->id)
        return true;
    struct buffer *out = &code->output->payload;
    buffer_varuint(out, ++code->last_id);
    put_range(out, library->id, symbol.start, symbol.start + symbol.size);
    put_text(out, symbol.name);
    return id_map_put(&code->written, symbol.start, (uint32_t)library->id) &&
           add_event(code, &symbol_type, time);
}

static struct library *add_library(struct native_code *code, struct library library, const char *path)
{
    buffer_text(&library.path, path);
    if (!library.path.failed && vector_push(&code->libraries, library))
        return vector_last(&code->libraries);
    library_deinit(&library);
    return NULL;
}

static bool write_label(struct native_code *code, const struct library *library, uint64_t address,
                        const char *name, int64_t time)
{
    return write_symbol(code, library,
                        (struct native_symbol){.start = address - LABEL_RADIUS,
                                               .size = (uint64_t)2 * LABEL_RADIUS,
                                               .name = name},
                        time);
}

bool native_code_start(struct native_code *code, int64_t time)
{
    struct library kernel = {.start = KERNEL_START, .end = UINT64_MAX, .kind = CODE_NATIVE};
    struct library range = {.start = FRAME_OF_COLLECTING - LABEL_RADIUS,
                            .end = FRAME_OF_WRITE_BARRIER + LABEL_RADIUS,
                            .kind = CODE_RUNTIME};
    code->kernel = kernel_symbols_read("/proc/kallsyms");
    struct library *labels =
        code->kernel && add_library(code, kernel, "vmlinux") ? add_library(code, range, "coreclr") : NULL;
    return labels && write_mapping(code, labels, time) &&
           write_label(code, labels, FRAME_OF_COLLECTING, "[garbage collection]", time) &&
           write_label(code, labels, FRAME_OF_COMPILING, "[compiling]", time) &&
           write_label(code, labels, FRAME_OF_STUB, "[call stub]", time) &&
           write_label(code, labels, FRAME_OF_WRITE_BARRIER, "[write barrier]", time);
}

static bool unmap(struct native_code *code, size_t index, int64_t time)
{
    struct library library = code->libraries.items[index];
    code->libraries.items[index] = code->libraries.items[--code->libraries.count];
    library_deinit(&library);
    id_map_deinit(&code->kinds);
    if (code->written.count >= MAX_KNOWN_ADDRESSES) /* a symbol that is written again does no harm */
        id_map_deinit(&code->written);
    if (library.id == 0)
        return true;
    put_range(&code->output->payload, library.id, library.start, library.end);
    return add_event(code, &unload_type, time);
}

/* The kernel's library has no file, but is a whole ELF image in memory. */
static struct elf *read_vdso(const struct native_code *code, const struct mapping *mapping)
{
    struct source *memory = process_memory_open(code->pid);
    struct buffer image = {0};
    struct error ignored = {0};
    struct elf *elf =
        memory && mapping->end - mapping->start <= LARGEST_VDSO &&
                file_read(memory, mapping->start, mapping->end - mapping->start, &image, &ignored)
            ? elf_from_bytes(buffer_bytes(&image), mapping->path, &ignored)
            : NULL;
    source_destroy(memory);
    buffer_deinit(&image);
    return elf;
}

/* A single-file program holds the runtime, and its assemblies past the end of its segments. */
static bool open_library(const struct native_code *code, const struct mapping *mapping,
                         struct library *library)
{
    const char *name = path_base_name(mapping->path);
    struct error ignored = {0};
    struct source *source = *mapping->path == '/' ? mapping_open(mapping, code->pid) : NULL;
    library->kind = strcmp(name, "libclrjit.so") == 0 ? CODE_COMPILER
                    : strcmp(name, "libcoreclr.so") == 0 || strncmp(name, "libclrgc", strlen("libclrgc")) == 0
                        ? CODE_RUNTIME
                        : CODE_NATIVE;
    if (strcmp(name, "[vdso]") == 0)
        library->elf = read_vdso(code, mapping);
    if (!source)
        return strcmp(name, "[vdso]") == 0 || strstr(name, ".so");
    library->elf = elf_create(source, &ignored);
    uint64_t address;
    return library->elf && (elf_address_of_offset(library->elf, mapping->file_offset, &address) ||
                            elf_address_of_offset(library->elf, mapping->file_offset + 4095, &address));
}

static void write_path(const struct library *library, struct buffer *path)
{
    if (library->elf && library->elf->source->descriptor != NO_FILE)
        buffer_format(path, "/proc/self/fd/%d", library->elf->source->descriptor);
}

bool native_code_map(struct native_code *code, const struct mapping *mapping, int64_t time,
                     struct buffer *path)
{
    for (size_t i = code->libraries.count; i-- > 0;) {
        const struct library *old = &code->libraries.items[i];
        if (old->end <= mapping->start || mapping->end <= old->start || is_kernel_address(old->start))
            continue;
        /* A change of protection announces a part of it again. */
        if (old->inode == mapping->inode && old->start <= mapping->start && mapping->end <= old->end &&
            old->start - old->file_offset == mapping->start - mapping->file_offset) {
            write_path(old, path);
            return true;
        }
        if (!unmap(code, i, time))
            return false;
    }
    struct library library = {.start = mapping->start,
                              .end = mapping->end,
                              .file_offset = mapping->file_offset,
                              .inode = mapping->inode};
    if (!open_library(code, mapping, &library)) {
        library_deinit(&library);
        return true;
    }
    write_path(&library, path);
    code->has_compiler_library |= library.kind == CODE_COMPILER;
    id_map_deinit(&code->kinds);
    struct library *added = add_library(code, library, mapping->path);
    /* NativeAOT's own events come late, and can be older than the first sample. */
    return added && (!added->elf || !aot_managed_code(added->elf) || write_mapping(code, added, time));
}

static struct library *library_at(const struct native_code *code, uint64_t address)
{
    for (struct library *library = code->libraries.items; library < vector_end(&code->libraries); library++)
        if (library->start <= address && address < library->end)
            return library;
    return NULL;
}

static bool find_symbol(struct native_code *code, struct library *library, uint64_t address,
                        struct native_symbol *symbol)
{
    if (!library->elf)
        return true;
    if (!library->symbols) {
        char root[32];
        snprintf(root, sizeof root, "/proc/%u/root", code->pid);
        library->symbols = elf_symbols_create(library->elf);
        if (!library->symbols ||
            !elf_symbols_add_installed(library->symbols, root, buffer_string(&library->path)))
            return false;
    }
    uint64_t shift = library->start - library->file_offset;
    bool ok = elf_symbols_find(library->symbols, address - shift, symbol);
    symbol->start += shift;
    return ok;
}

bool native_code_use(struct native_code *code, uint64_t address, int64_t time)
{
    if (id_map_get(&code->kinds, address) != NO_ID)
        return true;
    if (code->kinds.count >= MAX_KNOWN_ADDRESSES)
        id_map_deinit(&code->kinds);
    struct library *library = library_at(code, address);
    struct native_symbol symbol = {0};
    if (!library)
        return id_map_put(&code->kinds, address, CODE_MANAGED);
    return (library->id != 0 || write_mapping(code, library, time)) &&
           find_symbol(code, library, address, &symbol) && write_symbol(code, library, symbol, time) &&
           id_map_put(&code->kinds, address, symbol.is_managed ? CODE_NATIVEAOT : library->kind);
}

bool native_code_use_kernel(struct native_code *code, uint64_t address, int64_t time, uint64_t *substitute)
{
    struct native_symbol symbol = kernel_symbols_find(code->kernel, address);
    uint32_t number = symbol.name ? id_map_get(&code->kernel_numbers, symbol.start) : 0;
    if (number == NO_ID) {
        number = (uint32_t)code->kernel_numbers.count + 1;
        if (!id_map_put(&code->kernel_numbers, symbol.start, number))
            return false;
    }
    *substitute = KERNEL_START + ((uint64_t)number * 2 + 1) * LABEL_RADIUS;
    struct library *kernel = library_at(code, KERNEL_START);
    return (kernel->id != 0 || write_mapping(code, kernel, time)) &&
           write_label(code, kernel, *substitute, symbol.name, time);
}

enum code_kind native_code_kind(const struct native_code *code, uint64_t address)
{
    uint32_t known = id_map_get(&code->kinds, address);
    const struct library *library = known == NO_ID ? library_at(code, address) : NULL;
    return known != NO_ID ? (enum code_kind)known : library ? library->kind : CODE_MANAGED;
}

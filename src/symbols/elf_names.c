#include "symbols/elf_names.h"

#include "base/text.h"
#include "image/elf_debug.h"
#include "image/file.h"
#include "os/places.h"
#include "symbols/elf_search.h"

#include <stdio.h>

#define KERNEL_LIST "/proc/kallsyms"

struct seeking {
    struct elf_names *names;
    struct finder *finder;
    struct elf_identity wanted;
    struct elf *found;
    bool wants_debug_file;
    struct search search; /* one for all files, so that it keeps the nearest miss */
};

void elf_names_deinit(struct elf_names *names)
{
    elf_symbols_destroy(names->symbols);
    elf_destroy(names->file);
    kernel_symbols_destroy(names->kernel);
    *names = (struct elf_names){0};
}

/* perf gives the kernel's mapping the address of `_text` for its file offset. */
static bool is_kernel(const struct image *image)
{
    return image->file_offset >> 63;
}

static const struct elf_segment *only_code_segment(const struct elf *elf)
{
    const struct elf_segment *code = NULL;
    for (const struct elf_segment *at = elf->segments.items; at < vector_end(&elf->segments); at++) {
        if (at->type != ELF_SEGMENT_LOAD || !(at->flags & ELF_SEGMENT_IS_CODE))
            continue;
        if (code)
            return NULL;
        code = at;
    }
    return code;
}

/* A debug file has the addresses of its segments, but not their file offsets. So it serves alone only for a
 * mapping that starts with its one segment of code. Gives the file's address of the mapping's start. */
static bool place_by_segment(const struct elf *debug, const struct image *image, uint64_t *start)
{
    const struct elf_segment *code = only_code_segment(debug);
    if (code && code == elf_find_segment(debug, ELF_SEGMENT_LOAD) && code->offset == 0) {
        *start = code->address + image->file_offset;
        return true;
    }
    for (uint64_t page = 4096; code && page <= 65536; page *= 4) {
        *start = code->address - code->address % page;
        if (image->base % page == 0 &&
            image->size == align_up(code->address + code->memory_size, page) - *start)
            return true;
    }
    return false;
}

/* A kernel's `_text` is where its first section of code and its first segment start. */
static bool place_kernel(const struct elf *elf, const struct image *image, uint64_t *start)
{
    const struct elf_segment *first = elf_find_segment(elf, ELF_SEGMENT_LOAD);
    for (const struct elf_section *at = elf->sections.items; first && at < vector_end(&elf->sections); at++) {
        if (at->flags & ELF_SECTION_IS_CODE) {
            *start = first->address + image->base - image->file_offset;
            return at->address == first->address;
        }
    }
    return false;
}

static bool own_address(const struct elf_names *names, const struct image *image, uint64_t distance,
                        uint64_t *address)
{
    if (!is_kernel(image) && !names->is_debug_file)
        return elf_address_of_offset(names->file, image->file_offset + distance, address);
    if (!(is_kernel(image) ? place_kernel : place_by_segment)(names->file, image, address))
        return false;
    *address += distance;
    return true;
}

bool elf_names_find(const struct elf_names *names, const struct image *image, uint64_t address,
                    struct native_symbol *found)
{
    *found = (struct native_symbol){0};
    uint64_t own = address - image->file_offset;
    if (names->kernel)
        *found = kernel_symbols_find_built_in(names->kernel, own);
    else if (!names->symbols || !own_address(names, image, address - image->base, &own))
        return true;
    else if (!elf_symbols_find_address(names->symbols, own, found))
        return false;
    found->start += address - own;
    return true;
}

const struct elf *elf_names_locate(const struct elf_names *names, const struct image *image, uint64_t address,
                                   uint64_t *own)
{
    return names->symbols && own_address(names, image, address - image->base, own)
               ? elf_symbols_full_file(names->symbols)
               : NULL;
}

static bool has_code(const struct elf *elf)
{
    for (const struct elf_section *at = elf->sections.items; at < vector_end(&elf->sections); at++)
        if (at->flags & ELF_SECTION_IS_CODE)
            return at->type != ELF_SECTION_NO_BITS;
    return true;
}

/* Programs have no extension, so a file of another kind can have the name by chance. */
static enum file_state judge(void *context, struct source **source, struct error *error)
{
    struct seeking *seeking = context;
    uint8_t storage[UNPACK_PEEK_SIZE];
    struct bytes first_bytes;
    if (!unpack_peek(*source, storage, &first_bytes, error))
        return FILE_UNUSABLE;
    if (!elf_recognizes(first_bytes))
        return FILE_MISSING;
    struct elf *elf = elf_create(source_duplicate(*source, error), error);
    if (!elf)
        return FILE_UNUSABLE;
    enum file_state state = FILE_MATCHES;
    if (!build_id_equal(&elf->build_id, &seeking->wanted.build_id)) {
        state = FILE_DIFFERS;
    } else if (seeking->wants_debug_file && elf->sections.count == 0) {
        state = FILE_UNUSABLE;
        file_refuse(error, elf->source->name, "it is cut off, or has no sections");
    } else if (seeking->wants_debug_file ? !elf_has_full_symbols(elf) : !has_code(elf)) {
        state = FILE_MISSING;
    }
    if (state == FILE_MATCHES)
        seeking->found = elf;
    else
        elf_destroy(elf);
    return state;
}

/* Leaves the file in `*found`, unless one is there already. */
static bool seek(struct seeking *seeking, enum elf_wish wish, struct elf **found)
{
    if (*found)
        return true;
    struct search search = seeking->search;
    seeking->wants_debug_file = wish == ELF_LOCAL_DEBUG_FILE || wish == ELF_SERVED_DEBUG_FILE;
    seeking->found = NULL;
    bool ok = elf_search(seeking->finder, &seeking->wanted, wish, &search);
    *found = seeking->found;
    if (!*found)
        seeking->search = search;
    return ok;
}

/* Servers are asked only for what nothing at hand can give. */
static bool seek_files(struct seeking *seeking, const struct image *image, struct elf **debug)
{
    struct elf_names *names = seeking->names;
    if (!seek(seeking, ELF_LOCAL_FILE, &names->file))
        return false;
    if (names->file && elf_has_full_symbols(names->file))
        return true;
    struct debug_link link = names->file ? elf_debug_link(names->file) : (struct debug_link){0};
    seeking->wanted.debug_link = link.name;
    const char *path = names->file ? names->file->source->name : "";
    bool ok = seek(seeking, ELF_LOCAL_DEBUG_FILE, debug) &&
              (*debug || !names->file || !path_is_file(path) ||
               elf_open_installed_debug_file(names->file, "", path, debug)) &&
              seek(seeking, ELF_SERVED_DEBUG_FILE, debug);
    seeking->wanted.debug_link = "";
    uint64_t start;
    return ok &&
           ((*debug && (is_kernel(image) || has_code(*debug) || place_by_segment(*debug, image, &start))) ||
            seek(seeking, ELF_SERVED_FILE, &names->file));
}

/* Takes over the debug file. */
static bool read_symbols(struct elf_names *names, struct elf *debug, enum elf_origin *origin)
{
    *origin = debug ? ELF_DEBUG_FILE : ELF_NOT_FOUND;
    if (!names->file) {
        names->file = debug;
        names->is_debug_file = debug && !has_code(debug);
        debug = NULL;
    }
    if (!names->file)
        return true;
    names->symbols = elf_symbols_create(names->file);
    if (!names->symbols) {
        elf_destroy(debug);
        return false;
    }
    if (*origin == ELF_NOT_FOUND)
        *origin = elf_symbols_full_source(names->symbols) ? ELF_OWN_SYMBOLS : ELF_EXPORTS;
    return !debug || elf_symbols_add_debug_file(names->symbols, debug);
}

/* Another boot of the same kernel has the same code at another address. */
static bool read_running_kernel(struct seeking *seeking)
{
    struct elf_names *names = seeking->names;
    struct build_id running = is_windows_host() ? (struct build_id){0} : kernel_build_id("/sys/kernel/notes");
    if (!build_id_equal(&running, &seeking->wanted.build_id))
        return true;
    names->kernel = kernel_symbols_read(KERNEL_LIST);
    if (!names->kernel || !kernel_symbols_are_empty(names->kernel))
        return names->kernel != NULL;
    elf_names_deinit(names);
    seeking->search.state = FILE_UNUSABLE;
    file_refuse(&seeking->search.note, KERNEL_LIST, "it hides the kernel's addresses; root can read them");
    return true;
}

static bool note_match(struct binaries *binaries, const char *name, struct outcome *outcome)
{
    *outcome = (struct outcome){FILE_MATCHES, arena_copy(&binaries->notes, name, strlen(name))};
    return outcome->note != NULL;
}

static bool conclude(struct seeking *seeking, struct binaries *binaries, const struct image *image,
                     enum elf_origin *origin, struct outcome *outcome)
{
    struct elf_names *names = seeking->names;
    uint64_t address;
    if (*origin == ELF_DEBUG_FILE && (names->is_debug_file || is_kernel(image)) &&
        !own_address(names, image, 0, &address)) {
        *origin = ELF_NOT_FOUND;
        seeking->search.state = FILE_UNUSABLE;
        file_refuse(&seeking->search.note, names->file->source->name,
                    "it does not tell which part of its file was mapped; give that file too");
    }
    if (*origin > ELF_EXPORTS)
        return note_match(binaries, elf_symbols_full_source(names->symbols), outcome);
    return binaries_conclude(binaries, &seeking->search, outcome) &&
           (*origin == ELF_NOT_FOUND || note_match(binaries, names->file->source->name, outcome));
}

bool elf_names_init(struct elf_names *names, struct binaries *binaries, const struct image *image,
                    enum elf_origin *origin, struct outcome *outcome)
{
    static const char deleted[] = " (deleted)";
    const char *path = timeline_string(binaries->timeline, image->path);
    const char *base_name = is_kernel(image) ? "vmlinux" : path_base_name(path);
    char name[256];
    snprintf(name, sizeof name, "%.*s",
             (int)(strlen(base_name) - (text_ends_with(base_name, deleted) ? strlen(deleted) : 0)),
             base_name);
    struct seeking seeking = {
        .names = names,
        .finder = binaries->finder,
        .wanted = {build_id_parse(bytes_of(image->build_id ? image->build_id : "")), name, path, ""},
        .search = {.judge = judge, .context = &seeking},
    };
    *names = (struct elf_names){0};
    *origin = ELF_NOT_FOUND;
    if (seeking.wanted.build_id.size == 0)
        return true;
    if (is_kernel(image) && !read_running_kernel(&seeking))
        return false;
    if (names->kernel) {
        *origin = ELF_RUNNING_KERNEL;
        return note_match(binaries, KERNEL_LIST, outcome);
    }
    struct elf *debug = NULL;
    if (!seek_files(&seeking, image, &debug)) {
        elf_destroy(debug);
        return false;
    }
    return read_symbols(names, debug, origin) && conclude(&seeking, binaries, image, origin, outcome);
}

#include "unwind/mapped_code.h"

#include <string.h>

enum {
    LARGEST_VDSO = 64 << 10
};

static void close_mapping(struct code_mapping *mapping)
{
    free(mapping->path);
    eh_frame_destroy(mapping->frames);
}

void mapped_code_deinit(struct mapped_code *code)
{
    for (size_t i = 0; i < code->mappings.count; i++)
        close_mapping(&code->mappings.items[i]);
    vector_free(&code->mappings);
}

static size_t count_ending_by(const struct mapped_code *code, uint64_t address)
{
    size_t count;
    COUNT_LEADING(count, code->mappings.count, i, code->mappings.items[i].end <= address);
    return count;
}

struct code_mapping *mapped_code_at(const struct mapped_code *code, uint64_t address)
{
    size_t i = count_ending_by(code, address);
    return i < code->mappings.count && code->mappings.items[i].start <= address ? &code->mappings.items[i]
                                                                                : NULL;
}

static bool make_mapping(struct code_mapping *out, uint64_t start, uint64_t end, uint64_t file_offset,
                         const char *path)
{
    *out = (struct code_mapping){
        .start = start, .end = end, .file_offset = file_offset, .path = path ? strdup(path) : NULL};
    return !path || out->path;
}

bool mapped_code_add(struct mapped_code *code, const struct unwind_mapping *mapping)
{
    uint64_t start = mapping->start;
    uint64_t end = add_saturating(start, mapping->size);
    if (start == end)
        return true;
    if (!vector_reserve(&code->mappings, code->mappings.count + 2))
        return false;
    struct code_mapping *items = code->mappings.items;
    size_t first = count_ending_by(code, start);
    size_t after = first;
    while (after < code->mappings.count && items[after].start < end)
        after++;

    /* The new mapping, between what is left of the first and the last that it overlaps. */
    struct code_mapping parts[3];
    size_t count = 0;
    bool ok = true;
    if (first < after && items[first].start < start)
        ok &= make_mapping(&parts[count++], items[first].start, start, items[first].file_offset,
                           items[first].path);
    ok &= make_mapping(&parts[count++], start, end, mapping->file_offset, mapping->path);
    if (first < after && items[after - 1].end > end) {
        const struct code_mapping *last = &items[after - 1];
        ok &= make_mapping(&parts[count++], end, last->end, last->file_offset + (end - last->start),
                           last->path);
    }
    for (size_t i = first; i < after; i++)
        close_mapping(&items[i]);
    memmove(items + first + count, items + after, (code->mappings.count - after) * sizeof *items);
    memcpy(items + first, parts, count * sizeof *items);
    code->mappings.count = code->mappings.count - (after - first) + count;
    return ok;
}

/* The vdso has no file, but its one mapping is a whole ELF image. */
static struct elf *read_vdso(const struct code_mapping *mapping, struct code_reader *reader)
{
    struct error error;
    uint8_t magic[4];
    uint64_t size = mapping->end - mapping->start;
    if (size > LARGEST_VDSO || code_from(reader, mapping->start, magic, sizeof magic).size < sizeof magic ||
        memcmp(magic, "\177ELF", sizeof magic) != 0)
        return NULL;
    uint8_t *copy = malloc((size_t)size);
    struct elf *elf =
        copy ? elf_from_bytes(code_from(reader, mapping->start, copy, (size_t)size), "[vdso]", &error) : NULL;
    free(copy);
    return elf;
}

bool code_mapping_find_rule(struct code_mapping *mapping, struct code_reader *reader, uint64_t address,
                            struct frame_rule *rule)
{
    if (!mapping->was_opened) {
        struct error error;
        struct elf *elf = mapping->path ? elf_open(mapping->path, &error) : NULL;
        if (!elf && mapping->file_offset == 0)
            elf = read_vdso(mapping, reader);
        mapping->was_opened = true;
        mapping->is_elf = elf != NULL;
        mapping->frames = elf ? eh_frame_create(elf) : NULL;
    }
    return mapping->frames &&
           eh_frame_find_rule(mapping->frames, address - mapping->start + mapping->file_offset, rule);
}

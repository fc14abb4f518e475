#include "symbols/image_names.h"

#include "base/text.h"
#include "image/exports.h"
#include "image/pdb.h"
#include "image/r2rmap.h"

#include <stdio.h>

struct reading {
    struct image_names *names;
    struct binaries *binaries;
    const struct image *image;
    struct debug_identity wanted;
    bool has_sought_pdb;
};

void image_names_deinit(struct image_names *names)
{
    symbol_table_deinit(&names->table);
    elf_names_deinit(&names->elf);
}

bool is_ngen_path(const char *path)
{
    return text_ends_with(path, ".ni.dll") || text_ends_with(path, ".ni.exe");
}

struct debug_identity native_identity(const struct timeline *timeline, const struct image *image,
                                      const struct binary *binary)
{
    return binary && (binary->pe.native_pdb.is_present || binary->pe.kind != PE_NATIVE)
               ? binary->pe.native_pdb
               : identity_of(timeline, &image->pdb);
}

struct r2rmap_key r2rmap_key(const uint8_t signature[16])
{
    struct r2rmap_key key = {"r2rmap-v1-"};
    for (size_t i = 0; i < 16; i++)
        snprintf(key.text + strlen(key.text), 3, "%02x", signature[i]);
    return key;
}

static enum file_state judge_pdb(void *context, struct source **source, struct error *error)
{
    struct reading *reading = context;
    const struct binary *binary = reading->names->binary;
    struct pdb_image image = {binary ? &binary->pe : NULL,
                              (uint32_t)min_u64(reading->image->size, UINT32_MAX)};
    struct pdb pdb;
    enum file_state state = !pdb_init(&pdb, *source, error)                                ? FILE_UNUSABLE
                            : !debug_identity_equal(&pdb.identity, &reading->wanted)       ? FILE_DIFFERS
                            : pdb_read_symbols(&pdb, image, &reading->names->table, error) ? FILE_MATCHES
                                                                                           : FILE_UNUSABLE;
    pdb_deinit(&pdb);
    return state;
}

static enum file_state judge_r2rmap(void *context, struct source **source, struct error *error)
{
    struct reading *reading = context;
    struct r2rmap map;
    enum file_state state = FILE_UNUSABLE;
    if (r2rmap_read(&map, *source, error))
        state = map.identity.is_present &&
                        memcmp(map.identity.guid, reading->wanted.guid, sizeof map.identity.guid) == 0
                    ? FILE_MATCHES
                    : FILE_DIFFERS;
    if (state == FILE_MATCHES) {
        reading->names->table = map.table;
        map.table = (struct symbol_table){0};
    }
    r2rmap_deinit(&map);
    return state;
}

static void note_outcome(struct image_names *names, struct outcome outcome)
{
    if (outcome.state > names->outcome.state)
        names->outcome = outcome;
}

static bool seek(struct reading *reading, struct search *search, enum names_origin origin)
{
    struct buffer beside = {0};
    struct outcome outcome;
    if (reading->names->binary)
        write_path_beside(reading->names->binary->pe.name, search->name, &beside);
    search->beside = buffer_string(&beside);
    search->context = reading;
    bool ok = !beside.failed && binaries_search(reading->binaries, search, &outcome);
    buffer_deinit(&beside);
    if (ok)
        note_outcome(reading->names, outcome);
    if (ok && outcome.state == FILE_MATCHES)
        reading->names->origin = origin;
    return ok;
}

static bool seek_pdb(struct reading *reading)
{
    const struct timeline *timeline = reading->binaries->timeline;
    reading->wanted = native_identity(timeline, reading->image, reading->names->binary);
    /* The PDB of an image that holds only IL says nothing of machine code. */
    bool is_of_il = reading->image->is_managed && !reading->names->binary &&
                    !text_ends_with(reading->wanted.name, ".ni.pdb");
    if (reading->has_sought_pdb || !reading->wanted.is_present || is_of_il)
        return true;
    reading->has_sought_pdb = true;
    struct debug_key key = debug_key(&reading->wanted);
    struct search search = {.name = reading->wanted.name,
                            .key = key.text,
                            .path = timeline_string(timeline, reading->image->pdb.path),
                            .judge = judge_pdb};
    return seek(reading, &search, NAMES_PDB);
}

static bool seek_r2rmap(struct reading *reading)
{
    const struct binary *binary = reading->names->binary;
    reading->wanted =
        binary ? binary->pe.r2rmap : identity_of(reading->binaries->timeline, &reading->image->r2rmap);
    if (!reading->wanted.is_present)
        return true;
    struct bytes module =
        path_module_name(timeline_string(reading->binaries->timeline, reading->image->path));
    snprintf(reading->wanted.name, sizeof reading->wanted.name, "%.*s.ni.r2rmap",
             (int)min_u64(module.size, 200), (const char *)module.data);
    struct r2rmap_key key = r2rmap_key(reading->wanted.guid);
    return seek(reading,
                &(struct search){.name = reading->wanted.name, .key = key.text, .judge = judge_r2rmap},
                NAMES_R2RMAP);
}

static bool seek_binary(struct reading *reading, bool stays_local, struct found_binary *found)
{
    struct image_names *names = reading->names;
    if (!binaries_find_image(reading->binaries, reading->image, stays_local, found))
        return false;
    names->binary = found->binary;
    if (found->binary && found->binary->has_methods)
        names->origin = NAMES_IMAGE;
    if (!found->binary || found->binary->has_methods)
        note_outcome(names, found->outcome);
    else if (found->binary->pe.kind == PE_READYTORUN)
        note_outcome(names, (struct outcome){FILE_UNUSABLE, found->binary->refusal.message});
    return true;
}

static bool read_exports(struct reading *reading, struct outcome outcome)
{
    struct image_names *names = reading->names;
    struct error error = {0};
    if (!exports_read_symbols(&names->binary->pe, &names->table, &error))
        return error.kind != ERROR_OUT_OF_MEMORY &&
               warner_say(reading->binaries->finder->warner, "%s", error.message);
    if (names->table.symbols.count > 0) {
        names->origin = NAMES_EXPORTS;
        names->outcome = outcome;
    }
    return true;
}

bool image_names_init(struct image_names *names, struct binaries *binaries, const struct image *image)
{
    *names = (struct image_names){.outcome.note = ""};
    struct reading reading = {.names = names, .binaries = binaries, .image = image};
    struct found_binary found = {0};
    if (image->is_mapping) {
        bool ok = elf_names_init(&names->elf, binaries, image, &names->elf_origin, &names->outcome);
        names->origin = names->elf_origin == ELF_NOT_FOUND ? NAMES_NONE : NAMES_ELF;
        return ok;
    }
    /* A ReadyToRun image names its code better than its PDB does. Any other is downloaded only for want of
     * one. */
    bool may_be_readytorun =
        image->is_managed && !is_ngen_path(timeline_string(binaries->timeline, image->path));
    return seek_binary(&reading, !may_be_readytorun, &found) && (names->origin || seek_pdb(&reading)) &&
           (names->origin || names->binary ||
            (seek_binary(&reading, false, &found) && (names->origin || seek_pdb(&reading)))) &&
           (names->origin || seek_r2rmap(&reading)) &&
           (names->origin || !names->binary || names->binary->pe.kind != PE_NATIVE ||
            read_exports(&reading, found.outcome));
}

#include "symbols/line_files.h"

/* Only the DLL has a portable PDB's checksum. NuGet's server refuses a request that has none, but finds the
 * file by its key. */
static const char UNKNOWN_CHECKSUM[] =
    "SHA256:0000000000000000000000000000000000000000000000000000000000000000";

struct seeking {
    struct debug_identity wanted;
    const char *recorded_path;
    const char *image_path; /* or NULL */
    const struct pe *pe;    /* likewise */
    bool is_kind_known;     /* portable or not */
    struct line_file found;
};

void line_files_deinit(struct line_files *files)
{
    for (size_t i = 0; i < files->files.count; i++) {
        line_table_destroy(files->files.items[i].table);
        source_destroy(files->files.items[i].source);
    }
    vector_free(&files->files);
    intern_deinit(&files->identities);
}

static enum file_state judge_lines(void *context, struct source **source, struct error *error)
{
    struct seeking *seeking = context;
    struct line_table *table = line_table_open(*source, error);
    if (!table)
        return FILE_UNUSABLE;
    if (!debug_identity_equal(line_table_identity(table), &seeking->wanted)) {
        line_table_destroy(table);
        return FILE_DIFFERS;
    }
    seeking->found = (struct line_file){table, *source};
    *source = NULL;
    return FILE_MATCHES;
}

static bool open_embedded(struct line_files *files, struct seeking *seeking)
{
    struct error error = {0};
    seeking->found.table = line_table_open_embedded(seeking->pe, &error);
    return seeking->found.table || (error.kind != ERROR_OUT_OF_MEMORY &&
                                    warner_say(files->binaries->finder->warner, "%s", error.message));
}

static bool seek(struct line_files *files, struct seeking *seeking)
{
    if (seeking->pe && seeking->pe->embedded_pdb.size > 0)
        return open_embedded(files, seeking);
    struct buffer beside = {0};
    struct outcome outcome;
    struct debug_key key = debug_key(&seeking->wanted);
    if (seeking->image_path)
        write_path_beside(seeking->image_path, seeking->wanted.name, &beside);
    const char *checksum =
        seeking->pe && seeking->pe->pdb_checksum[0] ? seeking->pe->pdb_checksum : UNKNOWN_CHECKSUM;
    struct search search = {.name = seeking->wanted.name,
                            .key = key.text,
                            .checksum = seeking->wanted.is_portable ? checksum : NULL,
                            .path = seeking->recorded_path,
                            .beside = buffer_string(&beside),
                            .judge = judge_lines,
                            .context = seeking};
    /* A trace does not say which kind of PDB it names, and the two have different keys. */
    struct debug_identity portable = seeking->wanted;
    portable.is_portable = true;
    struct debug_key portable_key = debug_key(&portable);
    bool ok = !beside.failed;
    if (ok && !seeking->pe && !seeking->is_kind_known) {
        search.key = portable_key.text;
        search.checksum = checksum;
        ok = finder_search(files->binaries->finder, &search);
        search.key = key.text;
        search.checksum = NULL;
    }
    ok = ok && (search_is_over(&search) || binaries_search(files->binaries, &search, &outcome));
    buffer_deinit(&beside);
    return ok;
}

/* Compared as bytes. An incremental link keeps the GUID and raises only the age. */
struct file_key {
    uint8_t guid[16];
    uint32_t age;
};

static struct file_key key_of(const struct debug_identity *identity)
{
    struct file_key key = {.age = identity->age};
    memcpy(key.guid, identity->guid, sizeof key.guid);
    return key;
}

static uint32_t find_known(const struct line_files *files, const struct debug_identity *identity)
{
    struct file_key key = key_of(identity);
    return intern_find(&files->identities, &key, sizeof key);
}

static bool find(struct line_files *files, struct seeking *seeking, struct line_table **table)
{
    uint32_t id = find_known(files, &seeking->wanted);
    *table = id == NO_ID ? NULL : files->files.items[id].table;
    if (id != NO_ID || !seeking->wanted.is_present)
        return true;
    /* A search that was cancelled is not remembered. */
    if (!seek(files, seeking) || !vector_push(&files->files, seeking->found)) {
        line_table_destroy(seeking->found.table);
        source_destroy(seeking->found.source);
        return false;
    }
    struct file_key key = key_of(&seeking->wanted);
    *table = seeking->found.table;
    return intern_add(&files->identities, &key, sizeof key) != NO_ID;
}

bool line_files_of_assembly(struct line_files *files, const struct pe *pe, struct line_table **table)
{
    return find(files, &(struct seeking){.wanted = pe->il_pdb, .image_path = pe->name, .pe = pe}, table);
}

bool line_files_of_module(struct line_files *files, const struct managed_module *module,
                          struct line_table **table)
{
    const struct timeline *timeline = files->binaries->timeline;
    const char *path = timeline_string(timeline, module->path);
    struct seeking seeking = {.wanted = identity_of(timeline, &module->il_pdb),
                              .recorded_path = timeline_string(timeline, module->il_pdb.path)};
    struct found_binary found = {0};
    if (find_known(files, &seeking.wanted) == NO_ID) {
        if (!binaries_find_module(files->binaries, module, NULL, &found))
            return false;
        seeking.pe = found.binary ? &found.binary->pe : NULL;
        seeking.wanted = seeking.pe && seeking.pe->il_pdb.is_present ? seeking.pe->il_pdb : seeking.wanted;
        seeking.image_path = seeking.pe ? seeking.pe->name
                             : recorded_path_is_usable(&files->binaries->finder->recorded_paths, path) ? path
                                                                                                       : NULL;
    }
    return find(files, &seeking, table);
}

bool line_files_of_native(struct line_files *files, const struct image *image, const struct binary *binary,
                          struct line_table **table)
{
    const struct timeline *timeline = files->binaries->timeline;
    struct seeking seeking = {
        .wanted = native_identity(timeline, image, binary),
        .recorded_path = timeline_string(timeline, image->pdb.path),
        .image_path = binary ? binary->pe.name : NULL,
        .is_kind_known = true,
    };
    return find(files, &seeking, table);
}

bool line_files_of_nativeaot(struct line_files *files, const struct elf *elf, struct line_table **table)
{
    uint32_t id = intern_find(&files->identities, &elf->build_id, sizeof elf->build_id);
    if (id != NO_ID) {
        *table = files->files.items[id].table;
        return true;
    }
    struct error error = {0};
    *table = line_table_open_nativeaot(elf, &error);
    if (!vector_push(&files->files, (struct line_file){.table = *table})) {
        line_table_destroy(*table);
        return false;
    }
    return intern_add(&files->identities, &elf->build_id, sizeof elf->build_id) != NO_ID &&
           (*table || (error.kind != ERROR_OUT_OF_MEMORY &&
                       warner_say(files->binaries->finder->warner, "%s", error.message)));
}

bool line_files_check(struct line_files *files)
{
    for (size_t i = 0; i < files->files.count; i++) {
        const struct error *trouble =
            files->files.items[i].table ? line_table_trouble(files->files.items[i].table) : NULL;
        if (trouble && (trouble->kind == ERROR_OUT_OF_MEMORY ||
                        !warner_say(files->binaries->finder->warner, "%s", trouble->message)))
            return false;
    }
    return true;
}

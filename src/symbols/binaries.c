#include "symbols/binaries.h"

#include "base/escape.h"
#include "base/text.h"
#include "symbols/companions.h"

#include <stdio.h>

enum {
    MAX_WARNINGS = 10
};

/* What a trace knows of a file. Compared as bytes. */
struct wanted_binary {
    uint32_t path;
    uint32_t size; /* 0 if unknown, like the next two */
    uint32_t timestamp;
    uint32_t checksum;
    uint32_t stays_local;
    uint32_t is_map;
    uint32_t needs_no_identity;
    struct pdb_id any_pdb; /* of its IL or its code */
    struct pdb_id native_pdb;
    struct pdb_id r2rmap;
};

struct trial {
    struct binaries *binaries;
    const struct wanted_binary *wanted;
    const struct code_check *check; /* or NULL */
    struct binary *binary;
    const struct binary *refused;
    bool has_failed;
};

void binary_destroy(struct binary *binary)
{
    if (!binary)
        return;
    r2r_deinit(&binary->r2r);
    pe_deinit(&binary->pe);
    r2rmap_deinit(&binary->map);
    free(binary);
}

const char *binary_file_name(const struct binary *binary)
{
    return binary->r2r.map ? binary->map.image_name : path_base_name(binary->pe.name);
}

bool binary_has_body(const struct binary *binary, uint64_t base, const struct code_body *body)
{
    uint32_t method = r2r_method_at(&binary->r2r, (uint32_t)(body->start - base));
    const struct rva_range *code = method == NO_ID ? NULL : &binary->r2r.methods.items[method].code;
    return code && code->rva == body->start - base &&
           (body->flags & BODY_UNSIZED || code->size == body->size);
}

void binaries_deinit(struct binaries *binaries)
{
    for (size_t i = 0; i < binaries->all.count; i++)
        binary_destroy(binaries->all.items[i]);
    vector_free(&binaries->all);
    intern_deinit(&binaries->wanted);
    vector_free(&binaries->found);
    arena_deinit(&binaries->notes);
    intern_deinit(&binaries->warnings);
}

bool binaries_keep(struct binaries *binaries, struct binary *binary)
{
    if (vector_push(&binaries->all, binary))
        return true;
    binary_destroy(binary);
    return false;
}

struct binary *binaries_find_open(const struct binaries *binaries, const char *name)
{
    for (size_t i = 0; i < binaries->all.count; i++)
        if (strcmp(binaries->all.items[i]->pe.name, name) == 0)
            return binaries->all.items[i];
    return NULL;
}

struct binary *binary_open(struct binaries *binaries, const struct source *source, struct error *error)
{
    struct binary *binary = calloc(1, sizeof *binary);
    bool ok = binary && pe_init(&binary->pe, source, PE_WHOLE, error);
    if (ok)
        binary->owner = binaries;
    if (ok && binary->pe.kind == PE_READYTORUN) {
        binary->has_methods = r2r_init(&binary->r2r, &binary->pe, (struct r2r_siblings){open_sibling, binary},
                                       &binary->refusal);
        ok = binary->has_methods || binary->refusal.kind != ERROR_OUT_OF_MEMORY;
    }
    if (ok)
        return binary;
    binary_destroy(binary);
    return NULL;
}

struct binary *binary_open_map(const struct source *source, struct error *error)
{
    struct binary *binary = calloc(1, sizeof *binary);
    if (binary && r2rmap_read(&binary->map, source, error) &&
        r2rmap_as_image(&binary->map, source->name, &binary->pe, &binary->r2r, error)) {
        binary->has_methods = true;
        return binary;
    }
    binary_destroy(binary);
    return NULL;
}

struct debug_identity identity_of(const struct timeline *timeline, const struct pdb_id *id)
{
    struct debug_identity identity = {.is_present = pdb_id_is_known(id), .age = id->age};
    memcpy(identity.guid, id->guid, sizeof identity.guid);
    snprintf(identity.name, sizeof identity.name, "%s",
             identity.is_present ? path_base_name(timeline_string(timeline, id->path)) : "");
    return identity;
}

static bool is_of(const struct pdb_id *id, const struct debug_identity *identity)
{
    return identity->is_present && identity->age == id->age &&
           memcmp(id->guid, identity->guid, sizeof id->guid) == 0;
}

static bool has_identity(const struct wanted_binary *wanted)
{
    return wanted->needs_no_identity || (wanted->size && (wanted->timestamp || wanted->checksum)) ||
           pdb_id_is_known(&wanted->any_pdb) || pdb_id_is_known(&wanted->native_pdb);
}

/* Everything that is known must agree. Only signing changes the checksum, so that is a last resort. */
static bool fits(const struct wanted_binary *wanted, const struct pe *pe)
{
    bool has_pdb = pdb_id_is_known(&wanted->any_pdb);
    return (!wanted->size || wanted->size == pe->image_size) &&
           (!wanted->timestamp || wanted->timestamp == pe->timestamp) &&
           (wanted->timestamp || has_pdb || !wanted->checksum || wanted->checksum == pe->checksum) &&
           (!has_pdb || is_of(&wanted->any_pdb, &pe->il_pdb) || is_of(&wanted->any_pdb, &pe->native_pdb)) &&
           (!pdb_id_is_known(&wanted->native_pdb) || is_of(&wanted->native_pdb, &pe->native_pdb)) &&
           (!pdb_id_is_known(&wanted->r2rmap) ||
            memcmp(wanted->r2rmap.guid, pe->r2rmap.guid, sizeof pe->r2rmap.guid) == 0);
}

static void try_binary(struct trial *trial, struct binary *binary)
{
    bool passes = true;
    trial->has_failed |= trial->check && !trial->check->run(trial->check->context, binary, &passes);
    if (passes || trial->has_failed)
        trial->binary = binary;
    else if (!trial->refused || trial->refused->pe.kind < binary->pe.kind) /* precompiled comes nearer */
        trial->refused = binary;
}

static enum file_state judge_binary(void *context, struct source **source, struct error *error)
{
    struct trial *trial = context;
    struct pe headers;
    bool is_readable = pe_init(&headers, *source, PE_HEADERS, error);
    bool is_wanted = is_readable && fits(trial->wanted, &headers);
    pe_deinit(&headers);
    if (is_readable && !is_wanted)
        return FILE_DIFFERS;
    if (!is_readable)
        return FILE_UNUSABLE;
    struct binary *binary = binaries_find_open(trial->binaries, (*source)->name);
    if (!binary || !fits(trial->wanted, &binary->pe)) {
        binary = binary_open(trial->binaries, *source, error);
        if (!binary || !binaries_keep(trial->binaries, binary))
            return FILE_UNUSABLE;
    }
    try_binary(trial, binary);
    return trial->binary ? FILE_MATCHES : FILE_DIFFERS;
}

static enum file_state judge_map(void *context, struct source **source, struct error *error)
{
    struct trial *trial = context;
    struct binary *open = binaries_find_open(trial->binaries, (*source)->name);
    struct binary *binary = open ? open : binary_open_map(*source, error);
    if (!binary)
        return FILE_UNUSABLE;
    if (!fits(trial->wanted, &binary->pe)) {
        binary_destroy(open ? NULL : binary);
        return FILE_DIFFERS;
    }
    if (!open && !binaries_keep(trial->binaries, binary))
        return FILE_UNUSABLE;
    try_binary(trial, binary);
    return trial->binary ? FILE_MATCHES : FILE_DIFFERS;
}

bool binaries_warn(struct binaries *binaries, const char *text)
{
    size_t before = binaries->warnings.entries.count;
    if (before > MAX_WARNINGS)
        return true;
    uint32_t id = intern_add(&binaries->warnings, text, strlen(text));
    if (id != before)
        return id != NO_ID;
    return warner_say(binaries->finder->warner, "%s",
                      before < MAX_WARNINGS
                          ? text
                          : "more files cannot be used; `jitstack modules --need-symbols` lists them");
}

bool binaries_warn_of_refused(struct binaries *binaries, const struct binary *refused)
{
    refused = refused->composite ? refused->composite : refused;
    struct error text = refused->refusal;
    if (refused->pe.composite_name[0])
        error_set(&text, ERROR_UNSUPPORTED,
                  "the composite image %s, which has precompiled code, is missing or of another build",
                  printable(refused->pe.composite_name).text);
    else if (refused->has_methods || refused->pe.kind != PE_READYTORUN)
        error_set(&text, ERROR_UNSUPPORTED, "%s is not used: %s", printable(refused->pe.name).text,
                  refused->has_methods
                      ? "its code is not where the trace has it, so it was precompiled differently"
                      : "it holds only IL, and the process ran a precompiled copy, as publishing makes one");
    return binaries_warn(binaries, text.message);
}

bool binaries_warn_of_failed_reads(struct binaries *binaries)
{
    for (size_t i = 0; i < binaries->all.count; i++) {
        struct error failure;
        const struct pieces *contents = binaries->all.items[i]->pe.contents;
        if (contents && !pieces_check(contents, &failure) &&
            (failure.kind == ERROR_OUT_OF_MEMORY || !binaries_warn(binaries, failure.message)))
            return false;
    }
    return true;
}

bool binaries_conclude(struct binaries *binaries, struct search *search, struct outcome *outcome)
{
    *outcome = (struct outcome){
        search->state, arena_copy(&binaries->notes, search->note.message, strlen(search->note.message))};
    if (outcome->note && search->state == FILE_DIFFERS && !search->is_expected)
        error_set(&search->note, ERROR_UNSUPPORTED,
                  "%s is not used: it does not match the trace, being of another build", outcome->note);
    else if (search->state != FILE_UNUSABLE)
        return outcome->note != NULL;
    return outcome->note && binaries_warn(binaries, search->note.message);
}

bool binaries_search(struct binaries *binaries, struct search *search, struct outcome *outcome)
{
    return finder_search(binaries->finder, search) && binaries_conclude(binaries, search, outcome);
}

/* Unpacking a DLL again would take longer than all the rest of a search. */
static void try_open_in_bundles(struct trial *trial, const char *name)
{
    const struct binaries *binaries = trial->binaries;
    for (size_t i = 0;
         binaries->finder->bundles.bundles.count > 0 && !trial->binary && i < binaries->all.count; i++) {
        struct binary *open = binaries->all.items[i];
        if (bundle_set_find(&binaries->finder->bundles, open->pe.name) &&
            text_compare_folded(binary_file_name(open), name) == 0 && fits(trial->wanted, &open->pe))
            try_binary(trial, open);
    }
}

static bool seek(struct trial *trial, struct found_binary *found)
{
    struct binaries *binaries = trial->binaries;
    const struct wanted_binary *wanted = trial->wanted;
    char key[20];
    snprintf(key, sizeof key, "%08X%x", wanted->timestamp, wanted->size);
    const char *path = timeline_string(binaries->timeline, wanted->path);
    /* An assembly that was loaded from memory has only its name. */
    char file_name[256];
    char map_name[256];
    snprintf(file_name, sizeof file_name, "%s.dll", path);
    bool is_bare_name = !wanted->size && *path && path == path_base_name(path) && !is_symbol_file_name(path);
    struct search search = {
        .name = is_bare_name ? file_name : path_base_name(path),
        .key = wanted->timestamp ? key : NULL,
        .path = path,
        .stays_local = wanted->stays_local,
        .judge = judge_binary,
        .context = trial,
    };
    if (wanted->is_map) {
        struct bytes module = path_module_name(search.name);
        snprintf(map_name, sizeof map_name, "%.*s.ni.r2rmap", (int)min_u64(module.size, 190),
                 (const char *)module.data);
        search =
            (struct search){.name = map_name, .takes_any_key = true, .judge = judge_map, .context = trial};
    }
    try_open_in_bundles(trial, search.name);
    if (trial->binary) {
        search.state = FILE_MATCHES;
        error_set(&search.note, ERROR_UNSUPPORTED, "%s", printable(trial->binary->pe.name).text);
    } else if (!finder_search(binaries->finder, &search)) {
        return false;
    }
    if (trial->has_failed)
        return false;
    *found = (struct found_binary){.binary = trial->binary};
    if (trial->binary || !trial->refused)
        return binaries_conclude(binaries, &search, &found->outcome);
    found->refused = trial->refused;
    found->outcome = trial->refused->refusal.message[0]
                         ? (struct outcome){FILE_UNUSABLE, trial->refused->refusal.message}
                         : (struct outcome){FILE_DIFFERS, trial->refused->pe.name};
    return true;
}

/* The last answer stands, unless it depends on the check. */
static bool find(struct binaries *binaries, const struct wanted_binary *wanted,
                 const struct code_check *check, struct found_binary *found)
{
    uint32_t id = intern_find(&binaries->wanted, wanted, sizeof *wanted);
    struct trial trial = {.binaries = binaries, .wanted = wanted, .check = check};
    *found = id == NO_ID ? (struct found_binary){.outcome.note = ""} : binaries->found.items[id];
    if (found->binary)
        try_binary(&trial, found->binary);
    if (trial.binary || !has_identity(wanted) || (id != NO_ID && !found->binary && !found->refused))
        return !trial.has_failed;
    if (!seek(&trial, found))
        return false;
    if (id == NO_ID)
        return vector_push(&binaries->found, *found) &&
               intern_add(&binaries->wanted, wanted, sizeof *wanted) != NO_ID;
    if (found->binary)
        binaries->found.items[id] = *found;
    return true;
}

struct recorded_image {
    const struct timeline *timeline;
    const struct image *image;
};

static bool is_own_module(const struct timeline *timeline, const struct managed_module *module,
                          const struct binary *binary)
{
    return is_of(&module->il_pdb, &binary->pe.il_pdb) ||
           r2r_find_component(&binary->r2r, path_module_name(timeline_string(timeline, module->path))) !=
               NO_ID;
}

/* Another image can have had the addresses at another time, so only the file's own modules count. */
static bool contradicts(const struct timeline *timeline, const struct image *image,
                        const struct binary *binary)
{
    const struct code_map *code = &timeline->code;
    const struct landmark *landmarks = code->landmarks.items;
    for (size_t i = count_places_up_to(landmarks, code->landmarks.count, sizeof *landmarks,
                                       (struct place){image->base, image->process});
         i < code->landmarks.count && landmarks[i].place.space == image->process &&
         landmarks[i].place.address - image->base < image->size;
         i++) {
        const struct code_body *body = code_map_body(code, landmarks[i].body);
        if ((body->flags & (BODY_PRECOMPILED | BODY_FROM_FILE | BODY_GENERIC)) == BODY_PRECOMPILED &&
            body->module != NO_ID &&
            is_own_module(timeline, &timeline->modules.items[body->module], binary) &&
            !binary_has_body(binary, image->base, body))
            return true;
    }
    return false;
}

/* Precompiling keeps the timestamp, and sizes are rounded to pages. Any process with the file can tell. */
static bool check_recorded(void *context, struct binary *binary, bool *passes)
{
    const struct recorded_image *recorded = context;
    const struct timeline *timeline = recorded->timeline;
    for (size_t i = 0; binary->has_methods && *passes && i < timeline->images.count; i++) {
        const struct image *image = &timeline->images.items[i];
        *passes = image->path != recorded->image->path || image->size != recorded->image->size ||
                  image->timestamp != recorded->image->timestamp ||
                  (!contradicts(timeline, image, binary) && components_agree(binary, image->process));
    }
    return true;
}

bool binaries_find_image(struct binaries *binaries, const struct image *image, bool stays_local,
                         struct found_binary *found)
{
    struct wanted_binary wanted = {
        .path = image->path,
        .size = (uint32_t)min_u64(image->size, UINT32_MAX),
        .timestamp = image->timestamp,
        .checksum = image->checksum,
        .stays_local = stays_local && binaries->finder->servers.list.count > 0,
        .any_pdb = image->pdb,
        .r2rmap = image->r2rmap,
    };
    struct code_check check = {check_recorded, &(struct recorded_image){binaries->timeline, image}};
    if (!find(binaries, &wanted, &check, found))
        return false;
    const struct binary *binary = found->binary;
    bool is_unreadable = binary && binary->pe.kind == PE_READYTORUN && !binary->has_methods;
    return !(is_unreadable || found->refused) ||
           binaries_warn_of_refused(binaries, is_unreadable ? binary : found->refused);
}

bool binaries_find_module(struct binaries *binaries, const struct managed_module *module,
                          const struct code_check *check, struct found_binary *found)
{
    return find(binaries,
                &(struct wanted_binary){
                    .path = module->path, .any_pdb = module->il_pdb, .native_pdb = module->native_pdb},
                check, found);
}

bool binaries_find_by_check(struct binaries *binaries, const struct managed_module *module,
                            const struct code_check *check, struct found_binary *found)
{
    return find(binaries,
                &(struct wanted_binary){.path = module->path, .stays_local = true, .needs_no_identity = true},
                check, found);
}

bool binaries_find_map(struct binaries *binaries, const struct managed_module *module,
                       const struct code_check *check, struct found_binary *found)
{
    struct wanted_binary wanted = {
        .path = module->path, .is_map = true, .any_pdb = module->il_pdb, .native_pdb = module->native_pdb};
    return find(binaries, &wanted, check, found);
}

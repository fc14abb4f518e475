#include "image/r2r.h"

#include "base/escape.h"
#include "base/machine.h"
#include "base/text.h"
#include "image/file.h"
#include "image/function_table.h"
#include "image/native_format.h"
#include "image/r2r_instance.h"

enum {
    OLDEST_VERSION = 3,  /* .NET Core 3 */
    NEWEST_VERSION = 16, /* .NET 10 */
    SECTION_ENTRY_SIZE = 12,
    MOST_SECTIONS = 256,
    CORE_HEADER_SIZE = 8,
    COMPONENT_SIZE = 16,
    PAIR_SIZE = 8,
    ENTRIES_AHEAD = 16,
};

/* A method as the image's tables list it. */
struct entry {
    uint32_t token;
    uint32_t function;
    uint32_t instance;
    uint16_t module;
};

struct entry_list {
    struct entry *items;
    size_t count;
    size_t capacity;
    uint16_t module; /* of the table that is being read */
};

static struct bytes header_of(const struct pe *pe)
{
    return pe_bytes_from(pe, pe->native_header.rva, 16 + MOST_SECTIONS * SECTION_ENTRY_SIZE);
}

/* From a count and a table of sections. */
static struct rva_range find_section(struct cursor in, enum r2r_section_type type)
{
    for (uint64_t left = min_u64(cursor_u32(&in), MOST_SECTIONS); left > 0; left--) {
        struct bytes entry = cursor_bytes(&in, SECTION_ENTRY_SIZE);
        if (entry.size > 0 && load_u32(entry.data) == type)
            return (struct rva_range){load_u32(entry.data + 4), load_u32(entry.data + 8)};
    }
    return (struct rva_range){0};
}

struct rva_range r2r_section(const struct r2r *r2r, enum r2r_section_type type)
{
    return find_section(cursor_at(header_of(r2r->pe), 12), type);
}

/* The components are the manifest's first references. Only their MVIDs tell that a DLL is the right build. */
static bool count_components(struct r2r *r2r, struct error *error)
{
    const struct pe *pe = r2r->pe;
    struct rva_range components = r2r_section(r2r, R2R_COMPONENTS);
    struct rva_range mvids = r2r_section(r2r, R2R_MANIFEST_MVIDS);
    uint32_t count = components.size / COMPONENT_SIZE;
    if (count > MOST_COMPONENTS)
        return file_refuse(error, pe->name, "it is a composite image of more than 4,000 assemblies");
    if (mvids.rva == 0)
        return file_refuse(error, pe->name, "it is a composite image that does not identify its assemblies");
    if (count == 0 || pe_bytes(pe, components).size == 0 || pe_bytes(pe, mvids).size / MVID_SIZE < count ||
        r2r->manifest.tables[TABLE_ASSEMBLY_REF].count < count)
        return file_refuse(error, pe->name, "its table of assemblies is damaged");
    r2r->component_count = count;
    r2r->core_library = r2r_find_component(r2r, bytes_of("System.Private.CoreLib"));
    return true;
}

static bool read_header(struct r2r *r2r, struct error *error)
{
    const struct pe *pe = r2r->pe;
    if (pe->composite_name[0])
        return error_set(error, ERROR_UNSUPPORTED, "cannot use %s: its code is in the composite image %s",
                         printable(pe->name).text, printable(pe->composite_name).text);
    if (pe->kind != PE_READYTORUN)
        return file_refuse(error, pe->name, "it is not a ReadyToRun image");
    if (pe->native_header.rva == 0)
        return file_refuse(error, pe->name,
                           "it is a composite image without a CLI header, as those before .NET 6 are");
    if (pe->machine != MACHINE_X64 && pe->machine != MACHINE_X86 && pe->machine != MACHINE_ARM64)
        return file_refuse(error, pe->name, "its code is not for x64, x86 or Arm64");

    struct cursor in = cursor_at(header_of(pe), 4);
    r2r->major_version = cursor_u16(&in);
    r2r->minor_version = cursor_u16(&in);
    cursor_skip(&in, 4);
    cursor_skip(&in, (uint64_t)cursor_u32(&in) * SECTION_ENTRY_SIZE);
    if (!cursor_ok(&in))
        return file_refuse(error, pe->name, "its ReadyToRun header is damaged");
    if (r2r->major_version < OLDEST_VERSION || r2r->major_version > NEWEST_VERSION)
        return error_set(error, ERROR_UNSUPPORTED,
                         "cannot use %s: its ReadyToRun format is %u.%u, and only %d to %d are supported",
                         printable(pe->name).text, r2r->major_version, r2r->minor_version, OLDEST_VERSION,
                         NEWEST_VERSION);
    /* Few names need the manifest, so only those fail if it is missing. */
    if (!ecma_init(&r2r->manifest, pe_bytes(pe, r2r_section(r2r, R2R_MANIFEST))))
        r2r->manifest = (struct ecma){0};
    if (r2r_section(r2r, R2R_COMPONENTS).rva != 0)
        return count_components(r2r, error);
    return ecma_init(&r2r->metadata, pe_bytes(pe, pe->metadata)) ||
           file_refuse(error, pe->name, "its metadata is damaged");
}

/* The function's index, above one or two bits that tell where the method's fixups are. */
static uint32_t read_entry_point(struct cursor *in)
{
    uint32_t value = native_read_unsigned(in);
    return value >> (value & 1 ? 2 : 1);
}

/* The list has all the room that it may need. */
static bool add_method_entry(void *context, uint32_t index, struct cursor *in)
{
    struct entry_list *list = context;
    if (list->count == list->capacity)
        return false;
    list->items[list->count++] = (struct entry){.token = make_token(TABLE_METHOD_DEF, index + 1),
                                                .function = read_entry_point(in),
                                                .module = list->module};
    return cursor_ok(in);
}

static bool read_method_entries(struct r2r *r2r, struct entry_list *list, struct error *error)
{
    struct rva_range section = r2r_section(r2r, R2R_METHOD_ENTRIES);
    struct native_array entries = {0};
    uint32_t function_count = function_table_over(r2r->pe, r2r_section(r2r, R2R_RUNTIME_FUNCTIONS)).count;
    bool ok =
        section.size == 0 || native_array_init(&entries, pe_bytes_from(r2r->pe, section.rva, section.size));
    ok = ok && entries.count <= r2r->metadata.tables[TABLE_METHOD_DEF].count + 1;
    if (ok && !vector_reserve(list, max_u64(entries.count, function_count)))
        return false;
    return (ok && native_array_visit(&entries, add_method_entry, list)) ||
           file_refuse(error, r2r->pe->name, "its table of methods is damaged");
}

/* Each component has a header and a table of methods of its own. No two methods here share a function. */
static bool read_component_entries(struct r2r *r2r, struct entry_list *list, struct error *error)
{
    const struct pe *pe = r2r->pe;
    struct bytes components = pe_bytes(pe, r2r_section(r2r, R2R_COMPONENTS));
    if (!vector_reserve(list, function_table_over(pe, r2r_section(r2r, R2R_RUNTIME_FUNCTIONS)).count))
        return false;
    uint64_t total = 0; /* tables do not overlap, so together they are smaller than the file */
    bool ok = true;
    for (uint32_t i = 0; ok && i < r2r->component_count; i++) {
        struct cursor place = cursor_at(components, (uint64_t)i * COMPONENT_SIZE + 8);
        struct bytes header =
            pe_bytes_from(pe, cursor_u32(&place), CORE_HEADER_SIZE + MOST_SECTIONS * SECTION_ENTRY_SIZE);
        struct rva_range section = find_section(cursor_at(header, 4), R2R_METHOD_ENTRIES);
        struct native_array entries = {0};
        total += section.size;
        list->module = (uint16_t)r2r_manifest_module(r2r, i + 1);
        ok = header.size >= CORE_HEADER_SIZE && total <= pe->contents_size &&
             (section.size == 0 || native_array_init(&entries, pe_bytes(pe, section))) &&
             native_array_visit(&entries, add_method_entry, list);
    }
    return ok || file_refuse(error, pe->name, "the table of methods of one of its assemblies is damaged");
}

static bool read_instance_entries(struct r2r *r2r, struct entry_list *list, struct error *error)
{
    struct rva_range section = r2r_section(r2r, R2R_INSTANCE_ENTRIES);
    if (section.size == 0)
        return true;
    struct bytes bytes = r2r->instances = pe_bytes_from(r2r->pe, section.rva, section.size);
    struct native_table entries = native_table_over(bytes);
    uint64_t total = 0;
    bool ok = true;
    for (struct cursor in; ok && native_table_next(&entries, &in);) {
        const uint8_t *start = in.at;
        struct r2r_instance instance;
        r2r_read_instance(&in, &instance);
        struct entry entry = {
            .token = token_table(instance.token) == TABLE_METHOD_DEF ? instance.token : 0,
            .function = read_entry_point(&in),
            .instance = (uint32_t)(start - bytes.data),
        };
        /* Entries do not overlap, so together they are smaller than the file. */
        total += (uint64_t)(in.at - start);
        ok = cursor_ok(&in) && total <= r2r->pe->contents_size;
        if (!vector_push(list, entry))
            return false;
    }
    return (ok && cursor_ok(&entries.entries)) ||
           file_refuse(error, r2r->pe->name,
                       "its table of generic methods is damaged, or nests types more than 64 deep");
}

/* A counting sort of the entries, by their functions. */
static bool list_methods(struct r2r *r2r, const struct entry_list *entries, uint32_t function_count, bool *ok)
{
    uint32_t *places = allocate_zeroed((size_t)function_count + 1, sizeof *places);
    if (!places || !vector_reserve(&r2r->methods, entries->count) ||
        !vector_reserve(&r2r->parts, entries->count)) {
        free(places);
        return false;
    }
    for (size_t i = 0; *ok && i < entries->count; i++)
        if ((*ok = entries->items[i].function < function_count))
            places[entries->items[i].function + 1]++;
    for (uint32_t function = 1; function < function_count; function++)
        places[function] += places[function - 1];
    for (size_t i = 0; *ok && i < entries->count; i++) {
        const struct entry *entry = &entries->items[i];
        if (i + ENTRIES_AHEAD < entries->count) /* generic methods are listed in the order of their hashes */
            prefetch(r2r->methods.items, places[entry[ENTRIES_AHEAD].function] * sizeof(struct r2r_method));
        r2r->methods.items[places[entry->function]++] = (struct r2r_method){.token = entry->token,
                                                                            .function = entry->function,
                                                                            .instance = entry->instance,
                                                                            .module = entry->module};
    }
    r2r->methods.count = *ok ? entries->count : 0;
    free(places);
    return true;
}

/* The code of functions [first, end), or nothing if one of them is damaged. */
static struct rva_range span_functions(const struct function_table *functions, uint32_t first, uint32_t end)
{
    struct rva_range span = {0};
    for (uint32_t i = first; i < end; i++) {
        struct rva_range code =
            i < functions->count ? function_table_get(functions, i) : (struct rva_range){0};
        if (code.size == 0)
            return (struct rva_range){0};
        span.rva = i == first ? code.rva : span.rva;
        span.size = code.rva + code.size - span.rva;
    }
    return span;
}

/* Steps through a sorted table of pairs, and tells whether one starts with the RVA. */
static bool has_handlers(struct cursor *exception_info, uint32_t rva)
{
    while (cursor_left(exception_info) >= PAIR_SIZE && load_u32(exception_info->at) < rva)
        cursor_skip(exception_info, PAIR_SIZE);
    return cursor_left(exception_info) >= PAIR_SIZE && load_u32(exception_info->at) == rva;
}

/* The functions up to the next entry point are a method's funclets, but only if it has exception handlers.
 * Otherwise they are code that no table names. Cold parts come after all hot ones. */
static bool find_hot_parts(struct r2r *r2r, const struct function_table *functions, uint32_t hot_count,
                           bool *ok)
{
    struct cursor exception_info = cursor_over(pe_bytes(r2r->pe, r2r_section(r2r, R2R_EXCEPTION_INFO)));
    struct r2r_method *methods = r2r->methods.items;
    size_t next = 0;
    for (size_t i = 0; *ok && i < r2r->methods.count; i = next) {
        uint32_t first = methods[i].function;
        while (next < r2r->methods.count && methods[next].function == first)
            next++;
        struct rva_range code = span_functions(functions, first, first + 1);
        if (has_handlers(&exception_info, code.rva))
            code = span_functions(functions, first,
                                  next < r2r->methods.count ? methods[next].function : hot_count);
        for (size_t same = i; same < next; same++) {
            methods[same].code = code;
            methods[same].is_shared = next - i > 1;
        }
        *ok = code.size > 0 && first < hot_count;
        if (!vector_push(&r2r->parts, (struct r2r_part){code, (uint32_t)i}))
            return false;
    }
    return true;
}

/* The map pairs a cold part's first function with its method's, in the order of both. */
static bool find_cold_parts(struct r2r *r2r, const struct function_table *functions, struct cursor map,
                            bool *ok)
{
    uint32_t owner = 0;
    while (*ok && cursor_left(&map) >= PAIR_SIZE) {
        uint32_t cold = cursor_u32(&map);
        uint32_t hot = cursor_u32(&map);
        uint32_t end = cursor_left(&map) >= PAIR_SIZE ? load_u32(map.at) : functions->count;
        struct rva_range code = span_functions(functions, cold, end);
        while (owner < r2r->methods.count && r2r->methods.items[owner].function < hot)
            owner++;
        *ok = code.size > 0 && owner < r2r->methods.count && r2r->methods.items[owner].function == hot;
        if (*ok)
            r2r->methods.items[owner].cold = code;
        if (!vector_push(&r2r->parts, (struct r2r_part){code, owner++}))
            return false;
    }
    return true;
}

static bool find_parts(struct r2r *r2r, const struct entry_list *entries, struct error *error)
{
    struct function_table functions = function_table_over(r2r->pe, r2r_section(r2r, R2R_RUNTIME_FUNCTIONS));
    struct rva_range section = r2r_section(r2r, R2R_HOT_COLD_MAP);
    struct bytes map = pe_bytes(r2r->pe, section);
    bool ok = map.size == section.size;
    if (!list_methods(r2r, entries, functions.count, &ok) ||
        !find_hot_parts(r2r, &functions, map.size >= PAIR_SIZE ? load_u32(map.data) : functions.count, &ok) ||
        !find_cold_parts(r2r, &functions, cursor_over(map), &ok))
        return false;
    /* Code is in one piece of the file, which also bounds the search for a load address. */
    const struct r2r_part *parts = r2r->parts.items;
    for (size_t i = 1; ok && i < r2r->parts.count; i++)
        ok = parts[i].code.rva >= parts[i - 1].code.rva + parts[i - 1].code.size &&
             parts[i].code.rva + parts[i].code.size - parts[0].code.rva <= r2r->pe->contents_size;
    return ok || file_refuse(error, r2r->pe->name, "its table of runtime functions is damaged");
}

bool r2r_init(struct r2r *r2r, const struct pe *pe, struct r2r_siblings siblings, struct error *error)
{
    *r2r = (struct r2r){.pe = pe, .siblings = siblings};
    struct entry_list entries = {0};
    bool ok = read_header(r2r, error) &&
              (r2r->component_count > 0 ? read_component_entries(r2r, &entries, error)
                                        : read_method_entries(r2r, &entries, error)) &&
              read_instance_entries(r2r, &entries, error) && find_parts(r2r, &entries, error);
    vector_free(&entries);
    return pieces_check(pe->contents, error) && ok;
}

void r2r_deinit(struct r2r *r2r)
{
    vector_free(&r2r->methods);
    vector_free(&r2r->parts);
    vector_free(&r2r->by_name);

    r2r_free_modules(r2r);
}

uint32_t r2r_method_at(const struct r2r *r2r, uint32_t rva)
{
    size_t count = vector_count_up_to(&r2r->parts, rva);
    const struct r2r_part *part = count ? &r2r->parts.items[count - 1] : NULL;
    return part && rva - part->code.rva < part->code.size ? part->method : NO_ID;
}

struct cursor r2r_instance_cursor(const struct r2r *r2r, const struct r2r_method *method)
{
    return cursor_at(r2r->instances, method->instance);
}

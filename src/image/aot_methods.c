#include "image/aot_methods.h"

#include "base/id_map.h"
#include "image/aot_metadata.h"
#include "image/aot_tables.h"
#include "image/file.h"
#include "image/native_format.h"

enum {
    /* What an entry of the stack trace map changes from the one before. */
    NEW_TYPE = 1,
    NEW_NAME = 2,
    NEW_SIGNATURE = 4,
    NEW_GENERIC_SIGNATURE = 8,
    IS_HIDDEN = 16,

    HAS_METADATA = 0x04, /* flags of the invoke map; .NET 10 no longer sets the first */
    HAS_ENTRY_POINT = 0x20,

    MOST_METHODS = 4 << 20,
    MOST_FOLDED = 64,     /* that are compared for one address */
    MOST_HANDLERS = 1024, /* of one method */
    SEVERAL_TYPES = 0,

    INDEX_HEADER_SIZE = 12, /* of .eh_frame_hdr */
    INDEX_ROW_SIZE = 8,
    FRAME_ENTRY_SIZE = 21,
    HANDLER_KINDS = 3,
    UNBOXING_STUB_SIZE = 9,
    WIDEST_ALIGNMENT = 64, /* of a method */
};

struct entry {
    uint32_t start; /* from the start of the managed code */
    struct aot_method method;
};

struct aot_methods {
    const struct elf *elf;
    const struct elf_section *code;
    struct aot_tables tables;
    struct aot_metadata metadata;
    VECTOR(struct entry) entries; /* sorted */
    struct aot_table index;       /* .eh_frame_hdr */
    struct buffer scratch;
    bool are_folded;
};

/* A method's main body, or one of the exception handlers that follow it. */
struct part {
    uint64_t start;
    uint32_t size; /* 0 if it is not managed code */
    bool is_handler;
};

/* Tokens of types. */
struct owners {
    struct id_map by_address; /* of the runtime's description of the type */
    struct id_map by_method;  /* for generic types, whose instances are not in the type map */
};

static struct bytes table_bytes(const struct aot_methods *methods, enum aot_table_kind kind)
{
    return buffer_bytes(&methods->tables.of[kind].content);
}

static uint64_t read_relative(struct cursor *in, uint64_t origin)
{
    return origin + (uint64_t)(int32_t)cursor_u32(in);
}

static bool add_entry(struct aot_methods *methods, uint64_t address, struct aot_method method)
{
    uint64_t start = address - methods->code->address;
    return start >= min_u64(methods->code->size, UINT32_MAX) || methods->entries.count >= MOST_METHODS ||
           vector_push(&methods->entries, (struct entry){(uint32_t)start, method});
}

/* A map that does not read to its end is of another layout, and none of it counts. */
static bool read_stack_trace_map(struct aot_methods *methods)
{
    struct bytes map = table_bytes(methods, AOT_STACK_TRACE_MAP);
    struct cursor in = cursor_over(map);
    struct aot_method method = {0};
    for (uint32_t left = cursor_u32(&in); left > 0 && cursor_ok(&in); left--) {
        uint8_t news = cursor_u8(&in);
        if (news >= 2 * IS_HIDDEN)
            cursor_fail(&in);
        if (news & NEW_TYPE)
            method.type = aot_handle_of_token(&methods->metadata, cursor_u32(&in));
        if (news & NEW_NAME)
            method.name = native_read_unsigned(&in);
        if (news & (NEW_SIGNATURE | NEW_GENERIC_SIGNATURE))
            method.signature = native_read_unsigned(&in);
        if (news & NEW_GENERIC_SIGNATURE)
            native_read_unsigned(&in); /* the names of its generic parameters */
        uint64_t place = methods->tables.of[AOT_STACK_TRACE_MAP].address + map.size - cursor_left(&in);
        if (!add_entry(methods, read_relative(&in, place), method))
            return false;
    }
    if (!cursor_ok(&in) || cursor_left(&in) > 0)
        methods->entries.count = 0;
    return true;
}

static uint64_t read_reference(const struct aot_methods *methods, struct cursor *in)
{
    uint64_t offset = (uint64_t)native_read_unsigned(in) * 4;
    struct cursor slot = cursor_at(table_bytes(methods, AOT_REFERENCES), offset);
    uint64_t address = read_relative(&slot, methods->tables.of[AOT_REFERENCES].address + offset);
    if (!cursor_ok(&slot))
        cursor_fail(in);
    return address;
}

static bool read_type_map(const struct aot_methods *methods, struct owners *owners)
{
    const struct aot_metadata *metadata = &methods->metadata;
    struct native_table table = native_table_over(table_bytes(methods, AOT_TYPE_MAP));
    /* Each type's lists are read once, and they do not overlap unless the file is damaged. */
    int64_t bytes_left = (int64_t)metadata->records.size;
    for (struct cursor in; bytes_left > 0 && native_table_next(&table, &in);) {
        uint64_t address = read_reference(methods, &in);
        uint32_t token = native_read_unsigned(&in);
        struct aot_handle type = aot_handle_of_token(metadata, token);
        if (!cursor_ok(&in) || token == NO_ID)
            continue;
        if (!id_map_put(&owners->by_address, address, token))
            return false;
        struct cursor list = aot_type_methods(metadata, type);
        bytes_left -= (int64_t)aot_type_size(metadata, type);
        for (uint32_t left = aot_type_is_generic(metadata, type) ? native_read_unsigned(&list) : 0;
             left > 0 && cursor_ok(&list); left--) {
            uint32_t method = native_read_unsigned(&list);
            uint32_t known = id_map_get(&owners->by_method, method);
            if (!id_map_put(&owners->by_method, method,
                            known == NO_ID || known == token ? token : SEVERAL_TYPES))
                return false;
        }
    }
    if (bytes_left <= 0)
        id_map_clear(&owners->by_method);
    return true;
}

/* Reflection calls a struct's method through "add rdi, 8; jmp METHOD". */
static bool pass_unboxing_stub(struct aot_methods *methods, uint64_t *address)
{
    if (*address - methods->code->address < methods->code->size || methods->elf->machine != ELF_MACHINE_X64)
        return true;
    if (!aot_read_at(methods->elf, *address, UNBOXING_STUB_SIZE, &methods->scratch))
        return false;
    struct cursor in = cursor_at(buffer_bytes(&methods->scratch), UNBOXING_STUB_SIZE - 4);
    if (methods->scratch.data && bytes_start_with(buffer_bytes(&methods->scratch), "\x48\x83\xc7\x08\xe9"))
        *address = read_relative(&in, *address + UNBOXING_STUB_SIZE);
    return true;
}

static bool read_invoke_map(struct aot_methods *methods)
{
    struct owners owners = {0};
    struct native_table table = native_table_over(table_bytes(methods, AOT_INVOKE_MAP));
    uint32_t needed = HAS_ENTRY_POINT | (methods->tables.version < AOT_VERSION_10 ? HAS_METADATA : 0);
    bool ok = read_type_map(methods, &owners);
    size_t left = MOST_METHODS;
    for (struct cursor in; ok && left-- > 0 && native_table_next(&table, &in);) {
        uint32_t flags = native_read_unsigned(&in);
        uint32_t method = native_read_unsigned(&in);
        uint32_t token = id_map_get(&owners.by_address, read_reference(methods, &in));
        uint64_t address = read_reference(methods, &in);
        token = token == NO_ID ? id_map_get(&owners.by_method, method) : token;
        if (cursor_ok(&in) && (flags & needed) == needed && token != NO_ID && token != SEVERAL_TYPES)
            ok = pass_unboxing_stub(methods, &address) &&
                 add_entry(methods, address,
                           aot_defined_method(&methods->metadata,
                                              aot_handle_of_token(&methods->metadata, token), method));
    }
    id_map_deinit(&owners.by_address);
    id_map_deinit(&owners.by_method);
    return ok;
}

static uint64_t start_of(const void *entry)
{
    return ((const struct entry *)entry)->start;
}

static bool read_tables(struct aot_methods *methods)
{
    const struct elf_segment *index = elf_find_segment(methods->elf, ELF_SEGMENT_EH_FRAME);
    if (!index || !methods->code)
        return true;
    methods->index.address = index->address;
    if (!aot_read_at(methods->elf, index->address, index->file_size, &methods->index.content) ||
        !aot_tables_read(&methods->tables, methods->elf))
        return false;
    methods->metadata = (struct aot_metadata){table_bytes(methods, AOT_METADATA),
                                              methods->tables.version < AOT_VERSION_10 ? 8 : 7};
    /* The encodings that every linker uses for the index. */
    if (methods->index.content.size < INDEX_HEADER_SIZE ||
        !bytes_start_with(buffer_bytes(&methods->index.content), "\x01\x1b\x03\x3b"))
        methods->index.content.size = 0;
    return !bytes_start_with(methods->metadata.records, "\xfd\xdf\xad\xde") ||
           (read_stack_trace_map(methods) && read_invoke_map(methods) &&
            vector_sort_by_key(&methods->entries, start_of));
}

static size_t row_count(const struct aot_methods *methods)
{
    return (methods->index.content.size - INDEX_HEADER_SIZE) / INDEX_ROW_SIZE;
}

static uint64_t row_address(const struct aot_methods *methods, size_t row, size_t column)
{
    struct cursor in = cursor_at(buffer_bytes(&methods->index.content),
                                 INDEX_HEADER_SIZE + (uint64_t)row * INDEX_ROW_SIZE + column * 4);
    return read_relative(&in, methods->index.address);
}

/* The framework has dozens of methods that only return, and dozens that only return zero. A program that has
 * just one of each was folded. */
static bool detect_folding(struct aot_methods *methods)
{
    size_t empty = 0;
    size_t zero = 0;
    size_t count = methods->index.content.size > 0 ? row_count(methods) : 0;
    for (size_t row = 0; row + 1 < min_u64(count, MOST_METHODS) && empty <= 1 && zero <= 1; row++) {
        uint64_t start = row_address(methods, row, 0);
        if (start - methods->code->address >= methods->code->size ||
            row_address(methods, row + 1, 0) - start > WIDEST_ALIGNMENT)
            continue;
        if (!aot_read_at(methods->elf, start, 3, &methods->scratch))
            return false;
        empty += bytes_start_with(buffer_bytes(&methods->scratch), "\xc3");
        zero += bytes_start_with(buffer_bytes(&methods->scratch), "\x33\xc0\xc3");
    }
    methods->are_folded = empty == 1 && zero == 1 && methods->elf->machine == ELF_MACHINE_X64;
    return true;
}

bool aot_methods_are_folded(const struct aot_methods *methods)
{
    return methods->are_folded;
}

struct aot_methods *aot_methods_create(const struct elf *elf)
{
    struct aot_methods *methods = calloc(1, sizeof *methods);
    if (!methods)
        return NULL;
    methods->elf = elf;
    methods->code = aot_managed_code(elf);
    if (read_tables(methods) && detect_folding(methods))
        return methods;
    aot_methods_destroy(methods);
    return NULL;
}

void aot_methods_destroy(struct aot_methods *methods)
{
    if (!methods)
        return;
    aot_tables_deinit(&methods->tables);
    vector_free(&methods->entries);
    buffer_deinit(&methods->index.content);
    buffer_deinit(&methods->scratch);
    free(methods);
}

/* The maps have no sizes. Each part has an entry in .eh_frame, which leads to a byte with its kind. */
static bool read_part(struct aot_methods *methods, size_t row, struct part *part)
{
    *part = (struct part){.start = row_address(methods, row, 0)};
    uint64_t entry = row_address(methods, row, 1);
    if (row >= row_count(methods) || part->start - methods->code->address >= methods->code->size)
        return true;
    if (!aot_read_at(methods->elf, entry, FRAME_ENTRY_SIZE, &methods->scratch))
        return false;
    struct cursor in = cursor_at(buffer_bytes(&methods->scratch), 8);
    uint64_t start = read_relative(&in, entry + 8);
    uint32_t size = cursor_u32(&in);
    uint8_t pointer_size = cursor_u8(&in);
    uint64_t kind = read_relative(&in, entry + FRAME_ENTRY_SIZE - 4);
    if (start != part->start || pointer_size != 4)
        return true;
    if (!aot_read_at(methods->elf, kind, 1, &methods->scratch))
        return false;
    if (methods->scratch.size > 0)
        *part = (struct part){start, size, (methods->scratch.data[0] & HANDLER_KINDS) != 0};
    return true;
}

static bool find_extent(struct aot_methods *methods, uint64_t address, struct part *whole)
{
    size_t after;
    COUNT_LEADING(after, row_count(methods), row, row_address(methods, row, 0) <= address);
    *whole = (struct part){.is_handler = true};
    size_t first = after;
    while (whole->is_handler && first > 0 && after - first <= MOST_HANDLERS)
        if (!read_part(methods, --first, whole))
            return false;
    if (whole->is_handler)
        whole->size = 0;
    for (size_t row = first + 1; whole->size > 0 && row - first <= MOST_HANDLERS; row++) {
        struct part next;
        if (!read_part(methods, row, &next))
            return false;
        if (!next.is_handler)
            break;
        whole->size = (uint32_t)(next.start + next.size - whole->start);
    }
    return true;
}

bool aot_methods_find(struct aot_methods *methods, uint64_t address, struct buffer *name,
                      struct native_symbol *found)
{
    struct part whole = {0};
    *found = (struct native_symbol){0};
    name->size = 0;
    if (methods->index.content.size > 0 && !find_extent(methods, address, &whole))
        return false;
    if (address - whole.start >= whole.size)
        return true;
    *found = (struct native_symbol){.start = whole.start, .size = whole.size};
    uint64_t start = whole.start - methods->code->address;
    size_t end = vector_count_up_to(&methods->entries, (uint32_t)start);
    struct buffer *other = &methods->scratch;
    for (size_t i = end; i-- > 0 && methods->entries.items[i].start == start && !found->is_shared;) {
        other->size = 0;
        bool is_spelled = aot_write_method(&methods->metadata, &methods->entries.items[i].method, other);
        if (is_spelled && name->size == 0) {
            found->is_shared = i + 1 < end;
            buffer_append(name, other->data, other->size);
        } else if (name->size > 0) {
            found->is_shared = !is_spelled || strcmp(buffer_string(other), buffer_string(name)) != 0;
        }
        if (end - i == MOST_FOLDED)
            break;
    }
    return !other->failed && !name->failed;
}

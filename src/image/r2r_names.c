#include "image/r2r_names.h"

#include "base/hash.h"
#include "image/file.h"
#include "image/r2r_instance.h"
#include "image/r2rmap.h"
#include "image/signature.h"

/* Real images stay below 2. Names can repeat long strings, so a hostile one could ask for gigabytes. */
enum {
    MOST_NAME_BYTES_PER_FILE_BYTE = 16
};

struct r2r_key {
    uint32_t key;
    uint32_t method;
};

/* Where a method's name and signature are. */
struct member {
    struct r2r_instance instance;
    const uint8_t *end;
    const struct ecma *metadata;
    const char *name;
    struct bytes signature;
};

static struct member find_member(struct r2r *r2r, const struct r2r_method *method)
{
    struct member member = {.instance = {.token = method->token, .token_module = method->module}, .name = ""};
    if (method->instance) {
        struct cursor in = r2r_instance_cursor(r2r, method);
        r2r_read_instance(&in, &member.instance);
        member.end = in.end;
    }
    member.metadata = r2r_module(r2r, member.instance.token_module);
    if (!member.metadata || member.instance.token == 0)
        return member;
    enum ecma_table table = token_table(member.instance.token);
    uint32_t row = token_row(member.instance.token);
    bool is_reference = table == TABLE_MEMBER_REF;
    const char *name =
        ecma_string(member.metadata, table, row, is_reference ? MEMBER_REF_NAME : METHOD_DEF_NAME);
    member.name = strnlen(name, LONGEST_SPELLING) < LONGEST_SPELLING ? name : "";
    member.signature =
        ecma_blob(member.metadata, table, row, is_reference ? MEMBER_REF_SIGNATURE : METHOD_DEF_SIGNATURE);
    return member;
}

static bool write_type(struct r2r *r2r, const struct member *member, struct buffer *out)
{
    const struct r2r_instance *instance = &member->instance;
    if (instance->owner && !r2r_write_owner(r2r, instance, member->end, out))
        return false;
    if (token_table(instance->token) == TABLE_MEMBER_REF)
        return instance->owner != NULL;
    size_t given = out->size;
    uint32_t owner = ecma_method_owner(member->metadata, token_row(instance->token));
    if (!signature_write_type_name(member->metadata, owner, out) || out->failed)
        return false;
    if (!instance->owner)
        return true;

    /* The type that the image gives must be the one that the token belongs to, or the module is the wrong
     * one. */
    size_t size = out->size - given;
    out->size = given;
    return size <= given && memcmp(out->data, out->data + given, size) == 0 &&
           (size == given || out->data[size] == '[');
}

bool r2r_method_names(struct r2r *r2r, uint32_t method, struct buffer *text, struct method_names *names)
{
    struct member member = find_member(r2r, &r2r->methods.items[method]);
    text->size = 0;
    if (!*member.name || !write_type(r2r, &member, text))
        return false;
    buffer_fill(text, 0, 1);
    size_t name = text->size;
    buffer_append(text, member.name, strlen(member.name) + 1);
    size_t signature = text->size;
    bool ok = signature_write_method(member.metadata, member.signature, text);
    buffer_fill(text, 0, 1);
    if (!ok || text->failed)
        return false;
    const char *start = (const char *)text->data;
    *names = (struct method_names){start, start + name, start + signature};
    return true;
}

void r2r_join_names(const struct method_names *names, struct buffer *out)
{
    const char *parameters = strchr(names->signature, '(');
    out->size = 0;
    buffer_text(out, names->type);
    buffer_text(out, ".");
    buffer_text(out, names->name);
    buffer_text(out, parameters ? parameters : "");
}

bool r2r_read_symbols(struct r2r *r2r, struct symbol_table *table, struct error *error)
{
    struct buffer text = {0};
    struct buffer joined = {0};
    uint64_t total = 0;
    bool ok = true;
    for (uint32_t i = 0; ok && i < r2r->methods.count; i++) {
        const struct r2r_method *method = &r2r->methods.items[i];
        struct method_names names;
        if (r2r_method_names(r2r, i, &text, &names)) {
            r2r_join_names(&names, &joined);
            ok = symbol_table_add(table, method->code.rva, method->code.size, buffer_bytes(&joined)) &&
                 symbol_table_add(table, method->cold.rva, method->cold.size, buffer_bytes(&joined));
        }
        ok = ok && !text.failed && !joined.failed;
        total += text.size;
        if (total / MOST_NAME_BYTES_PER_FILE_BYTE > r2r->pe->contents_size)
            ok = file_refuse(error, r2r->pe->name, "its names are out of all proportion to its size");
    }
    buffer_deinit(&text);
    buffer_deinit(&joined);
    if (!ok)
        symbol_table_deinit(table);
    symbol_table_seal(table);
    return ok;
}

static uint32_t hash_name(const char *name)
{
    return (uint32_t)XXH3_64bits(name, strlen(name));
}

static uint64_t key_of(const void *item)
{
    return ((const struct r2r_key *)item)->key;
}

static bool index_names(struct r2r *r2r)
{
    size_t count = r2r->methods.count;
    if (r2r->by_name.count == count)
        return true;
    if (!vector_reserve(&r2r->by_name, count))
        return false;
    for (uint32_t i = 0; i < count; i++)
        r2r->by_name.items[i] = (struct r2r_key){hash_name(find_member(r2r, &r2r->methods.items[i]).name), i};
    bool ok = sort_by_key(r2r->by_name.items, count, sizeof(struct r2r_key), key_of);
    r2r->by_name.count = ok ? count : 0;
    return ok;
}

static bool matches(struct r2r *r2r, uint32_t index, const struct method_query *query, struct buffer *text)
{
    const struct r2r_method *method = &r2r->methods.items[index];
    struct method_names names;
    if ((query->token && method->token && query->token != method->token) ||
        (query->size && query->size != method->code.size))
        return false;
    return !query->names.name ||
           (r2r_method_names(r2r, index, text, &names) && strcmp(names.type, query->names.type) == 0 &&
            strcmp(names.name, query->names.name) == 0 &&
            strcmp(names.signature, query->names.signature) == 0);
}

static bool find_in_map(const struct r2r *r2r, const struct method_query *query, struct method_list *found)
{
    const struct symbol_table *table = &r2r->map->table;
    struct buffer joined = {0};
    if (query->names.name)
        r2r_join_names(&query->names, &joined);
    const char *name = buffer_string(&joined);
    bool ok = !joined.failed;
    found->indexes.count = 0;
    for (size_t i = 0; ok && query->names.name && i < table->symbols.count; i++) {
        const struct symbol *symbol = &table->symbols.items[i];
        uint32_t method =
            strcmp(symbol_name(table, symbol), name) == 0 ? r2r_method_at(r2r, symbol->rva) : NO_ID;
        ok = method == NO_ID || (query->size && query->size != symbol->size) ||
             vector_push(&found->indexes, method);
    }
    for (uint32_t i = 0; ok && !query->names.name && query->token && i < r2r->methods.count; i++) {
        const struct r2r_method *method = &r2r->methods.items[i];
        ok = method->token != query->token || (query->size && query->size != method->code.size) ||
             vector_push(&found->indexes, i);
    }
    buffer_deinit(&joined);
    return ok;
}

bool r2r_find_methods(struct r2r *r2r, const struct method_query *query, struct method_list *found)
{
    if (r2r->map)
        return find_in_map(r2r, query, found);
    found->indexes.count = 0;
    uint32_t module = r2r->component_count > 0 ? r2r_find_component(r2r, query->assembly_name) : 0;
    /* One method places an image, so tokens need no index. */
    for (uint32_t i = 0; !query->names.name && query->token && i < r2r->methods.count; i++)
        if (r2r->methods.items[i].token == query->token && matches(r2r, i, query, NULL) &&
            r2r_token_module(r2r, &r2r->methods.items[i]) == module && !vector_push(&found->indexes, i))
            return false;
    if (!query->names.name)
        return true;
    if (!index_names(r2r))
        return false;
    const struct r2r_key *keys = r2r->by_name.items;
    uint32_t key = hash_name(query->names.name);
    struct buffer text = {0};
    bool ok = true;
    size_t i = key ? count_up_to(keys, r2r->methods.count, sizeof *keys, key - 1) : 0;
    for (; ok && i < r2r->methods.count && keys[i].key == key; i++)
        ok = matches(r2r, keys[i].method, query, &text) ? vector_push(&found->indexes, keys[i].method)
                                                        : !text.failed;
    buffer_deinit(&text);
    return ok;
}

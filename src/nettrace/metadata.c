#include "nettrace/metadata.h"

#include "nettrace/blocks.h"
#include "nettrace/labels.h"
#include "nettrace/row.h"
#include "nettrace/runtime_versions.h"

struct definition {
    uint32_t id;
    struct bytes provider_name;
    struct bytes name;
    struct event_type type;
};

bool metadata_table_init(struct metadata_table *table, struct error *error)
{
    *table = (struct metadata_table){0};
    return text_converter_init(&table->converter, error);
}

void metadata_table_deinit(struct metadata_table *table)
{
    id_map_deinit(&table->by_id);
    vector_free(&table->types);
    intern_deinit(&table->variant_ids);
    vector_free(&table->variants);
    arena_deinit(&table->storage);
    text_converter_deinit(&table->converter);
    buffer_deinit(&table->text);
}

static bool read_utf16_definition(struct cursor *in, struct definition *definition)
{
    definition->id = cursor_u32(in);
    definition->provider_name = cursor_utf16z(in);
    definition->type.id = cursor_u32(in);
    definition->name = cursor_utf16z(in);
    definition->type.keywords = cursor_u64(in);
    definition->type.version = cursor_u32(in);
    definition->type.level = cursor_u32(in);
    return cursor_ok(in);
}

static void read_properties(struct cursor in, struct event_type *type)
{
    while (cursor_left(&in) > 0) {
        switch (cursor_u8(&in)) {
        case PROPERTY_OPCODE:
            type->opcode = cursor_u8(&in);
            break;
        case PROPERTY_KEYWORDS:
            type->keywords = cursor_u64(&in);
            break;
        case PROPERTY_KEY_VALUE:
            cursor_counted(&in);
            cursor_counted(&in);
            break;
        case PROPERTY_MESSAGE:
        case PROPERTY_DESCRIPTION:
            cursor_counted(&in);
            break;
        case PROPERTY_PROVIDER_GUID:
            cursor_guid(&in, &type->guid);
            break;
        case PROPERTY_LEVEL:
            type->level = cursor_u8(&in);
            break;
        case PROPERTY_VERSION:
            type->version = cursor_u8(&in);
            type->lacks_version = false;
            break;
        default: /* its size is unknown */
            return;
        }
    }
}

static bool read_utf8_definition(struct cursor *in, struct definition *definition)
{
    definition->id = (uint32_t)cursor_varuint(in);
    definition->provider_name = cursor_counted(in);
    definition->type.id = (uint32_t)cursor_varuint(in);
    definition->name = cursor_counted(in);
    bool has_names = cursor_ok(in);
    for (unsigned fields = cursor_u16(in); fields > 0; fields--)
        cursor_skip(in, cursor_u16(in));
    definition->type.lacks_version = true;
    read_properties(cursor_over(cursor_bytes(in, cursor_u16(in))), &definition->type);
    return has_names;
}

static const char *keep_text(struct metadata_table *table, enum encoding encoding, struct bytes text)
{
    table->text.size = 0;
    text_to_utf8(&table->converter, encoding, text, &table->text);
    return table->text.failed ? NULL : arena_copy(&table->storage, table->text.data, table->text.size);
}

bool metadata_table_add(struct metadata_table *table, uint32_t version, struct bytes record, bool *is_damaged)
{
    enum encoding encoding = version >= NETTRACE_TABLE_VERSION ? ENCODING_UTF8 : ENCODING_UTF16;
    struct cursor in = cursor_over(record);
    struct definition definition = {0};
    if (!(encoding == ENCODING_UTF8 ? read_utf8_definition : read_utf16_definition)(&in, &definition)) {
        *is_damaged = true;
        return true;
    }
    struct event_type *type = &definition.type;
    type->provider_name = keep_text(table, encoding, definition.provider_name);
    type->name = keep_text(table, encoding, definition.name);
    type->definition = (struct bytes){arena_copy(&table->storage, record.data, record.size), record.size};
    if (!type->provider_name || !type->name || !type->definition.data)
        return false;
    type->format = version;
    type->provider = provider_from_name(type->provider_name);
    const struct event_type *kept = arena_copy(&table->storage, type, sizeof *type);
    if (kept && definition.id < SMALL_METADATA_IDS) {
        table->by_small_id[definition.id] = kept;
        return true;
    }
    return kept && vector_push(&table->types, kept) &&
           id_map_put(&table->by_id, definition.id, (uint32_t)table->types.count - 1);
}

const struct event_type *metadata_table_find(const struct metadata_table *table, uint32_t id)
{
    if (id < SMALL_METADATA_IDS)
        return table->by_small_id[id];
    uint32_t index = id_map_get(&table->by_id, id);
    return index == NO_ID ? NULL : table->types.items[index];
}

const struct event_type *metadata_table_refine(struct metadata_table *table, const struct event *event,
                                               struct bytes labels)
{
    const struct event_type *defined = event->type;
    struct event_type type = *defined;
    apply_labels(labels, &type);
    if (type.lacks_version)
        type.version = runtime_version_of(event);
    if (type.version == defined->version && type.opcode == defined->opcode && type.level == defined->level &&
        type.keywords == defined->keywords)
        return defined;
    uint64_t key[] = {(uintptr_t)defined, type.version, id_pair(type.opcode, type.level), type.keywords};
    uint32_t id = intern_add(&table->variant_ids, key, sizeof key);
    if (id < table->variants.count)
        return table->variants.items[id];
    const struct event_type *kept = id == NO_ID ? NULL : arena_copy(&table->storage, &type, sizeof type);
    return kept && vector_push(&table->variants, kept) ? kept : NULL;
}

void metadata_table_forget_ids(struct metadata_table *table)
{
    memset(table->by_small_id, 0, sizeof table->by_small_id);
    id_map_deinit(&table->by_id);
}

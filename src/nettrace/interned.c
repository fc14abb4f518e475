#include "nettrace/interned.h"

#include "nettrace/labels.h"

void interned_deinit(struct interned_table *table)
{
    id_map_deinit(&table->by_id);
    vector_free(&table->items);
    buffer_deinit(&table->content);
}

void interned_forget(struct interned_table *table)
{
    id_map_deinit(&table->by_id);
    table->first_serial += table->items.count;
    table->items.count = 0;
    table->content.size = 0;
}

static bool index_last_item(struct interned_table *table, uint32_t id)
{
    uint32_t last = (uint32_t)table->items.count - 1;
    if (table->by_id.count == 0) {
        if (id == last + 1)
            return true;
        for (uint32_t i = 0; i < last; i++)
            if (!id_map_put(&table->by_id, i + 1, i))
                return false;
    }
    return id_map_put(&table->by_id, id, last);
}

static bool read_items(struct interned_table *table, struct cursor *in,
                       struct bytes (*read_item)(struct cursor *in))
{
    uint32_t id = cursor_u32(in);
    for (uint32_t count = cursor_u32(in); count > 0; count--, id++) {
        struct bytes bytes = read_item(in);
        if (!cursor_ok(in))
            break;
        if (!table)
            continue;
        struct interned_item item = {table->content.size, bytes.size};
        buffer_append(&table->content, bytes.data, bytes.size);
        if (table->content.failed || !vector_push(&table->items, item) || !index_last_item(table, id))
            return false;
    }
    return true;
}

static struct bytes read_stack(struct cursor *in)
{
    return cursor_bytes(in, cursor_u32(in));
}

bool interned_read_stacks(struct interned_table *table, struct cursor *in)
{
    bool ok = read_items(table, in, read_stack);
    if (cursor_left(in) > 0) /* zeroed sizes make the stacks after them slip to other ids */
        cursor_fail(in);
    return ok;
}

bool interned_read_labels(struct interned_table *table, struct cursor *in)
{
    return read_items(table, in, read_label_list);
}

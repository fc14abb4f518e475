#include "export/name_column.h"

#include "base/cursor.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

void name_column_deinit(struct name_column *column)
{
    intern_deinit(&column->frame_names);
    vector_free(&column->cells);
}

static struct name_cell *find_cell(const struct name_column *column, const char *frame_name)
{
    uint32_t id = intern_find(&column->frame_names, frame_name, strlen(frame_name));
    return id < column->cells.count ? &column->cells.items[id] : NULL;
}

bool name_column_add(struct name_column *column, const char *frame_name, size_t room)
{
    struct name_cell *cell = find_cell(column, frame_name);
    if (cell) {
        cell->room = (size_t)min_u64(cell->room, room);
        return true;
    }
    return intern_borrow(&column->frame_names, bytes_of(frame_name)) != NO_ID &&
           vector_push(&column->cells, (struct name_cell){.name.frame_name = frame_name, .room = room});
}

enum state_machine frame_state_machine(const struct stack_table *stacks, const struct frame *frame)
{
    const struct code_map *code = &stacks->timeline->code;
    const struct code_body *body = frame->body == NO_ID ? NULL : code_map_body(code, frame->body);
    if (!body || body->name == NO_ID)
        return STATE_MACHINE_UNKNOWN;
    char start[16] = "";
    if (body->spelling == SPELLING_CLR) {
        struct cursor in = cursor_over(intern_bytes(&code->names, body->name));
        cursor_utf16z(&in);
        cursor_utf16z(&in);
        struct bytes signature = cursor_utf16z(&in);
        for (size_t i = 0; i + 1 < sizeof start && 2 * i < signature.size; i++)
            start[i] = (char)signature.data[2 * i];
    } else {
        snprintf(start, sizeof start, "%s", intern_string(&code->names, body->name));
    }
    const char *result = strncmp(start, "instance ", 9) == 0 ? start + 9 : start;
    return strncmp(result, "void ", 5) == 0   ? STATE_MACHINE_ASYNC
           : strncmp(result, "bool ", 5) == 0 ? STATE_MACHINE_ITERATOR
                                              : STATE_MACHINE_UNKNOWN;
}

void write_frame_name(struct buffer *out, const struct stack_table *stacks, const struct frame *frame,
                      struct text_style style, size_t room)
{
    struct method_name name = {intern_string(&stacks->names, frame->name), frame_state_machine(stacks, frame),
                               NULL};
    write_name_keeping(out, name, 0, style, room);
}

/* "M!Type.Load(...)" for "M!Type+<Load>d__3.MoveNext()". */
static bool is_named_after(const char *machine, const char *method)
{
    const char *nested = strstr(machine, "+<");
    const char *origin_end = nested ? strstr(nested, ">d__") : NULL;
    if (!origin_end)
        return false;
    size_t type_size = (size_t)(nested - machine);
    size_t name_size = (size_t)(origin_end - nested) - 2;
    return strncmp(machine, method, type_size) == 0 && method[type_size] == '.' &&
           strncmp(nested + 2, method + type_size + 1, name_size) == 0 &&
           method[type_size + 1 + name_size] == '(';
}

/* An async method's arguments are those of the method that calls its body through the builder's Start. One
 * whose Start is not on the stack could be an overload, into which the real starter was inlined. */
static const char *starter_of(const struct stack_table *stacks, uint32_t node, const char *machine)
{
    for (int builders = 0; builders < 4 && (node = node_parent(stacks, node)) != ROOT_NODE; builders++) {
        const char *caller = intern_string(&stacks->names, node_frame(stacks, node)->name);
        if (!strstr(caller, "MethodBuilder") || !strstr(caller, ".Start("))
            return builders > 0 && is_named_after(machine, caller) ? caller : NULL;
    }
    return NULL;
}

bool name_column_learn(struct name_column *column, const struct stack_table *stacks)
{
    struct id_map machines = {0}; /* cells by name */
    bool ok = true;
    for (uint32_t i = 0; ok && !column->style.full_names && i < column->cells.count; i++) {
        const char *name = column->cells.items[i].name.frame_name;
        uint32_t id = is_state_machine(name) ? intern_find(&stacks->names, name, strlen(name)) : NO_ID;
        ok = id == NO_ID || id_map_put(&machines, id, i);
    }
    for (uint32_t node = 0; machines.count > 0 && node < stacks->tree.nodes.count; node++) {
        const struct frame *frame = node_frame(stacks, node);
        uint32_t index = id_map_get(&machines, frame->name);
        if (index == NO_ID)
            continue;
        struct method_name *name = &column->cells.items[index].name;
        if (name->state_machine == STATE_MACHINE_UNKNOWN)
            name->state_machine = frame_state_machine(stacks, frame);
        if (!name->starter)
            name->starter = starter_of(stacks, node, name->frame_name);
        if (name->starter)
            name->state_machine = STATE_MACHINE_ASYNC;
    }
    id_map_deinit(&machines);
    return ok;
}

static void write_cell(const struct name_column *column, const struct name_cell *cell, struct buffer *out)
{
    char number[16] = "";
    if (cell->number)
        snprintf(number, sizeof number, " (%u)", cell->number);
    size_t room = room_after((struct text_style){.columns = cell->room}, strlen(number));
    write_name_keeping(out, cell->name, cell->kept, column->style, room);
    buffer_text(out, number);
}

/* Gives each cell the id of its text, with `added` kept too by those that `adds` picks. */
static bool group_cells(const struct name_column *column, const bool *adds, unsigned added, uint32_t *groups)
{
    struct intern texts = {0};
    struct buffer text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < column->cells.count; i++) {
        if (adds && !adds[i])
            continue;
        struct name_cell cell = column->cells.items[i];
        cell.kept |= added;
        text.size = 0;
        write_cell(column, &cell, &text);
        groups[i] = intern_add(&texts, buffer_string(&text), text.size);
        ok = !text.failed && groups[i] != NO_ID;
    }
    intern_deinit(&texts);
    buffer_deinit(&text);
    return ok;
}

/* For the cells that share a text. */
struct group {
    uint32_t size;
    uint32_t text_with_part; /* of one of them */
    bool is_split;           /* by the part */
};

bool name_column_settle(struct name_column *column)
{
    static const unsigned additions[] = {NAME_OUTER_CLASSES,
                                         NAME_NAMESPACE,
                                         NAME_GENERICS,
                                         NAME_ARGUMENTS,
                                         NAME_ARGUMENTS | NAME_GENERICS,
                                         NAME_NUMBERS,
                                         NAME_MODULE,
                                         NAME_ARGUMENTS | NAME_GENERICS | NAME_ARGUMENT_NAMESPACES,
                                         0};
    size_t count = column->style.full_names ? 0 : column->cells.count;
    uint32_t *texts = allocate_zeroed(count, sizeof *texts);
    uint32_t *with_part = allocate_zeroed(count, sizeof *with_part);
    bool *is_shared = allocate_zeroed(count, sizeof *is_shared);
    struct group *groups = allocate_zeroed(count, sizeof *groups);
    bool ok = texts && with_part && is_shared && groups;
    bool has_shared = count > 0;
    for (size_t step = 0; ok && has_shared && step < COUNT_OF(additions); step++) {
        memset(groups, 0, count * sizeof *groups);
        ok = group_cells(column, NULL, 0, texts);
        for (size_t i = 0; ok && i < count; i++)
            groups[texts[i]].size++;
        has_shared = false;
        for (size_t i = 0; ok && i < count; i++) {
            is_shared[i] = groups[texts[i]].size > 1;
            has_shared |= is_shared[i];
        }
        ok = ok && group_cells(column, is_shared, additions[step], with_part);
        for (size_t i = 0; ok && i < count; i++)
            groups[texts[i]].text_with_part = with_part[i];
        for (size_t i = 0; ok && i < count; i++)
            groups[texts[i]].is_split |= is_shared[i] && groups[texts[i]].text_with_part != with_part[i];
        for (size_t i = 0, numbered = 0; ok && i < count; i++) {
            if (groups[texts[i]].is_split)
                column->cells.items[i].kept |= additions[step];
            else if (is_shared[i] && additions[step] == 0)
                column->cells.items[i].number = (uint32_t)++numbered;
        }
    }
    free(texts);
    free(with_part);
    free(is_shared);
    free(groups);
    return ok;
}

void name_column_write(const struct name_column *column, struct buffer *out, const char *frame_name)
{
    const struct name_cell *cell = find_cell(column, frame_name);
    if (cell)
        write_cell(column, cell, out);
}

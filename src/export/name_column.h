/* The names of one table, written so that no two methods read the same. */
#ifndef JITSTACK_EXPORT_NAME_COLUMN_H
#define JITSTACK_EXPORT_NAME_COLUMN_H

#include "export/readable.h"
#include "model/stack_table.h"

struct name_cell {
    struct method_name name;
    size_t room;
    unsigned kept;   /* enum name_part */
    uint32_t number; /* if not 0, it follows the name, for which the room had no other difference */
};

/* Zero it and set the style. Add every name, settle, then write. */
struct name_column {
    struct text_style style;
    struct intern frame_names; /* ids are indexes of cells */
    VECTOR(struct name_cell) cells;
};

void name_column_deinit(struct name_column *column);

/* A name that is added again gets the least of its rooms. It must outlive the column. */
bool name_column_add(struct name_column *column, const char *frame_name, size_t room);

/* Learns what the stacks tell about the names' state machines. Call it before settling. */
bool name_column_learn(struct name_column *column, const struct stack_table *stacks);

bool name_column_settle(struct name_column *column);
void name_column_write(const struct name_column *column, struct buffer *out, const char *frame_name);

/* write_method_name for one frame, which knows an async method from an iterator. */
void write_frame_name(struct buffer *out, const struct stack_table *stacks, const struct frame *frame,
                      struct text_style style, size_t room);

/* What the result type of a MoveNext says, if the trace has it. */
enum state_machine frame_state_machine(const struct stack_table *stacks, const struct frame *frame);

#endif

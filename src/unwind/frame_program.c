#include "unwind/frame_program.h"

enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_1 = 0x02,
    CFA_ADVANCE_2 = 0x03,
    CFA_ADVANCE_4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEFINE = 0x0c,
    CFA_DEFINE_REGISTER = 0x0d,
    CFA_DEFINE_OFFSET = 0x0e,
    CFA_DEFINE_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_SIGNED = 0x11,
    CFA_DEFINE_SIGNED = 0x12,
    CFA_DEFINE_OFFSET_SIGNED = 0x13,
    CFA_VALUE_OFFSET = 0x14,
    CFA_VALUE_OFFSET_SIGNED = 0x15,
    CFA_VALUE_EXPRESSION = 0x16,
    CFA_ARGUMENTS_SIZE = 0x2e,
    /* These three have an operand in their low six bits. */
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,

    OP_DEREF = 0x06,
    OP_CONST_1U = 0x08,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_GE = 0x2a,
    OP_LITERAL_0 = 0x30,
    OP_REGISTER_PLUS_0 = 0x70,

    INSTRUCTION_POINTER = 16,
    DEEPEST_EXPRESSION = 8,
    MOST_REMEMBERED = 8,
};

/* A formula plus a number, or the number alone. */
struct term {
    bool is_number;
    struct formula formula;
    uint64_t number;
};

struct row {
    struct frame_rule rule;
    /* Steps change these two separately. */
    uint64_t end_register;
    int64_t end_offset;
};

struct run {
    const struct frame_program *program;
    uint64_t address;
    uint64_t location;
    struct row row;
    struct row initial;
    struct row remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

int64_t read_signed_leb128(struct cursor *in)
{
    size_t left = cursor_left(in);
    uint64_t value = cursor_varuint(in);
    size_t bits = 7 * (left - cursor_left(in));
    if (bits > 0 && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

static struct formula register_plus(uint64_t reg, int64_t offset)
{
    return formula_sum(reg < REGISTER_COUNT ? (unsigned)reg : NO_REGISTER, offset);
}

static struct term number(uint64_t value)
{
    return (struct term){.is_number = true, .number = value};
}

static struct formula formula_of(struct term term)
{
    return formula_plus(term.formula, (int64_t)term.number);
}

static struct term combine(uint8_t operation, struct term left, struct term right)
{
    if (right.is_number && (operation == OP_PLUS || operation == OP_MINUS)) {
        left.number += operation == OP_PLUS ? right.number : 0 - right.number;
        return left;
    }
    if (!left.is_number || !right.is_number)
        return (struct term){0};
    if (operation == OP_AND)
        return number(left.number & right.number);
    if (operation == OP_GE)
        return number((int64_t)left.number >= (int64_t)right.number);
    return operation == OP_SHL && right.number < 64 ? number(left.number << right.number) : (struct term){0};
}

/* Knows the operations of PLT entries, signal frames and realigned stacks. A PLT's rule depends on the
 * instruction pointer's low bits, which loading the file does not change. */
static struct term read_expression(const struct run *run, struct cursor *steps)
{
    struct cursor in = cursor_over(cursor_bytes(steps, cursor_varuint(steps)));
    struct term stack[DEEPEST_EXPRESSION] = {{.formula = formula_sum(FRAME_END, 0)}};
    size_t top = 0;
    while (cursor_left(&in) > 0) {
        uint8_t operation = cursor_u8(&in);
        if (top + 1 == DEEPEST_EXPRESSION)
            return (struct term){0};
        if (operation >= OP_LITERAL_0 && operation < OP_LITERAL_0 + 32) {
            stack[++top] = number(operation - OP_LITERAL_0);
        } else if (operation == OP_REGISTER_PLUS_0 + INSTRUCTION_POINTER) {
            stack[++top] = number(run->address + (uint64_t)read_signed_leb128(&in));
        } else if (operation >= OP_REGISTER_PLUS_0 && operation < OP_REGISTER_PLUS_0 + REGISTER_COUNT) {
            stack[++top] = (struct term){
                .formula = register_plus(operation - OP_REGISTER_PLUS_0, read_signed_leb128(&in))};
        } else if (operation == OP_CONST_1U) {
            stack[++top] = number(cursor_u8(&in));
        } else if (operation == OP_CONSTU) {
            stack[++top] = number(cursor_varuint(&in));
        } else if (operation == OP_CONSTS) {
            stack[++top] = number((uint64_t)read_signed_leb128(&in));
        } else if (operation == OP_PLUS_UCONST) {
            stack[top].number += cursor_varuint(&in);
        } else if (operation == OP_DEREF) {
            stack[top] = (struct term){.formula = formula_load(formula_of(stack[top]))};
        } else if (top > 0 && (operation == OP_PLUS || operation == OP_MINUS || operation == OP_AND ||
                               operation == OP_GE || operation == OP_SHL)) {
            top--;
            stack[top] = combine(operation, stack[top], stack[top + 1]);
        } else {
            return (struct term){0};
        }
    }
    return cursor_ok(&in) ? stack[top] : (struct term){0};
}

/* NULL for a register that is not followed. */
static struct formula *column_of(const struct run *run, struct row *row, uint64_t column)
{
    if (column == run->program->return_column)
        return &row->rule.return_address;
    for (size_t i = 0; i < KEPT_REGISTER_COUNT; i++) {
        if (column == kept_register(i))
            return &row->rule.kept[i];
    }
    return NULL;
}

static void set_column(struct run *run, uint64_t column, struct formula formula)
{
    struct formula *place = column_of(run, &run->row, column);
    if (place)
        *place = formula;
    if (column == run->program->return_column)
        run->row.rule.is_outermost = false;
}

static void restore_column(struct run *run, uint64_t column)
{
    const struct formula *initial = column_of(run, &run->initial, column);
    if (initial)
        set_column(run, column, *initial);
}

static int64_t read_factored(const struct run *run, struct cursor *in, bool is_signed)
{
    uint64_t value = is_signed ? (uint64_t)read_signed_leb128(in) : cursor_varuint(in);
    return (int64_t)(value * (uint64_t)run->program->data_factor);
}

static void define_end(struct row *row, uint64_t reg, int64_t offset)
{
    row->end_register = reg;
    row->end_offset = offset;
    row->rule.end = register_plus(reg, offset);
    row->rule.end_addend = 0;
}

static void define_end_by(struct row *row, struct term term)
{
    bool is_small = term.number + 0x8000 <= 0xffff;
    row->rule.end = !term.formula.is_loaded ? formula_of(term)
                    : is_small              ? term.formula
                                            : (struct formula){0};
    row->rule.end_addend = row->rule.end.is_loaded ? (int32_t)term.number : 0;
}

/* The steps that begin with a register's number. */
static void change_column(struct run *run, uint8_t step, uint64_t column, struct cursor *in)
{
    switch (step) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_SIGNED:
        set_column(run, column,
                   formula_load(formula_sum(FRAME_END, read_factored(run, in, step == CFA_OFFSET_SIGNED))));
        break;
    case CFA_VALUE_OFFSET:
    case CFA_VALUE_OFFSET_SIGNED:
        set_column(run, column,
                   formula_sum(FRAME_END, read_factored(run, in, step == CFA_VALUE_OFFSET_SIGNED)));
        break;
    case CFA_RESTORE_EXTENDED:
        restore_column(run, column);
        break;
    case CFA_UNDEFINED:
        set_column(run, column, (struct formula){0});
        run->row.rule.is_outermost |= column == run->program->return_column;
        break;
    case CFA_SAME_VALUE:
        set_column(run, column, register_plus(column, 0));
        break;
    case CFA_REGISTER:
        set_column(run, column, register_plus(cursor_varuint(in), 0));
        break;
    case CFA_EXPRESSION:
        set_column(run, column, formula_load(formula_of(read_expression(run, in))));
        break;
    case CFA_VALUE_EXPRESSION:
        set_column(run, column, formula_of(read_expression(run, in)));
        break;
    case CFA_DEFINE:
        define_end(&run->row, column, (int64_t)cursor_varuint(in));
        break;
    case CFA_DEFINE_SIGNED:
        define_end(&run->row, column, read_factored(run, in, true));
        break;
    case CFA_DEFINE_REGISTER:
        define_end(&run->row, column, run->row.end_offset);
        break;
    default:
        cursor_fail(in);
    }
}

/* Returns by how many units the step moves the location. */
static uint64_t take_step(struct run *run, struct cursor *in)
{
    uint8_t step = cursor_u8(in);
    uint8_t operand = step & 0x3f;
    switch (step >= CFA_ADVANCE ? step - operand : step) {
    case CFA_ADVANCE:
        return operand;
    case CFA_ADVANCE_1:
        return cursor_u8(in);
    case CFA_ADVANCE_2:
        return cursor_u16(in);
    case CFA_ADVANCE_4:
        return cursor_u32(in);
    case CFA_NOP:
        break;
    case CFA_ARGUMENTS_SIZE:
        cursor_varuint(in);
        break;
    case CFA_OFFSET:
        change_column(run, CFA_OFFSET_EXTENDED, operand, in);
        break;
    case CFA_RESTORE:
        restore_column(run, operand);
        break;
    case CFA_REMEMBER_STATE:
        if (run->remembered_count == MOST_REMEMBERED)
            cursor_fail(in);
        else
            run->remembered[run->remembered_count++] = run->row;
        break;
    case CFA_RESTORE_STATE:
        if (run->remembered_count == 0)
            cursor_fail(in);
        else
            run->row = run->remembered[--run->remembered_count];
        break;
    case CFA_DEFINE_OFFSET:
        define_end(&run->row, run->row.end_register, (int64_t)cursor_varuint(in));
        break;
    case CFA_DEFINE_OFFSET_SIGNED:
        define_end(&run->row, run->row.end_register, read_factored(run, in, true));
        break;
    case CFA_DEFINE_EXPRESSION:
        define_end_by(&run->row, read_expression(run, in));
        break;
    default:
        change_column(run, step, cursor_varuint(in), in);
    }
    return 0;
}

static bool take_steps(struct run *run, struct bytes steps)
{
    struct cursor in = cursor_over(steps);
    while (cursor_left(&in) > 0 && run->location <= run->address)
        run->location = add_saturating(run->location, take_step(run, &in) * run->program->code_factor);
    return cursor_ok(&in);
}

bool frame_program_run(const struct frame_program *program, uint64_t address, struct frame_rule *rule)
{
    struct run run = {
        .program = program, .address = address, .location = program->start, .row.end_register = NO_REGISTER};
    for (size_t i = 0; i < KEPT_REGISTER_COUNT; i++)
        run.row.rule.kept[i] = formula_sum(kept_register(i), 0);
    if (!take_steps(&run, program->common_steps))
        return false;
    run.initial = run.row;
    if (!take_steps(&run, program->steps))
        return false;
    *rule = run.row.rule;
    return true;
}

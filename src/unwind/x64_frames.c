#include "unwind/x64_frames.h"

#include "base/cursor.h"
#include "base/id_map.h"
#include "unwind/x64_instruction.h"

enum {
    MOST_INSTRUCTIONS = 20000, /* for one address, over all searches */
    MOST_OPEN_PATHS = 128,
    JUMP_SLOTS = 1024,
    LONGEST_PROLOG = 16, /* in instructions, up to the one that sets the frame pointer */
    LONGEST_EPILOG = 64,
    FARTHEST_FRAMED_PROLOG = 1 << 15, /* in bytes */
    FARTHEST_OTHER_PROLOG = 1 << 10,
};

/* A place on a path. The formulas are in terms of the registers where the search began. */
struct path {
    uint64_t address;
    struct formula sp;
    struct formula bp;
    struct formula r11;  /* which holds the new stack pointer while a large frame is probed */
    struct formula slot; /* where this path saved the frame pointer */
    struct formula saved_bp;
};

struct search {
    struct code_reader *code;
    unsigned instructions_left;
    struct path open[MOST_OPEN_PATHS];
    size_t open_count;
    uint64_t jumps[JUMP_SLOTS]; /* a hash set of those that were followed */
    size_t jump_count;
};

static struct path path_from(uint64_t address)
{
    return (struct path){.address = address,
                         .sp = formula_sum(REGISTER_SP, 0),
                         .bp = formula_sum(REGISTER_BP, 0),
                         .r11 = formula_sum(REGISTER_R11, 0)};
}

static struct formula *followed_register(struct path *path, uint8_t reg)
{
    return reg == REGISTER_SP    ? &path->sp
           : reg == REGISTER_BP  ? &path->bp
           : reg == REGISTER_R11 ? &path->r11
                                 : NULL;
}

static struct formula register_plus(struct path *path, uint8_t reg, int64_t offset)
{
    const struct formula *value = followed_register(path, reg);
    return value ? formula_plus(*value, offset) : (struct formula){0};
}

static void set_register(struct path *path, uint8_t reg, struct formula value)
{
    struct formula *followed = followed_register(path, reg);
    if (followed)
        *followed = value;
}

static struct formula load(const struct path *path, struct formula address)
{
    return formula_equal(address, path->slot) ? path->saved_bp : formula_load(address);
}

static void store(struct path *path, struct formula address, uint8_t reg)
{
    /* Later stores of the frame pointer are of the function's own, for the runtime. */
    if (reg == REGISTER_BP && !path->slot.is_known && formula_is_sum(address)) {
        path->slot = address;
        path->saved_bp = path->bp;
    }
}

static void pop(struct path *path, uint8_t reg)
{
    struct formula value = load(path, path->sp);
    if (formula_equal(path->sp, path->slot))
        path->slot = (struct formula){0};
    path->sp = formula_plus(path->sp, 8);
    set_register(path, reg, value);
}

/* Moves the path past one instruction, but takes no jump. */
static struct x64_instruction advance(struct search *search, struct path *path)
{
    if (search->instructions_left == 0)
        return (struct x64_instruction){.action = X64_STOP};
    search->instructions_left--;
    uint8_t buffer[X64_LONGEST_INSTRUCTION];
    struct x64_instruction next = x64_decode(code_from(search->code, path->address, buffer, sizeof buffer));
    path->address += next.size;
    switch (next.action) {
    case X64_PUSH:
        path->sp = formula_plus(path->sp, -8);
        store(path, path->sp, next.reg);
        break;
    case X64_POP:
        pop(path, next.reg);
        break;
    case X64_LEAVE:
        path->sp = path->bp;
        pop(path, REGISTER_BP);
        break;
    case X64_SET:
        set_register(path, next.reg, register_plus(path, next.base, next.offset));
        break;
    case X64_LOAD:
        set_register(path, next.reg, load(path, register_plus(path, next.base, next.offset)));
        break;
    case X64_STORE:
        if (next.base == REGISTER_SP)
            store(path, register_plus(path, next.base, next.offset), next.reg);
        break;
    default:
        break;
    }
    return next;
}

static void begin(struct search *search, uint64_t address)
{
    search->open[0] = path_from(address);
    search->open_count = 1;
    search->jump_count = 0;
    memset(search->jumps, 0, sizeof search->jumps);
}

static bool is_new_jump(struct search *search, uint64_t end)
{
    size_t i = mix_bits(end) % JUMP_SLOTS;
    while (search->jumps[i] && search->jumps[i] != end)
        i = (i + 1) % JUMP_SLOTS;
    if (search->jumps[i] || search->jump_count >= JUMP_SLOTS * 3 / 4)
        return false;
    search->jumps[i] = end;
    search->jump_count++;
    return true;
}

/* Takes a jump, or keeps a branch's other side for later. False if the path ends. */
static bool follow(struct search *search, struct path *path, const struct x64_instruction *last)
{
    if (last->action != X64_JUMP && last->action != X64_BRANCH)
        return last->action != X64_STOP;
    if (!is_new_jump(search, path->address))
        return false;
    struct path taken = *path;
    taken.address += (uint64_t)last->offset;
    if (last->action == X64_JUMP)
        *path = taken;
    else if (search->open_count < MOST_OPEN_PATHS)
        search->open[search->open_count++] = taken;
    return true;
}

/* A switch adds an entry of its table to a base, and jumps to the sum. */
static bool is_switch(struct search *search, const struct path *path, const struct x64_instruction *last)
{
    uint8_t buffer[3];
    if (last->action != X64_JUMP_REGISTER)
        return false;
    struct bytes add = code_before(search->code, path->address - last->size, buffer, sizeof buffer);
    return add.size == 3 && add.data[0] >> 3 == 0x48 >> 3 && (add.data[1] | 2) == 3 && add.data[2] >> 6 == 3;
}

/* The thunks that bind an import at its first call push two words for the binder, and end with
 * push [rip + x]; jmp [rip + y]. */
static bool is_binding_thunk(struct search *search, const struct path *path)
{
    uint8_t buffer[12];
    struct bytes code = code_before(search->code, path->address, buffer, sizeof buffer);
    return code.size == sizeof buffer && load_u16(buffer) == 0x35ff && load_u16(buffer + 6) == 0x25ff;
}

static bool leaves_function(enum x64_action action)
{
    return action == X64_RETURN || action == X64_JUMP_OUT || action == X64_JUMP_REGISTER;
}

static bool find_return(struct search *search, uint64_t address, struct frame_rule *rule)
{
    begin(search, address);
    while (search->open_count > 0) {
        struct path path = search->open[--search->open_count];
        struct x64_instruction last;
        do
            last = advance(search, &path);
        while (!leaves_function(last.action) && follow(search, &path, &last));
        if (last.action == X64_JUMP_OUT && is_binding_thunk(search, &path))
            path.sp = formula_plus(path.sp, 16);
        if (leaves_function(last.action) && !is_switch(search, &path, &last) && formula_is_sum(path.sp) &&
            (path.sp.base != REGISTER_SP || path.sp.offset >= 0)) {
            *rule = frame_rule_of(formula_plus(path.sp, 8), path.bp);
            return true;
        }
    }
    return false;
}

/* For a path that began at a function's first instruction. */
static bool has_frame(const struct path *path)
{
    struct formula first_push = formula_sum(REGISTER_SP, -8);
    return formula_equal(path->slot, first_push) && formula_equal(path->bp, first_push);
}

/* Likewise. */
static bool rule_at_end_of(const struct path *path, struct frame_rule *rule)
{
    if (has_frame(path)) {
        *rule = frame_pointer_rule();
        return true;
    }
    if (!formula_is_sum(path->sp) || path->sp.base != REGISTER_SP || path->sp.offset > 0)
        return false;
    struct formula bp = {0};
    if (formula_equal(path->bp, formula_sum(REGISTER_BP, 0)))
        bp = path->bp;
    else if (path->slot.is_known && path->slot.base == REGISTER_SP)
        bp = formula_load(formula_sum(FRAME_END, (int64_t)path->slot.offset - 8));
    *rule = frame_rule_of(formula_sum(REGISTER_SP, 8 - (int64_t)path->sp.offset), bp);
    return true;
}

/* Follows the function that may begin at `start` to the address. */
static bool reach(struct search *search, uint64_t start, uint64_t address, struct frame_rule *rule)
{
    begin(search, start);
    while (search->open_count > 0) {
        struct path path = search->open[--search->open_count];
        for (;;) {
            /* A method's body is in one piece, so this covers the cases of a switch too. */
            if (path.address == address || (path.address > address && has_frame(&path)))
                return rule_at_end_of(&path, rule);
            struct x64_instruction last = advance(search, &path);
            bool is_tail_call =
                last.action == X64_JUMP && formula_equal(path.sp, formula_sum(REGISTER_SP, 0));
            if (is_tail_call || (leaves_function(last.action) && !is_switch(search, &path, &last)) ||
                !follow(search, &path, &last))
                break;
        }
    }
    return false;
}

static bool is_framed_prolog(struct search *search, uint64_t start)
{
    struct path path = path_from(start);
    for (unsigned i = 0; i < LONGEST_PROLOG && !has_frame(&path); i++) {
        enum x64_action action = advance(search, &path).action;
        if (action != X64_PUSH && action != X64_SET && action != X64_OTHER && action != X64_CALL)
            return false;
    }
    return has_frame(&path);
}

/* Whether a function without a frame pointer, or a funclet, may begin here. */
static bool is_other_prolog(struct search *search, uint64_t start)
{
    uint8_t buffer[8];
    struct bytes before = code_before(search->code, start, buffer, sizeof buffer);
    if (before.size < sizeof buffer)
        return false;
    uint8_t last = before.data[7];
    bool follows_header = start % 8 == 0 && load_u64(before.data) >> 47 == 0 && before.data[5] != 0;
    if (!follows_header && last != 0xcc && last != 0xc3 && last != 0x90) /* int3, ret, nop */
        return false;
    struct path path = path_from(start);
    advance(search, &path);
    return formula_is_sum(path.sp) && path.sp.base == REGISTER_SP && path.sp.offset < 0;
}

static bool find_framed_prolog(struct search *search, uint64_t address, struct frame_rule *rule)
{
    for (uint64_t start = address; address - start < FARTHEST_FRAMED_PROLOG; start--) {
        uint8_t byte;
        if (code_from(search->code, start, &byte, 1).size == 0)
            break;
        if (byte == 0x55 && is_framed_prolog(search, start)) /* push rbp */
            return reach(search, start, address, rule);
    }
    return false;
}

static bool find_other_prolog(struct search *search, uint64_t address, struct frame_rule *rule)
{
    for (uint64_t start = address; address - start < FARTHEST_OTHER_PROLOG; start--) {
        /* A function that calls keeps the stack aligned, which a false start would hardly do. */
        if (is_other_prolog(search, start))
            return reach(search, start, address, rule) && (start == address || rule->end.offset % 16 == 0);
    }
    return false;
}

bool x64_find_rule(struct code_reader *code, uint64_t address, struct frame_rule *rule)
{
    struct search search;
    struct frame_rule found;
    search.code = code;
    search.instructions_left = MOST_INSTRUCTIONS / 2;
    if (!find_return(&search, address, &found)) {
        search.instructions_left += MOST_INSTRUCTIONS / 2;
        if (!find_framed_prolog(&search, address, &found) && !find_other_prolog(&search, address, &found))
            return false;
    }
    *rule = found;
    return true;
}

bool x64_is_in_framed_function(struct code_reader *code, uint64_t address)
{
    struct search search;
    struct frame_rule rule;
    search.code = code;
    search.instructions_left = MOST_INSTRUCTIONS;
    return find_framed_prolog(&search, address, &rule) && formula_equal(rule.end, frame_pointer_rule().end);
}

void x64_mend_epilog_rule(struct code_reader *code, uint64_t address, struct frame_rule *rule)
{
    struct search search;
    search.code = code;
    search.instructions_left = LONGEST_EPILOG;
    struct path path = path_from(address);
    struct x64_instruction last;
    do
        last = advance(&search, &path);
    while (last.action == X64_POP);
    if (last.action == X64_RETURN && formula_is_sum(path.sp)) {
        *rule = frame_rule_of(formula_plus(path.sp, 8), path.bp);
        return;
    }
    if (rule->end.base != REGISTER_BP)
        return;

    /* It is gone if the code returns, or enters another function, without popping it. A call might not
     * return. */
    struct path start = path_from(address);
    path = start;
    do {
        last = advance(&search, &path);
        if (last.action == X64_JUMP)
            path.address += (uint64_t)last.offset;
    } while (!has_frame(&path) && !leaves_function(last.action) && last.action != X64_STOP &&
             last.action != X64_CALL);
    if (has_frame(&path) ||
        (last.action == X64_RETURN && formula_equal(path.sp, start.sp) && formula_equal(path.bp, start.bp)))
        *rule = frame_rule_of(formula_plus(start.sp, 8), start.bp);
}

void x64_mend_nativeaot_rule(struct code_reader *code, uint64_t address, struct frame_rule *rule)
{
    struct search search;
    search.code = code;
    search.instructions_left = MOST_INSTRUCTIONS;
    struct path path = path_from(address);
    struct x64_instruction first = advance(&search, &path);
    bool may_leave =
        first.action == X64_JUMP || (leaves_function(first.action) && !is_switch(&search, &path, &first));
    /* A jump within the method leaves the frame as it is, so its rule stays if no path returns. */
    if (first.action == X64_POP || may_leave)
        find_return(&search, address, rule);
}

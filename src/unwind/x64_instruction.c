#include "unwind/x64_instruction.h"

#include "base/cursor.h"

/* What follows each opcode:
 *   .  nothing             m  a ModRM operand          x  not valid, or not understood
 *   b  1 byte              B  ModRM and 1 byte         p  it is a prefix
 *   z  4 bytes, or 2       Z  ModRM and 4 or 2 bytes   v  as many bytes as the register has
 *   d  4 bytes             a  an address               t, T  as B and Z for `test`, else as m */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "pppppppppppppppp"
                                     "................"
                                     "xxxmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "aaaa....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBx.xxBZx.xxxxxx"
                                     "mmmmxxx.mmmmmmmm"
                                     "bbbbbbbbddxb...."
                                     "pxppx.tT......mm";

static const char two_byte_forms[] = "mmmmx.xxxxxxxmxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "xxxxxxxxmmmmmmmm"
                                     "x.x.xxxxxxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "xx.mBmxxxxxmBmmm"
                                     "mmmmmmmmmxBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmx";

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

struct fields {
    bool has_short_operand;
    bool has_odd_address; /* of 32 bits, or in a segment */
    bool is_vector;
    uint8_t rex;
    uint8_t map; /* 0 for opcodes of one byte, 1 after 0F, 2 after 0F 38, 3 after 0F 3A */
    uint8_t opcode;
    uint8_t group; /* the middle field of ModRM, where it extends the opcode */
    uint8_t reg;
    uint8_t direct; /* the other operand, if that is a register */
    uint8_t base;   /* of the other operand, if that is at a register plus a displacement */
    bool is_table;  /* the other operand has an index and no base */
    int64_t displacement;
    int64_t immediate;
};

static uint8_t register_of(unsigned field, bool is_extended)
{
    static const uint8_t dwarf_numbers[8] = {0, 2, 1, REGISTER_BX, REGISTER_SP, REGISTER_BP, 4, 5};
    return is_extended ? (uint8_t)(8 + (field & 7)) : dwarf_numbers[field & 7];
}

static int64_t read_signed(struct cursor *in, unsigned size)
{
    switch (size) {
    case 1:
        return (int8_t)cursor_u8(in);
    case 2:
        return (int16_t)cursor_u16(in);
    case 4:
        return (int32_t)cursor_u32(in);
    default:
        return (int64_t)cursor_u64(in);
    }
}

/* Reads up to and including the opcode, and returns its form. */
static char read_opcode(struct cursor *in, struct fields *fields)
{
    uint8_t byte = cursor_u8(in);
    for (; one_byte_forms[byte] == 'p'; byte = cursor_u8(in)) {
        fields->rex = byte >> 4 == 4 ? byte : 0;
        fields->has_short_operand |= byte == 0x66;
        fields->has_odd_address |= byte == 0x67 || byte == 0x64 || byte == 0x65;
    }
    if (byte == 0xc5 || byte == 0xc4 || byte == 0x62) {
        uint8_t first = cursor_u8(in);
        fields->is_vector = true;
        fields->map = byte == 0xc5 ? 1 : first & (byte == 0xc4 ? 31 : 7);
        cursor_skip(in, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
        byte = cursor_u8(in);
    } else if (byte == 0x0f) {
        byte = cursor_u8(in);
        fields->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
        if (fields->map > 1)
            byte = cursor_u8(in);
    }
    fields->opcode = byte;
    switch (fields->map) {
    case 0:
        if (fields->is_vector)
            return 'x';
        return one_byte_forms[byte];
    case 1:
        return two_byte_forms[byte];
    case 2:
    case 5:
    case 6:
        return 'm';
    case 3:
        return 'B';
    default:
        return 'x';
    }
}

static void read_operands(struct cursor *in, struct fields *fields)
{
    uint8_t modrm = cursor_u8(in);
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    bool has_index = false;
    fields->group = modrm >> 3 & 7;
    fields->reg = register_of(fields->group, fields->rex & REX_R);
    if (mode == 3) {
        fields->direct = register_of(base, fields->rex & REX_B);
        return;
    }
    if (base == 4) {
        uint8_t sib = cursor_u8(in);
        has_index = (sib >> 3 & 7) != 4 || fields->rex & REX_X;
        base = sib & 7;
    }
    bool has_base = mode != 0 || base != 5;
    if (mode != 0 || !has_base)
        fields->displacement = read_signed(in, mode == 1 ? 1 : 4);
    if (has_base && !has_index && !fields->has_odd_address)
        fields->base = register_of(base, fields->rex & REX_B);
    fields->is_table = has_index && !has_base;
}

static unsigned immediate_size(char form, const struct fields *fields)
{
    unsigned word = fields->has_short_operand && !(fields->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'z':
    case 'Z':
        return word;
    case 'd':
        return 4;
    case 'v':
        return fields->rex & REX_W ? 8 : word;
    case 'a':
        return 8;
    case 't':
        return fields->group < 2 ? 1 : 0;
    case 'T':
        return fields->group < 2 ? word : 0;
    default:
        return 0;
    }
}

static struct x64_instruction make(enum x64_action action, uint8_t reg, uint8_t base, int64_t offset)
{
    return (struct x64_instruction){.action = action, .reg = reg, .base = base, .offset = offset};
}

static struct x64_instruction plain(enum x64_action action)
{
    return make(action, NO_REGISTER, NO_REGISTER, 0);
}

static struct x64_instruction overwrite(uint8_t reg)
{
    return reg == NO_REGISTER ? plain(X64_OTHER) : make(X64_SET, reg, NO_REGISTER, 0);
}

static struct x64_instruction interpret_opcode_ff(const struct fields *fields)
{
    switch (fields->group) {
    case 0:
    case 1:
        return overwrite(fields->direct);
    case 2:
        return plain(X64_CALL);
    case 4:
        if (fields->is_table)
            return plain(X64_STOP);
        /* Compilers mark a tail call through a register with a prefix that has no other effect. */
        return plain(fields->direct == NO_REGISTER || fields->rex & REX_W ? X64_JUMP_OUT : X64_JUMP_REGISTER);
    case 6:
        return make(X64_PUSH, fields->direct, NO_REGISTER, 0);
    default:
        return plain(X64_STOP);
    }
}

/* Only the ways in which compilers write to the stack and frame pointers are told from X64_OTHER. */
static struct x64_instruction interpret_one_byte(const struct fields *fields)
{
    uint8_t opcode = fields->opcode;
    uint8_t named = register_of(opcode, fields->rex & REX_B);
    bool is_wide = fields->rex & REX_W;
    if (opcode < 0x38 && (opcode & 5) == 1) /* arithmetic, in either direction */
        return overwrite(opcode & 2 ? fields->reg : fields->direct);
    if (opcode >> 4 == 5)
        return make(opcode & 8 ? X64_POP : X64_PUSH, named, NO_REGISTER, 0);
    if (opcode >> 4 == 7 || opcode >> 2 == 0xe0 >> 2)
        return make(X64_BRANCH, NO_REGISTER, NO_REGISTER, fields->immediate);
    if (opcode >> 3 == 0xb8 >> 3)
        return overwrite(named);
    switch (opcode) {
    case 0x68:
    case 0x6a:
    case 0x9c:
        return plain(X64_PUSH);
    case 0x8f:
        return fields->group == 0 ? make(X64_POP, fields->direct, NO_REGISTER, 0) : plain(X64_STOP);
    case 0x9d:
        return plain(X64_POP);
    case 0x81:
    case 0x83:
        if (is_wide && fields->direct != NO_REGISTER && (fields->group == 0 || fields->group == 5))
            return make(X64_SET, fields->direct, fields->direct,
                        fields->group == 0 ? fields->immediate : -fields->immediate);
        return fields->group == 7 ? plain(X64_OTHER) : overwrite(fields->direct);
    case 0x89:
        if (!is_wide)
            return overwrite(fields->direct);
        return fields->direct != NO_REGISTER
                   ? make(X64_SET, fields->direct, fields->reg, 0)
                   : make(X64_STORE, fields->reg, fields->base, fields->displacement);
    case 0x8b:
        if (!is_wide)
            return overwrite(fields->reg);
        return fields->direct != NO_REGISTER
                   ? make(X64_SET, fields->reg, fields->direct, 0)
                   : make(X64_LOAD, fields->reg, fields->base, fields->displacement);
    case 0x8d:
        return is_wide ? make(X64_SET, fields->reg, fields->base, fields->displacement)
                       : overwrite(fields->reg);
    case 0x63:
        return overwrite(fields->reg);
    case 0xc7:
        return overwrite(fields->direct);
    case 0xc3:
        return plain(X64_RETURN);
    case 0xc9:
        return plain(X64_LEAVE);
    case 0xe8:
        return plain(X64_CALL);
    case 0xe9:
    case 0xeb:
        return make(X64_JUMP, NO_REGISTER, NO_REGISTER, fields->immediate);
    case 0xff:
        return interpret_opcode_ff(fields);
    default:
        return plain(X64_OTHER);
    }
}

struct x64_instruction x64_decode(struct bytes code)
{
    code.size = (size_t)min_u64(code.size, X64_LONGEST_INSTRUCTION);
    struct cursor in = cursor_over(code);
    struct fields fields = {.reg = NO_REGISTER, .direct = NO_REGISTER, .base = NO_REGISTER};
    char form = read_opcode(&in, &fields);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'T')
        read_operands(&in, &fields);
    unsigned size = immediate_size(form, &fields);
    if (size > 0)
        fields.immediate = read_signed(&in, size);
    /* Zeros would read as additions, but they are what lies between methods. */
    if (form == 'x' || !cursor_ok(&in) || (code.data[0] == 0 && code.data[1] == 0))
        return plain(X64_STOP);

    struct x64_instruction instruction = plain(X64_OTHER);
    if (fields.map == 0)
        instruction = interpret_one_byte(&fields);
    else if (form == 'd' && !fields.is_vector)
        instruction = make(X64_BRANCH, NO_REGISTER, NO_REGISTER, fields.immediate);
    instruction.size = (uint8_t)(code.size - cursor_left(&in));
    return instruction;
}

bool x64_ends_with_call(struct bytes code)
{
    enum {
        LONGEST_CALL = 7 /* without prefixes */
    };
    for (size_t size = 2; size <= min_u64(code.size, LONGEST_CALL); size++) {
        struct x64_instruction last = x64_decode((struct bytes){code.data + code.size - size, size});
        if (last.action == X64_CALL && last.size == size)
            return true;
    }
    return false;
}

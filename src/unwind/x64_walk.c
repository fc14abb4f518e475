#include "unwind/x64_walk.h"

#include "base/cursor.h"
#include "unwind/x64_frames.h"

enum {
    PERF_INSTRUCTION_POINTER = 8,
    PERF_R8 = 16,
    RED_ZONE_SIZE = 128,
};

struct registers {
    uint64_t values[REGISTER_COUNT + 1]; /* the last is FRAME_END */
    uint32_t known;
};

struct walk {
    struct code_sites *sites;
    const struct unwind_sample *sample;
    uint64_t copy_start;
    uint64_t first_frame_pointer;
    struct registers registers;
    uint64_t *addresses;
    size_t count;
    bool has_assumed;
};

static void set_register(struct registers *registers, unsigned reg, uint64_t value)
{
    registers->values[reg] = value;
    registers->known |= 1U << reg;
}

static bool has_register(const struct registers *registers, unsigned reg)
{
    return registers->known >> reg & 1;
}

static bool read_registers(const struct unwind_sample *sample, struct registers *registers, uint64_t *address)
{
    static const uint8_t dwarf_numbers[8] = {0, REGISTER_BX, 2, 1, 4, 5, REGISTER_BP, REGISTER_SP};
    struct cursor in = cursor_over(sample->registers);
    for (unsigned bit = 0; bit < PERF_R8 + 8; bit++) {
        if (!(sample->register_mask >> bit & 1))
            continue;
        uint64_t value = cursor_u64(&in);
        if (bit < PERF_INSTRUCTION_POINTER)
            set_register(registers, dwarf_numbers[bit], value);
        else if (bit == PERF_INSTRUCTION_POINTER)
            *address = value;
        else if (bit >= PERF_R8)
            set_register(registers, bit - PERF_R8 + 8, value);
    }
    return cursor_ok(&in) && *address != 0 && has_register(registers, REGISTER_SP) &&
           has_register(registers, REGISTER_BP);
}

static bool read_stack(const struct walk *walk, uint64_t address, uint64_t *value)
{
    struct bytes copy = walk->sample->stack;
    if (copy.size < 8 || address - walk->copy_start > copy.size - 8)
        return false;
    *value = load_u64(copy.data + (address - walk->copy_start));
    return true;
}

/* The formula's value, but for its load. */
static bool locate(const struct walk *walk, struct formula formula, uint64_t *value)
{
    if (!formula.is_known || !has_register(&walk->registers, formula.base))
        return false;
    *value = walk->registers.values[formula.base] + (uint64_t)formula.offset;
    return true;
}

static bool evaluate(const struct walk *walk, struct formula formula, uint64_t *value)
{
    return locate(walk, formula, value) && (!formula.is_loaded || read_stack(walk, *value, value));
}

/* In an epilog, .eh_frame goes on naming the slot of a register that has been popped. */
static bool was_popped(const struct walk *walk, struct formula formula)
{
    uint64_t slot;
    return formula.is_loaded && formula.base == FRAME_END && locate(walk, formula, &slot) &&
           walk->registers.values[REGISTER_SP] - slot - 1 < RED_ZONE_SIZE;
}

static bool find_frame_end(struct walk *walk, const struct frame_rule *rule)
{
    uint64_t end;
    if (!evaluate(walk, rule->end, &end))
        return false;
    end += (uint64_t)rule->end_addend;
    set_register(&walk->registers, FRAME_END, end);
    /* A signal's handler may have a stack of its own, and vfork holds its return address in a register. */
    return rule->is_signal_frame || end > walk->registers.values[REGISTER_SP] ||
           (end == walk->registers.values[REGISTER_SP] && walk->count == 1 &&
            !rule->return_address.is_loaded);
}

/* Of a thread that is already blocked, the kernel tells no frame pointer. A function that has one usually
 * still leaves by adding to the stack pointer, and then pops its caller's. */
static bool find_rule_without_frame_pointer(struct walk *walk, const struct code_site *site,
                                            struct frame_rule *rule)
{
    return formula_equal(site->rule.end, frame_pointer_rule().end) &&
           x64_find_rule(&walk->sites->reader, site->address, rule) && rule->end.base == REGISTER_SP &&
           formula_equal(rule->kept[0], formula_load(formula_plus(rule->end, -16)));
}

static void enter_caller(struct walk *walk, const struct frame_rule *rule)
{
    struct registers caller = {0};
    set_register(&caller, REGISTER_SP, walk->registers.values[FRAME_END]);
    for (size_t i = 0; i < KEPT_REGISTER_COUNT; i++) {
        uint8_t reg = kept_register(i);
        uint64_t value;
        if (evaluate(walk, was_popped(walk, rule->kept[i]) ? formula_sum(reg, 0) : rule->kept[i], &value))
            set_register(&caller, reg, value);
    }
    walk->registers = caller;
}

/* NULL if the address cannot be the next frame. */
static struct code_site *add_frame(struct walk *walk, uint64_t address, bool is_return_address)
{
    struct code_site *site = code_sites_get(walk->sites, address, is_return_address);
    if (!site || !site->is_plausible || walk->count == UNWIND_MAX_FRAMES)
        return NULL;
    walk->addresses[walk->count++] = address;
    return site;
}

/* Which entry of the chain the kernel read from this slot, or 0. It followed the same links as are followed
 * here, from a register that may have held no frame pointer at all. */
static size_t place_in_chain(const struct walk *walk, uint64_t slot)
{
    uint64_t link = walk->first_frame_pointer;
    for (size_t place = 1; place < walk->sample->chain.size / 8; place++) {
        if (link + 8 == slot)
            return place;
        if (!read_stack(walk, link, &link))
            break;
    }
    return 0;
}

/* Goes on from the last frame of the copy. The chain skips the caller of a frame that is not in it, so it is
 * followed only up to the first of those. */
static bool follow_chain(struct walk *walk, struct code_site *site)
{
    struct bytes chain = walk->sample->chain;
    uint64_t slot;
    size_t place = locate(walk, site->rule.return_address, &slot) ? place_in_chain(walk, slot) : 0;
    for (; place > 0 && place < chain.size / 8; place++) {
        site = add_frame(walk, load_u64(chain.data + place * 8), true);
        if (!site || !code_sites_is_in_chain(walk->sites, site))
            break;
        walk->has_assumed |= site->is_assumed;
    }
    while (site && site->only_caller)
        site = add_frame(walk, site->only_caller, true);
    return site && site->rule.is_outermost;
}

/* True if it gets to the thread's first function. */
static bool follow_rules(struct walk *walk, struct code_site *site)
{
    while (site && !site->rule.is_outermost) {
        const struct frame_rule *rule = &site->rule;
        struct frame_rule other;
        uint64_t address;
        walk->has_assumed |= site->is_assumed;
        if (!find_frame_end(walk, rule)) {
            rule = &other;
            if (!find_rule_without_frame_pointer(walk, site, &other) || !find_frame_end(walk, rule))
                return false;
        }
        if (!evaluate(walk, rule->return_address, &address))
            return follow_chain(walk, site);
        enter_caller(walk, rule);
        site = add_frame(walk, address, !rule->is_signal_frame);
    }
    if (site && !walk->has_assumed)
        code_sites_learn_start(walk->sites, walk->addresses, walk->count);
    return site != NULL;
}

struct unwound_stack x64_walk(struct code_sites *sites, const struct unwind_sample *sample,
                              uint64_t *addresses)
{
    struct walk walk = {.sites = sites, .sample = sample, .addresses = addresses, .count = 1};
    addresses[0] = 0;
    if (!read_registers(sample, &walk.registers, &addresses[0]))
        return (struct unwound_stack){addresses, 0, UNWIND_CUT};
    walk.copy_start = walk.registers.values[REGISTER_SP];
    walk.first_frame_pointer = walk.registers.values[REGISTER_BP];
    code_sites_begin_sample(sites, sample->time_ns);
    bool is_whole = follow_rules(&walk, code_sites_get(sites, addresses[0], false));
    return (struct unwound_stack){addresses, walk.count,
                                  walk.has_assumed ? UNWIND_BY_FRAME_POINTERS
                                  : is_whole       ? UNWIND_WHOLE
                                                   : UNWIND_CUT};
}

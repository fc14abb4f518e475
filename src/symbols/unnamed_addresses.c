#include "symbols/unnamed_addresses.h"

#include "decode/clr_events.h"
#include "symbols/mapped_assemblies.h"

enum {
    RECENT_STACKS = 4096
};

enum address_state {
    SEEN_AS_LEAF,
    SEEN_FOR_GOOD /* another occurrence can add nothing */
};

struct process_addresses {
    struct address_list all;
    struct address_list returns;
    struct id_map seen;
    uint32_t
        program_mappings; /* a single-file program is mapped once for itself and once for each assembly */
};

struct recent_stack {
    uint64_t serial;
    uint32_t process;
};

struct gathering {
    const struct timeline *timeline;
    struct unnamed_addresses *unnamed;
    struct recent_stack recent[RECENT_STACKS];
};

void unnamed_addresses_deinit(struct unnamed_addresses *unnamed)
{
    for (size_t i = 0; i < unnamed->count; i++) {
        vector_free(&unnamed->by_process[i].all.addresses);
        vector_free(&unnamed->by_process[i].returns.addresses);
        id_map_deinit(&unnamed->by_process[i].seen);
    }
    free(unnamed->by_process);
    *unnamed = (struct unnamed_addresses){0};
}

static bool add_address(struct gathering *gathering, uint32_t process, uint64_t address, bool is_leaf)
{
    struct process_addresses *own = &gathering->unnamed->by_process[process];
    uint32_t seen = id_map_get(&own->seen, address);
    if (seen == SEEN_FOR_GOOD || (seen == SEEN_AS_LEAF && is_leaf))
        return true;
    struct time_span span = ALL_TIME;
    const struct code_map *code = &gathering->timeline->code;
    struct code_match match =
        code_map_find(code, LAYER_METHODS, (struct place){address - !is_leaf, process}, 0, &span);
    bool is_nameless = match.body != NO_ID && code_map_body(code, match.body)->name == NO_ID &&
                       code_map_body(code, match.body)->flags & BODY_PRECOMPILED;
    if (match.is_ever_claimed && !is_nameless)
        return id_map_put(&own->seen, address, SEEN_FOR_GOOD);
    return id_map_put(&own->seen, address, is_leaf ? SEEN_AS_LEAF : SEEN_FOR_GOOD) &&
           (seen != NO_ID || vector_push(&own->all.addresses, address)) &&
           (is_leaf || vector_push(&own->returns.addresses, address));
}

static bool add_event(void *context, const struct event *event)
{
    struct gathering *gathering = context;
    struct raw_stack stack = event->stack;
    if (stack.count == 0 && !decode_clr_stack(event, &stack))
        return true;
    uint32_t process = process_table_find(&gathering->timeline->processes, event->pid, event->time);
    struct recent_stack *recent = &gathering->recent[stack.serial % RECENT_STACKS];
    if (process >= gathering->unnamed->count ||
        (stack.serial != 0 && recent->serial == stack.serial && recent->process == process) ||
        !(lacks_image_records(timeline_process(gathering->timeline, process)) ||
          timeline_process(gathering->timeline, process)->has_mapped_assemblies ||
          gathering->unnamed->by_process[process].program_mappings > 1))
        return true;
    *recent = (struct recent_stack){stack.serial, process};
    bool is_leaf = true; /* of the stack, or of its part outside the kernel */
    for (size_t i = 0; i < stack.count; i++) {
        uint64_t address = raw_stack_address(&stack, i);
        if (!add_address(gathering, process, address, is_leaf))
            return false;
        is_leaf &= address >= gathering->timeline->lowest_kernel_address;
    }
    return true;
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool unnamed_addresses_gather(struct unnamed_addresses *unnamed, const struct evidence *evidence,
                              struct error *error)
{
    unnamed->is_wanted = false;
    size_t count = evidence->timeline->processes.processes.count;
    unnamed->by_process = allocate_zeroed(count, sizeof *unnamed->by_process);
    if (!unnamed->by_process)
        return false;
    unnamed->count = count;
    const struct timeline *timeline = evidence->timeline;
    for (const struct image *image = timeline->images.items; image < vector_end(&timeline->images); image++)
        if (image->process < count && may_map_assembly(timeline, image))
            unnamed->by_process[image->process].program_mappings++;
    struct gathering gathering = {.timeline = evidence->timeline, .unnamed = unnamed};
    bool ok = recording_read(evidence->recording, (struct read_options){0}, add_event, &gathering, error);
    for (size_t i = 0; i < count; i++)
        id_map_deinit(&unnamed->by_process[i].seen);
    if (!ok)
        unnamed_addresses_deinit(unnamed);
    return ok;
}

bool unnamed_addresses_take(struct unnamed_addresses *unnamed, uint32_t process, struct address_list *all,
                            struct address_list *returns)
{
    unnamed->is_wanted = !unnamed->by_process;
    if (unnamed->is_wanted)
        return false;
    *all = unnamed->by_process[process].all;
    *returns = unnamed->by_process[process].returns;
    unnamed->by_process[process] = (struct process_addresses){0};
    vector_sort(&all->addresses, compare_addresses);
    vector_sort(&returns->addresses, compare_addresses);
    return true;
}

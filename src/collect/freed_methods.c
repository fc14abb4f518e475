#include "collect/freed_methods.h"

#include "decode/clr_events.h"
#include "decode/kernel_sampler_events.h"
#include "nettrace/reader.h"
#include "os/source.h"

enum {
    GRAIN = 8, /* each method has a header of that size before it, so no two share a grain */
    GRAINS_PER_BLOCK = 16,
};

struct open_load {
    uint64_t method_id;
    uint64_t start;
    int64_t time;
};

struct search {
    struct freed_methods *freed;
    VECTOR(struct open_load) loads;
    struct id_map by_method;
};

struct screened_pass {
    struct freed_methods *freed;
    event_visitor *visit;
    void *context;
    struct id_map methods; /* that are hidden, and loaded at this time */
    struct id_map blocks;  /* for their addresses: a bit for each grain */
    struct buffer stack;
    uint64_t sampled_frames;
};

void freed_methods_deinit(struct freed_methods *freed)
{
    id_map_deinit(&freed->other_loads);
}

static bool decode_dynamic_method(const struct event *event, struct clr_event *method)
{
    return event->type->provider == PROVIDER_CLR && decode_clr_event(event, method) &&
           method->subject == CLR_METHOD && method->flags & METHOD_DYNAMIC && method->kind != CLAIM_ALIVE &&
           method->names.size > 0;
}

static uint64_t key_of(struct open_load load)
{
    return load.method_id + mix_bits((uint64_t)load.time);
}

static bool pair_loads(void *context, const struct event *event)
{
    struct search *search = context;
    struct clr_event method;
    if (!decode_dynamic_method(event, &method))
        return true;
    uint32_t index = id_map_get(&search->by_method, method.id);
    if (index != NO_ID) {
        struct open_load load = search->loads.items[index];
        struct open_load last = search->loads.items[index] = search->loads.items[--search->loads.count];
        bool is_freed = method.kind == CLAIM_UNLOAD && method.start == load.start;
        if (!id_map_put(&search->by_method, last.method_id, index) ||
            (!is_freed && !id_map_put(&search->freed->other_loads, key_of(load), 0)))
            return false;
        id_map_remove(&search->by_method, method.id);
    }
    return method.kind != CLAIM_LOAD ||
           (id_map_put(&search->by_method, method.id, (uint32_t)search->loads.count) &&
            vector_push(&search->loads, (struct open_load){method.id, method.start, event->time}));
}

static bool mark_addresses(struct id_map *blocks, const struct clr_event *method, bool is_loaded)
{
    for (uint64_t grain = method->start / GRAIN; grain * GRAIN < method->start + method->size; grain++) {
        uint64_t block = grain / GRAINS_PER_BLOCK;
        uint32_t bit = 1U << grain % GRAINS_PER_BLOCK;
        uint32_t bits = id_map_get(blocks, block) == NO_ID ? 0 : id_map_get(blocks, block);
        bits = is_loaded ? bits | bit : bits & ~bit;
        if (bits == 0)
            id_map_remove(blocks, block);
        else if (!id_map_put(blocks, block, bits))
            return false;
    }
    return true;
}

static bool is_marked(const struct id_map *blocks, uint64_t address)
{
    uint32_t bits = id_map_get(blocks, address / GRAIN / GRAINS_PER_BLOCK);
    return bits != NO_ID && bits >> address / GRAIN % GRAINS_PER_BLOCK & 1;
}

static bool pass_on_other_frames(struct screened_pass *pass, const struct event *event)
{
    const struct raw_stack *stack = &event->stack;
    pass->stack.size = 0;
    for (size_t i = 0; i < stack->count; i++) {
        uint64_t address = raw_stack_address(stack, i);
        if (!is_marked(&pass->blocks,
                       address - (i > 0))) /* a caller that becomes the leaf moves into its call */
            buffer_integer(&pass->stack, address - (i > 0 && pass->stack.size == 0), stack->pointer_size);
    }
    struct event shorter = *event;
    shorter.stack = raw_stack_over(buffer_bytes(&pass->stack), stack->pointer_size);
    if (is_thread_sample(event->type) || is_kernel_sampler_sample(event->type))
        pass->sampled_frames += stack->count - shorter.stack.count;
    return !pass->stack.failed &&
           pass->visit(pass->context, shorter.stack.count < stack->count ? &shorter : event);
}

static bool screen_event(void *context, const struct event *event)
{
    struct screened_pass *pass = context;
    struct clr_event method;
    if (decode_dynamic_method(event, &method)) {
        bool is_load = method.kind == CLAIM_LOAD;
        uint64_t key = key_of((struct open_load){method.id, method.start, event->time});
        if (is_load && id_map_get(&pass->freed->other_loads, key) == NO_ID)
            return id_map_put(&pass->methods, method.id, 0) && mark_addresses(&pass->blocks, &method, true);
        if (!is_load && id_map_get(&pass->methods, method.id) != NO_ID) {
            id_map_remove(&pass->methods, method.id);
            return mark_addresses(&pass->blocks, &method, false);
        }
    }
    if (is_il_map(event->type) && event->type->provider == PROVIDER_CLR &&
        event->payload.size >= sizeof(uint64_t) &&
        id_map_get(&pass->methods, load_u64(event->payload.data)) != NO_ID)
        return true;
    return pass->methods.count > 0 && event->stack.count > 0 ? pass_on_other_frames(pass, event)
                                                             : pass->visit(pass->context, event);
}

static bool read_screened(void *self, struct recording *recording, struct read_options options,
                          event_visitor *visit, void *context, struct error *error)
{
    struct screened_pass pass = {.freed = self, .visit = visit, .context = context};
    bool ok = recording_read_unscreened(recording, options, screen_event, &pass, error);
    if (!options.skip_stacks && !options.tally_samples)
        pass.freed->sampled_frames = pass.sampled_frames;
    id_map_deinit(&pass.methods);
    id_map_deinit(&pass.blocks);
    buffer_deinit(&pass.stack);
    return ok;
}

bool freed_methods_hide(struct freed_methods *freed, const struct source *file, struct recording *recording,
                        struct error *error)
{
    struct search search = {.freed = freed};
    struct recording alone = {0};
    bool ok = recording_add(&alone, file, file->name, nettrace_reader_open, error) &&
              recording_read(&alone, (struct read_options){.skip_stacks = true, .tally_samples = true},
                             pair_loads, &search, error);
    for (size_t i = 0; ok && i < search.loads.count; i++)
        ok = id_map_put(&freed->other_loads, key_of(search.loads.items[i]), 0);
    recording_deinit(&alone);
    vector_free(&search.loads);
    id_map_deinit(&search.by_method);
    recording->screen = (struct pass_screen){read_screened, freed};
    return ok;
}

#include "collect/lasting_names.h"

#include "decode/clock_events.h"
#include "decode/clr_events.h"
#include "decode/clr_inlines.h"
#include "decode/kernel_sampler_events.h"
#include "decode/recorded_image.h"
#include "decode/recorded_run.h"

enum {
    BURST_PAUSES_PER_SECOND = 20, /* as in evidence/clr_unloads.c */
    UNIVERSAL_MAPPING = 3,
    UNIVERSAL_SYMBOL = 4,
    UNIVERSAL_METADATA = 5,
    UNIVERSAL_UNLOAD = 6,
    TOKEN_ROW = 0xffffff,
};

enum thing_kind {
    THING_DESCRIPTION, /* of the process or its runtime */
    THING_ASSEMBLY,
    THING_MODULE,
    THING_METHOD,
    THING_DYNAMIC_METHOD,
    THING_ENTRY,
    THING_METHOD_DETAILS,
    THING_INLINE_CHUNK,
    THING_IMAGE,
    THING_MAPPING,
    THING_MAPPING_METADATA,
    THING_SYMBOL,
    THING_THREAD,
};

struct named_thing {
    uint64_t number;    /* of its latest description; 0 if it has none */
    uint64_t il_map;    /* the number of its map, or 0 */
    uint64_t unload;    /* the number of an unload since that description, or 0 */
    uint64_t freed_at;  /* of a module: the number at which an earlier one with its id was freed */
    uint64_t owner;     /* the module, assembly, mapping, body or thread without which it goes */
    uint64_t method_id; /* with the next, it tells a body */
    uint32_t code_version;
    uint32_t burst; /* of the unload */
    uint8_t kind;
    bool is_collectible; /* of an assembly */
};

/* The runtime also lists all its code as unloads. A burst with anything that cannot be freed is such a list.
 */
struct unload_burst {
    int64_t last_time;
    bool is_listing;
};

struct listed_map {
    uint64_t number; /* 0 if the method has several, so that none can be chosen */
};

void lasting_names_deinit(struct lasting_names *names)
{
    vector_free(&names->things);
    id_map_deinit(&names->by_key);
    vector_free(&names->bursts);
    id_map_deinit(&names->burst_by_thread);
    id_map_deinit(&names->load_by_thread);
    vector_free(&names->listed_maps);
    id_map_deinit(&names->listed_map_by_method);
    id_map_deinit(&names->active_threads);
    vector_free(&names->found);
}

static uint64_t join(uint64_t first, uint64_t second)
{
    return mix_bits(mix_bits(first) + second);
}

static struct named_thing *find(const struct lasting_names *names, enum thing_kind kind, uint64_t key)
{
    uint32_t index = id_map_get(&names->by_key, join(key, kind));
    return index == NO_ID ? NULL : &names->things.items[index];
}

static bool is_freed(const struct lasting_names *names, const struct named_thing *thing)
{
    return thing->unload != 0 && !names->bursts.items[thing->burst].is_listing;
}

/* Replaces any earlier description. NULL when out of memory. */
static struct named_thing *describe(struct lasting_names *names, enum thing_kind kind, uint64_t key,
                                    uint64_t number, uint64_t owner)
{
    struct named_thing thing = {.number = number, .owner = owner, .kind = (uint8_t)kind};
    struct named_thing *known = find(names, kind, key);
    if (known) {
        thing.freed_at = is_freed(names, known) ? known->unload : known->freed_at;
        *known = thing;
        return known;
    }
    return id_map_put(&names->by_key, join(key, kind), (uint32_t)names->things.count) &&
                   vector_push(&names->things, thing)
               ? vector_last(&names->things)
               : NULL;
}

/* A dynamic method is known by its address alone, so that one whose unload was lost goes with the next. */
static enum thing_kind kind_of(const struct clr_event *code, uint64_t *key)
{
    *key = code->id;
    if (code->subject != CLR_METHOD)
        return code->subject == CLR_MODULE ? THING_MODULE : THING_ASSEMBLY;
    *key = code->flags & METHOD_DYNAMIC ? code->start : join(code->start, code->id);
    return code->flags & METHOD_DYNAMIC ? THING_DYNAMIC_METHOD : THING_METHOD;
}

static bool can_be_freed(const struct lasting_names *names, const struct clr_event *code)
{
    if (code->subject == CLR_METHOD && code->flags & METHOD_DYNAMIC)
        return true;
    if (code->subject != CLR_METHOD && code->subject != CLR_MODULE)
        return code->subject == CLR_ASSEMBLY && code->flags & ASSEMBLY_COLLECTIBLE;
    const struct named_thing *module =
        code->subject == CLR_METHOD ? find(names, THING_MODULE, code->parent_id) : NULL;
    const struct named_thing *assembly =
        find(names, THING_ASSEMBLY, module ? module->owner : code->parent_id);
    return assembly && assembly->is_collectible;
}

static bool add_unload(struct lasting_names *names, const struct event *event, const struct clr_event *code,
                       uint64_t number)
{
    uint32_t burst = id_map_get(&names->burst_by_thread, event->tid);
    if (burst == NO_ID || event->time - names->bursts.items[burst].last_time >
                              names->clock->frequency / BURST_PAUSES_PER_SECOND) {
        burst = (uint32_t)names->bursts.count;
        if (!vector_push(&names->bursts, (struct unload_burst){0}) ||
            !id_map_put(&names->burst_by_thread, event->tid, burst))
            return false;
    }
    names->bursts.items[burst].last_time = event->time;
    names->bursts.items[burst].is_listing |= !can_be_freed(names, code);
    uint64_t key;
    enum thing_kind kind = kind_of(code, &key);
    struct named_thing *thing = code->subject == CLR_DOMAIN ? NULL : find(names, kind, key);
    if (thing && !is_freed(names, thing)) {
        thing->unload = number;
        thing->burst = burst;
    }
    return true;
}

static uint64_t take_listed_map(struct lasting_names *names, uint64_t key)
{
    uint32_t index = id_map_get(&names->listed_map_by_method, key);
    id_map_remove(&names->listed_map_by_method, key);
    return index == NO_ID ? 0 : names->listed_maps.items[index].number;
}

static bool add_method(struct lasting_names *names, const struct event *event, const struct clr_event *method,
                       uint64_t number)
{
    uint64_t key;
    enum thing_kind kind = kind_of(method, &key);
    uint64_t il_map = 0;
    if (method->kind == CLAIM_ALIVE) {
        il_map = take_listed_map(names, join(method->id, method->code_version));
        il_map = il_map ? il_map : take_listed_map(names, method->id);
    }
    /* A rundown can lack a map that the load had. */
    const struct named_thing *known = find(names, kind, key);
    if (method->kind == CLAIM_ALIVE && kind == THING_METHOD && known && known->unload == 0 &&
        known->il_map != 0)
        return true;
    struct named_thing *thing =
        describe(names, kind, key, method->names.size > 0 ? number : 0, method->parent_id);
    if (!thing)
        return false;
    thing->il_map = il_map;
    thing->method_id = method->id;
    thing->code_version = (uint32_t)method->code_version;
    return method->kind != CLAIM_LOAD ||
           id_map_put(&names->load_by_thread, event->tid, (uint32_t)(thing - names->things.items));
}

/* A map follows its method's load, but precedes its record in a rundown. */
static bool add_il_map(struct lasting_names *names, const struct event *event, uint64_t number)
{
    struct cursor in = cursor_over(event->payload);
    uint64_t method_id = cursor_u64(&in);
    uint64_t code_version = cursor_u64(&in);
    if (cursor_u8(&in) != 0 || !cursor_ok(&in)) /* of cold code */
        return true;
    if (event->type->provider == PROVIDER_CLR) {
        uint32_t load = id_map_get(&names->load_by_thread, event->tid);
        if (load != NO_ID && names->things.items[load].method_id == method_id)
            names->things.items[load].il_map = number;
        id_map_remove(&names->load_by_thread, event->tid);
        return true;
    }
    uint64_t key = event->type->version > 0 ? join(method_id, code_version) : method_id;
    bool is_alone = id_map_get(&names->listed_map_by_method, key) == NO_ID;
    return id_map_put(&names->listed_map_by_method, key, (uint32_t)names->listed_maps.count) &&
           vector_push(&names->listed_maps, (struct listed_map){is_alone ? number : 0});
}

static bool is_core_library(struct bytes path)
{
    static const char name[] = "C\0o\0r\0e\0L\0i\0b\0.\0d\0l\0l";
    return path.size >= sizeof name && memcmp(path.data + path.size - sizeof name, name, sizeof name) == 0;
}

static bool add_code(struct lasting_names *names, const struct event *event, const struct clr_event *code,
                     uint64_t number)
{
    if (code->kind == CLAIM_UNLOAD)
        return add_unload(names, event, code, number);
    switch (code->subject) {
    case CLR_METHOD:
        return add_method(names, event, code, number);
    case CLR_ENTRY:
        return code->start == 0 || describe(names, THING_ENTRY, join(code->start, code->id), number, 0);
    case CLR_MODULE:
        names->knows_all_code |= code->kind == CLAIM_LOAD && is_core_library(code->path);
        return describe(names, THING_MODULE, code->id, number, code->parent_id) != NULL;
    case CLR_ASSEMBLY: {
        struct named_thing *assembly = describe(names, THING_ASSEMBLY, code->id, number, 0);
        if (assembly)
            assembly->is_collectible = code->flags & ASSEMBLY_COLLECTIBLE;
        return assembly != NULL;
    }
    default:
        names->knows_all_code |= code->subject == CLR_RUNDOWN_END;
        return true;
    }
}

/* These are as native_code.c writes them: a mapping's metadata has the mapping's id. */
static bool add_native(struct lasting_names *names, const struct event *event, uint64_t number)
{
    struct cursor in = cursor_over(event->payload);
    uint64_t id = cursor_varuint(&in);
    switch (event->type->id) {
    case UNIVERSAL_MAPPING:
        return describe(names, THING_MAPPING, id, number, 0) != NULL;
    case UNIVERSAL_UNLOAD:
        return describe(names, THING_MAPPING, id, 0, 0) != NULL;
    case UNIVERSAL_METADATA:
        return describe(names, THING_MAPPING_METADATA, id, number, id) != NULL;
    case UNIVERSAL_SYMBOL: {
        uint64_t mapping = cursor_varuint(&in);
        return describe(names, THING_SYMBOL, join(mapping, cursor_varuint(&in)), number, mapping) != NULL;
    }
    default:
        return true;
    }
}

/* A thread that is blocked needs its name, though it may have no later event. */
static bool follow_thread(struct lasting_names *names, const struct sampler_event *told)
{
    if (told->state < SWITCH_EXITED)
        return id_map_put(&names->active_threads, told->tid, 0);
    id_map_remove(&names->active_threads, told->tid);
    return true;
}

static bool is_description(const struct event_type *type)
{
    return type->provider == PROVIDER_EVENTPIPE ||
           (type->provider == PROVIDER_JITSTACK &&
            (type->id == JITSTACK_TARGET || type->id == JITSTACK_GAPS)) ||
           ((type->provider == PROVIDER_CLR || type->provider == PROVIDER_CLR_RUNDOWN) &&
            type->id == CLR_RUNTIME_INFORMATION);
}

bool lasting_names_add(struct lasting_names *names, const struct event *event, uint64_t number)
{
    const struct event_type *type = event->type;
    struct sampler_event told;
    struct clr_event code;
    struct method_details details;
    struct inline_chunk chunk;
    struct recorded_image image;
    struct recorded_thread thread;
    if (decode_sampler_event(event, &told))
        return follow_thread(names, &told);
    if (decode_clr_event(event, &code))
        return add_code(names, event, &code, number);
    if (is_il_map(type))
        return add_il_map(names, event, number);
    if (type->provider == PROVIDER_UNIVERSAL_SYSTEM)
        return add_native(names, event, number);
    if (decode_method_details(event, &details)) /* a dynamic method has no token */
        return (details.token & TOKEN_ROW) == 0 ||
               describe(names, THING_METHOD_DETAILS, details.method_id, number, details.module_id);
    if (decode_inline_chunk(event, &chunk)) {
        uint64_t body = join(chunk.method_id, (uint32_t)chunk.code_version);
        return describe(names, THING_INLINE_CHUNK, join(body, chunk.index), number, body) != NULL;
    }
    if (decode_recorded_image(event, &image))
        return describe(names, THING_IMAGE, image.base, number, 0) != NULL;
    if (decode_recorded_thread(event, &thread))
        return describe(names, THING_THREAD, thread.tid, number, thread.tid) != NULL;
    return !is_description(type) ||
           describe(names, THING_DESCRIPTION, id_pair(type->provider, type->id), number, 0);
}

bool lasting_names_add_later(struct lasting_names *names, const struct event *event)
{
    struct sampler_event told = {.tid = event->tid};
    struct clock_interval interval;
    struct cursor threads;
    if (!decode_clock_interval(event, names->clock, &interval, &threads)) {
        decode_sampler_event(event, &told);
        return id_map_put(&names->active_threads, told.tid, 0);
    }
    for (struct thread_usage usage; decode_thread_usage(&threads, &usage);)
        if (!id_map_put(&names->active_threads, usage.tid, 0))
            return false;
    return true;
}

/* Unloading a collectible assembly frees its methods, often without an event for each. */
static bool went_with_module(const struct lasting_names *names, const struct named_thing *thing)
{
    const struct named_thing *module = find(names, THING_MODULE, thing->owner);
    return module && thing->number < (is_freed(names, module) ? module->unload : module->freed_at);
}

static bool lasts(const struct lasting_names *names, const struct named_thing *thing,
                  const struct id_map *bodies)
{
    if (thing->number == 0 || is_freed(names, thing))
        return false;
    switch ((enum thing_kind)thing->kind) {
    case THING_METHOD:
    case THING_DYNAMIC_METHOD:
    case THING_METHOD_DETAILS:
        return !went_with_module(names, thing);
    case THING_INLINE_CHUNK:
        return bodies && id_map_get(bodies, thing->owner) != NO_ID;
    case THING_MAPPING_METADATA:
    case THING_SYMBOL: {
        const struct named_thing *mapping = find(names, THING_MAPPING, thing->owner);
        return !mapping || mapping->number != 0;
    }
    case THING_THREAD:
        return id_map_get(&names->active_threads, thing->owner) != NO_ID;
    default:
        return true;
    }
}

static bool find_bodies_with_trees(const struct lasting_names *names, struct id_map *bodies)
{
    bool has_trees = false;
    for (size_t i = 0; i < names->things.count; i++)
        has_trees |= names->things.items[i].kind == THING_INLINE_CHUNK;
    for (const struct named_thing *thing = names->things.items;
         has_trees && thing < vector_end(&names->things); thing++)
        if (thing->method_id != 0 && lasts(names, thing, NULL) &&
            !id_map_put(bodies, join(thing->method_id, thing->code_version), 0))
            return false;
    return true;
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(((const struct lasting_event *)left)->number,
                   ((const struct lasting_event *)right)->number);
}

bool lasting_names_seal(struct lasting_names *names)
{
    struct id_map bodies = {0};
    bool ok = find_bodies_with_trees(names, &bodies);
    for (const struct named_thing *thing = names->things.items; ok && thing < vector_end(&names->things);
         thing++)
        ok = !lasts(names, thing, &bodies) ||
             (vector_push(&names->found,
                          (struct lasting_event){thing->number, thing->il_map > thing->number}) &&
              (thing->il_map == 0 ||
               vector_push(&names->found, (struct lasting_event){thing->il_map, false})));
    id_map_deinit(&bodies);
    vector_free(&names->things);
    id_map_deinit(&names->by_key);
    vector_sort(&names->found, compare_numbers);
    return ok;
}

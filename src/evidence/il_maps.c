#include "evidence/il_maps.h"

enum {
    MOST_ENTRIES = 7000 /* the runtime drops the rest */
};

/* Stands in il_waiting_maps when a method has several maps, so that none can be chosen. */
static const uint32_t SEVERAL_MAPS = NO_ID - 1;

struct il_map_event {
    uint64_t method_id;
    uint64_t code_version;
    uint64_t il_version;
    uint32_t count;
    bool is_cold;
    struct bytes il_offsets;
    struct bytes native_offsets;
};

static bool decode(struct bytes payload, uint32_t version, struct il_map_event *map)
{
    struct cursor in = cursor_over(payload);
    map->method_id = cursor_u64(&in);
    map->code_version = cursor_u64(&in);
    map->is_cold = cursor_u8(&in) != 0;
    map->count = cursor_u16(&in);
    map->il_offsets = cursor_bytes(&in, 4 * map->count);
    map->native_offsets = cursor_bytes(&in, 4 * map->count);
    bool is_whole = cursor_ok(&in);
    cursor_skip(&in, 2); /* runtime instance */
    map->il_version = version >= 1 ? cursor_u64(&in) : 0;
    return is_whole && !map->is_cold;
}

static struct il_map_event decode_kept(const struct evidence *evidence, uint32_t index)
{
    const struct il_map_record *record = &evidence->il_maps.items[index];
    struct il_map_event map;
    decode(intern_bytes(&evidence->il_payloads, record->payload), record->version, &map);
    return map;
}

static uint64_t thread_key(const struct event *event)
{
    return event->tid + mix_bits(id_pair(event->file, event->pid));
}

static uint64_t method_key(const struct event *event, uint64_t method_id)
{
    return method_id + mix_bits(thread_key(event));
}

/* Gives the method the map if they match. After lost events, the record next to a map can be of another
 * version of the method. */
static void attach_if_matching(const struct evidence *evidence, struct clr_record *method, uint32_t index)
{
    struct il_map_event map = decode_kept(evidence, index);
    bool fits = map.method_id == method->id && method->flags & METHOD_JITTED &&
                (evidence->il_maps.items[index].version == 0 || map.code_version == method->code_version);
    for (size_t i = 0; fits && evidence->il_maps.items[index].version == 0 && i < map.count; i++)
        fits = load_u32(map.native_offsets.data + 4 * i) <= method->size;
    if (fits)
        method->il_map = index;
}

bool il_maps_add_map(struct evidence *evidence, const struct event *event)
{
    struct il_map_event map;
    if (is_added_record(event) || !decode(event->payload, event->type->version, &map))
        return true;
    struct il_map_record record = {
        .time = event->time,
        .method_id = map.method_id,
        .pid = event->pid,
        .payload = intern_add(&evidence->il_payloads, event->payload.data, event->payload.size),
        .version = event->type->version,
    };
    if (record.payload == NO_ID || !vector_push(&evidence->il_maps, record))
        return false;
    uint32_t index = (uint32_t)evidence->il_maps.count - 1;
    if (event->type->provider == PROVIDER_CLR) {
        uint32_t load = id_map_get(&evidence->il_last_loads, thread_key(event));
        if (load != NO_ID)
            attach_if_matching(evidence, &evidence->clr_records.items[load], index);
        id_map_remove(&evidence->il_last_loads, thread_key(event));
        return true;
    }
    uint64_t key = method_key(event, map.method_id);
    bool is_alone = id_map_get(&evidence->il_waiting_maps, key) == NO_ID;
    return id_map_put(&evidence->il_waiting_maps, key, is_alone ? index : SEVERAL_MAPS);
}

bool il_maps_add_method(struct evidence *evidence, const struct event *event)
{
    struct clr_record *method = vector_last(&evidence->clr_records);
    if (method->kind == CLAIM_LOAD)
        return id_map_put(&evidence->il_last_loads, thread_key(event), method->order);
    uint64_t key = method_key(event, method->id);
    uint32_t waiting = id_map_get(&evidence->il_waiting_maps, key);
    if (waiting < SEVERAL_MAPS)
        attach_if_matching(evidence, method, waiting);
    id_map_remove(&evidence->il_waiting_maps, key);
    return true;
}

static uint64_t key_of(uint32_t process, uint64_t method_id, uint64_t code_version)
{
    return method_id + mix_bits(mix_bits(code_version) + process);
}

static bool bind_by_version(const struct evidence *evidence, const struct id_map *edited,
                            struct body_version *versions)
{
    const struct timeline *timeline = evidence->timeline;
    struct id_map maps = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < evidence->il_maps.count; i++) {
        const struct il_map_record *record = &evidence->il_maps.items[i];
        uint32_t process = process_table_find(&timeline->processes, record->pid, record->time);
        ok = record->version == 0 ||
             id_map_put(&maps, key_of(process, record->method_id, decode_kept(evidence, i).code_version), i);
    }
    for (uint32_t id = 0; ok && id < timeline->code.bodies.entries.count; id++) {
        const struct code_body *body = code_map_body(&timeline->code, id);
        uint64_t key = key_of(body->process, body->method_id, body->code_version);
        if (versions[id].il_map == NO_ID && id_map_get(edited, key) == NO_ID &&
            !(body->flags & (BODY_PRECOMPILED | BODY_FREEABLE | BODY_FROM_FILE)) && body->token != 0)
            versions[id].il_map = id_map_get(&maps, key);
    }
    id_map_deinit(&maps);
    return ok;
}

/* Tiering compiles a method's first body as code version 0. A first-tier body with a later version
 * therefore has new IL, which a profiler supplied. */
static bool is_first_body_of_rejit(const struct code_body *body)
{
    return body->code_version != 0 &&
           (body->tier == TIER_UNKNOWN || body->tier == TIER_OPTIMIZED || body->tier == TIER_0);
}

static bool find_rejits(const struct evidence *evidence, struct body_version *versions)
{
    const struct code_map *code = &evidence->timeline->code;
    struct id_map first_rejit = {0};
    bool ok = true;
    for (uint32_t id = 0; ok && id < code->bodies.entries.count; id++) {
        const struct code_body *body = code_map_body(code, id);
        uint64_t key = key_of(body->process, body->method_id, 0);
        if (is_first_body_of_rejit(body) && body->code_version < id_map_get(&first_rejit, key))
            ok = id_map_put(&first_rejit, key, (uint32_t)body->code_version);
    }
    for (uint32_t id = 0; ok && id < code->bodies.entries.count; id++) {
        const struct code_body *body = code_map_body(code, id);
        uint32_t first = id_map_get(&first_rejit, key_of(body->process, body->method_id, 0));
        if (versions[id].il_map != NO_ID && evidence->il_maps.items[versions[id].il_map].version >= 1)
            versions[id].rejit =
                (uint32_t)min_u64(decode_kept(evidence, versions[id].il_map).il_version, INT32_MAX);
        else if (first != NO_ID && body->code_version >= first)
            versions[id].rejit =
                is_first_body_of_rejit(body) ? (uint32_t)min_u64(body->code_version, INT32_MAX) : first;
    }
    id_map_deinit(&first_rejit);
    return ok;
}

/* Hot reload, which needs unoptimized code, compiles a method again under the same code version. Such
 * versions are added to `edited`, because they do not identify the body that a map belongs to. */
static bool find_edits(const struct code_map *code, struct body_version *versions, struct id_map *edited)
{
    const struct claim_map *methods = &code->layers[LAYER_METHODS];
    struct id_map earliest = {0};
    bool ok = true;
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; ok && i < methods->claims.count; i++) {
            const struct claim *claim = &methods->claims.items[i];
            const struct code_body *body =
                claim->kind == CLAIM_WALL ? NULL : code_map_body(code, claim->owner);
            if (!body || body->tier != TIER_UNOPTIMIZED || body->flags & BODY_FREEABLE)
                continue;
            uint64_t key = key_of(body->process, body->method_id, body->code_version);
            uint32_t first = id_map_get(&earliest, key);
            if (pass == 0 && (first == NO_ID || claim->time < methods->claims.items[first].time)) {
                ok = id_map_put(&earliest, key, i);
            } else if (pass == 1 && methods->claims.items[first].start != claim->start) {
                versions[claim->owner].is_edited = true;
                ok = id_map_put(edited, key, 0);
            }
        }
    id_map_deinit(&earliest);
    return ok;
}

struct body_version *il_maps_bind(const struct evidence *evidence)
{
    const struct code_map *code = &evidence->timeline->code;
    const struct claim_map *methods = &code->layers[LAYER_METHODS];
    struct body_version *versions = allocate_zeroed(code->bodies.entries.count, sizeof *versions);
    if (!versions)
        return NULL;
    for (size_t id = 0; id < code->bodies.entries.count; id++)
        versions[id].il_map = NO_ID;
    for (size_t i = 0; i < methods->claims.count; i++) {
        const struct claim *claim = &methods->claims.items[i];
        if (claim->kind != CLAIM_WALL && versions[claim->owner].il_map == NO_ID)
            versions[claim->owner].il_map = evidence->clr_records.items[claim->source].il_map;
    }
    struct id_map edited = {0};
    bool ok = find_edits(code, versions, &edited) && bind_by_version(evidence, &edited, versions) &&
              find_rejits(evidence, versions);
    id_map_deinit(&edited);
    if (ok)
        return versions;
    free(versions);
    return NULL;
}

bool il_maps_decode(const struct evidence *evidence, uint32_t il_map, struct il_map *map)
{
    struct il_map_event event = decode_kept(evidence, il_map);
    map->entries.count = 0;
    map->is_cut = event.count == MOST_ENTRIES;
    for (size_t i = 0; i < event.count; i++)
        if (!vector_push(&map->entries, (struct il_entry){load_u32(event.native_offsets.data + 4 * i),
                                                          (int32_t)load_u32(event.il_offsets.data + 4 * i)}))
            return false;
    il_map_sort(map);
    return true;
}

#include "schema/decoder.h"

#include "schema/known.h"
#include "schema/names.h"
#include "schema/nettrace_fields.h"
#include "schema/spec.h"
#include "schema/tracelogging.h"

/* Every event of a file could be of a new kind, so what is kept about kinds has limits. */
enum {
    MAX_KEPT_BYTES = 8 * 1024 * 1024,
    MAX_ANNOUNCED_PROVIDERS = 4096,
};

struct event_kind {
    const char *provider;
    const char *name;
    uint32_t opcode;
    size_t layout;
};

bool event_decoder_init(struct event_decoder *decoder, struct error *error)
{
    *decoder = (struct event_decoder){0};
    return layouts_init(&decoder->layouts, error);
}

static void forget_kinds(struct event_decoder *decoder)
{
    layouts_clear(&decoder->layouts);
    intern_deinit(&decoder->kind_ids);
    decoder->kind_ids = (struct intern){0};
    vector_free(&decoder->kinds);
    decoder->kept_bytes = 0;
}

void event_decoder_deinit(struct event_decoder *decoder)
{
    forget_kinds(decoder);
    layouts_deinit(&decoder->layouts);
    buffer_deinit(&decoder->scratch);
    payload_deinit(&decoder->payload);
    intern_deinit(&decoder->announced_guids);
    intern_deinit(&decoder->announced_names);
    vector_free(&decoder->name_by_guid);
}

bool event_decoder_notice(struct event_decoder *decoder, const struct event *event)
{
    struct bytes name = provider_name_in_manifest(event);
    if (name.size == 0 || name.size > LAYOUT_MAX_NAME ||
        decoder->name_by_guid.count >= MAX_ANNOUNCED_PROVIDERS)
        return true;
    uint32_t index = intern_add(&decoder->announced_guids, &event->type->guid, sizeof event->type->guid);
    if (index != decoder->name_by_guid.count)
        return index != NO_ID;
    uint32_t id = intern_add(&decoder->announced_names, name.data, name.size);
    return id != NO_ID && vector_push(&decoder->name_by_guid, id);
}

static struct bytes announced_name(const struct event_decoder *decoder, const struct guid *guid)
{
    uint32_t index = intern_find(&decoder->announced_guids, guid, sizeof *guid);
    return index == NO_ID ? (struct bytes){0}
                          : intern_bytes(&decoder->announced_names, decoder->name_by_guid.items[index]);
}

static bool build_layout(struct layouts *layouts, const struct event_type *type)
{
    const struct known_event *known = known_event_find(type);
    if (!layout_begin(layouts))
        return false;
    if (known)
        spec_add_fields(layouts, known->spec, type->version);
    else if (type->provider == PROVIDER_UNIVERSAL_EVENTS) /* they have no fixed ids, and share one layout */
        spec_add_fields(layouts, "Value:v", type->version);
    else if (type->provider == PROVIDER_LINUX_PERF)
        spec_add_fields(layouts, "Period:u8", type->version);
    else if (type->provider_name)
        nettrace_add_fields(layouts, type);
    else
        tracelogging_add_fields(layouts, type);
    if (!layouts->has_failed)
        layout_close(layouts, layouts->root);
    return !layouts->has_failed;
}

static bool add_kind(struct event_decoder *decoder, const struct event_type *type, struct bytes provider)
{
    struct layouts *layouts = &decoder->layouts;
    struct guid_text guid = guid_text(type->guid.bytes);
    struct event_name name = event_name_of(type);
    decoder->scratch.size = 0;
    buffer_append(&decoder->scratch, name.stem.data, name.stem.size);
    buffer_text(&decoder->scratch, name.ending);
    struct event_kind kind = {
        .provider = layouts_keep_name(layouts, ENCODING_UTF8, provider.size ? provider : bytes_of(guid.text)),
        .name = layouts_keep_name(layouts, ENCODING_UTF8, buffer_bytes(&decoder->scratch)),
        .opcode = type->provider_name ? nettrace_opcode(type) : type->opcode,
        .layout = layouts->fields.count,
    };
    return !decoder->scratch.failed && build_layout(layouts, type) && vector_push(&decoder->kinds, kind);
}

/* Kinds are told apart by content: an ETL reader uses one `event_type` for event after event. */
static const struct event_kind *find_kind(struct event_decoder *decoder, const struct event_type *type)
{
    if (decoder->kept_bytes + decoder->layouts.fields.count * sizeof(struct field) > MAX_KEPT_BYTES)
        forget_kinds(decoder);
    struct bytes provider = provider_name_of(type);
    if (provider.size == 0)
        provider = announced_name(decoder, &type->guid);
    uint32_t numbers[] = {
        type->provider,         type->id, type->version, type->opcode, type->provider_name != NULL,
        (uint32_t)provider.size};
    struct buffer *key = &decoder->scratch;
    key->size = 0;
    buffer_append(key, numbers, sizeof numbers);
    buffer_append(key, &type->guid, sizeof type->guid);
    buffer_append(key, provider.data, provider.size);
    buffer_append(key, type->definition.data, type->definition.size);
    uint32_t id = key->failed ? NO_ID : intern_add(&decoder->kind_ids, key->data, key->size);
    if (id == decoder->kinds.count) {
        decoder->kept_bytes += key->size + LAYOUT_MAX_NAME;
        if (!add_kind(decoder, type, provider))
            return NULL;
    }
    return id == NO_ID ? NULL : &decoder->kinds.items[id];
}

/* The header of a kernel event names whoever was running, which can be anyone. */
static void find_owner(struct decoded_event *decoded)
{
    const struct value *process = NULL;
    const struct value *thread = NULL;
    for (size_t i = 0; i < decoded->payload->values.count; i++) {
        const struct value *value = &decoded->payload->values.items[i];
        if (value->field->role == ROLE_PROCESS)
            process = value;
        else if (value->field->role == ROLE_THREAD)
            thread = value;
    }
    if (process && process->number != decoded->pid) {
        decoded->pid = (uint32_t)process->number;
        decoded->tid = NO_TID;
    }
    if (thread && thread->number != decoded->tid) {
        decoded->pid = process ? decoded->pid : NO_PID;
        decoded->tid = (uint32_t)thread->number == UINT32_MAX ? NO_TID : (uint32_t)thread->number;
    }
}

bool event_decoder_decode(struct event_decoder *decoder, const struct event *event,
                          struct decoded_event *decoded)
{
    const struct event_kind *kind = find_kind(decoder, event->type);
    if (!kind || !payload_decode(&decoder->payload, &decoder->layouts.fields.items[kind->layout], event))
        return false;
    *decoded = (struct decoded_event){
        event,      kind->provider,   kind->name, kind->opcode, event->pid == LOST_PID ? NO_PID : event->pid,
        event->tid, &decoder->payload};
    find_owner(decoded);
    return true;
}

#include "collect/names_tally.h"

#include "decode/clr_events.h"

enum {
    RECORD_OVERHEAD = 16
};

/* A rundown repeats what is known. */
static void add_size(struct names_tally *tally, const struct event *event, uint64_t size)
{
    bool is_listed = event->type->provider == PROVIDER_CLR_RUNDOWN;
    tally->all_listed += is_listed ? event->payload.size : 0;
    tally->last_listed += size;
    tally->size = max_u64(tally->size + (is_listed ? 0 : size), tally->last_listed);
}

bool names_tally_add(struct names_tally *tally, const struct event *event)
{
    const struct event_type *type = event->type;
    uint64_t size = event->payload.size + RECORD_OVERHEAD;
    struct clr_event code;
    if (is_il_map(type)) {
        bool is_counted = type->provider == PROVIDER_CLR && event->payload.size >= sizeof(uint64_t) &&
                          load_u64(event->payload.data) == tally->last_dynamic_method;
        add_size(tally, event, is_counted ? 0 : size);
        return true;
    }
    tally->has_native_code |= type->provider == PROVIDER_UNIVERSAL_SYSTEM;
    if (!decode_clr_event(event, &code))
        return type->provider == PROVIDER_UNIVERSAL_SYSTEM ||
               (type->provider == PROVIDER_JITSTACK && type->id != JITSTACK_SWITCH);
    if (code.subject == CLR_RUNDOWN_BEGIN)
        tally->last_listed = 0;
    /* An unload does not tell the size of the method's map, so that is estimated. */
    if (code.subject == CLR_METHOD && code.flags & METHOD_DYNAMIC && code.kind != CLAIM_ALIVE) {
        size += size / 2;
        tally->last_dynamic_method = code.id;
        tally->freed_methods += code.kind == CLAIM_UNLOAD;
    }
    if (code.kind != CLAIM_UNLOAD) {
        add_size(tally, event, size);
    } else if (code.subject == CLR_METHOD && code.flags & METHOD_DYNAMIC) {
        tally->size -= min_u64(tally->size, size);
        tally->last_listed -= min_u64(tally->last_listed, size);
    }
    return true;
}

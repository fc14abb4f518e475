#include "collect/late_methods.h"

#include "base/hash.h"
#include "decode/clr_events.h"

static bool decode_dynamic_method(const struct event *event, struct clr_event *method)
{
    return decode_clr_event(event, method) && method->subject == CLR_METHOD && method->flags & METHOD_DYNAMIC;
}

/* Never NO_ID. */
static uint32_t hash_of(const struct clr_event *method)
{
    return (uint32_t)(XXH3_64bits_withSeed(method->names.data, method->names.size, method->id) ^
                      method->size) /
           2;
}

bool late_methods_see(struct late_methods *late, const struct event *event)
{
    struct clr_event method;
    if (!decode_dynamic_method(event, &method))
        return true;
    if (method.kind != CLAIM_UNLOAD || event->type->provider != PROVIDER_CLR)
        return id_map_put(&late->seen, method.start, hash_of(&method));
    id_map_remove(&late->seen, method.start);
    return true;
}

bool late_methods_include(const struct late_methods *late, const struct event *event)
{
    struct clr_event method;
    return decode_dynamic_method(event, &method) && id_map_get(&late->seen, method.start) != hash_of(&method);
}

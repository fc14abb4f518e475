#include "collect/late_methods.h"

#include "base/hash.h"

/* Never NO_ID. */
static uint32_t hash_of(const struct clr_event *method)
{
    return (uint32_t)(XXH3_64bits_withSeed(method->names.data, method->names.size, method->id) ^
                      method->size) /
           2;
}

bool late_methods_see(struct late_methods *late, const struct clr_event *method)
{
    return id_map_put(&late->seen, method->start, hash_of(method));
}

void late_methods_forget(struct late_methods *late, const struct clr_event *method)
{
    /* The event of a later method at that address can come first, from another thread. */
    if (!late_methods_include(late, method))
        id_map_remove(&late->seen, method->start);
}

bool late_methods_include(const struct late_methods *late, const struct clr_event *method)
{
    return id_map_get(&late->seen, method->start) != hash_of(method);
}

#include "evidence/descriptions.h"

#include "decode/clr_events.h"
#include "decode/clr_inlines.h"
#include "decode/kernel_events.h"

#include <string.h>

enum {
    MANIFEST_ID = 0xfffe,
};

enum description description_of(const struct event *event)
{
    static const struct guid merged_schemas = GUID(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671);
    const struct event_type *type = event->type;
    struct clr_event decoded;
    switch (type->provider) {
    case PROVIDER_KERNEL_TRACE:
    case PROVIDER_KERNEL_CONFIG:
    case PROVIDER_SYSTEM_INFO:
    case PROVIDER_LOST_EVENTS:
        return DESCRIBES_MACHINE;
    case PROVIDER_JITSTACK:
        return type->id == JITSTACK_SWITCH ? DESCRIBES_NOTHING : DESCRIBES_MACHINE;
    case PROVIDER_KERNEL_PERF:
        return decode_sample_interval_ns(event) ? DESCRIBES_MACHINE : DESCRIBES_NOTHING;
    case PROVIDER_KERNEL_PROCESS:
        return type->id <= KERNEL_RUNDOWN_END || type->id == KERNEL_PROCESS_DEFUNCT ? DESCRIBES_PROCESS
                                                                                    : DESCRIBES_NOTHING;
    case PROVIDER_KERNEL_THREAD:
        return type->id <= KERNEL_RUNDOWN_END || type->id == KERNEL_THREAD_SET_NAME ? DESCRIBES_PROCESS
                                                                                    : DESCRIBES_NOTHING;
    case PROVIDER_KERNEL_IMAGE:
    case PROVIDER_IMAGE_ID:
    case PROVIDER_EVENTPIPE:
    case PROVIDER_UNIVERSAL_SYSTEM:
        return DESCRIBES_PROCESS;
    case PROVIDER_LINUX_PERF:
        return type->id < LINUX_PERF_IDLE ? DESCRIBES_PROCESS : DESCRIBES_NOTHING;
    case PROVIDER_CLR_PRIVATE:
        return is_inline_chunk(type) || type->id == MANIFEST_ID ? DESCRIBES_PROCESS : DESCRIBES_NOTHING;
    case PROVIDER_CLR:
    case PROVIDER_CLR_RUNDOWN:
        return decode_clr_event(event, &decoded) || is_il_map(type) || is_method_details(type) ||
                       type->id == CLR_RUNTIME_INFORMATION
                   ? DESCRIBES_PROCESS
                   : DESCRIBES_NOTHING;
    default:
        if (memcmp(&type->guid, &merged_schemas, sizeof merged_schemas) == 0)
            return DESCRIBES_MACHINE;
        return type->id == MANIFEST_ID ? DESCRIBES_PROCESS : DESCRIBES_NOTHING;
    }
}

#include "decode/kernel_sampler_events.h"

/* Other tools show the time of these two kinds as unmanaged and as CPU time. */
enum {
    TYPE_EXTERNAL = 1,
    TYPE_MANAGED = 2,
    LEVEL_OF_SAMPLES = 4,
};

#define SAMPLE_TYPE(its_version) \
    { \
        .provider = PROVIDER_SAMPLE_PROFILER, .version = (its_version), .level = LEVEL_OF_SAMPLES, \
        .provider_name = "Microsoft-DotNETCore-SampleProfiler", .name = "" \
    }

const struct event_type kernel_sample_type = SAMPLE_TYPE(KERNEL_SAMPLE_VERSION);
const struct event_type stacked_switch_type = SAMPLE_TYPE(STACKED_SWITCH_VERSION);
const struct event_type switch_type = {
    .provider = PROVIDER_JITSTACK, .id = JITSTACK_SWITCH, .provider_name = "Jitstack", .name = "Switch"};
const struct event_type threadless_switch_type = {.provider = PROVIDER_JITSTACK,
                                                  .id = JITSTACK_SWITCH,
                                                  .version = 1,
                                                  .provider_name = "Jitstack",
                                                  .name = "Switch"};
const struct event_type sampler_loss_type = {
    .provider = PROVIDER_JITSTACK, .id = JITSTACK_LOSS, .provider_name = "Jitstack", .name = "Loss"};

static bool is_threadless(const struct event_type *type)
{
    return type->provider == PROVIDER_JITSTACK && type->version >= 1;
}

bool decode_sampler_event(const struct event *event, struct sampler_event *decoded)
{
    bool is_sample = is_kernel_sampler_sample(event->type);
    if (!is_sample && !is_linux_switch(event->type))
        return false;
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, event->type->provider == PROVIDER_SAMPLE_PROFILER ? 4 : 0);
    decoded->state = (enum switch_state)min_u64(cursor_u8(&in), SWITCH_UNOBSERVED);
    decoded->flags = cursor_u8(&in);
    decoded->interval_ns = is_sample ? cursor_u32(&in) : 0;
    decoded->tid = is_threadless(event->type) ? cursor_u32(&in) : event->tid;
    return cursor_ok(&in);
}

void encode_sampler_event(const struct event_type *type, const struct sampler_event *event,
                          struct buffer *out)
{
    bool is_sample = is_kernel_sampler_sample(type);
    if (type->provider == PROVIDER_SAMPLE_PROFILER)
        buffer_integer(out, is_sample ? TYPE_MANAGED : TYPE_EXTERNAL, 4);
    buffer_integer(out, event->state, 1);
    buffer_integer(out, event->flags, 1);
    if (is_sample)
        buffer_integer(out, event->interval_ns, 4);
    if (is_threadless(type))
        buffer_integer(out, event->tid, 4);
}

void decode_sampler_losses(const struct event *event, uint64_t *samples, uint64_t *switches)
{
    if (event->type->provider != PROVIDER_JITSTACK || event->type->id != JITSTACK_LOSS)
        return;
    struct cursor in = cursor_over(event->payload);
    *samples = add_saturating(*samples, cursor_u64(&in));
    *switches = add_saturating(*switches, cursor_u64(&in));
}

void encode_sampler_losses(uint64_t samples, uint64_t switches, struct buffer *out)
{
    buffer_integer(out, samples, 8);
    buffer_integer(out, switches, 8);
}

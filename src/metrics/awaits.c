/* Nanoseconds in which async methods were suspended, each counted at the innermost await. */
#include "metrics/awaits.h"

#include "base/escape.h"
#include "metrics/metric.h"

static struct await_site *site_of(struct await_collector *collector, const struct live_await *await)
{
    struct profile *profile = collector->by_site;
    uint32_t id = id_map_get(&collector->site_by_node, await->site);
    if (id != NO_ID)
        return &profile->awaits.items[id];
    bool ok =
        id_map_put(&collector->site_by_node, await->site, (uint32_t)profile->awaits.count) &&
        vector_push(&profile->awaits, (struct await_site){.node = await->site, .oldest_pending = INT64_MAX});
    return ok ? vector_last(&profile->awaits) : NULL;
}

static bool add_await(void *context, const struct live_await *await, int64_t end, bool is_unfinished)
{
    struct await_collector *collector = context;
    if (!request_table_takes(collector->by_site->requests, await->route))
        return true;
    struct await_site *site = site_of(collector, await);
    if (!site)
        return false;
    uint64_t own_ns = clock_nanoseconds(collector->clock, await->own_ticks);
    site->own_ns = add_saturating(site->own_ns, own_ns);
    if (!is_unfinished) {
        uint64_t ns = clock_nanoseconds(collector->clock, max_i64(end - await->start, 0));
        site->count++;
        site->ns = add_saturating(site->ns, ns);
        site->longest_ns = max_u64(site->longest_ns, ns);
    } else if (await->suspended_inside == 0) {
        site->pending_count++;
        site->oldest_pending_until = await->start < site->oldest_pending ? end : site->oldest_pending_until;
        site->oldest_pending = min_i64(site->oldest_pending, await->start);
    }
    struct profile *profile = collector->by_row;
    if (!profile || own_ns == 0)
        return true;
    profile->unfinished_waits += is_unfinished && await->suspended_inside == 0;
    return profile_add(profile,
                       (struct profile_row){await->thread, await->site, STACK_WHOLE, await->route, 1, own_ns},
                       max_i64(await->start, profile->span.from));
}

struct await_sink await_collector_sink(struct await_collector *collector)
{
    return (struct await_sink){add_await, collector};
}

void await_collector_deinit(struct await_collector *collector)
{
    id_map_deinit(&collector->site_by_node);
}

static bool is_in(const struct evidence *evidence)
{
    return evidence->has_awaits;
}

static void describe(struct buffer *out, const struct profile *profile, const struct overview *overview)
{
    (void)overview;
    buffer_text(out, "time that async methods were suspended, counted at the innermost await");
    if (profile->unfinished_waits > 0)
        buffer_format(out, "; %s last%s to the end", grouped(profile->unfinished_waits).text,
                      profile->unfinished_waits == 1 ? "s" : "");
}

/* The pass's task tracker fills it. */
const struct metric awaits_metric = {
    .info = {.name = "awaits",
             .unit = UNIT_NANOSECONDS,
             .absence = "the trace has no events of awaits (record with `jitstack collect --profile async`)",
             .pprof_count = "awaits",
             .pprof_type = "delay",
             .counts_unfinished_waits = true,
             .is_of_awaits = true,
             .describe = describe},
    .is_in = is_in,
};

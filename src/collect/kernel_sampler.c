#include "collect/kernel_sampler.h"

#include "collect/aot_process.h"
#include "collect/freed_frames.h"
#include "collect/sampled_threads.h"
#include "event/clock.h"
#include "os/places.h"
#include "os/running.h"
#include "unwind/unwinder.h"

#include <limits.h>

enum {
    UNPUBLISHED_NS = 200000, /* a record that is this new may not be in its ring yet */
};

struct kernel_sampler {
    struct perf_events events;
    struct sampler_output output;
    struct live_stacks stacks;
    struct runtime_work work;
    struct sampled_threads threads;
    struct freed_frames freed;
    struct time_heap order;     /* of the rings */
    struct ring_front *fronts;  /* by ring */
    struct sampler_losses lost; /* in all */
    int64_t read_until;
    bool is_running;
};

struct ring_front {
    struct perf_record record;
    size_t size;
};

struct kernel_sampler *kernel_sampler_create(uint32_t pid, uint32_t own_pid, uint32_t rate,
                                             bool is_rate_fixed, struct event_queue *queue,
                                             const char **refusal)
{
    /* The other end of a port can be a router. */
    bool is_in_sight = pid != 0 && (is_windows_host() || running_has_runtime(pid) || aot_is_loaded(pid));
    *refusal = is_in_sight ? NULL : "the runtime's process is not in sight";
    struct kernel_sampler *sampler = is_in_sight ? calloc(1, sizeof *sampler) : NULL;
    if (!sampler)
        return NULL;
    uint32_t interval_ns = 1000000000 / rate;
    struct perf_request request = {pid, interval_ns, is_rate_fixed ? 0 : interval_ns * SPARSE_SAMPLE_COUNT,
                                   unwind_register_mask(UNWIND_X86_64), UNWIND_STACK_COPY_SIZE};
    *refusal = perf_events_open(&sampler->events, &request);
    sampler->output = (struct sampler_output){queue, own_pid, sampler->events.target_offset, {0}};
    sampler->stacks =
        (struct live_stacks){.events = &sampler->events, .code = {.output = &sampler->output, .pid = pid}};
    sampler->threads = (struct sampled_threads){.pid = pid,
                                                .interval_ns = request.interval_ns,
                                                .stacks = &sampler->stacks,
                                                .work = &sampler->work,
                                                .log.output = &sampler->output};
    sampler->fronts = allocate_zeroed(sampler->events.rings.count, sizeof *sampler->fronts);
    if (!*refusal && sampler->fronts &&
        live_stacks_start(&sampler->stacks, perf_events_now(&sampler->events)))
        return sampler;
    kernel_sampler_destroy(sampler);
    return NULL;
}

void kernel_sampler_destroy(struct kernel_sampler *sampler)
{
    if (!sampler)
        return;
    sampled_threads_deinit(&sampler->threads);
    freed_frames_deinit(&sampler->freed);
    runtime_work_deinit(&sampler->work);
    live_stacks_deinit(&sampler->stacks);
    perf_events_close(&sampler->events);
    buffer_deinit(&sampler->output.payload);
    time_heap_deinit(&sampler->order);
    free(sampler->fronts);
    free(sampler);
}

bool kernel_sampler_start(struct kernel_sampler *sampler)
{
    int64_t time = sampler->read_until = perf_events_now(&sampler->events);
    perf_events_enable(&sampler->events, true);
    sampler->is_running = true;
    sampler->threads.gauge.since = time;
    return sampled_threads_look(&sampler->threads, time) && live_stacks_read_mappings(&sampler->stacks, time);
}

int kernel_sampler_patience(const struct kernel_sampler *sampler)
{
    if (!sampler || !sampler->is_running)
        return INT_MAX;
    int64_t rested_ms = (perf_events_now(&sampler->events) - sampler->read_until) / NS_PER_MS;
    return (int)max_i64(0, sampler->events.rest_ms - rested_ms);
}

/* False if the ring has no record before that time. */
static bool read_front(struct kernel_sampler *sampler, size_t index, int64_t until)
{
    struct perf_ring *ring = &sampler->events.rings.items[index];
    struct ring_front *front = &sampler->fronts[index];
    struct perf_layout layout = {
        .sample_type = ring->sample_type, .sample_regs_user = ring->registers, .sample_id_all = true};
    for (struct bytes bytes; (bytes = perf_ring_peek(ring)).size > 0; ring->tail += bytes.size) {
        front->size = bytes.size;
        if (perf_record_parse(bytes, &layout, &front->record))
            return (int64_t)front->record.time < until;
    }
    return false;
}

static bool take_record(struct kernel_sampler *sampler, const struct perf_ring *ring,
                        const struct perf_record *record)
{
    if (record->kind == PERF_KIND_LOST) {
        sampler->lost.samples += ring->kind == RING_SAMPLES ? record->lost : 0;
        sampler->lost.switches += ring->kind == RING_SWITCHES ? record->lost : 0;
        return true;
    }
    if (record->pid != sampler->threads.pid) /* older kernels follow the processes that it starts too */
        return true;
    return record->kind == PERF_KIND_MMAP2 ? live_stacks_add_mapping(&sampler->stacks, record)
                                           : sampled_threads_take(&sampler->threads, record, ring);
}

static bool take_records(struct kernel_sampler *sampler, int64_t until)
{
    struct perf_ring *rings = sampler->events.rings.items;
    struct time_heap *order = &sampler->order;
    order->heap.count = 0;
    for (size_t i = 0; i < sampler->events.rings.count; i++) {
        perf_ring_refresh(&rings[i]);
        if (read_front(sampler, i, until) &&
            !time_heap_push(order, (int64_t)sampler->fronts[i].record.time, i))
            return false;
    }
    while (order->heap.count > 0) {
        size_t i = (size_t)order->heap.items[0].stream;
        if (!take_record(sampler, &rings[i], &sampler->fronts[i].record))
            return false;
        rings[i].tail += sampler->fronts[i].size;
        if (read_front(sampler, i, until)) {
            time_heap_replace_first(order, (int64_t)sampler->fronts[i].record.time, i);
        } else {
            time_heap_pop(order);
            perf_ring_refresh(&rings[i]);
        }
    }
    return true;
}

static bool note_losses(struct kernel_sampler *sampler, struct sampler_losses before, int64_t time)
{
    struct sampler_losses news = {sampler->lost.samples - before.samples,
                                  sampler->lost.switches - before.switches};
    if (news.samples == 0 && news.switches == 0)
        return true;
    encode_sampler_losses(news.samples, news.switches, &sampler->output.payload);
    return sampler_output_add(&sampler->output, &sampler_loss_type, time, NO_TID, (struct bytes){0}) &&
           (news.switches == 0 || (sampled_threads_look(&sampler->threads, time) &&
                                   live_stacks_read_mappings(&sampler->stacks, time)));
}

static bool read_until(struct kernel_sampler *sampler, int64_t time)
{
    struct sampler_losses before = sampler->lost;
    time = sampler->read_until = max_i64(time, sampler->read_until);
    return take_records(sampler, time) && note_losses(sampler, before, time) &&
           sampled_threads_end_round(&sampler->threads, time);
}

bool kernel_sampler_read(struct kernel_sampler *sampler)
{
    if (!sampler->is_running)
        return true;
    bool ok = read_until(sampler, perf_events_now(&sampler->events) - UNPUBLISHED_NS);
    if (storm_gauge_update(&sampler->threads.gauge, sampler->read_until))
        perf_events_make_sparse(&sampler->events, sampler->threads.gauge.is_storm);
    return ok;
}

bool kernel_sampler_stop(struct kernel_sampler *sampler, bool has_process_ended)
{
    if (!sampler->is_running)
        return true;
    int64_t time = perf_events_now(&sampler->events);
    perf_events_enable(&sampler->events, false);
    sampler->is_running = false;
    return read_until(sampler, time) && sampled_threads_end(&sampler->threads, time, has_process_ended);
}

int64_t kernel_sampler_time(const struct kernel_sampler *sampler)
{
    return sampler->read_until + sampler->output.clock_offset;
}

struct sampler_losses kernel_sampler_losses(const struct kernel_sampler *sampler)
{
    return sampler ? sampler->lost : (struct sampler_losses){0};
}

struct native_code *kernel_sampler_code(struct kernel_sampler *sampler)
{
    return &sampler->stacks.code;
}

bool kernel_sampler_lacks_stacks(const struct kernel_sampler *sampler)
{
    return sampler && sampler->is_running && sampled_threads_lack_stacks(&sampler->threads);
}

bool kernel_sampler_offer_stack(struct kernel_sampler *sampler, const struct event *sample)
{
    return !sampler->is_running ||
           ((sample->time < kernel_sampler_time(sampler) || kernel_sampler_read(sampler)) &&
            sampled_threads_offer_stack(&sampler->threads, sample));
}

bool kernel_sampler_note_unload(struct kernel_sampler *sampler, const struct clr_event *code, int64_t time)
{
    /* Any lent stack may have a frame in it, and so may one that is still in the rings. */
    if (time >= kernel_sampler_time(sampler) && !kernel_sampler_read(sampler))
        return false;
    lent_stacks_deinit(&sampler->threads.lent);
    if (code->subject == CLR_METHOD)
        return freed_frames_add(&sampler->freed, code, kernel_sampler_time(sampler));
    freed_frames_add_all(&sampler->freed, kernel_sampler_time(sampler));
    return true;
}

bool kernel_sampler_amend(struct kernel_sampler *sampler, struct event *event)
{
    if (!sampled_threads_is_death_event(&sampler->threads, event))
        return freed_frames_cut(&sampler->freed, event) &&
               runtime_work_label(&sampler->work, &sampler->stacks.code, event);
    event->type = NULL;
    return true;
}

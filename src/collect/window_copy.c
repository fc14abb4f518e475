#include "collect/window_copy.h"

#include "base/text.h"
#include "collect/lasting_names.h"
#include "collect/run_notes.h"
#include "decode/clock_events.h"
#include "decode/clr_costs.h"
#include "decode/clr_inlines.h"
#include "decode/kernel_sampler_events.h"
#include "decode/wait_events.h"
#include "nettrace/writer.h"
#include "rewrite/clr_encoding.h"

enum {
    MS_PER_SECOND = 1000,
    RUNDOWN_END_ID = 146,
    RUNDOWN_BEGIN_ID = 148,
    ASSEMBLY_UNLOAD_ID = 155,
    WAIT_DURATION_OFFSET = 3, /* in a ContentionStop event */
};

/* A load whose IL map is yet to come. */
struct held_load {
    uint64_t tid;
    uint32_t version;
    struct buffer payload;
};

struct opening {
    struct window_copy *copy;
    struct lasting_names names;
    size_t next_found;
    uint64_t last_number; /* of the events before the cut */
    VECTOR(struct held_load) held;
    bool has_code;
};

void window_copy_deinit(struct window_copy *copy)
{
    if (copy->writer)
        copy->writer->destroy(copy->writer);
    last_states_deinit(&copy->states);
    file_follower_deinit(&copy->follower);
    source_destroy(copy->file);
    buffer_deinit(&copy->payload);
    copy->writer = NULL;
    copy->file = NULL;
}

/* A header has the date in whole milliseconds, so a cut is at one of those. */
static int64_t milliseconds_until(const struct trace_clock *clock, int64_t time)
{
    return max_i64(0, (int64_t)(clock_seconds(clock, time) * MS_PER_SECOND));
}

static int64_t time_after(const struct trace_clock *clock, int64_t milliseconds)
{
    return clock_ticks_at(clock, (double)milliseconds / MS_PER_SECOND);
}

/* The first pass, which also finds where the copy starts. */
static bool find_lasting_names(struct opening *opening, struct window_cut cut, struct error *error)
{
    struct window_copy *copy = opening->copy;
    struct file_follower pass;
    enum read_status status = READ_FAILED;
    bool ok = file_follower_init(&pass, copy->file, (struct read_options){.skip_stacks = true}, error);
    if (ok)
        copy->header = pass.reader->header;
    struct trace_clock *clock = &copy->header.clock;
    opening->names.clock = clock;
    int64_t milliseconds = ok ? milliseconds_until(clock, cut.time) : 0;
    bool is_before = true;
    while (ok && (status = file_follower_next(&pass, error)) == READ_EVENT) {
        const struct event *event = &pass.reader->event;
        if (is_before && pass.reader->bytes_read < cut.offset)
            milliseconds = max_i64(milliseconds, milliseconds_until(clock, event->time) + 1);
        is_before = is_before && event->time < time_after(clock, milliseconds);
        opening->last_number += is_before;
        ok = is_before ? lasting_names_add(&opening->names, event, pass.number)
                       : lasting_names_add_later(&opening->names, event);
    }
    file_follower_deinit(&pass);
    clock->start_ticks = time_after(clock, milliseconds);
    clock->start_filetime += clock->start_filetime ? milliseconds * (FILETIME_PER_SECOND / MS_PER_SECOND) : 0;
    return ok && status != READ_FAILED && lasting_names_seal(&opening->names);
}

/* dotnet-trace takes a sample at time 0 for none, and would miss every wait that began before. */
static int64_t first_tick(const struct window_copy *copy)
{
    return copy->header.clock.start_ticks + 1;
}

bool window_admits(const struct trace_clock *clock, struct event *event)
{
    struct runtime_wait_event wait;
    if (event->time >= clock->start_ticks)
        return true;
    event->time = event->file_time = clock->start_ticks + 1;
    return names_tally_add(&(struct names_tally){0}, event) || is_linux_switch(event->type) ||
           decode_runtime_wait(event, &wait) || is_method_details(event->type) ||
           is_inline_chunk(event->type);
}

static bool write_event(struct window_copy *copy, const struct event *event)
{
    names_tally_add(&copy->names, event);
    copy->latest = max_i64(copy->latest, event->time);
    return copy->writer->write(copy->writer, event);
}

static bool restate(struct window_copy *copy, const struct event_type *type, struct bytes payload)
{
    struct event event = note_event(type, &copy->header, copy->header.clock.start_ticks, payload);
    return write_event(copy, &event);
}

static bool restate_record(struct window_copy *copy, enum record_subject subject, uint32_t version,
                           struct bytes payload)
{
    struct event_type type = clr_record_type(subject, FORM_END, version);
    return restate(copy, &type, payload);
}

/* In a rundown, a map comes before its method. */
static bool restate_il_map(struct opening *opening, const struct event *map)
{
    bool ok = restate_record(opening->copy, RECORD_IL_MAP, map->type->version, map->payload);
    for (size_t i = 0; map->type->provider == PROVIDER_CLR && i < opening->held.count; i++) {
        struct held_load load = opening->held.items[i];
        if (load.tid != map->tid)
            continue;
        opening->held.items[i] = opening->held.items[--opening->held.count];
        ok = ok && restate_record(opening->copy, RECORD_METHOD, load.version, buffer_bytes(&load.payload));
        buffer_deinit(&load.payload);
        break;
    }
    return ok;
}

static bool hold_load(struct opening *opening, const struct event *event)
{
    if (!vector_push(&opening->held, (struct held_load){event->tid, event->type->version, {0}}))
        return false;
    buffer_append(&vector_last(&opening->held)->payload, event->payload.data, event->payload.size);
    return !vector_last(&opening->held)->payload.failed;
}

/* Loads become the records of a rundown, since nothing was compiled or loaded at that instant. */
static bool restate_event(struct opening *opening, const struct event *event, bool awaits_il_map)
{
    struct window_copy *copy = opening->copy;
    struct clr_event code;
    if (is_il_map(event->type))
        return restate_il_map(opening, event);
    if (awaits_il_map)
        return hold_load(opening, event);
    if (!decode_clr_event(event, &code) || code.subject == CLR_ENTRY)
        return restate(copy, event->type, event->payload);
    opening->has_code = true;
    if (code.subject != CLR_ASSEMBLY)
        return restate_record(copy, code.subject == CLR_MODULE ? RECORD_MODULE : RECORD_METHOD,
                              event->type->version, event->payload);
    struct event_type type =
        clr_end_form_of(&(struct event_type){.id = ASSEMBLY_UNLOAD_ID, .version = event->type->version});
    return restate(copy, &type, event->payload);
}

static bool add_earlier_event(struct opening *opening, const struct event *event, uint64_t number)
{
    const struct lasting_event *next = opening->next_found < opening->names.found.count
                                           ? &opening->names.found.items[opening->next_found]
                                           : NULL;
    if (!next || next->number != number)
        return last_states_add(&opening->copy->states, event);
    opening->next_found++;
    return restate_event(opening, event, next->awaits_il_map);
}

/* Readers trust the names of precompiled code only after a whole rundown, and only if no event was lost. */
static bool end_opening(struct opening *opening)
{
    static const uint8_t runtime_instance[2];
    static const struct event_type gaps = {
        .provider = PROVIDER_JITSTACK, .id = JITSTACK_GAPS, .provider_name = "Jitstack", .name = "Gaps"};
    struct window_copy *copy = opening->copy;
    struct event_type mark = clr_record_type(RECORD_METHOD, FORM_END, 1);
    mark.id = opening->names.knows_all_code ? RUNDOWN_END_ID : RUNDOWN_BEGIN_ID;
    mark.opcode = 0;
    copy->losses_before = copy->follower.reader->health;
    bool ok = (!opening->has_code ||
               restate(copy, &mark, (struct bytes){runtime_instance, sizeof runtime_instance})) &&
              (!health_has_losses(&copy->losses_before) || restate(copy, &gaps, bytes_of(""))) &&
              last_states_write_opening(&copy->states, first_tick(copy), copy->writer) &&
              copy->writer->flush(copy->writer);
    copy->opening_size = copy->names.all_listed = copy->output->written;
    copy->names.size = max_u64(copy->names.size, copy->opening_size);
    return ok;
}

static bool write_opening(struct opening *opening, struct error *error)
{
    struct window_copy *copy = opening->copy;
    struct file_follower *follower = &copy->follower;
    if (!file_follower_init(follower, copy->file, (struct read_options){0}, error))
        return false;
    copy->writer = nettrace_writer_create(
        copy->output, &(struct recording_file){.source = copy->file, .header = copy->header}, error);
    copy->latest = first_tick(copy);
    while (copy->writer && follower->number < opening->last_number)
        if (file_follower_next(follower, error) != READ_EVENT ||
            !add_earlier_event(opening, &follower->reader->event, follower->number))
            return false;
    return copy->writer && end_opening(opening);
}

/* These two leave the payload empty unless the event tells of time before the copy's start. */
static void shorten_thread_times(struct window_copy *copy, const struct event *event)
{
    const struct trace_clock *clock = &copy->header.clock;
    struct clock_interval interval;
    struct cursor threads;
    if (!decode_clock_interval(event, clock, &interval, &threads) || interval.time.from >= clock->start_ticks)
        return;
    double share = (double)max_i64(0, interval.time.until - clock->start_ticks) /
                   (double)(interval.time.until - interval.time.from);
    interval.time.from = min_i64(clock->start_ticks, interval.time.until);
    encode_clock_interval(interval, clock, event->time, &copy->payload);
    for (struct thread_usage usage; decode_thread_usage(&threads, &usage);)
        encode_thread_usage((struct thread_usage){usage.tid, (uint64_t)(share * (double)usage.running_ns),
                                                  (uint64_t)(share * (double)usage.ready_ns)},
                            &copy->payload);
}

static void shorten_lock_wait(struct window_copy *copy, const struct event *event)
{
    const struct trace_clock *clock = &copy->header.clock;
    uint64_t told_ns;
    if (!is_runtime_event(event, CLR_CONTENTION_STOP) || !decode_clr_wait_ns(event, &told_ns))
        return;
    double passed_ns = (double)clock_nanoseconds(clock, event->time - clock->start_ticks);
    if ((double)told_ns <= passed_ns)
        return;
    buffer_append(&copy->payload, event->payload.data, event->payload.size);
    if (!copy->payload.failed)
        memcpy(copy->payload.data + WAIT_DURATION_OFFSET, &passed_ns, sizeof passed_ns);
}

static void pass_on_losses(struct window_copy *copy)
{
    const struct file_health *health = &copy->follower.reader->health;
    copy->writer->losses.events_lost = health->events_lost - copy->losses_before.events_lost;
    copy->writer->losses.rundown_events_lost =
        health->rundown_events_lost - copy->losses_before.rundown_events_lost;
}

bool window_copy_catch_up(struct window_copy *copy, struct error *error)
{
    enum read_status status;
    while ((status = file_follower_next(&copy->follower, error)) == READ_EVENT) {
        struct event event = copy->follower.reader->event;
        if (!window_admits(&copy->header.clock, &event))
            continue;
        event.time = max_i64(event.time, first_tick(copy));
        copy->payload.size = 0;
        shorten_thread_times(copy, &event);
        shorten_lock_wait(copy, &event);
        event.payload = copy->payload.size > 0 ? buffer_bytes(&copy->payload) : event.payload;
        pass_on_losses(copy);
        if (copy->payload.failed || !write_event(copy, &event) ||
            (copy->follows_threads && !last_states_add(&copy->states, &event)))
            return false;
    }
    pass_on_losses(copy);
    return status != READ_FAILED && copy->writer->flush(copy->writer);
}

bool window_copy_write(struct window_copy *copy, struct window_cut cut, struct error *error)
{
    struct opening opening = {.copy = copy};
    bool ok = find_lasting_names(&opening, cut, error) && write_opening(&opening, error);
    lasting_names_deinit(&opening.names);
    for (size_t i = 0; i < opening.held.count; i++)
        buffer_deinit(&opening.held.items[i].payload);
    vector_free(&opening.held);
    return ok && window_copy_catch_up(copy, error);
}

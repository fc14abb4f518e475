#include "evidence/same_events.h"

#include "base/escape.h"
#include "base/hash.h"
#include "decode/kernel_events.h"
#include "decode/kernel_io_events.h"
#include "decode/task_events.h"
#include "evidence/descriptions.h"
#include "schema/decoder.h"

enum {
    /* Two sessions' times for one event can differ by 20 ms: the thread can be preempted between the two,
     * and the system time advances only every 16 ms. */
    NEAR_TIMES_PER_SECOND = 50,
};

/* The latest event of one kind on one thread. */
struct latest_event {
    int64_t time;
    uint32_t file;
    uint32_t files_before[2]; /* of the two events before it, newest first, or NO_ID */
};

struct comparison {
    const struct recording *recording;
    struct event_decoder decoder;
    int64_t near_ticks;
    bool has_several_processes; /* whose threads can have the same ids */
    struct id_map index_by_key;
    VECTOR(struct latest_event) latest;
    struct error *error;
    uint32_t *copies; /* if set, receives the first two files with one event, and nothing is refused */
};

/* These providers write separate events for each session, so theirs are never duplicates. */
static bool is_about_session(enum provider provider)
{
    return provider == PROVIDER_CLR_RUNDOWN || provider == PROVIDER_EVENTPIPE ||
           provider == PROVIDER_JITSTACK || provider == PROVIDER_EVENT_TRACING ||
           provider == PROVIDER_IMAGE_ID || provider == PROVIDER_SYSTEM_INFO ||
           provider == PROVIDER_LOST_EVENTS || provider == PROVIDER_KERNEL_TRACE ||
           provider == PROVIDER_KERNEL_CONFIG;
}

static struct sample_tally events_of(const struct recording *recording, uint32_t index,
                                     enum provider provider)
{
    const struct recording_file *file = &recording->files.items[index];
    struct sample_tally events = file->by_provider[provider];
    if (provider == PROVIDER_SAMPLE_PROFILER && file->header.container != CONTAINER_ETL &&
        file->tally.count > 0) {
        tally_add(&events, recording_time(recording, index, file->tally.earliest));
        tally_add(&events, recording_time(recording, index, file->tally.latest));
    }
    return events;
}

static bool may_share_events(const struct comparison *comparison, uint32_t a, uint32_t b)
{
    const struct recording *recording = comparison->recording;
    uint32_t pids[] = {recording->files.items[a].header.pid, recording->files.items[b].header.pid};
    if (pids[0] != pids[1] && pids[0] != NO_PID && pids[1] != NO_PID)
        return false;
    bool are_copies = recording_files_share_start(&recording->files.items[a], &recording->files.items[b]);
    for (enum provider provider = 0; provider < PROVIDER_COUNT; provider++) {
        if (is_about_session(provider) || (provider == PROVIDER_KERNEL_STACK && !are_copies))
            continue;
        struct sample_tally first = events_of(recording, a, provider);
        struct sample_tally second = events_of(recording, b, provider);
        if (first.count > 0 && second.count > 0 &&
            max_i64(first.earliest, second.earliest) - min_i64(first.latest, second.latest) <=
                comparison->near_ticks)
            return true;
    }
    return false;
}

/* A trim keeps one from beyond its time, where the next trim has it too. */
static bool ends_await(const struct event *event)
{
    struct task_event decoded;
    return decode_task_event(event, &decoded) && decoded.step == AWAIT_ENDS;
}

/* A record that describes a process or the machine, or ends an await,
 * is counted only if it has a stack. */
bool event_is_counted(const struct event *event)
{
    return !is_about_session(event->type->provider) && !is_idle_sample(event) &&
           !is_stack_key_definition(event->type) && !is_ownerless_record(event->type) &&
           (event->stack.count > 0 || (description_of(event) == DESCRIBES_NOTHING && !ends_await(event)));
}

static uint64_t key_of(const struct decoded_event *decoded)
{
    const struct event *event = decoded->event;
    const struct event_type *type = event->type;
    uint64_t numbers[] = {type->provider, type->id, decoded->tid, decoded->tid == NO_TID ? decoded->pid : 0,
                          is_kernel_provider(type->provider) ? event->processor : 0};
    if (type->provider == PROVIDER_KERNEL_STACK) /* a copy can hold a cached stack written out */
        numbers[1] = 0;
    uint64_t key = XXH3_64bits(numbers, sizeof numbers);
    if (type->provider != PROVIDER_OTHER && type->provider != PROVIDER_UNIVERSAL_EVENTS)
        return key;
    /* An event that describes itself has no fixed id. */
    if (type->provider == PROVIDER_UNIVERSAL_EVENTS)
        key = decoded->tid;
    key = XXH3_64bits_withSeed(decoded->provider, strlen(decoded->provider), key);
    return XXH3_64bits_withSeed(decoded->name, strlen(decoded->name), key);
}

static bool had_begun(const struct recording *recording, uint32_t file, int64_t time)
{
    return recording_time(recording, file, recording->files.items[file].header.clock.start_ticks) <= time;
}

/* Whether the event repeats `earlier`, which is of the same kind and thread, close in time, and in another
 * file. */
static bool is_same_event(const struct recording *recording, const struct latest_event *earlier,
                          const struct event *event)
{
    bool is_stack = event->type->provider == PROVIDER_KERNEL_STACK; /* its owner can be any kind of event */
    /* Files with the same start time can still hold two sessions, if each was merged with the same third
     * file. Their events then alternate between the files. That proves nothing for kernel events: parts of
     * one trace share some, and each of those is read from either part. */
    bool files_alternate = !is_kernel_provider(event->type->provider) &&
                           earlier->files_before[0] == event->file &&
                           earlier->files_before[1] == earlier->file;
    if (recording_files_share_start(&recording->files.items[earlier->file],
                                    &recording->files.items[event->file]))
        return earlier->time == event->time || files_alternate;
    /* A recorder can write a marker of its own to each of its sessions. */
    if (event->type->provider == PROVIDER_OTHER && event->stack.count == 0 && !files_alternate)
        return false;
    /* A session that continues in a new file starts it after the old file's events, so only files that
     * were both open at the time can hold the same event. */
    return !is_stack && had_begun(recording, event->file, earlier->time) &&
           had_begun(recording, earlier->file, earlier->time);
}

static bool refuse(const struct comparison *comparison, const struct latest_event *earlier,
                   const struct decoded_event *decoded)
{
    const struct recording *recording = comparison->recording;
    const struct event *event = decoded->event;
    bool is_copy = earlier->time == event->time;
    return error_set(
        comparison->error, ERROR_UNRELATED_FILES,
        "cannot combine %s and %s: %s, so events would count twice (the first is %s:%s at %.3f s); give only "
        "one of them, or cut the shared events out of one with `jitstack trim`",
        printable(recording->files.items[min_u64(earlier->file, event->file)].name).text,
        printable(recording->files.items[max_u64(earlier->file, event->file)].name).text,
        is_copy ? "they hold the same events, as a trace and its repaired, trimmed or merged copy do"
                : "they are of two sessions that recorded the same thread at the same time",
        printable(decoded->provider).text, printable(decoded->name).text,
        clock_seconds(&recording->clock, earlier->time));
}

static bool compare_event(void *context, const struct event *event)
{
    struct comparison *comparison = context;
    struct decoded_event decoded;
    if (!event_decoder_notice(&comparison->decoder, event))
        return false;
    if (!event_is_counted(event))
        return true;
    if (!event_decoder_decode(&comparison->decoder, event, &decoded))
        return false;
    uint64_t key = key_of(&decoded) ^ (comparison->has_several_processes ? event->pid : 0);
    uint32_t index = id_map_get(&comparison->index_by_key, key);
    if (index == NO_ID)
        return id_map_put(&comparison->index_by_key, key, (uint32_t)comparison->latest.count) &&
               vector_push(&comparison->latest,
                           (struct latest_event){event->time, event->file, {NO_ID, NO_ID}});
    struct latest_event *earlier = &comparison->latest.items[index];
    if (earlier->file != event->file && event->time - earlier->time <= comparison->near_ticks &&
        is_same_event(comparison->recording, earlier, event)) {
        if (!comparison->copies)
            return refuse(comparison, earlier, &decoded);
        if (earlier->time == event->time) {
            comparison->copies[0] = (uint32_t)min_u64(earlier->file, event->file);
            comparison->copies[1] = (uint32_t)max_u64(earlier->file, event->file);
            return false;
        }
    }
    *earlier = (struct latest_event){event->time, event->file, {earlier->file, earlier->files_before[0]}};
    return true;
}

static bool compare_files(struct comparison *comparison, struct recording *recording)
{
    bool ok = event_decoder_init(&comparison->decoder, comparison->error) &&
              recording_read(recording, (struct read_options){.in_time_order = true}, compare_event,
                             comparison, comparison->error);
    event_decoder_deinit(&comparison->decoder);
    id_map_deinit(&comparison->index_by_key);
    vector_free(&comparison->latest);
    return ok;
}

bool check_no_event_twice(struct recording *recording, struct error *error)
{
    struct comparison comparison = {.recording = recording,
                                    .near_ticks = recording->clock.frequency / NEAR_TIMES_PER_SECOND,
                                    .has_several_processes = recording_is_of_several_processes(recording),
                                    .error = error};
    bool is_possible = false;
    for (uint32_t b = 1; b < recording->files.count; b++)
        for (uint32_t a = 0; a < b && !is_possible; a++)
            is_possible = may_share_events(&comparison, a, b);
    if (!is_possible)
        return true;
    return compare_files(&comparison, recording);
}

bool find_copied_event(struct recording *recording, uint32_t pair[2], struct error *error)
{
    pair[0] = pair[1] = NO_ID;
    struct comparison comparison = {.recording = recording, .error = error, .copies = pair};
    return compare_files(&comparison, recording) || pair[0] != NO_ID;
}

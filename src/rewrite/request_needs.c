#include "rewrite/request_needs.h"

#include "decode/request_events.h"
#include "event/activity.h"

/* An event that is needed unless a later one with its key comes before the selected time. */
struct held_event {
    uint64_t key;
    uint64_t number;
};

struct held_events {
    struct id_map places;
    VECTOR(struct held_event) events;
};

struct search {
    struct needed_events *needed;
    const struct need_filter *filter;
    uint64_t number;
    struct held_events starts;   /* by activity */
    struct held_events settings; /* by thread */
};

/* Gives its number, or 0 if none is held. `failed` is set when out of memory. */
static uint64_t release(struct held_events *held, uint64_t key, bool *failed)
{
    uint32_t place = id_map_get(&held->places, key);
    if (place == NO_ID)
        return 0;
    uint64_t number = held->events.items[place].number;
    held->events.items[place] = held->events.items[--held->events.count];
    *failed |= !id_map_put(&held->places, held->events.items[place].key, place);
    id_map_remove(&held->places, key);
    return number;
}

static bool hold(struct held_events *held, uint64_t key, uint64_t number)
{
    bool failed = false;
    release(held, key, &failed);
    return !failed && id_map_put(&held->places, key, (uint32_t)held->events.count) &&
           vector_push(&held->events, (struct held_event){key, number});
}

static bool add_event(void *context, const struct event *event)
{
    struct search *search = context;
    search->number++;
    struct request_event decoded;
    struct event_match match;
    if (!decode_request_event(event, &decoded))
        return true;
    if (!search->filter->match(search->filter->context, event, &match))
        return false;
    struct time_span span = search->filter->span;
    bool is_wanted = match.is_of_owner && match.is_of_provider;
    struct guid activity = event_activity(event);
    uint64_t key = activity_key(&activity, event->pid);
    bool failed = false;
    if (decoded.step == REQUEST_STARTS && is_wanted && key != 0 && event->time < span.until)
        return hold(&search->starts, key, search->number);
    if (decoded.step == REQUEST_STOPS) {
        uint64_t start = release(&search->starts, key, &failed);
        if (start != 0 && event->time >= span.from) {
            needed_events_mark(search->needed, start, NEED_EVENT);
            needed_events_mark(search->needed, search->number, NEED_EVENT);
        }
    } else if (decoded.step == ACTIVITY_IS_SET && is_wanted && event->time < span.from) {
        uint64_t thread = event->tid ^ id_pair(event->pid, 0);
        if (!is_no_activity(&decoded.activity))
            return hold(&search->settings, thread, search->number);
        release(&search->settings, thread, &failed);
    }
    return !failed;
}

static void keep_and_free(struct held_events *held, struct needed_events *needed)
{
    for (size_t i = 0; i < held->events.count; i++)
        needed_events_mark(needed, held->events.items[i].number, NEED_EVENT);
    id_map_deinit(&held->places);
    vector_free(&held->events);
}

bool request_needs_find(struct needed_events *needed, struct recording *recording,
                        const struct need_filter *filter, struct error *error)
{
    struct search search = {.needed = needed, .filter = filter};
    bool ok =
        recording_read(recording, (struct read_options){.in_time_order = true}, add_event, &search, error);
    keep_and_free(&search.starts, needed);
    keep_and_free(&search.settings, needed);
    return ok && !needed->needs.failed;
}

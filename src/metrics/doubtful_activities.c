#include "metrics/doubtful_activities.h"

#include "base/hash.h"
#include "decode/request_events.h"
#include "event/activity.h"
#include "event/origin.h"

/* A thread's latest. */
struct setting {
    uint64_t key;
    uint64_t events_lost; /* before it */
    uint32_t file;
    struct guid activity;
};

struct search {
    struct doubtful_activities *doubtful;
    const struct recording *recording;
    struct id_map by_thread;
    VECTOR(struct setting) settings;
};

static uint64_t key_of(const struct event *event, int64_t time)
{
    uint64_t parts[] = {id_pair(event->file, event->pid), event->tid, (uint64_t)time};
    return XXH3_64bits(parts, sizeof parts);
}

static bool doubt(struct search *search, const struct setting *setting)
{
    return is_no_activity(&setting->activity) || id_map_put(&search->doubtful->settings, setting->key, 0);
}

static bool visit(void *context, const struct event *event)
{
    struct search *search = context;
    struct request_event decoded;
    if (!decode_request_event(event, &decoded) || decoded.step != ACTIVITY_IS_SET ||
        !recording_file_has_gaps(&search->recording->files.items[event->file]))
        return true;
    struct setting next = {key_of(event, event->time), event->origin ? event->origin->events_lost : 0,
                           event->file, decoded.activity};
    uint32_t index = id_map_get(&search->by_thread, key_of(event, 0));
    if (index == NO_ID)
        return id_map_put(&search->by_thread, key_of(event, 0), (uint32_t)search->settings.count) &&
               vector_push(&search->settings, next);
    struct setting last = search->settings.items[index];
    search->settings.items[index] = next;
    struct guid left = event_activity(event);
    /* With a loss in between, the thread may have left the activity and come back. */
    return (last.events_lost == next.events_lost && memcmp(&left, &last.activity, sizeof left) == 0) ||
           doubt(search, &last);
}

static bool is_after_all_losses(const struct setting *setting, const struct recording_file *file)
{
    return is_eventpipe(file->header.container) && !file->inherits_gaps && file->health.damaged_places == 0 &&
           setting->events_lost == file->health.events_lost;
}

bool doubtful_activities_find(struct doubtful_activities *doubtful, struct recording *recording,
                              struct error *error)
{
    bool has_gaps = false;
    for (size_t i = 0; i < recording->files.count; i++)
        has_gaps |= recording_file_has_gaps(&recording->files.items[i]);
    struct search search = {.doubtful = doubtful, .recording = recording};
    bool ok = !has_gaps ||
              recording_read(recording, (struct read_options){.skip_stacks = true}, visit, &search, error);
    for (const struct setting *last = search.settings.items; ok && last < vector_end(&search.settings);
         last++)
        ok = is_after_all_losses(last, &recording->files.items[last->file]) || doubt(&search, last);
    id_map_deinit(&search.by_thread);
    vector_free(&search.settings);
    return ok;
}

void doubtful_activities_deinit(struct doubtful_activities *doubtful)
{
    id_map_deinit(&doubtful->settings);
}

bool is_doubtful_activity(const struct doubtful_activities *doubtful, const struct event *event)
{
    return doubtful->settings.count > 0 &&
           id_map_get(&doubtful->settings, key_of(event, event->time)) != NO_ID;
}

#include "export/chromium_events.h"

#include "export/labels.h"

#include <inttypes.h>

void chromium_events_deinit(struct chromium_events *events)
{
    id_map_deinit(&events->pids);
    id_map_deinit(&events->tids);
    id_map_deinit(&events->named_threads);
    buffer_deinit(&events->place);
}

void chromium_events_begin_metadata(struct chromium_events *events, const char *kind, const char *argument)
{
    json_key(&events->json, NULL);
    buffer_format(events->json.out, "{\"ph\":\"M\",%s,\"name\":\"%s\",\"args\":{\"%s\":\"",
                  buffer_string(&events->place), kind, argument);
}

bool chromium_events_enter_thread(struct chromium_events *events, uint32_t id)
{
    struct buffer *out = events->json.out;
    const struct stack_table *stacks = events->subject.profile->stacks;
    const struct stack_thread *thread = &stacks->threads.items[id];
    uint32_t pid = claim_viewer_id(&events->pids, timeline_process(stacks->timeline, thread->process)->pid,
                                   thread->process);
    uint32_t tid = claim_viewer_id(&events->tids, thread->tid, id);
    events->place.size = 0;
    buffer_format(&events->place, "\"pid\":%" PRIu32 ",\"tid\":%" PRIu32, pid, tid);
    if (pid == NO_ID || tid == NO_ID || events->place.failed)
        return false;
    if (id_map_get(&events->named_threads, id) != NO_ID)
        return true;
    chromium_events_begin_metadata(events, "process_name", "name");
    write_process_label(out, ESCAPE_JSON, stacks->timeline, thread->process);
    buffer_text(out, "\"}}");
    chromium_events_begin_metadata(events, "thread_name", "name");
    write_named_thread_label(out, ESCAPE_JSON, stacks->timeline, thread->process, thread->tid);
    buffer_text(out, "\"}}");
    return id_map_put(&events->named_threads, id, 0);
}

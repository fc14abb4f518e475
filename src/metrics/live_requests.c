#include "metrics/live_requests.h"

#include "event/activity.h"

enum {
    LONGEST_METHOD = 32, /* in bytes of UTF-16, like the next */
    LONGEST_PATH = 1024,
};

bool live_requests_init(struct live_requests *live, struct error *error)
{
    return text_converter_init(&live->converter, error);
}

void live_requests_deinit(struct live_requests *live)
{
    for (size_t i = 0; i < live->requests.count; i++)
        free(live->requests.items[i].text);
    vector_free(&live->requests);
    id_map_deinit(&live->place_by_serial);
    id_map_deinit(&live->serial_by_activity);
    text_converter_deinit(&live->converter);
    buffer_deinit(&live->text);
    buffer_deinit(&live->route);
}

/* What a client sends that escapes its whole URL. */
static bool is_escaped_question_mark(struct bytes text, size_t at)
{
    struct bytes rest = {text.data + at, text.size - at};
    return utf16_starts_with(rest, "%3F") || utf16_starts_with(rest, "%3f");
}

/* A query string, a fragment and a path's parameters can hold secrets, so nothing ever sees them. */
static struct bytes public_part(struct bytes text, size_t longest)
{
    size_t size = 0;
    for (; size + 1 < text.size && size < longest; size += 2) {
        uint16_t unit = load_u16(text.data + size);
        if (unit == '?' || unit == '#' || unit == ';' || is_escaped_question_mark(text, size))
            break;
    }
    return (struct bytes){text.data, size};
}

/* Whether the text has the pattern in it, in any case. A '*' stands for any characters. */
static bool has_pattern(const char *text, const char *pattern)
{
    while (*(pattern += strspn(pattern, "*"))) {
        size_t size = strcspn(pattern, "*");
        size_t same = 0;
        while (same < size && fold_case(text[same]) == fold_case(pattern[same]))
            same++;
        if (same < size && !*text)
            return false;
        text += same < size ? 1 : size;
        pattern += same < size ? 0 : size;
    }
    return true;
}

static bool is_chosen(const struct request_choice *choice, const char *text, const char *route)
{
    for (size_t i = 0; i < choice->text_count; i++)
        if (has_pattern(text, choice->texts[i]) || has_pattern(route, choice->texts[i]))
            return true;
    return choice->text_count == 0;
}

static bool describe(struct live_requests *live, const struct request_event *start,
                     struct live_request *request)
{
    live->text.size = live->route.size = 0;
    text_to_utf8(&live->converter, ENCODING_UTF16, public_part(start->method, LONGEST_METHOD), &live->text);
    buffer_text(&live->text, " ");
    text_to_utf8(&live->converter, ENCODING_UTF16, public_part(start->path, LONGEST_PATH), &live->text);
    const char *text = buffer_string(&live->text);
    write_without_ids(&live->route, text);
    const char *route = buffer_string(&live->route);
    if (live->text.failed || live->route.failed)
        return false;
    if (request->start >= live->span.until || !is_chosen(live->choice, text, route))
        return true;
    request->route = route_tree_add(&live->table->tree, route);
    return request->route != NO_ID && (request->text = strdup(text)) != NULL;
}

static void count_request(struct request_table *table, const struct live_request *request)
{
    table->tree.routes.items[request->route].count++;
    table->count++;
    table->untied_count += !request->is_tied;
}

uint32_t live_requests_start(struct live_requests *live, const struct event *event,
                             const struct request_event *start, bool is_tied)
{
    struct guid activity = event_activity(event);
    live->last_serial = live->last_serial % (NO_ID - 1) + 1;
    struct live_request request = {.serial = live->last_serial,
                                   .pid = event->pid,
                                   .is_tied = is_tied,
                                   .activity = activity_key(&activity, event->pid),
                                   .start = event->time};
    if (!describe(live, start, &request))
        return NO_REQUEST;
    /* Nothing would tell which stop is its own. */
    if (!is_tied && request.activity == 0) {
        if (request.route != NO_ROUTE && span_contains(live->span, request.start))
            count_request(live->table, &request);
        free(request.text);
        return request.serial;
    }
    if (!vector_push(&live->requests, request)) {
        free(request.text);
        return NO_REQUEST;
    }
    bool ok =
        id_map_put(&live->place_by_serial, request.serial, (uint32_t)live->requests.count - 1) &&
        (request.activity == 0 || id_map_put(&live->serial_by_activity, request.activity, request.serial));
    return ok ? request.serial : NO_REQUEST;
}

bool live_requests_stop(struct live_requests *live, uint32_t serial, int64_t time)
{
    uint32_t place = id_map_get(&live->place_by_serial, serial);
    if (place == NO_ID)
        return true;
    struct live_request request = live->requests.items[place];
    free(request.text);
    live->requests.items[place] = live->requests.items[--live->requests.count];
    if (!id_map_put(&live->place_by_serial, live->requests.items[place].serial, place))
        return false;
    id_map_remove(&live->place_by_serial, serial);
    id_map_remove(&live->serial_by_activity, request.activity);
    if (request.route == NO_ROUTE || time < live->span.from)
        return true;
    count_request(live->table, &request);
    return request_table_add_length(
        live->table, request.route,
        clock_nanoseconds(&live->source->recording->clock, max_i64(time - request.start, 0)));
}

bool live_requests_finish(struct live_requests *live)
{
    const struct recording *recording = live->source->recording;
    struct timeline *timeline = live->source->timeline;
    for (struct live_request *request = live->requests.items; request < vector_end(&live->requests);
         request++) {
        uint32_t process = process_table_find(&timeline->processes, request->pid, request->start);
        int64_t end =
            min_i64(recording_end(recording),
                    process == NO_ID ? INT64_MAX : process_end_time(timeline_process(timeline, process)));
        if (request->route == NO_ROUTE || end < live->span.from)
            continue;
        uint64_t ns = clock_nanoseconds(&recording->clock, max_i64(end - request->start, 0));
        if (!vector_push(&live->table->unfinished,
                         (struct unfinished_request){clock_seconds(&recording->clock, request->start), ns,
                                                     request->serial, request->pid, request->text}))
            return false;
        request->text = NULL;
        count_request(live->table, request);
        live->table->tree.routes.items[request->route].unfinished++;
    }
    return true;
}

const struct live_request *live_requests_find(const struct live_requests *live, uint32_t serial)
{
    uint32_t place = id_map_get(&live->place_by_serial, serial);
    return place == NO_ID ? NULL : &live->requests.items[place];
}

uint32_t live_requests_with_activity(const struct live_requests *live, uint64_t key)
{
    uint32_t serial = id_map_get(&live->serial_by_activity, key);
    return serial == NO_ID ? NO_REQUEST : serial;
}

uint32_t live_requests_around(const struct live_requests *live, const struct guid *activity, uint32_t pid)
{
    struct activity_path path = activity_path_of(activity, pid);
    uint32_t serial =
        path.count == 0 ? live_requests_with_activity(live, activity_key(activity, pid)) : NO_REQUEST;
    for (size_t count = path.count; count > 0 && serial == NO_REQUEST; count--)
        serial = live_requests_with_activity(live, activity_path_key(&path, count, pid));
    return serial;
}

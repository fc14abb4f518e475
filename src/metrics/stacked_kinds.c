#include "metrics/stacked_kinds.h"

#include "schema/names.h"

enum {
    MAX_KINDS = 16384 /* every event of a file could be of a new kind */
};

static bool count_event(void *self, struct event_tag tag, const struct stacked_event *event)
{
    struct kind_counter *counter = self;
    struct timeline *timeline = counter->source->timeline;
    if (!span_contains(counter->filter->span, event->time) ||
        !filter_takes_thread_at(counter->filter, timeline, event->pid, event->tid, event->time))
        return true;
    if (counter->filter->process_count > 0) {
        uint32_t process = process_table_get(&timeline->processes, event->pid, event->time);
        if (process == NO_ID || !filter_takes_process(counter->filter, timeline, process))
            return process != NO_ID;
    }
    if (tag.id == NO_ID)
        counter->profile->of_unlisted_kinds++;
    else
        counter->profile->stacked_kinds.items[tag.id].count++;
    return true;
}

bool kind_counter_init(struct kind_counter *counter, struct profile *profile,
                       const struct stack_source *source, const struct filter *filter, struct error *error)
{
    *counter = (struct kind_counter){.profile = profile, .source = source, .filter = filter};
    return event_decoder_init(&counter->decoder, error);
}

void kind_counter_deinit(struct kind_counter *counter)
{
    event_decoder_deinit(&counter->decoder);
    intern_deinit(&counter->keys);
    buffer_deinit(&counter->key);
}

static void append_name(struct buffer *key, struct bytes name)
{
    buffer_append(key, name.data, (size_t)min_u64(name.size, LAYOUT_MAX_NAME));
    buffer_fill(key, 0, 1);
}

static bool add_kind(struct kind_counter *counter, const struct event *event)
{
    struct intern *texts = &counter->profile->stacks->texts;
    struct decoded_event decoded;
    if (!event_decoder_decode(&counter->decoder, event, &decoded))
        return false;
    struct stacked_kind kind = {.id = event->type->id};
    kind.provider = intern_add(texts, decoded.provider, strlen(decoded.provider));
    kind.name = intern_add(texts, decoded.name, strlen(decoded.name));
    return kind.provider != NO_ID && kind.name != NO_ID &&
           vector_push(&counter->profile->stacked_kinds, kind);
}

/* The versions of an event are one kind. `kind` receives NO_ID if there are too many. */
static bool find_kind(struct kind_counter *counter, const struct event *event, uint32_t *kind)
{
    const struct event_type *type = event->type;
    struct buffer *key = &counter->key;
    struct bytes own_name = own_event_name(type);
    uint32_t numbers[] = {type->provider, type->id, own_name.size ? type->opcode : 0};
    key->size = 0;
    buffer_append(key, numbers, sizeof numbers);
    if (type->provider == PROVIDER_OTHER) {
        buffer_append(key, &type->guid, sizeof type->guid);
        append_name(key, bytes_of(type->provider_name ? type->provider_name : ""));
    }
    append_name(key, own_name);
    if (key->failed)
        return false;
    *kind = intern_find(&counter->keys, key->data, key->size);
    if (*kind != NO_ID || counter->keys.entries.count == MAX_KINDS)
        return true;
    *kind = intern_add(&counter->keys, key->data, key->size);
    return *kind != NO_ID && add_kind(counter, event);
}

static bool see(void *self, const struct event *event, struct event_tag *tag)
{
    struct kind_counter *counter = self;
    tag->is_wanted = event->stack.count > 0 || stack_comes_apart(counter->source, event);
    return !tag->is_wanted ||
           (event_decoder_notice(&counter->decoder, event) && find_kind(counter, event, &tag->id));
}

static int compare_kinds(const void *left, const void *right)
{
    const struct stacked_kind *a = left;
    const struct stacked_kind *b = right;
    return a->count != b->count         ? COMPARE(b->count, a->count)
           : a->provider != b->provider ? COMPARE(a->provider, b->provider)
           : a->id != b->id             ? COMPARE(a->id, b->id)
                                        : COMPARE(a->name, b->name);
}

static bool finish(void *self)
{
    struct profile *profile = ((struct kind_counter *)self)->profile;
    vector_sort(&profile->stacked_kinds, compare_kinds);
    while (profile->stacked_kinds.count > 0 && vector_last(&profile->stacked_kinds)->count == 0)
        profile->stacked_kinds.count--;
    return true;
}

struct stack_consumer kind_consumer(struct kind_counter *counter)
{
    return (struct stack_consumer){
        .needs = NEEDS_ALL_EVENTS, .see = see, .take = count_event, .finish = finish, .self = counter};
}

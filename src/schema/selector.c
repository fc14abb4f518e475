#include "schema/selector.h"

#include "base/escape.h"
#include "base/text.h"
#include "schema/guid.h"
#include "schema/names.h"

_Static_assert(PROVIDER_COUNT <= 32, "a selector has one bit for each provider");

static const struct {
    const char *alias;
    const char *name;
} aliases[] = {
    {"kernel", KERNEL_PROVIDER_NAME},
    {"clr", "Microsoft-Windows-DotNETRuntime"},
    {"rundown", "Microsoft-Windows-DotNETRuntimeRundown"},
    {"clrprivate", "Microsoft-Windows-DotNETRuntimePrivate"},
    {"perf", "Linux.Perf"},
    {"sampler", "Microsoft-DotNETCore-SampleProfiler"},
    {"tpl", "System.Threading.Tasks.TplEventSource"},
};

static const struct guid no_guid = {{0}};

static bool same_name(struct bytes a, struct bytes b)
{
    if (a.size != b.size || a.size == 0)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (fold_case(a.data[i]) != fold_case(b.data[i]))
            return false;
    return true;
}

static void set_provider(struct selector *selector, struct bytes text)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_equal_folded(text, aliases[i].alias))
            text = bytes_of(aliases[i].name);
    if (!guid_parse(text, &selector->guid)) {
        selector->provider_name = text;
        selector->guid = provider_guid_of(text);
    }
    selector->announced_guid = selector->guid;
    for (enum provider provider = 0; provider < PROVIDER_COUNT; provider++) {
        if (provider == PROVIDER_OTHER)
            continue;
        struct event_type type = {.provider = provider, .guid = *provider_guid(provider)};
        if (text_equal_folded(text, provider_name(provider)) || same_name(text, provider_name_of(&type)) ||
            (guid_equal(&selector->guid, &type.guid) && !guid_equal(&type.guid, &no_guid)))
            selector->providers |= 1U << provider;
    }
}

static bool refuse(struct bytes text, const char *cause, struct error *error)
{
    struct printable copy = {{0}};
    if (text.size > 0)
        memcpy(copy.text, text.data, (size_t)min_u64(text.size, sizeof copy.text - 1));
    return error_set(error, ERROR_BAD_ARGUMENT, "\"%s\" is not of the form PROVIDER[:ID|NAME]: %s",
                     printable(copy.text).text, cause);
}

bool selector_parse(struct selector *selector, struct bytes text, struct error *error)
{
    *selector = (struct selector){0};
    const uint8_t *colon = text.size ? memchr(text.data, ':', text.size) : NULL;
    struct bytes provider = {text.data, colon ? (size_t)(colon - text.data) : text.size};
    if (provider.size == 0)
        return refuse(text, "it names no provider", error);
    set_provider(selector, provider);
    if (!colon)
        return true;

    struct bytes event = {colon + 1, text.size - provider.size - 1};
    uint64_t id = 0;
    size_t digits = 0;
    for (; digits < event.size && event.data[digits] >= '0' && event.data[digits] <= '9'; digits++)
        id = min_u64(id * 10 + (uint8_t)(event.data[digits] - '0'), (uint64_t)UINT32_MAX + 1);
    selector->has_id = digits == event.size;
    selector->id = (uint32_t)id;
    if (!selector->has_id)
        selector->event_name = event;
    else if (digits == 0 || id > UINT32_MAX)
        return refuse(text, digits ? "the id is too large" : "nothing follows the colon", error);
    return true;
}

static bool matches_provider(struct selector *selector, const struct event *event)
{
    const struct event_type *type = event->type;
    if (type->provider != PROVIDER_OTHER)
        return selector->providers >> type->provider & 1;
    if (same_name(selector->provider_name, provider_name_in_manifest(event)))
        selector->announced_guid = type->guid;
    if (same_name(selector->provider_name, provider_name_of(type)))
        return true;
    if (type->provider_name && guid_equal(&type->guid, &no_guid)) {
        if (selector->provider_name.size > 0)
            return false;
        struct guid derived = provider_guid_of(bytes_of(type->provider_name));
        return guid_equal(&derived, &selector->guid);
    }
    return guid_equal(&type->guid, &selector->guid) || guid_equal(&type->guid, &selector->announced_guid);
}

static void skip_slashes(struct cursor *in)
{
    while (cursor_left(in) > 0 && *in->at == '/')
        cursor_skip(in, 1);
}

static bool take_name_part(struct cursor *wanted, struct bytes part)
{
    for (size_t i = 0; i < part.size; i++) {
        skip_slashes(wanted);
        if (part.data[i] != '/' && fold_case(cursor_u8(wanted)) != fold_case(part.data[i]))
            return false;
    }
    return cursor_ok(wanted);
}

static bool matches_name(struct bytes text, const struct event_type *type)
{
    /* A self-describing event also answers to the name that its author gave it, which has no opcode. */
    struct event_name name = event_name_of(type);
    struct cursor wanted = cursor_over(text);
    if (take_name_part(&wanted, name.stem) && take_name_part(&wanted, bytes_of(name.ending)) &&
        cursor_left(&wanted) == 0)
        return true;
    const char *alias = event_alias_of(type);
    wanted = cursor_over(text);
    if (alias && take_name_part(&wanted, bytes_of(alias)) && cursor_left(&wanted) == 0)
        return true;
    return same_name(text, own_event_name(type));
}

bool selector_matches(struct selector *selector, const struct event *event)
{
    return matches_provider(selector, event) && (!selector->has_id || selector->id == event->type->id) &&
           (selector->event_name.size == 0 || matches_name(selector->event_name, event->type));
}

void selector_list_deinit(struct selector_list *list)
{
    vector_free(&list->selectors);
}

bool selector_list_parse(struct selector_list *list, const char *const *texts, size_t count,
                         struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct selector selector;
        if (!selector_parse(&selector, bytes_of(texts[i]), error))
            return false;
        selector.text = texts[i];
        if (!vector_push(&list->selectors, selector))
            return false;
    }
    return true;
}

bool selector_list_matches(struct selector_list *list, const struct event *event)
{
    bool matches = list->selectors.count == 0;
    for (size_t i = 0; i < list->selectors.count; i++)
        if (selector_matches(&list->selectors.items[i], event))
            matches = list->selectors.items[i].has_matched = true;
    return matches;
}

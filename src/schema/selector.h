/* Chooses events by PROVIDER[:ID|NAME].
 *
 * PROVIDER is a name, a GUID or an alias. An ETL file knows most providers only by GUID, so a name also
 * stands for the GUID derived from it, and for that of an EventSource manifest that gives the name. Names
 * ignore case. Event names also ignore slashes, so "MethodLoadVerbose" is "Method/LoadVerbose". */
#ifndef JITSTACK_SCHEMA_SELECTOR_H
#define JITSTACK_SCHEMA_SELECTOR_H

#include "base/error.h"
#include "base/vector.h"
#include "event/event.h"

struct selector {
    uint32_t providers;         /* a bit for each `enum provider` that it names */
    struct bytes provider_name; /* empty if a GUID was given */
    struct guid guid;
    struct guid announced_guid; /* by a manifest; until then equal to `guid` */
    struct bytes event_name;    /* empty if none was given */
    bool has_id;
    uint32_t id;

    /* In a list: */
    const char *text;
    bool has_matched;
};

/* `text` must outlive the selector. Fails with ERROR_BAD_ARGUMENT. */
bool selector_parse(struct selector *selector, struct bytes text, struct error *error);

/* Allocates nothing. Show it every event of a pass, so that it sees the manifests. */
bool selector_matches(struct selector *selector, const struct event *event);

/* A zeroed list is empty. */
struct selector_list {
    VECTOR(struct selector) selectors;
};

void selector_list_deinit(struct selector_list *list);
bool selector_list_parse(struct selector_list *list, const char *const *texts, size_t count,
                         struct error *error);

/* Whether any selector matches. An empty list matches everything. */
bool selector_list_matches(struct selector_list *list, const struct event *event);

#endif

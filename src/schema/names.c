#include "schema/names.h"

#include "base/text.h"
#include "schema/known.h"
#include "schema/nettrace_fields.h"
#include "schema/tracelogging.h"

#include <stdio.h>

#define MERGE_PROVIDER_NAME "KernelTraceControl"
#define TASKS_PROVIDER_NAME "System.Threading.Tasks.TplEventSource"

enum {
    OPCODE_START = 1,
    OPCODE_STOP = 2,
    MANIFEST_HEADER_SIZE = 8,
};

/* Common in traces of .NET programs, and with GUIDs that do not follow from their names. */
static const struct {
    const char *name;
    struct guid guid;
} well_known[] = {
    {MERGE_PROVIDER_NAME, MERGED_METADATA_GUID},
    {"Microsoft-Windows-Kernel-Process", GUID(0x22fb2cd6, 0x0e7b, 0x422b, 0xa0c7, 0x2fad1fd0e716)},
    {"Microsoft-Windows-Kernel-File", GUID(0xedd08927, 0x9cc4, 0x4e65, 0xb970, 0xc2560fb5c289)},
    {"Microsoft-Windows-Kernel-Memory", GUID(0xd1d93ef7, 0xe1f2, 0x4f45, 0x9943, 0x03d245fe6c00)},
    {"Microsoft-Windows-DNS-Client", GUID(0x1c95126e, 0x7eea, 0x49a9, 0xa3fe, 0xa378b03ddb4d)},
    {"Microsoft-Windows-HttpService", GUID(0xdd5ef90a, 0x6398, 0x47a4, 0xad34, 0x4dcecdef795f)},
    {"Microsoft-JScript", GUID(0x57277741, 0x3638, 0x4a4b, 0xbdba, 0x0ac6e45da56c)},
    {TASKS_PROVIDER_NAME, GUID(0x2e5dba47, 0xa3d2, 0x4d16, 0x8ee0, 0x6671ffdcd7b5)},
    {"System.Diagnostics.Eventing.FrameworkEventSource",
     GUID(0x8e9f5090, 0x2d75, 0x4d03, 0x8a81, 0xe5afbf85daf1)},
};

/* The ETL reader gives a kernel group that it does not know a GUID that holds only the group's number. */
static unsigned unknown_kernel_group(const struct event_type *type)
{
    struct guid only_group = {{type->guid.bytes[0]}};
    return !type->provider_name && guid_equal(&type->guid, &only_group) ? type->guid.bytes[0] : 0;
}

struct bytes provider_name_of(const struct event_type *type)
{
    if (type->provider_name)
        return bytes_of(type->provider_name);
    if (type->provider == PROVIDER_IMAGE_ID)
        return bytes_of(MERGE_PROVIDER_NAME);
    if ((has_classic_events(type->provider) && type->provider != PROVIDER_IMAGE_ID) ||
        unknown_kernel_group(type))
        return bytes_of(KERNEL_PROVIDER_NAME);
    if (type->provider != PROVIDER_OTHER)
        return bytes_of(provider_name(type->provider));
    for (size_t i = 0; i < COUNT_OF(well_known); i++)
        if (guid_equal(&type->guid, &well_known[i].guid))
            return bytes_of(well_known[i].name);
    return tracelogging_provider_name(type);
}

struct guid provider_guid_of(struct bytes name)
{
    for (size_t i = 0; i < COUNT_OF(well_known); i++)
        if (text_equal_folded(name, well_known[i].name))
            return well_known[i].guid;
    return guid_from_provider_name(name);
}

static bool skip_past(struct cursor *in, const char *text)
{
    size_t size = strlen(text);
    while (cursor_left(in) >= size && memcmp(in->at, text, size) != 0)
        cursor_skip(in, 1);
    cursor_skip(in, size);
    return cursor_ok(in);
}

struct bytes provider_name_in_manifest(const struct event *event)
{
    struct cursor in = cursor_over(event->payload);
    if (event->type->id != MANIFEST_EVENT_ID || event->type->provider_name)
        return (struct bytes){0};
    cursor_skip(&in, MANIFEST_HEADER_SIZE - 2);
    bool is_first_chunk = cursor_u16(&in) == 0;
    if (!is_first_chunk || !skip_past(&in, "<provider name=\""))
        return (struct bytes){0};
    const uint8_t *start = in.at;
    return skip_past(&in, "\"") ? (struct bytes){start, (size_t)(in.at - start) - 1} : (struct bytes){0};
}

static bool drop_ending(struct bytes *name, const char *ending)
{
    size_t size = strlen(ending);
    bool is_there = name->size > size && memcmp(name->data + name->size - size, ending, size) == 0;
    name->size -= is_there ? size : 0;
    return is_there;
}

/* EventSource gives an event named "RequestStart" the opcode Start, which older formats do not record. */
static struct event_name with_opcode(struct bytes stem, uint32_t opcode)
{
    static const char *const opcodes[] = {"",          "Start", "Stop",   "DCStart", "DCStop",
                                          "Extension", "Reply", "Resume", "Suspend", "Transfer"};
    if ((opcode == 0 || opcode == OPCODE_START) && drop_ending(&stem, "Start"))
        opcode = OPCODE_START;
    else if ((opcode == 0 || opcode == OPCODE_STOP) && drop_ending(&stem, "Stop"))
        opcode = OPCODE_STOP;
    struct event_name name = {.stem = stem};
    if (opcode >= COUNT_OF(opcodes))
        snprintf(name.ending, sizeof name.ending, "/%u", opcode);
    else if (opcode > 0)
        snprintf(name.ending, sizeof name.ending, "/%s", opcodes[opcode]);
    return name;
}

struct bytes own_event_name(const struct event_type *type)
{
    return type->name ? bytes_of(type->name) : tracelogging_event_name(type);
}

struct event_name event_name_of(const struct event_type *type)
{
    const struct known_event *known = known_event_find(type);
    if (known)
        return (struct event_name){.stem = bytes_of(known->name)};
    struct bytes own = own_event_name(type);
    if (own.size > 0)
        return with_opcode(own, type->name ? nettrace_opcode(type) : type->opcode);

    const char *task = known_windows_events(type).task;
    struct event_name name = {.stem = bytes_of(task ? task : "")};
    if (task)
        snprintf(name.ending, sizeof name.ending, "/Opcode(%u)", type->id);
    else if (unknown_kernel_group(type))
        snprintf(name.ending, sizeof name.ending, "Group(%u)/Opcode(%u)", unknown_kernel_group(type),
                 type->id);
    else
        snprintf(name.ending, sizeof name.ending, "EventID(%u)", type->id);
    return name;
}

const char *event_alias_of(const struct event_type *type)
{
    static const char *const of_tasks[] = {
        [7] = "TaskScheduled/Send",
        [8] = "TaskExecute/Start",
        [9] = "TaskExecute/Stop",
        [10] = "TaskWait/Send",
        [11] = "TaskWait/Stop",
        [12] = "AwaitTaskContinuationScheduled/Send",
        [14] = "TraceOperation/Start",
        [15] = "TraceOperation/Stop",
        [17] = "TraceSynchronousWork/Start",
        [18] = "TraceSynchronousWork/Stop",
    };
    const char *alias = type->id < COUNT_OF(of_tasks) ? of_tasks[type->id] : NULL;
    return alias && type->provider == PROVIDER_OTHER &&
                   bytes_equal(provider_name_of(type), TASKS_PROVIDER_NAME)
               ? alias
               : NULL;
}

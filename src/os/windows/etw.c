#include "os/etw.h"

#include "base/escape.h"
#include "os/windows/win32.h"

#include <evntcons.h>
#include <evntrace.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME_LENGTH = 1024,
    ENABLE_PATIENCE_MS = 30000,
    CLOCK_COUNTER = 1,
    CLOCK_SYSTEM_TIME = 2,
    FILETIMES_PER_SECOND = 10000000,
};

_Static_assert(sizeof(EVENT_HEADER) == ETW_HEADER_SIZE, "EVENT_HEADER has another size");

struct etw_session {
    wchar_t *name;
    struct printable printable_name;
    TRACEHANDLE control;
    TRACEHANDLE consumer;
    HANDLE thread;
    etw_visitor *visit;
    void *context;
    /* Written by that thread. */
    volatile LONG64 events;
    volatile LONG64 bytes;
    volatile LONG has_failed;
};

struct properties {
    EVENT_TRACE_PROPERTIES fixed;
    wchar_t name[MAX_NAME_LENGTH + 1];
    wchar_t file[MAX_NAME_LENGTH + 1];
};

static ULONG control(const struct etw_session *session, ULONG code, struct properties *properties)
{
    memset(properties, 0, sizeof *properties);
    properties->fixed.Wnode.BufferSize = sizeof *properties;
    properties->fixed.LoggerNameOffset = offsetof(struct properties, name);
    properties->fixed.LogFileNameOffset = offsetof(struct properties, file);
    return ControlTraceW(0, session->name, &properties->fixed, code);
}

static bool check(const struct etw_session *session, ULONG status, const char *action, struct error *error)
{
    const char *name = session->printable_name.text;
    if (status == ERROR_WMI_INSTANCE_NOT_FOUND)
        return error_set(error, ERROR_TARGET,
                         "no ETW session is named \"%s\"; `logman query -ets` lists them", name);
    if (status == ERROR_ACCESS_DENIED)
        return error_set(error, ERROR_TARGET,
                         "no permission to %s the ETW session \"%s\"; run jitstack as an administrator",
                         action, name);
    return status == ERROR_SUCCESS ||
           error_set(error, ERROR_TARGET, "cannot %s the ETW session \"%s\": Windows error %lu", action, name,
                     status);
}

static void WINAPI take_record(EVENT_RECORD *record)
{
    struct etw_session *session = record->UserContext;
    struct etw_item items[ETW_MAX_ITEMS];
    struct etw_event event = {
        .header = (const uint8_t *)&record->EventHeader,
        .processor = record->EventHeader.Flags & EVENT_HEADER_FLAG_PROCESSOR_INDEX
                         ? record->BufferContext.ProcessorIndex
                         : record->BufferContext.ProcessorNumber,
        .items = items,
        .item_count = (size_t)min_u64(record->ExtendedDataCount, ETW_MAX_ITEMS),
        .payload = {record->UserData, record->UserDataLength},
    };
    for (size_t i = 0; i < event.item_count; i++) {
        const EVENT_HEADER_EXTENDED_DATA_ITEM *item = &record->ExtendedData[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): Windows keeps it as a number */
        const uint8_t *data = (const uint8_t *)(uintptr_t)item->DataPtr;
        items[i] = (struct etw_item){item->ExtType, {data, item->DataSize}};
    }
    if (session->has_failed || !session->visit(session->context, &event))
        InterlockedExchange(&session->has_failed, 1);
    InterlockedIncrement64(&session->events);
    InterlockedExchangeAdd64(&session->bytes, ETW_HEADER_SIZE + record->UserDataLength);
}

/* A real-time session's header may be filled only in part, so this machine gives the rest. */
static bool describe(const TRACE_LOGFILE_HEADER *header, ULONG queried_clock,
                     struct etw_description *description)
{
    LARGE_INTEGER ticks;
    LARGE_INTEGER frequency;
    FILETIME now;
    QueryPerformanceFrequency(&frequency);
    QueryPerformanceCounter(&ticks);
    GetSystemTimePreciseAsFileTime(&now);
    int64_t filetime = (int64_t)((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime);
    *description = (struct etw_description){
        .clock_kind = header->ReservedFlags ? header->ReservedFlags
                      : queried_clock       ? queried_clock
                                            : CLOCK_COUNTER,
        .frequency = header->PerfFreq.QuadPart > 0 ? header->PerfFreq.QuadPart : frequency.QuadPart,
        .ticks = ticks.QuadPart,
        .filetime = filetime,
        .boot_filetime = header->BootTime.QuadPart,
        .os_version = header->Version & 0xffff,
        .os_build = header->ProviderVersion,
        .processor_count = header->NumberOfProcessors,
        .timer_resolution = header->TimerResolution,
        .megahertz = header->CpuSpeedInMHz,
    };
    if (description->clock_kind == CLOCK_SYSTEM_TIME) {
        description->frequency = FILETIMES_PER_SECOND;
        description->ticks = filetime;
    }
    return description->clock_kind <= CLOCK_SYSTEM_TIME;
}

static bool attach(struct etw_session *session, struct etw_description *description, struct error *error)
{
    struct properties properties;
    if (!check(session, control(session, EVENT_TRACE_CONTROL_QUERY, &properties), "query", error))
        return false;
    if (!(properties.fixed.LogFileMode & EVENT_TRACE_REAL_TIME_MODE))
        return error_set(
            error, ERROR_TARGET,
            "the ETW session \"%s\" is not in real-time mode; read its file, or start it with -rt",
            session->printable_name.text);
    session->control = properties.fixed.Wnode.HistoricalContext;
    /* Stack events name their owners by the raw time. */
    EVENT_TRACE_LOGFILEW log = {
        .LoggerName = session->name,
        .ProcessTraceMode =
            PROCESS_TRACE_MODE_REAL_TIME | PROCESS_TRACE_MODE_EVENT_RECORD | PROCESS_TRACE_MODE_RAW_TIMESTAMP,
        .EventRecordCallback = take_record,
        .Context = session,
    };
    session->consumer = OpenTraceW(&log);
    if (session->consumer == INVALID_PROCESSTRACE_HANDLE) {
        check(session, GetLastError(), "listen to", error);
        return false;
    }
    return describe(&log.LogfileHeader, properties.fixed.Wnode.ClientContext, description) ||
           error_set(error, ERROR_UNSUPPORTED,
                     "the ETW session \"%s\" is timed in CPU cycles; start it with the performance counter "
                     "as its clock",
                     session->printable_name.text);
}

struct etw_session *etw_open(const char *name, struct etw_description *description, struct error *error)
{
    struct etw_session *session = calloc(1, sizeof *session);
    if (!session)
        return NULL;
    session->name = wide_text(name);
    session->printable_name = printable(name);
    session->consumer = INVALID_PROCESSTRACE_HANDLE;
    if (session->name && attach(session, description, error))
        return session;
    etw_close(session);
    return NULL;
}

static DWORD WINAPI deliver(void *context)
{
    const struct etw_session *session = context;
    TRACEHANDLE consumer = session->consumer;
    return ProcessTrace(&consumer, 1, NULL, NULL);
}

bool etw_start(struct etw_session *session, etw_visitor *visit, void *context)
{
    session->visit = visit;
    session->context = context;
    session->thread = CreateThread(NULL, 0, deliver, session, 0, NULL);
    return session->thread;
}

/* How the session's owner has enabled the provider; zeroed if not at all. */
static bool find_setting(const struct etw_session *session, GUID provider, TRACE_ENABLE_INFO *setting)
{
    struct buffer answer = {0};
    ULONG size = 0;
    ULONG status = ERROR_INSUFFICIENT_BUFFER;
    while (status == ERROR_INSUFFICIENT_BUFFER && buffer_extend(&answer, size))
        status = EnumerateTraceGuidsEx(TraceGuidQueryInfo, &provider, sizeof provider, answer.data,
                                       (ULONG)answer.size, &size);
    *setting = (TRACE_ENABLE_INFO){0};
    bool is_known = status == ERROR_SUCCESS && answer.size >= sizeof(TRACE_GUID_INFO);
    size_t at = sizeof(TRACE_GUID_INFO);
    for (ULONG left = is_known ? ((const TRACE_GUID_INFO *)answer.data)->InstanceCount : 0; left > 0;
         left--) {
        const TRACE_PROVIDER_INSTANCE_INFO *instance = (const void *)(answer.data + at);
        const TRACE_ENABLE_INFO *settings = (const void *)(instance + 1);
        for (ULONG i = 0; i < instance->EnableCount; i++)
            if (settings[i].LoggerId ==
                (USHORT)session->control) /* a handle's low bits are its session's id */
                *setting = settings[i];
        at += instance->NextOffset;
    }
    bool ok = !answer.failed;
    buffer_deinit(&answer);
    return ok;
}

static ULONG send_code(const struct etw_session *session, const GUID *provider, ULONG code,
                       TRACE_ENABLE_INFO setting, ULONG patience)
{
    ENABLE_TRACE_PARAMETERS parameters = {.Version = ENABLE_TRACE_PARAMETERS_VERSION_2,
                                          .EnableProperty = setting.EnableProperty};
    return EnableTraceEx2(session->control, provider, code, setting.Level, setting.MatchAnyKeyword,
                          setting.MatchAllKeyword, patience, &parameters);
}

bool etw_enable_briefly(struct etw_session *session, const uint8_t provider[16], uint64_t keywords,
                        bool *is_late, struct error *error)
{
    GUID guid;
    memcpy(&guid, provider, sizeof guid);
    TRACE_ENABLE_INFO before;
    if (!find_setting(session, guid, &before))
        return false;
    /* Each call replaces the session's keywords, and its owner must miss no event meanwhile. */
    TRACE_ENABLE_INFO wanted = {.Level = (UCHAR)max_u64(before.Level, TRACE_LEVEL_VERBOSE),
                                .MatchAnyKeyword = keywords | before.MatchAnyKeyword,
                                .EnableProperty = before.EnableProperty};
    /* Enabling runs the rundown. A capture-state request would also make the runtime send false unloads to
     * every session that listens to it. */
    ULONG status = send_code(session, &guid, EVENT_CONTROL_CODE_ENABLE_PROVIDER, wanted, ENABLE_PATIENCE_MS);
    if (status != ERROR_SUCCESS && status != ERROR_TIMEOUT)
        return check(session, status, "ask for a rundown in", error);
    send_code(session, &guid,
              before.IsEnabled ? EVENT_CONTROL_CODE_ENABLE_PROVIDER : EVENT_CONTROL_CODE_DISABLE_PROVIDER,
              before, 0);
    *is_late |= status == ERROR_TIMEOUT;
    return true;
}

void etw_flush(struct etw_session *session)
{
    struct properties properties;
    control(session, EVENT_TRACE_CONTROL_FLUSH, &properties);
}

void etw_await(struct etw_session *session, int milliseconds, struct etw_progress *progress)
{
    progress->has_ended =
        WaitForSingleObject(session->thread, (DWORD)milliseconds) != WAIT_TIMEOUT || session->has_failed;
    progress->events = (uint64_t)session->events;
    progress->bytes = (uint64_t)session->bytes;
    struct properties properties;
    if (control(session, EVENT_TRACE_CONTROL_QUERY, &properties) != ERROR_SUCCESS)
        return;
    progress->events_lost = properties.fixed.EventsLost;
    progress->buffers_lost = properties.fixed.RealTimeBuffersLost;
}

bool etw_stop(struct etw_session *session, struct error *error)
{
    /* Once we close it, ProcessTrace may give any status. */
    DWORD status = ERROR_SUCCESS;
    if (session->thread && WaitForSingleObject(session->thread, 0) == WAIT_OBJECT_0)
        GetExitCodeThread(session->thread, &status);
    if (session->consumer != INVALID_PROCESSTRACE_HANDLE)
        CloseTrace(session->consumer);
    if (session->thread) {
        WaitForSingleObject(session->thread, INFINITE);
        CloseHandle(session->thread);
    }
    session->consumer = INVALID_PROCESSTRACE_HANDLE;
    session->thread = NULL;
    return check(session, status, "listen to", error);
}

void etw_close(struct etw_session *session)
{
    if (!session)
        return;
    struct error ignored;
    etw_stop(session, &ignored);
    free(session->name);
    free(session);
}

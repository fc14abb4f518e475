/* Stands in for Windows' ETW functions, which Wine lacks. It replays the file that STAND_IN_SESSION names, as
 * tests/e2e/etw_replay.py writes it, and refuses calls that break the documented rules. The calls that change
 * something are appended to STAND_IN_CALLS. As on Windows, there is no rundown unless it is asked for, and
 * the last events come only with a flush. */
#include <windows.h>

#include <evntcons.h>
#include <evntrace.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

enum {
    SESSION_ID = 37,
    CONSUMER_HANDLE = 0x101,
    HELD_EVENTS = 20,
    MAX_ITEMS = 16,
    START_OR_END_RUNDOWN = 0x140,
    WANTED_MODE =
        PROCESS_TRACE_MODE_REAL_TIME | PROCESS_TRACE_MODE_EVENT_RECORD | PROCESS_TRACE_MODE_RAW_TIMESTAMP,
};

static const GUID RUNDOWN = {0xa669021c, 0xc450, 0x4609, {0xa0, 0x35, 0x5a, 0xf5, 0x9a, 0xf4, 0xdf, 0x18}};

static EVENT_TRACE_LOGFILEW consumer;
static volatile bool was_asked, was_flushed, was_closed, has_caught_up;

static ULONG setting(const char *name)
{
    const char *value = getenv(name);
    return value ? strtoul(value, NULL, 0) : 0;
}

static void note(const char *call, unsigned level, ULONGLONG keywords)
{
    FILE *calls = fopen(getenv("STAND_IN_CALLS"), "ab");
    fprintf(calls, level ? "%s %u %#llx\n" : "%s\n", call, level, keywords);
    fclose(calls);
}

static bool is_our_name(const wchar_t *name)
{
    return name && (_wcsicmp(name, L"Sitzung \u00fc") == 0 || _wcsicmp(name, L"NT Kernel Logger") == 0);
}

static void await_backlog(void)
{
    while (was_asked && !has_caught_up)
        Sleep(5);
}

ULONG WINAPI ControlTraceW(TRACEHANDLE handle, LPCWSTR name, EVENT_TRACE_PROPERTIES *properties, ULONG code)
{
    (void)handle;
    if (properties->LoggerNameOffset < sizeof *properties ||
        properties->LogFileNameOffset < sizeof *properties ||
        properties->Wnode.BufferSize < properties->LogFileNameOffset + 1024 * sizeof(wchar_t))
        return ERROR_BAD_LENGTH;
    if (!is_our_name(name))
        return ERROR_WMI_INSTANCE_NOT_FOUND;
    if (code != EVENT_TRACE_CONTROL_QUERY)
        note(code == EVENT_TRACE_CONTROL_FLUSH ? "flush" : "stop or update", 0, 0);
    was_flushed |= code == EVENT_TRACE_CONTROL_FLUSH;
    properties->Wnode.HistoricalContext = SESSION_ID;
    properties->LogFileMode =
        setting("STAND_IN_TO_FILE") ? EVENT_TRACE_FILE_MODE_SEQUENTIAL : EVENT_TRACE_REAL_TIME_MODE;
    properties->EventsLost = setting("STAND_IN_LOST");
    return ERROR_SUCCESS;
}

TRACEHANDLE WINAPI OpenTraceW(EVENT_TRACE_LOGFILEW *log)
{
    bool is_valid = is_our_name(log->LoggerName) && !log->LogFileName && log->ProcessTraceMode == WANTED_MODE;
    if (!is_valid || setting("STAND_IN_OPEN_STATUS")) {
        SetLastError(is_valid ? setting("STAND_IN_OPEN_STATUS") : ERROR_INVALID_PARAMETER);
        return INVALID_PROCESSTRACE_HANDLE;
    }
    FILE *session = fopen(getenv("STAND_IN_SESSION"), "rb");
    fread(&log->LogfileHeader, sizeof log->LogfileHeader, 1, session);
    fclose(session);
    consumer = *log;
    note("open", 0, 0);
    return CONSUMER_HANDLE;
}

static void deliver_next(FILE *session)
{
    static unsigned char data[2 * 65536];
    EVENT_HEADER_EXTENDED_DATA_ITEM items[MAX_ITEMS];
    EVENT_RECORD record = {.ExtendedData = items, .UserContext = consumer.Context};
    fread(&record, offsetof(EVENT_RECORD, ExtendedData), 1, session);
    unsigned char *at = data;
    for (int i = 0; i < record.ExtendedDataCount; at += items[i++].DataSize) {
        fread(&items[i], offsetof(EVENT_HEADER_EXTENDED_DATA_ITEM, DataPtr), 1, session);
        fread(at, 1, items[i].DataSize, session);
        items[i].DataPtr = (ULONG_PTR)at;
    }
    record.UserData = at;
    fread(at, 1, record.UserDataLength, session);
    if (was_asked || !IsEqualGUID(&record.EventHeader.ProviderId, &RUNDOWN))
        consumer.EventRecordCallback(&record);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): as Windows declares it */
ULONG WINAPI ProcessTrace(TRACEHANDLE *handles, ULONG count, FILETIME *start, FILETIME *end)
{
    if (count != 1 || handles[0] != CONSUMER_HANDLE || start || end)
        return ERROR_INVALID_HANDLE;
    while (!was_asked && !was_flushed && !was_closed)
        Sleep(5);
    FILE *session = fopen(getenv("STAND_IN_SESSION"), "rb");
    ULONG left = 0;
    fseek(session, sizeof(TRACE_LOGFILE_HEADER), SEEK_SET);
    fread(&left, sizeof left, 1, session);
    for (; left > HELD_EVENTS; left--)
        deliver_next(session);
    has_caught_up = true;
    bool is_stopped = getenv("STAND_IN_END_STATUS"); /* by its owner */
    while (!is_stopped && !was_flushed && !was_closed)
        Sleep(5);
    for (; left > 0 && (is_stopped || was_flushed); left--)
        deliver_next(session);
    fclose(session);
    while (!is_stopped && !was_closed)
        Sleep(5);
    return setting("STAND_IN_END_STATUS");
}

ULONG WINAPI CloseTrace(TRACEHANDLE handle)
{
    if (handle != CONSUMER_HANDLE || was_closed) {
        note("bad close", 0, 0);
        return ERROR_INVALID_HANDLE;
    }
    note("close", 0, 0);
    was_closed = true;
    return ERROR_SUCCESS;
}

ULONG WINAPI EnableTraceEx2(TRACEHANDLE handle, LPCGUID provider, ULONG code, UCHAR level, ULONGLONG any,
                            ULONGLONG all, ULONG timeout, ENABLE_TRACE_PARAMETERS *parameters)
{
    static const char *const codes[] = {"disable", "enable", "capture"};
    if (handle != SESSION_ID || !IsEqualGUID(provider, &RUNDOWN) || code > EVENT_CONTROL_CODE_CAPTURE_STATE ||
        all || (parameters && parameters->Version != ENABLE_TRACE_PARAMETERS_VERSION_2))
        return ERROR_INVALID_PARAMETER;
    note(codes[code], level, any);
    if (code != EVENT_CONTROL_CODE_ENABLE_PROVIDER || !(any & START_OR_END_RUNDOWN))
        return ERROR_SUCCESS;
    /* Without a timeout the call returns at once, and the next one cuts the rundown short. */
    was_asked |= timeout > 0;
    await_backlog();
    return setting("STAND_IN_RUNDOWN_STATUS");
}

/* Two processes have the provider. Another session always has it enabled, and ours if the test says so. */
ULONG WINAPI EnumerateTraceGuidsEx(TRACE_QUERY_INFO_CLASS kind, void *in, ULONG in_size, void *out,
                                   ULONG room, ULONG *size)
{
    struct instance {
        TRACE_PROVIDER_INSTANCE_INFO head;
        TRACE_ENABLE_INFO setting;
    };
    ULONG keywords = setting("STAND_IN_OWN_KEYWORDS");
    struct {
        TRACE_GUID_INFO head;
        struct instance instances[2];
    } answer = {
        {.InstanceCount = keywords ? 2 : 1},
        {{{.NextOffset = sizeof(struct instance), .EnableCount = 1},
          {.IsEnabled = 1, .Level = 1, .LoggerId = SESSION_ID + 1}},
         {{.EnableCount = 1},
          {.IsEnabled = 1, .Level = 4, .LoggerId = SESSION_ID, .MatchAnyKeyword = keywords}}},
    };
    if (kind != TraceGuidQueryInfo || in_size != sizeof(GUID) || !IsEqualGUID((GUID *)in, &RUNDOWN))
        return ERROR_INVALID_PARAMETER;
    *size = sizeof answer;
    if (room < sizeof answer)
        return ERROR_INSUFFICIENT_BUFFER;
    memcpy(out, &answer, sizeof answer);
    return ERROR_SUCCESS;
}

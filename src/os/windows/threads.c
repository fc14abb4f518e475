#include "os/threads.h"

#include "os/windows/win32.h"

#include <tlhelp32.h>

typedef HRESULT WINAPI description_getter(HANDLE thread, wchar_t **description);

struct name_visit {
    description_getter *get_description;
    bool (*visit)(void *context, struct running_thread thread);
    void *context;
};

static bool open_each(uint32_t pid, bool (*use)(void *context, uint32_t tid, HANDLE thread), void *context)
{
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    if (snapshot == INVALID_HANDLE_VALUE)
        return true;
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    bool ok = true;
    for (bool more = Thread32First(snapshot, &entry); ok && more; more = Thread32Next(snapshot, &entry)) {
        HANDLE thread = entry.th32OwnerProcessID == pid
                            ? OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, entry.th32ThreadID)
                            : NULL;
        if (!thread)
            continue;
        ok = use(context, entry.th32ThreadID, thread);
        CloseHandle(thread);
    }
    CloseHandle(snapshot);
    return ok;
}

static bool visit_name(void *context, uint32_t tid, HANDLE thread)
{
    const struct name_visit *names = context;
    wchar_t *description = NULL;
    struct buffer name = {0};
    if (SUCCEEDED(names->get_description(thread, &description)) && description)
        append_narrow(&name, description);
    LocalFree(description);
    bool ok =
        !name.failed &&
        (name.size == 0 || names->visit(names->context, (struct running_thread){tid, buffer_bytes(&name)}));
    buffer_deinit(&name);
    return ok;
}

bool threads_visit(uint32_t pid, uint32_t own_pid, bool (*visit)(void *context, struct running_thread thread),
                   void *context)
{
    (void)own_pid;
    /* Threads have names from Windows 10 version 1607 on. */
    FARPROC found = GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "GetThreadDescription");
    struct name_visit names = {(description_getter *)(void (*)(void))found, visit, context};
    return !found || open_each(pid, visit_name, &names);
}

static bool read_running_ns(HANDLE thread, uint64_t *ns)
{
    FILETIME created;
    FILETIME ended;
    FILETIME used[2];
    if (!GetThreadTimes(thread, &created, &ended, &used[0], &used[1]))
        return false;
    for (size_t i = 0; i < COUNT_OF(used); i++)
        *ns += ((uint64_t)used[i].dwHighDateTime << 32 | used[i].dwLowDateTime) * 100;
    return true;
}

static bool add_clock(void *context, uint32_t tid, HANDLE thread)
{
    struct thread_clock clock = {.tid = tid, .own_tid = tid};
    return !read_running_ns(thread, &clock.running_ns) || thread_clock_list_add(context, clock);
}

bool threads_read_clocks(uint32_t pid, uint32_t own_pid, const struct thread_clock_list *earlier,
                         struct thread_clock_list *list)
{
    (void)own_pid;
    (void)earlier;
    return open_each(pid, add_clock, list);
}

double threads_clock_offset(uint32_t pid)
{
    (void)pid;
    return 0;
}

double own_thread_seconds(void)
{
    uint64_t ns = 0;
    read_running_ns(GetCurrentThread(), &ns);
    return (double)ns / 1e9;
}

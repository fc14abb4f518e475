#include "os/running.h"

#include "os/windows/win32.h"

#include <shellapi.h>
#include <stdio.h>
#include <tlhelp32.h>
#include <winternl.h>

enum {
    MAX_LONG_PATH = 32768
};

uint32_t running_own_pid(void)
{
    return GetCurrentProcessId();
}

uint32_t running_boot_id(void)
{
    return 0;
}

bool running_list(struct pid_list *list)
{
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    if (snapshot == INVALID_HANDLE_VALUE)
        return false;
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    bool ok = true;
    for (bool more = Process32FirstW(snapshot, &entry); ok && more; more = Process32NextW(snapshot, &entry))
        ok = entry.th32ProcessID == 0 || vector_push(&list->pids, entry.th32ProcessID);
    CloseHandle(snapshot);
    return ok;
}

/* A new string, or NULL. It is in the process's own memory, which takes more rights than its name does. */
static wchar_t *read_command_line(uint32_t pid)
{
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, pid);
    if (!process)
        return NULL;
    PROCESS_BASIC_INFORMATION basics;
    PEB block;
    RTL_USER_PROCESS_PARAMETERS parameters;
    bool ok =
        NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, NULL) == 0 &&
        ReadProcessMemory(process, basics.PebBaseAddress, &block, sizeof block, NULL) &&
        ReadProcessMemory(process, block.ProcessParameters, &parameters, sizeof parameters, NULL);
    wchar_t *line = ok ? calloc((size_t)parameters.CommandLine.Length / 2 + 2, sizeof *line) : NULL;
    if (line)
        ReadProcessMemory(process, parameters.CommandLine.Buffer, line, parameters.CommandLine.Length, NULL);
    CloseHandle(process);
    return line;
}

static void append_word(struct buffer *out, const wchar_t *word)
{
    append_narrow(out, word);
    buffer_fill(out, 0, 1);
}

static void append_words(struct buffer *out, uint32_t pid)
{
    wchar_t *line = read_command_line(pid);
    int count = 0;
    wchar_t **words = line && *line ? CommandLineToArgvW(line, &count) : NULL;
    for (int i = 0; words && i < count; i++)
        append_word(out, words[i]);
    LocalFree(words);
    free(line);
}

static void append_program(struct buffer *out, HANDLE process)
{
    DWORD room = MAX_LONG_PATH;
    wchar_t *path = calloc(room, sizeof *path);
    out->failed |= !path;
    if (path && QueryFullProcessImageNameW(process, 0, path, &room))
        append_word(out, path);
    free(path);
}

bool running_process_read(struct running_process *process, uint32_t pid)
{
    *process = (struct running_process){.pid = pid, .own_pid = pid};
    HANDLE handle = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    if (!handle) {
        process->exists = process->is_hidden = GetLastError() == ERROR_ACCESS_DENIED;
        return true;
    }
    DWORD status;
    /* Windows ignores an id's two lowest bits. */
    process->exists =
        GetProcessId(handle) == pid && GetExitCodeProcess(handle, &status) && status == STILL_ACTIVE;
    append_words(&process->command_line, pid);
    if (process->command_line.size == 0)
        append_program(&process->command_line, handle);
    CloseHandle(handle);
    return !process->command_line.failed;
}

/* A pipe goes with its process, so none is stale. To wait for one does not connect to it. */
bool running_find_socket(struct running_process *process, struct buffer *socket, bool *is_stale)
{
    if (is_stale)
        *is_stale = false;
    char path[64];
    snprintf(path, sizeof path, "%sdotnet-diagnostic-%u", PIPE_FOLDER, process->pid);
    if (process->exists && (WaitNamedPipeA(path, 1) || GetLastError() == ERROR_SEM_TIMEOUT))
        buffer_text(socket, path);
    return !socket->failed;
}

bool running_has_runtime(uint32_t pid)
{
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPMODULE | TH32CS_SNAPMODULE32, pid);
    if (snapshot == INVALID_HANDLE_VALUE)
        return false;
    MODULEENTRY32W entry = {.dwSize = sizeof entry};
    bool found = false;
    for (bool more = Module32FirstW(snapshot, &entry); more && !found; more = Module32NextW(snapshot, &entry))
        found = _wcsicmp(entry.szModule, L"coreclr.dll") == 0 || _wcsicmp(entry.szModule, L"clr.dll") == 0;
    CloseHandle(snapshot);
    return found;
}

bool running_environment_has(uint32_t pid, const char *text)
{
    (void)pid;
    (void)text;
    return false;
}

struct running_state running_state_of(uint32_t pid)
{
    struct running_state state = {0};
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    FILETIME created;
    FILETIME ended;
    FILETIME used[2];
    state.exists = process && GetProcessTimes(process, &created, &ended, &used[0], &used[1]);
    for (size_t i = 0; state.exists && i < COUNT_OF(used); i++)
        state.processor_time += (uint64_t)used[i].dwHighDateTime << 32 | used[i].dwLowDateTime;
    if (state.exists)
        state.start_ticks = (uint64_t)created.dwHighDateTime << 32 | created.dwLowDateTime;
    PROCESS_BASIC_INFORMATION basics;
    if (state.exists &&
        NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, NULL) == 0)
        state.parent_pid = (uint32_t)basics.InheritedFromUniqueProcessId;
    if (process)
        CloseHandle(process);
    return state;
}

int64_t running_start_filetime(uint64_t start_ticks)
{
    return (int64_t)start_ticks;
}

double processor_seconds(uint64_t processor_time)
{
    return (double)processor_time / 1e7;
}

uint32_t own_process_id(void)
{
    return GetCurrentProcessId();
}

#include "os/child.h"

#include "base/vector.h"
#include "os/file.h"
#include "os/windows/win32.h"

#include <errno.h>
#include <string.h>
#include <wchar.h>

enum {
    STANDARD_COUNT = 3,
    STATUS_OF_KILLED = 137, /* as a POSIX shell gives it */
};

/* So that CommandLineToArgvW and the C runtimes get the word back: backslashes are doubled before a quote. */
static void append_quoted(struct buffer *line, const char *word)
{
    if (*word && !strpbrk(word, " \t\n\v\"")) {
        buffer_text(line, word);
        return;
    }
    buffer_text(line, "\"");
    for (const char *at = word;; at++) {
        size_t backslashes = strspn(at, "\\");
        at += backslashes;
        buffer_fill(line, '\\', *at == '"' ? 2 * backslashes + 1 : *at ? backslashes : 2 * backslashes);
        if (!*at)
            break;
        buffer_append(line, at, 1);
    }
    buffer_text(line, "\"");
}

static wchar_t *command_line_of(const char *const *words)
{
    struct buffer line = {0};
    for (const char *const *word = words; *word; word++) {
        buffer_text(&line, word == words ? "" : " ");
        append_quoted(&line, *word);
    }
    wchar_t *wide = line.failed ? NULL : wide_text(buffer_string(&line));
    buffer_deinit(&line);
    return wide;
}

static void append_entry(struct buffer *block, const wchar_t *entry)
{
    buffer_append(block, entry, (wcslen(entry) + 1) * sizeof *entry);
}

static bool is_replaced(struct buffer *block, const wchar_t *entry, const char *const *settings)
{
    bool is_found = false;
    for (; !is_found && *settings; settings++) {
        wchar_t *wide = wide_text(*settings);
        block->failed |= !wide;
        is_found = wide && _wcsnicmp(entry, wide, wcscspn(wide, L"=") + 1) == 0;
        free(wide);
    }
    return is_found;
}

static void write_environment(struct buffer *block, const char *const *settings)
{
    wchar_t *ours = GetEnvironmentStringsW();
    block->failed |= !ours;
    for (const wchar_t *entry = ours; !block->failed && *entry; entry += wcslen(entry) + 1)
        if (!is_replaced(block, entry, settings))
            append_entry(block, entry);
    for (; *settings; settings++) {
        wchar_t *wide = wide_text(*settings);
        block->failed |= !wide;
        if (wide)
            append_entry(block, wide);
        free(wide);
    }
    append_entry(block, L"");
    if (ours)
        FreeEnvironmentStringsW(ours);
}

/* The child inherits these three and no other: whoever reads our output would otherwise wait for it too. */
static bool create(struct child *child, wchar_t *line, void *environment, HANDLE standard[STANDARD_COUNT])
{
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW start = {.StartupInfo = {.cb = sizeof start,
                                            .dwFlags = STARTF_USESTDHANDLES,
                                            .hStdInput = standard[0],
                                            .hStdOutput = standard[1],
                                            .hStdError = standard[2]},
                            .lpAttributeList = malloc(size)};
    PROCESS_INFORMATION created = {0};
    /* Ctrl+Break can be sent only to a group. */
    DWORD flags = child->job != NO_FILE ? CREATE_NEW_PROCESS_GROUP | CREATE_SUSPENDED : 0;
    bool has_list = start.lpAttributeList &&
                    succeeded(InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size));
    bool ok = has_list &&
              succeeded(UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                                  standard, STANDARD_COUNT * sizeof *standard, NULL, NULL) &&
                        CreateProcessW(NULL, line, NULL, NULL, TRUE,
                                       flags | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                                       environment, NULL, &start.StartupInfo, &created));
    if (has_list)
        DeleteProcThreadAttributeList(start.lpAttributeList);
    free(start.lpAttributeList);
    if (!ok)
        return false;
    if (child->job != NO_FILE) {
        AssignProcessToJobObject(handle_of(child->job), created.hProcess);
        ResumeThread(created.hThread);
    }
    CloseHandle(created.hThread);
    child->pid = created.dwProcessId;
    child->process = file_of(created.hProcess);
    return true;
}

/* NUL stands in for a handle that is not there. */
static HANDLE inheritable_copy(HANDLE handle)
{
    int copy = file_duplicate(HandleToLong(handle));
    if (copy == NO_FILE)
        copy = open_path("NUL", GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, 0);
    SetHandleInformation(handle_of(copy), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return handle_of(copy);
}

static bool spawn(struct child *child, const char *const *words, void *environment, enum child_io io,
                  HANDLE silent_input)
{
    bool is_hidden = io == CHILD_IO_HIDDEN;
    HANDLE errors = is_hidden ? NULL : GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode;
    bool is_silent = is_hidden && GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode);
    HANDLE standard[STANDARD_COUNT] = {
        inheritable_copy(is_silent ? silent_input : GetStdHandle(STD_INPUT_HANDLE)),
        inheritable_copy(io == CHILD_IO_SHARED ? GetStdHandle(STD_OUTPUT_HANDLE) : errors),
        inheritable_copy(child->errors.ring ? handle_of(child->errors.input) : errors),
    };
    wchar_t *line = command_line_of(words);
    errno = ENOMEM;
    bool ok = line && create(child, line, environment, standard);
    free(line);
    for (size_t i = 0; i < STANDARD_COUNT; i++)
        file_close(HandleToLong(standard[i]));
    return ok;
}

bool child_start(struct child *child, const char *const *words, const char *const *settings, enum child_io io,
                 const char *held_program, struct error *error)
{
    (void)held_program;
    HANDLE input;
    HANDLE other_end;
    if (!succeeded(CreatePipe(&input, &other_end, NULL, 0)))
        return error_from_errno(error, "run", words[0]);
    struct buffer environment = {0};
    write_environment(&environment, settings);
    *child = (struct child){.input = file_of(other_end), .job = file_of(CreateJobObjectW(NULL, NULL))};
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    if (child->job != NO_FILE)
        SetInformationJobObject(handle_of(child->job), JobObjectExtendedLimitInformation, &limits,
                                sizeof limits);
    error_tap_open(&child->errors, io != CHILD_IO_HIDDEN);
    bool ok = !environment.failed &&
              (spawn(child, words, environment.data, io, input) || error_from_errno(error, "run", words[0]));
    buffer_deinit(&environment);
    CloseHandle(input);
    if (!ok) {
        CloseHandle(other_end);
        error_tap_close(&child->errors);
        file_close(child->job);
    }
    return ok;
}

static bool reap(struct child *child, DWORD milliseconds)
{
    if (child->pid == 0 || child->has_ended ||
        WaitForSingleObject(handle_of(child->process), milliseconds) == WAIT_TIMEOUT)
        return child->has_ended;
    DWORD status = UINT32_MAX;
    GetExitCodeProcess(handle_of(child->process), &status);
    child->has_ended = true;
    child->status = status == UINT32_MAX ? UINT8_MAX : (int)status; /* to callers, -1 is no status */
    return true;
}

bool child_run(const char *const *words, int *status, struct error *error)
{
    struct child child = {.input = NO_FILE, .job = NO_FILE};
    if (!spawn(&child, words, NULL, CHILD_IO_TO_STDERR, NULL))
        return error_from_errno(error, "run", words[0]);
    reap(&child, INFINITE);
    *status = child.status;
    child_deinit(&child);
    return true;
}

bool child_has_ended(struct child *child)
{
    return reap(child, 0);
}

bool child_await(struct child *child, double seconds)
{
    return reap(child, (DWORD)(seconds * 1000));
}

bool child_set_main(struct child *child, uint32_t pid)
{
    child->main_pid = pid;
    int process = file_of(OpenProcess(SYNCHRONIZE | PROCESS_TERMINATE, FALSE, pid));
    if (process == NO_FILE ||
        vector_push(&child->descendants, ((struct descendant){.pid = pid, .process = process})))
        return true;
    file_close(process);
    return false;
}

void child_end_input(struct child *child)
{
    if (child->pid != 0)
        file_close(child->input);
    child->input = NO_FILE;
}

bool child_ask_to_end(struct child *child)
{
    return GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, child->pid);
}

void child_kill(struct child *child)
{
    if (child->job != NO_FILE)
        TerminateJobObject(handle_of(child->job), STATUS_OF_KILLED);
    TerminateProcess(handle_of(child->process), STATUS_OF_KILLED);
    for (size_t i = 0; i < child->descendants.count; i++)
        TerminateProcess(handle_of(child->descendants.items[i].process), STATUS_OF_KILLED);
    reap(child, INFINITE);
}

bool child_all_have_ended(struct child *child)
{
    bool have_ended = child_has_ended(child);
    for (size_t i = 0; have_ended && i < child->descendants.count; i++)
        have_ended = WaitForSingleObject(handle_of(child->descendants.items[i].process), 0) != WAIT_TIMEOUT;
    return have_ended;
}

void child_deinit(struct child *child)
{
    if (child->pid == 0)
        return;
    child_end_input(child);
    error_tap_close(&child->errors);
    file_close(child->process);
    file_close(child->job);
    for (size_t i = 0; i < child->descendants.count; i++)
        file_close(child->descendants.items[i].process);
    vector_free(&child->descendants);
}

#include "../host.h"

#include "../command.h"

#include <windows.h>

#include <fcntl.h>
#include <io.h>
#include <locale.h>
#include <shellapi.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* The console is shared with the shell, and gets its settings back. */
static UINT code_page_before;
static DWORD mode_before;
static bool has_changed_mode;

/* Windows calls the handler on a thread of its own. */
static volatile LONG interruptions;
static volatile LONG tolerated;
static volatile LONG is_counting;

static HANDLE handle_of(FILE *stream)
{
    return GetStdHandle(stream == stdin    ? STD_INPUT_HANDLE
                        : stream == stdout ? STD_OUTPUT_HANDLE
                                           : STD_ERROR_HANDLE);
}

static void restore_console(void)
{
    if (code_page_before)
        SetConsoleOutputCP(code_page_before);
    if (has_changed_mode)
        SetConsoleMode(handle_of(stderr), mode_before);
}

static void finish(void)
{
    fflush(NULL);
    restore_console();
}

static BOOL WINAPI handle_control(DWORD kind)
{
    bool is_key = kind == CTRL_C_EVENT || kind == CTRL_BREAK_EVENT;
    if (is_counting) {
        InterlockedExchange(&interruptions, is_key && interruptions > 0 ? 2
                                            : interruptions > 0         ? interruptions
                                                                        : 1);
        if (!is_key) /* the window is closing, and to return would end the process before the trace is whole
                      */
            Sleep(INFINITE);
        return TRUE;
    }
    if (is_key && InterlockedExchange(&tolerated, 0))
        return TRUE;
    restore_console();
    return FALSE;
}

/* The first bytes of `prefix`, and then the text as UTF-8. */
static char *narrow(const char *prefix, size_t prefix_size, const wchar_t *text)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *result = memcpy(allocate(prefix_size + (size_t)size, 1), prefix, prefix_size);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, result + prefix_size, size, NULL, NULL);
    return result;
}

static void prepare_console(void)
{
    if (host_is_terminal(stdout) || host_is_terminal(stderr)) {
        code_page_before = GetConsoleOutputCP();
        SetConsoleOutputCP(CP_UTF8);
    }
    /* A console garbles a character that comes byte by byte. */
    if (host_is_terminal(stdout))
        setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
    if (host_is_terminal(stderr))
        setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    has_changed_mode = GetConsoleMode(handle_of(stderr), &mode_before) &&
                       SetConsoleMode(handle_of(stderr), mode_before | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    SetConsoleCtrlHandler(handle_control, TRUE);
    atexit(finish);
}

/* libarchive drops the names that its locale cannot spell, and its C runtime is not ours. */
static void give_libraries_utf8(void)
{
    typedef char *locale_setter(int category, const char *name);
    HMODULE runtime = GetModuleHandleW(L"ucrtbase.dll");
    locale_setter *set =
        runtime ? (locale_setter *)(void (*)(void))GetProcAddress(runtime, "setlocale") : NULL;
    if (set)
        set(LC_CTYPE, ".UTF8");
}

void host_start(int *count, char ***words)
{
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    prepare_console();
    give_libraries_utf8();
    int wide_count;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &wide_count);
    if (!wide)
        return;
    *count = wide_count;
    *words = allocate((size_t)wide_count, sizeof **words);
    for (int i = 0; i < wide_count; i++)
        (*words)[i] = narrow("", 0, wide[i]);
    LocalFree(wide);
}

static bool matches(const wchar_t *pattern, const wchar_t *name)
{
    const wchar_t *after_star = NULL;
    const wchar_t *star_end = NULL;
    while (*name) {
        if (*pattern == L'*') {
            after_star = ++pattern;
            star_end = name;
        } else if (*pattern == L'?' || CompareStringOrdinal(pattern, 1, name, 1, TRUE) == CSTR_EQUAL) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++star_end;
        } else {
            return false;
        }
    }
    return pattern[wcsspn(pattern, L"*")] == 0;
}

void host_expect_trace(void)
{
}

void host_expand(const char *word, void (*add)(void *context, const char *path), void *context)
{
    size_t folder_size = strlen(word);
    while (folder_size > 0 && !strchr("\\/:", word[folder_size - 1]))
        folder_size--;
    int room = (int)strlen(word) + 1;
    wchar_t *pattern = allocate((size_t)room, sizeof *pattern);
    MultiByteToWideChar(CP_UTF8, 0, word, -1, pattern, room);
    const wchar_t *name_pattern = pattern + wcslen(pattern);
    while (name_pattern > pattern && !wcschr(L"\\/:", name_pattern[-1]))
        name_pattern--;
    WIN32_FIND_DATAW entry;
    HANDLE search =
        strpbrk(word + folder_size, "*?") ? FindFirstFileW(pattern, &entry) : INVALID_HANDLE_VALUE;
    bool has_match = false;
    for (bool more = search != INVALID_HANDLE_VALUE; more; more = FindNextFileW(search, &entry)) {
        /* Windows matches 8.3 names too, by which *.etl would take the .etlx that PerfView leaves. */
        if (entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY || !matches(name_pattern, entry.cFileName))
            continue;
        add(context, narrow(word, folder_size, entry.cFileName));
        has_match = true;
    }
    if (search != INVALID_HANDLE_VALUE)
        FindClose(search);
    if (!has_match)
        add(context, word);
    free(pattern);
}

double host_seconds(void)
{
    return (double)GetTickCount64() / 1000;
}

/* _isatty would take NUL for one. */
bool host_is_terminal(FILE *stream)
{
    DWORD mode;
    return GetConsoleMode(handle_of(stream), &mode);
}

/* An older console starts a new line when its last column is written. */
size_t host_terminal_columns(FILE *stream)
{
    CONSOLE_SCREEN_BUFFER_INFO info;
    if (!GetConsoleScreenBufferInfo(handle_of(stream), &info))
        return 0;
    return (size_t)(info.srWindow.Right - info.srWindow.Left);
}

bool host_takes_escapes(FILE *stream)
{
    DWORD mode;
    return GetConsoleMode(handle_of(stream), &mode) && mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

void host_count_interruptions(void)
{
    InterlockedExchange(&is_counting, 1);
}

int host_interruptions(void)
{
    return interruptions;
}

void host_ignore_one_interruption(void)
{
    InterlockedExchange(&tolerated, 1);
}

bool host_watch_save_signal(void)
{
    return false;
}

bool host_take_save_signal(void)
{
    return false;
}

unsigned host_process_id(void)
{
    return GetCurrentProcessId();
}

bool host_has_input(void)
{
    return host_is_terminal(stdin) || GetFileType(handle_of(stdin)) == FILE_TYPE_PIPE;
}

/* A console's input holds mouse and focus events too, and to read its text would wait for a whole line. */
static int poll_keys(HANDLE input, char *text, int room)
{
    int size = 0;
    INPUT_RECORD record;
    for (DWORD count; size < room && GetNumberOfConsoleInputEvents(input, &count) && count > 0 &&
                      ReadConsoleInputW(input, &record, 1, &count);)
        if (record.EventType == KEY_EVENT && record.Event.KeyEvent.bKeyDown &&
            record.Event.KeyEvent.wVirtualKeyCode == VK_RETURN)
            text[size++] = '\n';
    return size;
}

int host_poll_input(char *text, int room)
{
    HANDLE input = handle_of(stdin);
    if (host_is_terminal(stdin))
        return poll_keys(input, text, room);
    DWORD size = 0;
    if (!PeekNamedPipe(input, NULL, 0, NULL, &size, NULL) ||
        (size > 0 && !ReadFile(input, text, (DWORD)room, &size, NULL)))
        return -1;
    return (int)size;
}

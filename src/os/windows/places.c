#include "os/places.h"

#include "base/text.h"
#include "os/system.h"
#include "os/windows/win32.h"

#include <ctype.h>
#include <string.h>

const struct usual_folder usual_dotnet_folders[] = {
    {"ProgramFiles", "\\dotnet"},
    {"ProgramFiles(x86)", "\\dotnet"},
    {"LOCALAPPDATA", "\\Microsoft\\dotnet"},
    {"USERPROFILE", "\\.dotnet"},
    {0},
};

const char *environment_value(const char *name, struct buffer *storage)
{
    wchar_t *wide_name = wide_text(name);
    DWORD room = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *value = allocate_zeroed((size_t)room + 1, sizeof *value);
    storage->size = 0;
    storage->failed |= !wide_name || !value;
    if (!storage->failed && GetEnvironmentVariableW(wide_name, value, room) > 0)
        append_narrow(storage, value);
    free(wide_name);
    free(value);
    return *buffer_string(storage) ? buffer_string(storage) : NULL;
}

bool cache_folder(struct buffer *path)
{
    struct buffer storage = {0};
    const char *folder = environment_value("LOCALAPPDATA", &storage);
    if (folder)
        buffer_format(path, "%s\\jitstack", folder);
    buffer_deinit(&storage);
    return folder && !path->failed;
}

/* Windows takes these for devices in any folder and with any extension. */
static bool is_device_name(const char *part)
{
    static const char *const devices[] = {"con", "prn", "aux", "nul", "conin$", "conout$"};
    struct bytes stem = {(const uint8_t *)part, strcspn(part, ".\\/")};
    while (stem.size > 0 && part[stem.size - 1] == ' ')
        stem.size--;
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (text_equal_folded(stem, devices[i]))
            return true;
    bool is_numbered = (stem.size == 4 && isdigit(stem.data[3])) ||
                       (stem.size == 5 && stem.data[3] == 0xc2); /* a superscript digit counts too */
    return is_numbered && (_strnicmp(part, "com", 3) == 0 || _strnicmp(part, "lpt", 3) == 0);
}

bool path_is_local(const char *path)
{
    char letter = (char)fold_case(path[0]);
    if (letter < 'a' || letter > 'z' || path[1] != ':' || strspn(path + 2, PATH_SEPARATORS) == 0 ||
        strchr(path + 2, ':'))
        return false;
    for (const char *at = path + 2; *(at += strspn(at, PATH_SEPARATORS)); at += strcspn(at, PATH_SEPARATORS))
        if ((strncmp(at, "..", 2) == 0 && strspn(at, ". ") == strcspn(at, PATH_SEPARATORS)) ||
            is_device_name(at))
            return false;
    return GetDriveTypeW((wchar_t[]){(wchar_t)letter, L':', L'\\', 0}) != DRIVE_REMOTE;
}

bool is_windows_host(void)
{
    return true;
}

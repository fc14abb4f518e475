#include "evidence/perf_map.h"

#include "base/escape.h"

#include <ctype.h>

static uint32_t pid_in_name(const char *path)
{
    const char *name = path_base_name(path);
    if (strchr(name, ':')) /* after the name of its archive */
        name = strrchr(name, ':') + 1;
    if (strncmp(name, "perf-", 5) != 0 || !isdigit((unsigned char)name[5]))
        return NO_PID;
    return (uint32_t)min_u64(strtoull(name + 5, NULL, 10), NO_PID);
}

/* A hexadecimal number and the blanks after it. */
static bool read_number(const char **at, uint64_t *value)
{
    char *end;
    if (!isxdigit((unsigned char)**at))
        return false;
    *value = strtoull(*at, &end, 16);
    *at = end + strspn(end, " \t");
    return *at != end;
}

static bool read_lines(struct evidence *evidence, const char *text, struct code_list *list,
                       uint64_t *bad_lines)
{
    for (const char *at = text; *(at += strspn(at, " \t\r\n"));) {
        uint64_t start = 0;
        uint64_t size = 0;
        bool has_range = read_number(&at, &start) && read_number(&at, &size) && size <= UINT32_MAX;
        const char *name = at;
        at += strcspn(at, "\r\n");
        size_t name_size = (size_t)(at - name);
        while (name_size > 0 && (name[name_size - 1] == ' ' || name[name_size - 1] == '\t'))
            name_size--;
        /* If the process was killed, the last line can end in the middle of a name. */
        bool may_be_cut = *at == 0 && name_size > 0 && !strchr("])>", name[name_size - 1]);
        if (!has_range || name_size == 0 || may_be_cut) {
            ++*bad_lines;
            continue;
        }
        if (!code_list_add_symbol(evidence, list, start, (uint32_t)size,
                                  (struct bytes){(const uint8_t *)name, name_size}, 0))
            return false;
    }
    return true;
}

bool perf_map_read(struct evidence *evidence, const char *text, struct code_list *list, uint64_t *bad_lines,
                   struct error *error)
{
    list->pid = pid_in_name(list->name);
    return read_lines(evidence, text, list, bad_lines) &&
           (list->code.count > 0 ||
            error_set(error, ERROR_NOT_A_TRACE,
                      "%s is not a perf map: no line has the form START SIZE NAME, in UTF-8",
                      printable(list->name).text));
}

#include "os/split_archive.h"

#include "base/cursor.h"
#include "base/escape.h"
#include "base/text.h"

#include <string.h>

enum {
    END_RECORD_SIZE = 22,
    SEARCHED_SIZE = 4096, /* a comment can follow the end record */
};

bool is_split_part_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    if (!dot)
        return false;
    bool is_zip_part = dot[1] == 'z' || dot[1] == 'Z';
    const char *number = dot + 1 + is_zip_part;
    size_t digits = strspn(number, "0123456789");
    if (number[digits] || digits < 2 || digits > 3)
        return false;
    static const char *const endings[] = {".zip", ".7z", ".gz", ".xz", ".tar"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t size = strlen(endings[i]);
        if ((size_t)(dot - name) >= size &&
            text_equal_folded((struct bytes){(const uint8_t *)dot - size, size}, endings[i]))
            return true;
    }
    return is_zip_part;
}

static bool starts_split_zip(const struct source *file)
{
    uint8_t start[8];
    struct error error = {0};
    return file->size >= sizeof start && source_read(file, 0, start, sizeof start, &error) &&
           memcmp(start, "PK\7\10PK\3\4", sizeof start) == 0;
}

/* A zip's end record has the number of its part, counted from 0. All ones only point to a Zip64 record. */
static bool ends_split_zip(const struct source *file)
{
    uint8_t end[SEARCHED_SIZE];
    size_t size = (size_t)min_u64(file->size, sizeof end);
    struct error error = {0};
    if (!source_read(file, file->size - size, end, size, &error))
        return false;
    for (size_t back = END_RECORD_SIZE; back <= size; back++) {
        const uint8_t *record = end + size - back;
        if (memcmp(record, "PK\5\6", 4) == 0 && load_u16(record + 20) == back - END_RECORD_SIZE)
            return load_u16(record + 4) != 0 && load_u16(record + 4) != UINT16_MAX;
    }
    return false;
}

bool is_split_part(const struct source *file)
{
    return is_split_part_name(file->name) || starts_split_zip(file) || ends_split_zip(file);
}

bool refuse_split_part(const struct source *file, struct error *error)
{
    error_set(
        error, ERROR_UNSUPPORTED,
        "%s is one part of a split archive; put all its parts in one folder, unpack them with 7-Zip, and "
        "name the traces",
        printable(file->name).text);
    return error_locate(error, file->name, UINT64_MAX);
}

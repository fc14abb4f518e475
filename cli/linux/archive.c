#include "delayed.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdarg.h>
#include <stdio.h>

#define LIBRARY ARCHIVE_SONAME

DELAYED(struct archive *, archive_read_new, (void), )
DELAYED(int, archive_read_support_filter_xz, (struct archive * archive), archive)
DELAYED(int, archive_read_support_filter_zstd, (struct archive * archive), archive)
DELAYED(int, archive_read_support_format_7zip, (struct archive * archive), archive)
DELAYED(int, archive_read_support_format_cab, (struct archive * archive), archive)
DELAYED(int, archive_read_support_format_raw, (struct archive * archive), archive)
DELAYED(int, archive_read_support_format_tar, (struct archive * archive), archive)
DELAYED(int, archive_read_support_format_zip, (struct archive * archive), archive)
DELAYED(int, archive_read_set_seek_callback, (struct archive * archive, archive_seek_callback *seek), archive,
        seek)
DELAYED(int, archive_read_open,
        (struct archive * archive, void *context, archive_open_callback *open, archive_read_callback *read,
         archive_close_callback *close),
        archive, context, open, read, close)
DELAYED(int, archive_read_next_header, (struct archive * archive, struct archive_entry **entry), archive,
        entry)
DELAYED(la_ssize_t, archive_read_data, (struct archive * archive, void *data, size_t size), archive, data,
        size)
DELAYED(int, archive_read_free, (struct archive * archive), archive)

DELAYED(struct archive *, archive_write_new, (void), )
DELAYED(int, archive_write_set_format_zip, (struct archive * archive), archive)
DELAYED(int, archive_write_set_bytes_in_last_block, (struct archive * archive, int size), archive, size)
DELAYED(int, archive_write_open,
        (struct archive * archive, void *context, archive_open_callback *open, archive_write_callback *write,
         archive_close_callback *close),
        archive, context, open, write, close)
DELAYED(int, archive_write_header, (struct archive * archive, struct archive_entry *entry), archive, entry)
DELAYED(la_ssize_t, archive_write_data, (struct archive * archive, const void *data, size_t size), archive,
        data, size)
DELAYED(int, archive_write_close, (struct archive * archive), archive)
DELAYED(int, archive_write_free, (struct archive * archive), archive)

DELAYED(struct archive_entry *, archive_entry_new, (void), )
DELAYED(mode_t, archive_entry_filetype, (struct archive_entry * entry), entry)
DELAYED(int, archive_entry_is_encrypted, (struct archive_entry * entry), entry)
DELAYED(const char *, archive_entry_pathname, (struct archive_entry * entry), entry)
DELAYED(const char *, archive_entry_pathname_utf8, (struct archive_entry * entry), entry)
DELAYED(la_int64_t, archive_entry_size, (struct archive_entry * entry), entry)
DELAYED(int, archive_entry_size_is_set, (struct archive_entry * entry), entry)
DELAYED_VOID(archive_entry_set_mode, (struct archive_entry * entry, mode_t mode), entry, mode)
DELAYED_VOID(archive_entry_set_mtime, (struct archive_entry * entry, time_t seconds, long nanoseconds), entry,
             seconds, nanoseconds)
DELAYED_VOID(archive_entry_set_pathname, (struct archive_entry * entry, const char *name), entry, name)
DELAYED_VOID(archive_entry_set_size, (struct archive_entry * entry, la_int64_t size), entry, size)
DELAYED_VOID(archive_entry_free, (struct archive_entry * entry), entry)

DELAYED(la_int64_t, archive_filter_bytes, (struct archive * archive, int filter), archive, filter)
DELAYED(int, archive_filter_code, (struct archive * archive, int filter), archive, filter)
DELAYED(int, archive_format, (struct archive * archive), archive)
DELAYED(const char *, archive_error_string, (struct archive * archive), archive)

static delayed_function *real_archive_set_error;

void archive_set_error(struct archive *archive, int number, const char *format, ...)
{
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    REAL(archive_set_error)(archive, number, "%s", text);
}

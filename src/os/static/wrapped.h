/* The functions of glibc that the static file replaces, with the linker's --wrap. Each would load a library
 * or a locale from the system, which may have none, or one for another glibc. */
#ifndef JITSTACK_OS_STATIC_WRAPPED_H
#define JITSTACK_OS_STATIC_WRAPPED_H

#include <iconv.h>
#include <langinfo.h>
#include <wchar.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */

/* Between UTF-8, UTF-16LE and UTF-16BE only. */
iconv_t __wrap_iconv_open(const char *to, const char *from);
size_t __wrap_iconv(iconv_t conversion, char **from, size_t *left, char **to, size_t *room);
int __wrap_iconv_close(iconv_t conversion);

/* The locale is always C.UTF-8, as far as libarchive can tell. */
char *__wrap_setlocale(int category, const char *name);
char *__wrap_nl_langinfo(nl_item item);
char *__real_nl_langinfo(nl_item item);
size_t __wrap___ctype_get_mb_cur_max(void);
/* It keeps no state: a character that is cut off has to be given again from its start. */
size_t __wrap_mbrtowc(wchar_t *character, const char *text, size_t size, mbstate_t *state);
size_t __wrap_wcrtomb(char *text, wchar_t character, mbstate_t *state);

/* Always fails. Only SQLite's extensions use it, and they are never enabled. */
void *__wrap_dlopen(const char *path, int flags);

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#endif

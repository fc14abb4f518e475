#include "delayed.h"

#include <curl/curl.h>
#include <stdarg.h>

#define LIBRARY CURL_SONAME

/* The header checks their arguments with macros of the same names. */
#undef curl_easy_getinfo
#undef curl_easy_setopt

DELAYED(CURL *, curl_easy_init, (void), )
DELAYED(CURLcode, curl_easy_perform, (CURL * session), session)
DELAYED(const char *, curl_easy_strerror, (CURLcode code), code)
DELAYED_VOID(curl_easy_cleanup, (CURL * session), session)
DELAYED(struct curl_slist *, curl_slist_append, (struct curl_slist * list, const char *text), list, text)
DELAYED_VOID(curl_slist_free_all, (struct curl_slist * list), list)

static delayed_function *real_curl_easy_getinfo;
static delayed_function *real_curl_easy_setopt;

CURLcode curl_easy_getinfo(CURL *session, CURLINFO subject, ...)
{
    va_list values;
    va_start(values, subject);
    CURLcode code = REAL(curl_easy_getinfo)(session, subject, va_arg(values, void *));
    va_end(values);
    return code;
}

/* An option's number tells the type of its value. */
CURLcode curl_easy_setopt(CURL *session, CURLoption option, ...)
{
    va_list values;
    va_start(values, option);
    __typeof__(curl_easy_setopt) *set = REAL(curl_easy_setopt);
    CURLcode code = option < CURLOPTTYPE_OBJECTPOINT ? set(session, option, va_arg(values, long))
                    : option >= CURLOPTTYPE_OFF_T && option < CURLOPTTYPE_BLOB
                        /* NOLINTNEXTLINE(bugprone-branch-clone): they differ in the type */
                        ? set(session, option, va_arg(values, curl_off_t))
                        : set(session, option, va_arg(values, void *));
    va_end(values);
    return code;
}

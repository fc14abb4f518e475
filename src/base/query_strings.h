/* Keeps the query strings of URLs, which can hold secrets, out of free text such as an exception's message.
 */
#ifndef JITSTACK_BASE_QUERY_STRINGS_H
#define JITSTACK_BASE_QUERY_STRINGS_H

#include <stddef.h>

/* Makes "GET /a?key=1 failed" into "GET /a?... failed", in place. Gives the new size, which is no larger. */
size_t hide_query_strings(char *text, size_t size);

#endif

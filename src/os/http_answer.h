/* What the two clients of http.h share: libcurl, and in the static file the curl program. */
#ifndef JITSTACK_OS_HTTP_ANSWER_H
#define JITSTACK_OS_HTTP_ANSWER_H

#include "os/http.h"

/* Appends a piece of the body, unless the download has passed its limit. */
bool http_answer_append(struct source *content, const void *data, size_t size, struct error *error);
/* What a status of 400 or more means. */
enum http_result http_answer_failure(long status, struct error *error);

#endif

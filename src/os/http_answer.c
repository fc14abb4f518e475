#include "os/http_answer.h"

static const uint64_t MAX_DOWNLOAD_SIZE = (uint64_t)4 << 30;

bool http_answer_append(struct source *content, const void *data, size_t size, struct error *error)
{
    if (content->size > MAX_DOWNLOAD_SIZE)
        return error_set(error, ERROR_UNSUPPORTED, "the file is larger than 4 GiB, the limit for a download");
    return source_append(content, data, size, error);
}

/* The proxy wants a login, or the server or its gateway is slow, overloaded or down. */
static bool concerns_whole_server(long status)
{
    return status == 407 || status == 408 || status == 429 || (status >= 502 && status <= 504);
}

enum http_result http_answer_failure(long status, struct error *error)
{
    if (status == 404 || status == 410)
        return HTTP_NOT_FOUND;
    error_set(error, ERROR_IO, "it answered with HTTP status %ld", status);
    return concerns_whole_server(status) ? HTTP_FAILED : HTTP_REFUSED;
}

/* Fetches files over HTTP and HTTPS. */
#ifndef JITSTACK_OS_HTTP_H
#define JITSTACK_OS_HTTP_H

#include "os/source.h"

/* Zero it and set what is wanted. It keeps its connections between requests. */
struct http_client {
    uint32_t timeout_seconds; /* for connecting, and for a transfer that stands still */
    /* `total` is 0 while it is unknown. Returns false to give up. */
    bool (*progress)(void *context, uint64_t received, uint64_t total);
    void *context;
    void *session;
};

enum http_result {
    HTTP_FETCHED,
    HTTP_NOT_FOUND,
    HTTP_REFUSED, /* the server works, but does not give this file; the error has its status */
    HTTP_FAILED,  /* the error says why */
};

void http_client_deinit(struct http_client *client);
/* Appends to a temporary source. Redirects are followed, but never to another kind of URL. `header` is one
 * more line for the request, or NULL. */
enum http_result http_get(struct http_client *client, const char *url, const char *header,
                          struct source *content, struct error *error);

#endif

/* Symbol servers, and the store that caches what they gave and what they lacked. */
#ifndef JITSTACK_SYMBOLS_SERVERS_H
#define JITSTACK_SYMBOLS_SERVERS_H

#include "base/vector.h"
#include "os/http.h"
#include "symbols/search.h"

struct server {
    const char *url;
    const char *cache;  /* NULL for the common one */
    bool is_debuginfod; /* and so no symbol store; any other server may be either */
    bool has_failed;    /* it is not asked again */
    bool has_refused;   /* some file, which has been reported */
};

/* Zero it and set the members up to the client. */
struct servers {
    VECTOR(struct server) list;
    const char *cache; /* NULL if there is none */
    struct warner warner;
    /* Returns false to fail the search, and again for the NULL name that says that the download is over. */
    bool (*progress)(void *context, const char *name, uint64_t received, uint64_t total);
    void *context;
    struct http_client client;

    const char *current_name;
};

void servers_deinit(struct servers *servers);
/* A server that fails is a warning. Only a file that the judge accepts is cached. */
bool servers_search(struct servers *servers, struct search *search);

#endif

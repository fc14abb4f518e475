/* The runtimes that listen in this process's own TMPDIR. A sidecar that shares the folder with another
 * container cannot see that container's processes, so it has to ask them who they are. */
#ifndef JITSTACK_COLLECT_SHARED_SOCKETS_H
#define JITSTACK_COLLECT_SHARED_SOCKETS_H

#include "base/intern.h"
#include "collect/discovery.h"

struct shared_socket_search {
    uint32_t own_pid;           /* only the runtimes with this id in their container; 0 for all */
    const struct intern *known; /* the file identities of sockets to leave alone, or NULL */
    dotnet_process_visitor *visit;
    void *context;
    bool was_denied; /* a socket that may be wanted is another user's */
};

/* Visits those that accept a connection. One that does not say who it is has no command line. */
bool shared_sockets_visit(struct shared_socket_search *search);

#endif

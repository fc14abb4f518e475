/* Sends commands to one runtime: by connecting to its socket, or over the connections that it makes to ours.
 */
#ifndef JITSTACK_COLLECT_ENDPOINT_H
#define JITSTACK_COLLECT_ENDPOINT_H

#include "base/id_map.h"
#include "base/intern.h"
#include "collect/protocol.h"

/* A runtime whose streams are not read stops answering, so all waiting goes through the recorder. */
struct waiter {
    /* Returns whether the channel can be read. False also if the wait was given up; then it fills the error.
     */
    bool (*await)(void *context, int channel, struct error *error);
    void *context;
};

/* Zero it, and set the waiter and the two channels, which are NO_CHANNEL. */
struct endpoint {
    struct waiter waiter;
    uint32_t pid;              /* of the runtime, as we see it; 0 until known */
    struct buffer socket;      /* the runtime's, if we connect */
    struct buffer port;        /* ours, if we listen */
    struct stand_in *stand_in; /* answers instead, if the process has neither */
    int listener;
    int spare;                     /* a connection from the runtime that has had no command yet */
    struct intern cookies;         /* of the runtimes that connected; the first is the target */
    VECTOR(int) other_connections; /* from the runtimes that are not the target */
    bool has_no_target;            /* every runtime is one of the others */
    /* If set, it is offered the first connection of each of the others, and returns whether it took it. */
    bool (*adopt)(void *context, int channel);
    void *adopt_context;
    struct id_map adopted; /* runtimes to resume at their next connection, in case the adopter did not */
};

/* With a pid that is not 0, a socket that another process listens on is refused. */
bool endpoint_use_socket(struct endpoint *endpoint, const char *path, uint32_t pid);
bool endpoint_use_stand_in(struct endpoint *endpoint, uint32_t pid, bool is_held);
bool endpoint_listen(struct endpoint *endpoint, const char *path, struct error *error);
void endpoint_deinit(struct endpoint *endpoint);

/* `stream`, unless NULL, receives the connection of a command that succeeded. */
bool endpoint_command(struct endpoint *endpoint, struct buffer *message, struct reply *reply, int *stream,
                      struct error *error);
/* Lets the runtime run that has made this connection to a port, unless the connection is closed before
 * the runtime has read it. False when out of memory. */
bool resume_over(int channel);
/* Call it when the listener can be read: keeps the runtime's next connection, and lets other runtimes run. */
bool endpoint_accept(struct endpoint *endpoint);

#endif

/* Where `jitstack save` reaches a recorder: a socket in the recorder's TMPDIR, or a named pipe, to which only
 * its user and the administrator can write. The request is one line. The answer is "+" and a path, or "-" and
 * a message, up to the end of the stream. */
#ifndef JITSTACK_COLLECT_SAVE_PORT_H
#define JITSTACK_COLLECT_SAVE_PORT_H

#include "base/buffer.h"
#include "base/error.h"
#include "os/helper.h"

enum {
    MAX_SAVE_CLIENTS = 12
};

enum client_state {
    CLIENT_SILENT,
    CLIENT_ASKING,
    CLIENT_BEING_SERVED,
};

struct save_client {
    int channel;
    enum client_state state;
    double came_at;
};

/* A zeroed one is not open. */
struct save_port {
    bool is_open;
    int listener;
    struct buffer path;
    struct helper cleaner; /* which removes the socket of a recorder that is killed */
    struct save_client clients[MAX_SAVE_CLIENTS];
    size_t client_count;
};

/* Call save_port_close also after a failure. */
bool save_port_open(struct save_port *port, struct error *error);
void save_port_close(struct save_port *port);
/* Takes new requests, without waiting. Returns whether any client is asking. */
bool save_port_look(struct save_port *port);
/* Those who are asking are now being served. */
void save_port_begin_serving(struct save_port *port);
/* Answers the clients in that state, and lets them go. */
void save_port_answer(struct save_port *port, enum client_state state, bool is_saved, const char *text);

/* The other side: asks the recorder with that id, or with 0 the only one, and appends the saved file's path.
 */
bool request_save(uint32_t recorder_pid, struct buffer *path, struct error *error);

#endif

/* Messages that a small helper process sends to a socket when this process ends, even if it is killed.
 * Windows cannot fork one, so there these functions do nothing. */
#ifndef JITSTACK_OS_EXIT_MESSAGES_H
#define JITSTACK_OS_EXIT_MESSAGES_H

#include "base/base.h"

enum {
    EXIT_MESSAGES_SLOTS = 5,
    EXIT_MESSAGES_MAX_SIZE = 62
};

/* A zeroed one does nothing. */
struct exit_messages {
    uint32_t pid;
    int channel;
};

/* Starts the helper. It is only a precaution, so a failure is not reported. It writes to the socket only if
 * the process `peer` listens there, since the path may have been taken over. */
void exit_messages_start(struct exit_messages *messages, const char *socket_path, uint32_t peer);
/* Replaces the slot's message; an empty one cancels it. Each is sent over a connection of its own. */
void exit_messages_set(struct exit_messages *messages, unsigned slot, struct bytes message);
/* Sends the messages that are still set and ends the helper, without waiting for answers. */
void exit_messages_end(struct exit_messages *messages);

#endif

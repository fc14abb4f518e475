/* A runtime ends a killed recorder's session when it next writes to the broken pipe. */
#include "os/exit_messages.h"

void exit_messages_start(struct exit_messages *messages, const char *socket_path, uint32_t peer)
{
    (void)messages;
    (void)socket_path;
    (void)peer;
}

void exit_messages_set(struct exit_messages *messages, unsigned slot, struct bytes message)
{
    (void)messages;
    (void)slot;
    (void)message;
}

void exit_messages_end(struct exit_messages *messages)
{
    (void)messages;
}

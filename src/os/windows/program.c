#include "os/program.h"

#include "os/channel.h"

#include <errno.h>

bool program_find(const char *word, struct buffer *path)
{
    (void)word;
    (void)path;
    return false;
}

struct source *program_open(uint32_t pid)
{
    (void)pid;
    return NULL;
}

void program_hold(uint32_t pid, bool is_held)
{
    (void)pid;
    (void)is_held;
}

bool program_channel_pair(int channels[2])
{
    channels[0] = channels[1] = NO_CHANNEL;
    errno = ENOSYS;
    return false;
}

struct machine_facts program_machine_facts(void)
{
    return (struct machine_facts){0};
}

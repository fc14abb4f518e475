/* What it takes to record a program that does not answer: Linux only, and elsewhere each of these fails. */
#ifndef JITSTACK_OS_PROGRAM_H
#define JITSTACK_OS_PROGRAM_H

#include "os/source.h"

/* Puts the file that a command's first word stands for into `path`. False unless that can be run. */
bool program_find(const char *word, struct buffer *path);
/* The file that a process runs, or NULL. */
struct source *program_open(uint32_t pid);
/* Stops a child of this process and waits until it has, or lets it go on. */
void program_hold(uint32_t pid, bool is_held);
/* Two channels that are connected to each other. */
bool program_channel_pair(int channels[2]);

struct machine_facts {
    uint32_t processor_count;
    int64_t filetime; /* now, in 100 ns since 1601 UTC */
};

struct machine_facts program_machine_facts(void);

#endif

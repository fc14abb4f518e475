/* What the program needs of the system beyond C's library. cli/posix and cli/windows supply it. */
#ifndef JITSTACK_CLI_HOST_H
#define JITSTACK_CLI_HOST_H

#include <stdbool.h>
#include <stdio.h>

/* Call it first. Makes the arguments and the console UTF-8, and the standard streams binary. Standard error
 * may then be buffered, so flush what must show at once. */
void host_start(int *count, char ***words);

/* Readies the heap for the megabytes that reading a trace takes. */
void host_expect_trace(void);

/* Calls `add` with each path that a word with wildcards stands for, where no shell has done so. A word that
 * matches nothing stands for itself. The paths last as long as the arguments do. */
void host_expand(const char *word, void (*add)(void *context, const char *path), void *context);

/* Since some fixed instant. */
double host_seconds(void);

bool host_is_terminal(FILE *stream);
/* 0 if it is no terminal, or its width is not known. */
size_t host_terminal_columns(FILE *stream);
/* Whether it is a terminal that obeys escape sequences. */
bool host_takes_escapes(FILE *stream);

/* From now on Ctrl+C and its relatives are counted instead of ending the program, and failed writes return.
 */
void host_count_interruptions(void);
/* 0, 1, or 2 after a person's second Ctrl+C. */
int host_interruptions(void);
void host_ignore_one_interruption(void);
/* From now on SIGUSR1 is noted instead of ending the program. False on Windows, which has no such signal. */
bool host_watch_save_signal(void);
/* Whether it has come since the last call. */
bool host_take_save_signal(void);
unsigned host_process_id(void);

/* Whether standard input is a terminal or a pipe. */
bool host_has_input(void);
/* What standard input has, without waiting: a count of bytes, or -1 at its end. */
int host_poll_input(char *text, int room);

#endif

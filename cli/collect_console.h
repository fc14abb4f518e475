/* The terminal's side of a recording: the live line, the closing line, and the ways to ask for a stop. */
#ifndef JITSTACK_CLI_COLLECT_CONSOLE_H
#define JITSTACK_CLI_COLLECT_CONSOLE_H

#include "rewriting.h"

struct console {
    const char *awaited_port; /* until it has been announced */
    const char *awaited_name; /* or NULL */
    FILE *results;
    uint32_t max_lives;
    uint32_t closed_life; /* the last one whose closing line was printed */
    uint32_t saves;       /* these two have been announced */
    uint32_t failed_saves;
    char last_save_failure[200];
    bool has_save_signal;
    bool is_etw;
    bool has_command;
    bool watches_input;
    bool is_in_line; /* of the input */
    bool is_live;    /* standard error is a terminal */
    bool has_announced;
    bool saw_enter;
    bool saw_end; /* of the input */
    bool has_announced_wait;
    bool has_announced_kill;
    bool has_announced_size;
    bool is_of_tree;
    bool awaits_first_process; /* until that has been announced */
    bool has_announced_leftovers;
    size_t announced_problems; /* in bytes */
    bool has_announced_waiting;
};

/* Takes over the signals, and makes itself the options' progress callback. */
void console_init(struct console *console, jst_collect_options *options, const char *path);
/* The result is NULL if nothing was recorded. */
void console_close(struct console *console, const jst_collect_status *result);

#endif

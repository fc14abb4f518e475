/* Lists of a process's code that come from outside the recording: a perf map, a jitdump, or the methods of a
 * nettrace on another clock. A list of another run would give wrong names, so each must fit the recording. */
#ifndef JITSTACK_EVIDENCE_CODE_LISTS_H
#define JITSTACK_EVIDENCE_CODE_LISTS_H

#include "evidence/evidence.h"

struct listed_code {
    struct code_body body; /* without its process */
    int64_t time;          /* of its compilation, if the list has times */
};

struct code_list {
    const char *name;
    uint32_t pid;    /* as the list or its name gives it, or NO_PID */
    bool has_times;  /* on the recording's clock */
    bool is_unasked; /* it was found and not given, so it needs proof */
    VECTOR(struct listed_code) code;
};

/* The runtime ends the name of a method with how it was compiled. */
enum tier perf_map_tier(struct bytes name);

/* Adds code with a name in the spelling of perf maps. */
bool code_list_add_symbol(struct evidence *evidence, struct code_list *list, uint64_t start, uint32_t size,
                          struct bytes name, int64_t time);

/* Sorts the list and finds whose it is. Fails with ERROR_UNRELATED_FILES if it is of no recorded process.
 * Call these two between evidence_end_events and evidence_seal. */
bool code_list_find_process(struct evidence *evidence, struct code_list *list, uint32_t *process,
                            struct error *error);
bool code_list_accept(struct evidence *evidence, const struct code_list *list, uint32_t process);

/* Turns the code of lists without times into claims. */
bool code_lists_seal(struct evidence *evidence);

#endif

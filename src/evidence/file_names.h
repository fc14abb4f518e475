/* The names of the kernel's file keys. A key is used again for another file, and its name can be recorded
 * before or after its use. */
#ifndef JITSTACK_EVIDENCE_FILE_NAMES_H
#define JITSTACK_EVIDENCE_FILE_NAMES_H

#include "base/intern.h"
#include "decode/kernel_io_events.h"

struct file_name_record {
    uint64_t key;
    int64_t time;
    uint32_t name;
    enum name_reach reach;
};

struct file_names {
    VECTOR(struct file_name_record) records;
    struct intern names; /* UTF-16 */
    bool is_sorted;
};

void file_names_deinit(struct file_names *table);

/* Passes over any event that names no file key. */
bool file_names_add_event(struct file_names *table, const struct event *event);

/* UTF-16; empty if it is unknown, or if the records before and after the time disagree. */
struct bytes file_names_find(struct file_names *table, uint64_t key, int64_t time);

#endif

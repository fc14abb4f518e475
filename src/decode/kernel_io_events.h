/* The payloads of the Windows kernel's events about disks, files and registry keys. Each decoder
 * returns false for an event of another kind, and for a short one. */
#ifndef JITSTACK_DECODE_KERNEL_IO_EVENTS_H
#define JITSTACK_DECODE_KERNEL_IO_EVENTS_H

#include "event/event.h"

/* What the kernel knows by an address, which it uses again for another. */
enum object_kind {
    OBJECT_FILE,
    OBJECT_OPEN_FILE,
    OBJECT_REGISTRY_KEY,
    OBJECT_KIND_COUNT
};

enum name_reach {
    NAME_FROM_NOW,
    NAME_UNTIL_NOW,
    NAME_AROUND_NOW, /* a rundown */
};

struct object_name {
    enum object_kind kind;
    enum name_reach reach;
    uint64_t address;
    struct bytes name; /* UTF-16 */
};

enum io_step {
    IO_WHOLE, /* it has no other event */
    IO_START,
    IO_END,
};

struct kernel_io {
    enum io_step step;
    uint64_t request;                    /* the address that a start and its end share */
    uint64_t objects[OBJECT_KIND_COUNT]; /* 0 for those that it does not concern */
    bool is_disk_read;
    bool closes_file;
    bool is_hard_fault;
    int64_t fault_time; /* when that began, in ticks of its file */
};

bool decode_object_name(const struct event *event, struct object_name *name);
/* A disk transfer, a hard fault, or an operation on a file or a registry key. */
bool decode_kernel_io(const struct event *event, struct kernel_io *io);

/* Whether it holds many context switches of one processor, up to its own time. */
bool is_switch_batch(const struct event_type *type);
/* Whether it names or lists objects of the whole machine, whichever thread its header has. */
bool is_ownerless_record(const struct event_type *type);

#endif

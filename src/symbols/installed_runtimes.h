/* The frameworks of the .NET installations on this machine: the folders ROOT/shared/NAME/VERSION. */
#ifndef JITSTACK_SYMBOLS_INSTALLED_RUNTIMES_H
#define JITSTACK_SYMBOLS_INSTALLED_RUNTIMES_H

#include "os/folder.h"
#include "symbols/runtime_kind.h"

struct installed_framework {
    const char *folder;
    const char *core_library; /* of the same version, whose header tells the system and the processor */
    uint32_t major_version;   /* 0 if unknown, like the next two */
    enum pe_os os;
    enum pe_machine machine;
    bool has_read_header;
};

/* A zeroed one has not looked yet. */
struct installed_runtimes {
    bool has_listed;
    struct name_list shared_folders;
    VECTOR(struct installed_framework) frameworks;
    bool has_other_files; /* in a shared folder, but in no framework */
    struct name_list texts;
};

void installed_runtimes_deinit(struct installed_runtimes *runtimes);
/* Does nothing the second time. */
bool installed_runtimes_list(struct installed_runtimes *runtimes);

/* Whether a process of that kind can have run any of their files. */
bool installed_runtimes_have_kind(struct installed_runtimes *runtimes, const struct runtime_kind *kind);
/* Whether it can have run this one. */
bool installed_file_is_of_kind(struct installed_runtimes *runtimes, const char *path,
                               const struct runtime_kind *kind);

#endif

/* Finds .NET processes and their diagnostics sockets, also under another TMPDIR or in a container. A
 * socket is connected to only if no process in sight accounts for it. */
#ifndef JITSTACK_COLLECT_DISCOVERY_H
#define JITSTACK_COLLECT_DISCOVERY_H

#include "base/error.h"
#include "os/running.h"

/* `running.pid` is 0 for one that is out of sight, in a container beside ours. */
struct dotnet_process {
    struct running_process running;
    struct buffer socket;  /* its path; empty if there is none */
    bool has_stale_socket; /* one for its id, but of an earlier process */
};

/* Call dotnet_process_deinit also after a failure. */
bool dotnet_process_read(struct dotnet_process *process, uint32_t pid);
void dotnet_process_deinit(struct dotnet_process *process);
/* The id by which a user chooses it. */
uint32_t dotnet_process_id(const struct dotnet_process *process);
/* The program, or the DLL that `dotnet` runs, without folder or extension. */
struct bytes dotnet_process_name(const struct running_process *process);
/* Whether that is its name or its program's. A folder, ".dll" and ".exe" in it are ignored, and so is case.
 */
bool dotnet_process_has_name(const struct dotnet_process *process, const char *name);

typedef bool dotnet_process_visitor(void *context, struct dotnet_process *process);
/* Visits those that have a socket or are NativeAOT programs: by rising id, and then those that are known only
 * by a socket in our TMPDIR. */
bool dotnet_processes_visit(dotnet_process_visitor *visit, void *context);

/* These two fail unless they find exactly one of those. Call dotnet_process_deinit also then. The id is
 * the one that we see or, if the socket is in our TMPDIR, the one in its container. */
bool dotnet_process_find(uint32_t pid, struct dotnet_process *process, struct error *error);
/* By its name or its program. */
bool dotnet_process_find_named(const char *name, struct dotnet_process *process, struct error *error);

#endif

/* Recognizes processes that run NativeAOT code, which mostly have no diagnostics socket to be found by. */
#ifndef JITSTACK_COLLECT_AOT_PROCESS_H
#define JITSTACK_COLLECT_AOT_PROCESS_H

#include "base/id_map.h"
#include "collect/launch.h"

/* Whether the file is such a program. */
bool aot_is_file(const char *path);
/* Whether the process runs one. */
bool aot_is_program(uint32_t pid);
/* Or a program in another language, without CoreCLR, that has loaded such a library. */
bool aot_is_loaded(uint32_t pid);

/* Looks for one among a command and what that starts. A zeroed search has not begun. */
struct aot_search {
    struct id_map older; /* the processes that were there before the command */
    double last_scan;
    uint32_t pid; /* of one that may still connect to our port */
    double found_at;
};

/* Call it while no runtime has connected. Gives the endpoint a stand-in for a program that never will. */
bool aot_search_step(struct aot_search *search, struct launch *launch, struct endpoint *endpoint);
void aot_search_deinit(struct aot_search *search);

#endif

#include "collect/leftovers.h"

#include "base/text.h"
#include "collect/discovery.h"

#include <string.h>

enum {
    DAEMON_SECONDS = 5
};

bool is_build_server(uint32_t pid)
{
    static const struct {
        const char *name;
        const char *word; /* that its command line has */
    } servers[] = {{"VBCSCompiler", "-pipename:"}, {"MSBuild", "nodemode:"}, {"rzc", "server"}};
    struct running_process process;
    bool found = false;
    if (running_process_read(&process, pid)) {
        const char *words = buffer_string(&process.command_line);
        for (size_t i = 0; i < COUNT_OF(servers); i++)
            for (size_t at = 0; at < process.command_line.size; at += strlen(words + at) + 1)
                found |= text_equal_folded(dotnet_process_name(&process), servers[i].name) &&
                         text_contains(words + at, servers[i].word);
    }
    running_process_deinit(&process);
    return found;
}

bool leftovers_are_awaited(const struct process_tree *tree, double quiet_seconds, bool *has_runtime)
{
    const struct seen_process *root = process_tree_find(tree, tree->root);
    bool has_other = false;
    *has_runtime = false;
    for (const struct seen_process *process = tree->seen.items;
         !*has_runtime && process < vector_end(&tree->seen); process++) {
        if (process == root || !process_tree_has_running(tree, process) || is_build_server(process->pid))
            continue;
        *has_runtime = process->is_runtime;
        /* One that has left the session is a daemon, such as an agent for keys, unless it soon starts .NET.
         */
        bool is_daemon = !root || running_state_of(process->pid).session_id != root->state.session_id;
        has_other |= !is_daemon || quiet_seconds < DAEMON_SECONDS;
    }
    return *has_runtime || has_other;
}

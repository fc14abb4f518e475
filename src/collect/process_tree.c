#include "collect/process_tree.h"

#include "collect/aot_process.h"
#include "os/now.h"

enum {
    MAX_LOOKS = 2,       /* a process that is just being started may not show its environment at the first */
    MEMORY_SECONDS = 5,  /* of a process that has ended, for the sake of its orphans */
    STARTUP_SECONDS = 3, /* after that, a process is probed for a runtime less often */
    PROBE_SECONDS = 1,
    CONNECTION_SECONDS = 1, /* .NET Core 3.1 never connects to a port */
    MAX_DEPTH = 1024,
};

void process_tree_deinit(struct process_tree *tree)
{
    vector_free(&tree->seen);
    id_map_deinit(&tree->index_by_pid);
}

struct seen_process *process_tree_find(const struct process_tree *tree, uint32_t pid)
{
    uint32_t index = id_map_get(&tree->index_by_pid, pid);
    return index == NO_ID ? NULL : &tree->seen.items[index];
}

/* The process of the tree that had this id when the other started, or NULL. */
static const struct seen_process *find_elder(const struct process_tree *tree, uint32_t pid,
                                             const struct seen_process *other)
{
    const struct seen_process *found = process_tree_find(tree, pid);
    return found && found != other && found->is_in_tree &&
                   found->state.start_ticks <= other->state.start_ticks
               ? found
               : NULL;
}

/* A shell also puts the other commands of a pipeline into a group, but it stays their parent. */
static bool is_orphan_of_tree(const struct process_tree *tree, const struct seen_process *process)
{
    const struct seen_process *parent = process_tree_find(tree, process->state.parent_pid);
    return find_elder(tree, process->state.session_id, process) ||
           (find_elder(tree, process->state.group_id, process) && parent &&
            parent->state.session_id != process->state.session_id);
}

static bool note_process(struct process_tree *tree, uint32_t pid, double now)
{
    struct seen_process *known = process_tree_find(tree, pid);
    if (known && known->last_seen == tree->last_look) {
        known->last_seen = now;
        return true;
    }
    struct seen_process process = {.pid = pid,
                                   .state = running_state_of(pid),
                                   .first_seen = now,
                                   .last_seen = now,
                                   .is_in_tree = pid == tree->root && tree->last_look == 0};
    if (known && known->state.start_ticks == process.state.start_ticks)
        known->last_seen = now; /* a list that changes while it is read can leave one out */
    else if (known)
        *known = process;
    return known || (id_map_put(&tree->index_by_pid, pid, (uint32_t)tree->seen.count) &&
                     vector_push(&tree->seen, process));
}

static bool forget_ended(struct process_tree *tree, double now)
{
    for (size_t i = tree->seen.count; i-- > 0;) {
        struct seen_process *process = &tree->seen.items[i];
        if (now - process->last_seen < MEMORY_SECONDS || process->pid == tree->root)
            continue;
        id_map_remove(&tree->index_by_pid, process->pid);
        *process = tree->seen.items[--tree->seen.count];
        if (i < tree->seen.count && !id_map_put(&tree->index_by_pid, process->pid, (uint32_t)i))
            return false;
    }
    return true;
}

static bool is_undecided(const struct seen_process *process, uint32_t own_pid)
{
    return !process->is_in_tree && process->looks < MAX_LOOKS && process->pid != own_pid;
}

static void admit_new_processes(struct process_tree *tree)
{
    uint32_t own_pid = running_own_pid();
    struct seen_process *end = vector_end(&tree->seen);
    uint64_t root_start =
        process_tree_find(tree, tree->root) ? process_tree_find(tree, tree->root)->state.start_ticks : 0;
    for (struct seen_process *process = tree->seen.items; tree->port && process < end; process++)
        if (is_undecided(process, own_pid) && process->state.start_ticks >= root_start)
            process->is_in_tree = running_environment_has(process->pid, tree->port);
    /* A child can come before its parent in the list. */
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (struct seen_process *process = tree->seen.items; process < end; process++)
            if (is_undecided(process, own_pid) &&
                (find_elder(tree, process->state.parent_pid, process) || is_orphan_of_tree(tree, process)))
                process->is_in_tree = has_grown = true;
    }
    for (struct seen_process *process = tree->seen.items; process < end; process++) {
        if (process->looks == MAX_LOOKS)
            continue;
        process->looks++;
        process->is_orphan =
            process->pid != tree->root && !find_elder(tree, process->state.parent_pid, process);
    }
}

bool process_tree_look(struct process_tree *tree)
{
    struct pid_list all = {0};
    double now = steady_seconds();
    bool ok = running_list(&all);
    for (size_t i = 0; ok && i < all.pids.count; i++)
        ok = note_process(tree, all.pids.items[i], now);
    vector_free(&all.pids);
    tree->last_look = now;
    if (!ok || !forget_ended(tree, now))
        return false;
    admit_new_processes(tree);
    return true;
}

bool process_tree_has_running(const struct process_tree *tree, const struct seen_process *process)
{
    if (!process->is_in_tree || process->last_seen != tree->last_look)
        return false;
    struct running_state state = running_state_of(process->pid);
    return state.exists && state.start_ticks == process->state.start_ticks;
}

static bool is_due_for_probe(const struct process_tree *tree, const struct seen_process *process)
{
    double now = tree->last_look;
    return process->is_in_tree && !process->is_runtime && process->last_seen == now &&
           process->last_probed < now &&
           (now - process->first_seen < STARTUP_SECONDS || now - process->last_probed >= PROBE_SECONDS);
}

static bool has_socket(uint32_t pid)
{
    struct running_process running;
    struct buffer socket = {0};
    bool found = running_process_read(&running, pid) && running_find_socket(&running, &socket, NULL) &&
                 socket.size > 0;
    running_process_deinit(&running);
    buffer_deinit(&socket);
    return found;
}

/* NativeAOT programs mostly have none, nor has a runtime whose diagnostics are off. They take more work to
 * recognize, so that is tried ever more seldom. */
static bool is_runtime_without_socket(struct seen_process *process, double now)
{
    unsigned probes = ++process->probes;
    if (probes == 1 || (probes & (probes - 1)) != 0)
        return false;
    if (process->runtime_since == 0 && running_has_runtime(process->pid))
        process->runtime_since = now;
    return process->runtime_since > 0 ? now - process->runtime_since >= CONNECTION_SECONDS
                                      : aot_is_program(process->pid);
}

struct seen_process *process_tree_next_runtime(struct process_tree *tree)
{
    for (struct seen_process *process = tree->seen.items; process < vector_end(&tree->seen); process++) {
        if (!is_due_for_probe(tree, process))
            continue;
        process->last_probed = tree->last_look;
        if (!process_tree_has_running(tree, process))
            continue;
        if (!has_socket(process->pid)) {
            if ((process->is_runtime = is_runtime_without_socket(process, tree->last_look)))
                return process;
            continue;
        }
        process->socket_since = process->socket_since > 0 ? process->socket_since : tree->last_look;
        if (tree->port && tree->last_look - process->socket_since < CONNECTION_SECONDS &&
            running_environment_has(process->pid, tree->port))
            continue;
        process->is_runtime = true;
        return process;
    }
    return NULL;
}

uint32_t process_tree_runtime_above(const struct process_tree *tree, const struct seen_process *process)
{
    for (int depth = 0; process && process->pid != tree->root && depth < MAX_DEPTH; depth++) {
        const struct seen_process *parent = find_elder(tree, process->state.parent_pid, process);
        process = parent ? parent : process_tree_find(tree, tree->root);
        if (process && process->is_runtime)
            return process->pid;
    }
    return 0;
}

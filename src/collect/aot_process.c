#include "collect/aot_process.h"

#include "collect/stand_in.h"
#include "image/aot_tables.h"
#include "image/file.h"
#include "os/channel.h"
#include "os/mappings.h"
#include "os/program.h"
#include "os/running.h"

enum {
    CHUNK_SIZE = 1 << 20
};

static const double SCAN_REST_SECONDS = 0.1;
/* A program that has the code for a socket connects before it does anything else. */
static const double CONNECTING_SECONDS = 2;

/* Takes over the source. NULL unless it is NativeAOT's work. */
static struct elf *open_if_aot(struct source *source)
{
    struct error ignored = {0};
    struct elf *elf = source ? elf_create(source, &ignored) : NULL;
    if (elf && aot_managed_code(elf))
        return elf;
    elf_destroy(elf);
    return NULL;
}

static bool is_aot(struct source *source)
{
    struct elf *elf = open_if_aot(source);
    bool is_open = elf;
    elf_destroy(elf);
    return is_open;
}

bool aot_is_file(const char *path)
{
    struct error ignored = {0};
    return is_aot(source_open(path, &ignored));
}

bool aot_is_program(uint32_t pid)
{
    return is_aot(program_open(pid));
}

bool aot_is_loaded(uint32_t pid)
{
    bool is_found = aot_is_program(pid);
    struct mappings mappings = {0};
    if (!is_found && !running_has_runtime(pid) && mappings_read(&mappings, pid))
        for (const struct mapping *at = mappings.list.items; !is_found && at < vector_end(&mappings.list);
             at++)
            is_found = at->is_executable && is_aot(mapping_open(at, pid));
    mappings_deinit(&mappings);
    return is_found;
}

/* The socket's code is linked in only for EventSourceSupport, and has the socket's name. */
static bool has_socket_code(const struct elf *elf)
{
    static const char name[] = "dotnet-diagnostic";
    const struct elf_section *constants = elf_find_section(elf, ".rodata");
    struct buffer chunk = {0};
    bool is_found = false;
    for (uint64_t at = 0; constants && !is_found && at < min_u64(constants->size, elf->source->size);
         at += CHUNK_SIZE) {
        elf_read_if_there(elf, constants->offset + at,
                          min_u64(CHUNK_SIZE + sizeof name, constants->size - at), &chunk);
        for (size_t i = 0; !is_found && i + strlen(name) <= chunk.size; i++)
            is_found = chunk.data[i] == (uint8_t)*name && memcmp(chunk.data + i, name, strlen(name)) == 0;
    }
    buffer_deinit(&chunk);
    return is_found;
}

static bool may_connect(const struct elf *elf, uint32_t pid)
{
    return has_socket_code(elf) && !running_environment_has(pid, "DOTNET_EnableDiagnostics=0") &&
           !running_environment_has(pid, "DOTNET_EnableDiagnostics_IPC=0");
}

/* Such a program starts in a millisecond, so our own child is stopped until the sampler is ready. A script
 * might notice if its child were. */
static bool consider(struct aot_search *search, const struct launch *launch, struct endpoint *endpoint,
                     uint32_t pid)
{
    struct elf *elf = open_if_aot(program_open(pid));
    if (!elf)
        return true;
    bool is_child = pid == launch->child.pid;
    if (is_child)
        program_hold(pid, true);
    bool is_awaited = may_connect(elf, pid);
    elf_destroy(elf);
    if (!is_awaited)
        return endpoint_use_stand_in(endpoint, pid, is_child);
    if (is_child)
        program_hold(pid, false);
    search->pid = pid;
    search->found_at = steady_seconds();
    return true;
}

/* Whatever the command starts inherits our port. */
static bool scan(struct aot_search *search, struct launch *launch, struct endpoint *endpoint)
{
    uint64_t launched_at = running_state_of(launch->child.pid).start_ticks;
    struct pid_list all = {0};
    struct id_map older = {0};
    bool ok = running_list(&all);
    for (size_t i = 0; ok && search->pid == 0 && !endpoint->stand_in && i < all.pids.count; i++) {
        uint32_t pid = all.pids.items[i];
        if (id_map_get(&search->older, pid) != NO_ID || running_state_of(pid).start_ticks < launched_at)
            ok = id_map_put(&older, pid, 0);
        else if (running_environment_has(pid, buffer_string(&launch->port)))
            ok = consider(search, launch, endpoint, pid);
    }
    vector_free(&all.pids);
    id_map_deinit(&search->older);
    search->older = older;
    search->last_scan = steady_seconds();
    return ok;
}

bool aot_search_step(struct aot_search *search, struct launch *launch, struct endpoint *endpoint)
{
    if (endpoint->stand_in || child_has_ended(&launch->child))
        return true;
    if (search->pid != 0 && !aot_is_program(search->pid))
        search->pid = 0;
    if (search->pid != 0)
        return steady_seconds() - search->found_at < CONNECTING_SECONDS ||
               endpoint_use_stand_in(endpoint, search->pid, false);
    if (!consider(search, launch, endpoint, launch->child.pid))
        return false;
    if (search->last_scan == 0) /* the command has started nothing yet */
        search->last_scan = steady_seconds();
    return steady_seconds() - search->last_scan < SCAN_REST_SECONDS || scan(search, launch, endpoint);
}

void aot_search_deinit(struct aot_search *search)
{
    id_map_deinit(&search->older);
}

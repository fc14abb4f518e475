#include "symbols/runtime_kind.h"

#include "base/search.h"

enum {
    /* On other systems than Windows, the runtime's clock counts one of these in a second. */
    NANOSECONDS = 1000000000,
    MICROSECONDS = 1000000,
    LAST_NETPERF_VERSION = 3,
    LAST_VERSION_WITHOUT_OS_NAME = 3,
};

uint32_t major_version_in(const char *folder_name)
{
    size_t digits = strspn(folder_name, "0123456789");
    return digits > 0 && digits <= 3 && folder_name[digits] == '.' ? (uint32_t)strtoul(folder_name, NULL, 10)
                                                                   : 0;
}

static enum pe_os os_named(const char *name)
{
    static const char *const names[] = {
        [PE_WINDOWS] = "Windows", [PE_LINUX] = "Linux", [PE_MACOS] = "macOS", [PE_FREEBSD] = "FreeBSD"};
    for (size_t os = PE_WINDOWS; os < COUNT_OF(names); os++)
        if (strcmp(name, names[os]) == 0)
            return (enum pe_os)os;
    return 0;
}

static enum pe_machine machine_named(const char *name)
{
    static const struct {
        const char *name;
        enum pe_machine machine;
    } known[] = {
        {"x86", MACHINE_X86}, {"x64", MACHINE_X64}, {"arm32", MACHINE_ARM}, {"arm64", MACHINE_ARM64}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return known[i].machine;
    return MACHINE_OTHER;
}

static void add_header(struct runtime_kind *kind, const struct trace_header *header)
{
    kind->pointer_size = header->pointer_size;
    if (header->container == CONTAINER_NETPERF)
        kind->highest_major_version = LAST_NETPERF_VERSION;
    if (!kind->os && header->clock.frequency != NANOSECONDS && header->clock.frequency != MICROSECONDS)
        kind->os = PE_WINDOWS;
}

static void add_description(struct runtime_kind *kind, const struct timeline *timeline,
                            const struct runtime_description *said)
{
    if (said->major_version)
        kind->major_version = said->major_version;
    if (!said->has_process_info)
        return;
    const char *os = timeline_string(timeline, said->os);
    kind->os = *os ? os_named(os) : kind->os;
    kind->machine = machine_named(timeline_string(timeline, said->architecture));
    if (!*os)
        kind->highest_major_version = LAST_VERSION_WITHOUT_OS_NAME;
}

/* A program that does not bring its own runtime loads modules from Microsoft.NETCore.App/VERSION. */
static uint32_t version_in_module_paths(const struct timeline *timeline, uint32_t process)
{
    static const char framework[] = "Microsoft.NETCore.App";
    const struct managed_module *modules = timeline->modules.items;
    size_t first;
    COUNT_LEADING(first, timeline->modules.count, i, modules[i].process < process);
    uint32_t highest = 0; /* a tool can also load the libraries of an older runtime, to inspect them */
    for (size_t i = first; i < timeline->modules.count && modules[i].process == process; i++) {
        const char *at = strstr(timeline_string(timeline, modules[i].path), framework);
        if (at && (at[strlen(framework)] == '/' || at[strlen(framework)] == '\\'))
            highest = (uint32_t)max_u64(highest, major_version_in(at + strlen(framework) + 1));
    }
    return highest;
}

struct runtime_kind runtime_kind_of(const struct evidence *evidence, uint32_t process)
{
    const struct timeline *timeline = evidence->timeline;
    struct runtime_kind kind = {.major_version = version_in_module_paths(timeline, process)};
    for (size_t i = 0; i < evidence->recording->files.count; i++) {
        const struct trace_header *header = &evidence->recording->files.items[i].header;
        if (header->container == CONTAINER_ETL) {
            kind.os = PE_WINDOWS;
        } else if (header->pid == timeline_process(timeline, process)->pid) {
            add_header(&kind, header);
            add_description(&kind, timeline, &evidence->files[i].runtime);
        }
    }
    return kind;
}

bool runtime_kind_allows_version(const struct runtime_kind *kind, uint32_t major_version)
{
    if (major_version && kind->major_version)
        return major_version == kind->major_version;
    return !kind->highest_major_version || major_version <= kind->highest_major_version;
}

bool runtime_kind_allows_code(const struct runtime_kind *kind, enum pe_os os, enum pe_machine machine)
{
    uint32_t pointer_size = machine == MACHINE_X86 || machine == MACHINE_ARM ? 4 : 8;
    return (!kind->os || !os || os == kind->os) &&
           (!machine || ((!kind->machine || machine == kind->machine) &&
                         (!kind->pointer_size || pointer_size == kind->pointer_size)));
}

/* Named sets of providers. Most of the names are dotnet-trace's. */
#ifndef JITSTACK_COLLECT_PROFILES_H
#define JITSTACK_COLLECT_PROFILES_H

#include "collect/protocol.h"

#define RUNTIME_PROVIDER "Microsoft-Windows-DotNETRuntime"
#define SAMPLER_PROVIDER "Microsoft-DotNETCore-SampleProfiler"

enum rundown_times {
    RUNDOWN_AT_START = 1,
    RUNDOWN_AT_END = 2,
};

/* Verbose events that are taken without the others of that level. */
enum verbose_events {
    VERBOSE_JIT_STARTS = 1,
    VERBOSE_HANDLE_WAITS = 2,
    VERBOSE_INLINEES = 4, /* the module and token of each method in an inline tree */
};

struct collect_profile {
    const char *name;
    const char *description;
    const char *providers; /* as users write them */
    bool is_default;
    bool samples;
    bool takes_any_sampler; /* otherwise only the runtime's, as in dotnet-trace */
    unsigned rundown;       /* bits of enum rundown_times */
    unsigned verbose;       /* bits of enum verbose_events */
};

/* Ends with one that has no name. */
extern const struct collect_profile collect_profiles[];

#endif

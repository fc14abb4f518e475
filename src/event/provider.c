#include "event/provider.h"

#include <string.h>

const struct provider_identity known_providers[PROVIDER_COUNT] = {
    [PROVIDER_CLR] = {"Microsoft-Windows-DotNETRuntime",
                      GUID(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4), FAMILY_NAMED},
    [PROVIDER_CLR_RUNDOWN] = {"Microsoft-Windows-DotNETRuntimeRundown",
                              GUID(0xa669021c, 0xc450, 0x4609, 0xa035, 0x5af59af4df18), FAMILY_NAMED},
    [PROVIDER_CLR_PRIVATE] = {"Microsoft-Windows-DotNETRuntimePrivate",
                              GUID(0x763fd754, 0x7086, 0x4dfe, 0x95eb, 0xc01a46faf4ca), FAMILY_NAMED},
    [PROVIDER_SAMPLE_PROFILER] = {"Microsoft-DotNETCore-SampleProfiler", {{0}}, FAMILY_NAMED},
    [PROVIDER_EVENTPIPE] = {"Microsoft-DotNETCore-EventPipe", {{0}}, FAMILY_NAMED},
    [PROVIDER_JITSTACK] = {"Jitstack", GUID(0x6a697473, 0x7461, 0x4c6b, 0x9d31, 0x5e0c8b27a4f6),
                           FAMILY_NAMED},
    [PROVIDER_UNIVERSAL_SYSTEM] = {"Universal.System", {{0}}, FAMILY_NAMED},
    [PROVIDER_UNIVERSAL_EVENTS] = {"Universal.Events", {{0}}, FAMILY_NAMED},
    [PROVIDER_EVENT_TRACING] = {"Microsoft-Windows-Kernel-EventTracing",
                                GUID(0xb675ec37, 0xbdb6, 0x4648, 0xbc92, 0xf3fdc74d3ca2), FAMILY_OTHER},
    [PROVIDER_IMAGE_ID] = {"ImageID", GUID(0xb3e675d7, 0x2554, 0x4f18, 0x830b, 0x2762732560de),
                           FAMILY_CLASSIC},
    [PROVIDER_SYSTEM_INFO] = {"SystemInfo", GUID(0x9b79ee91, 0xb5fd, 0x41c0, 0xa243, 0x4248e266e9d0),
                              FAMILY_CLASSIC},
    [PROVIDER_LOST_EVENTS] = {"LostEvent", GUID(0x6a399ae0, 0x4bc6, 0x4de9, 0x870b, 0x3657f8947e7e),
                              FAMILY_CLASSIC},
    [PROVIDER_KERNEL_TRACE] = {"Kernel.EventTrace", GUID(0x68fdd900, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3),
                               FAMILY_KERNEL},
    [PROVIDER_KERNEL_DISK] = {"Kernel.DiskIO", GUID(0x3d6fa8d4, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c),
                              FAMILY_KERNEL},
    [PROVIDER_KERNEL_MEMORY] = {"Kernel.Memory", GUID(0x3d6fa8d3, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c),
                                FAMILY_KERNEL},
    [PROVIDER_KERNEL_PROCESS] = {"Kernel.Process", GUID(0x3d6fa8d0, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c),
                                 FAMILY_KERNEL},
    [PROVIDER_KERNEL_FILE] = {"Kernel.FileIO", GUID(0x90cbdc39, 0x4a3e, 0x11d1, 0x84f4, 0x0000f80464e3),
                              FAMILY_KERNEL},
    [PROVIDER_KERNEL_THREAD] = {"Kernel.Thread", GUID(0x3d6fa8d1, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c),
                                FAMILY_KERNEL},
    [PROVIDER_KERNEL_TCP] = {"Kernel.TcpIp", GUID(0x9a280ac0, 0xc8e0, 0x11d1, 0x84e2, 0x00c04fb998a2),
                             FAMILY_KERNEL},
    [PROVIDER_KERNEL_UDP] = {"Kernel.UdpIp", GUID(0xbf3a50c5, 0xa9c9, 0x4988, 0xa005, 0x2df0b7c80f80),
                             FAMILY_KERNEL},
    [PROVIDER_KERNEL_REGISTRY] = {"Kernel.Registry", GUID(0xae53722e, 0xc863, 0x11d2, 0x8659, 0x00c04fa321a1),
                                  FAMILY_KERNEL},
    [PROVIDER_KERNEL_CONFIG] = {"Kernel.SystemConfig",
                                GUID(0x01853a65, 0x418f, 0x4f36, 0xaefc, 0xdc0f1d2fd235), FAMILY_KERNEL},
    [PROVIDER_KERNEL_PERF] = {"Kernel.PerfInfo", GUID(0xce1dbfb4, 0x137e, 0x4da6, 0x87b0, 0x3f59aa102cbc),
                              FAMILY_KERNEL},
    [PROVIDER_KERNEL_IMAGE] = {"Kernel.Image", GUID(0x2cb15d1d, 0x5fc1, 0x11d2, 0xabe1, 0x00a0c911f518),
                               FAMILY_KERNEL},
    [PROVIDER_KERNEL_STACK] = {"Kernel.StackWalk", GUID(0xdef2fe46, 0x7bd6, 0x4b80, 0xbd94, 0xf57fe20d0ce3),
                               FAMILY_KERNEL},
    [PROVIDER_LINUX_PERF] = {"Linux.Perf", {{0}}, FAMILY_OTHER},
};

enum provider provider_from_guid(const struct guid *guid)
{
    /* The zero GUID matches PROVIDER_OTHER first. */
    for (int provider = 0; provider < PROVIDER_COUNT; provider++)
        if (memcmp(guid, &known_providers[provider].guid, sizeof *guid) == 0)
            return (enum provider)provider;
    return PROVIDER_OTHER;
}

enum provider provider_from_name(const char *name)
{
    /* Kernel events exist only in ETW, which knows them by GUID. */
    for (int provider = 0; provider < PROVIDER_COUNT; provider++)
        if (known_providers[provider].family == FAMILY_NAMED &&
            strcmp(name, known_providers[provider].name) == 0)
            return (enum provider)provider;
    return PROVIDER_OTHER;
}

const char *provider_name(enum provider provider)
{
    return known_providers[provider].name;
}

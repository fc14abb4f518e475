#include "collect/wpr_profile.h"

static const char COLLECTORS[] =
    "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"
    "<!-- A trace of .NET Framework and .NET programs that can be named without a final rundown.\n"
    "     Record with:  wpr -start THIS.wprp -filemode -recordtempto FOLDER\n"
    "     Just before:  wpr -capturestateondemand, then wpr -flush\n"
    "     Then restart: \"Shut down\" only hibernates services while Fast Startup is on\n"
    "     Afterwards:   jitstack %s FOLDER/*.etl -->\n"
    "<WindowsPerformanceRecorder Version=\"1.0\" Author=\"jitstack\">\n"
    "  <Profiles>\n"
    "    <SystemCollector Id=\"Kernel\" Name=\"NT Kernel Logger\">\n"
    "      <BufferSize Value=\"1024\"/>\n"
    "      <Buffers Value=\"256\"/>\n"
    "    </SystemCollector>\n"
    "    <EventCollector Id=\"Code\" Name=\"jitstack code\">\n"
    "      <BufferSize Value=\"256\"/>\n"
    "      <Buffers Value=\"1024\"/>\n"
    "    </EventCollector>\n";

static const char RUNTIME_PROVIDERS[] =
    "    <!-- Microsoft-Windows-DotNETRuntime: loader 0x8, JIT 0x10, IL maps 0x20000, and the first use of\n"
    "         ReadyToRun methods 0x2000000000. Not 0x80, with which a capture-state request unloads every "
    "method. -->\n"
    "    <EventProvider Id=\"Runtime\" Name=\"e13c0d23-ccbc-4e12-931b-d9cc2eee27e4\" Level=\"5\" "
    "NonPagedMemory=\"true\">\n"
    "      <Keywords>\n"
    "        <Keyword Value=\"0x2000020018\"/>\n"
    "      </Keywords>\n"
    "    </EventProvider>\n"
    "    <!-- Microsoft-Windows-DotNETRuntimeRundown: loader, JIT and IL maps again, precompiled methods "
    "0x20,\n"
    "         and a start rundown 0x40. -->\n"
    "    <EventProvider Id=\"Rundown\" Name=\"a669021c-c450-4609-a035-5af59af4df18\" Level=\"5\" "
    "NonPagedMemory=\"true\">\n"
    "      <Keywords>\n"
    "        <Keyword Value=\"0x20038\"/>\n"
    "      </Keywords>\n"
    "      <CaptureStateOnStart>\n"
    "        <Keyword Value=\"0x20078\"/>\n"
    "      </CaptureStateOnStart>\n"
    "      <CaptureStateOnDemand>\n"
    "        <Keyword Value=\"0x20078\"/>\n"
    "      </CaptureStateOnDemand>\n"
    "    </EventProvider>\n";

/* Each list ends with NULL. */
static const char *const cpu_keywords[] = {"ProcessThread", "Loader", "SampledProfile", "CpuConfig", NULL};
static const char *const cpu_stacks[] = {"SampledProfile", NULL};
static const char *const wait_keywords[] = {"CSwitch",  "ReadyThread", "DiskIO", "DiskIOInit",
                                            "Filename", "HardFaults",  NULL};
/* A switch has the stack of a wait that ends, so one that never does needs that of the thread's rundown. */
static const char *const wait_stacks[] = {"CSwitch",       "ReadyThread",   "DiskReadInit", "DiskWriteInit",
                                          "DiskFlushInit", "ThreadDCStart", "ThreadDCEnd",  NULL};
static const char *const phase_providers[] = {"Wininit",    "Winlogon",     "Services", "Winsrv",
                                              "Subsys-Csr", "Kernel-Power", NULL};
static const char *const none[] = {NULL};

static void write_values(struct buffer *out, const char *element, const char *const *values)
{
    for (; *values; values++)
        buffer_format(out, "        <%s Value=\"%s\"/>\n", element, *values);
}

static void write_kernel_provider(struct buffer *out, bool is_cpu_only)
{
    buffer_text(out, "    <SystemProvider Id=\"System\">\n      <Keywords>\n");
    write_values(out, "Keyword", cpu_keywords);
    write_values(out, "Keyword", is_cpu_only ? none : wait_keywords);
    buffer_text(out, "      </Keywords>\n      <Stacks>\n");
    write_values(out, "Stack", cpu_stacks);
    write_values(out, "Stack", is_cpu_only ? none : wait_stacks);
    buffer_text(out, "      </Stacks>\n    </SystemProvider>\n");
}

static void write_profile(struct buffer *out, const char *mode, const char *const *phases)
{
    buffer_format(out,
                  "    <Profile Id=\"Jitstack.Verbose.%s\" Name=\"Jitstack\" "
                  "Description=\"A .NET trace that survives a shutdown\"\n"
                  "             DetailLevel=\"Verbose\" LoggingMode=\"%s\">\n"
                  "      <Collectors>\n"
                  "        <SystemCollectorId Value=\"Kernel\">\n"
                  "          <SystemProviderId Value=\"System\"/>\n"
                  "        </SystemCollectorId>\n"
                  "        <EventCollectorId Value=\"Code\">\n"
                  "          <EventProviders>\n"
                  "            <EventProviderId Value=\"Runtime\"/>\n"
                  "            <EventProviderId Value=\"Rundown\"/>\n",
                  mode, mode);
    for (; *phases; phases++)
        buffer_format(out, "            <EventProviderId Value=\"%s\"/>\n", *phases);
    buffer_text(out, "          </EventProviders>\n"
                     "        </EventCollectorId>\n"
                     "      </Collectors>\n"
                     "    </Profile>\n");
}

void write_wpr_profile(struct buffer *out, bool is_cpu_only)
{
    const char *const *phases = is_cpu_only ? none : phase_providers;
    buffer_format(out, COLLECTORS, is_cpu_only ? "report" : "timeline");
    write_kernel_provider(out, is_cpu_only);
    buffer_text(out, RUNTIME_PROVIDERS);
    for (const char *const *name = phases; *name; name++)
        buffer_format(
            out, "    <EventProvider Id=\"%s\" Name=\"Microsoft-Windows-%s\" NonPagedMemory=\"true\"/>\n",
            *name, *name);
    /* WPR wants a profile for each logging mode, although only a file outlasts a shutdown. */
    write_profile(out, "File", phases);
    write_profile(out, "Memory", phases);
    buffer_text(out, "  </Profiles>\n</WindowsPerformanceRecorder>\n");
}

#include "export/causes.h"

static const struct {
    const char *key;
    const char *text;
    const char *eventpipe_advice;
    const char *etw_advice; /* NULL if it is the same */
} causes[CAUSE_COUNT] = {
    [CAUSE_NO_RUNDOWN] = {"no_rundown", "no rundown",
                          "Record with `jitstack collect`, which takes the rundown first. If there is a "
                          "second trace of this process, or a perf map, give that too.",
                          "Record with the profile from `jitstack wpr-profile`, which asks for JIT events "
                          "and for a rundown at the start."},
    [CAUSE_RUNDOWN_CUT_SHORT] =
        {"rundown_cut_short", "rundown cut short",
         "Let the recorder finish, and give it a buffer that holds the whole rundown (dotnet-trace "
         "--buffersize 256).",
         "Let the rundown finish before the session stops, or ask for it when the recording starts."},
    [CAUSE_EVENTS_LOST] = {"events_lost", "events lost",
                           "Record with a larger buffer (dotnet-trace --buffersize) or fewer providers.",
                           "Record with more or larger buffers, or fewer providers."},
    [CAUSE_PRECOMPILED] =
        {"precompiled_without_image", "precompiled code without its image",
         "Its names are in the DLL, or in the .dbg file of a NativeAOT program. Give the folder of the "
         "program or runtime that was recorded with "
         "--symbols.",
         "Its names are in the image or its PDB. Give their folder with --symbols; `jitstack modules "
         "--need-symbols` lists them, and `jitstack symbols` helps with NGEN images."},
    [CAUSE_NATIVE] =
        {"native_without_symbols", "native code without its symbols",
         "Its names are in the ELF file or its debug file. Give their folder with --symbols, or download "
         "them "
         "by "
         "build id: with --symbol-server https://msdl.microsoft.com/download/symbols for .NET's, and with "
         "--use-symbol-servers from DEBUGINFOD_URLS for the system's. `jitstack modules --need-symbols` "
         "lists "
         "the modules; one that has no build id in the trace can be named only while recording. The kernel's "
         "names need the right to read /proc/kallsyms.",
         "Its names are in the module's PDB. Use --symbols or --symbol-server; `jitstack "
         "modules --need-symbols` lists the modules."},
    [CAUSE_AMBIGUOUS] =
        {"ambiguous", "several methods could have had the address",
         "Dynamic methods are freed and others take their addresses, and only JIT events tell when. "
         "Record with `jitstack collect`, or add Microsoft-Windows-DotNETRuntime:0x18:5, with a buffer that "
         "loses no events.",
         "Dynamic methods are freed and others take their addresses, and only JIT events tell when. "
         "Record with the profile from `jitstack wpr-profile`, with buffers that lose no events."},
    [CAUSE_OUTSIDE] =
        {"outside_known_ranges", "outside every known range",
         "Usually dynamic methods that were freed before the rundown, which JIT events "
         "(Microsoft-Windows-DotNETRuntime:0x18:5) name, or the runtime's own code where it calls managed "
         "code.",
         "Usually runtime stubs, code from another JIT compiler, or a wrong step of the stack walk. If whole "
         "modules are missing, record the kernel's image load events."},
};

/* NULL where a perf.data file needs no advice of its own. */
static const char *const perf_advice[CAUSE_COUNT] = {
    [CAUSE_NO_RUNDOWN] =
        "perf does not record the names of JIT code. Start the process with "
        "DOTNET_PerfMapEnabled=3 and keep its /tmp/perf-PID.map, or also give a nettrace of it.",
    [CAUSE_EVENTS_LOST] = "Record with a larger buffer (perf record -m) or a lower rate (-F).",
    [CAUSE_AMBIGUOUS] = "Dynamic methods are freed and others take their addresses. Record with -k "
                        "CLOCK_MONOTONIC, and give a jitdump or a nettrace with JIT events, which tell when.",
    [CAUSE_OUTSIDE] = "Usually a wrong step of the kernel's walk through code without frame pointers, or JIT "
                      "code that the map or the nettrace does not list, such as stubs and dynamic methods.",
};

const char *cause_key(enum cause cause)
{
    return causes[cause].key;
}

const char *cause_text(enum cause cause)
{
    return causes[cause].text;
}

const char *cause_advice(enum cause cause, const struct overview *overview)
{
    if (overview->is_of_perf && perf_advice[cause])
        return perf_advice[cause];
    return overview->is_etw && causes[cause].etw_advice ? causes[cause].etw_advice
                                                        : causes[cause].eventpipe_advice;
}

enum cause main_cause_of(const struct frame_counts *frames, const struct overview *overview)
{
    enum cause main_cause = CAUSE_NO_RUNDOWN;
    for (int cause = CAUSE_NO_RUNDOWN; cause < CAUSE_COUNT; cause++)
        if (cause != CAUSE_NATIVE && frames->by_cause[cause] > frames->by_cause[main_cause])
            main_cause = (enum cause)cause;
    /* An ETL nearly always has more of Windows' own frames, which would hide a cause that matters. */
    bool is_native = !overview->is_etw && frames->by_cause[CAUSE_NATIVE] > 10 * frames->by_cause[main_cause];
    return is_native ? CAUSE_NATIVE : main_cause;
}

const char *grade_key(enum grade grade)
{
    static const char *const keys[] = {"exact", "inferred", "ambiguous", "unnamed"};
    return keys[grade];
}

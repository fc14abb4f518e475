/* jitstack: names the .NET frames of .etl and .nettrace traces.
 *
 * A function that can fail returns NULL on success, and otherwise an error that the caller destroys. It
 * refuses a NULL argument that has no meaning here; other functions need a handle. A list in a struct has as
 * many entries as its count says, and none is NULL. Nothing that is passed in is kept after the call, except
 * the progress callback of a trace and its context. Text is UTF-8. Seconds count from the recording's start.
 *
 * An options struct starts with its own size, so it can grow; zero it, set `size`, then set what you need. A
 * zero field, or NULL for the whole struct, asks for the default. A struct that the library fills can gain
 * members at its end, and an enum can gain values.
 *
 * A trace, together with the profiles made from it, is for one thread at a time. Callbacks run on the thread
 * that called, and must return: no exception or longjmp may pass through the library. */
#ifndef JITSTACK_H
#define JITSTACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(default)
#endif

const char *jst_version(void);
/* Frees text that a function has handed over. */
void jst_text_destroy(char *text);

/* Errors */

typedef struct jst_error jst_error;

typedef enum jst_error_code {
    JST_ERROR_NONE = 0,
    JST_ERROR_OUT_OF_MEMORY = 1,
    JST_ERROR_IO = 2,
    JST_ERROR_NOT_A_TRACE = 3,
    JST_ERROR_UNSUPPORTED = 4,
    JST_ERROR_UNRELATED_FILES = 5, /* not of one boot */
    JST_ERROR_NOTHING_SELECTED = 6,
    JST_ERROR_BAD_ARGUMENT = 7,
    JST_ERROR_TARGET = 8, /* the process to record cannot be reached */
    JST_ERROR_CANCELLED = 9,
    JST_ERROR_PIPE_CLOSED = 10 /* the reader of the output has left */
} jst_error_code;

/* These four accept NULL, which is success. */
jst_error_code jst_error_get_code(const jst_error *error);

/* Names the cause. Safe to print on a terminal. */
const char *jst_error_get_message(const jst_error *error);

/* The file that it is about, as it was given, or NULL; and the offset in that file, or -1. */
const char *jst_error_get_file(const jst_error *error);
int64_t jst_error_get_offset(const jst_error *error);

/* Like the other functions that destroy or close something, it accepts NULL. */
void jst_error_destroy(jst_error *error);

/* Traces */

typedef struct jst_trace jst_trace;

typedef enum jst_activity {
    JST_ACTIVITY_READING = 0, /* most work takes two or more passes over a trace */
    JST_ACTIVITY_DOWNLOADING = 1,
    JST_ACTIVITY_UNPACKING = 2
} jst_activity;

typedef struct jst_progress {
    jst_activity activity;
    const char *name; /* of the file; safe to print on a terminal */
    uint64_t done;    /* in bytes */
    uint64_t total;   /* 0 if unknown */
    bool is_finished; /* this pass, download or archive is done */
} jst_progress;

typedef struct jst_open_options {
    size_t size;
    const char *const *perf_maps; /* paths of perf-PID.map and jit-PID.dump files */
    size_t perf_map_count;
    bool siblings; /* with x.etl, also open x.kernel*.etl, x.clr*.etl and x.user*.etl */
    /* If the one path is a pipe with a nettrace in it, read only its header now. Listing or trimming then
     * follows it as it arrives, once, unless that needs names or a second pass. Warnings come after that. */
    bool live;

    /* DLLs and symbol files are sought when a stack needs them; docs/reference/symbols.md says where. */
    bool no_symbols;                 /* use only what the trace holds */
    bool use_symbol_servers;         /* those of _NT_SYMBOL_PATH and DEBUGINFOD_URLS too */
    const char *const *symbol_paths; /* folders, stores, URLs of servers, or lists as in _NT_SYMBOL_PATH */
    size_t symbol_path_count;
    const char *symbol_cache;
    uint32_t symbol_timeout_seconds;

    /* Called during long work on this trace, now or later, and must not use the trace. Returning false fails
     * that work with JST_ERROR_CANCELLED, unless it is nearly done; it can then be tried again. */
    bool (*progress)(void *context, const jst_progress *progress);
    void *context;

    bool force; /* what is written from this trace may replace another trace, or an archive of one */
} jst_open_options;

/* Opens traces, or archives or folders of them, as one recording, and learns where its code was at each time.
 * "-" is standard input. A damaged trace opens, with warnings. */
jst_error *jst_trace_open(const char *const *paths, size_t path_count, const jst_open_options *options,
                          jst_trace **trace);

/* Destroy the trace's profiles first. */
void jst_trace_close(jst_trace *trace);

bool jst_trace_is_live(const jst_trace *trace);
/* False if a file is cut off or damaged, if events were lost, if a rundown was cut short, or if the recorder
 * noted that it missed the last events, as after a kill. */
bool jst_trace_is_complete(const jst_trace *trace);

/* NULL after the last. Later work can add more, on symbol files. Safe to print on a terminal, and holds until
 * the trace is closed. */
const char *jst_trace_get_warning(const jst_trace *trace, size_t index);

double jst_trace_get_seconds(const jst_trace *trace);

typedef struct jst_file {
    const char *name;
    const char *format; /* "etl", "nettrace" or "netperf" */
    uint64_t bytes;
    uint64_t events;
    uint64_t events_lost;
    int64_t damage_offset; /* where it is first damaged or cut off, or -1 */
} jst_file;

/* NULL after the last. It holds until the trace is closed. A live trace has none before it is read. */
const jst_file *jst_trace_get_file(const jst_trace *trace, size_t index);

/* Frames */

typedef enum jst_grade {
    JST_GRADE_EXACT = 0,
    JST_GRADE_INFERRED = 1,
    JST_GRADE_AMBIGUOUS = 2, /* it has no name, like the next */
    JST_GRADE_UNNAMED = 3
} jst_grade;

/* What is not known, or was not asked for, is NULL or 0. Its text is the trace's own: escape it to show it.
 */
typedef struct jst_frame {
    const char *name;   /* as reports show it */
    const char *method; /* the same without version, IL offset and line; "module!?" or "?!?" if it has none */
    const char *module;
    jst_grade grade;
    const char *cause; /* why it has no name; a key of `jitstack info --json` */
    uint64_t code_start;
    uint32_t code_size;
    const char *tier;
    uint32_t rejit;
    int32_t il_offset; /* -1 if it is not known */
    const char *file;
    uint32_t line;
} jst_frame;

typedef struct jst_place {
    size_t size;
    uint32_t pid;
    uint64_t address;
    double seconds;
    bool is_return_address; /* as all frames of a stack are, but the first */
    bool il_offset;         /* find this too */
    bool line;
} jst_place;

/* What was at an address of a process at a time. The frame holds until the next call for this trace. */
jst_error *jst_trace_resolve(jst_trace *trace, const jst_place *place, const jst_frame **frame);

/* Selects part of a trace. */
typedef struct jst_filter {
    size_t size;
    const char *const *processes; /* names or decimal ids; none selects all */
    size_t process_count;
    const uint64_t *threads; /* none selects all */
    size_t thread_count;
    double from_seconds; /* since the start of the recording */
    double to_seconds;   /* exclusive; 0 is the end */
    double last_seconds; /* in place of from_seconds: only this long before the end, or before to_seconds */
    const char *const *thread_names; /* these threads too; whole names, in any case */
    size_t thread_name_count;
} jst_filter;

/* Profiles */

typedef struct jst_profile jst_profile;

typedef enum jst_metric {
    JST_METRIC_SAMPLES = 0,
    JST_METRIC_TIME = 1,        /* samples, weighed in nanoseconds */
    JST_METRIC_EVENTS = 2,      /* every event that has a stack */
    JST_METRIC_ALLOCATIONS = 3, /* in bytes, with the type as the leaf */
    JST_METRIC_EXCEPTIONS = 4,
    JST_METRIC_CONTENTION = 5, /* nanoseconds waited for locks */
    /* Thread states, in nanoseconds. The leaf of a wait says what it was for. */
    JST_METRIC_CPU = 6,     /* running */
    JST_METRIC_READY = 7,   /* waiting for a processor */
    JST_METRIC_BLOCKED = 8, /* waiting for anything else */
    JST_METRIC_WALL = 9,    /* any of the three */
    JST_METRIC_AWAITS = 10  /* nanoseconds that async methods were suspended; it implies `async` */
} jst_metric;

/* As --metric spells it. Metrics are numbered from 0 without a gap, and it is NULL after the last. */
const char *jst_metric_get_name(jst_metric metric);

typedef enum jst_format {
    JST_FORMAT_NONE = 0,
    JST_FORMAT_FOLDED = 1,
    JST_FORMAT_SPEEDSCOPE = 2,
    JST_FORMAT_CHROMIUM = 3,
    JST_FORMAT_HTML = 4,
    JST_FORMAT_PPROF = 5,
    JST_FORMAT_FIREFOX = 6,
    JST_FORMAT_SQLITE = 7
} jst_format;

/* Both ignore case, and give JST_FORMAT_NONE if they know no such format. */
jst_format jst_format_from_name(const char *name);
jst_format jst_format_from_path(const char *path);

/* Whether the format shows samples in time order. */
bool jst_format_needs_order(jst_format format);

typedef struct jst_profile_options {
    size_t size;
    const jst_filter *filter;
    jst_metric metric;
    bool keep_order; /* for formats that need it; memory then grows with the length of the trace */
    const char *const *selectors; /* each PROVIDER[:ID|NAME]; JST_METRIC_EVENTS then counts only these */
    size_t selector_count;
    bool list_kinds; /* count the kinds of event that have stacks, for jst_profile_write_info */

    /* Details that split a method's frames, each where it is known. */
    bool by_version;            /* " [tier 1]" */
    bool il_offsets;            /* "+IL_002e" */
    bool lines;                 /* " [File.cs:42]" */
    const char *const *il_maps; /* files on how a profiler rewrote IL; see docs/reference/lines.md */
    size_t il_map_count;

    /* Each text matches a frame that has it in its name, or in the C# name that reports show, in any case. */
    const char *const *focus; /* keep only the stacks that match one of these */
    size_t focus_count;
    const char *const *exclude; /* drop the stacks that match one of these */
    size_t exclude_count;
    bool my_code; /* drop the frames of the framework and the OS, and the stacks that have no others */

    bool fall_back; /* if the trace has nothing for the metric, take WALL or else CPU where it has those */
    /* Also follow each thread and the runtime, for jst_profile_write_threads and jst_profile_write_timeline.
     * A report's text then goes on to the waits and the runtime's work. It needs a metric of thread states.
     */
    bool explain;
    bool has_instant; /* otherwise, threads are shown as they are at the end */
    double instant_seconds;
    bool async; /* put the code that tasks run under its logical callers, if the trace has task events */

    /* For ASP.NET Core; see docs/reference/requests.md. Either is an error if no request starts in the trace.
     */
    bool by_request;             /* jst_profile_write_report then has a row for each route, not each method */
    const char *const *requests; /* keep only the cost of requests with one of these in "GET /orders/17" */
    size_t request_count;
} jst_profile_options;

/* Reads the trace again, and resolves each stack at its own time. */
jst_error *jst_profile_create(jst_trace *trace, const jst_profile_options *options, jst_profile **profile);
void jst_profile_destroy(jst_profile *profile);

/* The cost of all its stacks, in the metric's unit. */
uint64_t jst_profile_get_total(const jst_profile *profile);

/* In the functions that walk, what the callback is given holds until it returns. If that returns false, the
 * walk ends without an error. It may call jst_trace_resolve, unless the trace is live. */

typedef struct jst_stack {
    uint32_t pid;
    const char *process_name; /* empty if it is not known */
    uint64_t tid;
    uint64_t count; /* of samples or events */
    uint64_t cost;
    const jst_frame *const *frames; /* leaf first */
    size_t frame_count;
    bool is_cut; /* the recorder left out its outer frames */
} jst_stack;

/* Each thread's stacks, as recorded: with PollGC helpers, and perhaps with no frame. Two can have the same
 * names, since a method can have several bodies. */
jst_error *jst_profile_walk_stacks(const jst_profile *profile,
                                   bool (*visit)(void *context, const jst_stack *stack), void *context);

typedef struct jst_method {
    const char *name;
    jst_grade grade; /* the worst of its frames */
    uint64_t self;
    uint64_t total;
} jst_method;

typedef struct jst_methods_options {
    size_t size;
    bool inclusive; /* rank by total cost, not self cost */
    bool raw;       /* do not charge PollGC helpers to their callers */
} jst_methods_options;

/* The rows of a report, most expensive first. */
jst_error *jst_profile_walk_methods(const jst_profile *profile, const jst_methods_options *options,
                                    bool (*visit)(void *context, const jst_method *method), void *context);

/* In the functions that write, the path "-" is standard output. A file appears whole or not at all. An
 * input is never replaced, and another trace only with `force`. Standard output is written past stdio, so
 * flush that first. */

typedef struct jst_report_options {
    size_t size;
    size_t limit;       /* rows in each table; 0 is all */
    const char *method; /* show only the methods of this name or, failing that, with this in their name */
    bool callers;       /* list each shown method's callers */
    bool callees;
    bool inclusive; /* rank by total cost, not self cost */
    bool raw;       /* do not charge PollGC helpers to their callers */
    bool json;
    size_t columns;  /* the width that text is fitted to; 0 is any */
    bool full_names; /* in text, whole frame names and not C# names */
    bool tree;       /* a call tree, whose rows `limit` counts; not with `method` */
} jst_report_options;

jst_error *jst_profile_write_report(const jst_profile *profile, const jst_report_options *options,
                                    const char *path);

/* What a base's costs are scaled to match, before they are subtracted. */
typedef enum jst_scale {
    JST_SCALE_TOTAL = 0,
    JST_SCALE_SECONDS = 1,
    JST_SCALE_NONE = 2
} jst_scale;

typedef struct jst_diff_options {
    size_t size;
    size_t limit; /* rows in each table; 0 is all */
    jst_scale scale;
    bool inclusive; /* compare total cost, not self cost */
    bool raw;
    bool json;
    size_t columns; /* as for a report */
    bool full_names;
} jst_diff_options;

/* The methods that gained and lost since `base`, which must have the same metric. Neither may be empty. */
jst_error *jst_profile_write_diff(const jst_profile *profile, const jst_profile *base,
                                  const jst_diff_options *options, const char *path);

typedef struct jst_annotate_options {
    size_t size;
    const char *method;             /* as for a report */
    size_t limit;                   /* of methods; 0 is all */
    const char *const *source_maps; /* each FROM=TO: source that was compiled in FROM is in TO */
    size_t source_map_count;
    bool download_source; /* from Source Link URLs */
    bool by_offset;       /* list IL offsets even where there is source */
    bool json;
} jst_annotate_options;

/* A method's cost by source line and code version. The profile must have il_offsets and lines. */
jst_error *jst_profile_write_annotation(jst_profile *profile, const jst_annotate_options *options,
                                        const char *path);

typedef struct jst_info_options {
    size_t size;
    bool json;
} jst_info_options;

/* What the trace holds and lacks, and why frames have no name. */
jst_error *jst_profile_write_info(const jst_profile *profile, const jst_info_options *options,
                                  const char *path);

typedef struct jst_text_options {
    size_t size;
    bool json;
    size_t columns; /* as for a report */
    bool full_names;
} jst_text_options;

/* Each thread's running, ready and blocked time, what it is doing, and whom it waits for. Like the next, it
 * needs a profile made with `explain`. */
jst_error *jst_profile_write_threads(const jst_profile *profile, const jst_text_options *options,
                                     const char *path);

/* Processes by start and exit, what the last one waited for, and the runtime's pauses. */
jst_error *jst_profile_write_timeline(const jst_profile *profile, const jst_text_options *options,
                                      const char *path);

/* An empty profile is an error that says why it is empty. */
jst_error *jst_profile_export(const jst_profile *profile, jst_format format, const char *path);

/* Exports JST_FORMAT_HTML into a new temporary folder, where it stays, and shows it in the program that
 * BROWSER names or in the user's default browser. `path`, unless NULL, receives the page's path for
 * jst_text_destroy, even if no browser starts; NULL if there is no page. */
jst_error *jst_profile_open_page(const jst_profile *profile, char **path);

typedef struct jst_page_options {
    size_t size;
    /* The filters and details, for every metric. What it says of order, explaining and falling back is
     * ignored. */
    const jst_profile_options *profile;
    bool opens_with_metric; /* that of `profile`, which then must not be empty; otherwise the page chooses */
    const char *const *source_maps; /* as for an annotation; with `lines`, the page holds source text */
    size_t source_map_count;

    jst_trace *base; /* unless NULL, the page also shows what changed since this trace */
    const jst_profile_options *base_profile; /* in place of `profile`, unless NULL */
    jst_scale scale;
} jst_page_options;

/* The whole HTML page: a report's findings, lanes for processes and threads, and every metric that the trace
 * has. It reads the trace once for each metric. JST_FORMAT_HTML gives a page of one profile only. */
jst_error *jst_trace_write_page(jst_trace *trace, const jst_page_options *options, const char *path);

/* Shows that page as jst_profile_open_page does. */
jst_error *jst_trace_open_page(jst_trace *trace, const jst_page_options *options, char **path);

/* Events */

typedef struct jst_events_options {
    size_t size;
    const jst_filter *filter;
    const char *const *selectors; /* each PROVIDER[:ID|NAME]; an event must match one; none selects all */
    size_t selector_count;
    uint64_t limit; /* 0 is all */
    bool stacks;
    bool json; /* JSON Lines */
} jst_events_options;

/* Reads the trace again, and lists its events with their fields. `count`, unless NULL, receives how many were
 * listed. Listing none is no error, and neither is a pipe whose reader has left. */
jst_error *jst_trace_write_events(jst_trace *trace, const jst_events_options *options, const char *path,
                                  uint64_t *count);

typedef struct jst_event {
    double seconds;
    uint32_t pid;             /* UINT32_MAX if it is not known */
    const char *process_name; /* or NULL */
    uint64_t tid;             /* UINT64_MAX if it is not known */
    const char *provider;     /* a name, or else a GUID */
    const char *name;
    uint32_t id; /* the opcode, for kernel events */
    uint32_t version;
    const uint8_t *payload;
    size_t payload_size;
    uint32_t pointer_size;
    const jst_frame *const *frames; /* leaf first, if stacks were asked for */
    size_t frame_count;
    uint32_t level;
    uint32_t opcode;
    uint64_t keywords;
    uint32_t processor; /* UINT32_MAX if it is not known */
} jst_event;

/* The same events, in time order. */
jst_error *jst_trace_walk_events(jst_trace *trace, const jst_events_options *options,
                                 bool (*visit)(void *context, const jst_event *event), void *context);

/* The event with its decoded fields, as a line of `jitstack events --json`. NULL if memory ran out. */
const char *jst_event_get_json(const jst_event *event);

/* Modules and symbols */

typedef enum jst_module_kind {
    JST_MODULE_NATIVE = 1,
    JST_MODULE_IL = 2,
    JST_MODULE_NGEN = 4,
    JST_MODULE_READYTORUN = 8
} jst_module_kind;

typedef struct jst_modules_options {
    size_t size;
    const jst_filter *filter;
    unsigned kinds; /* jst_module_kind bits; 0 is all */
    bool need_symbols;
    bool json;
} jst_modules_options;

/* Lists the modules whose code is on some stack, with the state of their symbols. */
jst_error *jst_trace_write_modules(jst_trace *trace, const jst_modules_options *options, const char *path);

/* Whether the path is of a DLL, a program or a folder. */
bool jst_is_image(const char *path);

typedef struct jst_symbols_options {
    size_t size;
    const char *const *images; /* files, or folders of them */
    size_t image_count;
    jst_trace *trace; /* if set, also the images with code that its events do not name */
    const jst_filter *filter;
    bool json;      /* the summary */
    uint64_t force; /* unless 0, a symbol file may replace a trace of its name */
} jst_symbols_options;

/* Adds an .r2rmap and a .ni.pdb for each ReadyToRun image to the symbol store `folder`. If some fail, the
 * rest are still made, and `summary`, unless NULL, still receives text for jst_text_destroy; otherwise NULL.
 */
jst_error *jst_make_symbols(const jst_symbols_options *options, const char *folder, char **summary);

/* Rewriting. The output has the trace's own format, and is zipped if its path ends in ".zip". `count`, unless
 * NULL, receives how many events were written. */

typedef struct jst_repair_options {
    size_t size;
    bool compress; /* an ETL's buffers */
    bool json;     /* the summary */
} jst_repair_options;

/* Writes a trace whose frames PerfView names too; with a NULL path, only plans it. `summary`, unless NULL,
 * receives text that says what is changed, for jst_text_destroy. */
jst_error *jst_trace_repair(jst_trace *trace, const jst_repair_options *options, const char *path,
                            char **summary);

typedef struct jst_merge_options {
    size_t size;
    bool compress;
    bool add_image_ids; /* to an ETL that lacks them, for the images that can be found */
} jst_merge_options;

jst_error *jst_trace_merge(jst_trace *trace, const jst_merge_options *options, const char *path,
                           uint64_t *count);

/* It comes in arrays, and so never grows. */
typedef struct jst_shift {
    const char *selector; /* PROVIDER[:ID|NAME] */
    double seconds;       /* the events' new time; INFINITY is the end */
} jst_shift;

typedef struct jst_trim_options {
    size_t size;
    const jst_filter *filter;
    const char *const *selectors; /* as for listing events */
    size_t selector_count;
    const jst_shift *shifts;
    size_t shift_count;
    bool children;      /* the filter's processes bring their descendants */
    bool prune_rundown; /* drop the methods that no kept stack uses */
    bool compress;
} jst_trim_options;

/* Writes the selected events, with their stacks and the records that name those. */
jst_error *jst_trace_trim(jst_trace *trace, const jst_trim_options *options, const char *path,
                          uint64_t *count);

typedef struct jst_relog jst_relog;

typedef struct jst_relog_options {
    size_t size;
    /* Called for each event in time order. Unless it says otherwise, the event is kept. Returning false fails
     * the relog with JST_ERROR_CANCELLED. */
    bool (*edit)(void *context, jst_relog *relog, const jst_event *event);
    void *context;
    bool compress;
} jst_relog_options;

/* Restamped and new events are held in memory. In an ETL a stack is mostly an event of its own, which names
 * its owner by time, so a restamped event loses it. */
jst_error *jst_trace_relog(jst_trace *trace, const jst_relog_options *options, const char *path,
                           uint64_t *count);

typedef struct jst_new_event {
    size_t size;
    double seconds;
    uint32_t pid;
    uint64_t tid;
    const char *provider; /* a name, or for an ETL a GUID */
    const char *name;     /* a nettrace keeps it */
    uint32_t id;
    uint32_t version;
    uint32_t level;
    uint32_t opcode; /* an ETL keeps it */
    uint64_t keywords;
    const void *payload;
    size_t payload_size;
} jst_new_event;

/* These three are for the callback. A time of INFINITY is the end. An event comes after those of the same
 * time that stay in place. */
void jst_relog_drop(jst_relog *relog);
jst_error *jst_relog_restamp(jst_relog *relog, double seconds);
jst_error *jst_relog_inject(jst_relog *relog, const jst_new_event *event);

/* Recording */

typedef enum jst_collect_phase {
    JST_PHASE_WAITING = 0, /* for the runtime */
    JST_PHASE_RECORDING = 1,
    JST_PHASE_STOPPING = 2,
    JST_PHASE_DONE = 3
} jst_collect_phase;

typedef enum jst_stop_cause {
    JST_STOP_NONE = 0,
    JST_STOP_ASKED = 1,
    JST_STOP_DURATION = 2,
    JST_STOP_EVENT = 3,
    JST_STOP_OUTPUT_FAILED = 4,
    JST_STOP_TARGET_EXITED = 5,
    JST_STOP_TARGET_DIED = 6, /* without ending its sessions */
    JST_STOP_ERROR = 7
} jst_stop_cause;

typedef enum jst_sampler {
    JST_SAMPLER_AUTO = 0,   /* the kernel's if it is allowed; in a status, there is no sampling */
    JST_SAMPLER_KERNEL = 1, /* Linux's; see docs/reference/linux.md */
    JST_SAMPLER_RUNTIME = 2
} jst_sampler;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): members are only ever added at the end */
typedef struct jst_collect_status {
    jst_collect_phase phase;
    jst_stop_cause stop_cause;
    const char *path;
    const char *process_name; /* safe to print on a terminal */
    uint32_t pid;
    double seconds;
    uint64_t bytes;
    uint64_t events;
    uint64_t events_lost;
    uint32_t snapshot_attempts;
    bool was_abandoned; /* the runtime's last events were not waited for */
    /* Once it is done: */
    uint64_t frames; /* of samples, without those in native libraries */
    uint64_t named_frames;
    int exit_status;   /* of a command that ended by itself, as a shell gives it; otherwise -1 */
    bool is_cut_short; /* the output took no more, so the last events are missing, and not counted as lost */
    double seconds_until_kill; /* while a command that was asked to end is waited for; otherwise 0 */
    bool was_killed;           /* the command did not end in time */
    /* From the start of the recording on: */
    const char *kernel_refusal; /* what the kernel's sampler needs, if it was tried in vain; otherwise NULL */
    jst_sampler sampler;
    uint32_t rate;                /* of the kernel's sampler */
    uint64_t kernel_records_lost; /* samples and context switches; they are not among events_lost */
    bool is_late_for_inlines;     /* the profile "inlines" was chosen without a command */
    /* With keep_last_seconds or max_bytes, `bytes` and `events` are those of the file as it is now. */
    double kept_seconds;     /* that the file has, once older events were dropped; otherwise 0 */
    bool has_outgrown_limit; /* the names leave too little room, so the file can be larger than max_bytes */
    /* With `children`, the name and the id are those of the tree's root, and the counts are of all processes.
     */
    const char *problems; /* with single processes: a line for each, which later calls repeat; or NULL */
    uint32_t processes;   /* that are or were recorded */
    uint32_t running_processes;
    uint32_t dead_processes;    /* that were killed or crashed */
    uint32_t skipped_processes; /* that could not be recorded */
    bool awaits_leftovers;      /* the root has ended, and processes that it started have not */
    uint32_t other_runtimes;    /* without `children`: the .NET processes that were seen under the target */
    /* Once it is done: what follows "died" or "exited", such as " of SIGKILL", for a terminal; or NULL. */
    const char *exit_phrase;
    uint32_t life; /* of a process that is followed, from 1 */
    /* Of the windows that were saved. The texts are of the latest, and are set only for `progress`. */
    bool takes_save_requests;
    uint32_t saves;
    uint32_t failed_saves;
    const char *saved_path;
    const char *save_reason; /* what follows "because" */
    const char *save_failure;
    bool is_kernel_only; /* a NativeAOT program without a socket, whose death takes no events with it */
} jst_collect_status;

typedef enum jst_collect_wish {
    JST_GO_ON = 0,
    JST_STOP = 1,      /* a command is asked to end, and recorded until it has */
    JST_ABANDON = 2,   /* stop without waiting for the runtime, and give a command 5 seconds at most */
    JST_END_INPUT = 3, /* go on, and end the silent input that a command has in place of a terminal */
    JST_SAVE = 4       /* go on, and save the window to a new file */
} jst_collect_wish;

typedef enum jst_sampling {
    JST_SAMPLING_DEFAULT = 0,
    JST_SAMPLING_OFF = 1,
    JST_SAMPLING_ON = 2
} jst_sampling;

typedef enum jst_rundown {
    JST_RUNDOWN_DEFAULT = 0,
    JST_RUNDOWN_NONE = 1,
    JST_RUNDOWN_START = 2,
    JST_RUNDOWN_END = 3,
    JST_RUNDOWN_BOTH = 4
} jst_rundown;

/* The texts have the syntax of the command line; see docs/reference/collect.md. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): members are only ever added at the end */
typedef struct jst_collect_options {
    size_t size;
    /* The target: exactly one of these four, or etw_session. */
    uint32_t pid;
    const char *name;
    const char *port;
    const char *const *command; /* ends with NULL; the program is ended with the recording */

    const char *profiles;
    const char *providers;
    const char *clr_events;
    const char *clr_level;
    jst_sampling sampling;
    jst_rundown rundown;
    uint32_t buffer_megabytes;
    double seconds; /* 0 is no limit */
    const char *stop_provider;
    const char *stop_event;
    const char *stop_fields;
    bool show_child_io;
    bool keep_suspended;
    /* Called about ten times a second. */
    jst_collect_wish (*progress)(void *context, const jst_collect_status *status);
    void *context;

    /* Windows: a running real-time ETW session, written as an ETL once the recording stops. Of the fields
     * above, rundown, seconds and progress apply. The status has the session's name as process_name, and no
     * frames. */
    const char *etw_session;
    const jst_trim_options *trim; /* what to keep of that session */

    bool force; /* the recording may replace a trace, or an archive of one */
    /* A file that the caller will write afterwards. If it may not be replaced, nothing is recorded. */
    const char *later_output;
    double kill_after; /* seconds that a command has to end once it is asked to; 0 is 120 */
    jst_sampler sampler;
    uint32_t rate; /* the kernel's samples in a second of CPU time; 0 is 1,000 */

    /* With either of these, the oldest events are dropped as it goes on; see
     * docs/reference/flight-recorder.md. */
    double keep_last_seconds; /* 0 is no limit, like the next */
    uint64_t max_bytes;       /* at least 2,000,000 */

    bool
        children; /* every .NET process under the pid, name or command; see docs/reference/process-trees.md */

    /* Each of these that is set saves the window to a new file, and goes on; see docs/reference/crashes.md.
     */
    const char *save_on_exceptions; /* types between commas, or "*" */
    double save_on_gc_pause_seconds;
    double save_on_stall_seconds;
    double save_on_cpu_percent; /* of one processor */
    double cpu_seconds;         /* over which that is measured; 0 is 5 */
    double save_gap_seconds;    /* the least time between two saves for one trigger; 0 is 60 */
    uint32_t max_saves;         /* for triggers, and as many again on request; 0 is 10 */
    bool take_save_requests;    /* those of jst_request_save; only one recording of a process can */

    bool wait; /* for a process of that `name` to appear */
    /* If over 1, it also waits for restarts. `progress` sees each life but the last end with JST_PHASE_DONE,
     * and the collection is that of the last one recorded. */
    uint32_t max_lives;
} jst_collect_options;

typedef struct jst_collection jst_collection;

/* Records until something stops it. The file can be read all the while; a NULL path names it after the
 * process.
 * `*collection` is set whenever a trace was written, even along with an error. The caller should ignore
 * SIGPIPE and SIGXFSZ. Except on Windows, a small child process is forked, which stops the sessions if this
 * one is killed; with a command, two more stay for as long as a process that the command started does. */
jst_error *jst_collect(const jst_collect_options *options, const char *path, jst_collection **collection);
const jst_collect_status *jst_collection_get_status(const jst_collection *collection);
void jst_collection_destroy(jst_collection *collection);

/* Makes the recorder with that process id, or with 0 the only one, save its window, and waits for that.
 * `path`, unless NULL, receives the new file's path for jst_text_destroy. */
jst_error *jst_request_save(uint32_t recorder_pid, char **path);

typedef struct jst_list_options {
    size_t size;
    bool json;
} jst_list_options;

/* The .NET processes that can be recorded. None of them is contacted. */
jst_error *jst_write_processes(const jst_list_options *options, const char *path);
jst_error *jst_write_collect_profiles(const jst_list_options *options, const char *path);

typedef struct jst_wpr_options {
    size_t size;
    bool force;      /* the profile may replace a trace, or an archive of one */
    size_t cpu_only; /* if not 0: no waits, disk I/O or shutdown phases. A bool would lie in padding. */
} jst_wpr_options;

/* A profile for Windows Performance Recorder. The first has the default options. */
jst_error *jst_write_wpr_profile(const char *path);
jst_error *jst_write_wpr_profile_with(const jst_wpr_options *options, const char *path);

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif

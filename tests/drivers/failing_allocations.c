/* usage: failing_allocations OUT SYMBOLS TRACE...
 *
 * Runs each kind of work once for every allocation that it makes, failing that one. It must then report a
 * lack of memory or give its usual output, and free everything. The linker sends the library's allocations
 * here. */
#include "base/hash.h"
#include "jitstack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BLOCKS = 4096
};

static void *blocks[MOST_BLOCKS];
static size_t block_count;
static long countdown; /* the allocation that takes it to 0 fails */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_realloc(void *block, size_t size);
void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);
char *__wrap_strdup(const char *text);
void __wrap_free(void *block);

static void *track(void *block)
{
    if (block_count == MOST_BLOCKS)
        abort();
    if (block)
        blocks[block_count++] = block;
    return block;
}

static void forget(const void *block)
{
    for (size_t i = block_count; i-- > 0;)
        if (blocks[i] == block) {
            blocks[i] = blocks[--block_count];
            return;
        }
}

void *__wrap_realloc(void *block, size_t size)
{
    if (--countdown == 0)
        return NULL;
    forget(block);
    return track(__real_realloc(block, size));
}

void *__wrap_malloc(size_t size)
{
    return __wrap_realloc(NULL, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return --countdown == 0 ? NULL : track(__real_calloc(count, size));
}

char *__wrap_strdup(const char *text)
{
    char *copy = __wrap_malloc(strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

void __wrap_free(void *block)
{
    forget(block);
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

enum work {
    REPORT,
    INFO,
    DIFF,
    ANNOTATE,
    EVENTS,
    MODULES,
    REPAIR,
    MERGE,
    TRIM,
    TRIM_BY_TIME,
    RELOG,
    WALK,
    FINDINGS,
    THREADS,
    THREADS_JSON,
    TIMELINE,
    TIMELINE_JSON,
    WAITS,
    REQUESTS,
    FIRST_EXPORT,
    WORK_COUNT = FIRST_EXPORT + JST_FORMAT_SQLITE,
    PAGE = WORK_COUNT /* It reads a trace many times, so it is done alone, for an output named .html */
};

static bool move_every_other(void *context, jst_relog *relog, const jst_event *event)
{
    (void)context;
    jst_error_destroy(event->id % 2 ? jst_relog_restamp(relog, 0.001) : NULL);
    return true;
}

static bool take_event(void *context, const jst_event *event)
{
    (void)context;
    return event != NULL;
}

static bool take_method(void *context, const jst_method *method)
{
    (void)context;
    return method != NULL;
}

static bool note_place(void *context, const jst_stack *stack)
{
    jst_place *place = context;
    place->pid = stack->pid;
    place->address = stack->frames[0]->code_start;
    return true;
}

static jst_error *walk(jst_trace *trace, const jst_profile *profile)
{
    jst_events_options events = {.size = sizeof events, .stacks = true};
    jst_place place = {.size = sizeof place, .line = true};
    const jst_frame *frame;
    jst_error *error = jst_trace_walk_events(trace, &events, take_event, NULL);
    error = error ? error : jst_profile_walk_methods(profile, NULL, take_method, NULL);
    error = error ? error : jst_profile_walk_stacks(profile, note_place, &place);
    return error ? error : jst_trace_resolve(trace, &place, &frame);
}

static jst_error *use_profile(jst_trace *trace, enum work work, const char *out)
{
    jst_profile_options options = {.size = sizeof options,
                                   .keep_order = true,
                                   .list_kinds = true,
                                   .by_version = true,
                                   .il_offsets = true,
                                   .lines = true};
    jst_profile *profile = NULL;
    jst_error *error = jst_profile_create(trace, &options, &profile);
    if (!error && work == REPORT)
        error = jst_profile_write_report(
            profile, &(jst_report_options){.size = sizeof(jst_report_options), .callers = true}, out);
    else if (!error && work == WALK)
        error = walk(trace, profile);
    else if (!error && work == INFO)
        error = jst_profile_write_info(profile, NULL, out);
    else if (!error && work == DIFF)
        error = jst_profile_write_diff(profile, profile, NULL, out);
    else if (!error && work == ANNOTATE)
        error = jst_profile_write_annotation(
            profile, &(jst_annotate_options){.size = sizeof(jst_annotate_options), .method = "!"}, out);
    else if (!error)
        error = jst_profile_export(profile, (jst_format)(work - FIRST_EXPORT + 1), out);
    jst_profile_destroy(profile);
    return error;
}

static jst_error *use_thread_states(jst_trace *trace, enum work work, const char *out)
{
    jst_profile_options options = {.size = sizeof options,
                                   .metric = work == FINDINGS ? JST_METRIC_CPU : JST_METRIC_WALL,
                                   .fall_back = true,
                                   .explain = work != WAITS,
                                   .async = true};
    jst_text_options text = {.size = sizeof text, .json = work == THREADS_JSON || work == TIMELINE_JSON};
    jst_profile *profile = NULL;
    jst_error *error = jst_profile_create(trace, &options, &profile);
    if (!error && (work == THREADS || work == THREADS_JSON))
        error = jst_profile_write_threads(profile, &text, out);
    else if (!error && (work == TIMELINE || work == TIMELINE_JSON))
        error = jst_profile_write_timeline(profile, &text, out);
    else if (!error)
        error = jst_profile_write_report(profile, NULL, out);
    jst_profile_destroy(profile);
    return error;
}

/* Most traces have none, which is an error of its own. */
static jst_error *use_requests(jst_trace *trace, const char *out)
{
    static const char *const request = "/";
    jst_profile_options options = {.size = sizeof options,
                                   .metric = JST_METRIC_CPU,
                                   .by_request = true,
                                   .requests = &request,
                                   .request_count = 1};
    jst_profile *profile = NULL;
    jst_error *error = jst_profile_create(trace, &options, &profile);
    if (error && jst_error_get_code(error) == JST_ERROR_NOTHING_SELECTED) {
        jst_error_destroy(error);
        return NULL;
    }
    error = error ? error : jst_profile_write_report(profile, NULL, out);
    jst_profile_destroy(profile);
    return error;
}

static jst_error *trim_by_time(jst_trace *trace, const char *out)
{
    jst_filter filter = {.size = sizeof filter, .from_seconds = 0.012};
    jst_error *error = jst_trace_trim(
        trace, &(jst_trim_options){.size = sizeof(jst_trim_options), .filter = &filter}, out, NULL);
    if (!error || jst_error_get_code(error) != JST_ERROR_NOTHING_SELECTED)
        return error;
    jst_error_destroy(error);
    return NULL;
}

static jst_error *use_trace(jst_trace *trace, enum work work, const char *out)
{
    switch (work) {
    case EVENTS:
        return jst_trace_write_events(
            trace, &(jst_events_options){.size = sizeof(jst_events_options), .stacks = true}, out, NULL);
    case PAGE:
        return jst_trace_write_page(trace, NULL, out);
    case MODULES:
        return jst_trace_write_modules(trace, NULL, out);
    case REPAIR:
        return jst_trace_repair(trace, NULL, out, NULL);
    case MERGE:
        return jst_trace_merge(
            trace, &(jst_merge_options){.size = sizeof(jst_merge_options), .add_image_ids = true}, out, NULL);
    case TRIM:
        return jst_trace_trim(
            trace, &(jst_trim_options){.size = sizeof(jst_trim_options), .prune_rundown = true}, out, NULL);
    case TRIM_BY_TIME:
        return trim_by_time(trace, out);
    case REQUESTS:
        return use_requests(trace, out);
    case RELOG:
        return jst_trace_relog(
            trace, &(jst_relog_options){.size = sizeof(jst_relog_options), .edit = move_every_other}, out,
            NULL);
    case FINDINGS:
    case THREADS:
    case THREADS_JSON:
    case TIMELINE:
    case TIMELINE_JSON:
    case WAITS:
        return use_thread_states(trace, work, out);
    default:
        return use_profile(trace, work, out);
    }
}

static uint64_t digest_of(const char *path)
{
    static char content[1 << 20];
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(content, 1, sizeof content, file) : 0;
    if (file)
        fclose(file);
    remove(path);
    return XXH3_64bits(content, size);
}

/* Returns what is wrong, or NULL. */
static const char *attempt(int argc, char **argv, enum work work, long failing, uint64_t *usual)
{
    jst_open_options options = {
        .size = sizeof options, .symbol_paths = (const char *const *)argv + 2, .symbol_path_count = 1};
    jst_trace *trace;
    countdown = failing;
    jst_error *error = jst_trace_open((const char *const *)argv + 3, (size_t)argc - 3, &options, &trace);
    error = error ? error : use_trace(trace, work, argv[1]);
    bool has_failed = error != NULL;
    bool is_explained = !error || (failing > 0 && jst_error_get_code(error) == JST_ERROR_OUT_OF_MEMORY);
    if (!is_explained)
        puts(jst_error_get_message(error));
    jst_error_destroy(error);
    jst_trace_close(trace);
    uint64_t digest = digest_of(argv[1]);
    *usual = failing > 0 ? *usual : digest;
    bool has_leak = block_count > 0;
    block_count = 0;
    return has_leak                                               ? "a leak"
           : !is_explained                                        ? "another error"
           : digest != (has_failed ? digest_of(argv[1]) : *usual) ? "another output"
                                                                  : NULL;
}

int main(int argc, char **argv)
{
    long runs = 0;
    int faults = 0;
    bool is_page = jst_format_from_path(argv[1]) == JST_FORMAT_HTML;
    enum work last = is_page ? PAGE : WORK_COUNT - 1;
    for (enum work work = is_page ? PAGE : 0; work <= last; work++) {
        uint64_t usual = 0;
        for (long failing = 0; failing == 0 || countdown <= 0; failing++, runs++) {
            const char *fault = attempt(argc, argv, work, failing, &usual);
            if (fault)
                faults += printf("work %d, allocation %ld: %s\n", (int)work, failing, fault) > 0;
        }
    }
    printf("%ld runs\n", runs);
    return faults > 0;
}

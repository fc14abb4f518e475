#include "fuzz.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

static const char NOWHERE[] = "/dev/null";

/* Takes one of `count` ways, using up some of the choice. */
static unsigned pick(uint32_t *choice, unsigned count)
{
    unsigned way = *choice % count;
    *choice /= count;
    return way;
}

static bool flip(uint32_t *choice)
{
    return pick(choice, 2) != 0;
}

static void write_profile(jst_profile *profile, jst_format format, uint32_t choice)
{
    bool json = flip(&choice);
    jst_report_options report = {.size = sizeof report, .callers = true, .callees = true, .json = json};
    jst_info_options info = {.size = sizeof info, .json = json};
    jst_diff_options diff = {.size = sizeof diff, .json = json};
    jst_annotate_options annotate = {.size = sizeof annotate, .method = "a", .json = json};
    if (format != JST_FORMAT_NONE) {
        fuzz_succeeded(jst_profile_export(profile, format, NOWHERE));
        return;
    }
    fuzz_succeeded(jst_profile_write_report(profile, &report, NOWHERE));
    fuzz_succeeded(jst_profile_write_info(profile, &info, NOWHERE));
    fuzz_succeeded(jst_profile_write_diff(profile, profile, &diff, NOWHERE));
    fuzz_succeeded(jst_profile_write_annotation(profile, &annotate, NOWHERE));
}

static jst_metric pick_metric(uint32_t *choice)
{
    unsigned count = 1;
    while (jst_metric_get_name((jst_metric)count))
        count++;
    return (jst_metric)pick(choice, count);
}

static void make_profile(jst_trace *trace, uint32_t choice)
{
    jst_format format = flip(&choice) ? JST_FORMAT_NONE : (jst_format)(1 + pick(&choice, JST_FORMAT_SQLITE));
    jst_profile_options options = {.size = sizeof options, .keep_order = jst_format_needs_order(format)};
    options.metric = flip(&choice) ? JST_METRIC_SAMPLES : pick_metric(&choice);
    options.list_kinds = flip(&choice);
    options.async = !options.list_kinds;
    options.by_version = options.il_offsets = options.lines = flip(&choice);
    jst_profile *profile;
    if (!fuzz_succeeded(jst_profile_create(trace, &options, &profile)))
        return;
    write_profile(profile, format, choice);
    jst_profile_destroy(profile);
}

static void explain(jst_trace *trace, uint32_t choice)
{
    static const char *const process = "100";
    static const char *const focus = "a";
    jst_filter filter = {.size = sizeof filter, .processes = &process, .process_count = flip(&choice)};
    filter.from_seconds = flip(&choice) ? 0.002 : 0;
    jst_profile_options options = {.size = sizeof options,
                                   .filter = &filter,
                                   .focus = &focus,
                                   .fall_back = true,
                                   .explain = true,
                                   .async = true,
                                   .instant_seconds = 0.004};
    options.metric = flip(&choice) ? JST_METRIC_CPU : JST_METRIC_WALL;
    options.focus_count = pick(&choice, 4) == 0;
    options.has_instant = pick(&choice, 4) == 0;
    if (pick(&choice, 4) == 0) {
        jst_page_options page = {
            .size = sizeof page, .profile = &options, .base = flip(&choice) ? trace : NULL};
        options.lines = flip(&choice);
        fuzz_succeeded(jst_trace_write_page(trace, &page, NOWHERE));
        return;
    }
    jst_profile *profile;
    if (!fuzz_succeeded(jst_profile_create(trace, &options, &profile)))
        return;
    jst_text_options text = {.size = sizeof text, .json = flip(&choice)};
    text.columns = flip(&choice) ? 40 : 0;
    jst_report_options report = {.size = sizeof report, .columns = text.columns};
    fuzz_succeeded(jst_profile_write_report(profile, &report, NOWHERE));
    fuzz_succeeded(jst_profile_write_threads(profile, &text, NOWHERE));
    fuzz_succeeded(jst_profile_write_timeline(profile, &text, NOWHERE));
    jst_profile_destroy(profile);
}

static void report_requests(jst_trace *trace, uint32_t choice)
{
    static const char *const request = "/*1";
    jst_profile_options options = {.size = sizeof options, .by_request = true, .requests = &request};
    options.metric = flip(&choice) ? JST_METRIC_CPU : pick_metric(&choice);
    options.request_count = flip(&choice);
    jst_profile *profile;
    if (!fuzz_succeeded(jst_profile_create(trace, &options, &profile)))
        return;
    jst_report_options report = {.size = sizeof report, .json = flip(&choice)};
    fuzz_succeeded(jst_profile_write_report(profile, &report, NOWHERE));
    jst_profile_destroy(profile);
}

static void list_events(jst_trace *trace, uint32_t choice)
{
    jst_events_options options = {.size = sizeof options, .stacks = true, .json = flip(&choice)};
    fuzz_succeeded(jst_trace_write_events(trace, &options, NOWHERE, NULL));
}

static void list_modules(jst_trace *trace, uint32_t choice)
{
    jst_modules_options options = {.size = sizeof options, .json = flip(&choice)};
    fuzz_succeeded(jst_trace_write_modules(trace, &options, NOWHERE));
}

static bool may_compress(const jst_trace *trace, uint32_t *choice)
{
    return strcmp(jst_trace_get_file(trace, 0)->format, "etl") == 0 && flip(choice);
}

static void repair(jst_trace *trace, uint32_t choice)
{
    jst_repair_options options = {.size = sizeof options, .compress = may_compress(trace, &choice)};
    options.json = flip(&choice);
    char *summary = NULL;
    fuzz_succeeded(jst_trace_repair(trace, &options, NOWHERE, &summary));
    jst_text_destroy(summary);
}

static void trim(jst_trace *trace, uint32_t choice)
{
    static const char *const process = "100";
    static const jst_shift shift = {"rundown", INFINITY};
    jst_filter filter = {
        .size = sizeof filter, .processes = &process, .from_seconds = 0.002, .to_seconds = 0.05};
    jst_trim_options options = {.size = sizeof options, .filter = &filter, .shifts = &shift};
    options.compress = may_compress(trace, &choice);
    options.children = flip(&choice);
    filter.process_count = options.children;
    options.shift_count = flip(&choice);
    options.prune_rundown = flip(&choice);
    fuzz_succeeded(jst_trace_trim(trace, &options, NOWHERE, NULL));
}

void exercise_trace(struct bytes content)
{
    static void (*const uses[])(jst_trace *, uint32_t) = {
        make_profile, make_profile, make_profile, explain, explain, explain,
        list_events,  list_events,  list_modules, repair,  trim,    report_requests};
    /* The content makes the choices, so that every input is a plain trace that the program can be given. */
    uint32_t choice = (uint32_t)crc32_z(0, content.data, content.size);
    struct fuzz_file file = fuzz_file_create(content);
    const char *path = file.path;
    jst_open_options options = {.size = sizeof options, .no_symbols = true};
    jst_trace *trace;
    if (fuzz_succeeded(jst_trace_open(&path, 1, &options, &trace))) {
        unsigned use = pick(&choice, COUNT_OF(uses));
        uses[use](trace, choice);
        jst_trace_close(trace);
    }
    source_destroy(file.source);
}

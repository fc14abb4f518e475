/* IL offsets, source lines and annotated source. */
#include "api/profile.h"
#include "base/escape.h"
#include "export/annotate.h"
#include "export/why_empty.h"
#include "symbols/frame_names.h"
#include "symbols/source_text.h"
#include "trace/inputs.h"

static bool add_rewrites(struct trace *trace, struct il_rewrites *rewrites, const char *path,
                         struct error *error)
{
    struct buffer text = {0};
    bool ok = inputs_read_text(trace, path, &text, error) &&
              il_rewrites_add(rewrites, path, buffer_string(&text), error);
    buffer_deinit(&text);
    return ok;
}

/* A user who asked for details and got none would otherwise be left to guess why. */
static bool warn_of_gaps(const jst_profile *profile, const struct il_rewrites *rewrites)
{
    struct trace *trace = profile->trace;
    bool has_offsets = false;
    bool has_lines = false;
    bool has_doubts = false;
    for (size_t i = 0; i < profile->stacks.frames.count; i++) {
        const struct frame *frame = &profile->stacks.frames.items[i];
        has_offsets |= frame->il_offset != NO_ID;
        has_lines |= frame->line != NO_ID;
        has_doubts |= frame->may_be_rewritten;
    }
    for (size_t i = 0; i < rewrites->methods.count; i++)
        if (!rewrites->methods.items[i].is_used &&
            !trace_warn(trace,
                        "the IL map of %s is not used: no ReJITted method of that name is on the stacks",
                        printable(rewrites->methods.items[i].method).text))
            return false;
    if (trace->detail_finder.has_met_edits &&
        !trace_warn(trace, "hot reload replaced some methods; their new code has no source lines"))
        return false;
    if (has_doubts)
        return trace_warn(trace, "a profiler replaced the IL of methods marked ReJIT; unless it told the "
                                 "runtime how, their offsets and lines need --il-map");
    if (profile->profile.count == 0 || !profile->stacks.keeps_offsets || has_lines)
        return true;
    if (trace->evidence.il_maps.count == 0 && !has_offsets)
        return trace_warn(trace, "the trace has no IL maps; record with the runtime's keyword 0x20000 at "
                                 "level 5, as `jitstack collect` does");
    return !profile->wanted.lines || profile->wanted.il_offsets ||
           trace_warn(trace,
                      "no frame has a source line; give the folder of the program's PDBs with --symbols");
}

static bool wants_any(struct frame_details wanted)
{
    return wanted.versions || wanted.il_offsets || wanted.lines;
}

bool api_describe_frames(struct trace *trace, struct stack_table *stacks, struct frame_details wanted,
                         struct il_rewrites *rewrites, struct error *error)
{
    trace->detail_finder.rewrites = rewrites;
    struct error *outer_error = trace->recording.pass_error;
    trace->recording.pass_error = error; /* placing an image can take a pass */
    bool ok =
        name_frames(stacks, error) &&
        (!wants_any(wanted) || (detail_finder_describe(&trace->detail_finder, stacks, wanted) &&
                                rename_frames(stacks, wanted.versions, wanted.il_offsets, wanted.lines)));
    trace->recording.pass_error = outer_error;
    trace->detail_finder.rewrites = NULL;
    return ok;
}

bool api_name_frames(jst_profile *profile, const jst_profile_options *options, struct error *error)
{
    struct il_rewrites rewrites = {0};
    profile->wanted = (struct frame_details){options->by_version, options->il_offsets, options->lines};
    bool ok = true;
    for (size_t i = 0; ok && i < options->il_map_count; i++)
        ok = add_rewrites(profile->trace, &rewrites, options->il_maps[i], error);
    ok = ok && api_describe_frames(profile->trace, &profile->stacks, profile->wanted, &rewrites, error) &&
         profile_count_all_frames(&profile->profile) &&
         (!wants_any(profile->wanted) || warn_of_gaps(profile, &rewrites));
    il_rewrites_deinit(&rewrites);
    return ok;
}

static bool make_valid(struct trace *trace, struct buffer *text)
{
    struct buffer valid = {0};
    text_file_to_utf8(&trace->evidence.converter, buffer_bytes(text), &valid);
    bool ok = !text->failed && !valid.failed;
    buffer_deinit(text);
    *text = valid;
    return ok;
}

static bool add_source(jst_profile *profile, struct source_finder *finder, struct annotated_method *method)
{
    struct trace *trace = profile->trace;

    struct line_origin origin;
    struct line_range range;
    if (!detail_finder_find_lines(&trace->detail_finder, &profile->stacks.frames.items[method->frame],
                                  &origin))
        return false;
    if (!origin.table || !(origin.token ? line_table_method_range(origin.table, origin.token, &range)
                                        : line_table_code_range(origin.table, origin.code, &range)))
        return true;
    struct buffer path = {0};
    buffer_text(&path, line_table_document(origin.table, range.document)->path);
    method->file =
        make_valid(trace, &path) ? intern_add(&profile->stacks.texts, path.data, path.size) : NO_ID;
    method->first_line = range.first;
    method->last_line = range.last;
    buffer_deinit(&path);
    return method->file != NO_ID &&
           find_source_text(finder, origin.table, range.document, &method->source, &method->text,
                            &method->url) &&
           make_valid(trace, &method->text) && make_valid(trace, &method->url);
}

static bool annotate(jst_profile *profile, const jst_annotate_options *options, struct annotation *annotation,
                     struct error *error)
{
    struct servers *servers = &profile->trace->symbolizer.finder.servers;
    if (!options->method || !*options->method || !profile->wanted.il_offsets || !profile->wanted.lines)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "annotating needs a method, and a profile made with il_offsets and lines");
    for (size_t i = 0; i < options->source_map_count; i++)
        if (!strchr(options->source_maps[i], '='))
            return error_set(error, ERROR_BAD_ARGUMENT, "a source map has the form FROM=TO, not \"%s\"",
                             printable(options->source_maps[i]).text);
    if (!annotation_gather(annotation, &profile->profile, options->method,
                           options->limit ? options->limit : SIZE_MAX))
        return false;
    if (profile->profile.count == 0)
        return error_set(error, ERROR_NOTHING_SELECTED, "nothing to show: %s",
                         why_empty(subject_of(profile)).text);
    if (annotation->methods.count == 0)
        return error_set(error, ERROR_NOTHING_SELECTED, "no method on the selected stacks matches \"%s\"",
                         printable(options->method).text);
    struct source_finder finder = {options->source_maps,
                                   options->source_map_count,
                                   options->download_source,
                                   {.timeout_seconds = servers->client.timeout_seconds},
                                   servers->warner};
    bool ok = true;
    for (size_t i = 0; ok && i < annotation->methods.count; i++)
        ok = add_source(profile, &finder, &annotation->methods.items[i]);
    http_client_deinit(&finder.client);
    return ok;
}

jst_error *jst_profile_write_annotation(jst_profile *profile, const jst_annotate_options *options,
                                        const char *path)
{
    API_REQUIRE(profile);
    API_REQUIRE(path);
    struct error error = {0};
    jst_annotate_options known;
    struct annotation annotation = {0};
    struct output output = {.descriptor = -1};
    bool ok = api_read_options(&known, sizeof known, options, &error) &&
              annotate(profile, &known, &annotation, &error) &&
              trace_open_output(profile->trace, &output, path, &error);
    if (ok)
        write_annotation(&output.pending, subject_of(profile), &annotation, known.by_offset, known.json);
    annotation_deinit(&annotation);
    return api_finish_output(&output, trace_end_work(profile->trace, ok, &error), &error);
}

#include "export/annotate.h"
#include "api/profile.h"
#include "base/escape.h"
#include "export/why_empty.h"
#include "trace/annotation_sources.h"

static bool annotate(jst_profile *profile, const jst_annotate_options *options, struct annotation *annotation,
                     struct error *error)
{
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
    struct source_options sources = {options->source_maps, options->source_map_count,
                                     options->download_source};
    return trace_add_sources(profile->trace, &profile->stacks, &sources, annotation, error);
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

/* Makes symbol files, and says for each image what came of it. */
#include "api/api.h"
#include "base/escape.h"
#include "export/json.h"
#include "os/channel.h"
#include "os/places.h"
#include "symbols/module_usage.h"
#include "symbols/store_writer.h"
#include "trace/modules.h"

#include <math.h>

struct job {
    const char *folder;
    bool force;
    bool as_json;
    struct buffer summary;
    struct json json;
    struct text_converter converter;
    struct buffer text;
    struct error *error;
    struct error first_failure;
    size_t entries;
    size_t failures;
};

struct entry {
    const char *path;
    const char *kind;
    struct written_symbols written;
    struct buffer command;
    struct error failure; /* has no message if all went well */
    double started;
};

static const char *valid_text(struct job *job, const char *text)
{
    job->text.size = 0;
    text_to_utf8(&job->converter, ENCODING_UTF8, bytes_of(text), &job->text);
    job->summary.failed |= job->text.failed;
    return *text ? buffer_string(&job->text) : NULL;
}

static void write_entry(struct job *job, struct entry *entry)
{
    const char *r2rmap = *entry->failure.message ? "" : buffer_string(&entry->written.r2rmap_path);
    const char *pdb = *entry->failure.message ? "" : buffer_string(&entry->written.pdb_path);
    double seconds = steady_seconds() - entry->started;
    if (job->as_json) {
        json_open(&job->json, NULL, '{');
        json_string(&job->json, "image", valid_text(job, entry->path));
        json_string(&job->json, "kind", entry->kind);
        json_unsigned(&job->json, "symbols", entry->written.count);
        json_decimal(&job->json, "seconds", seconds, 3);
        json_string(&job->json, "r2rmap", valid_text(job, r2rmap));
        json_string(&job->json, "pdb", valid_text(job, pdb));
        json_string(&job->json, "command", valid_text(job, buffer_string(&entry->command)));
        json_string(&job->json, "error", valid_text(job, entry->failure.message));
        json_close(&job->json, '}');
        return;
    }
    buffer_format(&job->summary, "%s: ", printable(path_base_name(entry->path)).text);
    unsigned long milliseconds = (unsigned long)lround(seconds * 1000);
    if (*entry->failure.message)
        buffer_format(&job->summary, "%s\n", entry->failure.message);
    else if (entry->command.size > 0)
        buffer_format(&job->summary, "an NGEN image; on the machine that was recorded, run\n  %s\n",
                      buffer_string(&entry->command));
    else if (!*pdb)
        buffer_format(&job->summary, "ngen made its PDB in %lu ms\n", milliseconds);
    else
        buffer_format(&job->summary, "%s symbol%s in %lu ms\n  %s\n  %s\n",
                      grouped(entry->written.count).text, plural(entry->written.count), milliseconds,
                      printable(r2rmap).text, printable(pdb).text);
}

/* One image's failure does not stop the others. */
static bool finish_entry(struct job *job, struct entry *entry, bool ok)
{
    bool has_memory = ok || entry->failure.kind != ERROR_OUT_OF_MEMORY;
    if (!ok && job->failures++ == 0)
        job->first_failure = entry->failure;
    job->entries++;
    write_entry(job, entry);
    written_symbols_deinit(&entry->written);
    buffer_deinit(&entry->command);
    return has_memory;
}

static bool make_for(struct job *job, struct entry *entry, struct binary *binary)
{
    struct error *error = &entry->failure;
    bool is_ngen = strcmp(entry->kind, pe_kind_name(PE_NGEN)) == 0;
    if (is_ngen && binary && is_windows_host())
        return store_run_ngen(job->folder, binary, error);
    if (is_ngen)
        return write_ngen_command(job->folder, entry->path,
                                  binary ? binary->pe.machine == MACHINE_X86
                                         : text_contains(entry->path, "_32\\"),
                                  &entry->command) ||
               error_set(error, ERROR_UNSUPPORTED, "its path cannot be put in a command safely");
    if (!binary)
        return error_set(error, ERROR_IO,
                         "the build of %s that the trace has was not found; give its folder with --symbols",
                         printable(path_base_name(entry->path)).text);
    if (binary->pe.kind != PE_READYTORUN)
        return error_set(error, ERROR_UNSUPPORTED, "%s has no precompiled .NET code: it is %s",
                         printable(entry->path).text, binary->pe.kind == PE_IL ? "IL only" : "native");
    if (!binary->has_methods)
        *error = binary->refusal;
    return binary->has_methods &&
           store_write_readytorun((struct store){job->folder, job->force}, binary, &entry->written, error);
}

/* In a folder, files with nothing to make are passed over. */
static bool add_image(struct job *job, const char *path, bool is_in_folder)
{
    struct entry entry = {.path = path, .started = steady_seconds()};
    struct binaries siblings = {0};
    struct source *source = source_open(path, &entry.failure);
    struct binary *binary = source ? binary_open(&siblings, source, &entry.failure) : NULL;
    entry.kind = binary ? pe_kind_name(binary->pe.kind) : NULL;
    bool is_passed_over =
        is_in_folder && binary && binary->pe.kind != PE_READYTORUN && binary->pe.kind != PE_NGEN;
    bool ok = is_passed_over || finish_entry(job, &entry, binary && make_for(job, &entry, binary));
    binary_destroy(binary);
    binaries_deinit(&siblings);
    source_destroy(source);
    return ok;
}

static bool add_images(struct job *job, const char *path)
{
    if (!path_is_folder(path))
        return add_image(job, path, false);
    struct name_index index = {0};
    bool ok = name_index_add_folder(&index, path);
    for (size_t i = 0; ok && i < index.paths.count; i++) {
        const char *found = index.paths.items[i].path;
        ok = !path_is_file(found) || !jst_is_image(found) || add_image(job, found, true);
    }
    name_index_deinit(&index);
    return ok;
}

static bool add_needed(struct job *job, struct trace *trace, const jst_filter *filter)
{
    struct module_list list = {0};
    struct filter_choice choice;
    bool ok =
        api_read_filter(filter, &choice, job->error) && trace_list_modules(trace, &choice, &list, job->error);
    for (size_t i = 0; ok && i < list.modules.count; i++) {
        const struct listed_module *module = &list.modules.items[i];
        bool is_precompiled = strcmp(module->kind, pe_kind_name(PE_NGEN)) == 0 ||
                              strcmp(module->kind, pe_kind_name(PE_READYTORUN)) == 0;
        bool has_symbols = module->state == SYMBOLS_IN_PDB || module->state == SYMBOLS_IN_R2RMAP;
        if (!is_precompiled || has_symbols ||
            (module->frames_beyond_events == 0 && !module->may_hold_unknown))
            continue;
        struct entry entry = {.path = timeline_string(&trace->timeline, module->path),
                              .kind = module->kind,
                              .started = steady_seconds()};
        struct binary *binary = NULL;
        ok = (module->may_hold_unknown || find_listed_binary(&trace->symbolizer, module, &binary)) &&
             finish_entry(job, &entry, make_for(job, &entry, binary));
    }
    if (ok && !job->as_json && list.frames_outside > 0)
        buffer_format(&job->summary, "%s frame%s in no known module; `jitstack info` says why.\n",
                      grouped(list.frames_outside).text, list.frames_outside == 1 ? " is" : "s are");
    module_list_deinit(&list);
    return ok;
}

bool jst_is_image(const char *path)
{
    struct error ignored = {0};
    struct source *source = path_is_file(path) ? source_open(path, &ignored) : NULL;
    uint8_t storage[UNPACK_PEEK_SIZE];
    struct bytes first_bytes;
    bool is_image =
        source && unpack_peek(source, storage, &first_bytes, &ignored) && pe_recognizes(first_bytes);
    source_destroy(source);
    return is_image || path_is_folder(path);
}

jst_error *jst_make_symbols(const jst_symbols_options *options, const char *folder, char **summary)
{
    struct error error = {0};
    jst_symbols_options known;
    if (summary)
        *summary = NULL;
    API_REQUIRE(folder);
    struct job job = {.folder = folder, .json.out = &job.summary, .error = &error};
    bool ok = api_read_options(&known, sizeof known, options, &error) &&
              text_converter_init(&job.converter, &error);
    job.as_json = known.json;
    job.force = known.force || (known.trace && known.trace->state.force);
    if (known.json)
        json_open(&job.json, NULL, '[');
    for (size_t i = 0; ok && i < known.image_count; i++)
        ok = add_images(&job, known.images[i]);
    ok = ok && (!known.trace || trace_end_work(&known.trace->state,
                                               add_needed(&job, &known.trace->state, known.filter), &error));
    if (known.json)
        json_close(&job.json, ']');
    else if (job.entries == 0)
        buffer_text(&job.summary, "No precompiled image needs symbols.\n");
    ok = api_hand_over_text(&job.summary, ok ? summary : NULL) && ok;
    if (ok && job.failures > 0)
        ok = job.entries == 1 ? error_set(&error, job.first_failure.kind, "%s", job.first_failure.message)
                              : error_set(&error, job.first_failure.kind, "%zu of %zu images got no symbols",
                                          job.failures, job.entries);
    text_converter_deinit(&job.converter);
    buffer_deinit(&job.text);
    return api_result(ok, &error);
}

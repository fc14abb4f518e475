#include "trace/symbol_store.h"

#include "base/escape.h"
#include "base/text.h"
#include "os/channel.h"
#include "os/places.h"
#include "symbols/module_usage.h"
#include "trace/modules.h"

static bool is_bundle(const char *path)
{
    struct error ignored = {0};
    struct bundle bundle = {0};
    struct source *source = source_open(path, &ignored);
    bool has_files = source && bundle_init(&bundle, source, &ignored) && bundle.entries.count > 0;
    bundle_deinit(&bundle);
    return has_files;
}

bool path_has_images(const char *path)
{
    struct error ignored = {0};
    struct source *source = path_is_file(path) ? source_open(path, &ignored) : NULL;
    uint8_t storage[UNPACK_PEEK_SIZE];
    struct bytes first_bytes;
    bool is_image =
        source && unpack_peek(source, storage, &first_bytes, &ignored) && pe_recognizes(first_bytes);
    source_destroy(source);
    return is_image || path_is_folder(path) || (path_is_file(path) && is_bundle(path));
}

/* One image's failure does not stop the others. */
static bool finish_entry(struct store_maker *maker, struct store_entry *entry, bool ok)
{
    bool has_memory = ok || entry->failure.kind != ERROR_OUT_OF_MEMORY;
    if (!ok && maker->failures++ == 0)
        maker->first_failure = entry->failure;
    maker->entries++;
    entry->seconds = steady_seconds() - entry->started;
    maker->report(maker->context, entry);
    written_symbols_deinit(&entry->written);
    buffer_deinit(&entry->command);
    return has_memory;
}

static bool make_for(struct store_maker *maker, struct store_entry *entry, struct binary *binary)
{
    struct error *error = &entry->failure;
    bool is_ngen = strcmp(entry->kind, pe_kind_name(PE_NGEN)) == 0;
    if (is_ngen && binary && is_windows_host())
        return store_run_ngen(maker->store.folder, binary, error);
    if (is_ngen)
        return write_ngen_command(maker->store.folder, entry->path,
                                  binary ? binary->pe.machine == MACHINE_X86
                                         : text_contains(entry->path, "_32\\"),
                                  &entry->command) ||
               error_set(error, ERROR_UNSUPPORTED, "its path cannot be put in a command safely");
    if (!binary)
        return error_set(error, ERROR_IO,
                         "the build of %s that the trace has was not found; give its folder with --symbols",
                         printable(path_base_name(entry->path)).text);
    if (binary->pe.composite_name[0])
        return error_set(error, ERROR_UNSUPPORTED, "the code of %s is in the composite image %s; give that",
                         printable(entry->path).text, printable(binary->pe.composite_name).text);
    if (binary->pe.kind != PE_READYTORUN)
        return error_set(error, ERROR_UNSUPPORTED, "%s has no precompiled .NET code: it is %s",
                         printable(entry->path).text, binary->pe.kind == PE_IL ? "IL only" : "native");
    if (!binary->has_methods)
        *error = binary->refusal;
    return binary->has_methods && store_write_readytorun(maker->store, binary, &entry->written, error);
}

/* Takes over the source. In a folder, files with nothing to make are passed over. */
static bool add_source(struct store_maker *maker, struct store_entry entry, struct source *source,
                       struct finder *finder, bool is_in_folder)
{
    struct binaries siblings = {.finder = finder};
    struct binary *binary = source ? binary_open(&siblings, source, &entry.failure) : NULL;
    entry.kind = binary ? pe_kind_name(binary->pe.kind) : NULL;
    bool is_passed_over =
        is_in_folder && binary && binary->pe.kind != PE_READYTORUN && binary->pe.kind != PE_NGEN;
    bool ok = is_passed_over || finish_entry(maker, &entry, binary && make_for(maker, &entry, binary));
    binary_destroy(binary);
    binaries_deinit(&siblings);
    source_destroy(source);
    return ok;
}

static bool ignore_warning(void *context, const char *text)
{
    (void)context;
    (void)text;
    return true;
}

/* A single-file program counts as a folder. The finder leads from one of its DLLs to the others. */
static bool add_bundled(struct store_maker *maker, const struct bundle *bundle, struct finder *finder)
{
    struct buffer path = {0};
    bool ok = true;
    for (const struct bundle_entry *file = bundle->entries.items; ok && file < vector_end(&bundle->entries);
         file++) {
        if (!text_ends_with(file->path, ".dll"))
            continue;
        path.size = 0;
        buffer_format(&path, "%s/%s", bundle->source->name, file->path);
        struct store_entry entry = {.path = buffer_string(&path), .started = steady_seconds()};
        struct source *source = bundle_open_entry(bundle, file, &entry.failure);
        ok = add_source(maker, entry, source, finder, true) && !path.failed;
    }
    buffer_deinit(&path);
    return ok;
}

static bool add_image(struct store_maker *maker, const char *path, bool is_in_folder)
{
    struct warner silent = {ignore_warning, NULL};
    struct finder finder = {.warner = silent, .bundles.warner = silent};
    struct store_entry entry = {.path = path, .started = steady_seconds()};
    bool ok = bundle_set_add_file(&finder.bundles, path);
    if (ok && finder.bundles.bundles.count > 0) {
        struct bundle bundle = finder.bundles.bundles.items[0];
        ok = add_bundled(maker, &bundle, &finder);
    } else if (ok) {
        struct source *source = source_open(path, &entry.failure);
        ok = add_source(maker, entry, source, NULL, is_in_folder);
    }
    finder_deinit(&finder);
    return ok;
}

bool store_add_images(struct store_maker *maker, const char *path)
{
    if (!path_is_folder(path))
        return add_image(maker, path, false);
    struct name_index index = {0};
    bool ok = name_index_add_folder(&index, path);
    for (size_t i = 0; ok && i < index.paths.count; i++) {
        const char *found = index.paths.items[i].path;
        ok = !path_is_file(found) || !path_has_images(found) || add_image(maker, found, true);
    }
    for (size_t i = 0; ok && i < index.programs.names.count; i++) {
        const char *found = index.programs.names.items[i];
        ok = is_symbol_file_name(found) || !is_bundle(found) || add_image(maker, found, true);
    }
    name_index_deinit(&index);
    return ok;
}

bool store_add_needed(struct store_maker *maker, struct trace *trace, const struct filter_choice *filter,
                      struct error *error)
{
    struct module_list list = {0};
    bool ok = trace_list_modules(trace, filter, &list, error);
    for (size_t i = 0; ok && i < list.modules.count; i++) {
        const struct listed_module *module = &list.modules.items[i];
        bool is_precompiled = strcmp(module->kind, pe_kind_name(PE_NGEN)) == 0 ||
                              strcmp(module->kind, pe_kind_name(PE_READYTORUN)) == 0;
        bool has_symbols = module->state == SYMBOLS_IN_PDB || module->state == SYMBOLS_IN_R2RMAP;
        maker->needy_libraries += !is_precompiled && needs_symbols(module) && module->image != NO_ID &&
                                  trace->timeline.images.items[module->image].is_mapping;
        if (!is_precompiled || has_symbols ||
            (module->frames_beyond_events == 0 && !module->may_hold_unknown))
            continue;
        struct store_entry entry = {.path = timeline_string(&trace->timeline, module->path),
                                    .kind = module->kind,
                                    .started = steady_seconds()};
        struct binary *binary = NULL;
        ok = (module->may_hold_unknown || find_listed_binary(&trace->symbolizer, module, &binary)) &&
             finish_entry(maker, &entry, make_for(maker, &entry, binary));
    }
    maker->frames_outside = list.frames_outside;
    module_list_deinit(&list);
    return ok;
}

bool store_check_entries(const struct store_maker *maker, struct error *error)
{
    if (maker->failures == 0)
        return true;
    const struct error *first = &maker->first_failure;
    return maker->entries == 1 ? error_set(error, first->kind, "%s", first->message)
                               : error_set(error, first->kind, "%zu of %zu images got no symbols",
                                           maker->failures, maker->entries);
}

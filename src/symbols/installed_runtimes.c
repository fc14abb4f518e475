#include "symbols/installed_runtimes.h"

#include "os/places.h"
#include "symbols/name_index.h"

void installed_runtimes_deinit(struct installed_runtimes *runtimes)
{
    name_list_deinit(&runtimes->shared_folders);
    vector_free(&runtimes->frameworks);
    name_list_deinit(&runtimes->texts);
}

/* NULL when out of memory. */
static const char *keep_path(struct name_list *list, const char *folder, const char *name)
{
    struct buffer path = {0};
    buffer_format(&path, "%s/%s", folder, name);
    bool ok = !path.failed && name_list_add(list, buffer_bytes(&path));
    buffer_deinit(&path);
    return ok ? *vector_last(&list->names) : NULL;
}

static bool add_versions(struct installed_runtimes *runtimes, const char *shared, const char *name)
{
    struct name_list *texts = &runtimes->texts;
    struct name_list versions = {0};
    const char *folder = keep_path(texts, shared, name);
    const char *core = keep_path(texts, shared, "Microsoft.NETCore.App");
    bool ok = folder && core && folder_list(folder, &versions);
    for (size_t i = 0; ok && i < versions.names.count; i++) {
        const char *version = versions.names.items[i];
        const char *core_version = keep_path(texts, core, version);
        struct installed_framework framework = {
            .folder = keep_path(texts, folder, version),
            .core_library =
                core_version ? keep_path(texts, core_version, "System.Private.CoreLib.dll") : NULL,
            /* Other makers number their frameworks as they like. */
            .major_version =
                strncmp(name, "Microsoft.", strlen("Microsoft.")) == 0 ? major_version_in(version) : 0,
        };
        ok = framework.folder && framework.core_library && vector_push(&runtimes->frameworks, framework);
    }
    runtimes->has_other_files |= is_symbol_file_name(name);
    name_list_deinit(&versions);
    return ok;
}

static bool add_root(struct installed_runtimes *runtimes, const char *root)
{
    struct name_list names = {0};
    const char *shared = keep_path(&runtimes->shared_folders, root, "shared");
    bool ok = shared && folder_list(shared, &names);
    for (size_t i = 0; ok && i < names.names.count; i++)
        ok = add_versions(runtimes, shared, names.names.items[i]);
    name_list_deinit(&names);
    return ok;
}

bool installed_runtimes_list(struct installed_runtimes *runtimes)
{
    if (runtimes->has_listed)
        return true;
    struct buffer storage = {0};
    struct name_list roots = {0};
    const char *only = environment_value("JITSTACK_DOTNET_ROOT", &storage);
    bool ok = only ? name_list_add(&roots, bytes_of(only)) : dotnet_folders(&roots);
    for (size_t i = 0; ok && i < roots.names.count; i++)
        ok = add_root(runtimes, roots.names.items[i]);
    name_list_deinit(&roots);
    buffer_deinit(&storage);
    if (!ok) {
        installed_runtimes_deinit(runtimes);
        *runtimes = (struct installed_runtimes){0};
    }
    return runtimes->has_listed = ok;
}

/* If that fails, the framework's system stays unknown, and its files are tried. */
static void read_header(struct installed_framework *framework)
{
    struct error ignored = {0};
    struct source *source =
        path_is_file(framework->core_library) ? source_open(framework->core_library, &ignored) : NULL;
    framework->has_read_header = true;
    if (!source)
        return;
    struct pe headers;
    if (pe_init(&headers, source, PE_HEADERS, &ignored) && headers.kind == PE_READYTORUN) {
        framework->os = headers.os;
        framework->machine = headers.machine;
    }
    pe_deinit(&headers);
    source_destroy(source);
}

static bool is_of_kind(struct installed_framework *framework, const struct runtime_kind *kind)
{
    if (!runtime_kind_allows_version(kind, framework->major_version))
        return false;
    if (!framework->has_read_header)
        read_header(framework);
    return runtime_kind_allows_code(kind, framework->os, framework->machine);
}

bool installed_runtimes_have_kind(struct installed_runtimes *runtimes, const struct runtime_kind *kind)
{
    for (size_t i = 0; i < runtimes->frameworks.count; i++)
        if (is_of_kind(&runtimes->frameworks.items[i], kind))
            return true;
    return runtimes->has_other_files;
}

bool installed_file_is_of_kind(struct installed_runtimes *runtimes, const char *path,
                               const struct runtime_kind *kind)
{
    for (size_t i = 0; i < runtimes->frameworks.count; i++) {
        struct installed_framework *framework = &runtimes->frameworks.items[i];
        size_t size = strlen(framework->folder);
        if (strncmp(path, framework->folder, size) == 0 && path[size] == '/')
            return is_of_kind(framework, kind);
    }
    return true;
}

#include "model/user_code.h"

#include "base/text.h"

/* A self-contained program has the framework in its own folder, so names count as well as folders. Each
 * stands for itself, and for all that begin with it and a dot. */
static const char *const framework_modules[] = {
    "System",
    "mscorlib",
    "netstandard",
    "Microsoft.AspNetCore",
    "Microsoft.Extensions",
    "Microsoft.Win32",
    "Microsoft.CSharp",
    "Microsoft.VisualBasic",
    "Microsoft.Net",
    "Microsoft.JSInterop",
    "WindowsBase",
    "PresentationCore",
    "PresentationFramework",
    "FSharp.Core",
    "Anonymously Hosted DynamicMethods Assembly",
    "clr",
    "clrjit",
    "clrgc",
    "coreclr",
    "hostfxr",
    "hostpolicy",
    "dotnet",
    "mscoree",
    "mscoreei",
    "mscorwks",
    "libcoreclr",
    "libclrjit",
    "libclrgc",
    "libhostfxr",
    "libhostpolicy",
    "libclrgcexp",
    "libclrinterpreter",
    "libcoreclrtraceptprovider",
    "libmscordaccore",
    "libmscordbi",
    "libSystem",
    "libmsquic",
    "libssl.so",
    "libcrypto.so",
    "libz.so",
    "libicuuc",
    "libicui18n",
    "libdl",
    "librt",
    "memfd:doublemapper (deleted)",
    "libc",
    "libm",
    "libpthread",
    "libstdc++",
    "libgcc_s",
    "ld-linux-x86-64",
    "ld-linux-aarch64",
    "ld-musl-x86_64",
    "ld-musl-aarch64",
    "vmlinux",
    "ntoskrnl",
    "ntdll",
    "kernel32",
    "kernelbase",
};

static const char *const system_folders[] = {
    "/shared/Microsoft.",
    "\\shared\\Microsoft.",
    "\\Windows\\",
    "\\SystemRoot\\",
    "/lib/modules/",
    "/lib/x86_64-linux-gnu/",
    "/lib/aarch64-linux-gnu/",
    "/lib/arm-linux-gnueabihf/",
    "/usr/lib64/lib",
};

static bool is_of_framework(const char *name, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(framework_modules); i++) {
        size_t known = strlen(framework_modules[i]);
        if (known <= size && (known == size || name[known] == '.') &&
            text_equal_folded((struct bytes){(const uint8_t *)name, known}, framework_modules[i]))
            return true;
    }
    return false;
}

static bool is_in_library_folder(const char *path)
{
    static const char *const folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"};
    struct bytes folder = {(const uint8_t *)path, (size_t)(path_base_name(path) - path)};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (bytes_equal(folder, folders[i]))
            return true;
    return false;
}

/* The program that starts the runtime has the application's name, and none of its code. One that was compiled
 * ahead of time has all of it, and shows no sign of a runtime that compiles. */
static bool is_host(const struct timeline *timeline, const struct image *image, const char *path)
{
    const struct process *process = timeline_process(timeline, image->process);
    return *path == '/' && !image->is_managed && !strstr(path_base_name(path), ".so") &&
           (process->has_method_loads || process->rundown != RUNDOWN_NONE || process->has_mapped_assemblies ||
            process->has_code_list);
}

/* A symbol of NativeAOT begins with its assembly's name, in which dots have become underscores. The simplest
 * types have none, and nor has what the compiler adds. */
static bool is_framework_symbol(const char *symbol)
{
    static const char *const beginnings[] = {"S_P_",
                                             "System_",
                                             "Microsoft_AspNetCore",
                                             "Microsoft_Extensions_",
                                             "Microsoft_Win32_",
                                             "FSharp_Core_",
                                             "Internal_CompilerGenerated_",
                                             "<Boxed>",
                                             "_",
                                             "String__",
                                             "Object__",
                                             "Bool__",
                                             "Char__",
                                             "Int8__",
                                             "Int16__",
                                             "Int32__",
                                             "Int64__",
                                             "IntPtr__",
                                             "UInt8__",
                                             "UInt16__",
                                             "UInt32__",
                                             "UInt64__",
                                             "UIntPtr__",
                                             "Single__",
                                             "Double__"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (strncmp(symbol, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return strstr(symbol, "__Module___"); /* the code that starts the program */
}

/* The runtime and the framework are in the program's own file, wherever that is. */
static bool is_aot_user_code(const struct timeline *timeline, const struct frame *frame, const char *name,
                             const char *method)
{
    if (frame->body == NO_ID || code_map_body(&timeline->code, frame->body)->tier == TIER_UNKNOWN)
        return false;
    return strchr(method, '(') ? !is_of_framework(name, (size_t)(method - 1 - name))
                               : !is_framework_symbol(method);
}

static bool is_linux_system_code(const struct timeline *timeline, const struct frame *frame)
{
    const struct image *image = frame->image == NO_ID ? NULL : &timeline->images.items[frame->image];
    const struct code_body *body = frame->body == NO_ID ? NULL : code_map_body(&timeline->code, frame->body);
    if (!image || !image->is_mapping ||
        (body && (body->spelling == SPELLING_CLR || body->tier != TIER_UNKNOWN)))
        return false;
    const char *path = timeline_string(timeline, image->path);
    return is_in_library_folder(path) || is_host(timeline, image, path);
}

static bool is_in_system_folder(const char *path)
{
    struct bytes rest = bytes_of(path);
    for (; rest.size > 0; rest.data++, rest.size--) {
        for (size_t i = 0; (*rest.data == '/' || *rest.data == '\\') && i < COUNT_OF(system_folders); i++) {
            size_t size = *rest.data == (uint8_t)*system_folders[i] ? strlen(system_folders[i]) : SIZE_MAX;
            /* ASP.NET keeps the pages that it compiles under the Windows folder. */
            if (size <= rest.size && text_equal_folded((struct bytes){rest.data, size}, system_folders[i]))
                return !text_contains(path, "\\Temporary ASP.NET Files\\");
        }
    }
    return false;
}

static const char *path_of(const struct timeline *timeline, const struct frame *frame)
{
    uint32_t module = frame->body == NO_ID ? NO_ID : code_map_body(&timeline->code, frame->body)->module;
    if (module != NO_ID)
        return timeline_string(timeline, timeline->modules.items[module].path);
    return frame->image == NO_ID ? "" : timeline_string(timeline, timeline->images.items[frame->image].path);
}

bool is_user_code(const struct timeline *timeline, const struct frame *frame, const char *name)
{
    const char *separator = strchr(name, '!');
    if (frame->label != NO_ID || !separator || *name == '?' || *name == '[')
        return false;
    const char *method = separator + 1;
    if (strncmp(name, "ManagedModule!", strlen("ManagedModule!")) == 0) /* its namespace must tell */
        return !is_of_framework(method, strlen(method)) &&
               strncmp(method, "Interop+", strlen("Interop+")) != 0 &&
               strncmp(method, "dynamicClass.", strlen("dynamicClass.")) != 0;
    if (frame->image != NO_ID && timeline->images.items[frame->image].is_nativeaot)
        return is_aot_user_code(timeline, frame, name, method);
    bool is_in_kernel =
        frame->image != NO_ID && timeline->images.items[frame->image].base >= timeline->lowest_kernel_address;
    return !is_in_kernel && !is_of_framework(name, (size_t)(separator - name)) &&
           !is_linux_system_code(timeline, frame) && !is_in_system_folder(path_of(timeline, frame));
}

#include "symbols/store_writer.h"

#include "base/escape.h"
#include "base/text.h"
#include "image/pdb_writer.h"
#include "image/r2r_names.h"
#include "image/r2rmap.h"
#include "os/child.h"
#include "os/output.h"
#include "os/places.h"
#include "symbols/image_names.h"

#include <stdio.h>

void written_symbols_deinit(struct written_symbols *written)
{
    buffer_deinit(&written->r2rmap_path);
    buffer_deinit(&written->pdb_path);
}

/* Call output_close also after a failure. */
static bool open_in_store(struct output *output, struct store store, const char *name, const char *key,
                          struct buffer *path, struct error *error)
{
    *output = (struct output){.descriptor = -1};
    if (!is_safe_file_name(name))
        return error_set(error, ERROR_UNSUPPORTED, "\"%s\" cannot be the name of a symbol file",
                         printable(name).text);
    buffer_format(path, "%s/%s/%s", store.folder, name, key);
    if (path->failed || !folder_create(buffer_string(path), error))
        return false;
    buffer_format(path, "/%s", name);
    return !path->failed &&
           output_open(output, buffer_string(path), (struct output_guard){.force = store.force}, error);
}

static void name_after_image(const struct pe *pe, const char *ending, struct debug_identity *identity)
{
    struct bytes module = path_module_name(pe->name);
    snprintf(identity->name, sizeof identity->name, "%.*s%s", (int)min_u64(module.size, 190),
             (const char *)module.data, ending);
}

/* Tells two builds apart where the image has no signature. A composite image has no MVID either. */
static void write_build_id(const struct binary *binary, uint8_t id[16])
{
    const struct pe *pe = &binary->pe;
    struct bytes mvid = ecma_mvid(&binary->r2r.metadata);
    const uint32_t sizes[4] = {pe->timestamp, pe->image_size};
    memcpy(id,
           pe->r2rmap.is_present ? (const void *)pe->r2rmap.guid
           : mvid.size > 0       ? (const void *)mvid.data
                                 : sizes,
           16);
}

static bool write_r2rmap(struct store store, const struct binary *binary, const struct symbol_table *table,
                         struct buffer *path, struct error *error)
{
    const struct pe *pe = &binary->pe;
    struct debug_identity identity = pe->r2rmap;
    write_build_id(binary, identity.guid);
    struct output output;
    name_after_image(pe, ".ni.r2rmap", &identity);
    bool ok = open_in_store(&output, store, identity.name, r2rmap_key(identity.guid).text, path, error);
    if (ok)
        r2rmap_write(&binary->r2r, table, &output.pending);
    ok = ok && output_commit(&output, error);
    output_close(&output);
    return ok;
}

static bool write_pdb(struct store store, const struct binary *binary, const struct symbol_table *table,
                      struct buffer *path, struct error *error)
{
    struct pe pe = binary->pe;
    if (!pe.native_pdb
             .is_present) { /* then no debugger asks for it, and any identity of this build will do */
        pe.native_pdb = (struct debug_identity){.is_present = true, .age = 1};
        write_build_id(binary, pe.native_pdb.guid);
        name_after_image(&pe, ".ni.pdb", &pe.native_pdb);
    }
    struct output output;
    bool ok =
        open_in_store(&output, store, pe.native_pdb.name, debug_key(&pe.native_pdb).text, path, error) &&
        pdb_write(&pe, table, &output.pending, error) && output_commit(&output, error);
    output_close(&output);
    return ok;
}

bool store_write_readytorun(struct store store, struct binary *binary, struct written_symbols *written,
                            struct error *error)
{
    struct symbol_table table = {0};
    bool ok = r2r_read_symbols(&binary->r2r, &table, error) &&
              write_r2rmap(store, binary, &table, &written->r2rmap_path, error) &&
              write_pdb(store, binary, &table, &written->pdb_path, error);
    written->count = table.symbols.count;
    symbol_table_deinit(&table);
    return ok;
}

static void write_ngen_path(const char *windows_folder, bool is_32_bit, struct buffer *out)
{
    buffer_format(out, "%s\\Microsoft.NET\\Framework%s\\v4.0.30319\\ngen.exe", windows_folder,
                  is_32_bit ? "" : "64");
}

bool write_ngen_command(const char *folder, const char *image_path, bool is_32_bit, struct buffer *out)
{
    if (strpbrk(image_path, "\"%$`!"))
        return false;
    /* Without a drive letter, the path is from the root of the current drive. */
    const char *after_device =
        strncmp(image_path, "\\Device\\", 8) == 0 ? strchr(image_path + 8, '\\') : NULL;
    write_ngen_path("%WINDIR%", is_32_bit, out);
    buffer_text(out, " createpdb \"");
    escape_text(out, ESCAPE_TERMINAL, after_device ? after_device : image_path);
    buffer_text(out, "\" \"");
    escape_text(out, ESCAPE_TERMINAL, is_windows_host() ? folder : "symbols");
    buffer_text(out, "\"");
    return true;
}

bool store_run_ngen(const char *folder, const struct binary *binary, struct error *error)
{
    struct buffer storage = {0};
    struct buffer program = {0};
    const char *windows_folder = environment_value("WINDIR", &storage);
    write_ngen_path(windows_folder ? windows_folder : "C:\\Windows", binary->pe.machine == MACHINE_X86,
                    &program);
    const char *words[] = {buffer_string(&program), "createpdb", binary->pe.name, folder, NULL};
    int status = 0;
    bool ok = !program.failed && folder_create(folder, error) && child_run(words, &status, error) &&
              (status == 0 || error_set(error, ERROR_IO, "ngen createpdb ended with status %d", status));
    buffer_deinit(&storage);
    buffer_deinit(&program);
    return ok;
}

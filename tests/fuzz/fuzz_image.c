/* PE files: exports, metadata, IL, embedded PDBs, and ReadyToRun's methods, names, IL maps and calls. Also
 * single-file programs. */
#include "fuzz.h"
#include "image/bundle.h"
#include "image/call_site.h"
#include "image/exports.h"
#include "image/il_calls.h"
#include "image/load_address.h"
#include "image/pdb_writer.h"
#include "image/r2r_il_map.h"
#include "image/r2rmap.h"

enum {
    BASE = 0x7f000000,
    MAX_METHODS = 16,
    CALLS_IN_METHOD = 4,
};

static const struct pe *open_itself(void *pe, const char *name, struct bytes mvid)
{
    (void)mvid;
    (void)name;
    return pe;
}

static void read_methods(struct r2r *r2r)
{
    struct buffer text = {0};
    struct r2r_il_map map = {0};
    for (uint32_t i = 0; i < min_u64(r2r->methods.count, MAX_METHODS); i++) {
        const struct r2r_method *method = &r2r->methods.items[i];
        struct error error = {0};
        fuzz_explained(r2r_read_il_map(r2r, i, &map, &error), &error);
        r2r_token_image(r2r, i);
        struct method_query query = {.token = method->token, .size = method->code.size};
        uint64_t base;
        r2r_method_names(r2r, i, &text, &query.names);
        require(load_address_from_method(r2r, &query, (uint64_t)BASE + method->code.rva, BASES_OF_ANY_BUNDLE,
                                         &base));
    }
    vector_free(&map.entries);
    buffer_deinit(&text);
}

static void place(struct r2r *r2r)
{
    uint64_t addresses[MAX_METHODS * CALLS_IN_METHOD];
    size_t count = 0;
    for (size_t i = 0; i < min_u64(r2r->parts.count, MAX_METHODS); i++) {
        struct rva_range code = r2r->parts.items[i].code;
        for (uint32_t offset = 4; offset <= min_u64(code.size, 4 * CALLS_IN_METHOD); offset += 4)
            addresses[count++] = (uint64_t)BASE + code.rva + offset;
    }
    struct call_evidence best;
    load_address_from_calls(r2r, addresses, count, &best);
    struct placement twins[] = {{r2r, BASE, false}, {r2r, BASE, false}};
    require(load_address_settle(twins, COUNT_OF(twins), addresses, count));
}

static void write_symbols(struct r2r *r2r)
{
    struct symbol_table symbols = {0};
    struct buffer out = {0};
    struct error error = {0};
    if (fuzz_explained(r2r_read_symbols(r2r, &symbols, &error), &error)) {
        check_symbols(&symbols);
        if (r2r->pe->native_pdb.is_present)
            fuzz_explained(pdb_write(r2r->pe, &symbols, &out, &error), &error);
        r2rmap_write(r2r, &symbols, &out);
    }
    buffer_deinit(&out);
    symbol_table_deinit(&symbols);
}

static void read_il(const struct pe *pe)
{
    struct ecma metadata;
    struct il_calls list = {0};
    bool has_metadata = ecma_init(&metadata, pe_bytes(pe, pe->metadata));
    for (uint32_t row = 1; has_metadata && row <= MAX_METHODS; row++) {
        size_t before = list.calls.count;
        bool is_read;
        require(il_calls_read(&list, pe, &metadata, make_token(TABLE_METHOD_DEF, row), &is_read));
        require(is_read || list.calls.count == before);
    }
    vector_free(&list.calls);
}

static void read_image(struct pe *pe)
{
    struct error error = {0};
    struct symbol_table exports = {0};
    if (fuzz_explained(exports_read_symbols(pe, &exports, &error), &error))
        check_symbols(&exports);
    symbol_table_deinit(&exports);

    read_il(pe);
    if (pe->embedded_pdb.size > 0)
        exercise_lines(line_table_open_embedded(pe, &error));

    struct r2r r2r;
    error = (struct error){0};
    if (fuzz_explained(r2r_init(&r2r, pe, (struct r2r_siblings){open_itself, pe}, &error), &error)) {
        read_methods(&r2r);
        place(&r2r);
        write_symbols(&r2r);
    }
    r2r_deinit(&r2r);
}

static void read_bundle(const struct source *source)
{
    struct error error = {0};
    struct bundle bundle = {0};
    struct buffer start = {0};
    struct source *copy = source_duplicate(source, &error);
    if (fuzz_explained(copy && bundle_init(&bundle, copy, &error), &error))
        for (size_t i = 0; i < min_u64(bundle.entries.count, MAX_METHODS); i++) {
            const struct bundle_entry *entry = &bundle.entries.items[i];
            struct source *file = bundle_open_entry(&bundle, entry, &error);
            struct pe pe = {0};
            fuzz_explained(file && pe_init(&pe, file, PE_WHOLE, &error), &error);
            require(!file || file->size == entry->size);
            pe_deinit(&pe);
            source_destroy(file);
            fuzz_explained(bundle_unpack_start(&bundle, entry, 64, &start, &error), &error);
        }
    buffer_deinit(&start);
    bundle_deinit(&bundle);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_file file = fuzz_file_create((struct bytes){data, size});
    struct error error = {0};
    struct pe pe;
    fuzz_explained(pe_init(&pe, file.source, PE_HEADERS, &error), &error);
    pe_deinit(&pe);
    error = (struct error){0};
    if (fuzz_explained(pe_init(&pe, file.source, PE_WHOLE, &error), &error))
        read_image(&pe);
    pe_deinit(&pe);
    read_bundle(file.source);
    source_destroy(file.source);
    return 0;
}

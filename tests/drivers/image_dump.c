/* Shows what src/image reads, as lines of tab-separated fields with numbers in hexadecimal. A file that
 * cannot be used gives a message and exit status 1. Siblings are looked for beside the image. */
#include "base/escape.h"
#include "base/text.h"
#include "image/bundle.h"
#include "image/call_site.h"
#include "image/exports.h"
#include "image/file.h"
#include "image/line_table.h"
#include "image/load_address.h"
#include "image/pdb.h"
#include "image/pdb_writer.h"
#include "image/r2r_il_map.h"
#include "image/r2rmap.h"

#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

static const char USAGE[] =
    "usage: image_dump COMMAND FILE...\n"
    "  headers    identities and sections\n"
    "  bundle     the files in a single-file program, each unpacked\n"
    "  methods    a ReadyToRun image's methods\n"
    "  symbols    of an image, a PDB or an .r2rmap; for a .ni.pdb, set IMAGE or IMAGE_SIZE\n"
    "  pdb        write a .ni.pdb to standard output\n"
    "  r2rmap     likewise\n"
    "  ilmaps     a ReadyToRun image's IL maps\n"
    "  documents  of a PDB, or of the one in an image; SOURCE names a file to check against them\n"
    "  lines      likewise, for lines of TOKEN IL_OFFSET, or of 0 RVA SIZE\n"
    "  returns    which of the RVAs on standard input are return addresses\n"
    "  place      load addresses, from the sorted return addresses on standard input\n"
    "  anchor     load addresses, from lines of START TOKEN SIZE [TYPE NAME SIGNATURE]\n";

struct job {
    const char *path;
    struct source *source;
    struct pe pe;
    struct r2r r2r;
    struct symbol_table table;
    struct line_table *lines;
    struct buffer text;
    VECTOR(struct pe *) siblings;
    struct bytes input;
    struct error error;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool open_image(struct pe *pe, const char *path, struct error *error)
{
    struct source *source = source_open(path, error);
    bool ok = source && pe_init(pe, source, PE_WHOLE, error);
    source_destroy(source);
    return ok;
}

static const struct pe *open_sibling(void *context, const char *name, struct bytes mvid)
{
    (void)mvid;
    struct job *job = context;
    struct pe *pe = calloc(1, sizeof *pe);
    require(pe && vector_push(&job->siblings, pe));
    struct buffer path = {0};
    struct error ignored;
    buffer_format(&path, "%.*s%s.dll", (int)(path_base_name(job->path) - job->path), job->path, name);
    bool ok = open_image(pe, buffer_string(&path), &ignored);
    buffer_deinit(&path);
    return ok ? pe : NULL;
}

static bool open_r2r(struct job *job)
{
    return pe_init(&job->pe, job->source, PE_WHOLE, &job->error) &&
           r2r_init(&job->r2r, &job->pe, (struct r2r_siblings){open_sibling, job}, &job->error);
}

static void print_identity(const char *what, const struct debug_identity *identity)
{
    if (identity->is_present)
        printf("%s\t%s\t%s\n", what, debug_key(identity).text, identity->name);
}

static const char *machine_name(enum pe_machine machine)
{
    switch (machine) {
    case MACHINE_X86:
        return "x86";
    case MACHINE_X64:
        return "x64";
    case MACHINE_ARM:
        return "arm";
    case MACHINE_ARM64:
        return "arm64";
    default:
        return "other";
    }
}

static bool show_headers(struct job *job)
{
    const struct pe *pe = &job->pe;
    if (!pe_init(&job->pe, job->source, PE_HEADERS, &job->error))
        return false;
    printf("image\t%s\t%s\t%x\t%x\t%x\n", pe_kind_name(pe->kind), machine_name(pe->machine), (unsigned)pe->os,
           pe->timestamp, pe->image_size);
    print_identity("il_pdb", &pe->il_pdb);
    print_identity("native_pdb", &pe->native_pdb);
    print_identity("r2rmap", &pe->r2rmap);
    for (size_t i = 0; i < pe->sections.count; i++)
        printf("section\t%s\t%x\t%x\n", pe->sections.items[i].name, pe->sections.items[i].rva,
               pe->sections.items[i].size);
    return true;
}

static bool show_bundle(struct job *job)
{
    struct bundle bundle = {0};
    struct source *copy = source_duplicate(job->source, &job->error);
    bool ok = copy && bundle_init(&bundle, copy, &job->error);
    for (size_t i = 0; ok && i < bundle.entries.count; i++) {
        const struct bundle_entry *entry = &bundle.entries.items[i];
        struct source *source = bundle_open_entry(&bundle, entry, &job->error);
        ok = source && file_read(source, 0, source->size, &job->text, &job->error);
        if (ok)
            printf("entry\t%s\t%d\t%zx\t%lx\n", printable(entry->path).text, entry->is_compressed,
                   job->text.size, crc32_z(0, job->text.data, job->text.size));
        source_destroy(source);
    }
    bundle_deinit(&bundle);
    return ok;
}

static bool show_methods(struct job *job)
{
    if (!open_r2r(job))
        return false;
    for (uint32_t i = 0; i < job->r2r.methods.count; i++) {
        const struct r2r_method *method = &job->r2r.methods.items[i];
        struct method_names names = {"", "", ""};
        r2r_method_names(&job->r2r, i, &job->text, &names);
        printf("method\t%x\t%x\t%x\t%x\t%x\t%d\t%d\t%s\t%s\t%s\n", method->code.rva, method->code.size,
               method->cold.rva, method->cold.size, method->token, method->instance != 0, method->is_shared,
               names.type, names.name, names.signature);
    }
    return true;
}

static bool read_pdb(struct job *job)
{
    const char *image = getenv("IMAGE");
    const char *size = getenv("IMAGE_SIZE");
    struct pdb_image known = {image ? &job->pe : NULL, size ? (uint32_t)strtoul(size, NULL, 16) : 0};
    struct pdb pdb;
    bool ok = pdb_init(&pdb, job->source, &job->error) &&
              (!image || open_image(&job->pe, image, &job->error)) &&
              pdb_read_symbols(&pdb, known, &job->table, &job->error);
    print_identity("identity", &pdb.identity);
    pdb_deinit(&pdb);
    return ok;
}

static bool read_symbols(struct job *job)
{
    uint8_t storage[64];
    struct bytes start = {storage, (size_t)min_u64(sizeof storage, job->source->size)};
    if (!source_read(job->source, 0, storage, start.size, &job->error))
        return false;
    if (r2rmap_recognizes(start)) {
        struct r2rmap map;
        bool ok = r2rmap_read(&map, job->source, &job->error);
        print_identity("identity", &map.identity);
        job->table = map.table;
        map.table = (struct symbol_table){0};
        r2rmap_deinit(&map);
        return ok;
    }
    if (!pe_recognizes(start))
        return read_pdb(job);
    if (!pe_init(&job->pe, job->source, PE_WHOLE, &job->error))
        return false;
    if (job->pe.kind == PE_NATIVE)
        return exports_read_symbols(&job->pe, &job->table, &job->error);
    return r2r_init(&job->r2r, &job->pe, (struct r2r_siblings){open_sibling, job}, &job->error) &&
           r2r_read_symbols(&job->r2r, &job->table, &job->error);
}

static bool show_symbols(struct job *job)
{
    if (!read_symbols(job))
        return false;
    for (size_t i = 0; i < job->table.symbols.count; i++) {
        const struct symbol *symbol = &job->table.symbols.items[i];
        require(symbol_table_find(&job->table, symbol->rva + symbol->size - 1) == symbol);
        printf("symbol\t%x\t%x\t%d\t%s\n", symbol->rva, symbol->size, symbol->is_shared,
               symbol_name(&job->table, symbol));
    }
    return true;
}

static bool write_text(const struct job *job)
{
    return !job->text.failed && fwrite(job->text.data, 1, job->text.size, stdout) == job->text.size;
}

static bool write_pdb(struct job *job)
{
    return read_symbols(job) && pdb_write(&job->pe, &job->table, &job->text, &job->error) && write_text(job);
}

static bool write_r2rmap(struct job *job)
{
    if (!read_symbols(job))
        return false;
    if (!job->r2r.pe)
        return error_set(&job->error, ERROR_BAD_ARGUMENT, "%s has no precompiled code", job->path);
    r2rmap_write(&job->r2r, &job->table, &job->text);
    return write_text(job);
}

/* A copy of standard input that can be cut up. */
static char *copy_input(struct job *job)
{
    buffer_append(&job->text, job->input.data, job->input.size);
    buffer_string(&job->text);
    require(!job->text.failed);
    return (char *)job->text.data;
}

static uint64_t take_number(char **rest, const char *separators)
{
    const char *word = strsep(rest, separators);
    return word ? strtoull(word, NULL, 16) : 0;
}

static bool show_returns(struct job *job)
{
    if (!open_r2r(job))
        return false;
    for (char *rest = copy_input(job); rest && *rest;) {
        uint32_t rva = (uint32_t)take_number(&rest, "\n");
        if (is_return_address(&job->r2r, rva))
            printf("return\t%x\n", rva);
    }
    return true;
}

static bool show_anchors(struct job *job)
{
    bool ok = open_r2r(job);
    for (char *rest = copy_input(job); ok && rest && *rest;) {
        char *line = strsep(&rest, "\n");
        uint64_t start = take_number(&line, "\t");
        struct method_query query = {.token = (uint32_t)take_number(&line, "\t")};
        query.size = (uint32_t)take_number(&line, "\t");
        query.names.type = strsep(&line, "\t");
        query.names.name = strsep(&line, "\t");
        query.names.signature = line ? line : "";
        uint64_t base;
        ok = load_address_from_method(&job->r2r, &query, start, BASES_OF_THIS_FILE, &base);
        if (ok && base != 0)
            printf("base\t%" PRIx64 "\t%" PRIx64 "\n", start, base);
    }
    return ok;
}

static bool show_il_maps(struct job *job)
{
    struct r2r_il_map map = {0};
    bool ok = open_r2r(job);
    for (uint32_t i = 0; ok && i < job->r2r.methods.count; i++) {
        const struct r2r_method *method = &job->r2r.methods.items[i];
        const struct pe *home = r2r_token_image(&job->r2r, i);
        ok = r2r_read_il_map(&job->r2r, i, &map, &job->error);
        printf("map\t%x\t%x\t%s", method->token, method->code.size + method->cold.size,
               home ? path_base_name(home->name) : "");
        for (size_t j = 0; j < map.entries.count; j++)
            printf("\t%x %" PRId32 " %d", map.entries.items[j].native_offset, map.entries.items[j].il_offset,
                   map.entries.items[j].is_call);
        printf("\n");
    }
    vector_free(&map.entries);
    return ok;
}

static bool open_lines(struct job *job)
{
    if (!file_read(job->source, 0, min_u64(2, job->source->size), &job->text, &job->error))
        return false;
    if (!pe_recognizes(buffer_bytes(&job->text)))
        job->lines = line_table_open(job->source, &job->error);
    else if (pe_init(&job->pe, job->source, PE_WHOLE, &job->error))
        job->lines = line_table_open_embedded(&job->pe, &job->error);
    job->text.size = 0;
    return job->lines != NULL;
}

static bool had_no_trouble(struct job *job)
{
    const struct error *trouble = line_table_trouble(job->lines);
    if (trouble)
        job->error = *trouble;
    return !trouble;
}

static void print_hex(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        printf("%02x", data[i]);
}

static bool show_documents(struct job *job)
{
    static const char *const kinds[] = {"none", "md5", "sha1", "sha256"};
    if (!open_lines(job))
        return false;
    struct buffer file = {0};
    struct source *source = getenv("SOURCE") ? source_open(getenv("SOURCE"), &job->error) : NULL;
    require(!source || file_read(source, 0, source->size, &file, &job->error));
    print_identity("identity", line_table_identity(job->lines));
    for (uint32_t i = 0; line_table_document(job->lines, i); i++) {
        const struct source_document *document = line_table_document(job->lines, i);
        printf("document\t%s\t%s\t", document->path, kinds[document->checksum.kind]);
        print_hex(document->checksum.digest, sizeof document->checksum.digest);
        printf("\t%s\t", line_table_source_url(job->lines, i, &job->text) ? buffer_string(&job->text) : "");
        if (line_table_embedded_source(job->lines, i, &job->text))
            print_hex(job->text.data, job->text.size);
        printf("\n");
        if (source && checksum_matches(&document->checksum, buffer_bytes(&file)))
            printf("match\t%s\n", document->path);
    }
    source_destroy(source);
    buffer_deinit(&file);
    return had_no_trouble(job);
}

static bool show_lines(struct job *job)
{
    if (!open_lines(job))
        return false;
    struct line_table *table = job->lines;
    for (char *rest = copy_input(job); rest && *rest;) {
        char *query = strsep(&rest, "\n");
        uint32_t token = (uint32_t)take_number(&query, "\t");
        uint32_t offset = (uint32_t)take_number(&query, "\t");
        struct rva_range code = {offset, (uint32_t)take_number(&query, "\t")};
        struct source_line line;
        struct line_range range;
        enum line_result result = token ? line_table_find_il(table, token, offset, &line)
                                  : line_table_find_rva(table, offset, &line) ? LINE_FOUND
                                                                              : LINE_UNKNOWN;
        if (result != LINE_UNKNOWN)
            printf("line\t%x\t%x\t%s\t%x\t%d\n", token, offset,
                   line_table_document(table, line.document)->path, line.line, result == LINE_HIDDEN);
        if (token ? offset == 0 && line_table_method_range(table, token, &range)
                  : code.size > 0 && line_table_code_range(table, code, &range))
            printf("range\t%x\t%s\t%x\t%x\n", token ? token : offset,
                   line_table_document(table, range.document)->path, range.first, range.last);
    }
    return had_no_trouble(job);
}

struct command {
    const char *name;
    bool (*run)(struct job *job);
    bool reads_input;
};

static void finish(struct job *job)
{
    buffer_deinit(&job->text);
    symbol_table_deinit(&job->table);
    line_table_destroy(job->lines);
    r2r_deinit(&job->r2r);
    pe_deinit(&job->pe);
    for (size_t i = 0; i < job->siblings.count; i++) {
        pe_deinit(job->siblings.items[i]);
        free(job->siblings.items[i]);
    }
    vector_free(&job->siblings);
}

static bool run(struct job *job, bool (*step)(struct job *job), const char *path, struct bytes input)
{
    *job = (struct job){.path = path, .input = input, .error.message = "out of memory"};
    job->source = source_open(path, &job->error);
    bool ok = job->source && step(job);
    if (!ok)
        fprintf(stderr, "%s\n", job->error.message);
    source_destroy(job->source);
    return ok;
}

static int place_images(char **paths, size_t count, struct buffer *input)
{
    VECTOR(uint64_t) addresses = {0};
    VECTOR(struct placement) placements = {0};
    struct job *jobs = allocate_zeroed(count, sizeof *jobs);
    int status = 0;
    require(jobs != NULL);
    buffer_string(input);
    for (char *rest = (char *)input->data; rest && *rest;)
        require(vector_push(&addresses, take_number(&rest, "\n")));
    for (size_t i = 0; i < count; i++) {
        struct call_evidence best = {0};
        bool ok = run(&jobs[i], open_r2r, paths[i], (struct bytes){0});
        if (ok && load_address_from_calls(&jobs[i].r2r, addresses.items, addresses.count, &best))
            require(load_address_check(&jobs[i].r2r, best.base, addresses.items, addresses.count).hits ==
                        best.hits &&
                    vector_push(&placements, (struct placement){&jobs[i].r2r, best.base, false}));
        else
            finish(&jobs[i]);
        printf("best\t%s\t%" PRIx64 "\t%x\t%x\t%.1f\n", paths[i], best.base, best.hits, best.misses,
               best.bits);
        status |= !ok;
    }
    require(load_address_settle(placements.items, placements.count, addresses.items, addresses.count));
    for (size_t i = 0; i < placements.count; i++)
        printf("%s\t%s\t%" PRIx64 "\n", placements.items[i].is_rejected ? "rejected" : "placed",
               placements.items[i].r2r->pe->name, placements.items[i].base);
    for (size_t i = 0; i < count; i++)
        finish(&jobs[i]);
    free(jobs);
    vector_free(&addresses);
    vector_free(&placements);
    return status;
}

static int run_each(const struct command *command, char **paths, size_t count, struct bytes input)
{
    int status = 0;
    for (size_t i = 0; i < count; i++) {
        struct job job;
        if (count > 1)
            printf("file\t%s\n", paths[i]);
        status |= !run(&job, command->run, paths[i], input);
        finish(&job);
    }
    return status;
}

int main(int count, char **words)
{
    static const struct command commands[] = {
        {"headers", show_headers, false},
        {"methods", show_methods, false},
        {"bundle", show_bundle, false},
        {"symbols", show_symbols, false},
        {"pdb", write_pdb, false},
        {"r2rmap", write_r2rmap, false},
        {"returns", show_returns, true},
        {"ilmaps", show_il_maps, false},
        {"documents", show_documents, false},
        {"lines", show_lines, true},
        {"place", NULL, true},
        {"anchor", show_anchors, true},
    };
    const struct command *command = NULL;
    for (size_t i = 0; count > 2 && i < COUNT_OF(commands); i++)
        if (strcmp(words[1], commands[i].name) == 0)
            command = &commands[i];
    if (!command) {
        fputs(USAGE, stderr);
        return 2;
    }
    struct buffer input = {0};
    for (int c; command->reads_input && (c = getchar()) != EOF;)
        buffer_fill(&input, (uint8_t)c, 1);
    int status = command->run ? run_each(command, words + 2, (size_t)count - 2, buffer_bytes(&input))
                              : place_images(words + 2, (size_t)count - 2, &input);
    buffer_deinit(&input);
    return status;
}

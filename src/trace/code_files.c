#include "trace/code_files.h"

#include "base/escape.h"
#include "evidence/perf_map.h"
#include "perf/jitdump.h"
#include "trace/inputs.h"

struct dump_reading {
    struct evidence *evidence;
    struct code_list *list;
};

static bool add_dumped_code(void *context, const struct jitdump_code *code)
{
    const struct dump_reading *reading = context;
    struct buffer *name = &reading->evidence->text;
    name->size = 0;
    text_to_utf8(&reading->evidence->converter, ENCODING_UTF8, code->name, name);
    return !name->failed &&
           (name->size == 0 || code->size > UINT32_MAX ||
            code_list_add_symbol(reading->evidence, reading->list, code->start, (uint32_t)code->size,
                                 buffer_bytes(name), ticks_from_file(code->time)));
}

static bool read_jitdump(struct trace *trace, const struct source *source, bool has_map,
                         struct code_list *list, struct error *error)
{
    static const struct trace_clock monotonic = {.kind = CLOCK_KIND_COUNTER, .frequency = 1000000000};
    struct jitdump dump = {.take = add_dumped_code,
                           .context = &(struct dump_reading){&trace->evidence, list}};
    if (!jitdump_read(&dump, source, error))
        return false;
    list->pid = dump.pid;
    /* Code that is missing can have taken the place of code that is there. */
    list->has_times =
        dump.is_monotonic && !dump.is_cut && clock_same_scale(&monotonic, &trace->recording.clock);
    if (list->code.count == 0)
        return error_set(error, ERROR_NOT_A_TRACE, "%s is a jitdump without any code",
                         printable(list->name).text);
    return !dump.is_cut || has_map ||
           trace_warn(trace,
                      "%s is cut off or damaged at byte %s; the code before it is used. .NET 10.0.0 writes a "
                      "whole one only with DOTNET_PerfMapStubGranularity=2",
                      printable(list->name).text, grouped(dump.cut_offset).text);
}

static bool read_perf_map(struct trace *trace, const struct source *source, struct code_list *list,
                          struct error *error)
{
    struct buffer text = {0};
    uint64_t bad_lines = 0;
    bool ok = inputs_read_source(trace, source, &text, error) &&
              perf_map_read(&trace->evidence, buffer_string(&text), list, &bad_lines, error) &&
              (bad_lines == 0 ||
               trace_warn(trace, "%s: skipped %s line%s not of the form START SIZE NAME",
                          printable(list->name).text, grouped(bad_lines).text, plural(bad_lines)));
    buffer_deinit(&text);
    return ok;
}

bool code_files_take(struct trace *trace, const struct source *source, enum code_file_origin origin,
                     struct error *error)
{
    uint8_t storage[UNPACK_PEEK_SIZE];
    struct bytes first_bytes;
    struct code_list list = {.name = source->name, .is_unasked = origin != CODE_FILE_GIVEN};
    uint32_t process = NO_ID;
    bool ok = vector_push(&trace->inputs, source->identity) &&
              unpack_peek(source, storage, &first_bytes, error) &&
              (jitdump_recognizes(first_bytes)
                   ? read_jitdump(trace, source, origin == CODE_FILE_FOUND_AFTER_MAP, &list, error)
                   : read_perf_map(trace, source, &list, error)) &&
              code_list_find_process(&trace->evidence, &list, &process, error) &&
              code_list_accept(&trace->evidence, &list, process);
    vector_free(&list.code);
    return ok;
}

bool code_files_add(struct trace *trace, const char *path, struct error *error)
{
    struct source *source = source_open(path, error);
    bool ok = source && code_files_take(trace, source, CODE_FILE_GIVEN, error);
    source_destroy(source);
    return ok;
}

#include "evidence/evidence.h"

#include "base/query_strings.h"

void evidence_deinit(struct evidence *evidence)
{
    text_converter_deinit(&evidence->converter);
    buffer_deinit(&evidence->text);
    for (size_t i = 0; i < COUNT_OF(evidence->converted); i++) {
        intern_deinit(&evidence->converted[i].texts);
        vector_free(&evidence->converted[i].ids);
    }
    vector_free(&evidence->clr_records);
    intern_deinit(&evidence->modules);
    vector_free(&evidence->il_maps);
    intern_deinit(&evidence->il_payloads);
    id_map_deinit(&evidence->il_last_loads);
    id_map_deinit(&evidence->il_waiting_maps);
    inline_trees_deinit(&evidence->inline_trees);
    vector_free(&evidence->image_records);
    vector_free(&evidence->image_identities);
    vector_free(&evidence->volumes);
    thread_clocks_deinit(&evidence->clocks);
    vector_free(&evidence->universal_records);
    id_map_deinit(&evidence->build_id_by_metadata);
    vector_free(&evidence->timeless_code);
    perf_state_deinit(&evidence->perf);
    file_names_deinit(&evidence->file_names);
    id_map_deinit(&evidence->row_names);
    free(evidence->files);
    id_map_deinit(&evidence->pids_sampling_allocations);
}

bool evidence_keep_free_text(struct evidence *evidence, struct bytes text, uint32_t *id)
{
    *id = NO_ID;
    if (text.size == 0)
        return true;
    struct buffer *kept = &evidence->text;
    kept->size = 0;
    text_to_utf8(&evidence->converter, ENCODING_UTF16, text, kept);
    if (!kept->failed)
        *id = intern_add(&evidence->timeline->strings, kept->data,
                         hide_query_strings((char *)kept->data, kept->size));
    return *id != NO_ID;
}

bool evidence_keep_text(struct evidence *evidence, enum encoding encoding, struct bytes text, uint32_t *id)
{
    *id = NO_ID;
    if (text.size == 0)
        return true;
    /* Every process names the same files, so a text is converted only once. */
    struct converted_texts *known = &evidence->converted[encoding == ENCODING_UTF16];
    uint32_t index = intern_find(&known->texts, text.data, text.size);
    if (index != NO_ID) {
        *id = known->ids.items[index];
        return true;
    }
    evidence->text.size = 0;
    text_to_utf8(&evidence->converter, encoding, text, &evidence->text);
    if (!evidence->text.failed)
        *id = intern_add(&evidence->timeline->strings, evidence->text.data, evidence->text.size);
    return *id != NO_ID && vector_reserve(&known->ids, known->ids.count + 1) &&
           intern_add(&known->texts, text.data, text.size) != NO_ID && vector_push(&known->ids, *id);
}

/* The base name, without its extension, of the first DLL on a command line. On Linux no word is quoted. */
static struct bytes assembly_in(const char *command_line)
{
    const char *start = command_line;
    for (const char *at = command_line; *at; at++) {
        if (strchr("/\\\" ", *at))
            start = at + 1;
        else if (*at == '.' &&
                 text_equal_folded((struct bytes){(const uint8_t *)at, strnlen(at, 4)}, ".dll") &&
                 strchr("\" ", at[4]))
            return (struct bytes){(const uint8_t *)start, (size_t)(at - start)};
    }
    return (struct bytes){0};
}

static bool keep_name(struct evidence *evidence, struct bytes name, uint32_t *id)
{
    *id = name.size ? intern_add(&evidence->timeline->strings, name.data, name.size) : NO_ID;
    return name.size == 0 || *id != NO_ID;
}

bool evidence_add_process(struct evidence *evidence, struct process_record record, const char *program)
{
    struct bytes name = path_module_name(program);
    struct bytes assembly = {0};
    if (text_equal_folded(name, "dotnet"))
        assembly = assembly_in(timeline_string(evidence->timeline, record.command_line));
    /* A process that the kernel reports keeps the name "dotnet", as in PerfView. */
    bool is_named_after_assembly = record.news == PROCESS_DESCRIBED && assembly.size > 0;
    return keep_name(evidence, is_named_after_assembly ? assembly : name, &record.name) &&
           keep_name(evidence, is_named_after_assembly ? name : assembly, &record.other_name) &&
           process_table_add(&evidence->timeline->processes, record);
}

bool evidence_name_thread(struct evidence *evidence, struct thread_name record, enum encoding encoding,
                          struct bytes name)
{
    return evidence_keep_text(evidence, encoding, name, &record.name) &&
           thread_table_add_name(&evidence->timeline->threads, record);
}

void evidence_write_path(const struct evidence *evidence, struct bytes path, struct buffer *out)
{
    for (size_t i = 0; i < evidence->volumes.count; i++) {
        const char *device = timeline_string(evidence->timeline, evidence->volumes.items[i].device);
        size_t size = strlen(device);
        if (size == 0 || size >= path.size || !text_equal_folded((struct bytes){path.data, size}, device) ||
            (device[size - 1] != '\\' && path.data[size] != '\\'))
            continue;
        buffer_text(out, timeline_string(evidence->timeline, evidence->volumes.items[i].drive));
        path = (struct bytes){path.data + size, path.size - size};
        break;
    }
    buffer_append(out, path.data, path.size);
}

bool evidence_write_file_name(struct evidence *evidence, uint64_t key, int64_t time, struct buffer *out)
{
    struct bytes name = file_names_find(&evidence->file_names, key, time);
    if (name.size == 0)
        return false;
    evidence->text.size = 0;
    text_to_utf8(&evidence->converter, ENCODING_UTF16, name, &evidence->text);
    evidence_write_path(evidence, buffer_bytes(&evidence->text), out);
    out->failed |= evidence->text.failed;
    return true;
}

bool evidence_init(struct evidence *evidence, struct recording *recording, struct timeline *timeline,
                   struct error *error)
{
    *evidence = (struct evidence){.recording = recording, .timeline = timeline};
    evidence->files = allocate_zeroed(recording->files.count, sizeof *evidence->files);
    if (!evidence->files || !text_converter_init(&evidence->converter, error))
        return false;
    timeline->lowest_kernel_address = 0xffff000000000000;
    timeline->image_claims.survives_partial_overlap = true;
    for (size_t i = 0; i < recording->files.count; i++) {
        const struct trace_header *header = &recording->files.items[i].header;
        evidence->files[i] =
            (struct file_evidence){.command_line = NO_ID,
                                   /* Only the runtime writes the formats before 6. */
                                   .is_managed = is_eventpipe(header->container) && header->version < 6,
                                   .samples = {INT64_MAX, INT64_MIN}};
        if (header->container == CONTAINER_ETL && header->pointer_size == 4)
            timeline->lowest_kernel_address = 0x80000000;
    }
    return true;
}

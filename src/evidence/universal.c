#include "evidence/universal.h"

#include "decode/universal_events.h"
#include "evidence/mapped_pieces.h"
#include "evidence/mapping_symbols.h"

enum {
    EXISTING_PROCESS = 0,
    PROCESS_CREATE = 1,
    PROCESS_EXIT = 2,
    MAPPING = 3,
    SYMBOL = 4,
    MAPPING_METADATA = 5,
    MAPPING_UNLOAD = 6,
};

/* Every unload makes a claim for each mapping that it overlaps, so a small file could ask for billions. */
enum {
    OVERLAPS_ALWAYS_ALLOWED = 1000000,
    OVERLAPS_PER_RECORD = 4,
};

/* Records are copied to every later owner of a process id, which needs a limit for the same reason. */
enum {
    COPIES_ALWAYS_ALLOWED = 1000000
};

/* A later mapping hides an earlier one. A piece starts where a mapping starts or where an unload ends, so
 * each record needs one slot, which has the record's index. */
struct address_space {
    struct timeline *timeline;
    struct mapped_pieces pieces;
    struct id_map image_by_mapping;
    VECTOR(struct mapping_symbol) symbols;
    uint64_t overlaps_left;
    struct error *error;
};

static struct bytes read_text(struct cursor *in)
{
    return cursor_bytes(in, cursor_u16(in));
}

static bool add_process(struct evidence *evidence, const struct event *event, struct cursor *in)
{
    uint32_t id = event->type->id;
    struct process_record record = {
        .news = id == PROCESS_CREATE ? PROCESS_STARTED
                : id == PROCESS_EXIT ? PROCESS_EXITED
                                     : PROCESS_ALIVE,
        .pid = event->pid,
        .parent_pid = NO_ID,
        .command_line = NO_ID,
        .time = event->time,
    };
    cursor_varuint(in); /* its id within its namespace */
    uint32_t name;
    return evidence_keep_text(evidence, ENCODING_UTF8, read_text(in), &name) &&
           evidence_add_process(evidence, record, timeline_string(evidence->timeline, name));
}

/* The digits in JSON such as {"type": "ELF", "build_id": "4b60"}, or none. */
static struct bytes build_id_in(struct bytes json)
{
    static const char key[] = "\"build_id\"";
    struct cursor in = cursor_over(json);
    while (cursor_left(&in) >= strlen(key) && memcmp(in.at, key, strlen(key)) != 0)
        cursor_skip(&in, 1);
    cursor_skip(&in, strlen(key));
    uint8_t next = cursor_u8(&in);
    while (next == ' ' || next == ':')
        next = cursor_u8(&in);
    struct bytes digits = {in.at, 0};
    bool is_string = next == '"';
    while (hex_digit_value(next = cursor_u8(&in)) >= 0)
        digits.size++;
    return is_string && next == '"' && digits.size <= 64 ? digits : (struct bytes){0};
}

static uint64_t metadata_key(const struct event *event, uint64_t id)
{
    return id ^ (uint64_t)event->file << 48;
}

/* It comes before its mapping. A mapping without any has the id 0. */
static bool add_metadata(struct evidence *evidence, const struct event *event, struct cursor *in)
{
    uint64_t id = cursor_varuint(in);
    uint32_t digits;
    if (!evidence_keep_text(evidence, ENCODING_UTF8, build_id_in(read_text(in)), &digits))
        return false;
    if (id != 0 && digits != NO_ID)
        return id_map_put(&evidence->build_id_by_metadata, metadata_key(event, id), digits);
    id_map_remove(&evidence->build_id_by_metadata, metadata_key(event, id));
    return true;
}

static const char *read_build_id(const struct evidence *evidence, const struct event *event, struct cursor in)
{
    uint32_t digits = id_map_get(&evidence->build_id_by_metadata, metadata_key(event, cursor_varuint(&in)));
    return digits == NO_ID ? NULL : timeline_string(evidence->timeline, digits);
}

bool universal_add_event(struct evidence *evidence, const struct event *event)
{
    uint32_t id = event->type->id;
    struct cursor in = cursor_over(event->payload);
    if (event->type->provider == PROVIDER_UNIVERSAL_EVENTS) {
        if (is_universal_sample(event->type))
            evidence_add_sample(evidence, event, &evidence->cpu_samples);
        else
            evidence->has_universal_switches |= is_universal_switch(event->type);
        return true;
    }
    if (id <= PROCESS_EXIT)
        return add_process(evidence, event, &in);
    if (id == MAPPING_METADATA)
        return add_metadata(evidence, event, &in);
    if (id != MAPPING && id != SYMBOL && id != MAPPING_UNLOAD)
        return true;

    struct universal_record record = {
        .time = event->time,
        .pid = event->pid,
        .order = (uint32_t)evidence->universal_records.count,
        .kind = id == MAPPING  ? UNIVERSAL_MAP
                : id == SYMBOL ? UNIVERSAL_SYMBOL
                               : UNIVERSAL_UNMAP,
    };
    if (id == SYMBOL)
        cursor_varuint(&in); /* the symbol's own id */
    record.mapping_id = cursor_varuint(&in);
    record.start = cursor_varuint(&in);
    record.end = add_saturating(cursor_varuint(&in), 1);
    if (id == MAPPING)
        record.file_offset = cursor_varuint(&in);
    struct bytes text = id == MAPPING_UNLOAD ? (struct bytes){0} : read_text(&in);
    if (id == MAPPING)
        record.build_id = read_build_id(evidence, event, in);
    return !cursor_ok(&in) || record.end <= record.start ||
           (evidence_keep_text(evidence, ENCODING_UTF8, text, &record.text) &&
            vector_push(&evidence->universal_records, record));
}

/* Every change of the mappings is recorded, so each claim is a load and says nothing of earlier times. The
 * image NO_ID means that nothing is mapped. */
static bool claim_piece(struct address_space *space, const struct universal_record *record,
                        struct piece piece, uint32_t image)
{
    struct claim claim = {
        .start = max_u64(piece.start, record->start),
        .end = min_u64(piece.end, record->end),
        .time = record->time,
        .space = record->process,
        .owner = image,
        .kind = CLAIM_LOAD,
    };
    return claim_map_add(&space->timeline->image_claims, claim);
}

static bool map(struct address_space *space, const struct universal_record *record, uint32_t slot)
{
    struct timeline *timeline = space->timeline;
    struct piece piece = {record->start, record->end, (uint32_t)timeline->images.count, slot};
    struct image image = {.process = record->process,
                          .path = record->text,
                          .base = record->start,
                          .size = record->end - record->start,
                          .file_offset = record->file_offset,
                          .pdb.path = NO_ID,
                          .build_id = record->build_id,
                          .is_mapping = true};
    const char *path = timeline_string(timeline, record->text);
    image.is_managed = *path == '/' && text_ends_with(path, ".dll"); /* on Linux every DLL is */
    timeline_process(timeline, record->process)->has_images = true;
    timeline_process(timeline, record->process)->has_mapped_assemblies |= image.is_managed;
    mapped_pieces_set(&space->pieces, slot, piece.end, piece.image);
    return vector_push(&timeline->images, image) &&
           id_map_put(&space->image_by_mapping, record->mapping_id, piece.image) &&
           claim_piece(space, record, piece, piece.image);
}

static bool unmap(struct address_space *space, const struct universal_record *record, uint32_t slot,
                  uint32_t image)
{
    struct mapped_pieces *pieces = &space->pieces;
    if (!mapped_pieces_find(pieces, (struct place){record->start, record->process}, record->end))
        return false;
    if (pieces->found.count > space->overlaps_left)
        return error_set(space->error, ERROR_UNSUPPORTED,
                         "the mappings of process %u overlap too often: the limit is that unloads meet "
                         "1,000,000 mappings, and 4 more for each mapping, symbol and unload",
                         record->pid);
    space->overlaps_left -= pieces->found.count;
    for (const struct piece *piece = pieces->found.items; piece < vector_end(&pieces->found); piece++) {
        if (piece->image != image)
            continue;
        if (!claim_piece(space, record, *piece, NO_ID))
            return false;
        /* Keeps what remains on each side. Only the last piece can reach past the end. */
        mapped_pieces_set(pieces, piece->slot, record->start, image);
        mapped_pieces_set(pieces, slot, piece->end, image);
    }
    for (const struct piece *piece = pieces->found.items; piece < vector_end(&pieces->found); piece++)
        if (piece->image != image && !claim_piece(space, record, *piece, piece->image)) /* uncovered */
            return false;
    return true;
}

static bool add_symbol(struct address_space *space, const struct universal_record *record, uint32_t image)
{
    struct mapping_symbol symbol = {.start = {record->start, image},
                                    .end = record->end,
                                    .time = record->time,
                                    .name = record->text,
                                    .order = record->order};
    return vector_push(&space->symbols, symbol);
}

static bool apply(struct address_space *space, const struct universal_record *record, uint32_t slot)
{
    if (record->kind == UNIVERSAL_MAP)
        return map(space, record, slot);
    uint32_t image = id_map_get(&space->image_by_mapping, record->mapping_id);
    if (image == NO_ID)
        return true;
    return record->kind == UNIVERSAL_UNMAP ? unmap(space, record, slot, image)
                                           : record->text == NO_ID || add_symbol(space, record, image);
}

static int compare_records(const void *left, const void *right)
{
    const struct universal_record *a = left;
    const struct universal_record *b = right;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->order, b->order);
}

static bool may_lack_processes(const struct recording *recording)
{
    for (size_t i = 0; i < recording->files.count; i++)
        if (recording_file_has_gaps(&recording->files.items[i]))
            return true;
    return false;
}

/* Copies the records from `first` to `end`, which are of one process, to the later owners of its id.
 *
 * collect-linux dates the kernel's mapping at the trace's start, and what a child inherits at the time that
 * its parent mapped it. So the kernel's records hold for all later owners, and the others for the next one if
 * the trace shows no process before it. */
static bool copy_to_later_owners(struct evidence *evidence, size_t first, size_t end, uint64_t *copies_left)
{
    uint32_t process = evidence->universal_records.items[first].process;
    const struct process *owner = timeline_process(evidence->timeline, process);
    bool is_next_owner = !owner->is_recorded && !may_lack_processes(evidence->recording);
    for (uint32_t step = 1; step <= owner->later_owners && end - first <= *copies_left; step++) {
        bool is_same_process = step == 1 && is_next_owner;
        *copies_left -= end - first;
        for (size_t i = first; i < end; i++) {
            struct universal_record copy = evidence->universal_records.items[i];
            copy.process += step;
            if ((is_same_process || copy.start >= evidence->timeline->lowest_kernel_address) &&
                !vector_push(&evidence->universal_records, copy))
                return false;
        }
    }
    return true;
}

/* Also sorts the records by process and time. */
static bool assign_processes(struct evidence *evidence)
{
    size_t count = evidence->universal_records.count;
    for (size_t i = 0; i < count; i++) {
        struct universal_record *record = &evidence->universal_records.items[i];
        record->process = process_table_get(&evidence->timeline->processes, record->pid, record->time);
        if (record->process == NO_ID)
            return false;
    }
    vector_sort(&evidence->universal_records, compare_records);
    uint64_t copies_left = COPIES_ALWAYS_ALLOWED + (uint64_t)count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct universal_record *records = evidence->universal_records.items;
        while (end < count && records[end].process == records[first].process)
            end++;
        if (!copy_to_later_owners(evidence, first, end, &copies_left))
            return false;
    }
    if (evidence->universal_records.count > count)
        vector_sort(&evidence->universal_records, compare_records);
    return true;
}

bool universal_seal(struct evidence *evidence, struct error *error)
{
    if (!assign_processes(evidence))
        return false;
    const struct universal_record *records = evidence->universal_records.items;
    size_t count = evidence->universal_records.count;
    struct address_space space = {.timeline = evidence->timeline,
                                  .overlaps_left =
                                      OVERLAPS_ALWAYS_ALLOWED + (uint64_t)OVERLAPS_PER_RECORD * count,
                                  .error = error};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        uint64_t start = records[i].kind == UNIVERSAL_UNMAP ? records[i].end : records[i].start;
        ok = mapped_pieces_add_slot(&space.pieces, (struct place){start, records[i].process});
    }
    ok = ok && mapped_pieces_seal(&space.pieces);
    for (uint32_t i = 0; ok && i < count; i++) {
        if (i > 0 && records[i].process != records[i - 1].process)
            id_map_deinit(&space.image_by_mapping);
        ok = apply(&space, &records[i], i);
    }
    ok = ok && mapping_symbols_add(space.timeline, space.symbols.items, space.symbols.count);
    vector_free(&space.symbols);
    mapped_pieces_deinit(&space.pieces);
    id_map_deinit(&space.image_by_mapping);
    vector_free(&evidence->universal_records);
    return ok;
}

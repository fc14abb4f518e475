#include "collect/image_watch.h"

#include "decode/clr_events.h"
#include "decode/recorded_image.h"
#include "event/origin.h"
#include "image/load_address.h"
#include "os/now.h"
#include "os/threads.h"

enum {
    /* A look holds up the target's own changes to its memory map, so looks get a twentieth of the time. */
    REST_PER_LOOK = 20,
    HEADER_SIZE = 512, /* with the timestamp and the sizes of the sections */
    MOST_PARTS_BEFORE_CODE = 6,
};

bool image_watch_start(struct image_watch *watch, uint32_t pid, uint32_t own_pid, struct error *error)
{
    *watch = (struct image_watch){
        .pid = pid,
        .own_pid = own_pid,
        .is_due = true,
        .mappings.takes_all = true,
        .type = {.provider = PROVIDER_JITSTACK,
                 .id = JITSTACK_IMAGE,
                 .provider_name = provider_name(PROVIDER_JITSTACK),
                 .name = "Image"},
    };
    return text_converter_init(&watch->converter, error);
}

void image_watch_deinit(struct image_watch *watch)
{
    mappings_deinit(&watch->mappings);
    intern_deinit(&watch->seen);
    bundle_deinit(&watch->bundle);
    intern_deinit(&watch->compressed_headers);
    id_map_deinit(&watch->entry_by_header);
    text_converter_deinit(&watch->converter);
}

void image_watch_notice(struct image_watch *watch, const struct event *event)
{
    watch->is_due |= event->type->provider == PROVIDER_CLR && event->type->id == CLR_MODULE_LOAD;
}

/* The file can be mapped flat too, so the base is where its headers lie at the right distance from its code.
 * 0 if they do not. */
static uint64_t find_base(const struct mappings *mappings, const struct mapping *code, const struct pe *pe)
{
    for (const struct pe_section *section = pe->sections.items; section < vector_end(&pe->sections);
         section++) {
        uint64_t offset = pe->bundle_offset + section->file_offset;
        uint64_t base = code->start - code->file_offset + offset - section->rva;
        /* In a single-file program, the pages of a mapping also hold the edges of other assemblies. */
        bool is_mapped = pe->bundle_offset == 0 ||
                         (offset >= code->file_offset &&
                          offset + section->file_size - code->file_offset <= code->end - code->start);
        size_t count =
            is_mapped && section->flags & SECTION_EXECUTABLE ? (size_t)(code - mappings->list.items) : 0;
        for (const struct mapping *other = mappings->list.items; count-- > 0; other++)
            if (other->inode == code->inode && other->start <= base && base < other->end &&
                other->file_offset + (base - other->start) == pe->bundle_offset)
                return base;
    }
    return 0;
}

/* `name` is NULL for a file of its own. The runtime, too, reports any other as if it lay beside the program.
 */
static void encode(struct image_watch *watch, uint64_t base, const struct pe *pe, const char *file,
                   const char *name, struct buffer *payload)
{
    struct buffer path = {0};
    size_t size = name ? (size_t)(path_base_name(file) - file) : strlen(file);
    text_to_utf16(&watch->converter, (struct bytes){(const uint8_t *)file, size}, &path);
    text_to_utf16(&watch->converter, bytes_of(name ? name : ""), &path);
    encode_recorded_image(
        &(struct recorded_image){base, pe->image_size, pe->timestamp, pe->r2rmap.guid, buffer_bytes(&path)},
        payload);
    payload->failed |= path.failed;
    buffer_deinit(&path);
}

/* Returns whether the mapping is the code of that source. */
static bool describe_file(struct image_watch *watch, const struct mapping *code, const struct source *source,
                          const char *name, struct buffer *payload)
{
    struct pe pe;
    struct error ignored = {0}; /* most are native libraries */
    bool is_precompiled = pe_init(&pe, source, PE_HEADERS, &ignored) && pe.kind == PE_READYTORUN;
    uint64_t base = is_precompiled ? find_base(&watch->mappings, code, &pe) : 0;
    if (base != 0)
        encode(watch, base, &pe, code->path, name, payload);
    pe_deinit(&pe);
    return base != 0;
}

static void describe_stored(struct image_watch *watch, const struct mapping *code, struct buffer *payload)
{
    const struct bundle *bundle = &watch->bundle;
    size_t matches = 0;
    for (const struct bundle_entry *entry = bundle->entries.items; entry < vector_end(&bundle->entries);
         entry++) {
        struct error ignored = {0};
        struct source *source = bundle_entry_is_stored_in(entry, code->file_offset, code->end - code->start)
                                    ? bundle_open_entry(bundle, entry, &ignored)
                                    : NULL;
        matches += source && describe_file(watch, code, source, entry->path, payload);
        source_destroy(source);
    }
    if (matches > 1)
        payload->size = 0;
}

static bool index_compressed(struct image_watch *watch)
{
    struct buffer header = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < watch->bundle.entries.count; i++) {
        const struct bundle_entry *entry = &watch->bundle.entries.items[i];
        struct error ignored = {0};
        if (!entry->is_compressed || !text_ends_with(entry->path, ".dll") ||
            !bundle_unpack_start(&watch->bundle, entry, HEADER_SIZE, &header, &ignored))
            continue;
        uint32_t id = intern_add(&watch->compressed_headers, header.data, header.size);
        ok = id != NO_ID && id_map_put(&watch->entry_by_header, id, i);
    }
    buffer_deinit(&header);
    return ok;
}

/* Takes over the source. */
static bool adopt_if_bundle(struct image_watch *watch, struct source *source, uint64_t inode)
{
    struct error ignored = {0};
    if (!bundle_init(&watch->bundle, source, &ignored) || watch->bundle.entries.count == 0)
        bundle_deinit(&watch->bundle);
    else
        watch->bundle_inode = inode;
    return index_compressed(watch);
}

static bool is_of_bundle(const struct image_watch *watch, const struct mapping *mapping)
{
    return watch->bundle.entries.count > 0 && mapping->inode == watch->bundle_inode;
}

/* Leaves the payload empty unless the mapping is the code of a ReadyToRun image. */
static bool describe_mapped(struct image_watch *watch, const struct mapping *code, struct buffer *payload)
{
    bool ok = true;
    struct source *source = is_of_bundle(watch, code) ? NULL : mapping_open(code, watch->pid);
    if (source && !describe_file(watch, code, source, NULL, payload) && watch->bundle.entries.count == 0 &&
        !strstr(path_base_name(code->path), ".so"))
        ok = adopt_if_bundle(watch, source, code->inode);
    else
        source_destroy(source);
    if (is_of_bundle(watch, code))
        describe_stored(watch, code, payload);
    return ok;
}

/* Returns whether one of the program's compressed DLLs lies at the base. */
static bool describe_unpacked_at(struct image_watch *watch, const struct source *memory, uint64_t base,
                                 const struct mapping *code, struct buffer *payload)
{
    struct error ignored = {0};
    uint8_t header[HEADER_SIZE];
    uint32_t id = source_read(memory, base, header, sizeof header, &ignored)
                      ? intern_find(&watch->compressed_headers, header, sizeof header)
                      : NO_ID;
    struct source *image = id != NO_ID ? source_create_part(memory, base, UINT32_MAX, "", &ignored) : NULL;
    struct pe pe = {0};
    if (image && pe_init(&pe, image, PE_LOADED_HEADERS, &ignored) && pe.kind == PE_READYTORUN &&
        code->start - base < pe.image_size)
        encode(watch, base, &pe, watch->bundle.source->name,
               watch->bundle.entries.items[id_map_get(&watch->entry_by_header, id)].path, payload);
    pe_deinit(&pe);
    source_destroy(image);
    return id != NO_ID;
}

/* A compressed DLL is unpacked into memory of no file, where only its headers tell which it is. They start
 * one of the mappings that lead up to its code. */
static void describe_unpacked(struct image_watch *watch, const struct mapping *code, struct buffer *payload)
{
    struct source *memory = process_memory_open(watch->pid);
    const struct mapping *part = code;
    for (int i = 0; memory && i < MOST_PARTS_BEFORE_CODE && part > watch->mappings.list.items; i++) {
        part--;
        if (part->end != part[1].start || part->inode != 0 ||
            (part->start % LOAD_ALIGNMENT == 0 &&
             describe_unpacked_at(watch, memory, part->start, code, payload)))
            break;
    }
    source_destroy(memory);
}

static bool queue_if_new(struct image_watch *watch, const struct mapping *code, struct event event,
                         struct event_queue *queue)
{
    const uint64_t key[] = {code->start, code->file_offset, code->inode};
    if (intern_find(&watch->seen, key, sizeof key) != NO_ID)
        return true;
    struct buffer payload = {0};
    bool ok = intern_add(&watch->seen, key, sizeof key) != NO_ID;
    if (*code->path != '/')
        describe_unpacked(watch, code, &payload);
    else
        ok = ok && describe_mapped(watch, code, &payload);
    event.payload = buffer_bytes(&payload);
    ok = ok && !payload.failed && (payload.size == 0 || event_queue_push(queue, &event));
    buffer_deinit(&payload);
    return ok;
}

/* A process that keeps loading and freeing code would otherwise fill the table. */
static bool forget_unmapped(struct image_watch *watch)
{
    if (watch->seen.entries.count <= 2 * watch->mappings.list.count || watch->mappings.list.count == 0)
        return true;
    struct intern present = {0};
    bool ok = true;
    for (const struct mapping *code = watch->mappings.list.items;
         ok && code < vector_end(&watch->mappings.list); code++) {
        const uint64_t key[] = {code->start, code->file_offset, code->inode};
        ok = intern_find(&watch->seen, key, sizeof key) == NO_ID ||
             intern_add(&present, key, sizeof key) != NO_ID;
    }
    intern_deinit(&watch->seen);
    watch->seen = present;
    return ok;
}

bool image_watch_look(struct image_watch *watch, const struct trace_header *header, int64_t time,
                      struct event_queue *queue)
{
    /* The other end of a port can be a router, whose own images say nothing of the runtime behind it. */
    if (!watch->is_due || watch->pid == 0 || header->pid != watch->own_pid ||
        steady_seconds() < watch->rests_until)
        return true;
    watch->is_due = false;
    double since = steady_seconds();
    double work_before = own_thread_seconds();
    bool ok = mappings_read(&watch->mappings, watch->pid) && forget_unmapped(watch);
    watch->rests_until = since + (own_thread_seconds() - work_before) * REST_PER_LOOK;
    struct event event = {.type = &watch->type,
                          .time = time,
                          .file_time = time,
                          .tid = NO_TID,
                          .pid = header->pid,
                          .pointer_size = header->pointer_size,
                          .origin = &(struct event_origin){.capture_thread = ADDED_RECORD_TID}};
    const struct mapping *end = vector_end(&watch->mappings.list);
    for (const struct mapping *mapping = watch->mappings.list.items; ok && mapping < end; mapping++)
        ok = !mapping->is_executable || *mapping->path != '/' || queue_if_new(watch, mapping, event, queue);
    for (const struct mapping *mapping = watch->mappings.list.items;
         ok && watch->entry_by_header.count > 0 && mapping < end; mapping++)
        ok = !mapping->is_executable || mapping->inode != 0 || queue_if_new(watch, mapping, event, queue);
    return ok;
}

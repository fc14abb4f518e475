#include "collect/image_watch.h"

#include "decode/clr_events.h"
#include "decode/recorded_image.h"
#include "event/origin.h"
#include "image/pe.h"
#include "os/now.h"

enum {
    /* A look holds up the target's own changes to its memory map, so looks get a twentieth of the time. */
    REST_PER_LOOK = 20
};

bool image_watch_start(struct image_watch *watch, uint32_t pid, uint32_t own_pid, struct error *error)
{
    *watch = (struct image_watch){
        .pid = pid,
        .own_pid = own_pid,
        .is_due = true,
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
        uint64_t base = code->start - code->file_offset + section->file_offset - section->rva;
        size_t count = section->flags & SECTION_EXECUTABLE ? (size_t)(code - mappings->list.items) : 0;
        for (const struct mapping *other = mappings->list.items; count-- > 0; other++)
            if (other->start == base && other->file_offset == 0 && other->inode == code->inode)
                return base;
    }
    return 0;
}

/* Leaves the payload empty unless the mapping is the code of a ReadyToRun image. */
static bool describe(struct image_watch *watch, const struct mapping *code, struct buffer *payload)
{
    struct source *source = mapping_open(code, watch->pid);
    struct pe pe = {0};
    struct error ignored = {0}; /* most are native libraries */
    bool is_precompiled = source && pe_init(&pe, source, PE_HEADERS, &ignored) && pe.kind == PE_READYTORUN;
    uint64_t base = is_precompiled ? find_base(&watch->mappings, code, &pe) : 0;
    struct buffer path = {0};
    if (base != 0) {
        text_to_utf16(&watch->converter, bytes_of(code->path), &path);
        encode_recorded_image(
            &(struct recorded_image){base, pe.image_size, pe.timestamp, pe.r2rmap.guid, buffer_bytes(&path)},
            payload);
    }
    bool ok = !path.failed && !payload->failed;
    buffer_deinit(&path);
    pe_deinit(&pe);
    source_destroy(source);
    return ok;
}

static bool queue_if_new(struct image_watch *watch, const struct mapping *code, struct event event,
                         struct event_queue *queue)
{
    const uint64_t key[] = {code->start, code->file_offset, code->inode};
    if (intern_find(&watch->seen, key, sizeof key) != NO_ID)
        return true;
    struct buffer payload = {0};
    bool ok = intern_add(&watch->seen, key, sizeof key) != NO_ID && describe(watch, code, &payload);
    event.payload = buffer_bytes(&payload);
    ok = ok && (payload.size == 0 || event_queue_push(queue, &event));
    buffer_deinit(&payload);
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
    bool ok = mappings_read(&watch->mappings, watch->pid);
    watch->rests_until = since + (steady_seconds() - since) * REST_PER_LOOK;
    struct event event = {.type = &watch->type,
                          .time = time,
                          .file_time = time,
                          .tid = NO_TID,
                          .pid = header->pid,
                          .pointer_size = header->pointer_size,
                          .origin = &(struct event_origin){.capture_thread = ADDED_RECORD_TID}};
    for (const struct mapping *mapping = watch->mappings.list.items;
         ok && mapping < vector_end(&watch->mappings.list); mapping++)
        ok = !mapping->is_executable || queue_if_new(watch, mapping, event, queue);
    return ok;
}

#include "rewrite/image_ids.h"

#include "base/cursor.h"
#include "decode/kernel_events.h"

/* Takes what follows the image's base from the payload. */
static bool write_record(struct image_id_writer *writer, const struct event *image_event, uint32_t pid,
                         uint32_t opcode)
{
    struct event_type type = {.provider = PROVIDER_IMAGE_ID,
                              .id = opcode,
                              .opcode = opcode,
                              .version = 2,
                              .guid = *provider_guid(PROVIDER_IMAGE_ID)};
    struct event event = {
        .type = &type,
        .time = image_event->time,
        .tid = image_event->tid,
        .pid = pid,
        .processor = image_event->processor,
        .pointer_size = image_event->pointer_size,
        .payload = buffer_bytes(&writer->payload),
    };
    writer->payload.size = image_event->pointer_size;
    return !writer->payload.failed && writer->next->write(writer->next, &event);
}

static bool write_pdb_record(struct image_id_writer *writer, const struct event *image_event, uint32_t pid,
                             uint32_t opcode, const struct debug_identity *pdb)
{
    if (!pdb->is_present)
        return true;
    buffer_integer(&writer->payload, pid, 4);
    buffer_append(&writer->payload, pdb->guid, sizeof pdb->guid);
    buffer_integer(&writer->payload, pdb->age, 4);
    buffer_append(&writer->payload, pdb->name, strlen(pdb->name) + 1);
    return write_record(writer, image_event, pid, opcode);
}

static bool write_records(struct image_id_writer *writer, const struct event *event,
                          const struct kernel_image *image, const struct pe *pe)
{
    struct buffer *out = &writer->payload;
    out->size = 0;
    buffer_integer(out, image->base, event->pointer_size);
    buffer_integer(out, pe->image_size, event->pointer_size);
    buffer_integer(out, image->pid, 4);
    buffer_integer(out, pe->timestamp, 4);
    text_to_utf16(writer->converter, bytes_of(path_base_name(pe->name)), out);
    buffer_integer(out, 0, 2);
    bool has_two = pe->native_pdb.is_present && !debug_identity_equal(&pe->native_pdb, &pe->il_pdb);
    return write_record(writer, event, image->pid, IMAGE_ID_BASICS) &&
           (!has_two || write_pdb_record(writer, event, image->pid, IMAGE_ID_IL_PDB, &pe->il_pdb)) &&
           write_pdb_record(writer, event, image->pid, IMAGE_ID_PDB, has_two ? &pe->native_pdb : &pe->il_pdb);
}

static bool is_repeatable(const struct event_type *type)
{
    return type->id == IMAGE_ID_BASICS || type->id == IMAGE_ID_PDB || type->id == IMAGE_ID_IL_PDB;
}

static bool remember(struct image_id_writer *writer, const struct event *event)
{
    struct cursor in = cursor_over(event->payload);
    uint64_t place[] = {event->pid, cursor_pointer(&in, event->pointer_size)};
    uint32_t id = intern_add(&writer->places, place, sizeof place);
    if (id == NO_ID || (id == writer->seen.count && !vector_push(&writer->seen, (struct id_records){0})))
        return false;
    struct id_records *seen = &writer->seen.items[id];
    if (seen->time != event->time) {
        seen->records.size = 0;
        *seen = (struct id_records){.time = event->time, .records = seen->records};
    }
    if (!is_repeatable(event->type) || !cursor_ok(&in))
        return true;
    buffer_integer(&seen->records, event->type->id, 4);
    buffer_integer(&seen->records, cursor_left(&in), 4);
    buffer_append(&seen->records, in.at, cursor_left(&in));
    if (event->type->id == IMAGE_ID_BASICS) {
        seen->pointer_size = event->pointer_size;
        seen->image_size = (uint32_t)cursor_pointer(&in, event->pointer_size);
        cursor_skip(&in, 4);
        seen->timestamp = cursor_u32(&in);
    }
    return !seen->records.failed;
}

/* Another file can have been loaded at the address since. */
static bool describes(const struct id_records *seen, const struct event *event, const struct image *image)
{
    return seen->pointer_size == event->pointer_size && seen->image_size == image->size &&
           seen->timestamp == image->timestamp;
}

static bool repeat_records(struct image_id_writer *writer, const struct event *event,
                           const struct kernel_image *image, const struct id_records *seen)
{
    writer->payload.size = 0;
    buffer_integer(&writer->payload, image->base, event->pointer_size);
    bool ok = true;
    for (struct cursor in = cursor_over(buffer_bytes(&seen->records)); ok && cursor_left(&in) > 0;) {
        uint32_t opcode = cursor_u32(&in);
        struct bytes rest = cursor_bytes(&in, cursor_u32(&in));
        buffer_append(&writer->payload, rest.data, rest.size);
        ok = write_record(writer, event, image->pid, opcode);
    }
    return ok;
}

static bool identify(struct image_id_writer *writer, const struct event *event,
                     const struct kernel_image *image)
{
    uint64_t key[] = {image->pid, image->base};
    uint32_t id = intern_find(&writer->places, key, sizeof key);
    const struct id_records *seen = id == NO_ID ? NULL : &writer->seen.items[id];
    if (seen && seen->time == event->time)
        return true;
    const struct timeline *timeline = writer->binaries->timeline;
    struct time_span span = ALL_TIME;
    struct place place = {image->base, process_table_find(&timeline->processes, image->pid, event->time)};
    id = timeline_find_image(timeline, place, event->time - (event->type->id == KERNEL_END), &span);
    const struct image *known = id == NO_ID ? NULL : &timeline->images.items[id];
    if (!known || known->base != image->base)
        return true;
    if (seen && known->has_id_records && describes(seen, event, known) &&
        (!image->timestamp || image->timestamp == seen->timestamp))
        return repeat_records(writer, event, image, seen);
    struct found_binary found;
    return binaries_find_image(writer->binaries, known, false, &found) &&
           (!found.binary || write_records(writer, event, image, &found.binary->pe));
}

static bool write_event(struct writer *base, const struct event *event)
{
    struct image_id_writer *writer = (struct image_id_writer *)base;
    struct kernel_image image;
    return (event->type->provider != PROVIDER_IMAGE_ID || remember(writer, event)) &&
           (!decode_kernel_image(event, &image) || identify(writer, event, &image)) &&
           writer->next->write(writer->next, event);
}

struct image_id_writer image_id_writer_over(struct writer *next, struct binaries *binaries,
                                            struct text_converter *converter)
{
    return (struct image_id_writer){
        .writer.write = write_event, .next = next, .binaries = binaries, .converter = converter};
}

void image_id_writer_deinit(struct image_id_writer *writer)
{
    for (size_t i = 0; i < writer->seen.count; i++)
        buffer_deinit(&writer->seen.items[i].records);
    vector_free(&writer->seen);
    intern_deinit(&writer->places);
    buffer_deinit(&writer->payload);
}

#include "decode/kernel_io_events.h"

#include "decode/kernel_events.h"
#include "event/clock.h"

enum {
    THREAD_SWITCH_BATCH = 37,
    MEMORY_HARD_FAULT = 32,
};

enum {
    DISK_READ = 10,
    DISK_WRITE = 11,
    DISK_READ_START = 12,
    DISK_WRITE_START = 13,
    DISK_FLUSH = 14,
    DISK_FLUSH_START = 15,
};

enum {
    FILE_NAME = 0,
    FILE_NAME_CREATED = 32,
    FILE_NAME_DELETED = 35,
    FILE_NAME_RUNDOWN = 36,
    FILE_MAP = 37,
    FILE_MAP_RUNDOWN_START = 39,
    FILE_MAP_RUNDOWN_END = 40,
    FILE_OPEN = 64,
    FILE_CLOSE = 66,
    FILE_READ = 67,
    FILE_WRITE = 68,
    FILE_OPERATION_END = 76,
    FILE_LAST_OPERATION = 77,
};

enum {
    KEY_FIRST_OPERATION = 10,
    KEY_NAME_CREATED = 22,
    KEY_NAME_DELETED = 23,
    KEY_NAME_RUNDOWN_END = 25,
    KEY_LAST_OPERATION = 27,
    KEY_ADDRESS_OFFSET = 16, /* after a time, a status and an index */
};

bool is_switch_batch(const struct event_type *type)
{
    return type->provider == PROVIDER_KERNEL_THREAD && type->id == THREAD_SWITCH_BATCH;
}

static bool is_file_name(const struct event_type *type)
{
    return type->provider == PROVIDER_KERNEL_FILE &&
           (type->id == FILE_NAME || type->id == FILE_NAME_CREATED || type->id == FILE_NAME_DELETED ||
            type->id == FILE_NAME_RUNDOWN);
}

static bool is_key_name(const struct event_type *type)
{
    return type->provider == PROVIDER_KERNEL_REGISTRY && type->id >= KEY_NAME_CREATED &&
           type->id <= KEY_NAME_RUNDOWN_END;
}

bool is_ownerless_record(const struct event_type *type)
{
    return is_file_name(type) || is_key_name(type) ||
           (type->provider == PROVIDER_KERNEL_FILE &&
            (type->id == FILE_MAP_RUNDOWN_START || type->id == FILE_MAP_RUNDOWN_END));
}

/* Before version 3 the thread lies between the two. */
static void read_file_request(struct cursor *in, const struct event *event, struct kernel_io *io)
{
    io->step = IO_START;
    io->request = cursor_pointer(in, event->pointer_size);
    cursor_skip(in, event->type->version < 3 ? event->pointer_size : 0);
    io->objects[OBJECT_OPEN_FILE] = cursor_pointer(in, event->pointer_size);
}

static enum name_reach reach_of(uint32_t opcode, uint32_t created, uint32_t deleted)
{
    return opcode == created ? NAME_FROM_NOW : opcode == deleted ? NAME_UNTIL_NOW : NAME_AROUND_NOW;
}

bool decode_object_name(const struct event *event, struct object_name *name)
{
    const struct event_type *type = event->type;
    struct cursor in = cursor_over(event->payload);
    if (is_file_name(type)) {
        *name = (struct object_name){.kind = OBJECT_FILE,
                                     .reach = reach_of(type->id, FILE_NAME_CREATED, FILE_NAME_DELETED)};
        name->address = cursor_pointer(&in, event->pointer_size);
    } else if (is_key_name(type) && type->version >= 2) {
        *name = (struct object_name){.kind = OBJECT_REGISTRY_KEY,
                                     .reach = reach_of(type->id, KEY_NAME_CREATED, KEY_NAME_DELETED)};
        cursor_skip(&in, KEY_ADDRESS_OFFSET);
        name->address = cursor_pointer(&in, event->pointer_size);
    } else if (type->provider == PROVIDER_KERNEL_FILE && type->id == FILE_OPEN) {
        struct kernel_io io;
        read_file_request(&in, event, &io);
        *name = (struct object_name){
            .kind = OBJECT_OPEN_FILE, .reach = NAME_FROM_NOW, .address = io.objects[OBJECT_OPEN_FILE]};
        cursor_skip(&in, (type->version < 3 ? 0 : 4) + 12); /* thread; options, attributes, sharing */
    } else {
        return false;
    }
    name->name = cursor_utf16z(&in);
    return cursor_ok(&in);
}

static bool read_disk_event(struct cursor *in, const struct event *event, struct kernel_io *io)
{
    uint32_t opcode = event->type->id;
    if (opcode == DISK_READ || opcode == DISK_WRITE) {
        cursor_skip(in, 24); /* disk, flags, size, reserved, offset */
        io->objects[OBJECT_FILE] = cursor_pointer(in, event->pointer_size);
        io->is_disk_read = opcode == DISK_READ;
        io->step = event->type->version >= 2 ? IO_END : IO_WHOLE;
    } else if (opcode == DISK_FLUSH) {
        cursor_skip(in, 16); /* disk, flags, duration */
        io->step = IO_END;
    } else if (opcode == DISK_READ_START || opcode == DISK_WRITE_START || opcode == DISK_FLUSH_START) {
        io->step = IO_START;
    } else {
        return false;
    }
    io->request = io->step == IO_WHOLE ? 0 : cursor_pointer(in, event->pointer_size);
    return true;
}

static bool read_file_event(struct cursor *in, const struct event *event, struct kernel_io *io)
{
    uint32_t opcode = event->type->id;
    if (opcode == FILE_OPERATION_END) {
        io->step = IO_END;
        io->request = cursor_pointer(in, event->pointer_size);
        return true;
    }
    if (opcode >= FILE_MAP && opcode <= FILE_MAP_RUNDOWN_END) {
        cursor_skip(in, event->pointer_size); /* the view */
    } else if (opcode >= FILE_OPEN && opcode <= FILE_LAST_OPERATION) {
        cursor_skip(in, opcode == FILE_READ || opcode == FILE_WRITE ? 8 : 0); /* offset */
        read_file_request(in, event, io);
        io->closes_file = opcode == FILE_CLOSE;
    } else {
        return false;
    }
    io->objects[OBJECT_FILE] = opcode == FILE_OPEN ? 0 : cursor_pointer(in, event->pointer_size);
    return true;
}

bool decode_kernel_io(const struct event *event, struct kernel_io *io)
{
    const struct event_type *type = event->type;
    struct cursor in = cursor_over(event->payload);
    *io = (struct kernel_io){0};
    switch (type->provider) {
    case PROVIDER_KERNEL_DISK:
        return read_disk_event(&in, event, io) && cursor_ok(&in);
    case PROVIDER_KERNEL_FILE:
        return read_file_event(&in, event, io) && cursor_ok(&in);
    case PROVIDER_KERNEL_MEMORY:
        io->is_hard_fault = type->id == MEMORY_HARD_FAULT;
        io->fault_time = ticks_from_file(cursor_u64(&in));
        cursor_skip(&in, 8 + event->pointer_size); /* offset, address */
        io->objects[OBJECT_FILE] = cursor_pointer(&in, event->pointer_size);
        return io->is_hard_fault && cursor_ok(&in);
    case PROVIDER_KERNEL_REGISTRY:
        cursor_skip(&in, KEY_ADDRESS_OFFSET);
        io->objects[OBJECT_REGISTRY_KEY] = cursor_pointer(&in, event->pointer_size);
        return type->version >= 2 && type->id >= KEY_FIRST_OPERATION && type->id <= KEY_LAST_OPERATION &&
               !is_key_name(type) && cursor_ok(&in);
    default:
        return false;
    }
}

#include "stacks/tape.h"

enum {
    REEL_SIZE = 256 * 1024, /* an ETL record is less than 64 KiB */
    MOST_REELS = 96,
};

struct tape_reel {
    uint8_t *data;
    size_t size;
};

/* The payload and the stack follow it. */
struct taped_event {
    int64_t time;
    uint32_t tid;
    uint32_t pid;
    uint32_t file;
    uint16_t id;
    uint16_t version;
    uint16_t payload_size;
    uint16_t stack_size;
    uint8_t provider;
    uint8_t pointer_size;
    uint8_t stack_pointer_size;
};

void tape_give_up(struct tape *tape)
{
    for (size_t i = 0; i < tape->reels.count; i++)
        free(tape->reels.items[i].data);
    vector_free(&tape->reels);
    tape->is_given_up = true;
}

static bool add_reel(struct tape *tape)
{
    struct tape_reel reel = {malloc(REEL_SIZE), 0};
    if (reel.data && vector_push(&tape->reels, reel))
        return true;
    free(reel.data);
    return false;
}

bool tape_add(struct tape *tape, const struct event *event, size_t payload_size)
{
    struct bytes stack = raw_stack_bytes(&event->stack);
    payload_size = (size_t)min_u64(payload_size, event->payload.size);
    size_t size = (size_t)align_up(sizeof(struct taped_event) + payload_size + stack.size, 8);
    if (tape->reels.count == 0 || size > REEL_SIZE - vector_last(&tape->reels)->size) {
        if (tape->reels.count == MOST_REELS)
            tape_give_up(tape);
        if (tape->is_given_up)
            return true;
        if (!add_reel(tape))
            return false;
    }
    struct tape_reel *reel = vector_last(&tape->reels);
    struct taped_event *taped = (void *)(reel->data + reel->size);
    reel->size += size;
    prefetch_stream(taped, size);
    *taped = (struct taped_event){
        .time = event->time,
        .tid = (uint32_t)event->tid,
        .pid = event->pid,
        .file = event->file,
        .id = (uint16_t)event->type->id,
        .version = (uint16_t)event->type->version,
        .payload_size = (uint16_t)payload_size,
        .stack_size = (uint16_t)stack.size,
        .provider = (uint8_t)event->type->provider,
        .pointer_size = (uint8_t)event->pointer_size,
        .stack_pointer_size = (uint8_t)event->stack.pointer_size,
    };
    if (payload_size > 0)
        memcpy(taped + 1, event->payload.data, payload_size);
    if (stack.size > 0)
        memcpy((uint8_t *)(taped + 1) + payload_size, stack.data, stack.size);
    return true;
}

void tape_player_init(struct tape_player *player, const struct tape *tape)
{
    *player = (struct tape_player){.tape = tape, .event.type = &player->type};
}

bool tape_player_next(struct tape_player *player)
{
    if (player->at == player->end) {
        if (player->next_reel == player->tape->reels.count)
            return false;
        const struct tape_reel *reel = &player->tape->reels.items[player->next_reel++];
        player->at = reel->data;
        player->end = reel->data + reel->size;
    }
    const struct taped_event *taped = (const void *)player->at;
    struct event *event = &player->event;
    prefetch_stream(taped, sizeof *taped);
    player->at += align_up(sizeof *taped + taped->payload_size + taped->stack_size, 8);
    player->type.provider = (enum provider)taped->provider;
    player->type.id = taped->id;
    player->type.version = taped->version;
    event->time = taped->time;
    event->tid = taped->tid == UINT32_MAX ? NO_TID : taped->tid;
    event->pid = taped->pid;
    event->file = taped->file;
    event->pointer_size = taped->pointer_size;
    event->payload = (struct bytes){(const uint8_t *)(taped + 1), taped->payload_size};
    event->stack =
        raw_stack_over((struct bytes){event->payload.data + event->payload.size, taped->stack_size},
                       taped->stack_pointer_size);
    return true;
}

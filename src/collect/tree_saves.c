#include "collect/tree_saves.h"

#include "base/escape.h"
#include "os/folder.h"

#include <inttypes.h>

static bool has_pending_trigger(const struct triggers *triggers, uint32_t pid)
{
    for (size_t i = 0; i < TRIGGER_KIND_COUNT; i++)
        if (triggers->slots[i].pending.kind != TRIGGER_NONE && triggers->slots[i].pending.pid == pid)
            return true;
    return false;
}

static void gather(struct tree_saves *saves, struct member *member)
{
    struct save_mailbox *mailbox = &member->mailbox;
    for (size_t i = 0; i < TRIGGER_KIND_COUNT; i++) {
        if (!atomic_load(&mailbox->has_found[i]))
            continue;
        mailbox->found[i].pid = member->options.target.pid;
        triggers_offer(&saves->triggers, &mailbox->found[i]);
        atomic_store(&mailbox->is_wanted, true);
        atomic_store(&mailbox->has_found[i], false);
    }
    atomic_store(&mailbox->is_wanted, has_pending_trigger(&saves->triggers, member->options.target.pid));
}

static void order_part(struct tree_saves *saves, struct saved_part *part, const struct mirrored_file *file)
{
    const struct trigger *trigger = &saves->triggers.saved_for;
    buffer_append(&part->recording, file->path.data, file->path.size);
    buffer_format(&part->order.path, "%s.saved", buffer_string(&part->recording));
    for (size_t i = 0; i < saves->set->members.count; i++) {
        struct member *member = saves->set->members.items[i];
        if (member->file != file)
            continue;
        bool is_origin = trigger->pid == member->options.target.pid;
        if (is_origin)
            buffer_format(&saves->place, ", in %s (%" PRIu32 ")", buffer_string(&member->name), trigger->pid);
        part->order.trigger = *trigger;
        part->order.has_note = is_origin || trigger_is_request(trigger->kind);
        atomic_store(&member->mailbox.order, &part->order);
    }
}

static void end_save(struct tree_saves *saves)
{
    background_finish(saves->work);
    saves->work = NULL;
    output_close(&saves->output);
    for (struct saved_part *part = saves->parts; saves->part_count > 0; saves->part_count--, part++) {
        path_remove(buffer_string(&part->order.path));
        buffer_deinit(&part->order.path);
        buffer_deinit(&part->recording);
    }
    free(saves->parts);
    saves->triggers.failure = saves->error;
    triggers_end_save(&saves->triggers, saves->is_written, buffer_string(&saves->place));
    buffer_deinit(&saves->place);
    *saves =
        (struct tree_saves){.set = saves->set, .triggers = saves->triggers, .is_closed = saves->is_closed};
}

static void start_save(struct tree_saves *saves, struct trigger_slot *slot)
{
    struct bundle_mirror *mirror = &saves->set->mirror;
    bundle_mirror_update(mirror); /* the process of the trigger may have just begun its file */
    const char *path = triggers_start_save(&saves->triggers, slot,
                                           mirror->is_in_place && !saves->is_closed ? &mirror->output : NULL,
                                           buffer_string(&saves->set->collection->path));
    if (!path)
        return;
    if (!output_open(&saves->output, path, (struct output_guard){0}, &saves->error) ||
        !(saves->parts = allocate_zeroed(mirror->files.count, sizeof *saves->parts))) {
        end_save(saves);
        return;
    }
    struct file_status recorded;
    if (file_get_status(mirror->output.descriptor, &recorded))
        file_limit_access(saves->output.descriptor, recorded.access);
    for (size_t i = 0; i < mirror->files.count; i++)
        if (mirror->files.items[i]->part != 0)
            order_part(saves, &saves->parts[saves->part_count++], mirror->files.items[i]);
}

static bool add_part(struct tree_saves *saves, struct saved_part *part, uint32_t number)
{
    struct save_order *order = &part->order;
    if (order->is_answered && !order->is_saved) { /* the user knows nothing of the part's own file */
        const char *cause = strrchr(order->error.message, ':');
        return cause && error_set(&saves->error, ERROR_IO, "cannot save the window%s", cause);
    }
    const char *path = buffer_string(order->is_answered ? &order->path : &part->recording);
    struct source *source = source_open(path, &saves->error);
    /* The file of a process that has ended is dropped once the window has passed it. */
    bool ok = source ? bundle_write_piece(&saves->output, (struct bundle_piece){number, 0, 0, source->size},
                                          source, &saves->error)
                     : !order->is_answered && !path_exists(path);
    source_destroy(source);
    return ok;
}

static void write_bundle(void *context)
{
    struct tree_saves *saves = context;
    for (size_t i = 0; i < saves->part_count; i++)
        if (!add_part(saves, &saves->parts[i], (uint32_t)i + 1))
            return;
    saves->is_written = bundle_write_piece(&saves->output, (struct bundle_piece){0}, NULL, &saves->error) &&
                        output_commit(&saves->output, &saves->error);
}

/* A process that ends without answering leaves the set, and its file is then finished. */
static void advance_save(struct tree_saves *saves)
{
    for (size_t i = 0; i < saves->set->members.count; i++)
        if (atomic_load(&saves->set->members.items[i]->mailbox.order))
            return;
    if (!saves->work)
        saves->work = background_start(write_bundle, saves);
    if (!saves->work || background_is_done(saves->work))
        end_save(saves);
}

void tree_saves_tick(struct tree_saves *saves)
{
    struct member_set *set = saves->set;
    struct triggers *triggers = &saves->triggers;
    triggers_look(triggers);
    for (size_t i = 0; i < set->members.count; i++)
        gather(saves, set->members.items[i]);
    if (saves->parts)
        advance_save(saves);
    /* A recording that has begun has its file in a moment. */
    bool is_beginning = !set->mirror.is_in_place && !set->mirror.has_failed && set->members.count > 0;
    for (struct trigger_slot *slot = triggers->slots; slot < triggers->slots + TRIGGER_KIND_COUNT; slot++)
        if (slot->pending.kind != TRIGGER_NONE && !saves->parts && !is_beginning)
            start_save(saves, slot);
    set->collection->status.saves = triggers->status;
}

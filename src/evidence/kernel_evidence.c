#include "evidence/kernel_evidence.h"

#include "decode/kernel_events.h"
#include "decode/recorded_image.h"
#include "decode/wait_events.h"

static bool add_process(struct evidence *evidence, const struct event *event,
                        const struct kernel_process *process)
{
    uint32_t opcode = event->type->id;
    struct process_record record = {
        .news = opcode == KERNEL_START ? PROCESS_STARTED
                : opcode == KERNEL_END ? PROCESS_EXITED
                                       : PROCESS_ALIVE,
        .pid = process->pid,
        .parent_pid = process->parent_pid,
        .key = process->key,
        .time = event->time,
        .is_defunct = opcode == KERNEL_PROCESS_DEFUNCT,
        .has_exit_code = process->has_exit_code,
        .exit_code = process->exit_code,
    };
    uint32_t program;
    return evidence_keep_free_text(evidence, process->command_line, &record.command_line) &&
           evidence_keep_text(evidence, ENCODING_UTF8, process->image_name, &program) &&
           evidence_add_process(evidence, record, timeline_string(evidence->timeline, program));
}

/* A process that starts a thread or loads an image must exist at that time. */
static bool note_process_exists(struct evidence *evidence, uint32_t pid, int64_t time)
{
    return process_table_add(&evidence->timeline->processes,
                             (struct process_record){.news = PROCESS_ACTIVE, .pid = pid, .time = time});
}

static bool name_thread(struct evidence *evidence, const struct event *event,
                        const struct kernel_thread *thread)
{
    struct thread_name record = {.tid = thread->tid,
                                 .time = event->time,
                                 .pid = thread->pid,
                                 .is_start = event->type->id == KERNEL_START};
    return evidence_name_thread(evidence, record, ENCODING_UTF16, thread->name);
}

static bool add_thread(struct evidence *evidence, const struct event *event,
                       const struct kernel_thread *thread)
{
    struct thread_record record = {
        .tid = thread->tid,
        .time = event->time,
        .pid = thread->pid,
        .is_start = event->type->id == KERNEL_START,
        .is_exit = event->type->id == KERNEL_END,
    };
    return thread_table_add(&evidence->timeline->threads, record) && name_thread(evidence, event, thread) &&
           (!record.is_start || note_process_exists(evidence, thread->pid, event->time));
}

static bool add_image(struct evidence *evidence, const struct event *event, const struct kernel_image *image)
{
    uint32_t opcode = event->type->id;
    struct image_record record = {
        .time = event->time,
        .pid = image->pid,
        .kind = opcode == KERNEL_END                                             ? CLAIM_UNLOAD
                : opcode == KERNEL_RUNDOWN_START || opcode == KERNEL_RUNDOWN_END ? CLAIM_ALIVE
                                                                                 : CLAIM_LOAD,
        .image = {.base = image->base,
                  .size = image->size,
                  .timestamp = image->timestamp,
                  .checksum = image->checksum,
                  .pdb.path = NO_ID},
    };
    return evidence_keep_text(evidence, ENCODING_UTF16, image->path, &record.image.path) &&
           vector_push(&evidence->image_records, record) &&
           (record.kind != CLAIM_LOAD || note_process_exists(evidence, image->pid, event->time));
}

static bool add_recorded_image(struct evidence *evidence, const struct event *event,
                               const struct recorded_image *image)
{
    struct image_record record = {
        .time = event->time,
        .pid = event->pid,
        .kind = CLAIM_ALIVE,
        .image = {.base = image->base,
                  .size = image->size,
                  .timestamp = image->timestamp,
                  .pdb.path = NO_ID,
                  .r2rmap.path = NO_ID,
                  .is_managed = true},
    };
    memcpy(record.image.r2rmap.guid, image->r2rmap_signature, sizeof record.image.r2rmap.guid);
    return evidence_keep_text(evidence, ENCODING_UTF16, image->path, &record.image.path) &&
           vector_push(&evidence->image_records, record);
}

static bool add_identity(struct evidence *evidence, const struct event *event,
                         const struct image_identity *identity)
{
    struct image_record record = {
        .time = event->time,
        .pid = identity->pid,
        .image = {.base = identity->base,
                  .size = identity->size,
                  .timestamp = identity->timestamp,
                  .pdb.age = identity->pdb_age},
    };
    if (identity->pdb_guid.size)
        memcpy(record.image.pdb.guid, identity->pdb_guid.data, sizeof record.image.pdb.guid);
    return evidence_keep_text(evidence, ENCODING_UTF8, identity->pdb_name, &record.image.pdb.path) &&
           vector_push(&evidence->image_identities, record);
}

static bool add_volume(struct evidence *evidence, const struct event *event)
{
    enum {
        MAX_VOLUMES = 1024
    };
    struct cursor in = cursor_over(event->payload);
    struct bytes device = cursor_utf16z(&in);
    struct bytes drive = cursor_utf16z(&in);
    struct volume volume;
    return !cursor_ok(&in) || device.size == 0 || evidence->volumes.count >= MAX_VOLUMES ||
           (evidence_keep_text(evidence, ENCODING_UTF16, device, &volume.device) &&
            evidence_keep_text(evidence, ENCODING_UTF16, drive, &volume.drive) &&
            vector_push(&evidence->volumes, volume));
}

bool kernel_evidence_add_event(struct evidence *evidence, const struct event *event)
{
    const struct event_type *type = event->type;
    struct kernel_process process;
    struct kernel_thread thread;
    struct kernel_image image;
    struct image_identity identity;
    struct recorded_image recorded;
    if (type->provider == PROVIDER_KERNEL_PERF) {
        if (type->id == PERF_SAMPLE)
            evidence_add_sample(evidence, event, &evidence->cpu_samples);
        evidence->idle_samples += is_idle_sample(event);
        return true;
    }
    struct ready_thread woken;
    if (type->provider == PROVIDER_KERNEL_THREAD && type->id == KERNEL_CONTEXT_SWITCH) {
        evidence->has_switches = evidence->files[event->file].has_switches = true;
        return true;
    }
    if (type->provider == PROVIDER_KERNEL_FILE)
        return file_names_add_event(&evidence->file_names, event);
    if (decode_ready_thread(event, &woken)) {
        evidence->has_ready_events = true;
        return true;
    }
    if (decode_thread_naming(event, &thread))
        return name_thread(evidence, event, &thread);
    if (decode_kernel_process(event, &process))
        return add_process(evidence, event, &process);
    if (decode_kernel_thread(event, &thread))
        return add_thread(evidence, event, &thread);
    if (decode_kernel_image(event, &image))
        return add_image(evidence, event, &image);
    if (decode_recorded_image(event, &recorded))
        return add_recorded_image(evidence, event, &recorded);
    if (decode_image_identity(event, &identity))
        return add_identity(evidence, event, &identity);
    return type->provider != PROVIDER_SYSTEM_INFO || type->id != SYSTEM_INFO_VOLUME ||
           add_volume(evidence, event);
}

static bool use_drive_letter(struct evidence *evidence, uint32_t *path_id)
{
    struct bytes path = bytes_of(timeline_string(evidence->timeline, *path_id));
    if (path.size == 0)
        return true;
    evidence->text.size = 0;
    evidence_write_path(evidence, path, &evidence->text);
    *path_id = evidence->text.failed
                   ? NO_ID
                   : intern_add(&evidence->timeline->strings, evidence->text.data, evidence->text.size);
    return *path_id != NO_ID;
}

static bool is_runtime(const char *path)
{
    struct bytes name = path_module_name(path);
    return text_equal_folded(name, "clr") || text_equal_folded(name, "coreclr") ||
           text_equal_folded(name, "mscorwks");
}

/* One file's folder and case are spelled differently from event to event, so only its name is compared.
 * The extension counts: App.exe is the native host of App.dll. */
static uint32_t add_file_name(struct evidence *evidence, struct intern *names, uint32_t path)
{
    struct bytes name = bytes_of(path_base_name(timeline_string(evidence->timeline, path)));
    evidence->text.size = 0;
    uint8_t *folded = buffer_extend(&evidence->text, name.size);
    for (size_t i = 0; folded && i < name.size; i++)
        folded[i] = (uint8_t)fold_case(name.data[i]);
    return evidence->text.failed ? NO_ID : intern_add(names, evidence->text.data, evidence->text.size);
}

static bool claim_image(struct evidence *evidence, struct intern *names, struct intern *known,
                        const struct image_record *record)
{
    struct timeline *timeline = evidence->timeline;
    struct image image = record->image;
    image.process = process_table_get(&timeline->processes, record->pid, record->time);
    uint64_t key[] = {image.process, add_file_name(evidence, names, image.path), image.base, image.size};
    uint32_t id = key[0] == NO_ID || key[1] == NO_ID ? NO_ID : intern_add(known, key, sizeof key);
    if (id == NO_ID)
        return false;
    if (id == timeline->images.count) {
        struct process *process = timeline_process(timeline, image.process);
        process->is_recorded = true;
        process->has_images |= !image.is_managed;
        process->has_precompiled_images |= image.is_managed;
        process->is_managed |= is_runtime(timeline_string(timeline, image.path));
        if (!vector_push(&timeline->images, image))
            return false;
    }
    if (strncmp(timeline_string(timeline, image.path), "\\Device\\", 8) ==
        0) /* a load event can omit the volume */
        timeline->images.items[id].path = image.path;
    if (image.timestamp) /* a rundown can omit this */
        timeline->images.items[id].timestamp = image.timestamp;
    struct claim claim = {
        .start = image.base,
        .end = add_saturating(image.base, image.size),
        .time = record->time,
        .space = image.process,
        .owner = id,
        .kind = record->kind,
    };
    return claim_map_add(&timeline->image_claims, claim) &&
           (record->kind == CLAIM_ALIVE ||
            code_map_add_wall(&timeline->code, (struct place){image.base, image.process}, image.size,
                              record->time));
}

bool kernel_evidence_seal(struct evidence *evidence)
{
    struct intern names = {0};
    struct intern known = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < evidence->image_records.count; i++)
        ok = claim_image(evidence, &names, &known, &evidence->image_records.items[i]);
    for (size_t i = 0; ok && i < evidence->timeline->images.count; i++)
        ok = use_drive_letter(evidence, &evidence->timeline->images.items[i].path);
    intern_deinit(&names);
    intern_deinit(&known);
    vector_free(&evidence->image_records);
    return ok;
}

/* The kernel rounds the size up to whole pages, and reports a single page for a file without code. */
static bool is_other_file(const struct image *identified, const struct image *mapped)
{
    const uint64_t page = 4096;
    if (identified->timestamp && mapped->timestamp && identified->timestamp != mapped->timestamp)
        return true;
    return mapped->size > page && align_up(identified->size, page) != align_up(mapped->size, page);
}

/* An identity that was merged in from an earlier trace can describe another file that had the same
 * address. `*stale` remembers such a record, so that the PDB record after it is ignored too. */
static void apply_identity(struct timeline *timeline, const struct image_record *record,
                           const struct image_record **stale)
{
    struct place place = {record->image.base,
                          process_table_find(&timeline->processes, record->pid, record->time)};
    struct time_span span = ALL_TIME;
    uint32_t id = timeline_find_image(timeline, place, record->time, &span);
    if (id == NO_ID) /* the record can have the time of the image's unload */
        id = timeline_find_image(timeline, place, record->time - 1, &span);
    if (id == NO_ID || timeline->images.items[id].base != record->image.base)
        return;
    struct image *image = &timeline->images.items[id];
    if (record->image.size)
        *stale = is_other_file(&record->image, image) ? record : NULL;
    if (*stale && (*stale)->pid == record->pid && (*stale)->time == record->time &&
        (*stale)->image.base == record->image.base)
        return;
    if (record->image.timestamp)
        image->timestamp = record->image.timestamp;
    if (record->image.pdb.path != NO_ID)
        image->pdb = record->image.pdb;
    image->has_id_records = true;
}

bool kernel_evidence_identify_images(struct evidence *evidence)
{
    struct timeline *timeline = evidence->timeline;
    const struct image_record *stale = NULL;
    for (size_t i = 0; i < evidence->image_identities.count; i++)
        apply_identity(timeline, &evidence->image_identities.items[i], &stale);
    vector_free(&evidence->image_identities);

    struct intern names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < evidence->clr_records.count; i++) {
        const struct clr_record *record = &evidence->clr_records.items[i];
        ok = record->subject != CLR_MODULE || add_file_name(evidence, &names, record->text) != NO_ID;
    }
    size_t managed_names = names.entries.count;
    for (size_t i = 0; ok && i < timeline->images.count; i++) {
        struct image *image = &timeline->images.items[i];
        const char *path = timeline_string(timeline, image->path);
        uint32_t name = add_file_name(evidence, &names, image->path);
        ok = name != NO_ID;
        image->is_managed |=
            text_ends_with(path, ".ni.dll") || text_ends_with(path, ".ni.exe") || name < managed_names;
    }
    intern_deinit(&names);
    return ok;
}

#include "event/shared_records.h"

#include "base/hash.h"

bool shared_records_init(struct shared_records *shared, const struct recording *recording)
{
    const struct recording_file *files = recording->files.items;
    uint32_t *groups = allocate_zeroed(recording->files.count, sizeof *groups);
    *shared = (struct shared_records){.group_by_file = groups};
    for (uint32_t b = 0; groups && b < recording->files.count; b++) {
        groups[b] = NO_ID;
        for (uint32_t a = 0; a < b && groups[b] == NO_ID; a++)
            if (files[a].header.container == CONTAINER_ETL &&
                recording_files_share_start(&files[a], &files[b]))
                groups[a] = groups[b] = a;
    }
    return groups != NULL;
}

void shared_records_deinit(struct shared_records *shared)
{
    free(shared->group_by_file);
    vector_free(&shared->hashes);
    id_map_deinit(&shared->file_by_hash);
}

bool shared_records_add(struct shared_records *shared, const struct event *event, bool *is_repeat)
{
    *is_repeat = false;
    uint32_t group = shared->group_by_file[event->file];
    /* Readers count idle samples without giving them, so no sample can be taken back here. */
    if (group == NO_ID || (event->type->provider == PROVIDER_KERNEL_PERF && event->type->id == PERF_SAMPLE))
        return true;
    while (event->time != shared->time && shared->hashes.count > 0)
        id_map_remove(&shared->file_by_hash, shared->hashes.items[--shared->hashes.count]);
    shared->time = event->time;
    uint64_t hash =
        XXH3_64bits_withSeed(event->record.data, event->record.size, id_pair(group, event->processor));
    uint32_t file = id_map_get(&shared->file_by_hash, hash);
    *is_repeat = file != NO_ID && file != event->file;
    return file != NO_ID ||
           (vector_push(&shared->hashes, hash) && id_map_put(&shared->file_by_hash, hash, event->file));
}

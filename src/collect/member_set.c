#include "collect/member_set.h"

#include "base/escape.h"
#include "collect/discovery.h"
#include "os/bundle.h"
#include "os/now.h"
#include "os/threads.h"

enum {
    MAX_PROBLEMS_SIZE = 4096,
    LEAST_SIZE_SHARE = 2000000, /* less would be filled by the names of its code */
};

static void note_problem(struct member_set *set, struct member *member, const char *what, const char *cause)
{
    struct buffer *problems = &set->collection->problems;
    if (problems->size < MAX_PROBLEMS_SIZE)
        buffer_format(problems, "%s (%u) %s: %s\n", buffer_string(&member->name), member->options.target.pid,
                      what, cause);
    set->collection->status.tree.problems = buffer_string(problems);
}

static void note_failure(struct member_set *set, struct member *member)
{
    const struct collect_status *status = &member->result.status;
    const struct error *error = &member->error;
    bool has_trace = member->result.has_written;
    set->collection->status.tree.skipped += !has_trace;
    /* What goes wrong before anything is recorded, through no fault of the process, will do so for all. */
    bool is_refused = status->kernel_refusal && set->options.events.sampler == SAMPLER_KERNEL &&
                      running_state_of(member->options.target.pid).exists;
    bool stops_all = status->stop_cause == STOP_OUTPUT_FAILED ||
                     (!set->mirror.is_in_place && (error->kind != ERROR_TARGET || is_refused));
    if (!set->has_failure || (stops_all && set->stop_cause == STOP_NONE))
        set->failure = *error;
    set->has_failure = true;
    /* The user knows nothing of the member's own file. */
    if (status->stop_cause == STOP_OUTPUT_FAILED && set->stop_cause == STOP_NONE &&
        strrchr(error->message, ':'))
        error_set(&set->failure, ERROR_IO, "cannot write all of %s%s",
                  printable(buffer_string(&set->collection->path)).text, strrchr(error->message, ':'));
    if (stops_all && set->stop_cause == STOP_NONE)
        set->stop_cause = status->stop_cause == STOP_OUTPUT_FAILED ? STOP_OUTPUT_FAILED : STOP_ERROR;
    else if (!stops_all)
        note_problem(set, member, has_trace ? "was not recorded to its end" : "was not recorded",
                     *error->message ? error->message : "out of memory");
}

static bool has_window(const struct member_set *set)
{
    return set->collection->limits.seconds > 0 || set->collection->limits.bytes > 0;
}

static void free_member(struct member *member)
{
    member_deinit(member);
    free(member);
}

static struct mirrored_file *oldest_finished_file(const struct member_set *set, uint64_t *finished_size)
{
    struct mirrored_file *oldest = NULL;
    *finished_size = 0;
    for (size_t i = 0; i < set->mirror.files.count; i++) {
        struct mirrored_file *file = set->mirror.files.items[i];
        *finished_size += file->finished_at > 0 ? file->copied : 0;
        if (file->finished_at > 0 && (!oldest || file->finished_at < oldest->finished_at))
            oldest = file;
    }
    return oldest;
}

/* A fifth of the size limit is left for replaced parts, which stay in the bundle until it is written anew.
 * The processes that have ended may have a quarter, as long as others are recorded. */
static void keep_within_limits(struct member_set *set)
{
    struct window_limits limits = set->collection->limits;
    bool is_stopping = atomic_load(&set->board.request) != REQUEST_NONE;
    uint64_t finished_size;
    for (struct mirrored_file *oldest; (oldest = oldest_finished_file(set, &finished_size));) {
        bool is_old = limits.seconds > 0 && steady_seconds() - oldest->finished_at > limits.seconds;
        bool lacks_room = (limits.bytes > 0 && finished_size > limits.bytes / 4) ||
                          set->mirror.files.count >= MAX_BUNDLE_PARTS;
        bool has_successor = false; /* a bundle must not become empty */
        for (size_t i = 0; i < set->mirror.files.count; i++)
            has_successor |= set->mirror.files.items[i] != oldest && set->mirror.files.items[i]->part != 0;
        if (is_stopping || !has_successor || !(is_old || (lacks_room && set->members.count > 0)))
            break;
        bundle_mirror_drop(&set->mirror, oldest);
    }
    if (limits.bytes == 0)
        return;
    uint64_t share =
        (limits.bytes / 5 * 4 - min_u64(finished_size, limits.bytes / 4)) / max_u64(1, set->members.count);
    atomic_store(&set->board.size_share, max_u64(share, LEAST_SIZE_SHARE));
    set->collection->status.has_outgrown_limit |= set->mirror.output.written > limits.bytes;
}

static void read_name(struct member *member)
{
    struct running_process running;
    struct buffer name = {0};
    running_process_read(&running, member->options.target.pid);
    buffer_append(&name, dotnet_process_name(&running).data, dotnet_process_name(&running).size);
    escape_text(&member->name, ESCAPE_TERMINAL, name.size > 0 ? buffer_string(&name) : "a process");
    buffer_deinit(&name);
    running_process_deinit(&running);
}

static bool start(struct member_set *set, struct member *member)
{
    size_t count = has_window(set) ? set->mirror.files.count : set->finished_count + set->members.count;
    if (count >= MAX_BUNDLE_PARTS)
        return error_set(&member->error, ERROR_TARGET, "the limit is 1,000 processes in one file");
    if (threads_clock_offset(member->options.target.pid) != 0 &&
        running_state_of(member->options.target.pid).exists)
        return error_set(&member->error, ERROR_TARGET,
                         "it is in another time namespace, so record it on its own");
    if (!(member->file = bundle_mirror_add(&set->mirror)) || !vector_push(&set->members, member))
        return false;
    keep_within_limits(set);
    if (member_start(member))
        return true;
    set->members.count--;
    return error_set(&member->error, ERROR_TARGET, "the system has no thread left to record it on");
}

void member_set_add(struct member_set *set, const struct process_tree *tree,
                    const struct seen_process *process, struct tree_place place)
{
    struct member *member = calloc(1, sizeof *member);
    if (!member) {
        member_deinit(&(struct member){.place = place});
        set->collection->status.tree.skipped++;
        return;
    }
    member->options = set->options;
    member->options.target = (struct target_choice){.pid = process->pid};
    member->place = place;
    member->place.parent_pid = process->is_orphan ? 0 : process->state.parent_pid;
    member->place.ancestor_pid = process_tree_runtime_above(tree, process);
    member->result.limits = set->collection->limits;
    member->board = &set->board;
    read_name(member);
    if (start(set, member))
        return;
    note_failure(set, member);
    if (member->file)
        bundle_mirror_finish_file(&set->mirror, member->file, false);
    free_member(member);
}

bool member_set_has(const struct member_set *set, uint32_t pid)
{
    for (size_t i = 0; i < set->members.count; i++)
        if (set->members.items[i]->options.target.pid == pid)
            return true;
    return false;
}

/* The first process to be recorded speaks for all. */
static void note_beginning(struct member_set *set, struct member *member, const struct collect_status *own)
{
    struct collect_status *status = &set->collection->status;
    if (member->is_counted)
        return;
    member->is_counted = true;
    if (status->tree.recorded++ == 0) {
        status->sampler = own->sampler;
        status->rate = own->rate;
        status->kernel_refusal = status->kernel_refusal ? status->kernel_refusal : own->kernel_refusal;
    } else if (own->sampler != status->sampler) {
        note_problem(
            set, member, "has another sampler than the first process",
            "reports count only the kernel's samples, so read a process that has the runtime's on its own "
            "(`jitstack trim --process`)");
    }
}

static void add_result(struct collect_status *sum, const struct collect_status *own)
{
    sum->events_lost += own->events_lost;
    sum->kernel_records_lost += own->kernel_records_lost;
    sum->frames += own->frames;
    sum->named_frames += own->named_frames;
    sum->snapshot_attempts = (uint32_t)max_u64(sum->snapshot_attempts, own->snapshot_attempts);
    sum->was_abandoned |= own->was_abandoned;
    sum->is_cut_short |= own->is_cut_short;
    sum->has_outgrown_limit |= own->has_outgrown_limit;
    sum->kept_seconds = own->kept_seconds > sum->kept_seconds ? own->kept_seconds : sum->kept_seconds;
    sum->tree.died += own->stop_cause == STOP_TARGET_DIED;
}

static void finish(struct member_set *set, struct member *member)
{
    member_finish(member);
    const struct collect_status *own = &member->result.status;
    if (member->result.has_written) {
        note_beginning(set, member, own);
        add_result(&set->collection->status, own);
        set->finished_count++;
    }
    if (own->stop_cause == STOP_EVENT && set->stop_cause == STOP_NONE)
        set->stop_cause = STOP_EVENT;
    if (!member->is_ok)
        note_failure(set, member);
    bundle_mirror_finish_file(&set->mirror, member->file, has_window(set) || set->keeps_files);
    free_member(member);
}

void member_set_update(struct member_set *set)
{
    bundle_mirror_update(&set->mirror);
    size_t kept = 0;
    for (size_t i = 0; i < set->members.count; i++) {
        struct member *member = set->members.items[i];
        if (atomic_load(&member->has_begun) && member->file->part != 0)
            note_beginning(set, member, &member->first_status);
        if (background_is_done(member->thread))
            finish(set, member);
        else
            set->members.items[kept++] = member;
    }
    set->members.count = kept;
    if (has_window(set))
        keep_within_limits(set);
    if (set->mirror.has_failed && set->stop_cause == STOP_NONE)
        set->stop_cause = STOP_OUTPUT_FAILED;
    struct collect_status *status = &set->collection->status;
    status->tree.running = (uint32_t)kept;
    status->events = atomic_load(&set->board.events);
    status->bytes = set->mirror.output.written;
}

void member_set_deinit(struct member_set *set)
{
    for (size_t i = 0; i < set->members.count; i++)
        free_member(set->members.items[i]);
    vector_free(&set->members);
}

#include "collect/lives.h"

#include "collect/numbered_path.h"
#include "os/channel.h"
#include "os/running.h"

enum {
    /* A runtime makes its socket a moment before it listens there, and removes it a moment after it has
     * stopped. */
    MAX_FAILED_ATTACHES = 10,
    RETRY_MS = 200,
};

struct lives {
    struct collection *result;
    struct runtime_options options;
    const char *path;
    struct triggers triggers;
    struct arrival arrival;
    uint32_t recorded;
    uint32_t max_lives;
    double deadline; /* 0 until a recording with a duration has begun */
    bool was_asked_to_stop;
};

static bool is_overdue(const struct lives *lives)
{
    return lives->deadline > 0 && steady_seconds() >= lives->deadline;
}

static struct progress_answer pass_on_progress(void *context, const struct collect_status *status)
{
    struct lives *lives = context;
    if (lives->deadline == 0 && lives->result->seconds > 0 && status->phase == PHASE_RECORDING)
        lives->deadline = steady_seconds() - status->seconds + lives->result->seconds;
    struct collect_status shown = *status;
    shown.life = lives->recorded + 1;
    struct progress_answer answer = lives->result->on_progress(lives->result->context, &shown);
    lives->was_asked_to_stop |= answer.request != REQUEST_NONE;
    if (lives->recorded > 0 && status->phase == PHASE_WAITING && is_overdue(lives))
        answer.request = REQUEST_STOP;
    return answer;
}

/* Only the first life has the name that was given, and only that may be forced. */
static bool record_life(struct lives *lives, struct collection *life, struct error *error)
{
    *life = (struct collection){.seconds = lives->result->seconds,
                                .limits = lives->result->limits,
                                .deadline = lives->deadline,
                                .force = lives->result->force,
                                .on_progress = pass_on_progress,
                                .context = lives,
                                .status.exit_status = -1};
    struct buffer stem = {0};
    if (lives->recorded > 0 && lives->path) {
        append_path_stem(&stem, lives->path);
        life->stem = buffer_string(&stem);
    }
    lives->arrival.has_found = false;
    bool ok =
        !stem.failed && collect_from_runtime(life, &lives->options, life->stem ? NULL : lives->path, error);
    life->stem = NULL;
    buffer_deinit(&stem);
    return ok;
}

static void keep_as_result(struct lives *lives, struct collection *life)
{
    struct collection *result = lives->result;
    collection_deinit(result);
    life->seconds = result->seconds;
    life->on_progress = result->on_progress;
    life->context = result->context;
    *result = *life;
    result->status.life = lives->recorded + 1;
}

static bool follow(struct lives *lives, struct error *error)
{
    for (unsigned failed_attaches = 0;;) {
        struct collection life;
        *error = (struct error){0};
        bool ok = record_life(lives, &life, error);
        bool is_over = lives->was_asked_to_stop || is_overdue(lives);
        if (!life.has_written) {
            collection_deinit(&life);
            /* A life can be too short to attach to. */
            failed_attaches = arrival_has_left(&lives->arrival) ? 0 : failed_attaches + 1;
            if (error->kind != ERROR_TARGET || is_over || !lives->arrival.has_found ||
                failed_attaches == MAX_FAILED_ATTACHES)
                return ok || (error->kind == ERROR_TARGET && is_over && lives->recorded > 0);
            channels_await(NULL, 0, RETRY_MS);
            continue;
        }
        keep_as_result(lives, &life);
        bool has_ended = life.status.stop_cause >= STOP_TARGET_EXITED;
        ok |= has_ended && error->kind == ERROR_TARGET &&
              lives->max_lives > 1; /* while its sessions were started */
        if (!ok || is_over || !has_ended || lives->recorded + 1 >= lives->max_lives)
            return ok;
        struct collect_status done = lives->result->status;
        done.phase = PHASE_DONE;
        if (pass_on_progress(lives, &done).request != REQUEST_NONE)
            return true;
        lives->arrival.earlier = lives->arrival.found;
        lives->recorded++;
        failed_attaches = 0;
    }
}

bool collect_lives(struct collection *collection, const struct lives_options *options, const char *path,
                   struct error *error)
{
    if (path && path_is_stream(path) && options->max_lives > 1)
        return error_set(error, ERROR_BAD_ARGUMENT, "--follow needs a file, not a stream");
    struct lives lives = {
        .result = collection, .options = options->runtime, .max_lives = options->max_lives, .path = path};
    triggers_init(&lives.triggers, &options->triggers);
    lives.options.triggers = &lives.triggers;
    lives.options.arrival = options->waits ? &lives.arrival : NULL;
    bool ok = follow(&lives, error);
    triggers_deinit(&lives.triggers);
    save_status_drop_texts(&collection->status.saves);
    return ok;
}

#include "collect/death_watch.h"

#include "base/id_map.h"
#include "collect/launch.h"
#include "os/file.h"
#include "os/now.h"

#include <string.h>

enum {
    KILL_SIGNAL = 9
};

static const double LOOK_SECONDS = 0.25;

static uint64_t error_size(const struct death_watch *watch, const struct child *command)
{
    struct file_status status;
    if (watch->error_file == NO_FILE)
        return error_tap_size(&command->errors);
    return file_get_status(watch->error_file, &status) ? status.size : 0;
}

void death_watch_start(struct death_watch *watch, uint32_t pid, const struct child *command)
{
    if (pid == 0)
        return;
    exit_watch_start(&watch->system, pid);
    watch->error_file = exit_watch_open_errors(&watch->system);
    uint64_t size = error_size(watch, command);
    for (size_t i = 0; i < DEATH_WATCH_SECONDS; i++)
        watch->error_sizes[i] = size;
}

void death_watch_look(struct death_watch *watch, const struct child *command)
{
    double now = steady_seconds();
    if (watch->system.pid == 0 || watch->has_concluded || now - watch->last_look < LOOK_SECONDS)
        return;
    watch->last_look = now;
    exit_watch_look(&watch->system);
    if (now - watch->last_size_at < 1)
        return;
    uint64_t *sizes = watch->error_sizes;
    uint64_t size = error_size(watch, command);
    /* A dump can take minutes, during which the message must not grow old. */
    if (size != sizes[DEATH_WATCH_SECONDS - 1] && exit_watch_is_dying(&watch->system))
        return;
    /* Each look is a little late, which must not add up. */
    watch->last_size_at = now - watch->last_size_at < 1.5 ? watch->last_size_at + 1 : now;
    for (size_t i = DEATH_WATCH_SECONDS; i-- > 1;)
        sizes[i] = size < sizes[i - 1] ? 0 : sizes[i - 1]; /* the log was rotated */
    sizes[0] = size;
}

/* Returns the offset of the first byte that it read. */
static uint64_t read_last_errors(const struct death_watch *watch, const struct child *command,
                                 struct buffer *out)
{
    error_tap_settle(&command->errors);
    uint64_t size = error_size(watch, command);
    uint64_t from = size - min_u64(size, ERROR_TAP_SIZE);
    if (watch->error_file == NO_FILE) {
        error_tap_copy(&command->errors, from, size, out);
        return from;
    }
    uint8_t chunk[16384];
    for (int64_t got; from + out->size < size && !out->failed &&
                      (got = file_read_some(watch->error_file, from + out->size, chunk, sizeof chunk)) > 0;)
        buffer_append(out, chunk, (size_t)got);
    return from;
}

static const char *as_valid_text(struct buffer *text, struct text_converter *converter)
{
    struct buffer valid = {0};
    text_to_utf8(converter, ENCODING_UTF8, buffer_bytes(text), &valid);
    buffer_deinit(text);
    *text = valid;
    return buffer_string(text);
}

/* A message is that of the first process to die after it. Others may be killed because of that death. */
static bool is_first_to_take(const struct death_watch *watch, uint64_t end)
{
    struct file_status status = {0};
    if (watch->error_file != NO_FILE)
        file_get_status(watch->error_file, &status);
    uint64_t message = mix_bits(status.identity.inode) + end;
    return atomic_exchange(watch->taken_message, message) != message;
}

/* An older message is that of an earlier run, or of another process with the same standard error. */
static bool take_last_words(struct death_watch *watch, const struct child *command, size_t seconds,
                            struct text_converter *converter)
{
    struct death_message *words = &watch->words;
    struct buffer errors = {0};
    uint64_t from = read_last_errors(watch, command, &errors);
    bool ok = !errors.failed && death_message_find(words, buffer_bytes(&errors));
    bool was_rotated = from + errors.size < watch->error_sizes[0];
    buffer_deinit(&errors);
    if (!ok || words->reason == REASON_UNKNOWN ||
        (!was_rotated && from + words->end <= watch->error_sizes[seconds]))
        return ok;
    if (watch->taken_message && words->previous_end > 0 &&
        from + words->previous_end > watch->error_sizes[seconds])
        return true; /* either may be this process's */
    if (watch->taken_message && !is_first_to_take(watch, from + words->end))
        return true;
    watch->cause.reason = words->reason;
    watch->cause.exception_type = as_valid_text(&words->exception_type, converter);
    watch->cause.message = as_valid_text(&words->message, converter);
    watch->cause.stack = as_valid_text(&words->stack, converter);
    return !words->exception_type.failed && !words->message.failed && !words->stack.failed;
}

static enum exit_reason reason_of_windows_status(int32_t status)
{
    switch ((uint32_t)status) {
    case 0xe0434352:
        return REASON_UNHANDLED_EXCEPTION;
    case 0x80131623:
        return REASON_FAIL_FAST;
    case 0xc00000fd:
        return REASON_STACK_OVERFLOW;
    default:
        return REASON_UNKNOWN;
    }
}

bool death_watch_conclude(struct death_watch *watch, struct child *command, bool has_died,
                          struct text_converter *converter)
{
    if (watch->system.pid == 0)
        return true;
    bool is_of_cgroup;
    bool saw_oom_kill = exit_watch_saw_oom_kill(&watch->system, &is_of_cgroup);
    if (command->pid != watch->system.pid)
        watch->facts = exit_watch_await(&watch->system, EXIT_STATUS_SECONDS);
    else if (child_await(command, EXIT_STATUS_SECONDS))
        watch->facts = exit_facts_of(command->status, (uint32_t)command->signal);
    else
        watch->facts = exit_facts_of(-1, 0);
    struct exit_facts *facts = &watch->facts;
    /* A launcher that ends in good order can pass on the status of a child that crashed. */
    facts->is_crash &= has_died || facts->signal != 0;
    watch->has_concluded = true;
    watch->cause = (struct exit_cause){.reason = facts->is_crash ? reason_of_windows_status(facts->status)
                                                                 : REASON_UNKNOWN,
                                       .status = facts->status,
                                       .signal = facts->signal};
    /* Without a status, the other evidence has to be closer. */
    bool is_unexplained = has_died && facts->status == -1;
    if ((facts->is_crash || is_unexplained) &&
        !take_last_words(watch, command, facts->is_crash ? DEATH_WATCH_SECONDS - 1 : 1, converter))
        return false;
    if (saw_oom_kill && watch->cause.reason == REASON_UNKNOWN &&
        (facts->signal == KILL_SIGNAL || (is_unexplained && is_of_cgroup)))
        watch->cause.reason = REASON_OOM_KILLER;
    return true;
}

void death_watch_deinit(struct death_watch *watch)
{
    if (watch->system.pid != 0)
        file_close(watch->error_file);
    exit_watch_deinit(&watch->system);
    death_message_deinit(&watch->words);
}

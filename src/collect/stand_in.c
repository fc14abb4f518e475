#include "collect/stand_in.h"

#include "base/cursor.h"
#include "collect/launch.h"
#include "nettrace/encoding.h"
#include "nettrace/layout.h"
#include "os/channel.h"
#include "os/exit_watch.h"
#include "os/program.h"
#include "os/running.h"
#include "os/threads.h"

enum {
    NS_PER_SECOND = 1000000000
};

struct stand_in {
    uint32_t pid;
    uint32_t own_pid;
    uint64_t start_ticks;
    double clock_offset;
    struct exit_watch exit;
    bool is_held;
    VECTOR(int) sessions; /* by their ids less 1; NO_CHANNEL once one has ended */
};

struct stand_in *stand_in_create(uint32_t pid, bool is_held)
{
    struct running_process process;
    struct stand_in *stand_in = running_process_read(&process, pid) ? malloc(sizeof *stand_in) : NULL;
    if (stand_in)
        *stand_in = (struct stand_in){.pid = pid,
                                      .own_pid = process.own_pid,
                                      .start_ticks = process.start_ticks,
                                      .clock_offset = threads_clock_offset(pid),
                                      .is_held = is_held};
    if (stand_in)
        exit_watch_start(&stand_in->exit, pid);
    running_process_deinit(&process);
    return stand_in;
}

static void let_go(struct stand_in *stand_in)
{
    if (stand_in->is_held)
        program_hold(stand_in->pid, false);
    stand_in->is_held = false;
}

/* A stream that lacks its end tells that the process died. */
static void end_session(int *channel, bool is_orderly)
{
    struct buffer end = {0};
    nettrace_encode_end(&end, NETTRACE_FIRST_VERSION);
    if (*channel != NO_CHANNEL && is_orderly)
        channel_send(*channel, buffer_bytes(&end));
    channel_close(*channel);
    *channel = NO_CHANNEL;
    buffer_deinit(&end);
}

void stand_in_destroy(struct stand_in *stand_in)
{
    if (!stand_in)
        return;
    let_go(stand_in);
    for (size_t i = 0; i < stand_in->sessions.count; i++)
        channel_close(stand_in->sessions.items[i]);
    exit_watch_deinit(&stand_in->exit);
    vector_free(&stand_in->sessions);
    free(stand_in);
}

void stand_in_watch(struct stand_in *stand_in, struct child *child)
{
    if (!stand_in || stand_in->sessions.count == 0)
        return;
    let_go(stand_in);
    struct running_state state = running_state_of(stand_in->pid);
    if (state.exists && state.start_ticks == stand_in->start_ticks)
        return;
    bool has_died = child->pid == stand_in->pid
                        ? child_await(child, EXIT_STATUS_SECONDS) && child->signal != 0
                        : exit_watch_await(&stand_in->exit, EXIT_STATUS_SECONDS).signal != 0;
    for (size_t i = 0; i < stand_in->sessions.count; i++)
        end_session(&stand_in->sessions.items[i], !has_died);
}

static bool start_session(struct stand_in *stand_in, struct reply *reply, int *stream, struct error *error)
{
    int channels[2];
    if (!vector_reserve(&stand_in->sessions, stand_in->sessions.count + 1))
        return false;
    if (!program_channel_pair(channels))
        return error_from_errno(error, "open", "a pair of sockets");
    stand_in->sessions.items[stand_in->sessions.count++] = channels[0];
    reply->session_id = stand_in->sessions.count;
    *stream = channels[1];
    struct machine_facts machine = program_machine_facts();
    int64_t ticks = (int64_t)((steady_seconds() + stand_in->clock_offset) * NS_PER_SECOND);
    struct buffer header = {0};
    nettrace_encode_header(
        &header, &(struct trace_header){.clock = {CLOCK_KIND_COUNTER, NS_PER_SECOND, ticks, machine.filetime},
                                        .pointer_size = sizeof(uint64_t),
                                        .processor_count = machine.processor_count,
                                        .pid = stand_in->own_pid});
    channel_send(channels[0], buffer_bytes(&header)); /* if this fails, the session stays silent */
    buffer_deinit(&header);
    return true;
}

static bool is_message(struct bytes message, struct buffer *model)
{
    bool is_same = model->size == message.size && memcmp(model->data, message.data, message.size) == 0;
    buffer_deinit(model);
    return is_same;
}

bool stand_in_command(struct stand_in *stand_in, struct bytes message, struct reply *reply, int *stream,
                      struct error *error)
{
    *reply = (struct reply){0};
    if (stream)
        return start_session(stand_in, reply, stream, error);
    struct buffer resume = {0};
    protocol_encode_resume(&resume);
    if (is_message(message, &resume))
        let_go(stand_in);
    uint64_t id = message.size >= sizeof id ? load_u64(message.data + message.size - sizeof id) : 0;
    struct buffer stop = {0};
    protocol_encode_stop(&stop, id);
    if (is_message(message, &stop) && id - 1 < stand_in->sessions.count)
        end_session(&stand_in->sessions.items[id - 1], true);
    return true;
}

bool stand_in_refuse(const char *kernel_refusal, struct error *error)
{
    static const char cause[] = "this NativeAOT program has no diagnostics socket";
    static const char remedy[] = "publish it with EventSourceSupport=true and leave its diagnostics on";
    if (kernel_refusal)
        return error_set(error, ERROR_TARGET, "%s, so only the kernel can sample it, but %s; or %s", cause,
                         kernel_refusal, remedy);
    return error_set(error, ERROR_TARGET,
                     "%s, so it has neither events nor a sampler of its own; record it with the default "
                     "profile and sampler, or %s",
                     cause, remedy);
}

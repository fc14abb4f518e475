#include "model/async_frames.h"

#include "base/hash.h"
#include "model/csharp_name.h"

bool async_frames_init(struct async_frames *frames, const struct stack_table *stacks, struct error *error)
{
    *frames = (struct async_frames){.stacks = stacks};
    return frame_namer_init(&frames->namer, error);
}

void async_frames_deinit(struct async_frames *frames)
{
    frame_namer_deinit(&frames->namer);
    buffer_deinit(&frames->name);
    vector_free(&frames->by_frame);
}

static bool begins(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The first row that matches counts. */
static enum async_kind kind_of_plumbing(const char *type, const char *method)
{
    static const struct {
        const char *type;
        const char *method;
        enum async_kind kind;
    } known[] = {
        {"System.Diagnostics.Tracing.", "", ASYNC_LOGGER},
        {"System.Threading.Tasks.TplE", "", ASYNC_LOGGER},
        {"System.Threading.Tasks.AsyncCausalityTracer", "", ASYNC_LOGGER},
        {"System.Threading.Tasks.Parallel", "", ASYNC_OTHER},
        {"System.Threading.Tasks.Dataflow", "", ASYNC_OTHER},
        {"System.Threading.Tasks.Task.", "ExecuteWithThreadLocal", ASYNC_RUNNER},
        {"System.Threading.Tasks.Task.", "When", ASYNC_CALLER},
        {"System.Threading.Tasks.", "", ASYNC_RESUMER},
        {"System.Runtime.CompilerServices.", "Start(", ASYNC_CALLER},
        {"System.Runtime.CompilerServices.AsyncIterator", "", ASYNC_CALLER},
        {"System.Runtime.CompilerServices.Async", "", ASYNC_RESUMER},
        {"System.Runtime.CompilerServices.Pooling", "", ASYNC_RESUMER},
        {"System.Runtime.CompilerServices.Configured", "", ASYNC_RESUMER},
        {"System.Runtime.CompilerServices.TaskAwaiter", "", ASYNC_RESUMER},
        {"System.Runtime.CompilerServices.ValueTaskAwaiter", "", ASYNC_RESUMER},
        {"System.Runtime.CompilerServices.YieldAwaitable", "", ASYNC_RESUMER},
        {"System.Threading.ExecutionContext", "", ASYNC_RESUMER},
        {"System.Threading.ThreadPoolWorkQueue", "", ASYNC_RESUMER},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (begins(type, known[i].type) && begins(method, known[i].method))
            return known[i].kind;
    return ASYNC_OTHER;
}

static uint32_t hash_method(const char *type, const char *type_end, const char *method,
                            const char *method_end)
{
    uint64_t of_type = XXH3_64bits(type, (size_t)(type_end - type));
    return (uint32_t)XXH3_64bits_withSeed(method, (size_t)(method_end - method), of_type) | 1;
}

/* The body of "Type.Load" is "Type+<Load>d__3.MoveNext". */
static struct async_frame describe(const char *name)
{
    const char *separator = strchr(name, '!');
    const char *type = separator ? separator + 1 : name;
    const char *end = type + strcspn(type, "(");
    const char *method = end;
    while (method > type && method[-1] != '.')
        method--;
    const char *class_end = type + strcspn(type, "[("); /* a body's class has other type arguments */
    if (!is_state_machine(name))
        return (struct async_frame){
            kind_of_plumbing(type, method),
            hash_method(type, class_end < method ? class_end : method - (method > type), method, end)};
    const char *origin_end = class_end;
    while (origin_end > type && *origin_end != '>')
        origin_end--;
    const char *nested = origin_end;
    while (nested > type && *nested != '+')
        nested--;
    return (struct async_frame){ASYNC_BODY, origin_end - nested < 2
                                                ? hash_method(type, type, type, end)
                                                : hash_method(type, nested, nested + 2, origin_end)};
}

bool async_frames_update(struct async_frames *frames)
{
    while (frames->by_frame.count < frames->stacks->frames.count) {
        struct frame frame = frames->stacks->frames.items[frames->by_frame.count];
        frames->name.size = 0;
        if (frame.label == NO_ID)
            frame_namer_write(&frames->namer, frames->stacks->timeline, &frame, &frames->name);
        const char *name = buffer_string(&frames->name);
        if (frames->name.failed || !vector_push(&frames->by_frame, describe(name)))
            return false;
    }
    return true;
}

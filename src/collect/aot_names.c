#include "collect/aot_names.h"

#include "collect/aot_process.h"

bool aot_names_init(struct aot_names *names, uint32_t pid, struct kernel_sampler *sampler,
                    struct event_queue *queue)
{
    if (pid == 0 || !aot_is_loaded(pid))
        return true;
    *names = (struct aot_names){.output.queue = queue};
    names->own_code = (struct native_code){.output = &names->output, .pid = pid};
    names->code = sampler ? kernel_sampler_code(sampler) : &names->own_code;
    return sampler || mappings_read(&names->mappings, pid);
}

void aot_names_deinit(struct aot_names *names)
{
    native_code_deinit(&names->own_code);
    mappings_deinit(&names->mappings);
    buffer_deinit(&names->output.payload);
}

static bool note_mappings(struct aot_names *names, const struct trace_header *header)
{
    struct buffer unused = {0};
    bool ok = true;
    names->output.own_pid = header->pid;
    for (const struct mapping *at = names->mappings.list.items; ok && at < vector_end(&names->mappings.list);
         at++)
        ok = !at->is_executable || native_code_map(names->code, at, header->clock.start_ticks, &unused);
    names->mappings.list.count = 0;
    buffer_deinit(&unused);
    return ok;
}

bool aot_names_see(struct aot_names *names, const struct trace_header *header, const struct event *event)
{
    if (!names->code)
        return true;
    if (names->mappings.list.count > 0 && !note_mappings(names, header))
        return false;
    int64_t time = event->time - names->code->output->clock_offset;
    /* Whether the innermost address follows a call depends on the event. */
    for (size_t i = 0; i < event->stack.count; i++) {
        uint64_t address = raw_stack_address(&event->stack, i);
        if (!native_code_use(names->code, address - 1, time) ||
            (i == 0 && !native_code_use(names->code, address, time)))
            return false;
    }
    return true;
}

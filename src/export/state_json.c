/* The JSON half of state_text.h. */
#include "export/state_text.h"

#include "model/wait_chain.h"

void write_thread_json(struct state_writer *writer, struct json *json, uint32_t thread)
{
    const struct timeline *timeline = writer->stacks->timeline;
    const struct stack_thread *found = &writer->stacks->threads.items[thread];
    const struct process *process = timeline_process(timeline, found->process);
    const char *name = timeline_thread_name(timeline, found->process, found->tid);
    if (process->pid == NO_ID)
        json_string(json, "pid", NULL);
    else
        json_unsigned(json, "pid", process->pid);
    json_string(json, "process", process->name == NO_ID ? NULL : timeline_string(timeline, process->name));
    json_unsigned(json, "tid", found->tid);
    json_string(json, "name", *name ? name : NULL);
}

static const char *name_at(const struct state_writer *writer, uint32_t node)
{
    return node == ROOT_NODE ? NULL
                             : intern_string(&writer->stacks->names, node_frame(writer->stacks, node)->name);
}

static void write_stack(const struct state_writer *writer, struct json *json, const char *key, uint32_t node)
{
    json_open(json, key, '[');
    for (; node != ROOT_NODE; node = node_parent(writer->stacks, node))
        json_string(json, NULL, name_at(writer, node));
    json_close(json, ']');
}

static void write_activity(const struct state_writer *writer, struct json *json,
                           const struct state_span *span)
{
    json_string(json, "state", thread_state_key(span->state));
    json_string(json, "reason", span->state == STATE_BLOCKED ? wait_reason_key(span->reason) : NULL);
    json_string(json, "file", span->file == NO_ID ? NULL : intern_string(&writer->stacks->texts, span->file));
    json_string(json, "method", name_at(writer, place_of_stack(writer->times, span->node)));
    write_stack(writer, json, "stack", span->node);
}

void write_span_json(struct state_writer *writer, struct json *json, const char *key,
                     const struct state_span *span)
{
    struct wait_chain chain;
    writer->sentence.failed |= !wait_chain_follow(&chain, writer->times, span);
    json_open(json, key, '{');
    json_decimal(json, "from", seconds_at(writer, span->start), 6);
    json_decimal(json, "to", seconds_at(writer, span->end), 6);
    json_boolean(json, "unfinished", span->is_unfinished);
    write_activity(writer, json, span);
    json_open(json, "chain", '[');
    for (const struct chain_link *link = chain.links; link < chain.links + chain.count; link++) {
        json_open(json, NULL, '{');
        write_thread_json(writer, json, link->thread);
        json_boolean(json, "holds_lock", link->holds_lock);
        write_stack(writer, json, "waking_stack", link->waker_node);
        json_unsigned(json, "ns", link->ns);
        if (link->ns > 0)
            write_activity(writer, json, &link->doing);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_boolean(json, "deadlock", chain.is_deadlock);
    json_close(json, '}');
}

void write_wait_sites_json(struct state_writer *writer, struct json *json, const char *key,
                           const struct wait_site *sites, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++) {
        json_open(json, NULL, '{');
        write_thread_json(writer, json, sites[i].example.thread);
        json_unsigned(json, "ns", sites[i].ns);
        json_unsigned(json, "threads", sites[i].thread_count);
        write_span_json(writer, json, "longest", &sites[i].example);
        json_close(json, '}');
    }
    json_close(json, ']');
}

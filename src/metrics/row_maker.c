#include "metrics/row_maker.h"

bool row_maker_init(struct row_maker *maker, struct stack_source *source, struct stack_table *stacks,
                    const struct filter *filter)
{
    *maker = (struct row_maker){.source = source, .stacks = stacks, .filter = filter};
    maker->threads = allocate_zeroed(CACHED_THREADS, sizeof *maker->threads);
    return maker->threads && stack_resolver_init(&maker->resolver, stacks);
}

void row_maker_deinit(struct row_maker *maker)
{
    stack_resolver_deinit(&maker->resolver);
    free(maker->threads);
}

static struct cached_thread *find_thread(struct row_maker *maker, uint32_t pid, uint64_t tid, int64_t time)
{
    struct cached_thread *slot = row_maker_slot(maker, tid);
    if (slot->tid == tid && slot->pid == pid && span_contains(slot->owns_pid, time))
        return slot;
    struct timeline *timeline = maker->source->timeline;
    uint32_t process = process_table_get(&timeline->processes, pid, time);
    uint32_t thread = process == NO_ID ? NO_ID : stack_table_thread(maker->stacks, process, tid);
    if (thread == NO_ID)
        return NULL;
    *slot = (struct cached_thread){
        .tid = tid,
        .owns_pid = timeline_process(timeline, process)->owns_pid,
        .pid = pid,
        .thread = thread,
        .is_selected = filter_takes_process(maker->filter, timeline, process) &&
                       filter_takes_thread(maker->filter, timeline, process, tid),
    };
    return slot;
}

uint32_t row_maker_thread(struct row_maker *maker, uint32_t pid, uint64_t tid, int64_t time)
{
    const struct cached_thread *found = find_thread(maker, pid, tid, time);
    return found ? found->thread : NO_ID;
}

bool row_maker_takes(struct row_maker *maker, uint32_t pid, uint64_t tid, int64_t time)
{
    const struct cached_thread *found = find_thread(maker, pid, tid, time);
    return found && found->is_selected;
}

bool row_maker_make_anew(struct row_maker *maker, const struct stacked_event *event, struct profile_row *row)
{
    struct cached_thread *found = find_thread(maker, event->pid, event->tid, event->time);
    if (!found)
        return false;
    *row = (struct profile_row){.thread = found->thread};
    if (!found->is_selected || !span_contains(maker->filter->span, event->time))
        return true;
    row->count = row->weight = row_count_of(event);
    row->route = row_maker_route(maker, row->thread, event->time);
    row->shape = stacked_event_is_cut(event) ? STACK_CUT : STACK_WHOLE;
    uint32_t process = maker->stacks->threads.items[found->thread].process;
    if (event->stack.count == 0 && event->address != 0) {
        uint8_t address[8];
        struct stacked_event alone = stacked_event_with_own_address(event, address);
        row->shape = STACK_ADDRESS_ONLY;
        return stack_resolver_resolve(&maker->resolver, process, &alone, &row->node);
    }
    if (!stack_resolver_resolve(&maker->resolver, process, event, &row->node))
        return false;
    if (maker->joiner.join)
        return row->node == ROOT_NODE || maker->joiner.join(maker->joiner.context, event->time, row);
    found->serial = maker->router.route_at ? 0 : event->stack.serial;
    found->sample = event->sample;
    found->node = row->node;
    found->shape = row->shape;
    found->row_span =
        span_intersection(span_intersection(found->owns_pid, maker->filter->span), maker->resolver.last_span);
    return true;
}

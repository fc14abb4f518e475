#include "model/state_slices.h"

#include "base/search.h"
#include "base/text.h"

#include <string.h>

void state_slices_destroy(struct state_slices *slices)
{
    if (!slices)
        return;
    vector_free(&slices->slices);
    vector_free(&slices->last_by_thread);
    free(slices);
}

bool state_slices_add(struct state_slices *slices, const struct state_span *span, bool names_waker)
{
    struct state_slice slice = {.start = span->start,
                                .end = span->end,
                                .thread = span->thread,
                                .waker = names_waker ? span->waker : NO_ID,
                                .state = span->state,
                                .reason = span->reason,
                                .waker_holds_lock = span->waker_holds_lock,
                                .is_unfinished = span->is_unfinished};
    while (slices->last_by_thread.count <= slice.thread)
        if (!vector_push(&slices->last_by_thread, 0))
            return false;
    size_t *place = &slices->last_by_thread.items[slice.thread];
    struct state_slice *last = *place > 0 ? &slices->slices.items[*place - 1] : NULL;
    if (last && last->end == slice.start && last->state == slice.state && last->reason == slice.reason &&
        last->waker == slice.waker) {
        slice.start = last->start;
        *last = slice;
        return true;
    }
    *place = slices->slices.count + 1;
    return vector_push(&slices->slices, slice);
}

static int compare_slices(const void *left, const void *right)
{
    const struct state_slice *a = left;
    const struct state_slice *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
           : a->start != b->start ? COMPARE(a->start, b->start)
                                  : COMPARE(a->end, b->end);
}

void state_slices_seal(struct state_slices *slices)
{
    vector_free(&slices->last_by_thread);
    vector_sort(&slices->slices, compare_slices);
}

const struct state_slice *state_slices_of(const struct state_slices *slices, uint32_t thread, size_t *count)
{
    *count = 0;
    if (!slices)
        return NULL;
    const struct state_slice *all = slices->slices.items;
    size_t first;
    size_t end;
    COUNT_LEADING(first, slices->slices.count, i, all[i].thread < thread);
    COUNT_LEADING(end, slices->slices.count, i, all[i].thread <= thread);
    *count = end - first;
    return *count > 0 ? all + first : NULL;
}

const char *thread_state_title(enum thread_state state)
{
    static const char *const titles[STATE_COUNT] = {"Running", "Ready", "Blocked"};
    return titles[state];
}

struct sample_state state_of_leaf(const struct stack_table *stacks, const struct frame *frame)
{
    const char *label = frame->label == NO_ID ? "" : intern_string(&stacks->texts, frame->label);
    if (strncmp(label, BLOCKED_LABEL_START, strlen(BLOCKED_LABEL_START)) != 0)
        return (struct sample_state){strcmp(label, READY_LABEL) == 0 ? STATE_READY : STATE_RUNNING,
                                     WAIT_UNKNOWN};
    label += strlen(BLOCKED_LABEL_START);
    struct bytes words = {(const uint8_t *)label, strcspn(label, ",]")};
    for (enum wait_reason reason = 0; reason < WAIT_REASON_COUNT; reason++)
        if (bytes_equal(words, wait_reason_text(reason)))
            return (struct sample_state){STATE_BLOCKED, reason};
    return (struct sample_state){STATE_BLOCKED, WAIT_UNKNOWN};
}

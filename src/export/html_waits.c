#include "export/html_waits.h"

#include "export/html_steps.h"
#include "model/wait_chain.h"

#include <math.h>

/* As in viewer/written.js. */
enum span_flag {
    SPAN_IS_IDLE = 1 << 0,
    SPAN_IS_UNFINISHED = 1 << 1,
    SPAN_BEGAN_BEFORE = 1 << 2,
    SPAN_STACK_IS_LEFT_OUT = 1 << 3,
    SPAN_HOLDS_LOCK = 1 << 4,
    SPAN_CLOSES_DEADLOCK = 1 << 5,
};

bool page_waits_init(struct page_waits *waits, struct page_tables *tables)
{
    const struct page_part *main = &tables->content->main;
    *waits = (struct page_waits){.nodes = {.tables = tables, .part = main},
                                 .writer = state_writer_for(NULL, main->subject, (struct text_style){0})};
    waits->writer.citations = &waits->citations;
    const struct stack_table *stacks = waits->writer.stacks;
    struct process_choice choice = tables->content->findings.processes;
    bool *shows = allocate_zeroed(stacks->timeline->processes.processes.count, sizeof *shows);
    waits->citations.shows_process = waits->shows_process = shows;
    for (size_t process = 0; shows && process < choice.count; process++)
        shows[process] = choice.is_taken[process];
    for (uint32_t thread = 0; shows && thread < stacks->threads.count; thread++)
        shows[stacks->threads.items[thread].process] |= page_shows_thread(waits, thread);
    return shows != NULL;
}

void page_waits_deinit(struct page_waits *waits)
{
    page_nodes_deinit(&waits->nodes);
    citations_deinit(&waits->citations);
    free(waits->shows_process);
    buffer_deinit(&waits->writer.sentence);
    intern_deinit(&waits->keys);
    vector_free(&waits->spans);
    intern_deinit(&waits->activities);
}

double page_time(const struct overview *overview, int64_t ticks)
{
    return round(1000 * milliseconds_into_trace(overview, ticks));
}

bool page_shows_thread(const struct page_waits *waits, uint32_t thread)
{
    const struct thread_times *times = waits->writer.times;
    return thread < times->threads.count && times->threads.items[thread].is_selected;
}

uint32_t page_wait(struct page_waits *waits, const struct state_span *wait)
{
    if (span_is_empty(wait) || !page_shows_thread(waits, wait->thread))
        return NO_ID;
    int64_t key[] = {wait->thread, wait->start, wait->end};
    uint32_t id = intern_add(&waits->keys, key, sizeof key);
    waits->nodes.tables->failed |=
        id == NO_ID || (id == waits->spans.count && !vector_push(&waits->spans, *wait));
    return id;
}

static bool keeps_stack(const struct page_waits *waits, uint32_t node)
{
    struct wait_choice choice = waits->nodes.tables->content->findings.waits;
    return node == ROOT_NODE || !choice.takes ||
           choice.takes(choice.context, &(struct state_span){.node = node});
}

static void write_stack(struct page_waits *waits, struct json *json, uint32_t node)
{
    write_page_id(json, NULL, keeps_stack(waits, node) ? page_node(&waits->nodes, node) : ROOT_NODE);
}

/* Without its closing bracket. */
static void open_span(struct page_waits *waits, struct json *json, struct state_span span, uint64_t ns,
                      unsigned flags)
{
    struct state_writer *writer = &waits->writer;
    if (!keeps_stack(waits, span.node)) {
        span.node = ROOT_NODE;
        flags |= SPAN_STACK_IS_LEFT_OUT;
    }
    writer->sentence.size = 0;
    if (ns > 0)
        say_activity(writer, &span);
    uint32_t activity =
        intern_add(&waits->activities, buffer_string(&writer->sentence), writer->sentence.size);
    waits->nodes.tables->failed |= activity == NO_ID || writer->sentence.failed;
    double start = page_time(writer->overview, span.start);
    json_open(json, NULL, '[');
    write_page_id(json, NULL,
                  page_shows_thread(waits, span.thread)
                      ? page_thread(waits->nodes.tables, writer->stacks, span.thread)
                      : NO_ID);
    json_decimal(json, NULL, start, 0);
    json_decimal(json, NULL, page_time(writer->overview, span.end) - start, 0);
    json_unsigned(json, NULL, ns);
    json_unsigned(json, NULL, activity);
    json_unsigned(json, NULL,
                  flags | (span.state == STATE_BLOCKED && span.reason == WAIT_FOR_WORK ? SPAN_IS_IDLE : 0) |
                      (span.is_unfinished ? SPAN_IS_UNFINISHED : 0) |
                      (span.began_before ? SPAN_BEGAN_BEFORE : 0));
    write_stack(waits, json, span.node);
}

static void write_wait(struct page_waits *waits, struct json *json, const struct state_span *wait)
{
    struct wait_chain chain;
    waits->nodes.tables->failed |= !wait_chain_follow(&chain, waits->writer.times, wait);
    open_span(waits, json, *wait, span_ns(waits->writer.times, wait), 0);
    bool is_shown = true;
    for (size_t i = 0; is_shown && i < chain.count; i++) {
        const struct chain_link *link = &chain.links[i];
        is_shown = page_shows_thread(waits, link->thread);
        bool is_told = is_shown && link->ns > 0;
        open_span(waits, json,
                  is_told ? link->doing : state_span_of(link->thread, STATE_RUNNING, wait->start, wait->end),
                  is_told ? link->ns : 0,
                  (link->holds_lock ? SPAN_HOLDS_LOCK : 0) |
                      (chain.is_deadlock && i + 1 == chain.count ? SPAN_CLOSES_DEADLOCK : 0));
        write_stack(waits, json, is_shown ? link->waker_node : ROOT_NODE);
        json_close(json, ']');
    }
    json_close(json, ']');
}

void write_page_waits(struct page_waits *waits, struct json *json)
{
    json_open(json, "waits", '[');
    for (size_t i = 0; i < waits->spans.count; i++)
        write_wait(waits, json, &waits->spans.items[i]);
    json_close(json, ']');
    json_open(json, "activities", '[');
    for (uint32_t id = 0; id < waits->activities.entries.count; id++)
        json_string(json, NULL, intern_string(&waits->activities, id));
    json_close(json, ']');
}

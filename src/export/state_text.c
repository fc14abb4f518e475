#include "export/state_text.h"

#include "base/escape.h"
#include "export/name_column.h"
#include "model/wait_chain.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    NAME_ROOM = 56,
    FEWEST_NAME_COLUMNS = 24,
    MAX_SHOWN_TEXT = 200,
};

static const char ROW_INDENT[] = "            ";

struct state_writer state_writer_for(struct buffer *out, struct subject subject, struct text_style style)
{
    const struct overview *overview = subject.overview;
    struct state_writer writer = {
        .out = out,
        .style = style,
        .overview = overview,
        .profile = subject.profile,
        .stacks = subject.profile->stacks,
        .times = subject.profile->times,
        .span = span_intersection(subject.profile->span,
                                  (struct time_span){overview->start_ticks, overview->end_ticks + 1})};
    const struct process_table *processes = &writer.stacks->timeline->processes;
    size_t recorded = 0;
    for (size_t i = 0; i < processes->processes.count; i++)
        recorded += processes->processes.items[i].is_recorded;
    writer.names_processes = recorded > 1;
    return writer;
}

bool state_writer_finish(struct state_writer *writer)
{
    bool ok = !writer->sentence.failed && !writer->out->failed;
    buffer_deinit(&writer->sentence);
    return ok;
}

double seconds_at(const struct state_writer *writer, int64_t ticks)
{
    return (double)(ticks - writer->overview->start_ticks) / (double)writer->overview->ticks_per_second;
}

uint64_t ns_between(const struct state_writer *writer, int64_t start, int64_t end)
{
    return end > start ? thread_times_ns(writer->times, (double)(end - start)) : 0;
}

void say(struct state_writer *writer, const char *text)
{
    buffer_text(&writer->sentence, text);
}

void say_trace_text(struct state_writer *writer, const char *text)
{
    char start[MAX_SHOWN_TEXT + 1];
    size_t size = strnlen(text, MAX_SHOWN_TEXT);
    while (size > 0 && ((uint8_t)text[size] & 0xc0) == 0x80) /* inside a character */
        size--;
    memcpy(start, text, size);
    start[size] = 0;
    escape_text(&writer->sentence, ESCAPE_TERMINAL, start);
    say(writer, text[size] ? "..." : "");
}

void say_duration(struct state_writer *writer, uint64_t ns)
{
    say(writer, duration_text(ns).text);
}

/* Windows' failures are known by their hexadecimal form. */
void say_exit_code(struct state_writer *writer, int32_t code)
{
    if ((uint32_t)code > UINT16_MAX)
        buffer_format(&writer->sentence, "0x%08" PRIX32, (uint32_t)code);
    else
        buffer_decimal(&writer->sentence, (uint32_t)code);
}

void say_process(struct state_writer *writer, uint32_t process)
{
    if (writer->citations && !writer->citations->shows_process[process]) {
        say(writer, "another process");
        return;
    }
    const struct process *found = timeline_process(writer->stacks->timeline, process);
    size_t from = writer->sentence.size;
    say_trace_text(writer,
                   found->name == NO_ID ? "process" : timeline_string(writer->stacks->timeline, found->name));
    buffer_format(&writer->sentence, " (%" PRId64 ")", found->pid == NO_ID ? -1 : (int64_t)found->pid);
    cite_mention(writer->citations, MENTION_PROCESS, process, from, &writer->sentence);
}

static bool is_withheld(const struct state_writer *writer, uint32_t thread)
{
    return writer->citations &&
           (thread >= writer->times->threads.count || !writer->times->threads.items[thread].is_selected);
}

void say_thread(struct state_writer *writer, uint32_t thread, uint32_t known_process)
{
    if (is_withheld(writer, thread)) {
        say(writer, "a thread that the filter leaves out");
        return;
    }
    size_t from = writer->sentence.size;
    const struct stack_thread *found = &writer->stacks->threads.items[thread];
    const char *name = timeline_thread_name(writer->stacks->timeline, found->process, found->tid);
    buffer_format(&writer->sentence, "thread %" PRId64 "%s", (int64_t)found->tid, *name ? " \"" : "");
    say_trace_text(writer, name);
    say(writer, *name ? "\"" : "");
    cite_mention(writer->citations, MENTION_THREAD, thread, from, &writer->sentence);
    if (writer->names_processes && found->process != known_process) {
        say(writer, " of ");
        say_process(writer, found->process);
    }
}

void say_method(struct state_writer *writer, uint32_t node)
{
    size_t room = writer->style.columns
                      ? (size_t)min_u64(NAME_ROOM, max_u64(writer->style.columns / 2, FEWEST_NAME_COLUMNS))
                      : 0;
    size_t from = writer->sentence.size;
    write_frame_name(&writer->sentence, writer->stacks, node_frame(writer->stacks, node), writer->style,
                     room);
    cite_mention(writer->citations, MENTION_METHOD, node, from, &writer->sentence);
}

/* The framework's methods are known without their namespaces and arguments. */
static void say_call(struct state_writer *writer, uint32_t node)
{
    if (writer->style.full_names) {
        say_method(writer, node);
        return;
    }
    struct buffer name = {0};
    const char *frame_name = intern_string(&writer->stacks->names, node_frame(writer->stacks, node)->name);
    write_csharp_name(&name, (struct method_name){.frame_name = frame_name}, NAME_OUTER_CLASSES);
    say_trace_text(writer, buffer_string(&name));
    writer->sentence.failed |= name.failed;
    buffer_deinit(&name);
}

void say_place(struct state_writer *writer, uint32_t stack)
{
    uint32_t place = place_of_stack(writer->times, stack);
    if (!is_telling_place(writer->times, place))
        return;
    say(writer, " in ");
    say_method(writer, place);
}

static void say_state(struct state_writer *writer, const struct state_span *span)
{
    cite_wait(writer->citations, span, 0);
    /* From .NET 9 on, the sampler stops a busy loop in a helper that only its name tells from a wait. */
    struct stack_role role = stack_role_of(&writer->times->roles, span->node);
    if (span->state == STATE_BLOCKED && span->reason == WAIT_IN_NATIVE_CODE && role.is_leaf_unnamed &&
        role.site == ROOT_NODE) {
        say(writer, "standing still in unnamed code (a wait or a busy loop)");
        return;
    }
    say(writer, span->state == STATE_RUNNING ? "running"
                : span->state == STATE_READY ? "waiting for a processor"
                                             : wait_reason_activity(span->reason));
    if (span->file != NO_ID) {
        say(writer, " (");
        say_trace_text(writer, intern_string(&writer->stacks->texts, span->file));
        say(writer, ")");
    }
}

void say_activity(struct state_writer *writer, const struct state_span *span)
{
    say_state(writer, span);
    if (span->reason != WAIT_FOR_WORK && span->reason != WAIT_NOT_RECORDED &&
        !is_withheld(writer, span->thread))
        say_place(writer, span->node);
}

void end_sentence(struct state_writer *writer, const char *prefix)
{
    citations_end_sentence(writer->citations, prefix, buffer_string(&writer->sentence));
    write_fitted_lines(writer->out, prefix, buffer_string(&writer->sentence), writer->style);
    writer->sentence.size = 0;
}

static void say_link(struct state_writer *writer, const struct chain_link *link, uint32_t known_process)
{
    say(writer, link->holds_lock ? "held by " : "woken by ");
    say_thread(writer, link->thread, known_process);
    if (is_withheld(writer, link->thread))
        return;
    uint32_t place = place_of_stack(writer->times, link->waker_node);
    uint32_t other = link->ns > 0 ? place_of_stack(writer->times, link->doing.node) : ROOT_NODE;
    if (place != ROOT_NODE && (other == ROOT_NODE || node_frame(writer->stacks, other)->name !=
                                                         node_frame(writer->stacks, place)->name))
        say_place(writer, link->waker_node);
    if (link->ns == 0)
        return;
    say(writer, ", which was ");
    say_activity(writer, &link->doing);
    say(writer, " for ");
    say_duration(writer, link->ns);
}

void write_chain(struct state_writer *writer, const struct state_span *wait, const char *indent)
{
    struct wait_chain chain;
    writer->sentence.failed |= !wait_chain_follow(&chain, writer->times, wait);
    uint32_t waiting = wait->thread;
    for (size_t i = 0; i < chain.count && !is_withheld(writer, waiting); i++) {
        cite_wait(writer->citations, wait, i + 1);
        say_link(writer, &chain.links[i], writer->stacks->threads.items[waiting].process);
        say(writer, chain.is_deadlock && i + 1 == chain.count ? ": a deadlock" : "");
        end_sentence(writer, indent);
        waiting = chain.links[i].thread;
    }
}

void write_wait_site(struct state_writer *writer, const struct wait_site *site)
{
    const struct state_span *wait = &site->example;
    if (is_telling_place(writer->times, place_of_stack(writer->times, wait->node))) {
        say_method(writer, place_of_stack(writer->times, wait->node));
        say(writer, ": ");
    }
    say_state(writer, wait);
    say(writer, site->has_other_files ? " and other files" : "");
    uint32_t call = call_of_stack(writer->times, wait->node);
    if (call != ROOT_NODE && node_frame(writer->stacks, call)->grade <= GRADE_INFERRED) {
        say(writer, " in ");
        say_call(writer, call);
    }
    say(writer, "; ");
    /* Samples cannot tell one long wait from many short ones. */
    if (site->count > site->thread_count && !is_from_thread_samples(writer->times->source))
        buffer_format(&writer->sentence, "%s times on ", grouped(site->count).text);
    if (site->thread_count == 1 && !site->may_have_more_threads) {
        say_thread(writer, wait->thread, NO_ID);
    } else {
        say(writer, site->may_have_more_threads ? "at least " : "");
        buffer_format(&writer->sentence, "%s %sthreads%s", grouped(max_u64(site->thread_count, 2)).text,
                      stack_role_of(&writer->times->roles, wait->node).is_in_work_item ? "pool " : "",
                      writer->names_processes ? " of " : "");
        if (writer->names_processes)
            say_process(writer, writer->stacks->threads.items[wait->thread].process);
    }
    if (wait->is_unfinished &&
        (2 * site->unfinished_count > site->count || span_ns(writer->times, wait) > site->ns / 2))
        say(writer, wait->began_before ? ", throughout the trace" : ", to the end of the trace");
    else if (is_before_first_switch(wait, writer->times->source))
        say(writer, ", since before the trace");
    char prefix[sizeof ROW_INDENT + sizeof(struct duration_text)];
    snprintf(prefix, sizeof prefix, "%10s  ", duration_text(site->ns).text);
    end_sentence(writer, prefix);
    write_chain(writer, wait, ROW_INDENT);
}

static bool write_deadlock(void *context, const struct state_span *wait)
{
    struct state_writer *writer = context;
    buffer_text(writer->out, "\n");
    say_thread(writer, wait->thread, NO_ID);
    say(writer, " is ");
    say_activity(writer, wait);
    end_sentence(writer, "Deadlock: ");
    write_chain(writer, wait, "          ");
    return true;
}

void write_deadlocks(struct state_writer *writer)
{
    writer->sentence.failed |= !visit_deadlocks(writer->times, write_deadlock, writer);
}

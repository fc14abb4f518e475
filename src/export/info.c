#include "export/info.h"

#include "base/escape.h"
#include "export/causes.h"
#include "export/exit_text.h"
#include "export/labels.h"
#include "export/runtime_info.h"
#include "export/text_layout.h"
#include "export/verdict.h"
#include "model/costs.h"

#include <stdio.h>

enum {
    MAX_KINDS_SHOWN = 20
};

struct process_summary {
    uint32_t process;
    uint64_t samples;
    uint64_t images;
    uint64_t identified_images;
    uint64_t bodies;
    struct frame_counts frames;
};

struct info {
    struct subject subject;
    const struct timeline *timeline;
    struct frame_counts frames;
    uint64_t without_stack;
    uint64_t cut_stacks;
    struct process_summary *processes; /* most samples first */
    size_t process_count;
};

static const char *const rundown_keys[] = {"none", "cut_short", "complete"};
static const char *const rundown_texts[] = {"none", "cut short", "complete"};

static int compare_summaries(const void *left, const void *right)
{
    const struct process_summary *a = left;
    const struct process_summary *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->process, b->process);
}

static bool lacks_stack(const struct profile *profile, const struct profile_row *row)
{
    return row->shape == STACK_ADDRESS_ONLY || row->node == ROOT_NODE ||
           (node_frame(profile->stacks, row->node)->label != NO_ID &&
            node_parent(profile->stacks, row->node) == ROOT_NODE);
}

static void summarize(struct info *info, struct process_choice choice)
{
    const struct profile *profile = info->subject.profile;
    const struct timeline *timeline = info->timeline;
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        const struct stack_thread *thread = &profile->stacks->threads.items[row->thread];
        profile_count_frames(profile, row, &info->processes[thread->process].frames);
        info->processes[thread->process].samples += row->count;
        info->without_stack += lacks_stack(profile, row) ? row->count : 0;
        info->cut_stacks += row->shape == STACK_CUT ? row->count : 0;
    }
    for (size_t i = 0; i < timeline->images.count; i++) {
        info->processes[timeline->images.items[i].process].images++;
        info->processes[timeline->images.items[i].process].identified_images +=
            pdb_id_is_known(&timeline->images.items[i].pdb);
    }
    for (uint32_t i = 0; i < timeline->code.bodies.entries.count; i++)
        info->processes[code_map_body(&timeline->code, i)->process].bodies +=
            code_map_body(&timeline->code, i)->image == NO_ID &&
            !(code_map_body(&timeline->code, i)->flags & BODY_INLINED);
    for (uint32_t i = 0; i < timeline->processes.processes.count; i++) {
        info->processes[i].process = i;
        bool is_taken = i < choice.count && choice.is_taken[i];
        if (info->processes[i].samples > 0 || (is_taken && timeline_process(timeline, i)->is_recorded))
            info->processes[info->process_count++] = info->processes[i];
    }
    sort_items(info->processes, info->process_count, sizeof *info->processes, compare_summaries);
    info->frames = profile->frame_counts;
}

static void write_count_line(struct buffer *out, uint64_t count, const char *what)
{
    if (count > 0)
        buffer_format(out, "  %12s  %s\n", grouped(count).text, what);
}

static void write_files(struct buffer *out, const struct overview *overview)
{
    buffer_format(out, "Started:  %s", overview->start_time);
    if (overview->processor_count)
        buffer_format(out, ", on %u processor%s", overview->processor_count,
                      plural(overview->processor_count));
    if (overview->os_build)
        buffer_format(out, ", Windows build %u", overview->os_build);
    buffer_text(out, "\n\nFiles\n");
    for (size_t i = 0; i < overview->files.count; i++) {
        const struct file_overview *file = &overview->files.items[i];
        buffer_text(out, "  ");
        escape_text(out, ESCAPE_TERMINAL, file->name);
        buffer_format(out, ": %s", file->format);
        if (file->version)
            buffer_format(out, " %u", file->version);
        buffer_format(out, ", %u-bit, %s bytes, %s event%s, %s\n", file->pointer_size * 8,
                      grouped(file->size).text, grouped(file->events).text, plural(file->events),
                      file->is_complete ? "complete" : "incomplete");
    }
}

static void write_stack_notes(struct buffer *out, const struct info *info)
{
    const struct profile *profile = info->subject.profile;
    if (info->without_stack + info->cut_stacks + profile->stack_faults.partial +
            profile->stack_faults.orphaned + info->subject.overview->idle_samples >
        0)
        buffer_text(out, "\nStacks\n");
    write_count_line(out, info->without_stack, "samples without a stack");
    char cut[64];
    snprintf(cut, sizeof cut, "stacks %s", cut_stacks_text(profile));
    write_count_line(out, info->cut_stacks, cut);
    write_count_line(out, profile->stack_faults.partial, "stacks that lack their kernel or user half");
    write_count_line(out, profile->stack_faults.orphaned, "stack records without their event");
    write_count_line(out, info->subject.overview->idle_samples, "samples of idle processors, left out");
}

static void write_inlined_frames(struct buffer *out, const struct stack_table *stacks)
{
    if (!stacks->timeline->inliner.find)
        return;
    buffer_text(out, "\nInlined frames (once for each place in the code)\n");
    buffer_format(out, "  %12s  confirmed by the IL\n", grouped(stacks->inlined.frames.count).text);
    buffer_format(out, "  %12s  left out: the IL contradicts them\n",
                  grouped(stacks->inlined.contradicted).text);
    write_count_line(out, stacks->inlined.unchecked, "left out: the IL is not at hand");
}

static void write_inlined_frames_json(struct json *json, const struct stack_table *stacks)
{
    if (!stacks->timeline->inliner.find)
        return;
    json_open(json, "inlined_frames", '{');
    json_unsigned(json, "confirmed", stacks->inlined.frames.count);
    json_unsigned(json, "contradicted", stacks->inlined.contradicted);
    json_unsigned(json, "without_il", stacks->inlined.unchecked);
    json_close(json, '}');
}

static void write_kinds(struct buffer *out, const struct profile *profile)
{
    uint64_t others = profile->of_unlisted_kinds;
    if (profile->stacked_kinds.count > 0)
        buffer_text(out, "\nEvents with stacks (for --event)\n");
    for (size_t i = 0; i < profile->stacked_kinds.count; i++) {
        const struct stacked_kind *kind = &profile->stacked_kinds.items[i];
        if (i >= MAX_KINDS_SHOWN) {
            others += kind->count;
            continue;
        }
        buffer_format(out, "  %12s  ", grouped(kind->count).text);
        escape_text(out, ESCAPE_TERMINAL, intern_string(&profile->stacks->texts, kind->provider));
        buffer_text(out, ":");
        escape_text(out, ESCAPE_TERMINAL, intern_string(&profile->stacks->texts, kind->name));
        buffer_text(out, "\n");
    }
    write_count_line(out, others,
                     profile->of_unlisted_kinds ? "of other kinds" : "of other kinds (--json lists them)");
}

static void write_processes(struct buffer *out, const struct info *info)
{
    uint64_t others = 0;
    if (info->process_count > 0)
        buffer_text(out, "\nProcesses\n       Samples   Named   Methods  Rundown\n");
    for (size_t i = 0; i < info->process_count; i++) {
        const struct process_summary *summary = &info->processes[i];
        const struct process *process = timeline_process(info->timeline, summary->process);
        if (summary->samples == 0 && !process->is_managed) {
            others++;
            continue;
        }
        buffer_format(out, "  %12s  %5.1f%%  %8s  %-9s  ", grouped(summary->samples).text,
                      percent(summary->frames.exact + summary->frames.inferred, summary->frames.total),
                      grouped(summary->bodies).text,
                      process->is_managed ? rundown_texts[process->rundown] : "-");
        write_process_label(out, ESCAPE_TERMINAL, info->timeline, summary->process);
        write_life_text(out, info->subject.overview, process);
        buffer_text(out, "\n");
    }
    if (others > 0)
        buffer_format(out, "  and %s with no samples and no .NET (--json lists them)\n",
                      grouped(others).text);
}

static void write_causes(struct buffer *out, const struct info *info)
{
    for (int cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
        uint64_t count = info->frames.by_cause[cause];
        if (count == 0)
            continue;
        buffer_format(out, "\nUnnamed: %s (%s frame%s, %.1f%%)\n", cause_text((enum cause)cause),
                      grouped(count).text, plural(count), percent(count, info->frames.total));
        for (size_t i = 0; i < info->process_count; i++) {
            if (info->processes[i].frames.by_cause[cause] == 0)
                continue;
            buffer_format(out, "  %12s  ", grouped(info->processes[i].frames.by_cause[cause]).text);
            write_process_label(out, ESCAPE_TERMINAL, info->timeline, info->processes[i].process);
            buffer_text(out, "\n");
        }
        write_wrapped(out, "  ", cause_advice((enum cause)cause, info->subject.overview));
    }
}

static void write_process_identity(struct json *json, const struct timeline *timeline, uint32_t index,
                                   const char *name_key)
{
    const struct process *process = timeline_process(timeline, index);
    if (process->pid == NO_ID)
        json_string(json, "pid", NULL);
    else
        json_unsigned(json, "pid", process->pid);
    json_string(json, name_key, process->name == NO_ID ? NULL : timeline_string(timeline, process->name));
}

static void write_process_json(struct json *json, const struct info *info,
                               const struct process_summary *summary)
{
    const struct timeline *timeline = info->timeline;
    const struct process *process = timeline_process(timeline, summary->process);
    json_open(json, NULL, '{');
    write_process_identity(json, timeline, summary->process, "name");
    if (process->host_pid != 0)
        json_unsigned(json, "host_pid", process->host_pid);
    else
        json_string(json, "host_pid", NULL);
    json_string(json, "command_line",
                process->command_line == NO_ID ? NULL : timeline_string(timeline, process->command_line));
    write_life_json(json, info->subject.overview, process);
    write_death_json(json, timeline, process);
    json_boolean(json, "managed", process->is_managed);
    json_string(json, "rundown", rundown_keys[process->rundown]);
    json_unsigned(json, "methods", summary->bodies);
    json_unsigned(json, "images", summary->images);
    json_unsigned(json, "images_with_pdb_identity", summary->identified_images);
    json_unsigned(json, "samples", summary->samples);
    write_frame_counts_json(json, &summary->frames);
    if (info->subject.profile->sums_up_runtime && process->is_managed)
        write_runtime_json(json, info->subject, summary->process);
    json_close(json, '}');
}

static void write_files_json(struct json *json, const struct overview *overview)
{
    json_open(json, "files", '[');
    for (size_t i = 0; i < overview->files.count; i++) {
        const struct file_overview *file = &overview->files.items[i];
        json_open(json, NULL, '{');
        json_string(json, "name", file->name);
        json_string(json, "format", file->format);
        json_unsigned(json, "version", file->version);
        json_unsigned(json, "pointer_size", file->pointer_size);
        json_unsigned(json, "bytes", file->size);
        json_unsigned(json, "events", file->events);
        json_unsigned(json, "events_lost", file->events_lost);
        json_boolean(json, "complete", file->is_complete);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_kinds_json(struct json *json, const struct profile *profile)
{
    json_open(json, "events_with_stacks", '[');
    for (size_t i = 0; i < profile->stacked_kinds.count; i++) {
        const struct stacked_kind *kind = &profile->stacked_kinds.items[i];
        json_open(json, NULL, '{');
        json_string(json, "provider", intern_string(&profile->stacks->texts, kind->provider));
        json_string(json, "event", intern_string(&profile->stacks->texts, kind->name));
        json_unsigned(json, "id", kind->id);
        json_unsigned(json, "count", kind->count);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_causes_json(struct json *json, const struct info *info)
{
    json_open(json, "unnamed", '[');
    for (size_t i = 0; i < info->process_count; i++) {
        for (int cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
            if (info->processes[i].frames.by_cause[cause] == 0)
                continue;
            json_open(json, NULL, '{');
            write_process_identity(json, info->timeline, info->processes[i].process, "process");
            json_string(json, "cause", cause_key((enum cause)cause));
            json_unsigned(json, "frames", info->processes[i].frames.by_cause[cause]);
            json_string(json, "advice", cause_advice((enum cause)cause, info->subject.overview));
            json_close(json, '}');
        }
    }
    json_close(json, ']');
}

static void write_json(struct buffer *out, const struct info *info)
{
    const struct profile *profile = info->subject.profile;
    struct json json = {.out = out};
    json_open(&json, NULL, '{');
    write_verdict_json(&json, info->subject, &info->frames);
    json_string(&json, "start_time", info->subject.overview->start_time);
    json_unsigned(&json, "idle_samples", info->subject.overview->idle_samples);
    json_open(&json, "stacks", '{');
    json_unsigned(&json, "missing", info->without_stack);
    json_unsigned(&json, "cut", info->cut_stacks);
    json_unsigned(&json, "partial", profile->stack_faults.partial);
    json_unsigned(&json, "orphaned", profile->stack_faults.orphaned);
    json_close(&json, '}');
    write_inlined_frames_json(&json, profile->stacks);
    if (profile->lists_kinds)
        write_kinds_json(&json, profile);
    if (profile->sums_up_runtime)
        write_runtime_json(&json, info->subject, NO_ID);
    write_files_json(&json, info->subject.overview);
    json_open(&json, "processes", '[');
    for (size_t i = 0; i < info->process_count; i++)
        write_process_json(&json, info, &info->processes[i]);
    json_close(&json, ']');
    write_causes_json(&json, info);
    json_close(&json, '}');
}

bool write_info(struct buffer *out, struct subject subject, struct process_choice choice, bool as_json)
{
    struct info info = {.subject = subject, .timeline = subject.profile->stacks->timeline};
    info.processes = allocate_zeroed(info.timeline->processes.processes.count, sizeof *info.processes);
    if (!info.processes)
        return false;
    summarize(&info, choice);
    if (as_json) {
        write_json(out, &info);
    } else {
        write_verdict(out, subject, &info.frames);
        write_files(out, subject.overview);
        write_stack_notes(out, &info);
        write_inlined_frames(out, subject.profile->stacks);
        write_kinds(out, subject.profile);
        write_runtime_text(out, subject);
        write_processes(out, &info);
        write_causes(out, &info);
    }
    free(info.processes);
    return true;
}

/* Prints what the first pass learned, for the tests: a line for each question.
 * Usage: name_lookup TRACE (KIND ID MILLISECONDS)...
 * The kinds are "file", for a file key's name, "life", for the process of a living thread, and a process id,
 * for the name of its thread. */
#include "api/api.h"

#include <stdio.h>

static void answer(struct trace *trace, const char *kind, uint64_t id, int64_t time, struct buffer *out)
{
    const struct timeline *timeline = &trace->timeline;
    uint32_t pid = (uint32_t)strtoul(kind, NULL, 10);
    if (strcmp(kind, "file") == 0)
        evidence_write_file_name(&trace->evidence, id, time, out);
    else if (strcmp(kind, "life") != 0)
        buffer_text(out,
                    timeline_thread_name(timeline, process_table_find(&timeline->processes, pid, time), id));
    else if (thread_table_find_life(&timeline->threads, id, time, &pid))
        buffer_decimal(out, pid);
    buffer_text(out, "\n");
}

int main(int count, char **words)
{
    jst_trace *trace = NULL;
    if (count < 2 || jst_trace_open((const char *const *)words + 1, 1, NULL, &trace))
        return 1;
    struct buffer out = {0};
    for (int i = 2; i + 2 < count; i += 3)
        answer(&trace->state, words[i], strtoull(words[i + 1], NULL, 10),
               clock_ticks_at(&trace->state.recording.clock, strtod(words[i + 2], NULL) / 1000), &out);
    fputs(buffer_string(&out), stdout);
    buffer_deinit(&out);
    jst_trace_close(trace);
    return 0;
}

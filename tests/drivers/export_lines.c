/* Exports a profile that is built by hand, with source lines, IL offsets and an image with a PDB identity.
 * usage: export_lines PPROF FIREFOX SQLITE */
#include "export/firefox.h"
#include "export/pprof.h"
#include "export/sqlite.h"
#include "metrics/metric.h"

#include <string.h>

static uint32_t keep(struct intern *table, const char *text)
{
    return intern_add(table, text, strlen(text));
}

static bool add_sample(struct profile *profile, const char *file, uint32_t line, uint64_t weight)
{
    struct frame frame = {.body = NO_ID,
                          .image = 0,
                          .offset = NO_ID,
                          .label = NO_ID,
                          .name = keep(&profile->stacks->names, "App!Run()"),
                          .method = keep(&profile->stacks->texts, "App!Run()"),
                          .module = keep(&profile->stacks->texts, "App"),
                          .file = file ? keep(&profile->stacks->texts, file) : NO_ID,
                          .line = line,
                          .il_offset = file ? 2 * line : NO_ID,
                          .tier = TIER_1,
                          .has_module = true};
    struct profile_row row = {
        stack_table_thread(profile->stacks, 0, 7), ROOT_NODE, STACK_WHOLE, NO_ROUTE, 1, weight};
    return stack_tree_descend(&profile->stacks->tree, &row.node, (uint32_t)profile->stacks->frames.count) &&
           vector_push(&profile->stacks->frames, frame) && profile_add(profile, row, line);
}

static bool build(struct overview *overview, struct timeline *timeline, struct profile *profile)
{
    struct process process = {.pid = 5, .name = NO_ID, .command_line = NO_ID};
    struct image image = {.path = keep(&timeline->strings, "C:\\App.dll"),
                          .base = 0x400000,
                          .size = 0x2000,
                          .pdb.path = keep(&timeline->strings, "App.pdb"),
                          .pdb.age = 26,
                          .pdb.guid = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
    return vector_push(&overview->files, (struct file_overview){.name = "by-hand"}) &&
           vector_push(&timeline->processes.processes, process) && vector_push(&timeline->images, image) &&
           add_sample(profile, NULL, NO_ID, 1) && add_sample(profile, "/src/A.cs", 10, 2) &&
           add_sample(profile, "/src/A.cs", 11, 4) && add_sample(profile, "/src/B.cs", 12, 8);
}

int main(int count, char **arguments)
{
    bool (*const writers[])(struct output *, struct subject) = {export_pprof, export_firefox, export_sqlite};
    struct overview overview = {.ticks_per_second = 1000, .is_complete = true};
    struct timeline timeline = {0};
    struct stack_table stacks = {.timeline = &timeline};
    struct profile profile = {.stacks = &stacks, .metric = &allocations_metric.info, .keeps_order = true};
    bool ok = (size_t)count == COUNT_OF(writers) + 1 && build(&overview, &timeline, &profile);
    for (size_t i = 0; ok && i < COUNT_OF(writers); i++) {
        struct error error = {0};
        struct output output;
        ok = output_open(&output, arguments[i + 1], (struct output_guard){0}, &error) &&
             writers[i](&output, (struct subject){&overview, &profile}) && output_commit(&output, &error);
        output_close(&output);
    }
    profile_deinit(&profile);
    stack_table_deinit(&stacks);
    timeline_deinit(&timeline);
    vector_free(&overview.files);
    return !ok;
}

#include "trace/naming.h"

#include "base/escape.h"
#include "model/frame_names.h"
#include "trace/inputs.h"

static bool add_rewrites(struct trace *trace, struct il_rewrites *rewrites, const char *path,
                         struct error *error)
{
    struct buffer text = {0};
    bool ok = inputs_read_text(trace, path, &text, error) &&
              il_rewrites_add(rewrites, path, buffer_string(&text), error);
    buffer_deinit(&text);
    return ok;
}

/* A user who asked for details and got none would otherwise be left to guess why. */
static bool warn_of_missing_details(struct trace *trace, const struct profile *profile,
                                    struct frame_details wanted, const struct il_rewrites *rewrites)
{
    bool has_offsets = false;
    bool has_lines = false;
    bool has_doubts = false;
    bool has_nativeaot = false;
    for (size_t i = 0; i < profile->stacks->frames.count; i++) {
        const struct frame *frame = &profile->stacks->frames.items[i];
        has_offsets |= frame->il_offset != NO_ID;
        has_lines |= frame->line != NO_ID;
        has_doubts |= frame->may_be_rewritten;
        has_nativeaot |= frame->image != NO_ID && trace->timeline.images.items[frame->image].is_nativeaot;
    }
    for (size_t i = 0; i < rewrites->methods.count; i++)
        if (!rewrites->methods.items[i].is_used &&
            !trace_warn(trace,
                        "the IL map of %s is not used: no ReJITted method of that name is on the stacks",
                        printable(rewrites->methods.items[i].method).text))
            return false;
    if (trace->detail_finder.has_met_edits &&
        !trace_warn(trace, "hot reload replaced some methods; their new code has no source lines"))
        return false;
    if (has_doubts)
        return trace_warn(trace, "a profiler replaced the IL of methods marked ReJIT; unless it told the "
                                 "runtime how, their offsets and lines need --il-map");
    if (profile->count == 0 || !profile->stacks->keeps_offsets || has_lines)
        return true;
    if (has_nativeaot)
        return trace_warn(trace, wanted.lines
                                     ? "no frame has a source line; give the folder of the NativeAOT "
                                       "program's .dbg file with --symbols"
                                     : "a NativeAOT program has no IL offsets; --lines gives its lines");
    if (trace->evidence.il_maps.count == 0 && !has_offsets)
        return trace_warn(trace, "the trace has no IL maps; record with the runtime's keyword 0x20000 at "
                                 "level 5, as `jitstack collect` does");
    return !wanted.lines || wanted.il_offsets ||
           trace_warn(trace,
                      "no frame has a source line; give the folder of the program's PDBs with --symbols");
}

static bool warn_of_missing_il(struct trace *trace, const struct inlined_sites *sites)
{
    if (!sites->has_missing_module || !trace->uses_symbols)
        return true;
    const struct timeline *timeline = &trace->timeline;
    const char *path = timeline_string(timeline, timeline->modules.items[sites->missing_module].path);
    return trace_warn(trace,
                      "some inlined frames are left out, because only DLLs name and confirm them; give the "
                      "folder of %s with --symbols",
                      printable(path_base_name(path)).text);
}

static bool warn_of_folded_methods(struct trace *trace, const struct stack_table *stacks)
{
    const struct timeline *timeline = &trace->timeline;
    for (const struct frame *frame = stacks->frames.items; frame < vector_end(&stacks->frames); frame++) {
        const struct image *image = frame->image == NO_ID ? NULL : &timeline->images.items[frame->image];
        if (image && image->is_folded)
            return trace_warn(
                trace,
                "%s keeps only one of each set of methods with identical code, so a method's "
                "time can be that of another; publish it without IlcFoldIdenticalMethodBodies=true "
                "and StackTraceSupport=false to tell them apart",
                printable(path_base_name(timeline_string(timeline, image->path))).text);
    }
    return true;
}

static bool wants_any(struct frame_details wanted)
{
    return wanted.versions || wanted.il_offsets || wanted.lines;
}

static bool add_details(struct trace *trace, struct stack_table *stacks, struct frame_details wanted,
                        struct error *error)
{
    while (!detail_finder_describe(&trace->detail_finder, stacks, wanted))
        if (!trace_gather_wanted_addresses(trace, error))
            return false;
    return rename_frames(stacks, wanted.versions, wanted.il_offsets, wanted.lines);
}

bool trace_name_frames(struct trace *trace, struct stack_table *stacks, struct frame_details wanted,
                       struct il_rewrites *rewrites, struct error *error)
{
    trace->detail_finder.rewrites = rewrites;
    bool ok = name_frames(stacks, error) && (!wants_any(wanted) || add_details(trace, stacks, wanted, error));
    trace->detail_finder.rewrites = NULL;
    return ok;
}

bool trace_name_profile(struct trace *trace, struct profile *profile, struct frame_details wanted,
                        const char *const *il_maps, size_t il_map_count, struct error *error)
{
    struct il_rewrites rewrites = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < il_map_count; i++)
        ok = add_rewrites(trace, &rewrites, il_maps[i], error);
    ok = ok && trace_name_frames(trace, profile->stacks, wanted, &rewrites, error) &&
         profile_count_all_frames(profile) && warn_of_missing_il(trace, &profile->stacks->inlined) &&
         warn_of_folded_methods(trace, profile->stacks) &&
         (!wants_any(wanted) || warn_of_missing_details(trace, profile, wanted, &rewrites));
    il_rewrites_deinit(&rewrites);
    return ok;
}

/* Gives frames their names, with code versions, IL offsets and source lines if those are wanted. */
#ifndef JITSTACK_TRACE_NAMING_H
#define JITSTACK_TRACE_NAMING_H

#include "model/profile.h"
#include "trace/trace.h"

bool trace_name_frames(struct trace *trace, struct stack_table *stacks, struct frame_details wanted,
                       struct il_rewrites *rewrites, struct error *error);

/* The same for the frames of a profile, with the IL maps in the given files. Warns if a wanted detail is
 * missing. */
bool trace_name_profile(struct trace *trace, struct profile *profile, struct frame_details wanted,
                        const char *const *il_maps, size_t il_map_count, struct error *error);

#endif

/* Writes frames as dotnet-trace does: "module!Namespace.Type.Method(argument types)", "module!?" or "?!?". */
#ifndef JITSTACK_MODEL_FRAME_NAMES_H
#define JITSTACK_MODEL_FRAME_NAMES_H

#include "base/text.h"
#include "model/stack_table.h"

/* What PerfView shows for a method whose module is not in the trace. */
#define UNKNOWN_MANAGED_MODULE "ManagedModule"

struct frame_namer {
    struct text_converter converter;
    struct buffer scratch;
};

/* Call frame_namer_deinit also after a failure. */
bool frame_namer_init(struct frame_namer *namer, struct error *error);
void frame_namer_deinit(struct frame_namer *namer);

/* Appends the frame's text, and sets its has_module. */
void frame_namer_write(struct frame_namer *namer, const struct timeline *timeline, struct frame *frame,
                       struct buffer *out);

/* Sets its name, method, module and tier, and leaves the name in `text`. */
bool name_frame(struct frame_namer *namer, struct stack_table *stacks, struct frame *frame,
                struct buffer *text);

/* Names each distinct frame once. */
bool name_frames(struct stack_table *stacks, struct error *error);

/* Makes the names anew with "+IL_002e", " [tier 1]" and " [File.cs:42]", as far as each is wanted and known.
 */
bool rename_frames(struct stack_table *stacks, bool versions, bool il_offsets, bool lines);

#endif

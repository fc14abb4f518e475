/* `jitstack annotate`: a table for each method, with a pair of columns for each of its code versions. */
#ifndef JITSTACK_EXPORT_ANNOTATE_H
#define JITSTACK_EXPORT_ANNOTATE_H

#include "export/subject.h"
#include "model/annotation.h"

/* With `by_offset`, the rows are IL offsets even where there is source. */
void write_annotation(struct buffer *out, struct subject subject, const struct annotation *annotation,
                      bool by_offset, bool as_json);

/* Why the text is not shown, or is not certain; empty if it is. */
const char *source_state_text(enum source_state state);

#endif

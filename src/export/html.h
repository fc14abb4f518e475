/* One self-contained page: the viewer, with the profile inside it as JSON. viewer/data.js describes that
 * JSON. */
#ifndef JITSTACK_EXPORT_HTML_H
#define JITSTACK_EXPORT_HTML_H

#include "export/subject.h"
#include "os/output.h"

/* Needs a profile that keeps order. */
bool export_html(struct output *output, struct subject subject);

#endif

/* One self-contained page: the viewer, with its data inside it as JSON. viewer/written.js describes that
 * JSON.
 */
#ifndef JITSTACK_EXPORT_HTML_H
#define JITSTACK_EXPORT_HTML_H

#include "export/html_content.h"
#include "os/output.h"

bool export_page(struct output *output, const struct page_content *content, struct error *error);

/* A page of one profile, which must keep order. It has no findings and no lanes. */
bool export_html(struct output *output, struct subject subject);

#endif

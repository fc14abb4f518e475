/* Writes the HTML page, or shows it in the browser. A `path` of NULL asks for the browser. */
#ifndef JITSTACK_CLI_PAGE_H
#define JITSTACK_CLI_PAGE_H

#include "session.h"

/* Of an open session, by its command line. `base` is an open session too, or NULL. */
enum exit_status make_page(struct session *session, struct session *base, jst_scale scale, const char *path);

/* Of a whole recording. */
enum exit_status make_page_of_recording(const char *recording, bool force, const char *path);

#endif

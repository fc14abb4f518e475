/* What each process and thread did when, in a bounded number of segments. */
#ifndef JITSTACK_EXPORT_HTML_LANES_H
#define JITSTACK_EXPORT_HTML_LANES_H

#include "export/html_steps.h"
#include "export/html_waits.h"
#include "model/exit_order.h"

/* As members of the open object. */
void write_page_lanes(struct page_waits *waits, struct json *json, const struct time_steps *steps,
                      const struct exit_order *order);

#endif

/* Tells of selectors that chose nothing. */
#ifndef JITSTACK_API_SELECTORS_H
#define JITSTACK_API_SELECTORS_H

#include "api/api.h"
#include "schema/selector.h"

/* Call it after a whole pass. A mistyped selector among good ones would otherwise go unnoticed; if none
 * matched, the empty result says so. */
bool warn_of_idle_selectors(jst_trace *trace, const struct selector_list *list);

#endif

/* The modules that a trace's stacks use. */
#ifndef JITSTACK_TRACE_MODULES_H
#define JITSTACK_TRACE_MODULES_H

#include "model/module_list.h"
#include "trace/filters.h"

/* Fills a zeroed list, which the caller frees also after a failure. */
bool trace_list_modules(struct trace *trace, const struct filter_choice *filter, struct module_list *list,
                        struct error *error);

#endif

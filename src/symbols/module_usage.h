/* Counts frames by the file that their code is in, and finds the state of each file's symbols. */
#ifndef JITSTACK_SYMBOLS_MODULE_USAGE_H
#define JITSTACK_SYMBOLS_MODULE_USAGE_H

#include "model/module_list.h"
#include "model/profile.h"
#include "symbols/symbolizer.h"

/* Fills a zeroed list from two profiles of one selection: of all events, and of samples. */
bool list_used_modules(struct symbolizer *symbolizer, const struct profile *events,
                       const struct profile *samples, struct module_list *list);
/* The module's file; `*binary` becomes NULL if it is not at hand. */
bool find_listed_binary(struct symbolizer *symbolizer, const struct listed_module *module,
                        struct binary **binary);

#endif

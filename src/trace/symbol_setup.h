/* Says where a trace's DLLs and symbol files are sought. */
#ifndef JITSTACK_TRACE_SYMBOL_SETUP_H
#define JITSTACK_TRACE_SYMBOL_SETUP_H

#include "trace/trace.h"

struct symbol_options {
    bool uses_files;          /* otherwise only what the trace holds gives names */
    bool uses_usual_servers;  /* those of _NT_SYMBOL_PATH */
    const char *const *paths; /* folders, stores, servers, or lists of them */
    size_t path_count;
    const char *cache;        /* NULL for the user's */
    uint32_t timeout_seconds; /* 0 for the default */
};

/* `paths` are the trace's own, since files are also sought beside them. */
bool trace_prepare_symbols(struct trace *trace, const char *const *paths, size_t path_count,
                           const struct symbol_options *options, struct error *error);

#endif

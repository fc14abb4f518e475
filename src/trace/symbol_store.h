/* Makes symbol files for given images, and for those that a trace needs. */
#ifndef JITSTACK_TRACE_SYMBOL_STORE_H
#define JITSTACK_TRACE_SYMBOL_STORE_H

#include "symbols/store_writer.h"
#include "trace/filters.h"

/* What came of one image. */
struct store_entry {
    const char *path;
    const char *kind;
    struct written_symbols written;
    struct buffer command; /* for the user to run, if only another machine can make them */
    struct error failure;  /* has no message if all went well */
    double started;
    double seconds;
};

/* Zero it and set the first three members. */
struct store_maker {
    struct store store;
    void (*report)(void *context, struct store_entry *entry);
    void *context;

    size_t entries;
    size_t failures;
    struct error first_failure;
    uint64_t frames_outside; /* of the trace, in no known module */
    size_t needy_libraries;  /* its ELF files that lack symbols */
};

/* Whether it is a PE file or a folder. */
bool path_has_images(const char *path);

/* These two go on after an image that gets no symbols. */
bool store_add_images(struct store_maker *maker, const char *path);
bool store_add_needed(struct store_maker *maker, struct trace *trace, const struct filter_choice *filter,
                      struct error *error);
/* Fails if there was such an image. */
bool store_check_entries(const struct store_maker *maker, struct error *error);

#endif

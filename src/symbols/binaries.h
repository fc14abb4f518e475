/* Finds and opens the DLLs that a trace names, once each, however many processes have them. */
#ifndef JITSTACK_SYMBOLS_BINARIES_H
#define JITSTACK_SYMBOLS_BINARIES_H

#include "image/r2rmap.h"
#include "model/timeline.h"
#include "symbols/finder.h"

struct binary {
    struct binaries *owner;
    struct pe pe;
    struct r2r r2r;    /* if has_methods */
    struct r2rmap map; /* if `r2r.map` is set: it stands for a DLL that is not at hand */
    bool has_methods;
    struct error refusal;     /* why a ReadyToRun image has none */
    struct binary *composite; /* that has its code, if it is a component */
    bool has_sought_composite;
};

/* How a search ended. */
struct outcome {
    enum file_state state;
    const char *note; /* the file that matched or differed, or why it is unusable */
};

struct found_binary {
    struct binary *binary; /* NULL unless it matches */
    struct outcome outcome;
    const struct binary *refused; /* if none matches: one with the right identity that failed the check */
};

/* An identity tells little more than the IL. A build folder can hold that IL several times: alone, and
 * precompiled for each system. A check picks among them. */
struct code_check {
    /* False when it could not run, which ends the search with a failure. */
    bool (*run)(void *context, struct binary *binary, bool *passes);
    void *context;
};

/* Zero it and set the finder and the timeline. */
struct binaries {
    struct finder *finder;
    const struct timeline *timeline;
    VECTOR(struct binary *) all;
    struct intern wanted;
    VECTOR(struct found_binary) found; /* by the ids of `wanted` */
    struct arena notes;
    struct intern warnings;
};

void binaries_deinit(struct binaries *binaries);
/* A file is taken only if the trace has an identity for it, that matches, and the file passes the check. An
 * image's check is that the precompiled methods which events describe are where the file has them. A
 * module's can be NULL. */
bool binaries_find_image(struct binaries *binaries, const struct image *image, bool stays_local,
                         struct found_binary *found);
bool binaries_find_module(struct binaries *binaries, const struct managed_module *module,
                          const struct code_check *check, struct found_binary *found);
/* For a module without an identity, such as a trimmed assembly of the framework. The check alone decides. */
bool binaries_find_by_check(struct binaries *binaries, const struct managed_module *module,
                            const struct code_check *check, struct found_binary *found);
/* The same for a map that `jitstack symbols` made of the module's DLL. */
bool binaries_find_map(struct binaries *binaries, const struct managed_module *module,
                       const struct code_check *check, struct found_binary *found);
/* Says why a file that was refused is not used. */
bool binaries_warn_of_refused(struct binaries *binaries, const struct binary *refused);
/* Of files that were taken, but whose later pieces could not be read. */
bool binaries_warn_of_failed_reads(struct binaries *binaries);
/* Runs any search, and warns if it ends with a file that differs or cannot be used. */
bool binaries_search(struct binaries *binaries, struct search *search, struct outcome *outcome);
/* The second half of that, for a search that has been run. */
bool binaries_conclude(struct binaries *binaries, struct search *search, struct outcome *outcome);

/* Each is given once. Past a few, warnings about files are summed up in one. */
bool binaries_warn(struct binaries *binaries, const char *text);

/* The one that is open under that name, or NULL. */
struct binary *binaries_find_open(const struct binaries *binaries, const char *name);
/* NULL on failure. Give it to binaries_keep or to binary_destroy. */
struct binary *binary_open(struct binaries *binaries, const struct source *source, struct error *error);
struct binary *binary_open_map(const struct source *source, struct error *error);
/* Destroys it if it fails. */
bool binaries_keep(struct binaries *binaries, struct binary *binary);
void binary_destroy(struct binary *binary);
/* Of its DLL, without a folder. */
const char *binary_file_name(const struct binary *binary);
/* Whether, loaded at that base, it has a method where an event has this precompiled one. */
bool binary_has_body(const struct binary *binary, uint64_t base, const struct code_body *body);

struct debug_identity identity_of(const struct timeline *timeline, const struct pdb_id *id);

#endif

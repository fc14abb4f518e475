/* One search for a DLL or a symbol file, wherever it looks. */
#ifndef JITSTACK_SYMBOLS_SEARCH_H
#define JITSTACK_SYMBOLS_SEARCH_H

#include "os/source.h"

/* From worst to best. */
enum file_state {
    FILE_MISSING,
    FILE_DIFFERS, /* it is of another build */
    FILE_UNUSABLE,
    FILE_MATCHES,
};

struct search {
    const char *name;
    const char *key;             /* its folder in a symbol store; NULL if it has none */
    const char *path;            /* where the trace has it, or NULL */
    const char *beside;          /* a path next to a file that was found, or NULL */
    const char *checksum;        /* of a portable PDB, as "ALGORITHM:HEX"; NULL for other files */
    const char *debuginfod_path; /* of an ELF file on such a server; NULL for other files */
    bool takes_any_key;          /* every folder of its name in a store is tried */
    bool stays_local;
    /* Can keep a source that matches, and then sets it to NULL. For FILE_UNUSABLE it fills the error. */
    enum file_state (*judge)(void *context, struct source **source, struct error *error);
    /* Where files of any name are offered, spares opening those that the judge would pass over. Can be NULL.
     */
    bool (*takes_name)(void *context, const char *path);
    void *context;

    /* The best that was met, and where or why. */
    enum file_state state;
    bool is_expected; /* a file of that name in an installed runtime, which says little if it differs */
    struct error note;
};

/* Tells the user of something that costs names. False when out of memory. */
struct warner {
    bool (*warn)(void *context, const char *text);
    void *context;
};

bool warner_say(struct warner warner, const char *format, ...) PRINTF_LIKE(2);
/* Takes over the source, which the judge then sees. */
bool search_offer(struct search *search, struct source *source, bool is_expected);
/* Does nothing unless the path leads to a regular file. */
bool search_offer_path(struct search *search, const char *path, bool is_expected);
/* Of a file that could not be opened. */
bool search_note_failure(struct search *search, const struct error *error);
/* Appends where a file of that name would be, were it beside the other. */
void write_path_beside(const char *other_path, const char *name, struct buffer *out);
/* Whether the name can be part of a path that is written to, and of a URL. */
bool is_safe_file_name(const char *name);

static inline bool search_is_over(const struct search *search)
{
    return search->state == FILE_MATCHES;
}

static inline bool search_takes_name(const struct search *search, const char *path)
{
    return !search->takes_name || search->takes_name(search->context, path);
}

#endif

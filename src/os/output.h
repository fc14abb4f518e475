/* A file that appears whole or not at all: it is written under another name and renamed when committed. */
#ifndef JITSTACK_OS_OUTPUT_H
#define JITSTACK_OS_OUTPUT_H

#include "base/buffer.h"
#include "base/vector.h"
#include "os/source.h"

struct output {
    struct buffer pending; /* append here, and call output_drain now and then */
    uint64_t written;
    int descriptor;
    int failure;        /* errno of the first failed write */
    struct buffer path; /* as messages name it */
    struct buffer temporary_path;
    bool is_temporary_linked;
    bool is_stream;                      /* a pipe or device, which is written directly */
    VECTOR(struct file_identity) inputs; /* these three are the guard's */
    bool force;
    const struct file_identity *predecessor;
    const char *refusal; /* set once output_open or output_commit has found a file that must stay */
    /* If set, it takes the bytes in place of a file, and leaves the cause of a failure in errno. */
    bool (*divert)(void *context, uint64_t offset, struct bytes bytes);
    void *divert_context;
};

/* What an output may not replace. */
struct output_guard {
    const struct file_identity *inputs; /* never replaced */
    size_t input_count;
    bool force; /* any other trace may be replaced */
    /* If set, that one may, from output_identify. Once it was moved away, another trace can have its name. */
    const struct file_identity *predecessor;
    /* If set, it is called while a FIFO has no reader. It pauses, and returns whether to try again. */
    bool (*awaits_reader)(void *context);
    void *context;
};

/* "-" is standard output. Always call output_close. The guard is applied here, and again by the commit.
 * A file that is replaced passes on its mode. */
bool output_open(struct output *output, const char *path, struct output_guard guard, struct error *error);

/* Makes the file no more readable to others than the source is. Call it before writing. */
void output_limit_readers(struct output *output, const struct source *source);

/* Writes to a temporary source, whose size the caller sets afterwards. It needs no commit. */
bool output_open_temporary(struct output *output, const struct source *temporary, struct error *error);
/* Writes the pending bytes if there are many. False once a write has failed; output_commit says why. */
bool output_drain(struct output *output);

bool output_flush(struct output *output);
/* Overwrites the first bytes. Not for a stream. */
bool output_replace_start(struct output *output, struct bytes bytes);
bool output_copy(struct output *output, const struct source *source, struct error *error);
/* If a write has failed, puts its cause in the error. Returns false. */
bool output_explain(struct output *output, struct error *error);
bool output_commit(struct output *output, struct error *error);

/* For a file that goes on growing after it was committed. None does anything to a stream. */
void output_sync(struct output *output);
void output_sync_folder(struct output *output);
/* Of the file that is at the output's path now. Under Wine, a handle tells none once its file was renamed. */
struct file_identity output_identify(struct output *output);
/* Makes sure that the file can grow to that size. False, with errno, if the disk or a limit says no. */
bool output_reserve(struct output *output, uint64_t size);
/* Drops what follows that size, and any failure with it. */
void output_cut(struct output *output, uint64_t size);
/* The file, up to `size` at most. */
struct source *output_read_back(struct output *output, uint64_t size, struct error *error);

/* Removes what was not committed. */
void output_close(struct output *output);

#endif

#include "os/output.h"

#include "base/escape.h"
#include "base/text.h"
#include "os/folder.h"
#include "os/trace_signs.h"

#include <errno.h>
#include <string.h>

enum {
    DRAIN_SIZE = 128 * 1024,
    NAME_ATTEMPTS = 100,
    MAX_TEMPORARY_STEM = 100, /* far below any file system's limit for a name */
};

static const char IS_INPUT[] = "is an input";

/* How much of the path a temporary name starts with. */
static int stem_size(const char *path)
{
    size_t size = strlen(path);
    size_t limit = (size_t)(path_base_name(path) - path) + MAX_TEMPORARY_STEM;
    while (size > limit || (size > 0 && ((uint8_t)path[size] & 0xc0) == 0x80))
        size--;
    return (int)size;
}

/* Gives the nameless file a temporary name beside the output, or creates a file of that name. */
static bool link_temporary(struct output *output)
{
    const char *path = buffer_string(&output->path);
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        output->temporary_path.size = 0;
        buffer_format(&output->temporary_path, "%.*s.%d.partial", stem_size(path), path, attempt);
        if (output->temporary_path.failed) {
            errno = ENOMEM;
            break;
        }
        const char *name = buffer_string(&output->temporary_path);
        if (output->descriptor >= 0) {
            output->is_temporary_linked = file_give_name(output->descriptor, name);
        } else {
            output->descriptor = file_create_new(name);
            output->is_temporary_linked = output->descriptor >= 0;
        }
        if (output->is_temporary_linked || errno != EEXIST)
            break;
    }
    return output->is_temporary_linked;
}

static bool is_same_file(struct file_identity a, struct file_identity b)
{
    return a.device == b.device && a.inode == b.inode;
}

static bool is_input(const struct output *output, const struct file_status *status)
{
    struct file_identity identity = status->identity;
    for (size_t i = 0; status->kind == FILE_KIND_REGULAR && identity.inode != 0 && i < output->inputs.count;
         i++)
        if (is_same_file(output->inputs.items[i], identity))
            return true;
    return false;
}

/* Why the file that is at the output's path must stay, or NULL. */
static const char *find_refusal(struct output *output, const struct file_status *status)
{
    if (is_input(output, status))
        return IS_INPUT;
    if (output->force || output->is_stream || status->kind != FILE_KIND_REGULAR || status->size == 0 ||
        (output->predecessor && is_same_file(*output->predecessor, status->identity)))
        return NULL;
    struct error error = {0};
    struct source *file = source_open(buffer_string(&output->path), &error);
    const char *signs = file ? trace_signs_in(file) : "cannot be read and may be a trace";
    source_destroy(file);
    return signs;
}

static bool explain_refusal(const struct output *output, const char *name, struct error *error)
{
    return error_set(error, ERROR_IO, "%s %s%s", printable(name).text, output->refusal,
                     output->refusal == IS_INPUT ? " and is never overwritten; choose another output"
                                                 : "; choose another output, or use --force to replace it");
}

bool output_open(struct output *output, const char *path, struct output_guard guard, struct error *error)
{
    *output = (struct output){.descriptor = NO_FILE, .force = guard.force, .predecessor = guard.predecessor};
    for (size_t i = 0; i < guard.input_count; i++)
        if (!vector_push(&output->inputs, guard.inputs[i]))
            return false;
    bool is_standard = strcmp(path, "-") == 0;
    const char *name = is_standard ? "standard output" : path;
    struct file_status status;
    bool exists = path_get_status(path, &status);
    if (!exists && errno == ENAMETOOLONG)
        return error_from_errno(error, "write", name);

    output->is_stream = is_standard || (exists && status.kind != FILE_KIND_REGULAR);
    /* Renaming onto a symbolic link would replace the link instead of its target. */
    if (!exists || output->is_stream || !path_resolve(path, &output->path))
        buffer_text(&output->path, name);
    if (output->path.failed)
        return false;
    if (exists && (output->refusal = find_refusal(output, &status)))
        return explain_refusal(output, name, error);
    if (output->is_stream) {
        while ((output->descriptor = file_open_stream(path, !guard.awaits_reader)) < 0 && errno == EAGAIN &&
               guard.awaits_reader)
            if (!guard.awaits_reader(guard.context))
                return error_set(error, ERROR_IO,
                                 "stopped before the pipe %s had a reader; nothing was written",
                                 printable(name).text);
    } else if ((output->descriptor = file_create_nameless(buffer_string(&output->path))) < 0) {
        link_temporary(output);
    }
    if (output->descriptor < 0)
        return error_from_errno(error, "write", name);
    if (exists && !output->is_stream)
        file_set_access(output->descriptor, status.access);
    return true;
}

void output_limit_readers(struct output *output, const struct source *source)
{
    if (!output->is_stream)
        file_limit_access(output->descriptor, source->access);
}

bool output_open_temporary(struct output *output, const struct source *temporary, struct error *error)
{
    *output = (struct output){.descriptor = file_duplicate(temporary->descriptor)};
    buffer_format(&output->path, "to the temporary folder (TMPDIR) a copy of %s", temporary->name);
    return output->descriptor >= 0 || error_from_errno(error, "write", buffer_string(&output->path));
}

static bool write_pending(struct output *output)
{
    struct bytes bytes = buffer_bytes(&output->pending);
    if (output->divert)
        return bytes.size == 0 || output->divert(output->divert_context, output->written, bytes);
    return file_write(output->descriptor, output->is_stream ? NO_OFFSET : output->written, bytes);
}

bool output_flush(struct output *output)
{
    if (output->pending.failed && !output->failure)
        output->failure = ENOMEM;
    if (!output->failure && !write_pending(output))
        output->failure = errno;
    output->written += output->pending.size;
    output->pending.size = 0;
    return !output->failure;
}

bool output_drain(struct output *output)
{
    return output->pending.size < DRAIN_SIZE && !output->pending.failed ? !output->failure
                                                                        : output_flush(output);
}

bool output_replace_start(struct output *output, struct bytes bytes)
{
    if (output_flush(output) && !file_write(output->descriptor, 0, bytes))
        output->failure = errno;
    return !output->failure;
}

bool output_copy(struct output *output, const struct source *source, struct error *error)
{
    for (uint64_t offset = 0; offset < source->size; offset += DRAIN_SIZE) {
        size_t size = (size_t)min_u64(DRAIN_SIZE, source->size - offset);
        uint8_t *room = buffer_extend(&output->pending, size);
        if (!room || !source_read(source, offset, room, size, error) || !output_drain(output))
            return false;
    }
    return true;
}

bool output_explain(struct output *output, struct error *error)
{
    if (output->failure && output->refusal)
        return explain_refusal(output, buffer_string(&output->path), error);
    errno = output->failure;
    if (output->failure)
        error_from_errno(error, "write", buffer_string(&output->path));
    if (output->failure == EPIPE)
        error->kind = ERROR_PIPE_CLOSED;
    return false;
}

/* What is at the path may have come or changed since output_open. */
static bool take_name(struct output *output)
{
    const char *from = buffer_string(&output->temporary_path);
    const char *to = buffer_string(&output->path);
    if (path_rename_to_new(from, to))
        return true;
    if (errno != EEXIST)
        return false;
    struct file_status status;
    if (path_get_status(to, &status)) {
        output->refusal = find_refusal(output, &status);
        file_limit_access(output->descriptor, status.access);
    }
    errno = EEXIST;
    return !output->refusal && path_rename(from, to);
}

static bool move_into_place(struct output *output)
{
    if (!file_sync(output->descriptor) || (!output->is_temporary_linked && !link_temporary(output)) ||
        !take_name(output))
        return false;
    output->is_temporary_linked = false;
    return true;
}

bool output_commit(struct output *output, struct error *error)
{
    if (output_flush(output) && (output->is_stream || move_into_place(output)))
        return true;
    output->failure = output->failure ? output->failure : errno;
    return output_explain(output, error);
}

struct file_identity output_identify(struct output *output)
{
    struct file_status status;
    return path_get_status(buffer_string(&output->path), &status) ? status.identity
                                                                  : (struct file_identity){0};
}

void output_sync(struct output *output)
{
    if (!output->is_stream && !file_sync(output->descriptor) && !output->failure)
        output->failure = errno;
}

void output_sync_folder(struct output *output)
{
    if (!output->is_stream)
        path_sync_folder(buffer_string(&output->path));
}

bool output_reserve(struct output *output, uint64_t size)
{
    return output->is_stream || file_reserve(output->descriptor, output->written, size);
}

void output_cut(struct output *output, uint64_t size)
{
    output->failure = file_truncate(output->descriptor, size) ? 0 : errno;
    output->written = size;
    output->pending.size = 0;
}

struct source *output_read_back(struct output *output, uint64_t size, struct error *error)
{
    struct file_status status;
    int descriptor =
        file_get_status(output->descriptor, &status) ? file_duplicate(output->descriptor) : NO_FILE;
    if (descriptor < 0) {
        error_from_errno(error, "read", buffer_string(&output->path));
        return NULL;
    }
    struct source *source = source_create(descriptor, buffer_string(&output->path));
    if (source)
        source->size = min_u64(size, status.size);
    return source;
}

void output_close(struct output *output)
{
    file_close(output->descriptor);
    if (output->is_temporary_linked)
        path_remove(buffer_string(&output->temporary_path));
    vector_free(&output->inputs);
    buffer_deinit(&output->pending);
    buffer_deinit(&output->path);
    buffer_deinit(&output->temporary_path);
    output->descriptor = NO_FILE;
}

#include "api/api.h"

enum {
    MAX_OPTIONS_SIZE = 4096
};

struct jst_error {
    struct error error;
};

static const jst_error out_of_memory = {{.kind = ERROR_OUT_OF_MEMORY, .message = "out of memory"}};

const char *jst_version(void)
{
    return JITSTACK_VERSION;
}

jst_error *api_result(bool ok, const struct error *error)
{
    if (ok)
        return NULL;
    jst_error *result = error->kind == ERROR_OUT_OF_MEMORY ? NULL : malloc(sizeof *result);
    if (!result)
        return (jst_error *)&out_of_memory;
    result->error = *error;
    return result;
}

jst_error *api_missing(const char *function, const char *argument)
{
    struct error error = {0};
    return api_result(error_set(&error, ERROR_BAD_ARGUMENT, "%s: `%s` is NULL", function, argument), &error);
}

jst_error_code jst_error_get_code(const jst_error *error)
{
    static const jst_error_code codes[] = {
        [ERROR_OUT_OF_MEMORY] = JST_ERROR_OUT_OF_MEMORY,
        [ERROR_IO] = JST_ERROR_IO,
        [ERROR_NOT_A_TRACE] = JST_ERROR_NOT_A_TRACE,
        [ERROR_UNSUPPORTED] = JST_ERROR_UNSUPPORTED,
        [ERROR_UNRELATED_FILES] = JST_ERROR_UNRELATED_FILES,
        [ERROR_NOTHING_SELECTED] = JST_ERROR_NOTHING_SELECTED,
        [ERROR_BAD_ARGUMENT] = JST_ERROR_BAD_ARGUMENT,
        [ERROR_TARGET] = JST_ERROR_TARGET,
        [ERROR_CANCELLED] = JST_ERROR_CANCELLED,
        [ERROR_PIPE_CLOSED] = JST_ERROR_PIPE_CLOSED,
    };
    return error ? codes[error->error.kind] : JST_ERROR_NONE;
}

const char *jst_error_get_message(const jst_error *error)
{
    return error ? error->error.message : "";
}

const char *jst_error_get_file(const jst_error *error)
{
    return error && error->error.file[0] ? error->error.file : NULL;
}

int64_t jst_error_get_offset(const jst_error *error)
{
    return error ? (int64_t)error->error.offset_plus_one - 1 : -1;
}

void jst_error_destroy(jst_error *error)
{
    if (error != &out_of_memory)
        free(error);
}

void jst_text_destroy(char *text)
{
    free(text);
}

bool api_read_options(void *known, size_t known_size, const void *given, struct error *error)
{
    size_t size = sizeof size;
    memset(known, 0, known_size);
    if (!given)
        return true;
    memcpy(&size, given, sizeof size);
    if (size == 0 || size % sizeof size != 0 || size > MAX_OPTIONS_SIZE)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "the size field of an options struct is not set to its size");
    for (size_t i = known_size; i < size; i++)
        if (((const uint8_t *)given)[i] != 0)
            return error_set(error, ERROR_UNSUPPORTED,
                             "an option is set that jitstack " JITSTACK_VERSION " does not know");
    memcpy(known, given, (size_t)min_u64(size, known_size));
    return true;
}

bool api_read_filter(const jst_filter *given, struct filter_choice *choice, struct error *error)
{
    jst_filter known;
    bool ok = api_read_options(&known, sizeof known, given, error);
    *choice = (struct filter_choice){known.processes,    known.process_count, known.threads,
                                     known.thread_count, known.from_seconds,  known.to_seconds,
                                     known.last_seconds, known.thread_names,  known.thread_name_count};
    return ok;
}

jst_error *api_finish_output(struct output *output, bool ok, struct error *error)
{
    ok = ok && output_commit(output, error);
    output_close(output);
    return api_result(ok, error);
}

bool api_hand_over_text(struct buffer *text, char **receiver)
{
    buffer_string(text);
    bool ok = !text->failed;
    if (!ok || !receiver)
        buffer_deinit(text);
    if (receiver)
        *receiver = ok ? (char *)text->data : NULL;
    return ok;
}

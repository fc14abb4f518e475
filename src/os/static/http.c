/* Downloads with the system's curl program. Debian's libcurl cannot be linked statically, and the system's
 * own curl knows its certificates and its ways of finding hosts. */
#include "os/http.h"

#include "base/escape.h"
#include "os/http_answer.h"
#include "os/posix/posix.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    EXIT_HTTP_STATUS = 22,
    EXIT_TIMEOUT = 28,
    PROGRESS_MILLISECONDS = 200,
};

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl's client changes it */
void http_client_deinit(struct http_client *client)
{
    (void)client;
}

/* A line of curl's configuration. Quoted like this, no value can end its line and add an option. */
static void write_option(struct buffer *out, const char *name, const char *value)
{
    buffer_format(out, "%s \"", name);
    for (; *value; value++) {
        if (strchr("\"\\\n\r", *value))
            buffer_text(out, "\\");
        buffer_append(out, *value == '\n' ? "n" : *value == '\r' ? "r" : value, 1);
    }
    buffer_text(out, "\"\n");
}

/* The options go in a nameless file, since a URL can hold a password and everyone can see arguments. */
static struct source *create_options(const struct http_client *client, const char *url, const char *header,
                                     struct error *error)
{
    struct buffer text = {0};
    buffer_text(&text, "silent\nshow-error\nfail\ngloboff\ncompressed\nlocation\nmax-redirs 10\n");
    write_option(&text, "proto", "=http,https");
    write_option(&text, "user-agent", "jitstack/" JITSTACK_VERSION);
    if (client->timeout_seconds > 0)
        buffer_format(&text, "connect-timeout %u\nspeed-time %u\nspeed-limit 1\n", client->timeout_seconds,
                      client->timeout_seconds);
    if (header)
        write_option(&text, "header", header);
    write_option(&text, "url", url);
    struct source *options = text.failed ? NULL : source_create_temporary("curl's options", error);
    if (options && !source_append(options, text.data, text.size, error)) {
        source_destroy(options);
        options = NULL;
    }
    buffer_deinit(&text);
    return options;
}

/* The streams become its standard input, output and error. */
static bool start_curl(const int streams[3], pid_t *pid, struct error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    char *const words[] = {"curl", "-q", "--config", "-", NULL}; /* -q: without the user's .curlrc */
    int failure = posix_spawnp(pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return !failure || error_set(error, ERROR_UNSUPPORTED,
                                 "this static build of jitstack needs the curl program to download, and "
                                 "cannot run it: %s",
                                 strerror(failure));
}

static bool receive(const struct http_client *client, int body, struct source *content, struct error *error)
{
    uint8_t chunk[64 * 1024];
    while (!client->progress || client->progress(client->context, content->size, 0)) {
        if (poll(&(struct pollfd){.fd = body, .events = POLLIN}, 1, PROGRESS_MILLISECONDS) <= 0)
            continue;
        ssize_t size = read(body, chunk, sizeof chunk);
        if (size <= 0)
            return size == 0 || error_from_errno(error, "read from", "curl");
        if (!http_answer_append(content, chunk, (size_t)size, error))
            return false;
    }
    return error_set(error, ERROR_CANCELLED, "the download was cancelled");
}

/* Its message is like "curl: (22) The requested URL returned error: 404". */
static enum http_result explain(int status, int messages, struct error *error)
{
    char text[512] = "";
    if (!WIFEXITED(status) || pread(messages, text, sizeof text - 1, 0) <= 0) {
        error_set(error, ERROR_IO, "curl ended early");
        return HTTP_FAILED;
    }
    text[strcspn(text, "\n")] = 0;
    const char *answer = strstr(text, "error: ");
    if (WEXITSTATUS(status) == EXIT_HTTP_STATUS && answer)
        return http_answer_failure(strtol(answer + strlen("error: "), NULL, 10), error);
    error_set(error, ERROR_IO, "%s",
              WEXITSTATUS(status) == EXIT_TIMEOUT ? "Timeout was reached" : printable(text).text);
    return HTTP_FAILED;
}

static enum http_result run_curl(const struct http_client *client, int options, int messages,
                                 struct source *content, struct error *error)
{
    int body[2];
    if (pipe2(body, O_CLOEXEC) != 0) {
        error_from_errno(error, "make a pipe for", "curl");
        return HTTP_FAILED;
    }
    pid_t pid;
    bool has_started = start_curl((int[]){options, body[1], messages}, &pid, error);
    close(body[1]);
    bool is_received = has_started && receive(client, body[0], content, error);
    if (has_started && !is_received)
        kill(pid, SIGKILL);
    close(body[0]);
    int status = -1;
    while (has_started && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return !is_received ? HTTP_FAILED : status == 0 ? HTTP_FETCHED : explain(status, messages, error);
}

enum http_result http_get(struct http_client *client, const char *url, const char *header,
                          struct source *content, struct error *error)
{
    struct source *options = create_options(client, url, header, error);
    struct source *messages = options ? source_create_temporary("curl's messages", error) : NULL;
    enum http_result result =
        messages ? run_curl(client, options->descriptor, messages->descriptor, content, error) : HTTP_FAILED;
    source_destroy(messages);
    source_destroy(options);
    return result;
}

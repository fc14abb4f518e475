#include "symbols/servers.h"

#include "base/cursor.h"
#include "base/escape.h"
#include "base/hash.h"
#include "base/text.h"
#include "os/folder.h"
#include "os/output.h"
#include "os/unpack.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
    MISS_SECONDS = 24 * 60 * 60
};

/* One file on one server. */
struct request {
    struct servers *servers;
    struct server *server;
    struct search *search;
    struct buffer folder; /* in the cache; empty without one */
    struct buffer text;
    struct source *content;
    struct error error;
    bool is_cancelled;
};

void servers_deinit(struct servers *servers)
{
    vector_free(&servers->list);
    http_client_deinit(&servers->client);
}

static const char *cached_path(struct request *request)
{
    request->text.size = 0;
    buffer_format(&request->text, "%s/%s", buffer_string(&request->folder), request->search->name);
    return buffer_string(&request->text);
}

static const char *miss_path(struct request *request)
{
    const char *url = request->server->url;
    request->text.size = 0;
    buffer_format(&request->text, "%s/%016" PRIx64 ".miss", buffer_string(&request->folder),
                  (uint64_t)XXH3_64bits(url, strlen(url)));
    return buffer_string(&request->text);
}

static bool missed_lately(struct request *request)
{
    struct error ignored = {0};
    struct source *note = path_is_file(miss_path(request)) ? source_open(miss_path(request), &ignored) : NULL;
    uint8_t then[8];
    bool is_recent = note && note->size == sizeof then && source_read(note, 0, then, sizeof then, &ignored) &&
                     (uint64_t)time(NULL) - load_u64(then) < MISS_SECONDS;
    source_destroy(note);
    return is_recent;
}

/* Without content, it notes a miss. A cache that cannot be written costs only time. */
static bool write_to_cache(struct request *request, const struct source *content)
{
    if (request->folder.size == 0)
        return true;
    struct error error = {0};
    struct output output = {.descriptor = -1};
    const char *path = content ? cached_path(request) : miss_path(request);
    bool ok = !request->text.failed && folder_create(buffer_string(&request->folder), &error) &&
              output_open(&output, path, (struct output_guard){0}, &error);
    if (ok && !content)
        buffer_integer(&output.pending, (uint64_t)time(NULL), 8);
    ok = ok && (!content || output_copy(&output, content, &error)) && output_commit(&output, &error);
    output_close(&output);
    return ok || (error.kind != ERROR_OUT_OF_MEMORY &&
                  warner_say(request->servers->warner, "the symbol cache is not used: %s", error.message));
}

static bool report_progress(void *context, uint64_t received, uint64_t total)
{
    const struct servers *servers = context;
    return servers->progress(servers->context, servers->current_name, received, total);
}

static void write_url_part(struct buffer *url, const char *part, size_t size)
{
    buffer_text(url, "/");
    for (const unsigned char *at = (const unsigned char *)part; size-- > 0; at++)
        if ((*at < 0x80 && isalnum(*at)) || strchr(".-_", *at))
            buffer_append(url, at, 1);
        else
            buffer_format(url, "%%%02X", *at);
}

enum form {
    FORM_PLAIN,
    FORM_COMPRESSED, /* with "_" for the last letter of its name */
    FORM_DEBUGINFOD,
};

static enum http_result fetch(struct request *request, enum form form)
{
    const struct search *search = request->search;
    bool is_compressed = form == FORM_COMPRESSED;
    struct buffer *url = &request->text;
    url->size = 0;
    buffer_text(url, request->server->url);
    url->size -= url->size > 0 && url->data[url->size - 1] == '/';
    if (form == FORM_DEBUGINFOD) {
        buffer_text(url, search->debuginfod_path);
    } else {
        write_url_part(url, search->name, strlen(search->name));
        write_url_part(url, search->key, strlen(search->key));
        write_url_part(url, search->name, strlen(search->name) - is_compressed);
        buffer_text(url, is_compressed ? "_" : "");
    }
    char header[256];
    snprintf(header, sizeof header, "SymbolChecksum: %s", search->checksum ? search->checksum : "");
    source_destroy(request->content);
    /* Not named by its URL, which can hold a password. */
    request->content = url->failed ? NULL : source_create_temporary(search->name, &request->error);
    enum http_result result =
        request->content ? http_get(&request->servers->client, buffer_string(url),
                                    search->checksum ? header : NULL, request->content, &request->error)
                         : HTTP_FAILED;
    request->is_cancelled = !request->servers->progress(request->servers->context, NULL, 0, 0);
    return result;
}

static bool is_first_entry(void *context, const char *name, struct bytes first_bytes)
{
    (void)name;
    (void)first_bytes;
    return *(struct source **)context == NULL;
}

static bool keep_entry(void *context, const char *name, struct source *content)
{
    (void)name;
    *(struct source **)context = content;
    return true;
}

static bool decompress(struct request *request)
{
    struct source *entry = NULL;
    struct unpack_job job = {.is_wanted = is_first_entry,
                             .take = keep_entry,
                             .context = &entry,
                             .error = &request->error,
                             .accepts_damage = true};
    bool ok = unpack_archive(&job, request->content);
    if (entry) {
        source_destroy(request->content);
        request->content = entry;
    }
    return ok;
}

/* Without the password that a URL can hold. */
static struct printable printable_host(const struct server *server)
{
    const char *host = strstr(server->url, "://");
    host = host ? host + strlen("://") : server->url;
    const char *password_end = memchr(host, '@', strcspn(host, "/"));
    return printable(password_end ? password_end + 1 : host);
}

static bool give_up(struct request *request)
{
    if (request->is_cancelled)
        return false;
    request->server->has_failed = true;
    return request->error.kind != ERROR_OUT_OF_MEMORY &&
           warner_say(request->servers->warner,
                      "the symbol server %s failed on %s, and is not asked again: %s",
                      printable_host(request->server).text, printable(request->search->name).text,
                      request->error.message);
}

/* Some servers answer so for every file that they lack, so only the first is reported. */
static bool report_refusal(struct request *request)
{
    bool is_first = !request->server->has_refused;
    request->server->has_refused = true;
    return !request->is_cancelled && request->error.kind != ERROR_OUT_OF_MEMORY &&
           (!is_first ||
            warner_say(request->servers->warner,
                       "the symbol server %s did not give %s: %s; it is still asked for other files",
                       printable_host(request->server).text, printable(request->search->name).text,
                       request->error.message));
}

/* A server that refuses the files that it lacks may still have the other form. */
static enum http_result fetch_either_form(struct request *request)
{
    if (request->server->is_debuginfod)
        return fetch(request, FORM_DEBUGINFOD);
    enum http_result plain = fetch(request, FORM_PLAIN);
    if (plain == HTTP_FETCHED || plain == HTTP_FAILED)
        return plain;
    if (request->is_cancelled)
        return HTTP_FAILED;
    enum form form = request->search->debuginfod_path ? FORM_DEBUGINFOD : FORM_COMPRESSED;
    enum http_result other = fetch(request, form);
    if (other == HTTP_FETCHED && form == FORM_COMPRESSED)
        return decompress(request) ? HTTP_FETCHED : HTTP_REFUSED;
    return other == HTTP_NOT_FOUND ? plain : other;
}

/* Stands between the search and its judge, who may keep the source. */
static enum file_state judge_and_cache(void *context, struct source **source, struct error *error)
{
    struct request *request = context;
    const struct source *content = *source;
    enum file_state state = request->search->judge(request->search->context, source, error);
    return state == FILE_MATCHES && !write_to_cache(request, content) ? FILE_UNUSABLE : state;
}

static bool ask(struct request *request)
{
    struct search *search = request->search;
    if (request->folder.size > 0 && !search_offer_path(search, cached_path(request), false))
        return false;
    if (search_is_over(search) || request->server->has_failed ||
        (request->folder.size > 0 && missed_lately(request)))
        return true;
    enum http_result result = fetch_either_form(request);
    if (result == HTTP_REFUSED)
        return report_refusal(request);
    if (result != HTTP_FETCHED)
        return result == HTTP_NOT_FOUND ? write_to_cache(request, NULL) : give_up(request);

    struct search relay = *search;
    relay.judge = judge_and_cache;
    relay.context = request;
    bool ok = search_offer(&relay, request->content, false);
    request->content = NULL;
    search->state = relay.state;
    search->is_expected = relay.is_expected;
    search->note = relay.note;
    return ok;
}

bool servers_search(struct servers *servers, struct search *search)
{
    if (!search->key || !is_safe_file_name(search->name))
        return true;
    servers->current_name = search->name;
    servers->client.progress = report_progress;
    servers->client.context = servers;
    bool ok = true;
    for (size_t i = 0; ok && i < servers->list.count && !search_is_over(search); i++) {
        struct request request = {.servers = servers, .server = &servers->list.items[i], .search = search};
        if (request.server->is_debuginfod && !search->debuginfod_path)
            continue;
        const char *cache = request.server->cache ? request.server->cache : servers->cache;
        if (cache)
            buffer_format(&request.folder, "%s/%s/%s", cache, search->name, search->key);
        ok = !request.folder.failed && ask(&request) && !request.text.failed;
        source_destroy(request.content);
        buffer_deinit(&request.folder);
        buffer_deinit(&request.text);
    }
    return ok;
}

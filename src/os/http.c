#include "os/http.h"

#include "os/http_answer.h"

#include <curl/curl.h>

struct transfer {
    struct http_client *client;
    struct source *content;
    struct error *error;
    bool has_explained;
};

void http_client_deinit(struct http_client *client)
{
    if (client->session)
        curl_easy_cleanup(client->session);
}

static size_t receive(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    bool ok = http_answer_append(transfer->content, data, size * count, transfer->error);
    transfer->has_explained = !ok;
    return ok ? size * count : 0;
}

static int report(void *context, curl_off_t total, curl_off_t received, curl_off_t to_send, curl_off_t sent)
{
    (void)to_send;
    (void)sent;
    const struct http_client *client = ((struct transfer *)context)->client;
    return client->progress && !client->progress(client->context, (uint64_t)received, (uint64_t)total);
}

static CURL *create_session(const struct http_client *client)
{
    CURL *session = curl_easy_init();
    if (!session)
        return NULL;
    curl_easy_setopt(session, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(session, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(session, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(session, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(session, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(session, CURLOPT_USERAGENT, "jitstack/" JITSTACK_VERSION);
    curl_easy_setopt(session, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(session, CURLOPT_CONNECTTIMEOUT, (long)client->timeout_seconds);
    curl_easy_setopt(session, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(session, CURLOPT_LOW_SPEED_TIME, (long)client->timeout_seconds);
    curl_easy_setopt(session, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(session, CURLOPT_XFERINFOFUNCTION, report);
    curl_easy_setopt(session, CURLOPT_NOPROGRESS, 0L);
    return session;
}

enum http_result http_get(struct http_client *client, const char *url, const char *header,
                          struct source *content, struct error *error)
{
    struct transfer transfer = {client, content, error, false};
    if (!client->session && !(client->session = create_session(client)))
        return HTTP_FAILED;
    struct curl_slist *headers = header ? curl_slist_append(NULL, header) : NULL;
    if (header && !headers)
        return HTTP_FAILED;
    curl_easy_setopt(client->session, CURLOPT_URL, url);
    curl_easy_setopt(client->session, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->session, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(client->session, CURLOPT_XFERINFODATA, &transfer);
    CURLcode code = curl_easy_perform(client->session);
    curl_slist_free_all(headers);
    long status = 0;
    curl_easy_getinfo(client->session, CURLINFO_RESPONSE_CODE, &status);
    if (code == CURLE_OK)
        return HTTP_FETCHED;
    if (code == CURLE_HTTP_RETURNED_ERROR)
        return http_answer_failure(status, error);
    if (code != CURLE_OUT_OF_MEMORY && !transfer.has_explained)
        error_set(error, ERROR_IO, "%s", curl_easy_strerror(code));
    return HTTP_FAILED;
}

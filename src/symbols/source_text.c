#include "symbols/source_text.h"

#include "base/escape.h"
#include "base/text.h"
#include "image/file.h"
#include "os/places.h"

enum {
    MAX_SOURCE_SIZE = 256 * 1024 * 1024
};

struct wanted_source {
    const struct checksum *checksum;
    struct buffer *text;
    uint64_t newest; /* where the format has no checksums: the latest change that a file may have; else 0 */
};

static enum file_state judge_source(void *context, struct source **source, struct error *error)
{
    const struct wanted_source *wanted = context;
    if ((*source)->size > MAX_SOURCE_SIZE)
        return FILE_DIFFERS;
    if (!file_read(*source, 0, (*source)->size, wanted->text, error))
        return FILE_UNUSABLE;
    if (wanted->newest)
        return (*source)->modified <= wanted->newest ? FILE_MATCHES : FILE_DIFFERS;
    return checksum_matches(wanted->checksum, buffer_bytes(wanted->text)) ? FILE_MATCHES : FILE_DIFFERS;
}

static bool is_slash(char letter)
{
    return letter == '/' || letter == '\\';
}

/* Leaves `out` empty unless the path starts with the rule's FROM, and stays inside its TO. */
static void relocate(const char *path, const char *rule, struct buffer *out)
{
    const char *to = strchr(rule, '=');
    size_t size = (size_t)(to - rule);
    out->size = 0;
    for (size_t i = 0; i < size; i++)
        if (path[i] != rule[i] && !(is_slash(path[i]) && is_slash(rule[i])))
            return;
    const char *rest = path + size;
    if ((size > 0 && *rest && !is_slash(*rest) && !is_slash(rest[-1])) || strstr(rest, "../") ||
        strstr(rest, "..\\"))
        return;
    buffer_format(out, "%s%s", to[1] ? to + 1 : ".", *rest && !is_slash(*rest) ? "/" : "");
    for (; *rest; rest++)
        buffer_append(out, is_slash(*rest) ? "/" : rest, 1);
}

static bool download(struct source_finder *finder, const char *url, struct search *search)
{
    struct error error = {0};
    struct source *content = source_create_temporary("the source", &error);
    enum http_result result = content ? http_get(&finder->client, url, NULL, content, &error) : HTTP_FAILED;
    if (result == HTTP_FETCHED)
        return search_offer(search, content, false);
    source_destroy(content);
    return (result == HTTP_NOT_FOUND || error.kind != ERROR_OUT_OF_MEMORY) &&
           warner_say(finder->warner, "cannot download %s: %s", printable(url).text,
                      result == HTTP_NOT_FOUND ? "it is not there" : error.message);
}

/* Without a checksum, a debug file could have any file shown. */
static bool is_source_code(const char *path)
{
    static const char *const endings[] = {".cs", ".fs", ".vb", ".cshtml", ".razor"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(path, endings[i]))
            return true;
    return false;
}

bool find_source_text(struct source_finder *finder, struct line_table *table, uint32_t document,
                      enum source_state *state, struct buffer *text, struct buffer *url)
{
    const struct source_document *known = line_table_document(table, document);
    url->size = line_table_source_url(table, document, url) ? url->size : 0;
    *state = SOURCE_SHOWN;
    if (line_table_embedded_source(table, document, text))
        return true;
    /* A checkout that the user points to is newer than the build, whatever its content. */
    uint64_t built = is_source_code(known->path) ? line_table_unchecked_since(table) : 0;
    struct wanted_source wanted = {&known->checksum, text, built ? UINT64_MAX : 0};
    struct search search = {.judge = judge_source, .context = &wanted};
    struct buffer path = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < finder->relocation_count; i++) {
        relocate(known->path, finder->relocations[i], &path);
        ok = !path.failed && search_offer_path(&search, buffer_string(&path), false);
    }
    buffer_deinit(&path);
    wanted.newest = built;
    ok = ok && (!path_is_local(known->path) || search_offer_path(&search, known->path, false)) &&
         (search_is_over(&search) || !finder->downloads || url->size == 0 ||
          download(finder, buffer_string(url), &search));
    *state = search_is_over(&search) ? (built ? SOURCE_SHOWN_UNCHECKED : SOURCE_SHOWN)
             : known->checksum.kind == CHECKSUM_NONE && !built ? SOURCE_UNCHECKABLE
             : search.state == FILE_DIFFERS                    ? (built ? SOURCE_NEWER : SOURCE_DIFFERS)
                                                               : SOURCE_MISSING;
    return ok;
}

#include "os/unpack.h"

#include "base/escape.h"
#include "base/text.h"
#include "os/compound_file.h"
#include "os/deflate64.h"
#include "os/diagsession.h"
#include "os/gunzip.h"
#include "os/split_archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_NESTING = 3,
    CHUNK_SIZE = 64 * 1024,
    /* Deflate reaches about 1,030 on the zeros that a power loss leaves. */
    MAX_EXPANSION = 2000,
    ALWAYS_ALLOWED_SIZE = 256 * 1024 * 1024,
};

struct unpacker {
    struct unpack_job *job;
    const struct source *source;
    uint64_t position;
    struct archive *archive; /* only one of these three is set */
    struct gunzip *gunzip;
    struct diagsession *session;
    struct deflate64 *deflate64; /* reads the current entry in libarchive's place */
    unsigned depth;
    struct printable damage; /* the first thing that went wrong, if any did */
    struct printable last_damage;
    bool has_entry_failed; /* the current one */
    uint8_t packed[CHUNK_SIZE];
    uint8_t unpacked[CHUNK_SIZE];
};

void source_list_deinit(struct source_list *list)
{
    for (size_t i = 0; i < list->sources.count; i++)
        source_destroy(list->sources.items[i]);
    vector_free(&list->sources);
}

bool unpack_peek(const struct source *source, uint8_t storage[UNPACK_PEEK_SIZE], struct bytes *first_bytes,
                 struct error *error)
{
    *first_bytes = (struct bytes){storage, (size_t)min_u64(source->size, UNPACK_PEEK_SIZE)};
    return source_read(source, 0, storage, first_bytes->size, error);
}

bool unpack_recognizes(struct bytes first_bytes)
{
    static const struct {
        size_t offset;
        const char *magic;
    } kinds[] = {
        {0, "PK\x03\x04"},       {0, "PK\x05\x06"},       {0, "7z\xbc\xaf\x27\x1c"},
        {0, "\x1f\x8b"},         {0, "\xfd\x37zXZ"},      {257, "ustar"},
        {0, "\x28\xb5\x2f\xfd"}, {0, "\x50\x2a\x4d\x18"}, /* zstd, and as pzstd starts it */
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t size = strlen(kinds[i].magic);
        if (first_bytes.size >= kinds[i].offset + size &&
            memcmp(first_bytes.data + kinds[i].offset, kinds[i].magic, size) == 0)
            return true;
    }
    return compound_file_recognizes(first_bytes);
}

static la_ssize_t read_packed(struct archive *archive, void *context, const void **data)
{
    struct unpacker *unpacker = context;
    size_t size = (size_t)min_u64(CHUNK_SIZE, unpacker->source->size - unpacker->position);
    struct error error;
    if (!source_read(unpacker->source, unpacker->position, unpacker->packed, size, &error)) {
        archive_set_error(archive, EIO, "%s", error.message);
        return -1;
    }
    unpacker->position += size;
    *data = unpacker->packed;
    return (la_ssize_t)size;
}

static la_int64_t seek_packed(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    struct unpacker *unpacker = context;
    uint64_t base = whence == SEEK_END ? unpacker->source->size : whence == SEEK_CUR ? unpacker->position : 0;
    uint64_t target = base + (uint64_t)offset;
    if (target > unpacker->source->size)
        return ARCHIVE_FATAL;
    unpacker->position = target;
    return (la_int64_t)target;
}

static void note_damage(struct unpacker *unpacker)
{
    const char *reason = unpacker->gunzip      ? gunzip_failure(unpacker->gunzip)
                         : unpacker->session   ? diagsession_failure(unpacker->session)
                         : unpacker->deflate64 ? deflate64_failure(unpacker->deflate64)
                                               : archive_error_string(unpacker->archive);
    unpacker->last_damage = printable(reason && *reason ? reason : "it is damaged or cut off");
    if (!unpacker->damage.text[0])
        unpacker->damage = unpacker->last_damage;
}

static bool report_miss(struct unpacker *unpacker, struct unpack_miss miss)
{
    miss.archive = unpacker->source;
    return !unpacker->job->miss || unpacker->job->miss(unpacker->job->context, miss);
}

/* Accounts for bytes that are unpacked, whether they are kept or passed over. */
static bool count_unpacked(struct unpacker *unpacker, uint64_t size)
{
    struct unpack_job *job = unpacker->job;
    job->unpacked_size = add_saturating(job->unpacked_size, size);
    if (job->unpacked_size > ALWAYS_ALLOWED_SIZE &&
        job->unpacked_size / MAX_EXPANSION > job->outermost->size) {
        error_set(
            job->error, ERROR_UNSUPPORTED,
            "%s unpacks to more than 256 MiB and 2,000 times its size, which is the limit; if you trust "
            "it, unpack it yourself",
            printable(job->outermost->name).text);
        return error_locate(job->error, job->outermost->name, UINT64_MAX);
    }
    uint64_t done = unpacker->gunzip      ? gunzip_position(unpacker->gunzip)
                    : unpacker->session   ? diagsession_position(unpacker->session)
                    : unpacker->deflate64 ? deflate64_position(unpacker->deflate64)
                                          : unpacker->position;
    return !job->progress || job->progress(job->context, unpacker->source, done) ||
           error_set(job->error, ERROR_CANCELLED, "cancelled");
}

static size_t read_with_libarchive(struct unpacker *unpacker, size_t wanted)
{
    size_t size = 0;
    while (size < wanted && !unpacker->has_entry_failed) {
        /* Small reads, because libarchive drops what a failing read had already unpacked. */
        la_ssize_t got = archive_read_data(unpacker->archive, unpacker->unpacked + size,
                                           (size_t)min_u64(wanted - size, 4096));
        unpacker->has_entry_failed = got < 0;
        if (got <= 0)
            break;
        size += (size_t)got;
    }
    return size;
}

/* Fills `unpacked` with up to `wanted` bytes of the current entry; fewer means that it ended or failed. */
static size_t read_entry(struct unpacker *unpacker, size_t wanted)
{
    size_t size;
    if (unpacker->gunzip) {
        size = gunzip_read(unpacker->gunzip, unpacker->unpacked, wanted);
        unpacker->has_entry_failed = gunzip_failure(unpacker->gunzip) != NULL;
    } else if (unpacker->session) {
        size = diagsession_read(unpacker->session, unpacker->unpacked, wanted);
        unpacker->has_entry_failed = diagsession_failure(unpacker->session) != NULL;
    } else if (unpacker->deflate64) {
        size = deflate64_read(unpacker->deflate64, unpacker->unpacked, wanted);
        unpacker->has_entry_failed = deflate64_failure(unpacker->deflate64) != NULL;
    } else {
        size = read_with_libarchive(unpacker, wanted);
    }
    return size;
}

static bool is_plain_zip(const struct unpacker *unpacker)
{
    return unpacker->archive &&
           (archive_format(unpacker->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP &&
           archive_filter_code(unpacker->archive, 0) == ARCHIVE_FILTER_NONE;
}

static struct bytes read_first_bytes(struct unpacker *unpacker)
{
    bool is_in_zip = is_plain_zip(unpacker);
    uint64_t offset = is_in_zip ? (uint64_t)archive_filter_bytes(unpacker->archive, 0) : 0;
    unpacker->has_entry_failed = false;
    size_t size = read_entry(unpacker, UNPACK_PEEK_SIZE);
    if (is_in_zip && unpacker->has_entry_failed &&
        (unpacker->deflate64 = deflate64_create(unpacker->source, offset)))
        size = read_entry(unpacker, UNPACK_PEEK_SIZE);
    return (struct bytes){unpacker->unpacked, size};
}

static struct source *create_entry_source(struct unpacker *unpacker, const char *entry_name)
{
    struct buffer name = {0};
    buffer_text(&name, unpacker->source->name);
    if (unpacker->archive && archive_format(unpacker->archive) != ARCHIVE_FORMAT_RAW)
        buffer_format(&name, ":%s", entry_name);
    struct source *source =
        name.failed ? NULL : source_create_temporary(buffer_string(&name), unpacker->job->error);
    buffer_deinit(&name);
    if (source)
        source->identity = unpacker->source->identity;
    return source;
}

static bool unpack(struct unpack_job *job, const struct source *source, unsigned depth);

static bool hand_over(struct unpack_job *job, const char *name, struct source *content)
{
    job->taken++;
    return job->take(job->context, name, content);
}

/* Only in a zip can the next entry be found without unpacking this one, and only if its size is given. */
static bool pass_over(struct unpacker *unpacker, struct archive_entry *entry)
{
    if (!entry ||
        archive_format(unpacker->archive) == ARCHIVE_FORMAT_RAW) /* no entry follows it in its stream */
        return true;
    if (archive_entry_size_is_set(entry))
        return count_unpacked(unpacker, is_plain_zip(unpacker) ? 0 : (uint64_t)archive_entry_size(entry));
    for (size_t size; (size = read_entry(unpacker, CHUNK_SIZE)) > 0;)
        if (!count_unpacked(unpacker, size))
            return false;
    return true;
}

static const char *name_of(struct archive_entry *entry)
{
    const char *name = entry ? archive_entry_pathname_utf8(entry) : "";
    return name ? name : archive_entry_pathname(entry) ? archive_entry_pathname(entry) : "?";
}

/* Only libarchive's words tell a feature that it lacks from damage. */
static bool is_unsupported(const char *reason)
{
    return text_contains(reason, "support") || text_contains(reason, "codec");
}

static bool report_failed_entry(struct unpacker *unpacker, struct archive_entry *entry)
{
    note_damage(unpacker);
    bool has_name = entry && archive_format(unpacker->archive) != ARCHIVE_FORMAT_RAW;
    struct unpack_miss miss = {.entry_name = has_name ? name_of(entry) : NULL,
                               .reason = unpacker->last_damage.text};
    if (entry && archive_entry_is_encrypted(entry))
        miss = (struct unpack_miss){MISS_UNSUPPORTED, NULL, miss.entry_name, "it is encrypted"};
    else if (is_unsupported(miss.reason))
        miss.kind = MISS_UNSUPPORTED;
    unpacker->has_entry_failed = miss.kind == MISS_DAMAGED; /* only that explains an early end */
    return report_miss(unpacker, miss);
}

/* The entry is NULL for the content of a gzip, and for a resource of a .diagsession. */
static bool take_entry(struct unpacker *unpacker, struct archive_entry *entry)
{
    struct bytes chunk = read_first_bytes(unpacker);
    struct unpack_job *job = unpacker->job;
    const char *name = name_of(entry);
    bool is_folder = entry && archive_entry_filetype(entry) == AE_IFDIR;
    bool is_wanted = !is_folder && job->is_wanted(job->context, name, chunk);
    bool is_archive = !is_wanted && unpack_recognizes(chunk);
    bool is_too_deep = is_archive && unpacker->depth + 1 >= MAX_NESTING;
    job->is_nested_too_deep |= is_too_deep;
    if (is_too_deep &&
        !report_miss(unpacker, (struct unpack_miss){MISS_TOO_DEEP, NULL, *name ? name : NULL,
                                                    "it is inside three archives, which is the limit"}))
        return false;
    if (!is_wanted && (!is_archive || is_too_deep))
        return count_unpacked(unpacker, chunk.size) && pass_over(unpacker, entry) &&
               (!unpacker->has_entry_failed || report_failed_entry(unpacker, entry));

    struct source *source = create_entry_source(unpacker, name);
    bool ok = source != NULL;
    for (; ok && chunk.size > 0; chunk.size = read_entry(unpacker, CHUNK_SIZE))
        ok =
            count_unpacked(unpacker, chunk.size) && source_append(source, chunk.data, chunk.size, job->error);
    if (unpacker->has_entry_failed)
        note_damage(unpacker);
    if (ok)
        source->is_partly_unpacked = unpacker->has_entry_failed || unpacker->source->is_partly_unpacked;
    if (ok && is_wanted)
        return hand_over(job, name, source);
    size_t taken_before = job->taken;
    ok = ok && is_archive && unpack(job, source, unpacker->depth + 1) &&
         (!unpacker->has_entry_failed || job->taken > taken_before || report_failed_entry(unpacker, entry));
    source_destroy(source);
    return ok;
}

static bool take_entries(struct unpacker *unpacker)
{
    struct archive *archive = unpacker->archive;

    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_zip(archive);
    archive_read_support_format_7zip(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_cab(archive);
    archive_read_support_format_raw(archive);
    archive_read_set_seek_callback(archive, seek_packed);

    int status = archive_read_open(archive, unpacker, NULL, read_packed, NULL);
    while (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
        struct archive_entry *entry;
        status = archive_read_next_header(archive, &entry);
        bool ok = (status != ARCHIVE_OK && status != ARCHIVE_WARN) || take_entry(unpacker, entry);
        deflate64_destroy(unpacker->deflate64);
        unpacker->deflate64 = NULL;
        if (!ok)
            return false;
    }
    if (status == ARCHIVE_EOF)
        return true;
    note_damage(unpacker);
    const char *reason = unpacker->last_damage.text;
    /* An archive that ends inside an entry has been reported with that entry. */
    return unpacker->has_entry_failed ||
           report_miss(unpacker,
                       (struct unpack_miss){.kind = is_unsupported(reason) ? MISS_UNSUPPORTED : MISS_DAMAGED,
                                            .reason = reason});
}

static bool take_resources(struct unpacker *unpacker)
{
    while (diagsession_next_resource(unpacker->session))
        if (!take_entry(unpacker, NULL))
            return false;
    return !diagsession_failure(unpacker->session) || report_failed_entry(unpacker, NULL);
}

static bool take_all(struct unpacker *unpacker)
{
    size_t taken_before = unpacker->job->taken;
    if (!(unpacker->gunzip    ? take_entry(unpacker, NULL)
          : unpacker->session ? take_resources(unpacker)
                              : take_entries(unpacker)))
        return false;
    if (!unpacker->damage.text[0])
        return true;
    if (!unpacker->job->accepts_damage && unpacker->depth == 0 && is_split_part(unpacker->source))
        return refuse_split_part(unpacker->source, unpacker->job->error);
    if (unpacker->job->taken > taken_before || unpacker->job->accepts_damage) {
        unpacker->job->is_damaged = true;
        return true;
    }
    return unpacker->depth > 0 || error_set(unpacker->job->error, ERROR_NOT_A_TRACE, "cannot unpack %s: %s",
                                            printable(unpacker->source->name).text, unpacker->damage.text);
}

static bool unpack(struct unpack_job *job, const struct source *source, unsigned depth)
{
    uint8_t storage[UNPACK_PEEK_SIZE];
    struct bytes first_bytes;
    if (!unpack_peek(source, storage, &first_bytes, job->error))
        return false;
    struct unpacker *unpacker = calloc(1, sizeof *unpacker);
    if (!unpacker)
        return false;
    unpacker->source = source;
    unpacker->job = job;
    unpacker->depth = depth;
    if (gunzip_recognizes(first_bytes))
        unpacker->gunzip = gunzip_create(source);
    else if (compound_file_recognizes(first_bytes))
        unpacker->session = diagsession_create(source);
    else
        unpacker->archive = archive_read_new();
    bool ok = (unpacker->gunzip || unpacker->session || unpacker->archive) && take_all(unpacker);
    gunzip_destroy(unpacker->gunzip);
    diagsession_destroy(unpacker->session);
    if (unpacker->archive)
        archive_read_free(unpacker->archive);
    free(unpacker);
    return ok;
}

bool unpack_archive(struct unpack_job *job, const struct source *archive)
{
    job->outermost = archive;
    return unpack(job, archive, 0);
}

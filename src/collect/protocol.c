#include "collect/protocol.h"

#include "base/cursor.h"

static const char MAGIC[] = "DOTNET_IPC_V1";
static const char ADVERTISEMENT_MAGIC[] = "ADVR_V1";

enum {
    SET_EVENTPIPE = 2,
    SET_PROCESS = 4,
    EVENTPIPE_STOP = 1,
    PROCESS_INFO = 0,
    PROCESS_RESUME = 1,
    PROCESS_SET_VARIABLE = 3,
    REPLY_OK = 0,
    FORMAT_NETTRACE = 1,
    COOKIE_SIZE = 16,
};

static const uint32_t UNSPECIFIED_FAILURE = 0x80004005;

static void begin_message(struct buffer *out, unsigned set, unsigned id)
{
    buffer_append(out, MAGIC, sizeof MAGIC);
    buffer_integer(out, PROTOCOL_HEADER_SIZE, 2);
    buffer_integer(out, set, 1);
    buffer_integer(out, id, 1);
    buffer_integer(out, 0, 2);
}

static void end_message(struct buffer *out)
{
    if (!out->failed)
        store_integer(out->data + sizeof MAGIC, out->size, 2);
}

static void encode_string(struct buffer *out, struct text_converter *converter, const char *text)
{
    buffer_integer(out, 0, 4);
    size_t start = out->size;
    if (!*text)
        return;
    text_to_utf16(converter, bytes_of(text), out);
    buffer_integer(out, 0, 2);
    if (!out->failed)
        store_integer(out->data + start - 4, (out->size - start) / 2, 4);
}

bool protocol_encode_collect(struct buffer *out, struct text_converter *converter,
                             const struct session_request *request, unsigned version)
{
    begin_message(out, SET_EVENTPIPE, version + 1);
    if (version >= 5)
        buffer_integer(out, 0, 4); /* streaming */
    buffer_integer(out, request->buffer_megabytes, 4);
    buffer_integer(out, FORMAT_NETTRACE, 4);
    if (version >= 4)
        buffer_integer(out, request->rundown_keywords, 8);
    else
        buffer_integer(out, request->rundown_keywords != 0, 1);
    if (version >= 3)
        buffer_integer(out, request->wants_stacks, 1);
    buffer_integer(out, request->providers.count, 4);
    for (size_t i = 0; i < request->providers.count; i++) {
        const struct provider_request *provider = &request->providers.items[i];
        buffer_integer(out, provider->keywords, 8);
        buffer_integer(out, provider->level, 4);
        encode_string(out, converter, provider->name);
        encode_string(out, converter, provider->arguments);
        if (version < 5)
            continue;
        buffer_integer(out, false, 1); /* the ids are those to leave out */
        buffer_integer(out, provider->unwanted_count, 4);
        for (size_t k = 0; k < provider->unwanted_count; k++)
            buffer_integer(out, provider->unwanted_ids[k], 4);
    }
    end_message(out);
    return out->size <= UINT16_MAX;
}

void protocol_encode_stop(struct buffer *out, uint64_t session_id)
{
    begin_message(out, SET_EVENTPIPE, EVENTPIPE_STOP);
    buffer_integer(out, session_id, 8);
    end_message(out);
}

void protocol_encode_resume(struct buffer *out)
{
    begin_message(out, SET_PROCESS, PROCESS_RESUME);
}

void protocol_encode_process_info(struct buffer *out)
{
    begin_message(out, SET_PROCESS, PROCESS_INFO);
}

void protocol_encode_set_variable(struct buffer *out, struct text_converter *converter, const char *name,
                                  const char *value)
{
    begin_message(out, SET_PROCESS, PROCESS_SET_VARIABLE);
    encode_string(out, converter, name);
    encode_string(out, converter, value);
    end_message(out);
}

size_t protocol_message_size(struct bytes header)
{
    if (header.size < PROTOCOL_HEADER_SIZE || memcmp(header.data, MAGIC, sizeof MAGIC) != 0)
        return 0;
    size_t size = load_u16(header.data + sizeof MAGIC);
    return size < PROTOCOL_HEADER_SIZE ? 0 : size;
}

struct reply protocol_decode_reply(struct bytes message)
{
    struct cursor in = cursor_over(message);
    cursor_skip(&in, sizeof MAGIC + 3);
    bool is_ok = cursor_u8(&in) == REPLY_OK;
    cursor_skip(&in, 2);
    struct cursor rest = in;
    if (is_ok)
        return (struct reply){.session_id = cursor_u64(&in),
                              .payload = cursor_bytes(&rest, cursor_left(&rest))};
    uint32_t failure = cursor_u32(&in);
    return (struct reply){.failure = failure ? failure : UNSPECIFIED_FAILURE};
}

bool protocol_decode_process_info(const struct reply *reply, struct process_info *info)
{
    struct cursor in = cursor_over(reply->payload);
    info->pid = (uint32_t)cursor_u64(&in);
    cursor_skip(&in, COOKIE_SIZE);
    info->command_line = cursor_u32(&in) > 0 ? cursor_utf16z(&in) : (struct bytes){0};
    return cursor_ok(&in);
}

struct bytes protocol_decode_advertisement(struct bytes message)
{
    if (message.size < PROTOCOL_ADVERTISEMENT_SIZE ||
        memcmp(message.data, ADVERTISEMENT_MAGIC, sizeof ADVERTISEMENT_MAGIC) != 0)
        return (struct bytes){0};
    return (struct bytes){message.data + sizeof ADVERTISEMENT_MAGIC, COOKIE_SIZE};
}

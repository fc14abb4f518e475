/* The messages of the runtime's diagnostics protocol. A connection carries one command and its reply. */
#ifndef JITSTACK_COLLECT_PROTOCOL_H
#define JITSTACK_COLLECT_PROTOCOL_H

#include "base/text.h"
#include "base/vector.h"

enum {
    PROTOCOL_HEADER_SIZE = 20,
    PROTOCOL_ADVERTISEMENT_SIZE = 34, /* what a runtime sends when it is the one that connects */
    PROTOCOL_NEWEST_COLLECT = 5,
    PROTOCOL_OLDEST_COLLECT = 2, /* of .NET Core 3.1; the first in which the rundown can be turned off */
};

enum {
    LEVEL_ALL = 0,
    LEVEL_INFORMATIONAL = 4,
    LEVEL_VERBOSE = 5,
};

#define PROTOCOL_UNKNOWN_COMMAND 0x80131385U

struct provider_request {
    const char *name;
    const char *arguments; /* "" if none */
    uint64_t keywords;
    uint32_t level;
    const uint32_t *unwanted_ids; /* runtimes before .NET 10 send them anyway */
    size_t unwanted_count;
};

struct session_request {
    VECTOR(struct provider_request) providers;
    uint32_t buffer_megabytes;
    uint64_t rundown_keywords; /* 0 for no rundown */
    bool wants_stacks;
};

struct reply {
    uint32_t failure; /* an HRESULT, or 0 */
    uint64_t session_id;
    struct bytes payload; /* within the message */
};

struct process_info {
    uint32_t pid;              /* in its own namespace */
    struct bytes command_line; /* UTF-16 */
};

/* These write a whole message into an empty buffer. The first is false if it is too long. */
bool protocol_encode_collect(struct buffer *out, struct text_converter *converter,
                             const struct session_request *request, unsigned version);
void protocol_encode_stop(struct buffer *out, uint64_t session_id);
void protocol_encode_resume(struct buffer *out);
void protocol_encode_process_info(struct buffer *out);
/* An empty value removes the variable. */
void protocol_encode_set_variable(struct buffer *out, struct text_converter *converter, const char *name,
                                  const char *value);

/* The size of the message with this header; 0 if it is none of this protocol. */
size_t protocol_message_size(struct bytes header);
struct reply protocol_decode_reply(struct bytes message);
bool protocol_decode_process_info(const struct reply *reply, struct process_info *info);
/* The runtime's cookie; no bytes if it is no advertisement. */
struct bytes protocol_decode_advertisement(struct bytes message);

#endif

/* The constants of EventPipe files: netperf (format 3) and nettrace (formats 4 to 6). */
#ifndef JITSTACK_NETTRACE_LAYOUT_H
#define JITSTACK_NETTRACE_LAYOUT_H

#define NETTRACE_MAGIC "Nettrace"
#define NETTRACE_SERIALIZER "\x14\0\0\0!FastSerialization.1"

enum {
    NETPERF_VERSION = 3,
    NETTRACE_FIRST_VERSION = 4,
    NETTRACE_TABLE_VERSION = 6, /* the first with numbered block kinds and thread and label tables */
    NETTRACE_MAX_BLOCK_SIZE = 256 * 1024 * 1024,
};

/* Formats 3 to 5 wrap each block in tags. */
enum {
    TAG_NULL = 1,
    TAG_BEGIN = 4,
    TAG_BEGIN_PRIVATE = 5,
    TAG_END = 6,
};

/* The numbers are those of format 6. */
enum block_kind {
    BLOCK_END = 0,
    BLOCK_TRACE = 1,
    BLOCK_EVENTS = 2,
    BLOCK_METADATA = 3,
    BLOCK_SEQUENCE_POINT = 4,
    BLOCK_STACKS = 5,
    BLOCK_THREADS = 6,
    BLOCK_REMOVE_THREADS = 7,
    BLOCK_LABELS = 8,
    BLOCK_UNKNOWN = 255,
};

enum {
    BLOCK_HAS_COMPRESSED_ROWS = 1
};

/* Which fields a compressed event header has; the others repeat those of the event before. */
enum {
    ROW_METADATA_ID = 0x01,
    ROW_SEQUENCE = 0x02,
    ROW_THREAD = 0x04,
    ROW_STACK_ID = 0x08,
    ROW_ACTIVITY = 0x10, /* the label list, in format 6 */
    ROW_RELATED_ACTIVITY = 0x20,
    ROW_IS_SORTED = 0x40,
    ROW_PAYLOAD_SIZE = 0x80,
};

enum {
    SEQUENCE_POINT_DROPS_THREADS = 1,
    SEQUENCE_POINT_DROPS_METADATA = 2,
};

enum {
    THREAD_NAME = 1,
    THREAD_PROCESS_ID = 2,
    THREAD_OS_ID = 3,
    THREAD_KEY_VALUE = 4,
};

/* The optional properties of a format 6 record. */
enum {
    PROPERTY_OPCODE = 1,
    PROPERTY_KEYWORDS = 3,
    PROPERTY_MESSAGE = 4,
    PROPERTY_DESCRIPTION = 5,
    PROPERTY_KEY_VALUE = 6,
    PROPERTY_PROVIDER_GUID = 7,
    PROPERTY_LEVEL = 8,
    PROPERTY_VERSION = 9,
};

#endif

/* Where things are in an ETL file: buffers end to end, each a 72-byte header and then events. */
#ifndef JITSTACK_ETL_LAYOUT_H
#define JITSTACK_ETL_LAYOUT_H

#include "base/base.h"

enum {
    ETL_BUFFER_HEADER_SIZE = 72,
    ETL_MAX_BUFFER_SIZE = 16 * 1024 * 1024,
    ETL_EVENT_ALIGNMENT = 8,
};

/* Offsets in a buffer's header. */
enum {
    ETL_BUFFER_STORED_SIZE = 0x00,
    ETL_BUFFER_SAVED_SIZE = 0x04,
    ETL_BUFFER_FLUSH_TIME = 0x10,
    ETL_BUFFER_SEQUENCE = 0x18,
    ETL_BUFFER_PROCESSOR = 0x28,
    ETL_BUFFER_STATE = 0x2c,
    ETL_BUFFER_USED_SIZE = 0x30,
    ETL_BUFFER_FLAGS = 0x34,
    ETL_BUFFER_TYPE = 0x36,
};

enum {
    ETL_FLAG_FLUSHED = 0x01,
    ETL_FLAG_WIDE_PROCESSOR = 0x20,
    ETL_FLAG_COMPRESSED = 0x40,
};

enum {
    ETL_BUFFER_TYPE_HEADER = 4,
    ETL_BUFFER_TYPE_LIMIT = 8,
};

/* Bits of the logfile header's mode. */
enum {
    ETL_MODE_SEQUENTIAL = 0x1,
    ETL_MODE_CIRCULAR = 0x2,
    ETL_MODE_APPEND = 0x4,
    ETL_MODE_NEW_FILE = 0x8,
    ETL_MODE_BUFFERING = 0x400,
    ETL_MODE_SIZE_IN_KIB = 0x2000,
    ETL_MODE_RELOGGED = 0x10000,
    ETL_MODE_COMPRESSED = 0x4000000,
};

/* Byte 2 of an event. */
enum {
    ETL_SYSTEM_32 = 1,
    ETL_SYSTEM_64 = 2,
    ETL_COMPACT_32 = 3,
    ETL_COMPACT_64 = 4,
    ETL_CLASSIC_32 = 10,
    ETL_INSTANCE_32 = 11,
    ETL_PERFINFO_32 = 16,
    ETL_PERFINFO_64 = 17,
    ETL_MODERN_32 = 18,
    ETL_MODERN_64 = 19,
    ETL_CLASSIC_64 = 20,
    ETL_INSTANCE_64 = 21,
};

/* Byte 3 of an event. */
enum {
    ETL_MARKER_EVENT = 0xc0,
    ETL_MARKER_MESSAGE = 0x90,
};

/* Which fields a WPP message has. */
enum {
    MESSAGE_SEQUENCE = 0x01,
    MESSAGE_GUID = 0x02,
    MESSAGE_COMPONENT = 0x04,
    MESSAGE_TIME = 0x08,
    MESSAGE_COUNTER_TIME = 0x10,
    MESSAGE_THREAD = 0x20,
    MESSAGE_32_BIT = 0x40,
};

/* Kinds of extended data. */
enum {
    ETL_ITEM_RELATED_ACTIVITY = 1,
    ETL_ITEM_STACK_32 = 5,
    ETL_ITEM_STACK_64 = 6,
    ETL_ITEM_SCHEMA = 11,
    ETL_ITEM_PROVIDER_TRAITS = 12,
};

#endif

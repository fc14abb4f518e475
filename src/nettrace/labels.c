#include "nettrace/labels.h"

#include "base/text.h"
#include "nettrace/blocks.h"

enum {
    LABEL_ACTIVITY = 1,
    LABEL_RELATED_ACTIVITY = 2,
    LABEL_TRACE_ID = 3,
    LABEL_SPAN_ID = 4,
    LABEL_NAMED_TEXT = 5,
    LABEL_NAMED_NUMBER = 6,
    LABEL_OPCODE = 7,
    LABEL_KEYWORDS = 8,
    LABEL_LEVEL = 9,
    LABEL_VERSION = 10,
    LABEL_IS_LAST = 0x80,
};

struct label {
    unsigned kind;
    bool is_last;
    struct bytes name;
    struct guid id;
    uint64_t number;
};

static struct label read_label(struct cursor *in)
{
    unsigned tag = cursor_u8(in);
    struct label label = {.kind = tag % LABEL_IS_LAST, .is_last = tag & LABEL_IS_LAST};
    switch (label.kind) {
    case LABEL_ACTIVITY:
    case LABEL_RELATED_ACTIVITY:
    case LABEL_TRACE_ID:
        cursor_guid(in, &label.id);
        break;
    case LABEL_NAMED_TEXT:
        label.name = cursor_counted(in);
        cursor_counted(in);
        break;
    case LABEL_NAMED_NUMBER: /* signed by the specification, but collect-linux writes no sign */
        label.name = cursor_counted(in);
        label.number = cursor_varuint(in);
        break;
    case LABEL_SPAN_ID:
    case LABEL_KEYWORDS:
        label.number = cursor_u64(in);
        break;
    case LABEL_OPCODE:
    case LABEL_LEVEL:
    case LABEL_VERSION:
        label.number = cursor_u8(in);
        break;
    default:
        cursor_fail(in);
    }
    return label;
}

struct bytes read_label_list(struct cursor *in)
{
    const uint8_t *start = in->at;
    for (bool is_last = false; !is_last && cursor_ok(in);)
        is_last = read_label(in).is_last;
    return (struct bytes){start, (size_t)(in->at - start)};
}

static bool is_named_byte(const struct label *label, const char *name)
{
    return label->kind == LABEL_NAMED_NUMBER && label->number <= UINT8_MAX && bytes_equal(label->name, name);
}

/* Some versions of collect-linux write the version and opcode as named numbers. A program could mean
 * something else by those names, so they only fill in what nothing else states. */
void apply_labels(struct bytes list, struct event_type *type)
{
    for (struct cursor in = cursor_over(list); cursor_left(&in) > 0;) {
        struct label label = read_label(&in);
        if (label.kind == LABEL_VERSION || (type->lacks_version && is_named_byte(&label, "Version"))) {
            type->version = (uint32_t)label.number;
            type->lacks_version = false;
        } else if (label.kind == LABEL_OPCODE || (type->opcode == 0 && is_named_byte(&label, "OpCode"))) {
            type->opcode = (uint32_t)label.number;
        } else if (label.kind == LABEL_LEVEL) {
            type->level = (uint32_t)label.number;
        } else if (label.kind == LABEL_KEYWORDS) {
            type->keywords = label.number;
        }
    }
}

void read_activity_labels(struct bytes list, struct event_origin *origin)
{
    origin->activity = origin->related_activity = (struct guid){{0}};
    for (struct cursor in = cursor_over(list); cursor_left(&in) > 0;) {
        struct label label = read_label(&in);
        if (label.kind == LABEL_ACTIVITY)
            origin->activity = label.id;
        else if (label.kind == LABEL_RELATED_ACTIVITY)
            origin->related_activity = label.id;
    }
}

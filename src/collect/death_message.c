#include "collect/death_message.h"

#include "base/cursor.h"
#include "base/text.h"

/* Together they keep the event under the 64 KiB that readers of a nettrace take. */
enum {
    MAX_TYPE_SIZE = 1000,
    MAX_MESSAGE_SIZE = 4000,
    MAX_STACK_SIZE = 24000,
};

enum {
    MAX_LINES_BEFORE_STACK = 200
};

/* The message's first line, in pieces. */
struct heading {
    enum exit_reason reason;
    struct bytes exception_type;
    struct bytes message;
};

static struct bytes next_line(struct cursor *in)
{
    const uint8_t *end = cursor_left(in) > 0 ? memchr(in->at, '\n', cursor_left(in)) : NULL;
    struct bytes line = end ? cursor_bytes(in, (size_t)(end - in->at)) : cursor_rest(in);
    cursor_skip(in, end ? 1 : 0);
    line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
    return line;
}

static bool take_prefix(struct bytes *text, const char *prefix)
{
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0)
        return false;
    *text = (struct bytes){text->data + size, text->size - size};
    return true;
}

static bool starts_with(struct bytes text, const char *prefix)
{
    return take_prefix(&text, prefix);
}

static bool is_frame(struct bytes line)
{
    return starts_with(line, "   at ");
}

/* Between frames stand the borders of inner exceptions and awaits, and the count of a recursion. */
static bool is_of_stack(struct bytes line)
{
    return is_frame(line) || starts_with(line, "   --- End of ") || starts_with(line, "--- End of ") ||
           starts_with(line, "--------------------------------") ||
           starts_with(line, " ---> (Inner Exception #") ||
           ((take_prefix(&line, "Repeat ") || take_prefix(&line, "Repeated ")) && line.size > 7 &&
            memcmp(line.data + line.size - 7, " times:", 7) == 0);
}

/* "TYPE" or "TYPE: MESSAGE". Some types put a code in brackets after their name. */
static bool split_exception(struct bytes text, struct heading *heading)
{
    size_t size = 0;
    while (size < text.size && text.data[size] != ':' && text.data[size] != ' ')
        size++;
    struct bytes rest = {text.data + size, text.size - size};
    const uint8_t *closing = starts_with(rest, " (") ? memchr(rest.data, ')', rest.size) : NULL;
    if (closing)
        rest = (struct bytes){closing + 1, (size_t)(text.data + text.size - closing - 1)};
    if (size == 0 || (rest.size > 0 && !take_prefix(&rest, ": ") && !take_prefix(&rest, ":")))
        return false;
    heading->exception_type = (struct bytes){text.data, size};
    heading->message = rest;
    return true;
}

/* From .NET 10 on, the details have a line of their own. */
static bool take_details(struct bytes *line, const char *words, struct cursor *in)
{
    if (!take_prefix(line, words) || (line->size > 0 && line->data[0] != ' '))
        return false;
    struct cursor ahead = *in;
    struct bytes next = next_line(&ahead);
    if (!take_prefix(line, " ") && !is_frame(next)) {
        *line = next;
        *in = ahead;
    }
    return true;
}

static bool read_heading(struct cursor *in, struct heading *heading)
{
    struct bytes line = next_line(in);
    *heading = (struct heading){0};
    if (bytes_equal(line, "Stack overflow.")) {
        heading->reason = REASON_STACK_OVERFLOW;
    } else if (bytes_equal(line, "Out of memory.")) {
        heading->reason = REASON_OUT_OF_MEMORY;
    } else if (take_prefix(&line, "Unhandled exception. ")) {
        heading->reason = split_exception(line, heading) ? REASON_UNHANDLED_EXCEPTION : REASON_UNKNOWN;
    } else if (take_details(&line, "Process terminated.", in)) {
        *heading = (struct heading){.reason = REASON_FAIL_FAST, .message = line};
    } else if (take_details(&line, "Fatal error.", in)) {
        *heading = (struct heading){.reason = REASON_FATAL_ERROR, .message = line};
        if (starts_with(line, "System."))
            split_exception(line, heading);
    }
    return heading->reason != REASON_UNKNOWN;
}

/* Adds a line, or as much of it as there is room for. A NUL would end the text. */
static void add_line(struct buffer *out, struct bytes line, size_t limit)
{
    if (out->size > 0 && out->size < limit)
        buffer_text(out, "\n");
    for (size_t i = 0; i < line.size && out->size < limit; i++)
        buffer_append(out, line.data[i] ? &line.data[i] : (const uint8_t *)" ", 1);
}

/* How many lines come before the stack; SIZE_MAX if none follows. */
static size_t lines_before_stack(struct cursor in, enum exit_reason reason)
{
    struct heading other;
    for (size_t count = 0; count < MAX_LINES_BEFORE_STACK && cursor_left(&in) > 0; count++) {
        struct cursor ahead = in;
        /* An exception's message can quote the death of another process. */
        if (reason != REASON_UNHANDLED_EXCEPTION && read_heading(&ahead, &other))
            break;
        if (is_of_stack(next_line(&in)))
            return count;
    }
    return SIZE_MAX;
}

/* The runtime writes an exception in one piece. It writes the other messages before it walks the stack, so
 * the lines between can be those of other threads, and are left out. */
static void read_body(struct death_message *found, const struct heading *heading, struct cursor *in)
{
    size_t between =
        heading->reason == REASON_OUT_OF_MEMORY ? SIZE_MAX : lines_before_stack(*in, heading->reason);
    if (between == SIZE_MAX)
        return;
    bool is_assertion =
        heading->reason == REASON_FAIL_FAST && (text_equal_folded(heading->message, "Assertion failed.") ||
                                                text_equal_folded(heading->message, "Assertion failed"));
    for (size_t i = 0; i < between; i++) {
        struct bytes line = next_line(in);
        if (heading->reason == REASON_UNHANDLED_EXCEPTION || (is_assertion && i == 0))
            add_line(&found->message, line, MAX_MESSAGE_SIZE);
    }
    bool is_cut = false;
    for (struct cursor ahead = *in;; *in = ahead) {
        struct bytes line = next_line(&ahead);
        if (!is_of_stack(line))
            break;
        while (take_prefix(&line, " "))
            continue;
        is_cut |= found->stack.size + line.size >= MAX_STACK_SIZE;
        if (!is_cut)
            add_line(&found->stack, line, MAX_STACK_SIZE);
    }
    if (is_cut)
        add_line(&found->stack, bytes_of("..."), SIZE_MAX);
}

bool death_message_find(struct death_message *found, struct bytes output)
{
    struct heading heading;
    for (struct cursor in = cursor_over(output); cursor_left(&in) > 0;) {
        if (!read_heading(&in, &heading))
            continue;
        found->reason = heading.reason;
        found->exception_type.size = found->message.size = found->stack.size = 0;
        add_line(&found->exception_type, heading.exception_type, MAX_TYPE_SIZE);
        add_line(&found->message, heading.message, MAX_MESSAGE_SIZE);
        read_body(found, &heading, &in);
        found->previous_end = found->end;
        found->end = output.size - cursor_left(&in);
    }
    return !found->exception_type.failed && !found->message.failed && !found->stack.failed;
}

void death_message_deinit(struct death_message *message)
{
    buffer_deinit(&message->exception_type);
    buffer_deinit(&message->message);
    buffer_deinit(&message->stack);
    *message = (struct death_message){0};
}

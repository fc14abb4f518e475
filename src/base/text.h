/* Turns a trace's bytes into valid UTF-8, and takes paths of any OS apart. */
#ifndef JITSTACK_BASE_TEXT_H
#define JITSTACK_BASE_TEXT_H

#include "base/buffer.h"
#include "base/error.h"

#include <iconv.h>

enum encoding {
    ENCODING_UTF8,
    ENCODING_UTF16,
};

/* A zeroed converter can be given to text_converter_deinit. */
struct text_converter {
    iconv_t from_utf16;
    iconv_t to_utf16;
    struct buffer wide;
};

bool text_converter_init(struct text_converter *converter, struct error *error);
void text_converter_deinit(struct text_converter *converter);

/* Appends the text as UTF-8. What is not valid in its encoding becomes U+FFFD. */
void text_to_utf8(struct text_converter *converter, enum encoding encoding, struct bytes text,
                  struct buffer *out);

/* Appends UTF-8 text as UTF-16, without a NUL. */
void text_to_utf16(struct text_converter *converter, struct bytes text, struct buffer *out);

struct bytes bytes_of(const char *text);
bool bytes_equal(struct bytes bytes, const char *text);
bool utf16_starts_with(struct bytes text, const char *ascii);

/* Makes an ASCII letter lower case and leaves every other value alone. Unlike tolower, it ignores the locale,
 * which belongs to the program that uses the library. */
static inline int fold_case(int character)
{
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

static inline bool is_ascii_letter(int character)
{
    return fold_case(character) >= 'a' && fold_case(character) <= 'z';
}

/* -1 for what is no hexadecimal digit. */
static inline int hex_digit_value(int character)
{
    int folded = fold_case(character);
    return folded >= '0' && folded <= '9'   ? folded - '0'
           : folded >= 'a' && folded <= 'f' ? folded - 'a' + 10
                                            : -1;
}

/* These four ignore the case of ASCII letters. */
bool text_equal_folded(struct bytes bytes, const char *text);
int text_compare_folded(const char *a, const char *b);
bool text_ends_with(const char *text, const char *suffix);
bool text_contains(const char *text, const char *part);

/* What follows the last slash or backslash. */
const char *path_base_name(const char *path);

/* The base name without a final ".dll" or ".exe". */
struct bytes path_module_name(const char *path);

/* Appends a file's text as valid UTF-8, without a byte-order mark. Only such a mark makes it UTF-16LE. */
void text_file_to_utf8(struct text_converter *converter, struct bytes content, struct buffer *out);

#endif

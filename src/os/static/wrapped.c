#include "os/static/wrapped.h"

#include "base/base.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum form {
    FORM_UTF8,
    FORM_UTF16LE,
    FORM_UTF16BE,
    FORM_COUNT,
};

/* What decoding gives instead of a size. These are also the results of mbrtowc. */
enum {
    INVALID = -1,
    CUT_OFF = -2,
};

enum {
    LONGEST_CHARACTER = 4,
};

static bool is_character(uint32_t value)
{
    return value <= 0x10FFFF && (value < 0xD800 || value > 0xDFFF);
}

static int decode_utf8(const uint8_t *text, size_t left, uint32_t *character)
{
    static const uint32_t lowest_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
    if (left == 0)
        return CUT_OFF;
    if ((text[0] >= 0x80 && text[0] < 0xC2) || text[0] > 0xF4)
        return INVALID;
    int size = text[0] < 0x80 ? 1 : text[0] < 0xE0 ? 2 : text[0] < 0xF0 ? 3 : 4;
    *character = size == 1 ? text[0] : text[0] & (0x7FU >> size);
    for (int i = 1; i < size; i++) {
        if ((size_t)i == left)
            return CUT_OFF;
        if ((text[i] & 0xC0) != 0x80)
            return INVALID;
        *character = *character << 6 | (text[i] & 0x3FU);
    }
    return *character >= lowest_of_size[size] && is_character(*character) ? size : INVALID;
}

static size_t encode_utf8(uint32_t character, uint8_t *text)
{
    static const uint8_t mark_of_size[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        text[i] = (uint8_t)(0x80 | (character & 0x3F));
    text[0] = (uint8_t)(mark_of_size[size] | character);
    return size;
}

static uint32_t load_unit(enum form form, const uint8_t *text)
{
    return (uint32_t)text[form == FORM_UTF16LE] << 8 | text[form == FORM_UTF16BE];
}

static void store_unit(enum form form, uint32_t unit, uint8_t *text)
{
    text[form == FORM_UTF16LE] = (uint8_t)(unit >> 8);
    text[form == FORM_UTF16BE] = (uint8_t)unit;
}

static int decode(enum form form, const uint8_t *text, size_t left, uint32_t *character)
{
    if (form == FORM_UTF8)
        return decode_utf8(text, left, character);
    if (left < 2)
        return CUT_OFF;
    *character = load_unit(form, text);
    if (is_character(*character))
        return 2;
    if (*character >= 0xDC00)
        return INVALID;
    if (left < 4)
        return CUT_OFF;
    uint32_t low = load_unit(form, text + 2);
    *character = 0x10000 + ((*character & 0x3FF) << 10 | (low & 0x3FF));
    return (low & 0xFC00) == 0xDC00 ? 4 : INVALID;
}

static size_t encode(enum form form, uint32_t character, uint8_t *text)
{
    if (form == FORM_UTF8)
        return encode_utf8(character, text);
    if (character < 0x10000) {
        store_unit(form, character, text);
        return 2;
    }
    store_unit(form, 0xD800 + ((character - 0x10000) >> 10), text);
    store_unit(form, 0xDC00 + (character & 0x3FF), text + 2);
    return 4;
}

static size_t fail_with(int cause)
{
    errno = cause;
    return (size_t)-1;
}

struct conversion {
    enum form to;
    enum form from;
};

static enum form form_named(const char *name)
{
    static const char *const names[] = {"UTF-8", "UTF-16LE", "UTF-16BE"};
    enum form form = FORM_UTF8;
    while (form < FORM_COUNT && strcasecmp(name, names[form]) != 0)
        form++;
    return form;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-non-const-parameter) */

iconv_t __wrap_iconv_open(const char *to, const char *from)
{
    struct conversion wanted = {form_named(to), form_named(from)};
    bool is_known = wanted.to < FORM_COUNT && wanted.from < FORM_COUNT;
    struct conversion *conversion = is_known ? malloc(sizeof *conversion) : NULL;
    if (!conversion)
        return (iconv_t)fail_with(is_known ? ENOMEM : EINVAL); /* NOLINT(performance-no-int-to-ptr) */
    *conversion = wanted;
    return conversion;
}

size_t __wrap_iconv(iconv_t conversion, char **from, size_t *left, char **to, size_t *room)
{
    const struct conversion *forms = conversion;
    while (from && *from && *left > 0) {
        uint32_t character;
        int taken = decode(forms->from, (const uint8_t *)*from, *left, &character);
        if (taken < 0)
            return fail_with(taken == CUT_OFF ? EINVAL : EILSEQ);
        uint8_t encoded[LONGEST_CHARACTER];
        size_t size = encode(forms->to, character, encoded);
        if (size > *room)
            return fail_with(E2BIG);
        memcpy(*to, encoded, size);
        *from += taken;
        *left -= (size_t)taken;
        *to += size;
        *room -= size;
    }
    return 0;
}

int __wrap_iconv_close(iconv_t conversion)
{
    free(conversion);
    return 0;
}

char *__wrap_setlocale(int category, const char *name)
{
    (void)category;
    (void)name;
    return "C.UTF-8";
}

char *__wrap_nl_langinfo(nl_item item)
{
    return item == CODESET ? "UTF-8" : __real_nl_langinfo(item);
}

size_t __wrap___ctype_get_mb_cur_max(void)
{
    return LONGEST_CHARACTER;
}

size_t __wrap_mbrtowc(wchar_t *character, const char *text, size_t size, mbstate_t *state)
{
    (void)state;
    uint32_t value = 0;
    int taken = text ? decode_utf8((const uint8_t *)text, size, &value) : 0;
    if (taken < 0)
        return taken == INVALID ? fail_with(EILSEQ) : (size_t)taken;
    if (character && text)
        *character = (wchar_t)value;
    return value ? (size_t)taken : 0;
}

size_t __wrap_wcrtomb(char *text, wchar_t character, mbstate_t *state)
{
    (void)state;
    if (!text)
        return 1;
    return is_character((uint32_t)character) ? encode_utf8((uint32_t)character, (uint8_t *)text)
                                             : fail_with(EILSEQ);
}

void *__wrap_dlopen(const char *path, int flags)
{
    (void)path;
    (void)flags;
    return NULL;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-non-const-parameter) */

#include "sizes.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double MAX_BYTES = 1e18;

/* Of k, kB or KiB, and so on, in any case. NAN for anything else. */
static double bytes_in_unit(const char *unit)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    unit += prefix != NULL;
    bool is_binary = prefix && tolower((unsigned char)*unit) == 'i';
    unit += is_binary;
    unit += tolower((unsigned char)*unit) == 'b';
    return *unit ? NAN : pow(is_binary ? 1024 : 1000, prefix ? (double)(prefix - prefixes + 1) : 0);
}

bool read_size(const struct arguments *arguments, const char *name, uint64_t *bytes)
{
    const char *text = option_value(arguments, name);
    *bytes = 0;
    if (!text)
        return true;
    char *end;
    double size = strtod(text, &end);
    bool is_decimal = end == text + strspn(text, "0123456789.");
    size *= bytes_in_unit(end + strspn(end, " "));
    if (!is_decimal || !(size >= 1 && size <= MAX_BYTES)) {
        usage_error(arguments, "--%s needs a size such as 50MB, 2GB or 512MiB, not \"%s\"", name, text);
        return false;
    }
    *bytes = (uint64_t)size;
    return true;
}

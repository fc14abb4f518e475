#include "export/text_layout.h"

#include "export/readable.h"

double percent(uint64_t part, uint64_t whole)
{
    if (part == 0 || part >= whole)
        return part == 0 ? 0 : 100;
    double share = 100.0 * (double)part / (double)whole;
    return share < 0.1 ? 0.1 : share > 99.9 ? 99.9 : share;
}

void write_wrapped(struct buffer *out, const char *indent, const char *text)
{
    write_fitted_lines(out, indent, text, (struct text_style){.columns = PARAGRAPH_WIDTH});
}

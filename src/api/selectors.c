#include "api/selectors.h"

#include "api/diagnosis.h"
#include "base/escape.h"

bool warn_of_idle_selectors(jst_trace *trace, const struct selector_list *list)
{
    const struct selector *selectors = list->selectors.items;
    bool has_any_matched = false;
    for (size_t i = 0; i < list->selectors.count; i++)
        has_any_matched |= selectors[i].has_matched;
    for (size_t i = 0; has_any_matched && i < list->selectors.count; i++)
        if (!selectors[i].has_matched &&
            !add_warning(trace, "\"%s\" matches no event; `jitstack events` lists them with their names",
                         printable(selectors[i].text).text))
            return false;
    return true;
}

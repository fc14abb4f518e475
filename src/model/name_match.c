#include "model/name_match.h"

#include "base/text.h"
#include "model/csharp_name.h"

#include <string.h>

enum match match_name(const char *name, const char *wanted)
{
    const char *after_module = strchr(name, '!');
    if (strcmp(name, wanted) == 0 ||
        (after_module && strchr(wanted, '(') && strcmp(after_module + 1, wanted) == 0))
        return MATCH_WHOLE;
    size_t size = strlen(wanted);
    size_t end = strcspn(name, "(");
    if (size <= end && text_equal_folded((struct bytes){(const uint8_t *)name + end - size, size}, wanted) &&
        (size == end || strchr(".!+", name[end - size - 1])))
        return MATCH_BARE_NAME;
    return text_contains(name, wanted) ? MATCH_PART : MATCH_NONE;
}

/* A frame name lacks the arguments that a report can show for an async method, so they are not compared. */
static bool is_same_state_machine(const char *shown, size_t method_size, const char *wanted)
{
    if (!text_ends_with(wanted, " async") && !text_ends_with(wanted, " iterator"))
        return false;
    size_t size = (size_t)min_u64(strcspn(wanted, "("), (size_t)(strrchr(wanted, ' ') - wanted));
    return size <= method_size && memcmp(shown + method_size - size, wanted, size) == 0 &&
           (size == method_size || shown[method_size - size - 1] == '.');
}

enum match match_shown_name(const char *name, const char *wanted, struct buffer *scratch)
{
    static const unsigned forms[] = {NAME_USUAL, NAME_USUAL & ~NAME_NAMESPACE, NAME_SHORT | NAME_GENERICS,
                                     NAME_SHORT, NAME_USUAL | NAME_NUMBERS,    NAME_USUAL | NAME_MODULE};
    enum match best = match_name(name, wanted);
    for (size_t i = 0; best <= MATCH_PART && i < COUNT_OF(forms); i++) {
        scratch->size = 0;
        size_t note_size = write_csharp_name(scratch, (struct method_name){.frame_name = name}, forms[i]);
        const char *shown = buffer_string(scratch);
        if (scratch->failed)
            break;
        if (strcmp(shown, wanted) == 0 ||
            (is_state_machine(name) && is_same_state_machine(shown, strlen(shown) - note_size, wanted)))
            best = MATCH_BARE_NAME;
        else if (text_contains(shown, wanted))
            best = MATCH_PART;
    }
    return best;
}

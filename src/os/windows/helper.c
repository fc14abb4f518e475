#include "os/helper.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): other systems change it */
void helper_start(struct helper *helper, int *kept, bool (*task)(void *context), void *context)
{
    (void)helper;
    (void)kept;
    (void)task;
    (void)context;
}

void helper_release(struct helper *helper)
{
    (void)helper;
}

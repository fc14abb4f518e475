#include "os/background.h"

#include "os/windows/win32.h"

#include <stdlib.h>

struct background {
    void (*work)(void *context);
    void *context;
    HANDLE thread;
};

static DWORD WINAPI run(void *context)
{
    struct background *background = context;
    background->work(background->context);
    return 0;
}

struct background *background_start(void (*work)(void *context), void *context)
{
    struct background *background = malloc(sizeof *background);
    if (!background)
        return NULL;
    *background = (struct background){.work = work, .context = context};
    background->thread = CreateThread(NULL, 0, run, background, 0, NULL);
    if (background->thread)
        return background;
    free(background);
    return NULL;
}

bool background_is_done(const struct background *background)
{
    return WaitForSingleObject(background->thread, 0) == WAIT_OBJECT_0;
}

void background_finish(struct background *background)
{
    if (background) {
        WaitForSingleObject(background->thread, INFINITE);
        CloseHandle(background->thread);
    }
    free(background);
}

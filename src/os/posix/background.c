#include "os/background.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    STACK_SIZE = 2 * 1024 * 1024 /* musl's default is too small for a pass over a trace */
};

struct background {
    void (*work)(void *context);
    void *context;
    pthread_t thread;
    atomic_bool is_done;
};

static void *run(void *context)
{
    struct background *background = context;
    background->work(background->context);
    atomic_store(&background->is_done, true);
    return NULL;
}

struct background *background_start(void (*work)(void *context), void *context)
{
    struct background *background = malloc(sizeof *background);
    pthread_attr_t attributes;
    if (!background || pthread_attr_init(&attributes) != 0) {
        free(background);
        return NULL;
    }
    *background = (struct background){.work = work, .context = context};
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(&background->thread, &attributes, run, background) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (has_started)
        return background;
    free(background);
    return NULL;
}

bool background_is_done(const struct background *background)
{
    return atomic_load(&background->is_done);
}

void background_finish(struct background *background)
{
    if (background)
        pthread_join(background->thread, NULL);
    free(background);
}

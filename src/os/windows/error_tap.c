#include "os/error_tap.h"

#include "os/file.h"
#include "os/windows/win32.h"

#include <stdlib.h>

enum {
    SETTLE_MS = 500
};

struct draining {
    struct error_ring ring; /* first, so that it leads to the rest */
    HANDLE output;
};

static void release(struct draining *draining)
{
    if (--draining->ring.users > 0)
        return;
    CloseHandle(draining->output);
    free(draining);
}

static DWORD WINAPI drain(void *context)
{
    struct draining *draining = context;
    struct error_ring *ring = &draining->ring;
    for (DWORD size;; ring->written += size) {
        DWORD at = (DWORD)(ring->written % ERROR_TAP_SIZE);
        if (!ReadFile(draining->output, ring->bytes + at, ERROR_TAP_SIZE - at, &size, NULL))
            break;
    }
    release(draining);
    return 0;
}

void error_tap_open(struct error_tap *tap, bool passes_on)
{
    struct draining *draining = passes_on ? NULL : calloc(1, sizeof *draining);
    HANDLE input;
    if (!draining || !CreatePipe(&draining->output, &input, NULL, 0)) {
        free(draining);
        return;
    }
    draining->ring.users = 2;
    HANDLE thread = CreateThread(NULL, 0, drain, draining, 0, NULL);
    if (thread) {
        CloseHandle(thread);
        *tap = (struct error_tap){&draining->ring, file_of(input)};
        return;
    }
    CloseHandle(input);
    CloseHandle(draining->output);
    free(draining);
}

/* A pipe that is being read cannot be asked what it holds, so this waits until nothing more comes. */
void error_tap_settle(const struct error_tap *tap)
{
    enum {
        QUIET_MS = 50
    };
    uint64_t size = UINT64_MAX;
    for (int waited = 0; tap->ring && waited < SETTLE_MS && size != error_tap_size(tap); waited += QUIET_MS) {
        size = error_tap_size(tap);
        Sleep(QUIET_MS);
    }
}

void error_tap_close(struct error_tap *tap)
{
    if (!tap->ring)
        return;
    file_close(tap->input);
    release((struct draining *)tap->ring);
    tap->ring = NULL;
}

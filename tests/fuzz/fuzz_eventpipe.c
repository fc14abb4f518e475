/* nettrace and netperf files, bundles of them, their events' payloads, and all that is made of them. */
#include "fuzz.h"
#include "nettrace/blocks.h"
#include "os/bundle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (nettrace_recognizes((struct bytes){data, size}) || bundle_recognizes((struct bytes){data, size}))
        exercise_trace((struct bytes){data, size});
    return 0;
}

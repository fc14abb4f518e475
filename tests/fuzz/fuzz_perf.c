/* perf.data files with all that is made of them, and jitdumps. */
#include "fuzz.h"
#include "perf/header.h"
#include "perf/jitdump.h"

static bool check_code(void *context, const struct jitdump_code *code)
{
    (void)context;
    require(code->name.size == 0 || !memchr(code->name.data, 0, code->name.size));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    if (perf_recognizes(input)) {
        exercise_trace(input);
    } else if (jitdump_recognizes(input)) {
        struct fuzz_file file = fuzz_file_create(input);
        struct error error = {0};
        fuzz_explained(jitdump_read(&(struct jitdump){.take = check_code}, file.source, &error), &error);
        source_destroy(file.source);
    }
    return 0;
}

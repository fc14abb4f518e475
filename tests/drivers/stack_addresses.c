/* Prints the thread and the addresses of each sample in a nettrace, innermost first and in hexadecimal, so
 * that a test can look them up by itself. */
#include "nettrace/reader.h"
#include "os/source.h"

#include <inttypes.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    struct error error = {0};
    struct source *source = count == 2 ? source_open(arguments[1], &error) : NULL;
    struct reader *reader = source ? nettrace_reader_open(source, (struct read_options){0}, &error) : NULL;
    enum read_status status = READ_FAILED;
    while (reader && (status = reader->next(reader, &error)) == READ_EVENT) {
        const struct event *event = &reader->event;
        if (event->type->provider != PROVIDER_SAMPLE_PROFILER || event->stack.count == 0)
            continue;
        printf("%" PRIu64, event->tid);
        for (size_t i = 0; i < event->stack.count; i++)
            printf(" %" PRIx64, raw_stack_address(&event->stack, i));
        puts("");
    }
    if (reader)
        reader->destroy(reader);
    source_destroy(source);
    fputs(error.message, stderr);
    return status != READ_END;
}

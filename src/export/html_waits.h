/* The waits that a page can show in detail, each with its stack and the chain of threads behind it. */
#ifndef JITSTACK_EXPORT_HTML_WAITS_H
#define JITSTACK_EXPORT_HTML_WAITS_H

#include "export/html_tables.h"
#include "export/state_text.h"

struct page_waits {
    struct page_nodes nodes;
    struct citations citations; /* so that the writer withholds what the filter leaves out */
    bool *shows_process;
    struct state_writer writer;
    struct intern keys;
    VECTOR(struct state_span) spans;
    struct intern activities;
};

/* The content's main part must have its thread times. It must not be moved afterwards. Call page_waits_deinit
 * also after a failure. */
bool page_waits_init(struct page_waits *waits, struct page_tables *tables);
void page_waits_deinit(struct page_waits *waits);

/* Whether the filter takes the thread, which otherwise has no id in the page. */
bool page_shows_thread(const struct page_waits *waits, uint32_t thread);

/* The wait's id in the page; NO_ID if its thread is not shown. */
uint32_t page_wait(struct page_waits *waits, const struct state_span *wait);

/* As members of the open object. */
void write_page_waits(struct page_waits *waits, struct json *json);

/* In whole microseconds from the start of the trace. */
double page_time(const struct overview *overview, int64_t ticks);

#endif

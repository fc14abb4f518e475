#include "page.h"

#include <stdio.h>
#include <stdlib.h>

static enum exit_status write_or_open(jst_trace *trace, const jst_page_options *page, const char *path)
{
    if (path)
        return status_of(jst_trace_write_page(trace, page, path));
    char *opened;
    fflush(stdout);
    enum exit_status status = status_of(jst_trace_open_page(trace, page, &opened));
    if (status == EXIT_DONE)
        fprintf(stderr, "Opened %s\n", opened);
    jst_text_destroy(opened);
    return status;
}

enum exit_status make_page(struct session *session, struct session *base, jst_scale scale, const char *path)
{
    jst_profile_options profile = {.async = true};
    jst_profile_options base_profile = profile;
    session_fill_options(session, &profile);
    jst_page_options page = {.size = sizeof page,
                             .profile = &profile,
                             .opens_with_metric = is_metric_given(session->arguments),
                             .scale = scale};
    if (base) {
        session_fill_options(base, &base_profile);
        page.base = base->trace;
        page.base_profile = &base_profile;
    }
    page.source_maps = option_values(session->arguments, "source-map", &page.source_map_count);
    enum exit_status status = write_or_open(session->trace, &page, path);
    free((void *)page.source_maps);
    free_profile_options(&profile);
    free_profile_options(&base_profile);
    return status;
}

enum exit_status make_page_of_recording(const char *recording, bool force, const char *path)
{
    jst_open_options opening = {.size = sizeof opening, .force = force};
    jst_profile_options profile = {.size = sizeof profile, .async = true};
    jst_page_options page = {.size = sizeof page, .profile = &profile};
    jst_trace *trace = NULL;
    enum exit_status status = status_of(jst_trace_open(&recording, 1, &opening, &trace));
    if (status == EXIT_DONE)
        status = write_or_open(trace, &page, path);
    jst_trace_close(trace);
    return status;
}

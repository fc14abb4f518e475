/* `jitstack report --by-request`: a row for each route, and the requests that did not end. */
#ifndef JITSTACK_EXPORT_REQUEST_REPORT_H
#define JITSTACK_EXPORT_REQUEST_REPORT_H

#include "export/report.h"

/* The profile's requests must be summed up. Of the options, only the limit, JSON and the style matter. */
bool write_request_report(struct buffer *out, struct subject subject, const struct report_options *options);

#endif

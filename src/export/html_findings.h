/* The findings of `report` for the page: its hottest methods, and its very sentences with what they cite. */
#ifndef JITSTACK_EXPORT_HTML_FINDINGS_H
#define JITSTACK_EXPORT_HTML_FINDINGS_H

#include "export/html_waits.h"

/* As members of the open object. Only a name that the page already has becomes a link. */
void write_page_findings(struct page_waits *waits, struct json *json);

#endif

/* Converts the options of trimming, which recording an ETW session has too. */
#ifndef JITSTACK_API_TRIM_H
#define JITSTACK_API_TRIM_H

#include "api/api.h"
#include "rewrite/copy.h"

/* Free the options' shifts also after a failure. */
bool api_read_trim(const jst_trim_options *given, struct copy_options *options, struct error *error);

#endif

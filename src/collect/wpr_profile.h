/* A Windows Performance Recorder profile whose trace can be named after a shutdown. */
#ifndef JITSTACK_COLLECT_WPR_PROFILE_H
#define JITSTACK_COLLECT_WPR_PROFILE_H

#include "base/buffer.h"

void write_wpr_profile(struct buffer *out, bool is_cpu_only);

#endif

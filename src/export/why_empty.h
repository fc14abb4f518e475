/* Why a profile has nothing in it, and which metrics the trace does have. */
#ifndef JITSTACK_EXPORT_WHY_EMPTY_H
#define JITSTACK_EXPORT_WHY_EMPTY_H

#include "export/subject.h"

struct reason {
    char text[400];
};

struct reason why_empty(struct subject subject);

#endif

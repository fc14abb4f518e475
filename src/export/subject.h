/* A profile, with what it was made from. */
#ifndef JITSTACK_EXPORT_SUBJECT_H
#define JITSTACK_EXPORT_SUBJECT_H

#include "model/overview.h"
#include "model/profile.h"

struct subject {
    const struct overview *overview;
    const struct profile *profile;
};

#endif

/* A SQLite database. docs/reference/exports.md describes its tables. */
#ifndef JITSTACK_EXPORT_SQLITE_H
#define JITSTACK_EXPORT_SQLITE_H

#include "export/subject.h"
#include "os/output.h"

/* The profile must have kept its order. */
bool export_sqlite(struct output *output, struct subject subject);

#endif

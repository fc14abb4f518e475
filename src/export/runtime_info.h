/* The part of `jitstack info` that tells what the runtime did, and how processes began and ended. */
#ifndef JITSTACK_EXPORT_RUNTIME_INFO_H
#define JITSTACK_EXPORT_RUNTIME_INFO_H

#include "export/json.h"
#include "export/subject.h"

/* The member `runtime`, of one process or, with NO_ID, of all together. */
void write_runtime_json(struct json *json, struct subject subject, uint32_t process);
/* The members `start`, `exit`, `exit_code` and `ending`. */
void write_life_json(struct json *json, const struct overview *overview, const struct process *process);

/* These write nothing if nothing is known. The second is to follow the process's name. */
void write_runtime_text(struct buffer *out, struct subject subject);
void write_life_text(struct buffer *out, const struct overview *overview, const struct process *process);

#endif

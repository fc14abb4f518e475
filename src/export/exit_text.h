/* Says what ended the processes of a recording, where its recorder could tell. */
#ifndef JITSTACK_EXPORT_EXIT_TEXT_H
#define JITSTACK_EXPORT_EXIT_TEXT_H

#include "export/json.h"
#include "model/timeline.h"

/* Lines of the verdict. False if no process has such a note. */
bool write_exit_lines(struct buffer *out, const struct timeline *timeline);
/* Whether more than a status is known. */
bool has_noted_death(const struct process *process);
/* Such as " died of SIGKILL". */
void write_death_words(struct buffer *out, const struct timeline *timeline, const struct process *process);
/* The member `death`: an object, or null for no process, or if no more than a status is known. */
void write_death_json(struct json *json, const struct timeline *timeline, const struct process *process);
/* The same, of the process that the verdict names first. */
void write_first_death_json(struct json *json, const struct timeline *timeline);

#endif

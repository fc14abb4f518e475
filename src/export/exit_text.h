/* Says what ended the processes of a recording, where its recorder could tell. */
#ifndef JITSTACK_EXPORT_EXIT_TEXT_H
#define JITSTACK_EXPORT_EXIT_TEXT_H

#include "export/json.h"
#include "model/profile.h"

/* Lines of the verdict, for the processes that the profile is of. False if no process has such a note. */
bool write_exit_lines(struct buffer *out, const struct profile *profile);
/* Whether more than a status is known. */
bool has_noted_death(const struct process *process);
/* Such as " died of SIGKILL". */
void write_death_words(struct buffer *out, const struct timeline *timeline, const struct process *process);
/* The member `death`: an object, or null for no process, or if no more than a status is known. */
void write_death_json(struct json *json, const struct timeline *timeline, const struct process *process);
/* The same, of the process that the verdict names first. */
void write_first_death_json(struct json *json, const struct profile *profile);

#endif

/* Threads, their waits and the chains behind those, in sentences and in JSON. */
#ifndef JITSTACK_EXPORT_STATE_TEXT_H
#define JITSTACK_EXPORT_STATE_TEXT_H

#include "export/citations.h"
#include "export/json.h"
#include "export/readable.h"
#include "export/subject.h"
#include "model/wait_sites.h"

/* Builds one sentence at a time, and writes it fitted to the style. */
struct state_writer {
    struct buffer *out;
    struct text_style style;
    const struct overview *overview;
    const struct profile *profile;
    const struct stack_table *stacks;
    const struct thread_times *times;
    struct time_span span; /* what is selected of the trace */
    bool names_processes;  /* there is more than one */
    struct buffer sentence;
    /* Set only for the page. That is passed on, so it also tells nothing of threads that a filter leaves out.
     */
    struct citations *citations;
};

/* The profile must have its thread times. */
struct state_writer state_writer_for(struct buffer *out, struct subject subject, struct text_style style);
/* False if memory ran out at any time. */
bool state_writer_finish(struct state_writer *writer);

double seconds_at(const struct state_writer *writer, int64_t ticks);
uint64_t ns_between(const struct state_writer *writer, int64_t start, int64_t end);

/* These append to the sentence. */
void say(struct state_writer *writer, const char *text);
void say_trace_text(struct state_writer *writer, const char *text);
void say_duration(struct state_writer *writer, uint64_t ns);
void say_exit_code(struct state_writer *writer, int32_t code);
void say_process(struct state_writer *writer, uint32_t process);
/* With its process, unless that is `known_process`. */
void say_thread(struct state_writer *writer, uint32_t thread, uint32_t known_process);
void say_method(struct state_writer *writer, uint32_t node);
/* " in Stock.Get()", if the stack tells that much. */
void say_place(struct state_writer *writer, uint32_t stack);
/* "waiting for a lock in Stock.Get()", or "running in Pricing.Score(int)". */
void say_activity(struct state_writer *writer, const struct state_span *span);
/* Writes the sentence after the prefix, and empties it. */
void end_sentence(struct state_writer *writer, const char *prefix);

/* A line for each thread behind the wait, each after `indent`. */
void write_chain(struct state_writer *writer, const struct state_span *wait, const char *indent);
/* A row with the site's time, and its chain. */
void write_wait_site(struct state_writer *writer, const struct wait_site *site);
void write_deadlocks(struct state_writer *writer);

/* As members of the open object. */
void write_thread_json(struct state_writer *writer, struct json *json, uint32_t thread);
/* As an object, with the chain if it is a wait. */
void write_span_json(struct state_writer *writer, struct json *json, const char *key,
                     const struct state_span *span);
void write_wait_sites_json(struct state_writer *writer, struct json *json, const char *key,
                           const struct wait_site *sites, size_t count);

#endif

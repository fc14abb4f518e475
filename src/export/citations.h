/* What each sentence of the findings is about, so that the page can link it to its evidence. The functions
 * that note something do nothing for NULL. */
#ifndef JITSTACK_EXPORT_CITATIONS_H
#define JITSTACK_EXPORT_CITATIONS_H

#include "base/buffer.h"
#include "model/thread_states.h"

enum mention_kind {
    MENTION_METHOD, /* its id is a node */
    MENTION_THREAD,
    MENTION_PROCESS,
};

struct mention {
    enum mention_kind kind;
    uint32_t id;
    size_t from; /* in the sentence, in bytes */
    size_t to;
};

struct cited_sentence {
    uint32_t line; /* in `lines`: its prefix and its text */
    size_t prefix_size;
    size_t first_mention;
    size_t mention_count;
    struct state_span wait; /* empty if it tells of none */
    size_t link;            /* 0 for the wait itself, and from 1 for the links of its chain */
};

/* Zero it and set the first member. */
struct citations {
    const bool *shows_process; /* for each of the timeline's: whether the sentences may name it */
    struct intern lines;
    VECTOR(struct mention) mentions;
    VECTOR(struct cited_sentence) sentences;
    struct cited_sentence open;
    bool failed;
};

void citations_deinit(struct citations *citations);

/* The sentence names something from byte `from` to its present end. */
void cite_mention(struct citations *citations, enum mention_kind kind, uint32_t id, size_t from,
                  const struct buffer *sentence);
/* The first wait that is cited for a sentence counts. */
void cite_wait(struct citations *citations, const struct state_span *wait, size_t link);
void citations_end_sentence(struct citations *citations, const char *prefix, const char *text);

#endif

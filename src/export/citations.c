#include "export/citations.h"

void citations_deinit(struct citations *citations)
{
    intern_deinit(&citations->lines);
    vector_free(&citations->mentions);
    vector_free(&citations->sentences);
}

void cite_mention(struct citations *citations, enum mention_kind kind, uint32_t id, size_t from,
                  const struct buffer *sentence)
{
    if (citations)
        citations->failed |=
            !vector_push(&citations->mentions, (struct mention){kind, id, from, sentence->size});
}

void cite_wait(struct citations *citations, const struct state_span *wait, size_t link)
{
    if (!citations || wait->state != STATE_BLOCKED || citations->open.wait.end > citations->open.wait.start)
        return;
    citations->open.wait = *wait;
    citations->open.link = link;
}

void citations_end_sentence(struct citations *citations, const char *prefix, const char *text)
{
    if (!citations)
        return;
    struct buffer line = {0};
    buffer_format(&line, "%s%s", prefix, text);
    struct cited_sentence *sentence = &citations->open;
    sentence->line = line.failed ? NO_ID : intern_add(&citations->lines, line.data, line.size);
    sentence->prefix_size = strlen(prefix);
    sentence->mention_count = citations->mentions.count - sentence->first_mention;
    citations->failed |= sentence->line == NO_ID || !vector_push(&citations->sentences, *sentence);
    *sentence = (struct cited_sentence){.first_mention = citations->mentions.count};
    buffer_deinit(&line);
}

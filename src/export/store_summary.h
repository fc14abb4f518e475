/* Says for each image what came of making its symbols. */
#ifndef JITSTACK_EXPORT_STORE_SUMMARY_H
#define JITSTACK_EXPORT_STORE_SUMMARY_H

#include "export/json.h"
#include "trace/symbol_store.h"

struct store_summary {
    struct buffer text; /* the result, which the caller frees */
    bool as_json;
    struct json json;
    struct text_converter converter;
    struct buffer valid;
};

/* Call store_summary_deinit also after a failure. */
bool store_summary_init(struct store_summary *summary, bool as_json, struct error *error);
void store_summary_deinit(struct store_summary *summary);
/* A store maker's `report`, whose context is the summary. */
void store_summary_add(void *context, struct store_entry *entry);
void store_summary_finish(struct store_summary *summary, const struct store_maker *maker);

#endif

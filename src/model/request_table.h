/* What a pass learnt of a web server's requests: how many each route had, their lengths and their cost. */
#ifndef JITSTACK_MODEL_REQUEST_TABLE_H
#define JITSTACK_MODEL_REQUEST_TABLE_H

#include "model/route_tree.h"

struct stack_test;

/* What the user asked for. A zeroed one is nothing. */
struct request_choice {
    const char *const *texts; /* only the requests that match one of these count; none means all cost does */
    size_t text_count;
    bool by_route;
};

/* Requests of one route whose lengths are within 2% of each other. */
struct length_class {
    uint32_t route;
    uint64_t count;
    uint64_t ns;
};

struct route_cost {
    uint32_t route;
    uint32_t node;
    uint64_t cost;
    uint64_t blocked_ns;
};

struct unfinished_request {
    double since; /* in seconds of the trace */
    uint64_t ns;  /* until the end of the trace or of its process */
    uint32_t serial;
    uint32_t pid;
    char *text; /* "GET /orders/17" */
};

struct route_summary {
    uint32_t name; /* in the table's names */
    struct route totals;
    bool is_no_request;
    bool has_lengths;
    uint64_t median_ns;
    uint64_t p99_ns;
};

struct request_table {
    bool is_filtered;
    bool by_route;
    bool has_blocked_time;
    bool has_losses;
    uint64_t count;        /* of the selected requests */
    uint64_t untied_count; /* of those whose cost the trace does not tell */
    struct buffer filter;  /* as reports show it, escaped */
    struct route_tree tree;
    VECTOR(struct length_class) lengths;
    struct id_map length_ids;
    VECTOR(struct route_cost) costs;
    struct id_map cost_ids;
    VECTOR(struct unfinished_request) unfinished; /* oldest first, once summed up */
    VECTOR(struct route_summary) summaries;       /* the costliest first, and last what is in no request */
    struct intern names;
};

/* NULL when out of memory. */
struct request_table *request_table_create(const struct request_choice *choice);
void request_table_destroy(struct request_table *table);

/* Whether the cost of that route counts. The table can be NULL. */
static inline bool request_table_takes(const struct request_table *table, uint32_t route)
{
    return !table || !table->is_filtered || route != NO_ROUTE;
}

bool request_table_add_length(struct request_table *table, uint32_t route, uint64_t ns);
bool request_table_add_cost(struct request_table *table, struct route_cost cost);

/* Makes the summaries, from the cost of the stacks that pass the test, or of all if that is NULL. */
bool request_table_sum_up(struct request_table *table, const struct stack_test *test);

#endif

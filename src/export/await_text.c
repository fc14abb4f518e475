#include "export/await_text.h"

#include "base/escape.h"
#include "export/name_column.h"

#include <stdio.h>

enum {
    MOST_CHAINS = 4,
    MOST_LINKS = 5,
    SHARE_SHOWN = 50, /* what takes less than a fiftieth of the trace's length is left out */
};

/* Sites that are summed up by a key. Each sum keeps the node of its first. */
struct site_sums {
    struct intern keys;
    VECTOR(struct await_site) sites;
};

static void site_sums_deinit(struct site_sums *sums)
{
    intern_deinit(&sums->keys);
    vector_free(&sums->sites);
}

static bool add_site(struct site_sums *sums, const void *key, size_t size, struct await_site site)
{
    uint32_t id = intern_add(&sums->keys, key, size);
    if (id == NO_ID || id == sums->sites.count)
        return id != NO_ID && vector_push(&sums->sites, site);
    struct await_site *sum = &sums->sites.items[id];
    sum->count += site.count;
    sum->ns = add_saturating(sum->ns, site.ns);
    sum->own_ns = add_saturating(sum->own_ns, site.own_ns);
    sum->longest_ns = max_u64(sum->longest_ns, site.longest_ns);
    sum->pending_count += site.pending_count;
    if (site.oldest_pending < sum->oldest_pending)
        sum->oldest_pending_until = site.oldest_pending_until;
    sum->oldest_pending = min_i64(sum->oldest_pending, site.oldest_pending);
    return true;
}

static const char *name_at(const struct stack_table *stacks, uint32_t node)
{
    return intern_string(&stacks->names, node_frame(stacks, node)->name);
}

/* The program's own async methods in a stack, innermost first. */
struct own_chain {
    uint32_t nodes[MOST_LINKS];
    size_t count;
    bool has_more;
};

static struct own_chain own_chain_of(const struct state_writer *writer, uint32_t node)
{
    struct own_chain chain = {0};
    while ((node = stack_role_of(&writer->times->roles, node).site) != ROOT_NODE && !chain.has_more) {
        if (is_state_machine(name_at(writer->stacks, node))) {
            chain.has_more = chain.count == MOST_LINKS;
            if (!chain.has_more)
                chain.nodes[chain.count++] = node;
        }
        node = node_parent(writer->stacks, node);
    }
    return chain;
}

/* A host awaits that for as long as it runs. */
static bool is_idle(const struct stack_table *stacks, uint32_t node)
{
    return strstr(name_at(stacks, node), "<WaitForShutdownAsync>") != NULL;
}

/* The framework's awaits count for the program's method that they are nested in. */
static bool sum_by_chain(struct site_sums *sums, const struct state_writer *writer)
{
    const struct profile *profile = writer->profile;
    for (const struct await_site *at = profile->awaits.items; at < vector_end(&profile->awaits); at++) {
        struct await_site site = *at;
        struct own_chain chain = own_chain_of(writer, site.node);
        if (chain.count == 0 || is_idle(writer->stacks, site.node))
            continue;
        uint32_t key[MOST_LINKS];
        for (size_t i = 0; i < chain.count; i++)
            key[i] = node_frame(writer->stacks, chain.nodes[i])->name;
        if (chain.nodes[0] != site.node)
            site.count = site.ns = site.longest_ns = 0;
        if (!add_site(sums, key, chain.count * sizeof *key, site))
            return false;
    }
    return true;
}

static int compare_own_times(const void *left, const void *right)
{
    const struct await_site *a = left;
    const struct await_site *b = right;
    return a->own_ns != b->own_ns ? COMPARE(b->own_ns, a->own_ns) : COMPARE(a->node, b->node);
}

static int compare_times(const void *left, const void *right)
{
    const struct await_site *a = left;
    const struct await_site *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->node, b->node);
}

static int compare_ages(const void *left, const void *right)
{
    const struct await_site *a = left;
    const struct await_site *b = right;
    return a->oldest_pending != b->oldest_pending ? COMPARE(a->oldest_pending, b->oldest_pending)
                                                  : COMPARE(a->node, b->node);
}

static void say_link(struct state_writer *writer, uint32_t node)
{
    if (writer->style.full_names) {
        say_method(writer, node);
        return;
    }
    struct buffer name = {0};
    struct method_name method = {name_at(writer->stacks, node), STATE_MACHINE_ASYNC, NULL};
    size_t note = write_csharp_name(&name, method, NAME_OUTER_CLASSES);
    /* All of them are async, so only a line is worth saying. */
    const char *text = buffer_string(&name);
    const char *rest = name.failed ? "" : text + name.size - note;
    rest += strncmp(rest, " async", strlen(" async")) == 0 ? strlen(" async") : 0;
    struct buffer shown = {0};
    buffer_format(&shown, "%.*s%s", name.failed ? 0 : (int)(name.size - note), text, rest);
    size_t from = writer->sentence.size;
    say_trace_text(writer, buffer_string(&shown));
    cite_mention(writer->citations, MENTION_METHOD, node, from, &writer->sentence);
    writer->sentence.failed |= name.failed || shown.failed;
    buffer_deinit(&shown);
    buffer_deinit(&name);
}

static void say_chain(struct state_writer *writer, uint32_t node)
{
    struct own_chain chain = own_chain_of(writer, node);
    say(writer, chain.has_more ? "... > " : "");
    for (size_t i = chain.count; i-- > 0;) {
        say_link(writer, chain.nodes[i]);
        say(writer, i > 0 ? " > " : "");
    }
}

static void end_row(struct state_writer *writer, uint64_t ns)
{
    char prefix[2 * sizeof(struct duration_text)];
    snprintf(prefix, sizeof prefix, "%10s  ", duration_text(ns).text);
    end_sentence(writer, prefix);
}

void write_leading_awaits(struct state_writer *writer)
{
    struct site_sums sums = {0};
    writer->sentence.failed |= !sum_by_chain(&sums, writer);
    vector_sort(&sums.sites, compare_own_times);
    uint64_t least_ns = ns_between(writer, writer->span.from, writer->span.until) / SHARE_SHOWN;
    size_t shown = 0;
    for (const struct await_site *site = sums.sites.items;
         site < vector_end(&sums.sites) && shown < MOST_CHAINS; site++) {
        if (site->count == 0 || min_u64(site->own_ns, site->ns) <= least_ns)
            continue;
        buffer_text(writer->out, shown++ == 0 ? "\nAwaits\n" : "");
        say_chain(writer, site->node);
        /* The rest is in nested awaits, or outside the selected time. */
        bool is_part = site->own_ns < site->ns - site->ns / 10;
        if (site->count > 1)
            buffer_format(&writer->sentence, "; %s%s awaits of %s on average", is_part ? "part of " : "",
                          grouped(site->count).text, duration_text(site->ns / site->count).text);
        end_row(writer, site->own_ns);
    }
    site_sums_deinit(&sums);
}

static bool find_pending(struct site_sums *sums, const struct state_writer *writer)
{
    bool ok = sum_by_chain(sums, writer);
    vector_sort(&sums->sites, compare_ages);
    while (sums->sites.count > 0 && vector_last(&sums->sites)->pending_count == 0)
        sums->sites.count--;
    return ok;
}

void write_pending_awaits(struct state_writer *writer, size_t limit)
{
    struct site_sums sums = {0};
    writer->sentence.failed |= !find_pending(&sums, writer);
    buffer_text(writer->out,
                sums.sites.count > 0 ? "\nStill awaiting at the end of the trace, oldest first\n" : "");
    for (size_t i = 0; i < min_u64(sums.sites.count, limit); i++) {
        const struct await_site *site = &sums.sites.items[i];
        say_chain(writer, site->node);
        if (site->pending_count > 1)
            buffer_format(&writer->sentence, "; the oldest of %s", grouped(site->pending_count).text);
        end_row(writer, ns_between(writer, site->oldest_pending, site->oldest_pending_until));
    }
    if (sums.sites.count > limit) {
        buffer_format(&writer->sentence, "and %s more; see `jitstack threads`",
                      grouped(sums.sites.count - limit).text);
        end_sentence(writer, "            ");
    }
    site_sums_deinit(&sums);
}

void write_pending_awaits_json(struct state_writer *writer, struct json *json)
{
    struct site_sums sums = {0};
    writer->sentence.failed |= !find_pending(&sums, writer);
    json_open(json, "pending_awaits", '[');
    for (const struct await_site *site = sums.sites.items; site < vector_end(&sums.sites); site++) {
        json_open(json, NULL, '{');
        json_decimal(json, "since", seconds_at(writer, site->oldest_pending), 6);
        json_unsigned(json, "count", site->pending_count);
        json_open(json, "stack", '[');
        for (uint32_t node = own_chain_of(writer, site->node).nodes[0]; node != ROOT_NODE;
             node = node_parent(writer->stacks, node))
            json_string(json, NULL, name_at(writer->stacks, node));
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
    site_sums_deinit(&sums);
}

static bool sum_by_name(struct site_sums *sums, const struct profile *profile, size_t limit)
{
    for (const struct await_site *site = profile->awaits.items; site < vector_end(&profile->awaits); site++) {
        uint32_t name = node_frame(profile->stacks, site->node)->name;
        if (site->count > 0 && !add_site(sums, &name, sizeof name, *site))
            return false;
    }
    vector_sort(&sums->sites, compare_times);
    sums->sites.count = (size_t)min_u64(sums->sites.count, limit);
    return true;
}

bool write_await_sites(struct buffer *out, const struct profile *profile, size_t limit,
                       struct text_style style)
{
    static const char heading[] = "     Count      Mean   Longest   ";
    struct site_sums sums = {0};
    bool ok = sum_by_name(&sums, profile, limit);
    if (sums.sites.count > 0) {
        buffer_text(out, "\n");
        write_fitted_lines(out, heading, "Awaits that ended", style);
    }
    for (const struct await_site *site = sums.sites.items; site < vector_end(&sums.sites); site++) {
        buffer_format(out, "%10s %9s %9s   ", grouped(site->count).text,
                      duration_text(site->ns / site->count).text, duration_text(site->longest_ns).text);
        write_frame_name(out, profile->stacks, node_frame(profile->stacks, site->node), style,
                         room_after(style, sizeof heading - 1));
        buffer_text(out, "\n");
    }
    site_sums_deinit(&sums);
    return ok;
}

bool write_await_sites_json(struct json *json, const struct profile *profile, size_t limit)
{
    struct site_sums sums = {0};
    bool ok = sum_by_name(&sums, profile, limit);
    json_open(json, "awaits", '[');
    for (const struct await_site *site = sums.sites.items; site < vector_end(&sums.sites); site++) {
        json_open(json, NULL, '{');
        json_string(json, "name", name_at(profile->stacks, site->node));
        json_unsigned(json, "count", site->count);
        json_unsigned(json, "ns", site->ns);
        json_unsigned(json, "longest_ns", site->longest_ns);
        json_close(json, '}');
    }
    json_close(json, ']');
    site_sums_deinit(&sums);
    return ok;
}

#include "export/folded.h"

#include "base/escape.h"
#include "export/labels.h"

#include <inttypes.h>
#include <string.h>

/* The cost of one stack under one label. */
struct line {
    const char *label;
    uint32_t rank;
    uint32_t node;
    uint64_t weight;
};

/* The profile's tree again, but by text: frames of one name become one. All threads share it, so its size is
 * at most the profile's, however long the output is. */
struct folding {
    const struct profile *profile;
    struct intern texts;
    struct stack_tree tree;
    uint32_t *folded_nodes; /* by the profile's node */
    uint32_t *ranks;        /* by node plus 1: its place in the output, after the empty stack's 0 */
    VECTOR(struct line) lines;
    struct buffer text;
};

struct child {
    uint32_t parent_plus_one;
    uint32_t node;
    const char *text;
};

static bool keep_text(struct folding *folding, uint32_t *id)
{
    *id = folding->text.failed ? NO_ID : intern_add(&folding->texts, folding->text.data, folding->text.size);
    folding->text.size = 0;
    return *id != NO_ID;
}

static uint32_t folded_node(const struct folding *folding, uint32_t profile_node)
{
    return profile_node == ROOT_NODE ? ROOT_NODE : folding->folded_nodes[profile_node];
}

static bool fold_tree(struct folding *folding)
{
    const struct profile *profile = folding->profile;
    uint32_t *text_of_name = allocate_zeroed(profile->stacks->names.entries.count, sizeof *text_of_name);
    folding->folded_nodes = allocate_zeroed(profile->stacks->tree.nodes.count, sizeof *folding->folded_nodes);
    bool ok = text_of_name && folding->folded_nodes;
    for (uint32_t name = 0; ok && name < profile->stacks->names.entries.count; name++) {
        escape_text(&folding->text, ESCAPE_FOLDED, intern_string(&profile->stacks->names, name));
        ok = keep_text(folding, &text_of_name[name]);
    }
    for (uint32_t node = 0; ok && node < profile->stacks->tree.nodes.count; node++) {
        folding->folded_nodes[node] = folded_node(folding, node_parent(profile->stacks, node));
        ok = stack_tree_descend(&folding->tree, &folding->folded_nodes[node],
                                text_of_name[node_frame(profile->stacks, node)->name]);
    }
    free(text_of_name);
    return ok;
}

static int compare_children(const void *left, const void *right)
{
    const struct child *a = left;
    const struct child *b = right;
    return a->parent_plus_one != b->parent_plus_one ? COMPARE(a->parent_plus_one, b->parent_plus_one)
                                                    : strcmp(a->text, b->text);
}

/* Depth first, with siblings in order of their text. */
static bool rank_nodes(struct folding *folding)
{
    uint32_t count = (uint32_t)folding->tree.nodes.count;
    struct child *children = allocate_zeroed(count, sizeof *children);
    uint32_t *descendants = allocate_zeroed((size_t)count + 1, sizeof *descendants); /* by node plus 1 */
    uint32_t *ranks = folding->ranks = allocate_zeroed((size_t)count + 1, sizeof *ranks);
    bool ok = children && descendants && ranks;
    if (ok) {
        for (uint32_t i = count; i-- > 0;) {
            struct stack_node node = folding->tree.nodes.items[i];
            children[i] = (struct child){node.parent + 1, i, intern_string(&folding->texts, node.frame)};
            descendants[children[i].parent_plus_one] += 1 + descendants[i + 1];
        }
        sort_items(children, count, sizeof *children, compare_children);
        for (uint32_t i = 0, next = 0; i < count; i++) {
            if (i == 0 || children[i].parent_plus_one != children[i - 1].parent_plus_one)
                next = ranks[children[i].parent_plus_one] + 1;
            ranks[children[i].node + 1] = next;
            next += 1 + descendants[children[i].node + 1];
        }
    }
    free(children);
    free(descendants);
    return ok;
}

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    return a->label != b->label ? strcmp(a->label, b->label) : COMPARE(a->rank, b->rank);
}

static bool list_lines(struct folding *folding)
{
    const struct profile *profile = folding->profile;
    const char **labels = (const char **)allocate_zeroed(profile->stacks->threads.count, sizeof *labels);
    bool ok = labels != NULL;
    for (size_t i = 0; ok && i < profile->stacks->threads.count; i++) {
        uint32_t label;
        write_process_label(&folding->text, ESCAPE_FOLDED, profile->stacks->timeline,
                            profile->stacks->threads.items[i].process);
        buffer_text(&folding->text, ";");
        write_thread_label(&folding->text, profile->stacks->threads.items[i].tid);
        ok = keep_text(folding, &label);
        labels[i] = intern_string(&folding->texts, label);
    }
    for (size_t i = 0; ok && i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        uint32_t node = folded_node(folding, profile_recorded_stack(profile, row));
        struct line line = {labels[row->thread], folding->ranks[(uint32_t)(node + 1)], node, row->weight};
        ok = vector_push(&folding->lines, line);
    }
    free((void *)labels);
    sort_items(folding->lines.items, folding->lines.count, sizeof *folding->lines.items, compare_lines);
    return ok;
}

/* The tree leads from the leaf to the root, so the frames are filled in from the end. */
static void write_line(const struct folding *folding, struct line line, struct buffer *out)
{
    const struct stack_node *nodes = folding->tree.nodes.items;
    size_t size = 0;
    for (uint32_t node = line.node; node != ROOT_NODE; node = nodes[node].parent)
        size += 1 + intern_bytes(&folding->texts, nodes[node].frame).size;
    buffer_text(out, line.label);
    uint8_t *frames = buffer_extend(out, size);
    for (uint32_t node = line.node; frames && node != ROOT_NODE; node = nodes[node].parent) {
        struct bytes text = intern_bytes(&folding->texts, nodes[node].frame);
        size -= 1 + text.size;
        frames[size] = ';';
        memcpy(frames + size + 1, text.data, text.size);
    }
    buffer_format(out, " %" PRIu64 "\n", line.weight);
}

static void write_lines(const struct folding *folding, struct output *output)
{
    const struct line *lines = folding->lines.items;
    for (size_t i = 0; i < folding->lines.count && output_drain(output);) {
        struct line sum = lines[i++];
        for (; i < folding->lines.count && lines[i].label == sum.label && lines[i].node == sum.node; i++)
            sum.weight += lines[i].weight;
        if (sum.weight > 0)
            write_line(folding, sum, &output->pending);
    }
}

bool export_folded(struct output *output, struct subject subject)
{
    struct folding folding = {.profile = subject.profile};
    bool ok = fold_tree(&folding) && rank_nodes(&folding) && list_lines(&folding);
    if (ok)
        write_lines(&folding, output);
    intern_deinit(&folding.texts);
    stack_tree_deinit(&folding.tree);
    free(folding.folded_nodes);
    free(folding.ranks);
    vector_free(&folding.lines);
    buffer_deinit(&folding.text);
    return ok;
}

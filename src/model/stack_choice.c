#include "model/stack_choice.h"

#include "base/escape.h"
#include "model/name_match.h"
#include "model/user_code.h"

enum mark {
    HAS_FOCUS = 1,
    HAS_EXCLUDED = 2,
    HAS_USER_CODE = 4,
};

static bool matches_any(const char *name, const char *const *texts, size_t count, struct buffer *scratch)
{
    for (size_t i = 0; i < count; i++)
        if (match_shown_name(name, texts[i], scratch) != MATCH_NONE)
            return true;
    return false;
}

bool stack_test_init(struct stack_test *test, const struct stack_table *stacks,
                     const struct stack_choice *choice)
{
    test->needed = (choice->focus_count ? HAS_FOCUS : 0) | (choice->my_code ? HAS_USER_CODE : 0);
    test->marks = allocate_zeroed(stacks->tree.nodes.count, sizeof *test->marks);
    uint8_t *by_frame = allocate_zeroed(stacks->frames.count, sizeof *by_frame);
    struct buffer scratch = {0};
    bool ok = test->marks && by_frame;
    for (size_t i = 0; ok && i < stacks->frames.count; i++) {
        const struct frame *frame = &stacks->frames.items[i];
        const char *name = intern_string(&stacks->names, frame->name);
        by_frame[i] =
            (matches_any(name, choice->focus, choice->focus_count, &scratch) ? HAS_FOCUS : 0) |
            (matches_any(name, choice->exclude, choice->exclude_count, &scratch) ? HAS_EXCLUDED : 0) |
            (choice->my_code && frame_is_user_code(stacks, frame) ? HAS_USER_CODE : 0);
        ok = !scratch.failed;
    }
    for (size_t i = 0; ok && i < stacks->tree.nodes.count; i++) {
        struct stack_node node = stacks->tree.nodes.items[i];
        test->marks[i] = by_frame[node.frame] | (node.parent == ROOT_NODE ? 0 : test->marks[node.parent]);
    }
    buffer_deinit(&scratch);
    free(by_frame);
    return ok;
}

void stack_test_deinit(struct stack_test *test)
{
    free(test->marks);
}

bool stack_test_keeps(const struct stack_test *test, uint32_t node)
{
    return (node == ROOT_NODE ? 0 : test->marks[node]) == test->needed;
}

/* Adds the rows anew, so that those which come to have one stack are joined. Either of `test` and `new_nodes`
 * can be NULL. */
static bool rebuild_rows(struct profile *profile, const struct stack_test *test, const uint32_t *new_nodes)
{
    struct profile rebuilt = {0};
    uint32_t *new_rows = allocate_zeroed(profile->rows.count, sizeof *new_rows);
    bool ok = new_rows != NULL;
    for (size_t i = 0; ok && i < profile->rows.count; i++) {
        struct profile_row row = profile->rows.items[i];
        new_rows[i] = NO_ID;
        if (test && !stack_test_keeps(test, row.node))
            continue;
        if (new_nodes && row.node != ROOT_NODE)
            row.node = new_nodes[row.node];
        ok = profile_add(&rebuilt, row, 0);
        new_rows[i] = ok ? rebuilt.last_rows.items[row.thread] : NO_ID;
    }
    if (ok) {
        size_t kept = 0;
        for (size_t i = 0; i < profile->samples.count; i++) {
            struct profile_sample sample = profile->samples.items[i];
            sample.row = new_rows[sample.row];
            if (sample.row != NO_ID)
                profile->samples.items[kept++] = sample;
        }
        profile->samples.count = kept;
        profile->left_out += profile->weight - rebuilt.weight;
        profile->count = rebuilt.count;
        profile->weight = rebuilt.weight;
        profile_swap_rows(profile, &rebuilt);
    }
    profile_deinit(&rebuilt);
    free(new_rows);
    return ok;
}

static size_t keep_user_code(void *context, const uint32_t *frame, const uint32_t **replacements)
{
    const bool *is_kept = context;
    *replacements = frame;
    return is_kept[*frame];
}

static bool drop_other_code(struct profile *profile)
{
    struct stack_table *stacks = profile->stacks;
    bool *is_kept = allocate_zeroed(stacks->frames.count, sizeof *is_kept);
    if (!is_kept)
        return false;
    for (size_t i = 0; i < stacks->frames.count; i++)
        is_kept[i] =
            stacks->frames.items[i].label != NO_ID || frame_is_user_code(stacks, &stacks->frames.items[i]);
    uint32_t *new_nodes = stack_table_rewrite(stacks, keep_user_code, is_kept);
    bool ok = new_nodes && rebuild_rows(profile, NULL, new_nodes);
    free(new_nodes);
    free(is_kept);
    return ok;
}

static bool describe_choice(struct profile *profile, const struct stack_choice *choice)
{
    struct buffer text = {0};
    for (size_t i = 0; i < choice->focus_count; i++)
        buffer_format(&text, " --focus \"%s\"", printable(choice->focus[i]).text);
    for (size_t i = 0; i < choice->exclude_count; i++)
        buffer_format(&text, " --exclude \"%s\"", printable(choice->exclude[i]).text);
    buffer_text(&text, choice->my_code ? " --my-code" : "");
    uint32_t id = text.failed ? NO_ID : intern_add(&profile->stacks->texts, text.data + 1, text.size - 1);
    profile->narrowed_by = intern_string(&profile->stacks->texts, id);
    profile->is_only_user_code = choice->my_code;
    buffer_deinit(&text);
    return id != NO_ID;
}

bool profile_narrow(struct profile *profile, const struct stack_choice *choice)
{
    if (choice->focus_count == 0 && choice->exclude_count == 0 && !choice->my_code)
        return true;
    struct stack_test test;
    profile->frame_counts = (struct frame_counts){0};
    bool ok = stack_test_init(&test, profile->stacks, choice) && rebuild_rows(profile, &test, NULL) &&
              profile_count_all_frames(profile) && (!choice->my_code || drop_other_code(profile)) &&
              describe_choice(profile, choice);
    size_t kept = 0;
    for (size_t i = 0; ok && i < profile->awaits.count; i++)
        if (stack_test_keeps(&test, profile->awaits.items[i].node))
            profile->awaits.items[kept++] = profile->awaits.items[i];
    profile->awaits.count = kept;
    stack_test_deinit(&test);
    return ok;
}

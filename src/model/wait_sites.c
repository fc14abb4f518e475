#include "model/wait_sites.h"

/* Sums of time by site and one more id. */
struct tally {
    struct id_map indexes;
    VECTOR(uint64_t) sums;
};

struct site_sums {
    uint64_t ns_of_kind; /* of the waker and file that its example has */
    uint64_t ns_of_example;
};

struct ranking {
    struct wait_site_list *list;
    const struct thread_times *times;
    struct intern keys;
    VECTOR(struct site_sums) sums;
    struct tally by_thread;
    struct tally by_kind;
};

static bool is_in_kernel(const struct stack_table *stacks, uint32_t node)
{
    uint32_t image = node_frame(stacks, node)->image;
    return image != NO_ID &&
           stacks->timeline->images.items[image].base >= stacks->timeline->lowest_kernel_address;
}

uint32_t call_of_stack(const struct thread_times *times, uint32_t node)
{
    const struct stack_roles *roles = &times->roles;
    struct stack_role role = stack_role_of(roles, node);
    if (role.site != ROOT_NODE)
        return role.is_site_managed ? role.call : ROOT_NODE;
    if (role.reason == WAIT_UNKNOWN || role.reason == WAIT_FOR_WORK)
        return ROOT_NODE;
    while (stack_role_of(roles, node_parent(roles->stacks, node)).reason == role.reason)
        node = node_parent(roles->stacks, node);
    return node_parent(roles->stacks, node) == ROOT_NODE ? ROOT_NODE : node;
}

bool is_telling_place(const struct thread_times *times, uint32_t node)
{
    const struct stack_table *stacks = times->roles.stacks;
    return node != ROOT_NODE && (node_frame(stacks, node)->grade <= GRADE_INFERRED ||
                                 (node_frame(stacks, node)->has_module && !is_in_kernel(stacks, node)));
}

uint32_t place_of_stack(const struct thread_times *times, uint32_t node)
{
    const struct stack_table *stacks = times->roles.stacks;
    uint32_t site = stack_role_of(&times->roles, node).site;
    if (site != ROOT_NODE)
        return site;
    uint32_t call = call_of_stack(times, node);
    uint32_t user_mode = ROOT_NODE;
    for (uint32_t at = call == ROOT_NODE ? node : node_parent(stacks, call); at != ROOT_NODE;
         at = node_parent(stacks, at)) {
        if (is_in_kernel(stacks, at) || stack_role_of(&times->roles, at).is_helper)
            continue;
        if (node_frame(stacks, at)->grade <= GRADE_INFERRED)
            return at;
        user_mode = user_mode == ROOT_NODE ? at : user_mode;
    }
    return user_mode == ROOT_NODE ? node : user_mode;
}

static enum wait_rank rank_of(const struct thread_times *times, const struct state_span *wait)
{
    if (waits_for_disk(wait) || wait->reason == WAIT_LOCK)
        return RANK_HOLDS_UP;
    if (wait->reason == WAIT_NOT_RECORDED || (wait->node == ROOT_NODE && wait->waker == NO_ID))
        return RANK_UNEXPLAINED;
    struct stack_role role = stack_role_of(&times->roles, wait->node);
    if (!role.is_site_managed && !role.is_in_work_item)
        return RANK_OTHER;
    return wait->reason == WAIT_SLEEP || (wait->began_before && wait->is_unfinished) ? RANK_DELIBERATE
                                                                                     : RANK_HOLDS_UP;
}

/* Gives the new sum, or NULL when out of memory. */
static uint64_t *tally_add(struct tally *tally, uint32_t site, uint32_t id, uint64_t ns, bool *is_new)
{
    uint32_t index = id_map_get(&tally->indexes, id_pair(site, id));
    *is_new = index == NO_ID;
    if (*is_new) {
        index = (uint32_t)tally->sums.count;
        if (!id_map_put(&tally->indexes, id_pair(site, id), index) || !vector_push(&tally->sums, 0))
            return NULL;
    }
    tally->sums.items[index] = add_saturating(tally->sums.items[index], ns);
    return &tally->sums.items[index];
}

static uint32_t name_at(const struct stack_table *stacks, uint32_t node)
{
    return node == ROOT_NODE ? NO_ID : node_frame(stacks, node)->name;
}

static bool add_group(struct ranking *ranking, const struct wait_group *group)
{
    const struct state_span *wait = &group->longest;
    const struct stack_table *stacks = ranking->times->roles.stacks;
    enum wait_rank rank = rank_of(ranking->times, wait);
    uint32_t key[] = {stacks->threads.items[wait->thread].process,
                      name_at(stacks, place_of_stack(ranking->times, wait->node)), wait->reason,
                      rank == RANK_UNEXPLAINED};
    uint32_t id = intern_add(&ranking->keys, key, sizeof key);
    if (id == NO_ID ||
        (id == ranking->sums.count &&
         !(vector_push(&ranking->sums, (struct site_sums){0}) &&
           vector_push(&ranking->list->sites, (struct wait_site){.example = *wait, .rank = rank}))))
        return false;
    struct wait_site *site = &ranking->list->sites.items[id];
    struct site_sums *sums = &ranking->sums.items[id];
    bool is_new_thread;
    bool is_new_kind;
    /* Of a merged group, only the longest wait is known to be of that thread, waker or file. */
    uint64_t thread_ns = group->has_other_threads ? span_ns(ranking->times, wait) : group->ns;
    uint64_t kind_ns =
        group->has_other_wakers || group->has_other_files ? span_ns(ranking->times, wait) : group->ns;
    const uint64_t *of_thread = tally_add(&ranking->by_thread, id, wait->thread, thread_ns, &is_new_thread);
    const uint64_t *of_kind = tally_add(
        &ranking->by_kind, id, waits_for_disk(wait) ? wait->file : wait->waker, kind_ns, &is_new_kind);
    if (!of_thread || !of_kind)
        return false;
    site->rank = rank < site->rank ? rank : site->rank;
    site->ns = add_saturating(site->ns, group->ns);
    site->most_ns_of_thread = max_u64(site->most_ns_of_thread, *of_thread);
    site->count += group->count;
    site->unfinished_count += wait->is_unfinished ? group->count : 0;
    site->thread_count += is_new_thread;
    site->has_other_files |= group->has_other_files || wait->file != site->example.file;
    site->may_have_more_threads |= group->has_other_threads;
    bool is_of_example = wait->file == site->example.file && wait->waker == site->example.waker;
    if (is_of_example ? kind_ns > sums->ns_of_example : *of_kind > sums->ns_of_kind) {
        site->example = *wait;
        sums->ns_of_example = kind_ns;
    }
    sums->ns_of_kind = max_u64(sums->ns_of_kind, *of_kind);
    return true;
}

static int compare_sites(const void *left, const void *right)
{
    const struct wait_site *a = left;
    const struct wait_site *b = right;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    /* Many threads that are held up make it worse. Many that only wait do not. */
    if (a->rank != RANK_HOLDS_UP && a->most_ns_of_thread != b->most_ns_of_thread)
        return COMPARE(b->most_ns_of_thread, a->most_ns_of_thread);
    return a->ns != b->ns                           ? COMPARE(b->ns, a->ns)
           : a->example.thread != b->example.thread ? COMPARE(a->example.thread, b->example.thread)
                                                    : COMPARE(a->example.start, b->example.start);
}

bool wait_sites_rank(struct wait_site_list *list, const struct thread_times *times,
                     const struct wait_group *groups, size_t count, struct wait_choice choice)
{
    struct ranking ranking = {.list = list, .times = times};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = groups[i].longest.reason == WAIT_PAUSED || /* that is no wait of the place where it was */
             (choice.takes && !choice.takes(choice.context, &groups[i].longest)) ||
             add_group(&ranking, &groups[i]);
    vector_sort(&list->sites, compare_sites);
    intern_deinit(&ranking.keys);
    vector_free(&ranking.sums);
    id_map_deinit(&ranking.by_thread.indexes);
    vector_free(&ranking.by_thread.sums);
    id_map_deinit(&ranking.by_kind.indexes);
    vector_free(&ranking.by_kind.sums);
    return ok;
}

#include "export/html_steps.h"

#include "export/terms.h"

#include <math.h>

enum {
    MAX_STEPS = 2000,
    MAX_EXTRA_CELLS = 400000, /* beyond the one that each row needs */
};

double milliseconds_into_trace(const struct overview *overview, int64_t time)
{
    return ((double)time - (double)overview->start_ticks) * 1000 / (double)overview->ticks_per_second;
}

static bool is_running_time(const struct profile *profile)
{
    return strcmp(profile->metric->name, "cpu") == 0;
}

/* Whether a sample's weight is the time that follows it. Otherwise all of it counts at its instant. */
static bool lasts(struct subject subject)
{
    const struct metric_info *metric = subject.profile->metric;
    return metric->is_of_awaits ||
           (metric->is_of_thread_states &&
            (!is_running_time(subject.profile) || is_from_thread_samples(subject.overview->states)));
}

static bool is_measured_running_time(struct subject subject)
{
    return is_running_time(subject.profile) && subject.overview->states == STATES_FROM_SWITCHES;
}

bool is_exact_in_steps(struct subject subject)
{
    const struct metric_info *metric = subject.profile->metric;
    if (!metric->is_of_thread_states)
        return !metric->is_of_awaits;
    enum state_source source = subject.overview->states;
    if (source == STATES_FROM_THREAD_SAMPLES || source == STATES_FROM_THREAD_CLOCKS)
        return source == STATES_FROM_THREAD_SAMPLES;
    /* Running time between switches is spread over samples, which may lie outside the range. */
    return is_running_time(subject.profile) ? source != STATES_FROM_SWITCHES
                                            : strcmp(metric->name, "wall") != 0;
}

static void extend(struct time_span *extent, int64_t time)
{
    *extent = (struct time_span){min_i64(extent->from, time), max_i64(extent->until, time)};
}

/* A recorder that starts with the machine can be silent for hours. Only waits reach back into that time. */
static void find_extent(struct time_steps *steps, const struct page_content *content, int64_t first_activity)
{
    const struct overview *overview = content->main.subject.overview;
    const struct profile *main = content->main.subject.profile;
    struct time_span selected =
        span_intersection(main->span, (struct time_span){overview->start_ticks, overview->end_ticks + 1});
    struct time_span extent = {INT64_MAX, INT64_MIN};
    for (const struct page_metric *metric = content->metrics;
         metric < content->metrics + content->metric_count; metric++) {
        const struct profile *profile = metric->now.subject.profile;
        bool may_reach_back = lasts(metric->now.subject);
        for (size_t i = 0; i < profile->samples.count; i++)
            if (!may_reach_back || profile->samples.items[i].time != selected.from)
                extend(&extent, profile->samples.items[i].time);
    }
    for (size_t i = 0; i < main->markers.count; i++) {
        extend(&extent, main->markers.items[i].start);
        extend(&extent, main->markers.items[i].end);
    }
    extend(&extent, max_i64(selected.from, selected.until - 1));
    extend(&extent, overview->is_etw ? max_i64(first_activity, selected.from) : selected.from);
    steps->skips_quiet_start =
        (double)extent.from - (double)selected.from > (double)extent.until - (double)extent.from;
    if (!steps->skips_quiet_start)
        extend(&extent, selected.from);
    steps->extent = extent;
}

/* With a fraction. */
static double position_of(const struct time_steps *steps, const struct overview *overview, int64_t time)
{
    return milliseconds_into_trace(overview, time) / steps->milliseconds - steps->first;
}

static uint32_t step_at(const struct time_steps *steps, double position)
{
    return (uint32_t)fmax(0, fmin(floor(position), steps->count - 1));
}

struct gathering {
    struct time_steps *steps;
    struct id_map known; /* the cells of one step, in the present metric */
    size_t most_cells;
};

static bool add_cell(struct gathering *gathering, struct step_cell cell)
{
    struct time_steps *steps = gathering->steps;
    if (cell.length != 1)
        return cell.length == 0 || vector_push(&steps->cells, cell);
    uint64_t key = id_pair(cell.row, cell.step);
    uint32_t index = id_map_get(&gathering->known, key);
    if (index == NO_ID)
        return id_map_put(&gathering->known, key, (uint32_t)steps->cells.count) &&
               vector_push(&steps->cells, cell);
    steps->cells.items[index].weight += cell.weight;
    return true;
}

/* The rest of its first step, then whole steps, then the start of its last. */
static bool add_lasting(struct gathering *gathering, struct step_cell cell, double position)
{
    const struct time_steps *steps = gathering->steps;
    double step_ns = steps->milliseconds * 1e6;
    double room = fmax(round((cell.step + 1 - position) * step_ns), 1);
    if (room >= (double)cell.weight || cell.step + 1 == steps->count)
        return add_cell(gathering, cell);
    uint64_t left = cell.weight - (uint64_t)room;
    uint64_t whole_ns = (uint64_t)fmin(step_ns, 0x1p63);
    uint32_t wholes = (uint32_t)min_u64(left / whole_ns, steps->count - cell.step - 2);
    left -= wholes * whole_ns;
    return add_cell(gathering, (struct step_cell){cell.metric, cell.row, cell.step, 1, (uint64_t)room}) &&
           add_cell(gathering, (struct step_cell){cell.metric, cell.row, cell.step + 1, wholes, whole_ns}) &&
           add_cell(gathering,
                    (struct step_cell){cell.metric, cell.row, cell.step + 1 + wholes, left > 0, left});
}

static bool has_too_many_cells(const struct gathering *gathering)
{
    /* However long they are, three steps can remain: a quiet start, and one on each side of time 0. */
    return gathering->steps->count > 3 && gathering->steps->cells.count > gathering->most_cells;
}

/* Stops early if there are too many. */
static bool gather_cells(struct gathering *gathering, const struct page_content *content)
{
    struct time_steps *steps = gathering->steps;
    bool ok = true;
    steps->cells.count = 0;
    for (uint32_t metric = 0; metric < content->metric_count; metric++) {
        struct subject subject = content->metrics[metric].now.subject;
        bool is_lasting = is_measured_running_time(subject) || lasts(subject);
        id_map_clear(&gathering->known);
        for (size_t i = 0; ok && i < subject.profile->samples.count && !has_too_many_cells(gathering); i++) {
            const struct profile_sample *sample = &subject.profile->samples.items[i];
            double position = position_of(steps, subject.overview, sample->time) -
                              (double)nanoseconds_before(subject, sample) / 1e6 / steps->milliseconds;
            struct step_cell cell = {metric, sample->row, step_at(steps, position), 1, sample->weight};
            ok = is_lasting ? add_lasting(gathering, cell, position) : add_cell(gathering, cell);
        }
    }
    return ok;
}

static bool gather_markers(struct time_steps *steps, struct subject subject)
{
    struct id_map known = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < subject.profile->markers.count; i++) {
        const struct marker *marker = &subject.profile->markers.items[i];
        uint32_t step = step_at(steps, position_of(steps, subject.overview, marker->start));
        uint64_t key = id_pair(marker->process, (uint32_t)marker->kind * MAX_STEPS + step);
        uint32_t index = id_map_get(&known, key);
        if (index == NO_ID) {
            ok = id_map_put(&known, key, (uint32_t)steps->markers.count) &&
                 vector_push(&steps->markers, (struct step_marker){*marker, 1});
            continue;
        }
        struct step_marker *group = &steps->markers.items[index];
        group->merged.start = min_i64(group->merged.start, marker->start);
        group->merged.end = max_i64(group->merged.end, marker->end);
        group->count++;
    }
    id_map_deinit(&known);
    return ok;
}

static int compare_cells(const void *left, const void *right)
{
    const struct step_cell *a = left;
    const struct step_cell *b = right;
    return a->metric != b->metric || a->row != b->row
               ? COMPARE(id_pair(a->metric, a->row), id_pair(b->metric, b->row))
               : COMPARE(id_pair(a->step, a->length), id_pair(b->step, b->length));
}

static void join_equal_neighbours(struct time_steps *steps)
{
    size_t kept = 0;
    for (size_t i = 0; i < steps->cells.count; i++) {
        struct step_cell cell = steps->cells.items[i];
        struct step_cell *last = &steps->cells.items[kept - (kept > 0)];
        if (kept > 0 && last->metric == cell.metric && last->row == cell.row &&
            last->step + last->length == cell.step && last->weight == cell.weight)
            last->length += cell.length;
        else
            steps->cells.items[kept++] = cell;
    }
    steps->cells.count = kept;
}

/* 1, 2, 5, 10, 20 and so on. */
static double step_length(unsigned index)
{
    unsigned zeros = index / 3;
    return (const double[]){1, 2, 5}[index % 3] * pow(10, zeros);
}

bool time_steps_init(struct time_steps *steps, const struct page_content *content, int64_t first_activity)
{
    const struct overview *overview = content->main.subject.overview;
    struct gathering gathering = {.steps = steps, .most_cells = MAX_EXTRA_CELLS};
    *steps = (struct time_steps){0};
    find_extent(steps, content, first_activity);
    for (size_t i = 0; i < content->metric_count; i++) {
        const struct profile *profile = content->metrics[i].now.subject.profile;
        gathering.most_cells += profile->keeps_order ? profile->rows.count : 0;
    }
    bool ok = true;
    for (unsigned attempt = 0; ok; attempt++) {
        steps->milliseconds = step_length(attempt);
        steps->first = floor(milliseconds_into_trace(overview, steps->extent.from) / steps->milliseconds) -
                       steps->skips_quiet_start;
        double last = floor(position_of(steps, overview, steps->extent.until));
        if (last >= MAX_STEPS)
            continue;
        steps->count = last < 0 ? 1 : (uint32_t)last + 1;
        ok = gather_cells(&gathering, content);
        if (!has_too_many_cells(&gathering))
            break;
    }
    id_map_deinit(&gathering.known);
    vector_sort(&steps->cells, compare_cells);
    join_equal_neighbours(steps);
    return ok && gather_markers(steps, content->main.subject);
}

void time_steps_deinit(struct time_steps *steps)
{
    vector_free(&steps->cells);
    vector_free(&steps->markers);
}

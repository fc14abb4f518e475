#include "collect/trigger_rules.h"

#include "decode/clr_activity.h"
#include "decode/clr_costs.h"

enum {
    KEYWORD_GC = 0x1,
    KEYWORD_EXCEPTION = 0x8000,
    KEYWORD_THREADING = 0x10000,
    LEVEL_OF_THROWS = 2,
    CLR_POOL_SAMPLE = 54, /* written now and then while work items complete */
    DEFAULT_CPU_SECONDS = 5,
    /* A starved pool adds a thread every second or so, but on a busy machine only after a second for each
     * thread that it has. */
    USUAL_ADDITION_SECONDS = 3,
};

/* A pool calls itself starved when no queued item has been taken for this long. */
static const double STARVATION_SECONDS = 0.5;
/* .NET Core 3.1 writes a sample as a new thread starts. */
static const double THREAD_START_SECONDS = 0.1;

static bool require_events(const struct collect_plan *plan, bool is_needed, uint64_t keyword, uint32_t level,
                           const char *name, struct error *error)
{
    return !is_needed ||
           (plan->runtime.name && plan->runtime.keywords & keyword && plan->runtime.level >= level) ||
           error_set(error, ERROR_BAD_ARGUMENT,
                     "a trigger needs events that this recording leaves out; add --clrevents %s", name);
}

bool trigger_rules_init(struct trigger_rules *rules, const struct trigger_choice *choice,
                        const struct collect_plan *plan, struct error *error)
{
    *rules = (struct trigger_rules){.choice = *choice, .other_suspender = NO_TID};
    if (choice->cpu_seconds == 0)
        rules->choice.cpu_seconds = DEFAULT_CPU_SECONDS;
    if (choice->exception_types && !choice->exception_types[strspn(choice->exception_types, ", ")])
        return error_set(error, ERROR_BAD_ARGUMENT, "name the type of exception to save on, or * for any");
    return require_events(plan, choice->exception_types, KEYWORD_EXCEPTION, LEVEL_OF_THROWS, "exception",
                          error) &&
           require_events(plan, choice->gc_pause_seconds > 0, KEYWORD_GC, LEVEL_INFORMATIONAL, "gc", error) &&
           require_events(plan, choice->stall_seconds > 0, KEYWORD_THREADING, LEVEL_INFORMATIONAL,
                          "threading", error) &&
           text_converter_init(&rules->converter, error);
}

void trigger_rules_deinit(struct trigger_rules *rules)
{
    text_converter_deinit(&rules->converter);
    buffer_deinit(&rules->text);
}

/* The whole name, or its end from a dot or plus on. */
static bool names_type(struct bytes wanted, const char *type)
{
    size_t size = strlen(type);
    if (bytes_equal(wanted, "*"))
        return true;
    return wanted.size <= size && text_equal_folded(wanted, type + size - wanted.size) &&
           (wanted.size == size || strchr(".+", type[size - wanted.size - 1]));
}

static bool awaits_exception(const struct trigger_rules *rules)
{
    return rules->choice.exception_types && rules->found[TRIGGER_EXCEPTION].kind == TRIGGER_NONE;
}

static void note_if_chosen(struct trigger_rules *rules, const char *type, int64_t time)
{
    struct trigger *found = &rules->found[TRIGGER_EXCEPTION];
    for (const char *at = rules->choice.exception_types; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        if (names_type((struct bytes){(const uint8_t *)at, strcspn(at, ", ")}, type)) {
            *found = (struct trigger){.kind = TRIGGER_EXCEPTION, .time = {time, time}};
            trigger_set_exception_type(found, type);
        }
    }
}

static bool see_throw(struct trigger_rules *rules, const struct event *event)
{
    if (!awaits_exception(rules))
        return true;
    rules->text.size = 0;
    text_to_utf8(&rules->converter, ENCODING_UTF16, decode_clr_exception_type(event), &rules->text);
    note_if_chosen(rules, buffer_string(&rules->text), event->time);
    return !rules->text.failed;
}

void trigger_rules_see_exit(struct trigger_rules *rules, const struct exit_cause *cause, int64_t time)
{
    if (cause->reason == REASON_UNHANDLED_EXCEPTION && cause->exception_type && *cause->exception_type &&
        awaits_exception(rules))
        note_if_chosen(rules, cause->exception_type, time);
}

static double seconds_between(const struct trace_clock *clock, int64_t from, int64_t until)
{
    return (double)(until - from) / (double)clock->frequency;
}

static void note_if_too_long(struct trigger_rules *rules, enum trigger_kind kind, struct time_span time,
                             const struct trace_clock *clock, double limit)
{
    double seconds = seconds_between(clock, time.from, time.until);
    if (limit > 0 && seconds >= limit && rules->found[kind].kind == TRIGGER_NONE)
        rules->found[kind] =
            (struct trigger){.kind = kind, .time = time, .duration_ns = (uint64_t)(seconds * 1e9)};
}

/* A pause ends where the restart begins, as in `report`. */
static void see_suspension(struct trigger_rules *rules, const struct event *event,
                           const struct trace_clock *clock, uint64_t losses)
{
    if (event->type->id == CLR_SUSPEND_BEGIN && !is_suspension_for_gc(event)) {
        rules->other_suspender = event->tid;
    } else if (event->type->id == CLR_SUSPEND_BEGIN) {
        rules->is_paused = true;
        rules->paused_at = event->time;
        rules->losses_at_pause = losses;
    } else if (event->tid == rules->other_suspender) {
        rules->other_suspender = NO_TID;
    } else {
        if (rules->is_paused && losses == rules->losses_at_pause)
            note_if_too_long(rules, TRIGGER_GC_PAUSE, (struct time_span){rules->paused_at, event->time},
                             clock, rules->choice.gc_pause_seconds);
        rules->is_paused = false;
    }
}

/* A stall is a run of threads that the pool adds because its own are stuck, with none idle in between. */
static void see_adjustment(struct trigger_rules *rules, const struct event *event,
                           const struct trace_clock *clock)
{
    struct pool_stall *stall = &rules->stall;
    struct clr_pool_adjustment adjustment;
    if (!decode_clr_pool_adjustment(event, &adjustment))
        return;
    bool is_starved = adjustment.reason == ADJUSTED_FOR_STARVATION;
    bool has_grown = adjustment.workers > stall->workers;
    stall->workers = adjustment.workers;
    if (!is_starved && !(adjustment.reason == ADJUSTED_FOR_BLOCKING && has_grown))
        return;
    double patience =
        USUAL_ADDITION_SECONDS + (is_starved && !stall->saw_progress ? (double)adjustment.workers : 0);
    if (!stall->is_under_way || seconds_between(clock, stall->last_addition, event->time) > patience)
        stall->from =
            event->time - (is_starved ? (int64_t)(STARVATION_SECONDS * (double)clock->frequency) : 0);
    stall->is_under_way = true;
    stall->saw_progress = false;
    stall->last_addition = event->time;
    note_if_too_long(rules, TRIGGER_STALL, (struct time_span){stall->from, event->time}, clock,
                     rules->choice.stall_seconds);
}

bool trigger_rules_see(struct trigger_rules *rules, const struct event *event,
                       const struct trace_clock *clock, uint64_t losses)
{
    if (event->type->provider != PROVIDER_CLR || !trigger_choice_is_set(&rules->choice))
        return true;
    switch (event->type->id) {
    case CLR_EXCEPTION_THROWN:
        return see_throw(rules, event);
    case CLR_SUSPEND_BEGIN:
    case CLR_RESTART_BEGIN:
        see_suspension(rules, event, clock, losses);
        return true;
    case CLR_POOL_ADJUSTMENT:
        see_adjustment(rules, event, clock);
        return true;
    case CLR_POOL_SAMPLE:
        rules->stall.saw_progress |=
            seconds_between(clock, rules->stall.last_addition, event->time) > THREAD_START_SECONDS;
        return true;
    case CLR_WORKER_WAIT:
        rules->stall.is_under_way = false;
        return true;
    default:
        return true;
    }
}

void trigger_rules_see_cpu(struct trigger_rules *rules, struct cpu_reading reading)
{
    struct cpu_reading *kept = rules->cpu;
    double period = rules->choice.cpu_seconds;
    if (rules->choice.cpu_percent <= 0 ||
        (rules->cpu_count > 0 && reading.at - kept[rules->cpu_count - 1].at < period / CPU_READINGS))
        return;
    /* Only the latest reading that is a whole period old is needed. */
    while (rules->cpu_count > CPU_READINGS || (rules->cpu_count > 1 && reading.at - kept[1].at >= period))
        memmove(kept, kept + 1, --rules->cpu_count * sizeof *kept);
    kept[rules->cpu_count++] = reading;
    double seconds = reading.at - kept[0].at;
    double percent = seconds >= period ? 100 * (reading.used - kept[0].used) / seconds : 0;
    if (percent >= rules->choice.cpu_percent && rules->found[TRIGGER_CPU].kind == TRIGGER_NONE)
        rules->found[TRIGGER_CPU] = (struct trigger){
            .kind = TRIGGER_CPU, .duration_ns = (uint64_t)(seconds * 1e9), .cpu_percent = (uint32_t)percent};
}

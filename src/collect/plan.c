#include "collect/plan.h"

#include "base/escape.h"
#include "collect/provider_syntax.h"
#include "decode/clr_activity.h"
#include "decode/clr_events.h"
#include "decode/clr_inlines.h"

enum {
    DEFAULT_BUFFER_MEGABYTES = 256, /* the runtime takes only what it needs of it */
    END_RUNDOWN_MEGABYTES = 1024,
    KEYWORD_LOADER = 0x8,
    KEYWORD_JIT = 0x10,
    KEYWORD_IL_MAPS = 0x20000,
    RUNDOWN_KEYWORDS = KEYWORD_LOADER | KEYWORD_JIT | KEYWORD_IL_MAPS,
};

static const uint64_t KEYWORD_ENTRIES = 0x2000000000;
static const uint64_t KEYWORD_METHOD_DETAILS = 0x4000000000;
static const uint64_t KEYWORD_HANDLE_WAITS = 0x40000000000; /* from .NET 9 on */
/* A session needs a provider, even if nothing has that name. */
static const struct provider_request placeholder = {.name = "Jitstack-Placeholder", .arguments = ""};
static const struct provider_request sampler = {
    .name = SAMPLER_PROVIDER, .arguments = "", .keywords = 0xf00000000000, .level = LEVEL_INFORMATIONAL};

void collect_plan_deinit(struct collect_plan *plan)
{
    for (int kind = 0; kind < SESSION_KIND_COUNT; kind++)
        vector_free(&plan->sessions[kind].providers);
    arena_deinit(&plan->storage);
}

static struct provider_request *find_provider(const struct session_request *session, const char *name)
{
    for (size_t i = 0; i < session->providers.count; i++)
        if (text_equal_folded(bytes_of(session->providers.items[i].name), name))
            return &session->providers.items[i];
    return NULL;
}

static bool unite(void *context, struct provider_request provider)
{
    struct session_request *session = context;
    struct provider_request *known = find_provider(session, provider.name);
    if (!known)
        return vector_push(&session->providers, provider);
    known->keywords |= provider.keywords;
    known->level = known->level == LEVEL_ALL || provider.level == LEVEL_ALL
                       ? LEVEL_ALL
                       : (uint32_t)max_u64(known->level, provider.level);
    known->arguments = *provider.arguments ? provider.arguments : known->arguments;
    return true;
}

static void remove_provider(struct session_request *session, const char *name)
{
    struct provider_request *known = find_provider(session, name);
    if (known)
        *known = session->providers.items[--session->providers.count];
}

/* As in dotnet-trace, a provider given by name replaces a profile's. */
static bool add_given_providers(struct collect_plan *plan, const char *text, struct error *error)
{
    struct session_request given = {0};
    bool ok = parse_providers(text, &plan->storage, unite, &given, error);
    plan->tries_kernel &= !find_provider(&given, SAMPLER_PROVIDER);
    for (size_t i = 0; ok && i < given.providers.count; i++) {
        remove_provider(&plan->sessions[SESSION_MAIN], given.providers.items[i].name);
        ok = unite(&plan->sessions[SESSION_MAIN], given.providers.items[i]);
    }
    vector_free(&given.providers);
    return ok;
}

static bool add_clr_events(struct session_request *session, const struct collect_choice *choice,
                           struct error *error)
{
    struct provider_request runtime = {.name = RUNTIME_PROVIDER, .arguments = ""};
    return parse_clr_keywords(choice->clr_events, &runtime.keywords, error) &&
           parse_level(choice->clr_level ? choice->clr_level : "", &runtime.level, error) &&
           unite(session, runtime);
}

static bool add_profile(struct collect_plan *plan, const struct collect_profile *profile, unsigned *rundown,
                        struct error *error)
{
    struct session_request *session = &plan->sessions[SESSION_MAIN];
    *rundown |= profile->rundown;
    plan->verbose |= profile->verbose;
    plan->tries_kernel &= !profile->samples || profile->takes_any_sampler;
    return parse_providers(profile->providers, &plan->storage, unite, session, error) &&
           (!profile->samples || unite(session, sampler));
}

static bool add_profiles(struct collect_plan *plan, const struct collect_choice *choice, unsigned *rundown,
                         struct error *error)
{
    *rundown = choice->profiles ? 0 : RUNDOWN_AT_START | RUNDOWN_AT_END;
    bool takes_defaults = !choice->profiles && !choice->providers;
    for (const struct collect_profile *profile = collect_profiles; takes_defaults && profile->name; profile++)
        if (profile->is_default && !add_profile(plan, profile, rundown, error))
            return false;
    for (const char *at = choice->profiles; at && *(at += strspn(at, ", "));) {
        struct bytes name = {(const uint8_t *)at, strcspn(at, ", ")};
        const struct collect_profile *profile = collect_profiles;
        while (profile->name && !text_equal_folded(name, profile->name))
            profile++;
        if (!profile->name)
            return error_set(error, ERROR_BAD_ARGUMENT,
                             "unknown profile in \"%s\"; `jitstack list-profiles` lists them",
                             printable(choice->profiles).text);
        if (!add_profile(plan, profile, rundown, error))
            return false;
        at += name.size;
    }
    return true;
}

static bool plan_names(struct collect_plan *plan)
{
    /* Memory for a method's code, the start of an entry's lookup, and that of a compilation. */
    static const uint32_t unwanted_ids[] = {146, 160, CLR_JITTING_STARTED};
    uint32_t unwanted_count = COUNT_OF(unwanted_ids) - (plan->verbose & VERBOSE_JIT_STARTS ? 1 : 0);
    uint64_t keywords = RUNDOWN_KEYWORDS | KEYWORD_ENTRIES |
                        (plan->verbose & VERBOSE_HANDLE_WAITS ? KEYWORD_HANDLE_WAITS : 0) |
                        (plan->verbose & VERBOSE_INLINEES ? KEYWORD_METHOD_DETAILS : 0);
    struct session_request *main_session = &plan->sessions[SESSION_MAIN];
    plan->has_names = true;
    if (plan->runtime.name && plan->runtime.level < LEVEL_VERBOSE) {
        plan->runtime_session = SESSION_RUNTIME;
        remove_provider(main_session, RUNTIME_PROVIDER);
        if (!unite(&plan->sessions[SESSION_RUNTIME], plan->runtime))
            return false;
    }
    return unite(main_session, (struct provider_request){RUNTIME_PROVIDER, "", keywords, LEVEL_VERBOSE,
                                                         unwanted_ids, unwanted_count});
}

static bool plan_sessions(struct collect_plan *plan, uint32_t megabytes, unsigned rundown)
{
    struct session_request *sessions = plan->sessions;
    const struct provider_request *runtime = find_provider(&sessions[SESSION_MAIN], RUNTIME_PROVIDER);
    if (runtime) {
        plan->runtime = *runtime;
        plan->runtime.level = runtime->level == LEVEL_ALL ? LEVEL_VERBOSE : runtime->level;
    }
    for (int kind = 0; kind < SESSION_KIND_COUNT; kind++) {
        sessions[kind].buffer_megabytes = megabytes;
        sessions[kind].wants_stacks = kind < SESSION_END_RUNDOWN;
        sessions[kind].rundown_keywords = kind < SESSION_END_RUNDOWN ? 0 : RUNDOWN_KEYWORDS;
    }
    /* Unlike a snapshot, it cannot be taken again. */
    sessions[SESSION_END_RUNDOWN].buffer_megabytes = (uint32_t)max_u64(megabytes, END_RUNDOWN_MEGABYTES);
    bool needs_names = rundown || plan->verbose & VERBOSE_INLINEES ||
                       find_provider(&sessions[SESSION_MAIN], SAMPLER_PROVIDER);
    return (!needs_names || plan_names(plan)) &&
           (!(rundown & RUNDOWN_AT_START) || unite(&sessions[SESSION_SNAPSHOT], placeholder)) &&
           (!(rundown & RUNDOWN_AT_END) || unite(&sessions[SESSION_END_RUNDOWN], placeholder)) &&
           (sessions[SESSION_MAIN].providers.count > 0 || unite(&sessions[SESSION_MAIN], placeholder));
}

static bool choose_sampler(struct collect_plan *plan, const struct collect_choice *choice,
                           struct error *error)
{
    bool samples = find_provider(&plan->sessions[SESSION_MAIN], SAMPLER_PROVIDER);
    plan->sampler = samples ? SAMPLER_RUNTIME : SAMPLER_NONE;
    plan->needs_kernel = choice->sampler == SAMPLER_KERNEL;
    plan->tries_kernel =
        samples && (choice->sampler == SAMPLER_NONE ? plan->tries_kernel : plan->needs_kernel);
    plan->rate = choice->rate ? choice->rate : DEFAULT_SAMPLE_RATE;
    plan->is_rate_fixed = choice->rate != 0;
    if (plan->needs_kernel && !samples)
        return error_set(error, ERROR_BAD_ARGUMENT, "the kernel's sampler is asked for, but sampling is off");
    if (choice->rate && !plan->tries_kernel)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "only the kernel's sampler takes a rate; add --sampler kernel");
    return plan->rate <= MAX_SAMPLE_RATE ||
           error_set(error, ERROR_BAD_ARGUMENT, "the rate can be at most %d samples a second",
                     MAX_SAMPLE_RATE);
}

bool collect_plan_use_kernel(struct collect_plan *plan)
{
    plan->sampler = SAMPLER_KERNEL;
    remove_provider(&plan->sessions[SESSION_MAIN], SAMPLER_PROVIDER);
    plan->sessions[SESSION_STACKS].wants_stacks = true;
    plan->sessions[SESSION_STACKS].rundown_keywords = 0;
    return unite(&plan->sessions[SESSION_STACKS], sampler);
}

bool collect_plan_make(struct collect_plan *plan, const struct collect_choice *choice, struct error *error)
{
    *plan = (struct collect_plan){.runtime_session = SESSION_MAIN, .tries_kernel = true};
    struct session_request *main_session = &plan->sessions[SESSION_MAIN];
    plan->needs_events = choice->providers || choice->clr_events ||
                         (choice->profiles && !text_equal_folded(bytes_of(choice->profiles), "cpu") &&
                          !text_equal_folded(bytes_of(choice->profiles), "none"));
    unsigned rundown;
    bool asks_for_samples =
        choice->sampling == 1 || (choice->sampling != 0 && choice->sampler == SAMPLER_KERNEL);
    if (choice->clr_level && !choice->clr_events)
        return error_set(error, ERROR_BAD_ARGUMENT,
                         "a level for the runtime's events needs their keywords too (--clrevents)");
    if (!add_profiles(plan, choice, &rundown, error) ||
        (choice->providers && !add_given_providers(plan, choice->providers, error)) ||
        (choice->clr_events && !add_clr_events(main_session, choice, error)) ||
        (asks_for_samples && !unite(main_session, sampler)))
        return false;
    if (choice->sampling == 0)
        remove_provider(main_session, SAMPLER_PROVIDER);

    if (choice->rundown != NOT_CHOSEN)
        rundown = (unsigned)choice->rundown;
    else if (asks_for_samples)
        rundown |= RUNDOWN_AT_START | RUNDOWN_AT_END;

    return choose_sampler(plan, choice, error) &&
           plan_sessions(plan, choice->buffer_megabytes ? choice->buffer_megabytes : DEFAULT_BUFFER_MEGABYTES,
                         rundown);
}

bool collect_plan_keeps(const struct collect_plan *plan, enum session_kind kind, const struct event *event)
{
    const struct event_type *type = event->type;
    struct clr_event decoded;
    if (type->provider != PROVIDER_CLR)
        return kind != SESSION_RUNTIME;
    if (!plan->has_names)
        return true;
    if (decode_clr_event(event, &decoded) || is_il_map(type) ||
        (plan->verbose & VERBOSE_INLINEES && is_method_details(type)) ||
        (plan->verbose & VERBOSE_JIT_STARTS && type->id == CLR_JITTING_STARTED) ||
        (plan->verbose & VERBOSE_HANDLE_WAITS &&
         (type->id == CLR_HANDLE_WAIT_START || type->id == CLR_HANDLE_WAIT_STOP)))
        return kind == SESSION_MAIN;
    /* Older runtimes let a session have some events of another's level. */
    return plan->runtime.name && kind == plan->runtime_session && type->level <= plan->runtime.level &&
           (type->keywords == 0 || type->keywords & plan->runtime.keywords);
}

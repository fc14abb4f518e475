#include "decode/clr_events.h"

enum {
    FIRST_ID = 137,
    LAST_ID = 159,
    PROCESS_INFO_ID = 1,
};

struct meaning {
    bool is_known;
    enum clr_subject subject;
    enum claim_kind kind;
};

#define MEANS(id, subject, kind) [(id)-FIRST_ID] = {true, subject, kind}

/* 137 to 140, 149 and 150 are the rundown of .NET Framework 2. */
static const struct meaning runtime_meanings[LAST_ID - FIRST_ID + 1] = {
    MEANS(137, CLR_METHOD, CLAIM_ALIVE),  MEANS(138, CLR_METHOD, CLAIM_ALIVE),
    MEANS(139, CLR_METHOD, CLAIM_ALIVE),  MEANS(140, CLR_METHOD, CLAIM_ALIVE),
    MEANS(141, CLR_METHOD, CLAIM_LOAD),   MEANS(142, CLR_METHOD, CLAIM_UNLOAD),
    MEANS(143, CLR_METHOD, CLAIM_LOAD),   MEANS(144, CLR_METHOD, CLAIM_UNLOAD),
    MEANS(149, CLR_MODULE, CLAIM_ALIVE),  MEANS(150, CLR_MODULE, CLAIM_ALIVE),
    MEANS(152, CLR_MODULE, CLAIM_LOAD),   MEANS(153, CLR_MODULE, CLAIM_UNLOAD),
    MEANS(154, CLR_ASSEMBLY, CLAIM_LOAD), MEANS(155, CLR_ASSEMBLY, CLAIM_UNLOAD),
    MEANS(157, CLR_DOMAIN, CLAIM_UNLOAD), MEANS(159, CLR_ENTRY, CLAIM_LOAD),
};

static const struct meaning rundown_meanings[LAST_ID - FIRST_ID + 1] = {
    MEANS(141, CLR_METHOD, CLAIM_ALIVE),        MEANS(142, CLR_METHOD, CLAIM_ALIVE),
    MEANS(143, CLR_METHOD, CLAIM_ALIVE),        MEANS(144, CLR_METHOD, CLAIM_ALIVE),
    MEANS(145, CLR_RUNDOWN_END, CLAIM_ALIVE),   MEANS(146, CLR_RUNDOWN_END, CLAIM_ALIVE),
    MEANS(147, CLR_RUNDOWN_BEGIN, CLAIM_ALIVE), MEANS(148, CLR_RUNDOWN_BEGIN, CLAIM_ALIVE),
    MEANS(153, CLR_MODULE, CLAIM_ALIVE),        MEANS(154, CLR_MODULE, CLAIM_ALIVE),
    MEANS(155, CLR_ASSEMBLY, CLAIM_ALIVE),      MEANS(156, CLR_ASSEMBLY, CLAIM_ALIVE),
};

static struct bytes read_names(struct cursor *in)
{
    const uint8_t *start = in->at;
    for (int i = 0; i < 3; i++)
        cursor_utf16z(in);
    return (struct bytes){start, (size_t)(in->at - start)};
}

static void read_method(struct cursor *in, const struct event_type *type, struct clr_event *method)
{
    bool is_verbose = type->id == 139 || type->id == 140 || type->id == 143 || type->id == 144;
    method->id = cursor_u64(in);
    method->parent_id = cursor_u64(in);
    method->start = cursor_u64(in);
    method->is_hidden = method->start / HIDDEN_ADDRESS_BIT == 1;
    method->start -= method->is_hidden ? HIDDEN_ADDRESS_BIT : 0;
    method->size = cursor_u32(in);
    method->token = cursor_u32(in);
    method->flags = cursor_u32(in);
    if (is_verbose)
        method->names = read_names(in);
    if (type->version >= 1 && cursor_left(in) >= 2)
        method->instance = cursor_u16(in);
    if (type->version >= 2 && cursor_left(in) >= 8)
        method->code_version = cursor_u64(in);
}

static void read_entry(struct cursor *in, struct clr_event *entry)
{
    entry->id = cursor_u64(in);
    entry->names = read_names(in);
    entry->start = cursor_u64(in);
}

static struct clr_pdb read_pdb(struct cursor *in)
{
    struct clr_pdb pdb = {.guid = cursor_bytes(in, sizeof(struct guid))};
    pdb.age = cursor_u32(in);
    pdb.path = cursor_utf16z(in);
    return pdb;
}

static void read_module(struct cursor *in, struct clr_event *module)
{
    module->id = cursor_u64(in);
    module->parent_id = cursor_u64(in);
    module->flags = cursor_u32(in);
    cursor_skip(in, 4);
    module->path = cursor_utf16z(in);
    struct cursor rest = *in; /* older versions end earlier */
    bool has_native_path = cursor_utf16z(&rest).size > 0;
    cursor_skip(&rest, 2); /* runtime instance */
    module->il_pdb = read_pdb(&rest);
    module->native_pdb = read_pdb(&rest);
    const uint8_t *guid = module->native_pdb.guid.data;
    module->is_own_native_image =
        !has_native_path && module->native_pdb.guid.size > 0 && (load_u64(guid) | load_u64(guid + 8)) != 0;
}

static void read_assembly(struct cursor *in, const struct event_type *type, struct clr_event *assembly)
{
    assembly->id = cursor_u64(in);
    cursor_skip(in, type->version >= 1 ? 16 : 8); /* domain, binding */
    assembly->flags = cursor_u32(in);
}

bool decode_clr_event(const struct event *event, struct clr_event *decoded)
{
    const struct event_type *type = event->type;
    if ((type->provider != PROVIDER_CLR && type->provider != PROVIDER_CLR_RUNDOWN) || type->id < FIRST_ID ||
        type->id > LAST_ID)
        return false;
    struct meaning meaning =
        (type->provider == PROVIDER_CLR ? runtime_meanings : rundown_meanings)[type->id - FIRST_ID];
    if (!meaning.is_known)
        return false;
    *decoded = (struct clr_event){.subject = meaning.subject, .kind = meaning.kind};
    /* Start rundowns have the odd ids. */
    decoded->is_opening = meaning.kind == CLAIM_LOAD || (meaning.kind == CLAIM_ALIVE && type->id % 2 == 1);
    struct cursor in = cursor_over(event->payload);
    if (meaning.subject == CLR_METHOD)
        read_method(&in, type, decoded);
    else if (meaning.subject == CLR_ENTRY)
        read_entry(&in, decoded);
    else if (meaning.subject == CLR_MODULE)
        read_module(&in, decoded);
    else if (meaning.subject == CLR_ASSEMBLY)
        read_assembly(&in, type, decoded);
    return cursor_ok(&in);
}

bool decode_clr_evidence(const struct event *event, struct clr_event *decoded)
{
    if (!decode_clr_event(event, decoded))
        return false;
    if (!is_added_record(event))
        return true;
    if (decoded->subject == CLR_METHOD && decoded->flags & METHOD_FROM_OUTSIDE)
        decoded->subject = CLR_OUTSIDE_METHOD;
    return decoded->subject == CLR_OUTSIDE_METHOD ||
           (decoded->subject == CLR_MODULE && is_made_up_module(decoded->id));
}

bool decode_clr_stack(const struct event *event, struct raw_stack *stack)
{
    if (!is_clr_stack(event->type))
        return false;
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, 4); /* runtime instance, reserved */
    uint64_t size = (uint64_t)cursor_u32(&in) * event->pointer_size;
    *stack = raw_stack_over(cursor_bytes(&in, min_u64(size, cursor_left(&in))), event->pointer_size);
    return cursor_ok(&in);
}

bool decode_clr_platform(const struct event *event, struct clr_platform *platform)
{
    if (event->type->provider != PROVIDER_EVENTPIPE || event->type->id != PROCESS_INFO_ID)
        return false;
    struct cursor in = cursor_over(event->payload);
    *platform = (struct clr_platform){0};
    cursor_utf16z(&in); /* the command line */
    if (event->type->version > 0) {
        platform->os = cursor_utf16z(&in);
        platform->architecture = cursor_utf16z(&in);
    }
    return cursor_ok(&in);
}

uint32_t decode_clr_major_version(const struct event *event)
{
    const struct event_type *type = event->type;
    if ((type->provider != PROVIDER_CLR && type->provider != PROVIDER_CLR_RUNDOWN) ||
        type->id != CLR_RUNTIME_INFORMATION)
        return 0;
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, 12); /* the instance, the product and the version of the class library */
    uint32_t major = cursor_u16(&in);
    return cursor_ok(&in) && major >= 5 ? major : 0; /* .NET Core calls itself 4, as .NET Framework does */
}

struct bytes decode_clr_runtime_path(const struct event *event)
{
    const struct event_type *type = event->type;
    if ((type->provider != PROVIDER_CLR && type->provider != PROVIDER_CLR_RUNDOWN) ||
        type->id != CLR_RUNTIME_INFORMATION)
        return (struct bytes){0};
    struct cursor in = cursor_over(event->payload);
    cursor_skip(&in, 25); /* versions and start-up flags */
    cursor_utf16z(&in);   /* the command line */
    cursor_skip(&in, sizeof(struct guid));
    return cursor_utf16z(&in);
}

struct bytes decode_command_line(const struct event *event)
{
    const struct event_type *type = event->type;
    struct cursor in = cursor_over(event->payload);
    if ((type->provider == PROVIDER_CLR || type->provider == PROVIDER_CLR_RUNDOWN) &&
        type->id == CLR_RUNTIME_INFORMATION)
        cursor_skip(&in, 25); /* versions and start-up flags */
    else if (type->provider != PROVIDER_EVENTPIPE || type->id != PROCESS_INFO_ID)
        return (struct bytes){0};
    return cursor_utf16z(&in);
}

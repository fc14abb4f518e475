#include "nettrace/runtime_versions.h"

#include <stdlib.h>

/* A shape gives all of version 1, and after each comma what the next version adds. An empty part is a version
 * that the runtime does not send. An event that has only version 0 needs no shape.
 *
 *     12   that many bytes          w   UTF-16 up to a NUL
 *     p    a pointer                m   a 16-bit count, and that many IL and native offsets
 */
#define INSTANCE "2"
#define IO_THREADS "10"
#define METHOD "38,8"
#define VERBOSE_METHOD "36www2,8"
#define IL_MAP "17m10"
#define DOMAIN_MODULE "32ww2"
#define MODULE "24ww2,20w20w,w"
#define ASSEMBLY "28w2"
#define APP_DOMAIN "12w6"

static const char *const runtime_shapes[] = {
    [1] = "18,8",            /* GC/Start */
    [2] = "10",              /* GC/Stop */
    [3] = INSTANCE,          /* GC/RestartEEStop */
    [4] = "94,16",           /* GC/HeapStats */
    [5] = "22",              /* GC/CreateSegment */
    [6] = "10",              /* GC/FreeSegment */
    [7] = INSTANCE,          /* GC/RestartEEStart */
    [8] = INSTANCE,          /* GC/SuspendEEStop */
    [9] = "10",              /* GC/SuspendEEStart */
    [10] = "10,8pw4,p,8",    /* GC/AllocationTick */
    [11] = INSTANCE,         /* GC/CreateConcurrentThread */
    [12] = INSTANCE,         /* GC/TerminateConcurrentThread */
    [13] = "6",              /* GC/FinalizersStop */
    [14] = INSTANCE,         /* GC/FinalizersStart */
    [44] = IO_THREADS,       /* IOThreadCreation/Start */
    [45] = IO_THREADS,       /* IOThreadCreation/Stop */
    [46] = IO_THREADS,       /* IOThreadRetirement/Start */
    [47] = IO_THREADS,       /* IOThreadRetirement/Stop */
    [80] = "wwp8",           /* Exception/Start */
    [81] = "3,pp8",          /* Contention/Start */
    [91] = "11",             /* Contention/Stop */
    [141] = METHOD,          /* Method/Load */
    [142] = METHOD,          /* Method/Unload */
    [143] = VERBOSE_METHOD,  /* Method/LoadVerbose */
    [144] = VERBOSE_METHOD,  /* Method/UnloadVerbose */
    [145] = "24www2",        /* Method/JittingStarted */
    [151] = DOMAIN_MODULE,   /* Loader/DomainModuleLoad */
    [152] = MODULE,          /* Loader/ModuleLoad */
    [153] = MODULE,          /* Loader/ModuleUnload */
    [154] = ASSEMBLY,        /* Loader/AssemblyLoad */
    [155] = ASSEMBLY,        /* Loader/AssemblyUnload */
    [156] = APP_DOMAIN,      /* Loader/AppDomainLoad */
    [157] = APP_DOMAIN,      /* Loader/AppDomainUnload */
    [190] = IL_MAP,          /* Method/ILToNativeMap */
    [203] = ",18",           /* GC/Join */
    [204] = ",,2pppppp24p4", /* GC/PerHeapHistory */
    [205] = "30,8,8,4",      /* GC/GlobalHeapHistory */
};

/* The rundown has each event twice, for its start and for its end. */
static const char *const rundown_shapes[] = {
    [141] = METHOD,     [142] = METHOD,     [143] = VERBOSE_METHOD, [144] = VERBOSE_METHOD,
    [145] = INSTANCE,   [146] = INSTANCE,   [147] = INSTANCE,       [148] = INSTANCE,
    [149] = IL_MAP,     [150] = IL_MAP,     [151] = DOMAIN_MODULE,  [152] = DOMAIN_MODULE,
    [153] = MODULE,     [154] = MODULE,     [155] = ASSEMBLY,       [156] = ASSEMBLY,
    [157] = APP_DOMAIN, [158] = APP_DOMAIN,
};

static const char *shape_of(const struct event_type *type)
{
    if (type->provider == PROVIDER_CLR && type->id < COUNT_OF(runtime_shapes))
        return runtime_shapes[type->id];
    if (type->provider == PROVIDER_CLR_RUNDOWN && type->id < COUNT_OF(rundown_shapes))
        return rundown_shapes[type->id];
    return NULL;
}

/* Returns the rest of the shape. */
static const char *skip_field(struct cursor *in, const char *shape, uint32_t pointer_size)
{
    char *rest;
    switch (*shape) {
    case 'w':
        cursor_utf16z(in);
        return shape + 1;
    case 'p':
        cursor_skip(in, pointer_size);
        return shape + 1;
    case 'm':
        cursor_skip(in, (uint64_t)cursor_u16(in) * 8);
        return shape + 1;
    default:
        cursor_skip(in, strtoul(shape, &rest, 10));
        return rest;
    }
}

uint32_t runtime_version_of(const struct event *event)
{
    const char *shape = shape_of(event->type);
    struct cursor in = cursor_over(event->payload);
    uint32_t latest = 0;
    for (uint32_t version = 1; shape && *shape; version++) {
        const char *part = shape;
        while (*shape && *shape != ',')
            shape = skip_field(&in, shape, event->pointer_size);
        if (shape > part && cursor_ok(&in))
            latest = version;
        shape += *shape == ',';
    }
    return latest;
}

/* The files whose code is on a recording's stacks. One that several processes have is listed once. */
#ifndef JITSTACK_MODEL_MODULE_LIST_H
#define JITSTACK_MODEL_MODULE_LIST_H

#include "model/timeline.h"

/* Where the names of its code come from, or why there are none. */
enum symbol_state {
    SYMBOLS_IN_TRACE,
    SYMBOLS_IN_IMAGE,
    SYMBOLS_IN_PDB,
    SYMBOLS_IN_R2RMAP,
    SYMBOLS_IN_DEBUG_FILE,
    SYMBOLS_IN_KERNEL,
    SYMBOLS_EXPORTS_ONLY, /* from here on, it may need more */
    SYMBOLS_MISSING,
    SYMBOLS_DIFFER,
    SYMBOLS_UNUSABLE,
    SYMBOLS_NO_IDENTITY,
    SYMBOLS_STATE_COUNT
};

struct module_use {
    uint32_t process;
    uint32_t image; /* NO_ID if its address is not known */
    uint64_t frames;
};

struct listed_module {
    uint32_t path;   /* in the timeline's strings */
    uint32_t image;  /* one of its images, or NO_ID */
    uint32_t module; /* one of its managed modules, or NO_ID */
    const char *kind;
    enum symbol_state state;
    const char *file; /* that matched or differed, or why it is unusable; can be empty */
    bool is_inferred; /* its address is */
    bool has_machine_code;
    bool may_hold_unknown; /* frames in no known module lie next to its code, and only its file can tell */
    uint64_t frames;
    uint64_t unnamed_frames;
    uint64_t frames_beyond_events; /* that no method event names */
    uint64_t sample_frames;
    VECTOR(struct module_use) uses;
    size_t process_count; /* one process can load a file several times */
};

struct module_list {
    VECTOR(struct listed_module) modules; /* most frames first */
    uint64_t frames_outside;
    uint64_t precompiled_outside; /* those of them that a DLL could name */
};

static inline bool needs_symbols(const struct listed_module *module)
{
    return (module->unnamed_frames > 0 || module->may_hold_unknown) && module->state >= SYMBOLS_EXPORTS_ONLY;
}

static inline void module_list_deinit(struct module_list *list)
{
    for (size_t i = 0; i < list->modules.count; i++)
        vector_free(&list->modules.items[i].uses);
    vector_free(&list->modules);
}

#endif

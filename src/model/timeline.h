/* Everything known about a recording's processes and their code.
 *
 * The first pass fills and seals it: what the trace claims of each address is final from then on. Images and
 * bodies that files reveal later get ids through the two timeline_add_found functions, so that frames can
 * refer to them. They are never claims, and so they change no other answer. */
#ifndef JITSTACK_MODEL_TIMELINE_H
#define JITSTACK_MODEL_TIMELINE_H

#include "base/aot_ending.h"
#include "model/code_map.h"
#include "model/inline_chain.h"
#include "model/processes.h"
#include "model/threads.h"
#include "model/trigger.h"

#include <string.h>

/* Identifies a symbol file. */
struct pdb_id {
    uint8_t guid[16]; /* all zero if the trace has none */
    uint32_t age;
    uint32_t path; /* in the timeline's strings, or NO_ID */
};

/* An executable file mapped into a process. */
struct image {
    uint32_t process;
    uint32_t path; /* in the timeline's strings; with a drive letter where the trace gives one */
    uint64_t base;
    uint64_t size;
    uint64_t file_offset; /* of a mapping */
    uint64_t inode;       /* of a mapping's file; 0 if the trace has none */
    uint32_t timestamp;   /* 0 if the trace has none, like the checksum */
    uint32_t checksum;
    struct pdb_id pdb;
    struct pdb_id r2rmap;
    const char
        *build_id; /* of a mapping's ELF file, in hexadecimal; one of the timeline's strings, or NULL */
    bool is_managed;
    bool is_mapping;     /* a part of a file, so its base is no load address */
    bool is_nativeaot;   /* known once one of its methods has been named */
    bool is_folded;      /* then also this: any of its methods can stand for others with the same code */
    bool has_id_records; /* as merging adds them to an ETL */
};

/* A module as the runtime describes it, which is without an address. */
struct managed_module {
    uint32_t process;
    uint32_t name; /* as frames show it; in the timeline's strings like the path */
    uint32_t path;
    struct pdb_id il_pdb;
    struct pdb_id native_pdb; /* only if the module is its own precompiled image */
};

struct resolution;

/* Names code from files, when a stack first needs it. */
struct code_finder {
    /* Can set the resolution's image, body and grade.
     * `*is_settled` says that the answer, even if it has no name, is better than a guess. */
    bool (*find)(void *context, struct place place, struct resolution *resolution, bool *is_settled);
    void *context;
};

struct timeline {
    struct intern strings;
    struct process_table processes;
    struct thread_table threads;
    VECTOR(struct image) images;
    struct claim_map image_claims;
    VECTOR(struct managed_module) modules;
    struct code_map code;
    struct code_finder finder;    /* zeroed if there is none */
    struct inline_finder inliner; /* zeroed unless the trace has inline trees */
    struct trigger trigger;       /* for which a recorder saved the trace */
    uint64_t lowest_kernel_address;
    bool has_linux_samples; /* the kernel's, whose stacks are cut where unwinding failed */
};

/* Why a frame has no name. */
enum cause {
    CAUSE_NONE,
    CAUSE_NO_RUNDOWN,
    CAUSE_RUNDOWN_CUT_SHORT,
    CAUSE_EVENTS_LOST,
    CAUSE_PRECOMPILED,
    CAUSE_NATIVE,
    CAUSE_AMBIGUOUS,
    CAUSE_OUTSIDE,
    CAUSE_COUNT
};

struct resolution {
    uint32_t body; /* NO_ID if there is none, like the image */
    uint32_t image;
    enum grade grade;
    enum cause cause;
    struct time_span span; /* over which this answer holds */
    bool has_failed;       /* the finder ran out of memory or needs a step first */
};

void timeline_deinit(struct timeline *timeline);

/* For a return address, pass the address minus 1: the call can be a method's last instruction. */
struct resolution timeline_resolve(const struct timeline *timeline, uint32_t process, uint64_t address,
                                   int64_t time);

/* Each gives the new id, or NO_ID when out of memory. */
uint32_t timeline_add_found_image(struct timeline *timeline, const struct image *image);
uint32_t timeline_add_found_body(struct timeline *timeline, struct code_body body, struct bytes name);

/* The image at the address, or NO_ID. Narrows `span`. */
uint32_t timeline_find_image(const struct timeline *timeline, struct place place, int64_t time,
                             struct time_span *span);

/* Not escaped; "" if the thread has none. */
const char *timeline_thread_name(const struct timeline *timeline, uint32_t process, uint64_t tid);

/* Whether it is the file in memory from which .NET maps its JIT code and stubs. */
bool is_jit_memory(const struct timeline *timeline, const struct image *image);

static inline bool pdb_id_is_known(const struct pdb_id *id)
{
    static const uint8_t zeros[sizeof id->guid];
    return memcmp(id->guid, zeros, sizeof zeros) != 0;
}

static inline struct process *timeline_process(const struct timeline *timeline, uint32_t index)
{
    return &timeline->processes.processes.items[index];
}

/* For an image with a symbol that has an ending of aot_ending.h. */
static inline void timeline_note_nativeaot(struct timeline *timeline, uint32_t image, struct bytes symbol)
{
    struct image *program = &timeline->images.items[image];
    program->is_nativeaot = timeline_process(timeline, program->process)->is_managed = true;
    program->is_folded |= has_ending(symbol, AOT_FOLDED_ENDING);
}

static inline const char *timeline_string(const struct timeline *timeline, uint32_t id)
{
    return intern_string(&timeline->strings, id);
}

#endif

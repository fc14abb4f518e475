/* What the first pass learns from the events. `gather.h` fills it. */
#ifndef JITSTACK_EVIDENCE_EVIDENCE_H
#define JITSTACK_EVIDENCE_EVIDENCE_H

#include "base/text.h"
#include "decode/clr_events.h"
#include "decode/recorded_run.h"
#include "event/recording.h"
#include "evidence/file_names.h"
#include "evidence/inline_trees.h"
#include "evidence/perf_state.h"
#include "evidence/thread_clocks.h"
#include "model/timeline.h"

struct clr_record {
    int64_t time;
    uint64_t tid;
    uint64_t id;
    uint64_t parent_id;
    uint64_t start;
    uint64_t code_version;
    uint32_t size;
    uint32_t flags;
    uint32_t text;   /* a method's names in the code map, or a module's path; NO_ID if it has none */
    uint32_t module; /* for a module: its id in evidence.modules; after sealing, in the timeline */
    uint32_t pid;
    uint32_t process; /* set when sealing */
    uint32_t file;
    uint32_t order; /* how many records were read before it */
    enum clr_subject subject;
    enum claim_kind kind;
    uint32_t token;
    uint32_t il_map; /* for a method: the map that was sent with it, or NO_ID */
    uint16_t instance;
    uint8_t pointer_size;
    bool is_opening;
    bool is_hidden;       /* from other tools, by a repair */
    bool is_false_unload; /* its kind was changed to CLAIM_ALIVE */
};

struct il_map_record {
    int64_t time;
    uint64_t method_id;
    uint32_t pid;
    uint32_t payload; /* in evidence.il_payloads */
    uint32_t version; /* the version of the event */
};

struct image_record {
    int64_t time;
    uint32_t pid;
    enum claim_kind kind;
    struct image image;
};

/* A Windows device and the drive that it is mounted as. */
struct volume {
    uint32_t device;
    uint32_t drive;
};

enum universal_kind {
    UNIVERSAL_UNMAP, /* in the order that they take effect at one instant */
    UNIVERSAL_MAP,
    UNIVERSAL_SYMBOL,
};

struct universal_record {
    int64_t time;
    uint64_t mapping_id;
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    const char *build_id; /* as in an image */
    uint32_t text;
    uint32_t pid;
    uint32_t process;
    uint32_t order;
    enum universal_kind kind;
};

/* What the runtime of a file of one process says of itself. */
struct runtime_description {
    uint32_t major_version; /* 0 if it does not say */
    bool has_process_info;
    uint32_t os; /* then these two are in the timeline's strings */
    uint32_t architecture;
};

struct file_evidence {
    struct runtime_description runtime;
    uint32_t command_line;
    bool asked_for_jit_events; /* `collect` says so */
    bool has_coverage;         /* a merge says for which time it has JIT events, in the next two */
    int64_t coverage_noted_at;
    struct time_span coverage;
    bool has_switches; /* of Windows */
    bool has_awaits;
    bool has_range; /* a trim says for which time it has those two */
    struct time_span range;
    bool has_activity_changes; /* these three tie threads to requests */
    bool has_task_creations;
    bool has_task_runs;
    bool is_managed;
    struct time_span samples; /* empty if it has none */
    struct recorded_origin origin;
    bool has_ending;
    struct recorded_ending ending;
    int64_t ending_time;
};

struct converted_texts {
    struct intern texts;  /* in the events' own encoding */
    VECTOR(uint32_t) ids; /* each text's id in the timeline's strings */
};

struct evidence {
    struct recording *recording;
    struct timeline *timeline;
    struct text_converter converter;
    struct buffer text;
    struct converted_texts converted[2]; /* from UTF-8 and from UTF-16 */

    VECTOR(struct clr_record) clr_records;
    VECTOR(struct il_map_record) il_maps;
    struct intern il_payloads;
    struct id_map il_last_loads;   /* by thread: the order of a load that waits for its map */
    struct id_map il_waiting_maps; /* by thread and method: a rundown's map that waits for its record */
    struct intern modules;         /* each a struct managed_module, without its process */
    struct inline_trees inline_trees;
    VECTOR(struct image_record) image_records;
    VECTOR(struct image_record) image_identities;
    VECTOR(struct volume) volumes;
    VECTOR(struct universal_record) universal_records;
    struct id_map build_id_by_metadata;     /* of Universal mappings: an id in the timeline's strings */
    VECTOR(struct code_body) timeless_code; /* from code_lists.h */
    struct perf_state perf;
    struct file_names file_names;
    struct thread_clocks clocks;
    struct id_map row_names; /* by process and thread: the name that a nettrace last gave it */
    struct file_evidence *files;

    /* What the trace holds, for the metrics. */
    bool has_stacks;
    bool has_switches; /* the Windows kernel's, like the next */
    bool has_ready_events;
    bool has_universal_switches;
    bool has_linux_switches;
    uint64_t lost_samples; /* these two by the Linux kernel */
    uint64_t lost_switches;
    bool has_task_events;
    bool has_async_creations; /* events for the tasks of async methods */
    bool has_awaits;
    bool has_await_ends;
    bool has_requests;
    uint32_t runtime_major; /* the least among the processes; 4 for any before .NET 5, and 0 if unknown */
    bool has_runtime_event[512]; /* by id */
    uint64_t cpu_samples;
    uint64_t idle_samples; /* how many of cpu_samples are of idle processors */
    uint64_t thread_samples;
    bool has_sparse_samples;
    struct id_map pids_sampling_allocations;
};

/* Call evidence_deinit also after a failure. */
bool evidence_init(struct evidence *evidence, struct recording *recording, struct timeline *timeline,
                   struct error *error);
void evidence_deinit(struct evidence *evidence);

/* Adds the text to the timeline's strings. Empty text gives NO_ID. */
bool evidence_keep_text(struct evidence *evidence, enum encoding encoding, struct bytes text, uint32_t *id);
/* The same for UTF-16 that can quote a URL. Its query strings are left out. */
bool evidence_keep_free_text(struct evidence *evidence, struct bytes text, uint32_t *id);

/* Adds a record about a process, from its runtime or from the kernel, and names the process after the file
 * in `program`. */
bool evidence_add_process(struct evidence *evidence, struct process_record record, const char *program);

bool evidence_name_thread(struct evidence *evidence, struct thread_name record, enum encoding encoding,
                          struct bytes name);

/* Appends a UTF-8 path, with a drive letter in place of its device where the trace gives one. */
void evidence_write_path(const struct evidence *evidence, struct bytes path, struct buffer *out);

/* Appends the UTF-8 name that a kernel file key had at the time. False if it is unknown. */
bool evidence_write_file_name(struct evidence *evidence, uint64_t key, int64_t time, struct buffer *out);

static inline void evidence_note_sample_time(struct evidence *evidence, uint32_t file, int64_t time)
{
    struct time_span *span = &evidence->files[file].samples;
    *span = (struct time_span){min_i64(span->from, time), max_i64(span->until, time + 1)};
}

static inline void evidence_add_sample(struct evidence *evidence, const struct event *event, uint64_t *count)
{
    evidence_note_sample_time(evidence, event->file, event->time);
    ++*count;
}

static inline bool evidence_has_runtime_event(const struct evidence *evidence, uint32_t id)
{
    return id < COUNT_OF(evidence->has_runtime_event) && evidence->has_runtime_event[id];
}

static inline bool is_precompiled(const struct clr_record *method)
{
    return !(method->flags & (METHOD_JITTED | METHOD_DYNAMIC | METHOD_HELPER));
}

/* The second of a method's three names, which are its type, its own name and its signature. */
static inline struct bytes clr_method_name(struct bytes names)
{
    struct cursor in = cursor_over(names);
    cursor_utf16z(&in);
    return cursor_utf16z(&in);
}

/* The module that .NET Core loads first. */
static inline bool is_core_library(const struct evidence *evidence, const struct clr_record *record)
{
    return record->subject == CLR_MODULE && !is_made_up_module(record->id) &&
           text_equal_folded(path_module_name(timeline_string(evidence->timeline, record->text)),
                             "System.Private.CoreLib");
}

#endif

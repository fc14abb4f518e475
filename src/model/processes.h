/* Turns a process id and a time into one process. Ids are reused, so nothing else is keyed on them. */
#ifndef JITSTACK_MODEL_PROCESSES_H
#define JITSTACK_MODEL_PROCESSES_H

#include "base/id_map.h"
#include "base/vector.h"
#include "model/exit_cause.h"
#include "model/time_span.h"

enum rundown_state {
    RUNDOWN_NONE,
    RUNDOWN_CUT_SHORT,
    RUNDOWN_COMPLETE,
};

/* Why the recording of a process ended, where its recorder said so. */
enum run_ending {
    RUN_ENDING_UNKNOWN,
    RUN_STOPPED, /* the process went on */
    RUN_EXITED,
    RUN_DIED, /* without shutting its runtime down */
    RUN_RECORDER_FAILED,
};

/* A struct exit_cause whose texts are in the timeline's strings, or NO_ID. */
struct noted_exit {
    bool is_noted;
    enum exit_reason reason;
    int32_t status;
    uint32_t signal;
    uint32_t exception_type;
    uint32_t message;
    uint32_t stack;
};

struct process {
    uint32_t pid;
    uint32_t parent_pid;   /* NO_ID if unknown, like the next and the three strings */
    uint32_t ancestor_pid; /* its parent or, where a recorder has left that out, the nearest in the trace */
    uint32_t host_pid;     /* outside its container; 0 unless it is known to have been in one */
    uint32_t name;
    uint32_t other_name; /* of `dotnet App.dll`, whichever of the two is not its name */
    uint32_t command_line;
    uint64_t key; /* the kernel's own identity for it, or 0 */
    struct time_span
        owns_pid;       /* from its start to that of the id's next owner, which can be a nameless one */
    int64_t start_time; /* INT64_MIN if it was not seen to start */
    int64_t exit_time;  /* INT64_MAX if it was not seen to exit */
    /* Where each process has files of its own, the time that they cover; otherwise all time. */
    struct time_span recorded;
    uint32_t later_owners; /* how many of the following processes have the same id */
    bool is_recorded;      /* the trace describes it */
    bool is_defunct;       /* it has exited, and the kernel still keeps a record of it */
    enum run_ending ending;
    bool lacks_last_events; /* its recorder did not get them */
    bool died_with_events;  /* which its runtime had not sent yet */
    bool has_exit_code;
    int32_t exit_code;
    struct noted_exit noted_exit;

    /* What the trace can know about its code. */
    bool is_managed;
    bool is_single_file; /* its program holds the runtime and the assemblies */
    bool is_traced_from_start;
    bool has_images;
    bool has_precompiled_images; /* noted by a recorder, which leaves out the native ones */
    bool has_mapped_assemblies;  /* perf's mappings of DLLs, which have no identity */
    bool has_code_list;          /* such as a perf map */
    bool has_method_loads;
    bool has_lost_events;
    enum rundown_state rundown;
    int64_t last_rundown_time;
    struct time_span sees_reuse; /* in which no dynamic method takes the place of another without a record */
    int64_t knows_precompiled_code_until; /* all that is in use; INT64_MIN if it never does */
};

/* When it exited or its files end; INT64_MAX if it lasts as long as the recording. */
static inline int64_t process_end_time(const struct process *process)
{
    return min_i64(process->exit_time, process->recorded.until);
}

enum process_news {
    PROCESS_STARTED,
    PROCESS_ALIVE,
    PROCESS_EXITED,
    PROCESS_ACTIVE,    /* it did what a process cannot do after its exit */
    PROCESS_DESCRIBED, /* by one of its own events; used where the kernel gave no name */
    PROCESS_NAMED,     /* by its recorder */
};

struct process_record {
    enum process_news news;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t name;
    uint32_t other_name;
    uint32_t command_line;
    uint32_t order;
    uint64_t key;
    int64_t time;
    bool is_defunct;
    bool is_single_file;
    bool has_exit_code;
    int32_t exit_code;
    struct noted_exit noted_exit;
};

struct process_table {
    VECTOR(struct process_record) records;
    VECTOR(struct process) processes;
    struct id_map first_by_pid;
};

void process_table_deinit(struct process_table *table);
bool process_table_add(struct process_table *table, struct process_record record);
/* A process keeps its id for `grace_ticks` after its exit, unless another takes it: its threads run on a
 * little. */
bool process_table_seal(struct process_table *table, int64_t grace_ticks);

/* The index of the process, or NO_ID if the id is unknown. */
uint32_t process_table_find(const struct process_table *table, uint32_t pid, int64_t time);

/* The same, but an unknown id gets a nameless process. NO_ID when out of memory. */
uint32_t process_table_get(struct process_table *table, uint32_t pid, int64_t time);

#endif

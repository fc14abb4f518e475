#include "os/perf_events.h"

#if defined(__linux__) && defined(__x86_64__)

#include "base/cursor.h"
#include "os/file.h"
#include "os/folder.h"
#include "os/posix/posix.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

enum {
    PAGE = 4096,
    MIB = 1024 * 1024,
    ALL_SAMPLE_RINGS_SIZE = 16 * MIB, /* unless there are very many processors */
    SMALLEST_SAMPLE_RING = MIB / 2,
    LONGEST_REST_MS = 25,
    READS_PER_FULL_RING = 4,
    MAX_ATTEMPTS = 4,
    SPARE_FILES = 256, /* for the libraries, sessions and output */
};

static const int64_t NS_PER_SECOND = 1000000000;

/* The kernel cannot change the interval of an event that threads have inherited, so each has its own. */
enum file_use {
    ALWAYS,
    UNLESS_SPARSE,
    WHEN_SPARSE,
};

struct perf_file {
    int file;
    enum file_use use;
};

struct opening {
    struct perf_events *events;
    const struct perf_request *request;
    size_t processors;
    size_t sample_ring_size;
    bool inherits_only_threads; /* since Linux 5.13 */
};

static struct perf_event_attr attributes_of(const struct opening *opening, enum perf_ring_kind kind)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = kind == RING_SAMPLES ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_CONTEXT_SWITCHES,
        .sample_period = kind == RING_SAMPLES ? opening->request->interval_ns : 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER,
        .sample_regs_user = kind == RING_SWITCHES ? PERF_POINTER_REGISTERS : opening->request->registers,
        .disabled = 1,
        .inherit = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1, /* nobody waits to be woken */
        .wakeup_watermark = UINT32_MAX,
    };
#ifdef PERF_ATTR_SIZE_VER7
    attributes.inherit_thread = opening->inherits_only_threads;
#endif
    if (kind == RING_SWITCHES) {
        attributes.context_switch = attributes.task = attributes.comm = 1;
        attributes.mmap = attributes.mmap2 = 1;
        return attributes;
    }
    attributes.sample_type |=
        PERF_SAMPLE_STACK_USER | (kind == RING_SAMPLES ? PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_PERIOD : 0);
    attributes.sample_stack_user = opening->request->stack_size;
    return attributes;
}

static bool map_ring(const struct opening *opening, struct perf_ring *ring, int file)
{
    size_t size = opening->sample_ring_size;
    ring->size = ring->kind == RING_SAMPLES ? size : (size_t)min_u64(MIB, size / 2);
    void *mapping = mmap(NULL, PAGE + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapping == MAP_FAILED) {
        errno = ENOMEM; /* EPERM means that too much is locked */
        return false;
    }
    ring->file = file;
    ring->mapping = mapping;
    ring->data = (const uint8_t *)mapping + PAGE;
    return true;
}

/* False with errno. */
static bool open_event(const struct opening *opening, uint32_t tid, size_t ring_index, enum file_use use)
{
    struct perf_events *events = opening->events;
    struct perf_ring *ring = &events->rings.items[ring_index];
    struct perf_event_attr attributes = attributes_of(opening, ring->kind);
    if (use == WHEN_SPARSE)
        attributes.sample_period = opening->request->sparse_interval_ns;
    ring->sample_type = attributes.sample_type;
    ring->registers = attributes.sample_regs_user;
    if (!vector_reserve(&events->files, events->files.count + 1))
        return false;
    int file = (int)syscall(SYS_perf_event_open, &attributes, (pid_t)tid, (int)(ring_index / RING_KIND_COUNT),
                            -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0)
        return errno == ENODEV; /* the processor is offline */
    events->files.items[events->files.count++] = (struct perf_file){file, use};
    return ring->mapping ? ioctl(file, PERF_EVENT_IOC_SET_OUTPUT, ring->file) == 0
                         : map_ring(opening, ring, file);
}

static bool open_thread(const struct opening *opening, uint32_t tid)
{
    const struct perf_events *events = opening->events;
    for (size_t i = 0; i < events->rings.count; i++) {
        bool has_two = events->can_be_sparse && events->rings.items[i].kind == RING_SAMPLES;
        if (!open_event(opening, tid, i, has_two ? UNLESS_SPARSE : ALWAYS) ||
            (has_two && !open_event(opening, tid, i, WHEN_SPARSE)))
            return errno == ESRCH;
    }
    return true;
}

static void close_rings(struct perf_events *events)
{
    for (struct perf_ring *ring = events->rings.items; ring < vector_end(&events->rings); ring++) {
        if (ring->mapping)
            munmap(ring->mapping, PAGE + ring->size);
        buffer_deinit(&ring->joined);
    }
    for (size_t i = 0; i < events->files.count; i++)
        close(events->files.items[i].file);
    vector_free(&events->rings);
    vector_free(&events->files);
}

static bool allow_files(size_t count)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= count + SPARE_FILES)
        return true;
    limit.rlim_cur = min_u64(limit.rlim_max, limit.rlim_cur + count + SPARE_FILES);
    return limit.rlim_cur >= count + SPARE_FILES && setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

/* 0, or an errno value. */
static int open_threads(const struct opening *opening, const struct thread_ids *threads)
{
    struct perf_events *events = opening->events;
    close_rings(events);
    for (size_t i = 0; i < opening->processors * RING_KIND_COUNT; i++)
        if (!vector_push(&events->rings, (struct perf_ring){.kind = i % RING_KIND_COUNT}))
            return ENOMEM;
    events->can_be_sparse = opening->request->sparse_interval_ns > 0 &&
                            allow_files((events->rings.count + opening->processors) * threads->ids.count);
    if (!allow_files(events->rings.count * threads->ids.count))
        return EMFILE;
    for (size_t i = 0; i < threads->ids.count; i++)
        if (!open_thread(opening, threads->ids.items[i]))
            return errno;
    return events->files.count > 0 ? 0 : ESRCH;
}

static bool has_new_thread(const struct thread_ids *before, const struct thread_ids *after)
{
    for (size_t i = 0, known = 0; i < after->ids.count; i++) {
        while (known < before->ids.count && before->ids.items[known] < after->ids.items[i])
            known++;
        if (known == before->ids.count || before->ids.items[known] != after->ids.items[i])
            return true;
    }
    return false;
}

/* A thread that starts meanwhile may or may not have inherited the events, so all are opened anew. */
static int open_process(struct opening *opening)
{
    struct thread_ids before = {0};
    struct thread_ids after = {0};
    int failure = 0;
    for (int attempt = 0; attempt < MAX_ATTEMPTS;) {
        failure = perf_list_threads(opening->request->pid, &before) ? open_threads(opening, &before) : ENOMEM;
        if (failure == EINVAL && opening->inherits_only_threads)
            opening->inherits_only_threads = false;
        else if (failure == ENOMEM && opening->sample_ring_size > SMALLEST_SAMPLE_RING)
            opening->sample_ring_size /= 2;
        else if (!failure && perf_list_threads(opening->request->pid, &after) &&
                 has_new_thread(&before, &after))
            attempt++;
        else
            break;
    }
    vector_free(&before.ids);
    vector_free(&after.ids);
    return failure;
}

static const char *explain(int failure)
{
    switch (failure) {
    case EACCES:
    case EPERM:
        return "it needs root or CAP_PERFMON, which a container must be given too";
    case EMFILE:
    case ENFILE:
        return "it needs three open files for each thread and processor (ulimit -n)";
    case ENOMEM:
        return "it needs 1 MiB of locked memory for each processor (ulimit -l)";
    case ESRCH:
        return "the process is not in sight";
    default:
        return "it needs perf_event_open of Linux 4.17 or later";
    }
}

static int64_t clock_offset_of(uint32_t pid)
{
    struct buffer text = {0};
    read_process_file(pid, "timens_offsets", &text);
    char *at = strstr(buffer_string(&text), "monotonic");
    int64_t seconds = at ? strtoll(at + strlen("monotonic"), &at, 10) : 0;
    int64_t offset = at ? seconds * NS_PER_SECOND + strtoll(at, NULL, 10) : 0;
    buffer_deinit(&text);
    return offset;
}

const char *perf_events_open(struct perf_events *events, const struct perf_request *request)
{
    struct opening opening = {events, request, (size_t)max_i64(1, sysconf(_SC_NPROCESSORS_CONF)),
                              ALL_SAMPLE_RINGS_SIZE / 2, true};
    while (opening.sample_ring_size > MIB &&
           opening.sample_ring_size * opening.processors > ALL_SAMPLE_RINGS_SIZE)
        opening.sample_ring_size /= 2;
    int failure = open_process(&opening);
    if (failure) {
        close_rings(events);
        return explain(failure);
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/mem", request->pid);
    events->memory = open(path, O_RDONLY | O_CLOEXEC);
    events->own_offset = clock_offset_of((uint32_t)getpid());
    events->target_offset = clock_offset_of(request->pid);
    uint64_t ms_to_fill =
        opening.sample_ring_size / (request->stack_size + PAGE) * request->interval_ns / 1000000;
    events->rest_ms = (int)max_u64(1, min_u64(LONGEST_REST_MS, ms_to_fill / READS_PER_FULL_RING));
    return NULL;
}

static void enable_files(const struct perf_events *events, enum file_use use, bool is_on)
{
    for (const struct perf_file *file = events->files.items; file < vector_end(&events->files); file++)
        if (file->use == use)
            ioctl(file->file, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

const char *perf_events_refuse_many(void)
{
    enum {
        IPC_LOCK = 14
    };
    struct buffer status = {0};
    read_process_file((uint32_t)getpid(), "status", &status);
    const char *line = strstr(buffer_string(&status), "\nCapEff:");
    bool may_lock = line && strtoull(line + strlen("\nCapEff:"), NULL, 16) >> IPC_LOCK & 1;
    buffer_deinit(&status);
    struct rlimit limit;
    if (may_lock || (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY))
        return NULL;
    return "for several processes it needs root, or both CAP_PERFMON and CAP_IPC_LOCK";
}

void perf_events_enable(const struct perf_events *events, bool is_on)
{
    enable_files(events, ALWAYS, is_on);
    enable_files(events, UNLESS_SPARSE, is_on);
    if (!is_on)
        enable_files(events, WHEN_SPARSE, false);
}

void perf_events_make_sparse(const struct perf_events *events, bool is_sparse)
{
    enable_files(events, is_sparse ? UNLESS_SPARSE : WHEN_SPARSE, false);
    enable_files(events, is_sparse ? WHEN_SPARSE : UNLESS_SPARSE, true);
}

void perf_events_close(struct perf_events *events)
{
    if (events->rings.count > 0)
        file_close(events->memory);
    close_rings(events);
}

int64_t perf_events_now(const struct perf_events *events)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec - events->own_offset;
}

size_t perf_events_read_memory(const struct perf_events *events, uint64_t address, void *data, size_t size)
{
    return address > INT64_MAX ? 0 : (size_t)max_i64(0, pread(events->memory, data, size, (off_t)address));
}

void perf_ring_refresh(struct perf_ring *ring)
{
    struct perf_event_mmap_page *control = ring->mapping;
    if (!control)
        return;
    __atomic_store_n(&control->data_tail, ring->tail, __ATOMIC_RELEASE);
    ring->head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
}

struct bytes perf_ring_peek(struct perf_ring *ring)
{
    if (ring->tail >= ring->head)
        return (struct bytes){0};
    size_t start = ring->tail & (ring->size - 1);
    size_t size = load_u16(ring->data + start + offsetof(struct perf_event_header, size));
    if (start + size <= ring->size)
        return (struct bytes){ring->data + start, size};
    ring->joined.size = 0;
    buffer_append(&ring->joined, ring->data + start, ring->size - start);
    buffer_append(&ring->joined, ring->data, start + size - ring->size);
    return ring->joined.failed ? (struct bytes){0} : buffer_bytes(&ring->joined);
}

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

bool perf_list_threads(uint32_t pid, struct thread_ids *threads)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%u/task", pid);
    struct name_list entries = {0};
    bool ok = folder_list(folder, &entries);
    threads->ids.count = 0;
    for (size_t i = 0; ok && i < entries.names.count; i++) {
        /* To the kernel, 0 and -1 would mean this process and all processes. */
        unsigned long tid = strtoul(entries.names.items[i], NULL, 10);
        ok = tid == 0 || tid > INT32_MAX || vector_push(&threads->ids, (uint32_t)tid);
    }
    name_list_deinit(&entries);
    vector_sort(&threads->ids, compare_ids);
    return ok;
}

static const char *read_thread_file(uint32_t pid, uint32_t tid, const char *name, struct buffer *text)
{
    char path[64];
    snprintf(path, sizeof path, "task/%u/%s", tid, name);
    read_process_file(pid, path, text);
    return buffer_string(text);
}

struct thread_glance perf_glance_at_thread(uint32_t pid, uint32_t tid)
{
    struct thread_glance glance = {.own_tid = tid};
    struct buffer text = {0};
    const char *status = read_thread_file(pid, tid, "status", &text);
    const char *state = strstr(status, "\nState:\t");
    if (state) {
        const char *name = status + strlen("Name:\t");
        char letter = state[strlen("\nState:\t")];
        glance.exists = letter != 'Z' && letter != 'X';
        glance.is_runnable = letter == 'R';
        glance.own_tid = innermost_id(status) ? innermost_id(status) : tid;
        memcpy(glance.name, name, min_u64(strcspn(name, "\n"), sizeof glance.name - 1));
    }
    buffer_deinit(&text);
    return glance;
}

/* The file has the call's number and arguments and then the two pointers, or the word "running". */
bool perf_find_blocked_thread(uint32_t pid, uint32_t tid, uint64_t *stack_pointer, uint64_t *instruction)
{
    struct buffer text = {0};
    *stack_pointer = *instruction = 0;
    for (const char *at = read_thread_file(pid, tid, "syscall", &text); (at = strchr(at, ' ')); at++) {
        *stack_pointer = *instruction;
        *instruction = strtoull(at, NULL, 16);
    }
    buffer_deinit(&text);
    return *stack_pointer != 0;
}

#endif

#include "trace/borrowed_names.h"

#include "base/escape.h"
#include "evidence/code_lists.h"
#include "evidence/gather.h"
#include "nettrace/reader.h"

static bool has_own_clock(const struct trace_header *header)
{
    return header->container == CONTAINER_PERF &&
           (header->clock.kind != CLOCK_KIND_COUNTER || header->clock.start_filetime == 0);
}

/* Builds the recording again, without any of its nettraces. */
static bool make_lenders(struct trace *trace, struct error *error)
{
    struct recording old = trace->recording;
    trace->recording = (struct recording){.watcher = old.watcher};
    bool ok = true;
    for (const struct recording_file *file = old.files.items; ok && file < vector_end(&old.files); file++)
        ok = is_eventpipe(file->header.container)
                 ? vector_push(&trace->lenders, file->source)
                 : recording_add(&trace->recording, file->source, file->name, file->open, error);
    recording_deinit(&old);
    return ok;
}

bool add_to_recording_or_lenders(struct trace *trace, const struct source *source, reader_open_function *open,
                                 struct error *error)
{
    struct recording *recording = &trace->recording;
    if (recording->files.count == 0)
        return recording_add(recording, source, source->name, open, error);
    if (open == nettrace_reader_open && has_own_clock(&recording->files.items[0].header))
        return vector_push(&trace->lenders, source);
    struct recording alone = {0};
    bool ok = recording_add(&alone, source, source->name, open, error) &&
              (!has_own_clock(&alone.files.items[0].header) || make_lenders(trace, error));
    recording_deinit(&alone);
    return ok && recording_add(recording, source, source->name, open, error);
}

bool move_strangers_to_lenders(struct trace *trace, struct error *error)
{
    const struct perf_state *perf = &trace->evidence.perf;
    for (size_t i = 0; perf->processes.count > 0 && i < trace->recording.files.count; i++) {
        uint32_t pid = trace->recording.files.items[i].header.pid;
        bool has_jit_memory = pid == NO_PID;
        for (size_t k = 0; !has_jit_memory && k < perf->mappings.count; k++)
            has_jit_memory = perf->mappings.items[k].pid == pid && perf->mappings.items[k].is_jit_memory;
        if (!has_jit_memory)
            return make_lenders(trace, error);
    }
    return true;
}

struct lender {
    struct recording recording;
    struct timeline timeline;
    struct evidence evidence;
};

static bool add_event(void *evidence, const struct event *event)
{
    return evidence_add_event(evidence, event);
}

static bool read_lender(struct lender *lender, const struct source *source, struct error *error)
{
    return recording_add(&lender->recording, source, source->name, nettrace_reader_open, error) &&
           evidence_init(&lender->evidence, &lender->recording, &lender->timeline, error) &&
           recording_read(&lender->recording, GATHERING_OPTIONS, add_event, &lender->evidence, error) &&
           evidence_end_events(&lender->evidence) && evidence_seal(&lender->evidence, error);
}

static bool copy_text(struct intern *to, const struct intern *from, uint32_t *id)
{
    if (*id == NO_ID)
        return true;
    struct bytes text = intern_bytes(from, *id);
    *id = intern_add(to, text.data, text.size);
    return *id != NO_ID;
}

/* A dynamic method's addresses soon go to another, and no time tells which of them a sample saw. */
static bool list_methods(struct timeline *to, const struct timeline *from, struct code_list *list)
{
    for (uint32_t id = 0; id < from->code.bodies.entries.count; id++) {
        struct code_body body = *code_map_body(&from->code, id);
        if (body.name == NO_ID || body.spelling != SPELLING_CLR || body.flags & (BODY_UNSIZED | BODY_DYNAMIC))
            continue;
        if (body.module != NO_ID)
            body.module += (uint32_t)to->modules.count;
        if (!copy_text(&to->code.names, &from->code.names, &body.name) ||
            !vector_push(&list->code, (struct listed_code){.body = body}))
            return false;
    }
    return true;
}

static bool copy_modules(struct timeline *to, const struct timeline *from, uint32_t process)
{
    for (size_t i = 0; i < from->modules.count; i++) {
        struct managed_module module = from->modules.items[i];
        uint32_t *texts[] = {&module.name, &module.path, &module.il_pdb.path, &module.native_pdb.path};
        for (size_t k = 0; k < COUNT_OF(texts); k++)
            if (*texts[k] < from->strings.entries.count && !copy_text(&to->strings, &from->strings, texts[k]))
                return false;
        module.process = process;
        if (!vector_push(&to->modules, module))
            return false;
    }
    return true;
}

static bool borrow_from(struct trace *trace, const struct lender *lender, struct error *error)
{
    const struct recording_file *file = lender->recording.files.items;
    struct code_list list = {.name = file->name, .pid = file->header.pid};
    uint32_t process = NO_ID;
    bool ok =
        (list.pid != NO_PID || error_set(error, ERROR_UNRELATED_FILES,
                                         "cannot use %s to name perf's samples: it is not of one process",
                                         printable(file->name).text)) &&
        list_methods(&trace->timeline, &lender->timeline, &list) &&
        (list.code.count > 0 ||
         error_set(error, ERROR_UNRELATED_FILES,
                   "cannot use %s to name perf's samples: it has neither a rundown nor JIT events",
                   printable(file->name).text)) &&
        code_list_find_process(&trace->evidence, &list, &process, error) &&
        copy_modules(&trace->timeline, &lender->timeline, process) &&
        code_list_accept(&trace->evidence, &list, process) &&
        trace_warn(trace,
                   "%s only names methods, and no dynamic ones; its events are read too if perf records "
                   "with -k CLOCK_MONOTONIC and sees the same process id",
                   printable(file->name).text);
    vector_free(&list.code);
    return ok;
}

bool borrow_names(struct trace *trace, struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < trace->lenders.count; i++) {
        struct lender lender = {0};
        ok = read_lender(&lender, trace->lenders.items[i], error) && borrow_from(trace, &lender, error);
        evidence_deinit(&lender.evidence);
        timeline_deinit(&lender.timeline);
        recording_deinit(&lender.recording);
    }
    return ok;
}

/* The database is built in memory and then written like any other output, so that it can go to a pipe, and
 * appears whole or not at all. Ids are the profile's own. */
#include "export/sqlite.h"

#include "export/causes.h"
#include "export/terms.h"

#include <errno.h>
#include <sqlite3.h>

enum {
    CHUNK_SIZE = 128 * 1024
};

static const char schema[] =
    "PRAGMA journal_mode = OFF;"
    "PRAGMA page_size = 2048;" /* each table takes a page, even if it is empty */
    "PRAGMA user_version = 1;"
    "BEGIN;"
    "CREATE TABLE recording (exporter TEXT NOT NULL, metric TEXT NOT NULL, unit TEXT NOT NULL, sampling TEXT,"
    " start_time TEXT NOT NULL, seconds REAL NOT NULL, complete INTEGER NOT NULL,"
    " events_lost INTEGER NOT NULL, markers_left_out INTEGER NOT NULL);"
    "CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, name TEXT, command_line TEXT);"
    "CREATE TABLE threads (id INTEGER PRIMARY KEY, process_id INTEGER NOT NULL REFERENCES processes,"
    " tid INTEGER NOT NULL, thread_name TEXT);"
    "CREATE TABLE modules (id INTEGER PRIMARY KEY, name TEXT NOT NULL);"
    "CREATE TABLE images (id INTEGER PRIMARY KEY, process_id INTEGER REFERENCES processes, path TEXT,"
    " load_address INTEGER NOT NULL, size INTEGER NOT NULL);"
    "CREATE TABLE methods (id INTEGER PRIMARY KEY, module_id INTEGER REFERENCES modules, name TEXT NOT NULL);"
    "CREATE TABLE frames (id INTEGER PRIMARY KEY, method_id INTEGER NOT NULL REFERENCES methods,"
    " image_id INTEGER REFERENCES images, address INTEGER, grade TEXT, cause TEXT, tier TEXT,"
    " il_offset INTEGER, file TEXT, line INTEGER);"
    "CREATE TABLE stacks (id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES stacks,"
    " frame_id INTEGER NOT NULL REFERENCES frames);"
    "CREATE TABLE samples (time INTEGER NOT NULL, thread_id INTEGER NOT NULL REFERENCES threads,"
    " stack_id INTEGER REFERENCES stacks, weight INTEGER NOT NULL, is_cut INTEGER NOT NULL);"
    "CREATE TABLE markers (kind TEXT NOT NULL, time INTEGER NOT NULL, duration INTEGER NOT NULL,"
    " process_id INTEGER REFERENCES processes, tid INTEGER, text TEXT);"
    "CREATE VIEW stack_weights (stack_id, weight) AS SELECT stack_id, sum(weight) FROM samples GROUP BY 1;"
    "CREATE VIEW stack_frames (stack_id, weight, depth, frame_id, method_id) AS"
    " WITH RECURSIVE walk (stack_id, weight, depth, frame_id, parent_id) AS ("
    "SELECT id, weight, 0, frame_id, parent_id FROM stack_weights JOIN stacks ON id = stack_id UNION ALL"
    " SELECT stack_id, weight, depth + 1, s.frame_id, s.parent_id FROM walk JOIN stacks s"
    " ON s.id = walk.parent_id)"
    " SELECT stack_id, weight, depth, frame_id, method_id FROM walk JOIN frames ON frames.id = frame_id;";

/* Like a buffer, it remembers failure. */
struct writer {
    const struct overview *overview;
    const struct profile *profile;
    sqlite3 *database;
    sqlite3_stmt *insert;
    int column;
    int failure;
};

static void check(struct writer *writer, int status)
{
    if (!writer->failure && status != SQLITE_DONE)
        writer->failure = status;
}

static void begin_table(struct writer *writer, const char *insert)
{
    sqlite3_finalize(writer->insert);
    check(writer, sqlite3_prepare_v2(writer->database, insert, -1, &writer->insert, NULL));
}

static void put_optional(struct writer *writer, bool is_known, int64_t value)
{
    writer->column++;
    check(writer, is_known ? sqlite3_bind_int64(writer->insert, writer->column, value)
                           : sqlite3_bind_null(writer->insert, writer->column));
}

static void put_integer(struct writer *writer, int64_t value)
{
    put_optional(writer, true, value);
}

static void put_id(struct writer *writer, uint32_t id)
{
    put_optional(writer, id != NO_ID, id);
}

static void put_text(struct writer *writer, const char *text)
{
    check(writer, sqlite3_bind_text(writer->insert, ++writer->column, text, -1, SQLITE_STATIC));
}

static void put_interned(struct writer *writer, const struct intern *table, uint32_t id)
{
    put_text(writer, id == NO_ID ? NULL : intern_string(table, id));
}

static void end_row(struct writer *writer)
{
    if (!writer->failure)
        check(writer, sqlite3_step(writer->insert));
    sqlite3_reset(writer->insert);
    writer->column = 0;
}

static void write_recording(struct writer *writer)
{
    static const char *const samplings[] = {
        [SAMPLING_CPU_TIME] = "cpu_time", [SAMPLING_THREAD_TIME] = "thread_time"};
    const struct overview *overview = writer->overview;
    begin_table(writer, "INSERT INTO recording VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    put_text(writer, "jitstack@" JITSTACK_VERSION);
    put_text(writer, writer->profile->metric->name);
    put_text(writer, metric_unit(writer->profile->metric));
    put_text(writer, samplings[overview->sampling]);
    put_text(writer, overview->start_time);
    check(writer, sqlite3_bind_double(writer->insert, ++writer->column, overview->seconds));
    put_integer(writer, overview->is_complete);
    put_integer(writer, (int64_t)min_u64(overview->events_lost, INT64_MAX));
    put_integer(writer, (int64_t)writer->profile->markers_left_out);
    end_row(writer);
}

static void write_process(struct writer *writer, uint32_t id)
{
    const struct timeline *timeline = writer->profile->stacks->timeline;
    if (id == NO_ID)
        return;
    const struct process *process = timeline_process(timeline, id);
    put_id(writer, id);
    put_id(writer, process->pid);
    put_interned(writer, &timeline->strings, process->name);
    put_interned(writer, &timeline->strings, process->command_line);
    end_row(writer);
}

/* Only those that something refers to: a filter also keeps the others' command lines out of the file. */
static void write_processes(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    begin_table(writer, "INSERT OR IGNORE INTO processes VALUES (?, ?, ?, ?)");
    for (size_t i = 0; i < profile->rows.count; i++)
        write_process(writer, profile->stacks->threads.items[profile->rows.items[i].thread].process);
    for (size_t i = 0; i < profile->markers.count; i++)
        write_process(writer, profile->markers.items[i].process);
    for (size_t i = 0; i < profile->stacks->frames.count; i++)
        if (profile->stacks->frames.items[i].image != NO_ID)
            write_process(
                writer,
                profile->stacks->timeline->images.items[profile->stacks->frames.items[i].image].process);
}

static void write_threads(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    begin_table(writer, "INSERT OR IGNORE INTO threads VALUES (?, ?, ?, ?)");
    for (size_t i = 0; i < profile->rows.count; i++) {
        uint32_t id = profile->rows.items[i].thread;
        struct stack_thread thread = profile->stacks->threads.items[id];
        const char *name = timeline_thread_name(profile->stacks->timeline, thread.process, thread.tid);
        put_id(writer, id);
        put_id(writer, thread.process);
        put_integer(writer, (int64_t)thread.tid);
        put_text(writer, *name ? name : NULL);
        end_row(writer);
    }
}

static void write_module(struct writer *writer, const struct frame *frame)
{
    if (frame->module == NO_ID)
        return;
    put_id(writer, frame->module);
    put_interned(writer, &writer->profile->stacks->texts, frame->module);
    end_row(writer);
}

static void write_image(struct writer *writer, const struct frame *frame)
{
    const struct timeline *timeline = writer->profile->stacks->timeline;
    if (frame->image == NO_ID)
        return;
    const struct image *image = &timeline->images.items[frame->image];
    put_id(writer, frame->image);
    put_id(writer, image->process);
    put_interned(writer, &timeline->strings, image->path);
    put_integer(writer, (int64_t)image->base);
    put_integer(writer, (int64_t)image->size);
    end_row(writer);
}

static void write_method(struct writer *writer, const struct frame *frame)
{
    put_id(writer, frame->method);
    put_id(writer, frame->module);
    put_interned(writer, &writer->profile->stacks->texts, frame->method);
    end_row(writer);
}

static void write_frame(struct writer *writer, const struct frame *frame)
{
    const struct profile *profile = writer->profile;
    put_integer(writer, frame - profile->stacks->frames.items);
    put_id(writer, frame->method);
    put_id(writer, frame->image);
    put_optional(writer, frame->body != NO_ID && !frame->is_inlined,
                 (int64_t)frame_code_address(profile, frame));
    put_text(writer, frame->label == NO_ID ? grade_key(frame->grade) : NULL);
    put_text(writer, frame->cause == CAUSE_NONE ? NULL : cause_key(frame->cause));
    put_text(writer, frame->tier == TIER_UNKNOWN ? NULL : tier_name(frame->tier));
    put_id(writer, frame->il_offset);
    put_interned(writer, &profile->stacks->texts, frame->file);
    put_id(writer, frame->line);
    end_row(writer);
}

static void write_for_each_frame(struct writer *writer, const char *insert,
                                 void (*write)(struct writer *writer, const struct frame *frame))
{
    begin_table(writer, insert);
    for (size_t i = 0; i < writer->profile->stacks->frames.count; i++)
        write(writer, &writer->profile->stacks->frames.items[i]);
}

static void write_stacks(struct writer *writer)
{
    const struct stack_tree *tree = &writer->profile->stacks->tree;
    begin_table(writer, "INSERT INTO stacks VALUES (?, ?, ?)");
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        put_id(writer, i);
        put_id(writer, tree->nodes.items[i].parent);
        put_id(writer, tree->nodes.items[i].frame);
        end_row(writer);
    }
}

static void write_samples(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    begin_table(writer, "INSERT INTO samples VALUES (?, ?, ?, ?, ?)");
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.items[i];
        const struct profile_row *row = &profile->rows.items[sample->row];
        put_integer(writer, nanoseconds_since_start(writer->overview, sample->time));
        put_id(writer, sample->thread);
        put_id(writer, profile_recorded_stack(profile, row));
        put_integer(writer, (int64_t)sample->weight);
        put_integer(writer, row->shape == STACK_CUT);
        end_row(writer);
    }
}

static void write_markers(struct writer *writer)
{
    static const char *const kinds[] = {[MARKER_GC] = "gc",
                                        [MARKER_JIT] = "jit",
                                        [MARKER_EXCEPTION] = "exception",
                                        [MARKER_RUNDOWN] = "rundown",
                                        [MARKER_LOSS] = "loss"};
    const struct profile *profile = writer->profile;
    begin_table(writer, "INSERT INTO markers VALUES (?1, ?2, ?3 - ?2, ?4, ?5, ?6)");
    for (size_t i = 0; i < profile->markers.count; i++) {
        const struct marker *marker = &profile->markers.items[i];
        put_text(writer, kinds[marker->kind]);
        put_integer(writer, nanoseconds_since_start(writer->overview, marker->start));
        put_integer(writer, nanoseconds_since_start(writer->overview, marker->end));
        put_id(writer, marker->process);
        put_optional(writer, marker->tid != 0, (int64_t)marker->tid);
        put_interned(writer, &profile->stacks->texts, marker->text);
        end_row(writer);
    }
}

static void build(struct writer *writer)
{
    /* Deserializing nothing makes the database one block of memory, which can be written without a copy. */
    check(writer, sqlite3_deserialize(writer->database, "main", NULL, 0, 0,
                                      SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE));
    check(writer, sqlite3_exec(writer->database, schema, NULL, NULL, NULL));
    write_recording(writer);
    write_processes(writer);
    write_threads(writer);
    write_for_each_frame(writer, "INSERT OR IGNORE INTO modules VALUES (?, ?)", write_module);
    write_for_each_frame(writer, "INSERT OR IGNORE INTO images VALUES (?, ?, ?, ?, ?)", write_image);
    write_for_each_frame(writer, "INSERT OR IGNORE INTO methods VALUES (?, ?, ?)", write_method);
    write_for_each_frame(writer, "INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", write_frame);
    write_stacks(writer);
    write_samples(writer);
    write_markers(writer);
    check(writer, sqlite3_exec(writer->database, "COMMIT", NULL, NULL, NULL));
}

static bool copy_out(struct writer *writer, struct output *output)
{
    if (writer->failure == SQLITE_NOMEM)
        return false;
    if (writer->failure) {
        output->failure = writer->failure == SQLITE_FULL ? EFBIG : EIO; /* output_commit reports it */
        return true;
    }
    sqlite3_int64 size;
    const uint8_t *data = sqlite3_serialize(writer->database, "main", &size, SQLITE_SERIALIZE_NOCOPY);
    for (int64_t done = 0; data && done < size && output_drain(output); done += CHUNK_SIZE)
        buffer_append(&output->pending, data + done, (size_t)min_i64(CHUNK_SIZE, size - done));
    return data != NULL;
}

bool export_sqlite(struct output *output, struct subject subject)
{
    struct writer writer = {.overview = subject.overview, .profile = subject.profile};
    check(&writer,
          sqlite3_open_v2(":memory:", &writer.database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    if (!writer.failure)
        build(&writer);
    bool ok = copy_out(&writer, output);
    sqlite3_finalize(writer.insert);
    sqlite3_close(writer.database);
    return ok;
}

#include "delayed.h"

#include <sqlite3.h>

#define LIBRARY SQLITE_SONAME

DELAYED(int, sqlite3_open_v2, (const char *name, sqlite3 **db, int flags, const char *system), name, db,
        flags, system)
DELAYED(int, sqlite3_close, (sqlite3 * db), db)
DELAYED(int, sqlite3_exec,
        (sqlite3 * db, const char *sql, sqlite3_callback callback, void *context, char **message), db, sql,
        callback, context, message)
DELAYED(int, sqlite3_prepare_v2,
        (sqlite3 * db, const char *sql, int size, sqlite3_stmt **statement, const char **rest), db, sql, size,
        statement, rest)
DELAYED(int, sqlite3_bind_double, (sqlite3_stmt * statement, int index, double value), statement, index,
        value)
DELAYED(int, sqlite3_bind_int64, (sqlite3_stmt * statement, int index, sqlite3_int64 value), statement, index,
        value)
DELAYED(int, sqlite3_bind_null, (sqlite3_stmt * statement, int index), statement, index)
DELAYED(int, sqlite3_bind_text,
        (sqlite3_stmt * statement, int index, const char *text, int size, sqlite3_destructor_type release),
        statement, index, text, size, release)
DELAYED(int, sqlite3_step, (sqlite3_stmt * statement), statement)
DELAYED(int, sqlite3_reset, (sqlite3_stmt * statement), statement)
DELAYED(int, sqlite3_finalize, (sqlite3_stmt * statement), statement)
DELAYED(unsigned char *, sqlite3_serialize,
        (sqlite3 * db, const char *schema, sqlite3_int64 *size, unsigned flags), db, schema, size, flags)
DELAYED(int, sqlite3_deserialize,
        (sqlite3 * db, const char *schema, unsigned char *data, sqlite3_int64 size, sqlite3_int64 capacity,
         unsigned flags),
        db, schema, data, size, capacity, flags)

/* No session opens here, so the other functions are never reached. */
#include "os/etw.h"

struct etw_session *etw_open(const char *name, struct etw_description *description, struct error *error)
{
    (void)name;
    (void)description;
    error_set(error, ERROR_UNSUPPORTED,
              "ETW sessions exist only on Windows; here, record a process with -p, -n or -- COMMAND");
    return NULL;
}

bool etw_start(struct etw_session *session, etw_visitor *visit, void *context)
{
    (void)session, (void)visit, (void)context;
    return false;
}

bool etw_enable_briefly(struct etw_session *session, const uint8_t provider[16], uint64_t keywords,
                        bool *is_late, struct error *error)
{
    (void)session, (void)provider, (void)keywords, (void)error;
    *is_late = false;
    return false;
}

void etw_flush(struct etw_session *session)
{
    (void)session;
}

void etw_await(struct etw_session *session, int milliseconds, struct etw_progress *progress)
{
    (void)session, (void)milliseconds, (void)progress;
}

bool etw_stop(struct etw_session *session, struct error *error)
{
    (void)session, (void)error;
    return false;
}

void etw_close(struct etw_session *session)
{
    (void)session;
}

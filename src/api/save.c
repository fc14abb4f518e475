#include "api/api.h"
#include "collect/save_port.h"

jst_error *jst_request_save(uint32_t recorder_pid, char **path)
{
    struct error error = {0};
    struct buffer saved = {0};
    if (path)
        *path = NULL;
    bool ok = request_save(recorder_pid, &saved, &error);
    return api_result(api_hand_over_text(&saved, ok ? path : NULL) && ok, &error);
}

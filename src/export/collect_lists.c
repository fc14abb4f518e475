#include "export/collect_lists.h"

#include "base/escape.h"
#include "collect/discovery.h"
#include "collect/profiles.h"
#include "export/json.h"

struct listing {
    struct buffer *out;
    struct json json;
    bool as_json;
    struct text_converter converter;
    struct buffer name;
    struct buffer text;
};

static const char *valid_text(struct listing *listing, struct bytes bytes, struct buffer *out)
{
    out->size = 0;
    text_to_utf8(&listing->converter, ENCODING_UTF8, bytes, out);
    listing->out->failed |= out->failed;
    return buffer_string(out);
}

static bool write_process(void *context, struct dotnet_process *process)
{
    struct listing *listing = context;
    const char *name = valid_text(listing, dotnet_process_name(&process->running), &listing->name);
    struct buffer *words = &process->running.command_line;
    words->size -= words->size > 0;
    for (size_t i = 0; i < words->size; i++)
        words->data[i] = words->data[i] ? words->data[i] : ' ';
    const char *command_line = valid_text(listing, buffer_bytes(words), &listing->text);
    const struct running_process *running = &process->running;
    bool is_in_container = running->own_pid != running->pid;
    if (!listing->as_json) {
        buffer_format(listing->out, "%8u  %-24s  ", dotnet_process_id(process),
                      printable(*name ? name : "?").text);
        if (running->pid == 0)
            buffer_text(listing->out, "(in another container) ");
        else if (is_in_container)
            buffer_format(listing->out, "(PID %u in its container) ", running->own_pid);
        buffer_format(listing->out, "%s\n", printable(command_line).text);
        return true;
    }
    json_open(&listing->json, NULL, '{');
    json_unsigned(&listing->json, "pid", dotnet_process_id(process));
    if (is_in_container)
        json_unsigned(&listing->json, "container_pid", running->own_pid);
    else
        json_string(&listing->json, "container_pid", NULL);
    json_string(&listing->json, "name", name);
    json_string(&listing->json, "command_line", command_line);
    json_string(&listing->json, "socket",
                process->socket.size > 0 ? valid_text(listing, buffer_bytes(&process->socket), &listing->text)
                                         : NULL);
    json_close(&listing->json, '}');
    return true;
}

static bool write_processes(struct listing *listing)
{
    if (!listing->as_json)
        buffer_format(listing->out, "%8s  %-24s  %s\n", "PID", "Name", "Command line");
    return dotnet_processes_visit(write_process, listing);
}

static bool write_profiles(struct listing *listing)
{
    static const char *const rundowns[] = {"none", "start", "end", "both"};
    static const char row[] = "%-28s  %-8s  %-7s  %s%s\n";
    if (!listing->as_json)
        buffer_format(listing->out, row, "Profile", "Sampling", "Rundown", "Records", "");
    for (const struct collect_profile *profile = collect_profiles; profile->name; profile++) {
        if (!listing->as_json) {
            buffer_format(listing->out, row, profile->name, profile->samples ? "on" : "off",
                          rundowns[profile->rundown], profile->description,
                          profile->is_default ? " (default)" : "");
            continue;
        }
        json_open(&listing->json, NULL, '{');
        json_string(&listing->json, "name", profile->name);
        json_string(&listing->json, "description", profile->description);
        json_boolean(&listing->json, "default", profile->is_default);
        json_boolean(&listing->json, "sampling", profile->samples);
        json_string(&listing->json, "rundown", rundowns[profile->rundown]);
        json_string(&listing->json, "providers", profile->providers);
        json_close(&listing->json, '}');
    }
    if (!listing->as_json)
        buffer_text(listing->out, "\nThe runtime's sampler suspends the process for every sample, and the "
                                  "Linux kernel's does not (--sampler).\n"
                                  "A rundown lists all its code, at the start, the end or both, and can "
                                  "pause a large process for seconds.\n"
                                  "--sampling and --rundown override a profile.\n");
    return true;
}

static bool write_listing(bool (*write)(struct listing *listing), struct buffer *out, bool as_json,
                          struct error *error)
{
    struct listing listing = {.out = out, .json = {.out = out}, .as_json = as_json};
    if (as_json)
        json_open(&listing.json, NULL, '[');
    bool ok = text_converter_init(&listing.converter, error) && write(&listing);
    if (as_json)
        json_close(&listing.json, ']');
    text_converter_deinit(&listing.converter);
    buffer_deinit(&listing.name);
    buffer_deinit(&listing.text);
    return ok;
}

bool write_process_list(struct buffer *out, bool as_json, struct error *error)
{
    return write_listing(write_processes, out, as_json, error);
}

bool write_collect_profile_list(struct buffer *out, bool as_json, struct error *error)
{
    return write_listing(write_profiles, out, as_json, error);
}

/* What can be recorded, and how. */
#include "api/api.h"
#include "base/escape.h"
#include "collect/discovery.h"
#include "collect/profiles.h"
#include "collect/wpr_profile.h"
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
    if (!listing->as_json) {
        buffer_format(listing->out, "%8u  %-24s  ", process->running.pid, printable(name).text);
        buffer_format(listing->out, "%s\n", printable(command_line).text);
        return true;
    }
    json_open(&listing->json, NULL, '{');
    json_unsigned(&listing->json, "pid", process->running.pid);
    json_string(&listing->json, "name", name);
    json_string(&listing->json, "command_line", command_line);
    json_string(&listing->json, "socket",
                valid_text(listing, buffer_bytes(&process->socket), &listing->text));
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
        buffer_text(listing->out, "\nSampling suspends the process for every sample. A rundown lists all its "
                                  "code, at the start, the end or\n"
                                  "both, and can pause a large process for seconds. --sampling and --rundown "
                                  "override a profile.\n");
    return true;
}

static jst_error *write_listing(bool (*write)(struct listing *listing), const jst_list_options *options,
                                const char *path)
{
    struct error error = {0};
    jst_list_options known;
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    struct output output;
    struct listing listing = {
        .out = &output.pending, .json = {.out = &output.pending}, .as_json = known.json};
    bool ok = output_open(&output, path, (struct output_guard){0}, &error) &&
              text_converter_init(&listing.converter, &error);
    if (known.json)
        json_open(&listing.json, NULL, '[');
    ok = ok && write(&listing);
    if (known.json)
        json_close(&listing.json, ']');
    text_converter_deinit(&listing.converter);
    buffer_deinit(&listing.name);
    buffer_deinit(&listing.text);
    return api_finish_output(&output, ok, &error);
}

jst_error *jst_write_processes(const jst_list_options *options, const char *path)
{
    API_REQUIRE(path);
    return write_listing(write_processes, options, path);
}

jst_error *jst_write_collect_profiles(const jst_list_options *options, const char *path)
{
    API_REQUIRE(path);
    return write_listing(write_profiles, options, path);
}

jst_error *jst_write_wpr_profile(const char *path)
{
    API_REQUIRE(path);
    return jst_write_wpr_profile_with(NULL, path);
}

jst_error *jst_write_wpr_profile_with(const jst_wpr_options *options, const char *path)
{
    API_REQUIRE(path);
    struct error error = {0};
    jst_wpr_options known;
    if (!api_read_options(&known, sizeof known, options, &error))
        return api_result(false, &error);
    struct output output;
    bool ok = output_open(&output, path, (struct output_guard){.force = known.force}, &error);
    write_wpr_profile(&output.pending);
    return api_finish_output(&output, ok, &error);
}

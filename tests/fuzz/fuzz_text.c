/* The small parsers. An input's first byte chooses one, by its letter in the table below. */
#include "collect/death_message.h"
#include "collect/plan.h"
#include "collect/stop_rule.h"
#include "export/readable.h"
#include "fuzz.h"
#include "image/load_address.h"
#include "image/r2rmap.h"
#include "image/source_link.h"
#include "image/undecorate.h"
#include "model/name_match.h"
#include "nettrace/blocks.h"
#include "symbols/finder.h"
#include "symbols/il_rewrites.h"

#include <string.h>

static char *copy_text(struct bytes input)
{
    char *text = strndup((const char *)input.data, input.size);
    require(text);
    return text;
}

static void read_reply(struct bytes input)
{
    size_t size = protocol_message_size(input);
    struct reply reply = protocol_decode_reply((struct bytes){input.data, (size_t)min_u64(size, input.size)});
    struct process_info info;
    require(!protocol_decode_process_info(&reply, &info) || info.command_line.size < input.size);
    struct bytes cookie = protocol_decode_advertisement(input);
    require(cookie.size == 0 || cookie.data + cookie.size <= input.data + input.size);
}

/* A nettrace follows the map, after a zero byte. */
static void read_perf_map(struct bytes input)
{
    struct cursor in = cursor_over(input);
    struct fuzz_file map = fuzz_file_create(cursor_stringz(&in));
    struct bytes content = cursor_rest(&in);
    struct fuzz_file file = fuzz_file_create(content);
    const char *paths[] = {file.path, map.path};
    jst_open_options options = {
        .size = sizeof options, .perf_maps = &paths[1], .perf_map_count = 1, .no_symbols = true};
    jst_trace *trace = NULL;
    jst_profile *profile = NULL;
    if (nettrace_recognizes(content) && fuzz_succeeded(jst_trace_open(paths, 1, &options, &trace)) &&
        fuzz_succeeded(jst_profile_create(trace, NULL, &profile))) {
        fuzz_succeeded(jst_profile_export(profile, JST_FORMAT_FOLDED, "/dev/null"));
        fuzz_succeeded(jst_trace_repair(trace, NULL, "/dev/null", NULL));
    }
    jst_profile_destroy(profile);
    jst_trace_close(trace);
    source_destroy(file.source);
    source_destroy(map.source);
}

static void read_r2rmap(struct bytes input)
{
    struct fuzz_file file = fuzz_file_create(input);
    struct r2rmap map;
    struct pe pe = {0};
    struct r2r r2r = {0};
    struct error error = {0};
    r2rmap_recognizes(input);
    if (fuzz_explained(r2rmap_read(&map, file.source, &error), &error)) {
        check_symbols(&map.table);
        const uint64_t addresses[] = {0x11005, 0x11025, 0x12045};
        struct call_evidence best;
        if (fuzz_explained(r2rmap_as_image(&map, "map", &pe, &r2r, &error), &error))
            load_address_from_calls(&r2r, addresses, COUNT_OF(addresses), &best);
    }
    r2r_deinit(&r2r);
    pe_deinit(&pe);
    r2rmap_deinit(&map);
    source_destroy(file.source);
}

static void read_il_map(struct bytes input)
{
    struct text_converter converter;
    struct buffer utf8 = {0};
    struct il_rewrites rewrites = {0};
    struct error error = {0};
    require(text_converter_init(&converter, &error));
    text_file_to_utf8(&converter, input, &utf8);
    if (fuzz_explained(il_rewrites_add(&rewrites, "input", buffer_string(&utf8), &error), &error)) {
        const struct il_rewrite *rewrite = il_rewrites_find(&rewrites, "App!Shop.Program.Work(int32)", 2);
        for (uint32_t offset = 0; rewrite && offset < 40; offset += 13)
            il_rewrite_undo(&rewrites, rewrite, offset);
    }
    il_rewrites_deinit(&rewrites);
    buffer_deinit(&utf8);
    text_converter_deinit(&converter);
}

/* The lines are the values of --providers, --clrevents, --clreventlevel and --profile. */
static void read_providers(struct bytes input)
{
    char *text = copy_text(input);
    struct collect_choice choice = {.sampling = NOT_CHOSEN, .rundown = NOT_CHOSEN};
    char *rest = text;
    choice.providers = strsep(&rest, "\n");
    choice.clr_events = strsep(&rest, "\n");
    choice.clr_level = strsep(&rest, "\n");
    choice.profiles = rest;
    struct collect_plan plan;
    struct text_converter converter;
    struct error error = {0};
    require(text_converter_init(&converter, &error));
    if (fuzz_explained(collect_plan_make(&plan, &choice, &error), &error)) {
        struct buffer message = {0};
        if (protocol_encode_collect(&message, &converter, &plan.sessions[SESSION_MAIN],
                                    PROTOCOL_NEWEST_COLLECT))
            require(protocol_message_size(buffer_bytes(&message)) == message.size);
        buffer_deinit(&message);
    }
    collect_plan_deinit(&plan);
    free(text);
    text_converter_deinit(&converter);
}

/* The lines are the provider, the event and the fields of a stop rule. */
static void read_selector(struct bytes input)
{
    char *text = copy_text(input);
    struct selector selector;
    struct error error = {0};
    fuzz_explained(selector_parse(&selector, input, &error), &error);
    char *rest = text;
    const char *provider = strsep(&rest, "\n");
    const char *event = strsep(&rest, "\n");
    struct stop_rule rule;
    error = (struct error){0};
    fuzz_explained(stop_rule_init(&rule, provider, event, rest, &error), &error);
    stop_rule_deinit(&rule);
    free(text);
}

/* Nothing is searched, so no server is contacted. */
static void read_symbol_path(struct bytes input)
{
    char *text = copy_text(input);
    struct finder finder = {0};
    struct error error = {0};
    fuzz_explained(finder_add_path(&finder, text, true, true, &error), &error);
    finder_deinit(&finder);
    free(text);
}

static void read_source_link(struct bytes input)
{
    struct buffer url = {0};
    struct error error = {0};
    fuzz_explained(source_link_find(input, "C:\\src\\My App\\Cart.cs", "input", &url, &error), &error);
    buffer_deinit(&url);
}

static void read_decorated_name(struct bytes input)
{
    struct buffer name = {0};
    undecorate(input, MACHINE_X86, &name);
    buffer_deinit(&name);
}

static void read_frame_name(struct bytes input)
{
    char *text = copy_text(input);
    struct buffer out = {0};
    write_csharp_name(&out, (struct method_name){text, STATE_MACHINE_ASYNC, text}, NAME_EVERY_PART);
    require(match_shown_name(text, text, &out) == MATCH_WHOLE);
    match_shown_name(text, "A.B() async", &out);
    for (size_t room = 1; room < 200; room *= 3) {
        out.size = 0;
        write_method_name(&out, text, (struct text_style){0}, room);
        require(text_columns(buffer_string(&out)) <= room);
        write_refitted(&out, text, (struct text_style){.columns = room});
    }
    buffer_deinit(&out);
    free(text);
}

static void read_death_message(struct bytes input)
{
    struct death_message found = {0};
    death_message_find(&found, input);
    require(found.end <= input.size);
    death_message_deinit(&found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        uint8_t letter;
        void (*read)(struct bytes input);
    } parsers[] = {
        {'r', read_reply},       {'p', read_perf_map},      {'m', read_r2rmap},
        {'i', read_il_map},      {'c', read_providers},     {'s', read_selector},
        {'y', read_symbol_path}, {'l', read_source_link},   {'d', read_decorated_name},
        {'n', read_frame_name},  {'x', read_death_message},
    };
    for (size_t i = 0; size > 0 && i < COUNT_OF(parsers); i++)
        if (data[0] == parsers[i].letter)
            parsers[i].read((struct bytes){data + 1, size - 1});
    return 0;
}

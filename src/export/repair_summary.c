#include "export/repair_summary.h"

#include "base/escape.h"
#include "export/json.h"

struct change {
    const char *key;
    uint64_t count;
    const char *text;
};

static void write_naming_json(struct json *json, const char *key, const struct naming *naming)
{
    json_open(json, key, '{');
    json_unsigned(json, "total", naming->named + naming->module_only + naming->unknown);
    json_unsigned(json, "named", naming->named);
    json_unsigned(json, "module_only", naming->module_only);
    json_unsigned(json, "unknown", naming->unknown);
    json_close(json, '}');
}

static void write_naming_line(struct buffer *out, const char *label, const struct naming *naming)
{
    buffer_format(out, "  %-6s  %12s  %12s  %12s\n", label, grouped(naming->named).text,
                  grouped(naming->module_only).text, grouped(naming->unknown).text);
}

void write_repair_summary(struct buffer *out, const struct repair_summary *summary, bool is_dry_run,
                          bool as_json)
{
    const struct change changes[] = {
        {"files_merged", summary->files > 1 ? summary->files : 0, "files merged"},
        {"files_closed", summary->closed_files, "cut-off or damaged files closed"},
        {"start_methods", summary->start_methods, "start rundown records for methods"},
        {"end_methods", summary->end_methods, "end rundown records for methods"},
        {"from_entry_events", summary->entry_methods, "  of those from ReadyToRun entry events"},
        {"from_other_sources", summary->outside_methods, "  of those from outside the trace"},
        {"modules", summary->modules, "module records"},
        {"il_maps", summary->il_maps, "IL maps"},
        {"false_unloads", summary->false_unloads, "false unloads moved"},
        {"real_unloads", summary->real_unloads, "real unloads left in place"},
        {"hidden_records", summary->hidden_records, "method records hidden from PerfView"},
        {"restored_records", summary->restored_records, "hidden method records restored"},
        {"cached_stacks", summary->cached_stacks, "cached stacks expanded"},
    };
    if (as_json) {
        struct json json = {.out = out};
        json_open(&json, NULL, '{');
        json_boolean(&json, "dry_run", is_dry_run);
        json_boolean(&json, "changed", !summary->is_unchanged);
        for (size_t i = 0; i < COUNT_OF(changes); i++)
            json_unsigned(&json, changes[i].key, changes[i].count);
        write_naming_json(&json, "frames_before", &summary->before);
        write_naming_json(&json, "frames_after", &summary->after);
        json_close(&json, '}');
        return;
    }
    buffer_text(out, summary->is_unchanged ? "Nothing to repair\n"
                     : is_dry_run          ? "Plan (nothing is written)\n"
                                           : "Changes\n");
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        if (changes[i].count > 0)
            buffer_format(out, "  %12s  %s\n", grouped(changes[i].count).text, changes[i].text);
    if (summary->after.named + summary->after.module_only + summary->after.unknown == 0)
        return;
    buffer_format(out,
                  "\nFrames of samples, as PerfView will name them (estimated)\n  %-6s  %12s  %12s  %12s\n",
                  "", "Named", "Only module", "Unnamed ?!?");
    write_naming_line(out, "Before", &summary->before);
    write_naming_line(out, "After", &summary->after);
    if (summary->guessed_frames > 0)
        buffer_format(out, "Of the names before, %s are guesses at ambiguous frames.\n",
                      grouped(summary->guessed_frames).text);
    if (summary->withheld_frames > 0)
        buffer_format(out, "Only jitstack names %s more, whose addresses are ambiguous at other times.\n",
                      grouped(summary->withheld_frames).text);
    if (summary->entry_methods > 0)
        buffer_text(
            out,
            "Names from entry events are inferred, which other tools cannot show; `jitstack report` does.\n");
    if (summary->after.unknown > 0)
        buffer_text(out, "`jitstack info` says why the remaining frames have no name.\n");
}

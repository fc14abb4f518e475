#include "export/store_summary.h"

#include "base/escape.h"

#include <math.h>

bool store_summary_init(struct store_summary *summary, bool as_json, struct error *error)
{
    *summary = (struct store_summary){.as_json = as_json, .json.out = &summary->text};
    if (as_json)
        json_open(&summary->json, NULL, '[');
    return text_converter_init(&summary->converter, error);
}

void store_summary_deinit(struct store_summary *summary)
{
    text_converter_deinit(&summary->converter);
    buffer_deinit(&summary->valid);
}

static const char *valid_text(struct store_summary *summary, const char *text)
{
    summary->valid.size = 0;
    text_to_utf8(&summary->converter, ENCODING_UTF8, bytes_of(text), &summary->valid);
    summary->text.failed |= summary->valid.failed;
    return *text ? buffer_string(&summary->valid) : NULL;
}

void store_summary_add(void *context, struct store_entry *entry)
{
    struct store_summary *summary = context;
    const char *r2rmap = *entry->failure.message ? "" : buffer_string(&entry->written.r2rmap_path);
    const char *pdb = *entry->failure.message ? "" : buffer_string(&entry->written.pdb_path);
    if (summary->as_json) {
        json_open(&summary->json, NULL, '{');
        json_string(&summary->json, "image", valid_text(summary, entry->path));
        json_string(&summary->json, "kind", entry->kind);
        json_unsigned(&summary->json, "symbols", entry->written.count);
        json_decimal(&summary->json, "seconds", entry->seconds, 3);
        json_string(&summary->json, "r2rmap", valid_text(summary, r2rmap));
        json_string(&summary->json, "pdb", valid_text(summary, pdb));
        json_string(&summary->json, "command", valid_text(summary, buffer_string(&entry->command)));
        json_string(&summary->json, "error", valid_text(summary, entry->failure.message));
        json_close(&summary->json, '}');
        return;
    }
    buffer_format(&summary->text, "%s: ", printable(path_base_name(entry->path)).text);
    unsigned long milliseconds = (unsigned long)lround(entry->seconds * 1000);
    if (*entry->failure.message)
        buffer_format(&summary->text, "%s\n", entry->failure.message);
    else if (entry->command.size > 0)
        buffer_format(&summary->text, "an NGEN image; on the machine that was recorded, run\n  %s\n",
                      buffer_string(&entry->command));
    else if (!*pdb)
        buffer_format(&summary->text, "ngen made its PDB in %lu ms\n", milliseconds);
    else
        buffer_format(&summary->text, "%s symbol%s in %lu ms\n  %s\n  %s\n",
                      grouped(entry->written.count).text, plural(entry->written.count), milliseconds,
                      printable(r2rmap).text, printable(pdb).text);
}

void store_summary_finish(struct store_summary *summary, const struct store_maker *maker)
{
    if (summary->as_json) {
        json_close(&summary->json, ']');
        return;
    }
    if (maker->frames_outside > 0)
        buffer_format(&summary->text, "%s frame%s in no known module; `jitstack info` says why.\n",
                      grouped(maker->frames_outside).text, maker->frames_outside == 1 ? " is" : "s are");
    if (maker->entries == 0)
        buffer_text(&summary->text, "No precompiled image needs symbols.\n");
    if (maker->needy_libraries > 0)
        buffer_format(
            &summary->text,
            "The symbols that %s native module%s lack%s cannot be made: they are in debug files, and "
            "`jitstack info` says how to get those.\n",
            grouped(maker->needy_libraries).text, plural(maker->needy_libraries),
            maker->needy_libraries == 1 ? "s" : "");
}

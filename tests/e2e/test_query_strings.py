"""Query strings can hold secrets, and stay out of reports and exports wherever the trace has them."""

import json
from struct import pack

from clr import utf16
from cost_traces import WORK, CostTrace
from harness import Case

HIDDEN = {
    "GET https://pay.example/v1?key=hunter2 failed": "GET https://pay.example/v1?... failed",
    "No route for '/a?key=hunter2'.": "No route for '/a?...'.",
    "http://a/b?hunter2, http://a/#hunter2": "http://a/b?..., http://a/#...",
    "/a?$filter=name eq 'x'&key=hunter2 timed out": "/a?... timed out",
    r"Why? C# lacks \\?\C:\a=b and int?[]": r"Why? C# lacks \\?\C:\a=b and int?[]",
}


def dying_of(message):
    trace = CostTrace()
    command_line = utf16(f"app {message}") + utf16("Linux") + utf16("x64")
    trace.trace.event(1, "Microsoft-DotNETCore-EventPipe", 1, 1, command_line, name="ProcessInfo")
    trace.trace.sample(5, WORK.inside)
    trace.event(10, 80, 1, utf16("Oops") + utf16(message) + bytes(16), WORK)
    cause = pack("<IiI", 1, 134, 6) + utf16("Oops") + utf16(message) + utf16(f"---> Inner: {message}")
    trace.trace.event(20, "Jitstack", 20, payload=cause, name="Exit")
    return trace


class QueryStrings(Case):
    def test_messages_and_command_lines_lose_only_their_query_strings(self):
        for message, shown in HIDDEN.items():
            text = self.jitstack("info", dying_of(message), "--json").out
            self.assertNotIn("hunter2", text)
            (process,) = json.loads(text)["processes"]
            self.assertEqual(process["command_line"], f"app {shown}")
            self.assertEqual(process["death"]["message"], shown)
            self.assertIn(json.dumps(shown), self.jitstack("report", dying_of(message), "--json").out)

    def test_no_report_or_export_has_one(self):
        trace = self.save(dying_of("https://pay.example/v1?key=hunter2"))
        self.assertIn("hunter2", self.jitstack("events", trace).out)
        self.assertIn("pay.example/v1?...", self.jitstack("report", trace).out)
        for command in ("report", "info", "threads", "timeline"):
            for words in ((), ("--json",)):
                self.assertNotIn("hunter2", self.jitstack(command, trace, *words).out, command)
        for name in ("html", "sqlite", "speedscope", "chromium"):
            self.jitstack("convert", trace, "--format", name, "-o", self.folder / name)
            content = (self.folder / name).read_bytes()
            self.assertEqual(b"pay.example" in content, name in ("html", "sqlite"), name)
            self.assertNotIn(b"hunter2", content, name)

"""The events command on real traces, against TraceEvent's decoding and against what a program wrote."""

import re
from collections import Counter, defaultdict

from clr import RUNDOWN, RUNTIME
from harness import CORPUS, needs_corpus, needs_dotnet, needs_judge
from test_events import Listing
from tools import DOTNET


def agrees(ours, theirs):
    """Whether a value is what a baseline shows, which groups digits and shortens long text."""
    if isinstance(ours, list):
        return str(ours).replace(" ", "") == theirs
    text = re.sub(r"^\d\d(\d\d)-(\d\d)-(\d\d)T", r"\1/\2/\3 ", str(ours))
    for form in (text, text.replace("|", ", ")):
        if form == theirs or (theirs.endswith("...") and form.startswith(theirs[:-3])):
            return True
    bits = {"Default|Executable|0x10000000": "0x10000003"}.get(text, "0" if text == "None" else text)
    try:
        return int(bits, 0) - int(theirs.replace(",", ""), 0) in (0, 2**32, 2**64)
    except ValueError:
        return False


@needs_corpus
class Corpus(Listing):
    # TraceEvent looks these up in other events, or prints them in a form of its own.
    DERIVED = {"FileName", "IrpFlags", "PhysicalAddr", "ProcessName", "Text"}
    # TraceEvent leaves these undecoded, or reads them from the wrong place.
    MISREAD = {
        ("AppDomainResourceManagement/ThreadCreated", "Flags"),
        ("ImageID", "ProcessID"),
        ("PrimitiveTypesTest", "system_time_type"),
    }
    PROVIDERS = ("Windows Kernel", "KernelTraceControl", RUNTIME, RUNDOWN, "solar_system")

    def compare(self, candidates, theirs):
        """How many values were compared with the candidate that agrees in all."""
        self.assertTrue(candidates, theirs)
        skipped = self.DERIVED | {field for name, field in self.MISREAD if name == candidates[0]["event"]}
        for event in candidates:
            shared = (theirs.keys() & event["fields"].keys()) - skipped
            wrong = {
                n: (event["fields"][n], theirs[n])
                for n in shared
                if not agrees(event["fields"][n], theirs[n])
            }
            if not wrong:
                return len(shared)
        self.fail(f"{event['event']}: {wrong}")

    def test_etl_baselines(self):
        # The baseline beside framework-x86-ngen is of another recording.
        for name, least in (("framework-x64", 1800), ("tracelogging", 70)):
            ours = defaultdict(list)
            for event in self.events(CORPUS / "etl" / f"{name}.etl.zip"):
                ours[f"{event['provider']}/{event['event']}"].append(event)
            baseline = (CORPUS / "etl" / f"{name}.baseline.txt").read_text("utf-8-sig")
            compared = 0
            for time, kind, text in re.findall(
                r"^EVENT (\S+): (.*?) PID=.*?DataLen=\d+; (.*)", baseline, re.M
            ):
                if kind.split("/")[0] in self.PROVIDERS:
                    seconds = float(time.replace(",", "")) / 1000
                    near = [event for event in ours[kind] if abs(event["time"] - seconds) < 6e-7]
                    compared += self.compare(near, dict(re.findall(r"(\w+)=(.*?); ", text)))
            self.assertGreater(compared, least, name)

    def test_nettrace_baseline(self):
        ours = defaultdict(list)
        for event in self.events(CORPUS / "nettrace" / "array-payloads.nettrace.zip"):
            ours[f"{event['provider']}/{event['event']}"].append(event)
        compared = 0
        for line in (CORPUS / "nettrace" / "array-payloads.baseline.txt").read_text("utf-8-sig").splitlines():
            kind, _, text = line.split(", ", 2)
            compared += self.compare(ours[kind], dict(re.findall(r'(\w+)= *"(.*?)"', text)))
        self.assertGreater(compared, 50)

    def test_stacks_are_those_of_the_profile(self):
        for path in (CORPUS / "etl" / "framework-x64.etl.zip", CORPUS / "nettrace" / "exceptions.nettrace"):
            listed = Counter(tuple(e["stack"][::-1]) for e in self.events(path, "--stacks") if "stack" in e)
            folded = Counter()
            for stack, count in self.folded(path, "--metric", "events").items():
                folded[stack[2:]] += count
            self.assertGreater(len(listed), 10)
            self.assertEqual(listed, folded)

    @needs_judge
    def test_names_and_counts_are_the_judges(self):
        for name in ("alloc.nettrace", "contention.nettrace", "exceptions.nettrace", "arm32.nettrace.zip"):
            (path,) = self.unpack(CORPUS / "nettrace" / name)
            ours = Counter(f"{event['provider']}/{event['event']}" for event in self.events(path))
            theirs = {kind: n for kind, n in self.judge(path)["rawCounts"].items() if "(" not in kind}
            if f"{RUNTIME}/GC/CommittedUsage" in theirs:  # TraceEvent names this one after its payload
                theirs[f"{RUNTIME}/GC/DynamicEvent"] = theirs.pop(f"{RUNTIME}/GC/CommittedUsage")
            self.assertGreater(len(theirs), 10)
            self.assertEqual({kind: ours[kind] for kind in theirs}, theirs)


SOURCE = """
using System;
using System.Diagnostics.Tracing;

var when = new DateTime(2024, 3, 5, 12, 30, 1, DateTimeKind.Utc);
new Manifest().OrderStart(true, "é", when, 2.5);
new Described().Lists(true, [1, -2], "end");
new EventSource("Dynamic").Write("Sale", new { Paid = true, Item = new { Price = 1.5m, Name = "tea" } });

[EventSource(Name = "Manifest")]
class Manifest : EventSource
{
    public void OrderStart(bool paid, string name, DateTime at, double sum) =>
        WriteEvent(1, paid, name, at, sum);
}

[EventSource(Name = "Described")]
class Described() : EventSource(EventSourceSettings.EtwSelfDescribingEventFormat)
{
    public void Lists(bool on, int[] numbers, string last) => WriteEvent(1, on, numbers, last);
}
"""


@needs_dotnet
class RealEventSource(Listing):
    def test_what_a_program_wrote_is_read_back(self):
        source, trace = self.folder / "Sources.cs", self.folder / "sources.nettrace"
        source.write_text(SOURCE, "utf-8")
        providers = ("Manifest", "Described", "Dynamic")
        settings = {
            "DOTNET_EnableEventPipe": "1",
            "DOTNET_EventPipeOutputPath": str(trace),
            "DOTNET_EventPipeConfig": ",".join(f"{name}:0xffffffffffffffff:5" for name in providers),
        }
        self.execute([DOTNET, self.compile(source)], env={**self.environment, **settings})
        events = self.events(trace, *(f"--provider={name}" for name in providers))
        self.assertEqual(
            {event["event"]: event["fields"] for event in events},
            {
                "Order/Start": {"paid": True, "name": "é", "at": "2024-03-05T12:30:01.0000000Z", "sum": 2.5},
                "Lists": {"on": True, "numbers": [1, -2], "last": "end"},
                "Sale": {"Paid": True, "Item": {"Price": 1.5, "Name": "tea"}},
            },
        )

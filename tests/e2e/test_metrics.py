"""Allocations, exceptions, contention, and the stacks of one kind of event."""

import json
import math
from collections import Counter

from clr import RUNTIME
from cost_traces import CONTAINERS, MAIN, REST, WORK, CostTrace
from etl_builder import KERNEL
from harness import CORPUS, ROOT, Case, needs_corpus, needs_dotnet, needs_judge
from nettrace_builder import Nettrace
from tools import DOTNET

MS = 10**6


class MetricCase(Case):
    def costs(self, trace, *words):
        """{"root;...;leaf": cost}, with a method as just its own name."""
        short = Counter()
        for stack, cost in self.folded(trace, *words).items():
            short[";".join(f.split("(")[0].split(".")[-1] if "!" in f else f for f in stack[2:])] += cost
        return dict(short)


class Allocations(MetricCase):
    def test_ticks_of_every_version(self):
        for container in CONTAINERS:
            with self.subTest(container):
                trace = CostTrace(container)
                for version in range(5):
                    trace.tick(1 + version, 100_000 + version, version=version)
                trace.tick(7, 5 * 2**32, "Huge[]", REST)
                trace.tick(8, 77, "Bare", None)
                self.assertEqual(
                    self.costs(trace, "--metric", "allocations"),
                    {
                        "Main;Work;[unknown type]": 200_001,
                        "Main;Work;Order": 300_009,
                        "Main;Rest;Huge[]": 5 * 2**32,
                        "Bare": 77,
                    },
                )
                info = self.info(trace, "--metric", "allocations")
                self.assertEqual(
                    (info["samples"], info["frames"]["total"], info["stacks"]["missing"]), (7, 12, 1)
                )

    def test_random_samples_are_weighed_by_their_chance_and_replace_ticks(self):
        for container in CONTAINERS:
            with self.subTest(container):
                trace = CostTrace(container)
                trace.tick(1, 100_000)
                sizes = {"Tiny": 24, "Middle": 102_400, "Large": 50_000_000}
                for time, (name, size) in enumerate(sizes.items(), 2):
                    trace.sampled(time, size, name)
                self.assertEqual(
                    self.costs(trace, "--metric", "allocations"),
                    {f"Main;Work;{n}": round(s / (1 - (1 - 1 / 102_400) ** s)) for n, s in sizes.items()},
                )

    def test_another_process_keeps_its_ticks(self):
        trace = CostTrace("etl inline")
        trace.tick(1, 100_000)
        trace.sampled(2, 10**8, "Large", pid=200, tid=201)
        self.assertEqual(self.report(trace, "--metric", "allocations")["total"], 10**8 + 100_000)

    def test_units(self):
        trace = CostTrace()
        trace.tick(5, 2_500_000)
        words = (trace, "--metric", "allocations")
        self.assertRegex(
            self.jitstack("report", *words).out, r"Self MB.*\n +2\.5 100\.0% +2\.5 100\.0% +Order\n"
        )
        self.assertEqual(self.report(*words)["unit"], "bytes")
        speedscope = json.loads(self.jitstack("convert", *words, "--format", "speedscope", "-o", "-").out)
        self.assertEqual([(p["unit"], p["endValue"]) for p in speedscope["profiles"]], [("bytes", 2_500_000)])
        chromium = json.loads(self.jitstack("convert", *words, "--format", "chromium", "-o", "-").out)
        self.assertEqual(max(e.get("ts", 0) for e in chromium["traceEvents"]), 5000 + 2500)

    def test_hostile_type_names_stay_text(self):
        trace, base = CostTrace(), CostTrace()
        trace.tick(1, 1000, '\x1b[2J</script>";\n\x9b\ud800')
        trace.trace.event(2, "Evil\x1b[2J", 1, name="Name\x07\n", stack=[WORK.inside])
        base.tick(1, 1000)
        words = (trace, "--metric", "allocations")
        for command in (
            ["report"],
            ["info"],
            ["report", "--diff", base],
            ["convert", "--format", "folded", "-o", "-"],
        ):
            text = self.jitstack(*command, *words).out
            self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")
            self.assertIn("\\x1b[2J", text)
        self.assertEqual([len(stack) for stack in self.folded(*words)], [5])
        self.assertEqual(self.report(*words)["methods"][0]["name"], '\x1b[2J</script>";\n\x9b\ufffd')

    def test_payloads_cut_anywhere(self):
        trace = CostTrace()
        for size in range(60):
            for id in (1, 2, 10, 80, 81, 91, 143, 145):
                trace.event(1 + size + id / 1000, id, 4, b"\xff" * size, WORK)
        for metric in ("allocations", "exceptions", "contention"):
            self.jitstack("convert", trace, "--metric", metric, "--format", "speedscope", "-o", "-")
        self.assertEqual(self.report(trace, "--metric", "allocations")["samples"], 56)


class Exceptions(MetricCase):
    def test_each_counts_once_with_its_recorded_stack(self):
        for container in CONTAINERS:
            with self.subTest(container):
                trace = CostTrace(container)
                trace.throw(1)
                trace.throw(2, version=0)
                trace.throw(3, method=REST)
                trace.throw(4, method=None)
                trace.tick(5, 1000)
                trace.trace.sample(6, WORK.inside, MAIN.inside)
                words = (trace, "--metric", "exceptions")
                self.assertEqual(self.costs(*words), {"Main;Work": 2, "Main;Rest": 1, "": 1})
                self.assertEqual(self.costs(*words, "--from", 0.0025, "--to", 0.0035), {"Main;Rest": 1})


class Contention(MetricCase):
    def test_the_start_has_the_stack_and_the_stop_the_time(self):
        for container in CONTAINERS:
            with self.subTest(container):
                trace = CostTrace(container)
                trace.wake(1, 500.4)  # began before the trace
                trace.wait(2)
                trace.wait(3, REST, tid=102)
                trace.wake(5, 2.5 * MS)
                trace.wait(6, None, tid=103)
                trace.wake(7, tid=103)
                trace.wake(8)  # neither a start nor a duration
                trace.wake(10, tid=102)
                trace.wait(11)
                words = (trace, "--metric", "contention")
                self.assertEqual(
                    self.costs(*words), {"Main;Work": 2.5 * MS, "Main;Rest": 7 * MS, "": MS + 500}
                )
                report = self.report(*words)
                self.assertEqual((report["samples"], report["unfinished_waits"]), (4, 1))
                self.assertEqual(self.costs(*words, "--from", 0.0025, "--to", 0.004), {"Main;Rest": 7 * MS})

    def test_a_stack_that_is_whole_only_after_the_stop(self):
        trace = CostTrace("etl stack record")
        for start in (1, 4):
            trace.wait(start, None)
            trace.trace.stack(start + 0.001, start, [KERNEL + 0x100])
            trace.wake(start + 2)
        trace.trace.stack(7, 4, [WORK.inside, MAIN.inside])
        self.assertEqual(self.costs(trace, "--metric", "contention"), {"Main;Work;?!?": 4 * MS})

    def test_a_stop_is_not_paired_across_lost_events(self):
        trace = CostTrace()
        for start, duration in ((1, 3 * MS), (200, None)):
            trace.wait(start)
            trace.trace.lose(2)
            trace.wake(start + 100, duration)
        self.assertEqual(self.costs(trace, "--metric", "contention"), {"": 3 * MS})
        self.assertIn("2 more left out", self.jitstack("report", trace, "--metric", "contention").out)

    def test_nor_in_an_etl_which_does_not_tell_when_it_lost_them(self):
        trace = CostTrace("etl inline")
        trace.wait(1)
        trace.wake(101, None)
        self.assertEqual(self.report(trace, "--metric", "contention")["total"], 100 * MS)
        trace.trace.events_lost = 2
        report = self.report(trace, "--metric", "contention")
        self.assertEqual((report["total"], report["unfinished_waits"]), (0, 1))

    def test_a_duration_that_is_no_time_gives_way_to_the_clock(self):
        trace = CostTrace()
        for start, duration in enumerate((math.nan, math.inf, -1), 1):
            trace.wait(start * 10)
            trace.wake(start * 10 + 1, duration)
        self.assertEqual(self.costs(trace, "--metric", "contention"), {"Main;Work": 3 * MS})


class Kinds(MetricCase):
    def test_info_lists_what_event_selects(self):
        for container in CONTAINERS:
            with self.subTest(container):
                trace = CostTrace(container)
                trace.tick(1, 1000, version=2)
                trace.tick(2, 1000)
                trace.tick(3, 1000, method=None)
                trace.throw(4, method=REST)
                self.assertEqual(
                    self.info(trace)["events_with_stacks"],
                    [
                        {"provider": RUNTIME, "event": "GC/AllocationTick", "id": 10, "count": 2},
                        {"provider": RUNTIME, "event": "Exception/Start", "id": 80, "count": 1},
                    ],
                )
                self.assertEqual(
                    [k["id"] for k in self.info(trace, "--from", 0.003)["events_with_stacks"]], [80]
                )
                self.assertIn(f" 1  {RUNTIME}:Exception/Start\n", self.jitstack("info", trace).out)
                trace.trace.sample(5, MAIN.inside)
                self.assertEqual(self.costs(trace, "--event", "clr:GC/AllocationTick"), {"Main;Work": 2})
                both = self.costs(trace, "--event", "clr:10", "--event", f"{RUNTIME}:80")
                self.assertEqual(both, {"Main;Work": 2, "Main;Rest": 1})

    def test_wrong_usage(self):
        self.assertIn(
            "--metric time", self.error("report", Nettrace(), "--event", "clr", "--metric", "time", status=2)
        )
        self.assertIn("PROVIDER[:ID|NAME]", self.error("report", Nettrace(), "--event", "clr:", status=2))


class Emptiness(MetricCase):
    def test_says_why_and_what_the_trace_has(self):
        for container in ("nettrace", "etl stack record"):
            trace = CostTrace(container)
            trace.throw(1)
            trace.wait(2)
            for words, why in (
                (["--metric", "samples"], "no samples"),
                (["--metric", "cpu"], "neither samples nor context switches"),
                (["--metric", "allocations"], "no allocation events"),
                (["--metric", "contention"], "has its end in the trace"),
                (["--metric", "exceptions", "--thread", 5], "filters match nothing"),
                (["--event", "clr:10"], "no event of that kind"),
            ):
                with self.subTest(container, words=words):
                    out = self.folder / "x.folded"
                    reason = self.report(trace, *words)["why_empty"]
                    self.assertRegex(reason, f"{why}.*the trace has events, exceptions, blocked$")
                    self.assertIn(reason, self.error("convert", trace, *words, "-o", out))
                    self.assertIn(reason, " ".join(self.jitstack("report", trace, *words).out.split()))
                    self.assertFalse(out.exists())
            self.assertIn("no samples", self.report(trace)["why_empty"])
            self.assertEqual(self.info(trace)["metrics"], ["events", "exceptions", "blocked"])
        self.assertIn("no other metric", self.jitstack("report", Nettrace()).out)


@needs_corpus
@needs_judge
class Corpus(MetricCase):
    def check(self, path, metric, event):
        """Compares the count with the judge's, and gives the report and the payloads."""
        report = self.report(path, "--metric", metric)
        self.assertEqual(report["samples"], self.judge(*self.unpack(path))["rawCounts"][f"{RUNTIME}/{event}"])
        self.assertEqual(sum(self.folded(path, "--metric", metric).values()), report["total"])
        lines = self.jitstack("events", path, "--json", "--event", f"clr:{event}").out.splitlines()
        return report, [json.loads(line)["fields"] for line in lines]

    def test_allocations(self):
        for path in (CORPUS / "nettrace" / "alloc.nettrace", CORPUS / "etl" / "framework-x64.etl.zip"):
            report, payloads = self.check(path, "allocations", "GC/AllocationTick")
            by_type = Counter()
            for payload in payloads:
                by_type[payload["TypeName"]] += payload["AllocationAmount64"]
            self.assertEqual({m["name"]: m["self"] for m in report["methods"] if m["self"]}, by_type)

    def test_contention(self):
        report, payloads = self.check(
            CORPUS / "nettrace" / "contention.nettrace", "contention", "Contention/Stop"
        )
        self.assertEqual(report["total"], sum(round(payload["DurationNs"]) for payload in payloads))
        self.assertEqual(
            [m["total"] for m in report["methods"] if ".HoldLock(" in m["name"]], [report["total"]]
        )

    def test_exceptions(self):
        report, payloads = self.check(
            CORPUS / "nettrace" / "exceptions.nettrace", "exceptions", "Exception/Start"
        )
        throwers = {
            f"System.{m['name'].split('.Throw')[1].split('(')[0]}Exception": m["total"]
            for m in report["methods"]
            if ".ThrowArgument(" in m["name"] or ".ThrowInvalidOperation(" in m["name"]
        }
        self.assertEqual(throwers, Counter(payload["ExceptionType"] for payload in payloads))

    def test_kinds_add_up_to_all_events(self):
        path = CORPUS / "etl" / "framework-x64.etl.zip"
        kinds = self.info(path)["events_with_stacks"]
        self.assertEqual(sum(k["count"] for k in kinds), self.report(path, "--metric", "events")["total"])
        for kind in kinds[:5]:
            selector = f"{kind['provider']}:{kind['event']}"
            self.assertEqual(self.report(path, "--event", selector)["total"], kind["count"], selector)


@needs_dotnet
class RealRuntime(MetricCase):
    def test_totals_agree_with_what_the_program_measured(self):
        program = self.compile(ROOT / "tests" / "e2e" / "Costs.cs")
        for keywords, event in ((0xC001, "GC/AllocationTick"), (0x8000000C001, "AllocationSampled")):
            trace = self.folder / f"{keywords}.nettrace"
            settings = {
                "DOTNET_EnableEventPipe": "1",
                "DOTNET_EventPipeOutputPath": str(trace),
                "DOTNET_EventPipeConfig": f"{RUNTIME}:{keywords:#x}:5",
            }
            printed = self.execute([DOTNET, program], env={**self.environment, **settings}).out
            small, large, waited_ms = map(int, printed.split())

            def total(metric, name, trace=trace):
                methods = self.report(trace, "--metric", metric)["methods"]
                return sum(m["total"] for m in methods if m["name"] in (name, f"Costs!Costs.{name}()"))

            # One that the runtime makes for itself can lack a stack, and still counts.
            listed = self.jitstack("events", trace, "--json", "--event", f"clr:{event}").out.splitlines()
            self.assertEqual(self.report(trace, "--metric", "allocations")["samples"], len(listed))
            # Over six standard deviations of the 2,000 random samples.
            for name, size in (("Small", small), ("MakeSmall", small), ("System.Single[]", large)):
                self.assertAlmostEqual(total("allocations", name) / size, 1, delta=0.15, msg=name)
            self.assertEqual(total("exceptions", "Fail"), 7)
            self.assertTrue(0 < total("contention", "Wait") <= waited_ms * MS)

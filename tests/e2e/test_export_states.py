"""Thread states in the exports, as their real readers show them, and the size of exports."""

import json
import lzma
import subprocess
from collections import Counter

import test_exports
from clr import Method
from etl_builder import app_trace
from harness import CORPUS, JITSTACK, ROOT, needs_corpus, recorded
from nettrace_builder import Nettrace
from test_exports import ExportCase, costs_of_stacks, needs_go, needs_profiler, needs_speedscope
from waiting_traces import END, sampled, switched

MS = 10**6
# What thread 101 of switched() does, with the milliseconds of each.
STATES = [
    ("Running", None, 209),
    ("Blocked", "disk", 190),
    ("Ready", None, 49),
    ("Running", None, 50),
    ("Blocked", "event", 1000),
    ("Ready", None, 100),
    ("Running", None, 100),
]


@needs_speedscope
class Totals(ExportCase):
    imported = test_exports.Speedscope.imported

    def test_states_add_nothing_to_the_totals(self):
        for self.format, scale in (("speedscope", 1), ("chromium", 1000)):
            for trace, metric in ((switched(), "wall"), (switched(), "ready"), (sampled(True), "blocked")):
                with self.subTest(self.format, metric=metric):
                    words = [self.save(trace), "--metric", metric]
                    stacks = [stack for thread in self.imported(*words) for stack in thread["stacks"]]
                    shown = costs_of_stacks((frames, weight * scale) for frames, weight in stacks)
                    self.assertEqual(sum(own for own, _ in shown.values()), self.report(*words)["total"])
                    self.assertEqual(shown, self.reported(*words))
                    self.assertTrue(any(name.startswith(("[blocked: ", "[ready]")) for name in shown))


class Ends(ExportCase):
    def assert_stacks_end_with_their_threads(self, trace):
        for metric in ("cpu", "wall"):
            ends = {"sampleEvent": Counter(), "threadState": Counter()}
            for event in json.loads(self.export("chromium", trace, "--metric", metric).read_text())[
                "traceEvents"
            ]:
                if event.get("cat") in ends:
                    by_thread = ends[event["cat"]]
                    by_thread[event["tid"]] = max(by_thread[event["tid"]], event["ts"])
            self.assertTrue(ends["sampleEvent"])
            for tid, end in ends["sampleEvent"].items():
                self.assertLessEqual(end, ends["threadState"][tid] + 1, (metric, tid))

    def test_running_time_after_the_last_sample_is_drawn_before_the_thread_s_end(self):
        trace = app_trace()
        trace.switch(100, 0, 101)
        trace.sample(101, 0x10000)
        trace.thread(900, END)
        self.assert_stacks_end_with_their_threads(trace)
        events = json.loads(self.export("chromium", trace, "--metric", "cpu").read_text())["traceEvents"]
        self.assertEqual([e["ts"] for e in events if e["name"] == "[no stack]"], [101_000, 900_000])

    def test_a_recording_by_the_kernel(self):
        self.assert_stacks_end_with_their_threads(ROOT / "demo/slow.nettrace.xz")


class Sizes(ExportCase):
    format = "chromium"
    imported = test_exports.Speedscope.imported

    def size(self, trace, format):
        command = [JITSTACK, "convert", trace, "--format", format, "-o", "-"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=self.environment) as writer:
            size = sum(map(len, iter(lambda: writer.stdout.read(1 << 20), b"")))
        self.assertEqual(writer.returncode, 0)
        return size

    @needs_speedscope
    def test_a_slow_sampler_s_pauses_are_closed_only_as_far_as_the_size_needs(self):
        methods = [Method(f"Level{i}", 0x10000 * (i + 1)) for i in range(30)]
        trace = Nettrace()
        for at in (*range(10, 3010, 3), *range(20000, 23000, 3)):
            trace.sample(at, *(method.inside for method in methods))
        trace.rundown(24000, methods)
        path = self.export("chromium", trace)
        self.assertLess(path.stat().st_size, 35 * len(bytes(trace)))
        document = json.loads(path.read_text())
        shift = document["otherData"]["largestShiftNanoseconds"] // MS
        self.assertTrue(1 < shift < 1000, shift)
        self.assertIn(f"up to {shift} ms early", path.read_text())
        times = [e["ts"] / 1000 for e in document["traceEvents"] if "Level29" in e["name"]]
        self.assertEqual((times[0], [at for at in times if 3010 < at < 20000]), (10, []))
        self.assertGreaterEqual(times[-1], 22997 - shift)
        stacks = [(frames, weight / 1000) for frames, weight in self.imported(trace)[0]["stacks"]]
        self.assertEqual(costs_of_stacks(stacks), self.reported(trace))

    @needs_corpus
    def test_the_traces_with_the_largest_exports(self):
        (bias,) = recorded("bias-net10")
        tiny = (CORPUS / "faults" / "first-byte.nettrace").read_bytes()
        threads = lzma.decompress((CORPUS / "bench" / "threads-m.nettrace.xz").read_bytes())
        for content, formats in (
            (tiny, test_exports.ENDINGS),
            (bias.read_bytes(), test_exports.ENDINGS),
            (threads, ["chromium"]),
        ):
            path = self.save(content)
            for format in formats:
                self.assertLess(self.size(path, format), 35 * len(content), format)


class ChromiumEvents(ExportCase):
    """speedscope passes over these events, so they are read here."""

    def shown(self, *words):
        """The tracks by name, each with its length in ms and its slices, and the flows."""
        events = json.loads(self.export("chromium", *words).read_text())["traceEvents"]
        tracks, opened, ends = [], {}, {}
        for event in events:
            key = event.get("cat"), event.get("id")
            if event["ph"] == "b":
                opened.setdefault(key, []).append((event, []))
            elif event["ph"] == "e":
                start, slices = opened[key].pop()
                self.assertEqual(start["name"], event["name"])
                whole = (start["name"], (event["ts"] - start["ts"]) / 1000, start.get("args"), slices)
                (opened[key][-1][1] if opened[key] else tracks).append(whole)
            elif event["ph"] in "sf":
                ends.setdefault(key, []).append(event["tid"])
        self.assertFalse(any(opened.values()))
        return {"tracks": tracks, "flows": list(ends.values())}

    def test_states_pauses_and_who_woke_whom(self):
        for metric in ("wall", "cpu"):
            model = self.shown(switched(), "--metric", metric)
            tracks = {title: (length, slices) for title, length, _, slices in model["tracks"]}
            slices = tracks["Thread (101) state"][1]
            expected = [(f"{state}: {reason}" if reason else state, ms) for state, reason, ms in STATES]
            self.assertEqual([(title, round(length)) for title, length, *_ in slices], expected)
            self.assertEqual(slices[4][2], {"wokenBy": "Thread (201)"})
            self.assertEqual(tracks["GC pause"][0] * MS, self.info(switched())["runtime"]["gc_pause_ns"])
            self.assertEqual(model["flows"], [[201, 101]])

    def test_a_filter_leaves_no_word_of_the_waker(self):
        model = self.shown(switched(), "--metric", "wall", "--process", "App")
        self.assertEqual(model["flows"], [])
        self.assertNotRegex(json.dumps(model), r"\(201\)|Helper")

    @needs_corpus
    def test_the_slices_of_a_real_trace_add_up_to_the_metrics(self):
        words = [CORPUS / "etl" / "win11-no-rundown.etl"]
        model = self.shown(*words, "--metric", "wall")
        shown = Counter()
        for *_, slices in model["tracks"]:
            for title, length, *_ in slices:
                shown[title.split(":")[0]] += length * MS
        for state, metric in (("Running", "cpu"), ("Ready", "ready"), ("Blocked", "blocked")):
            total = self.report(*words, "--metric", metric)["total"]
            self.assertAlmostEqual(shown[state], total, delta=total / 1000)


@needs_go
class Pprof(ExportCase):
    pprof, top = test_exports.Pprof.pprof, test_exports.Pprof.top

    def test_wall_time_has_a_type_and_a_label_for_each_state(self):
        trace = self.save(switched())
        path = self.export("pprof", trace, "--metric", "wall")

        def own(*words):
            return sum(own for own, _ in self.top(path, "-unit=ns", *words)[1].values())

        self.assertIn("Type: wall", self.top(path)[0])
        self.assertEqual(own(), self.report(trace, "--metric", "wall")["total"])
        for metric, kind, state in (
            ("cpu",) * 2 + ("running",),
            ("ready",) * 3,
            ("blocked", "delay", "blocked"),
        ):
            total = self.report(trace, "--metric", metric)["total"]
            self.assertEqual((own(f"-sample_index={kind}"), own(f"-tagfocus=state={state}")), (total, total))
        self.assertEqual(own("-tagfocus=wait=disk"), 190 * MS)


@needs_profiler
class Firefox(ExportCase):
    loaded = test_exports.Firefox.loaded

    def test_categories_markers_and_cpu_time(self):
        words = [self.save(switched()), "--metric", "wall"]
        with self.loaded(self.export("firefox", *words)) as ask:
            threads = ask("thread", "list", "--limit", 0)["threads"]
            (app,) = (thread for thread in threads if thread["name"] == "Thread (101)")
            everything = ",".join(thread["threadHandle"] for thread in threads)
            own = ask("thread", "markers", "--thread", app["threadHandle"], "--list", "--limit", 0)
            markers = ask("thread", "markers", "--thread", everything, "--list", "--limit", 0)["flatMarkers"]
            samples = ask("thread", "samples", "--thread", app["threadHandle"])
            functions = ask("thread", "functions", "--thread", app["threadHandle"], "--limit", 0)["functions"]
        self.assertEqual(app["cpuMs"], 358)  # all but the millisecond before its first sample
        by_category = {c["name"]: c["samples"] for c in samples["categoryBreakdown"]["categories"]}
        self.assertEqual((by_category["Blocked"], by_category["Ready"]), (1190, 149))
        shown = [
            (m["name"], m.get("data", {}).get("reason"), round(m["duration"])) for m in own["flatMarkers"]
        ]
        self.assertEqual(shown, STATES)
        self.assertEqual(own["flatMarkers"][4]["data"]["wokenBy"], "Thread (201)")
        self.assertEqual([m["duration"] for m in markers if m["name"] == "GC pause"], [190])
        total = sum(function["selfSamples"] for function in functions)
        self.assertEqual(total * MS, self.report(*words, "--thread", 101)["total"])

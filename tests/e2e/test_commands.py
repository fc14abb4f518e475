"""What report, info and convert print, and the command line."""

import json
import resource
import signal
import unittest
from collections import Counter
from pathlib import Path

from clr import Method, utf16
from etl_builder import app_trace
from harness import DEMO, Case, method_of
from nettrace_builder import Nettrace
from tools import NODE_MODULES

MAIN, WORK, LEAF = Method("Main", 0x10000), Method("Work", 0x20000), Method("WorkLeaf", 0x30000)


def profile(trace=None):
    trace = trace or Nettrace()
    stacks = [(WORK, MAIN)] * 2 + [(LEAF, WORK, WORK, MAIN)] * 4 + [(LEAF, MAIN)] + [(MAIN,)]
    for i, stack in enumerate(stacks):
        trace.sample(1000 * i, *(method.inside for method in stack), tid=101 + (i == 7))
    trace.rundown(8000, [MAIN, WORK, LEAF])
    return trace


def costs(methods, *keys):
    return [(method_of(m["name"]).split(".")[-1], *(m[key] for key in keys)) for m in methods]


def speedscope_stacks(document):
    """Replays the events, which must nest properly."""
    stacks = Counter()
    for thread in document["profiles"]:
        frames, at = [], thread["startValue"]
        for event in thread["events"]:
            assert event["at"] >= at
            stacks[(thread["name"], *(document["shared"]["frames"][f]["name"] for f in frames))] += (
                event["at"] - at
            )
            at = event["at"]
            if event["type"] == "O":
                frames.append(event["frame"])
            else:
                assert frames.pop() == event["frame"]
        assert not frames and at == thread["endValue"]
    return +stacks


class Report(Case):
    def test_self_and_total_cost_with_recursion_counted_once(self):
        expected = [("WorkLeaf", 5, 5), ("Work", 2, 6), ("Main", 1, 8)]
        self.assertEqual(costs(self.report(profile())["methods"], "self", "total"), expected)
        self.assertEqual(
            costs(self.report(profile(), "--inclusive")["methods"], "self", "total"), expected[::-1]
        )
        for words, unit in ((["--metric", "samples"], ""), ([], r"\.00 s")):
            self.assertRegex(
                self.jitstack("report", profile(), *words).out,
                rf"2{unit} +25\.0% +6{unit} +75\.0% +Shop\.Program\.Work\(int\)",
            )

    def test_dotnet_traces_spelling(self):
        out = self.jitstack("report", profile(), "topN", "-n", 2, "--inclusive", "-v").out
        self.assertEqual(
            [line.split(".")[-1] for line in out.splitlines() if "App!" in line],
            ["Main(int32)", "Work(int32)"],
        )

    def test_callers_and_callees(self):
        [work] = self.report(profile(), "--method", "program.work")["methods"]
        self.assertEqual(costs(work["callers"], "total"), [("Main", 6), ("Work", 4)])
        self.assertEqual(costs(work["callees"], "total"), [("Work", 4), ("WorkLeaf", 4)])
        self.assertEqual(
            costs(self.report(profile(), "--callees", "Wor")["methods"]), [("Work",), ("WorkLeaf",)]
        )
        self.assertRegex(
            self.jitstack("report", profile(), "--callers", "WorkLeaf").out,
            r"Called by\n +4 +50\.0% +\S+Work\(",
        )
        self.assertIn("no method", self.error("report", profile(), "--callers", "Absent"))

    def test_it_says_which_time_it_shows(self):
        self.assertIn("thread time", self.jitstack("report", profile(), "--metric", "samples").out)
        self.assertIn("CPU time", self.jitstack("report", profile(app_trace()), "--metric", "samples").out)
        self.assertIn("estimated", self.jitstack("report", profile()).out)
        self.assertNotIn("estimated", self.jitstack("report", profile(app_trace())).out)
        self.assertRegex(
            self.jitstack("report", profile(), "--metric", "time", "--thread", 101).out,
            r"Self .*\n +5\.00 s ",
        )

    def test_stacks_cut_at_100_frames_are_marked(self):
        trace = profile()
        trace.sample(8001, *[WORK.inside] * 100)
        trace.sample(8002, *[WORK.inside] * 99)
        note = "is in stacks cut at the runtime's 100 frames"
        self.assertIn(f"10.0% {note}", self.jitstack("report", trace, "--metric", "samples").out)
        self.assertIn(note, self.jitstack("report", trace).out)
        callers = self.report(trace, "--callers", "Work")["methods"][0]["callers"]
        self.assertEqual((callers[-1]["name"], callers[-1]["total"]), ("[stack cut at 100 frames]", 1))

    def test_poll_helpers_are_charged_to_their_caller_only_in_reports(self):
        poll = Method("Poll", 0x40000)
        poll.names = lambda: (
            utf16("System.Threading.Thread") + utf16("<PollGC>g__PollGCWorker|67_0") + utf16("void  ()")
        )
        trace = Nettrace()
        trace.sample(1, poll.inside, MAIN.inside)
        trace.rundown(2, [MAIN, poll])
        self.assertEqual(costs(self.report(trace)["methods"], "self"), [("Main", 1)])
        self.assertIn("PollGC", self.report(trace, "--raw")["methods"][0]["name"])
        self.assertEqual(self.stacks(trace), {"Main;<PollGC>g__PollGCWorker|67_0": 1})
        self.assertEqual(self.info(trace)["frames"]["total"], 2)

    def test_unnamed_frames_are_explained(self):
        trace = Nettrace()
        trace.sample(1, MAIN.inside)
        for command in ("report", "info"):
            self.assertRegex(
                self.jitstack(command, trace).out, r"(?s)Unnamed: .*no rundown.*jitstack collect"
            )

    def test_the_demo_names_a_killed_process(self):
        report = self.report(DEMO)
        self.assertFalse(report["complete"])
        self.assertGreater(report["frames"]["named"], 0.99 * report["frames"]["total"])
        self.assertEqual(report["methods"][0]["name"], "Orders!Shop.Orders.BestDiscount(int64)")


class Filters(Case):
    def test_no_output_tells_of_a_process_that_is_left_out(self):
        trace = app_trace()
        for pid, name in ((200, "SecretBusy.exe"), (300, "SecretIdle.exe")):
            trace.process(0, pid=pid, name=name)
            trace.thread(0, pid=pid, tid=pid + 1)
            trace.image(0, f"C:\\{name}", 0x50000, pid=pid)
        trace.sample(1, MAIN.inside)
        trace.sample(2, 0x50010, pid=200, tid=201)
        trace = self.save(trace)
        commands = [[name, *json] for name in ("info", "report", "modules") for json in ([], ["--json"])]
        formats = ("folded", "speedscope", "html", "firefox", "chromium", "sqlite")
        commands += [["convert", "--format", name, "-o", "-"] for name in formats] + [["events"]]
        for chosen in (["--process", "App"], ["--thread", 101]):
            self.assertEqual([p["command_line"] for p in self.info(trace, *chosen)["processes"]], ["App.exe"])
            for command in commands:
                done = self.jitstack(*command, trace, *chosen, errors="replace")
                self.assertNotIn("Secret", done.out + done.err, command)
        idle = self.info(trace, "--process", 300)["processes"]
        self.assertEqual([process["command_line"] for process in idle], ["SecretIdle.exe"])

    def test_process_thread_and_time(self):
        trace = profile(app_trace())
        trace.process(0, pid=200, name="Other.exe")
        trace.sample(500, MAIN.inside, pid=200, tid=201)
        for words, samples in (
            ([], 9),
            (["--process", "APP.exe"], 8),
            (["--process", "200"], 1),
            (["--process", "app", "--process", "other"], 9),
            (["--thread", "102", "--thread", "201"], 2),
            (["--from", "1", "--to", "3"], 2),
        ):
            self.assertEqual(self.info(trace, *words)["samples"], samples, words)

    def test_an_empty_selection_is_explained(self):
        self.assertIn('no process named "nope"', self.error("report", profile(), "--process", "nope"))
        self.assertIn("filters match nothing", self.jitstack("report", profile(), "--thread", 5).out)
        self.assertIn("no samples", self.error("convert", Nettrace(), "-o", self.folder / "x.folded"))
        self.assertFalse((self.folder / "x.folded").exists())


class Convert(Case):
    def speedscope(self, *words):
        path = self.folder / "OUT.Speedscope.JSON"
        self.jitstack("convert", *words, "-o", path)
        return path

    def test_speedscope_holds_the_folded_stacks(self):
        for words in ([profile()], [profile(app_trace()), "--metric", "time"], [DEMO, "--metric", "events"]):
            expected = {
                (f"{stack[0]} {stack[1]}", *stack[2:]): count for stack, count in self.folded(*words).items()
            }
            self.assertEqual(speedscope_stacks(json.loads(self.speedscope(*words).read_text())), expected)

    @unittest.skipUnless(
        (NODE_MODULES / ".bin/ajv").exists(), "no speedscope and ajv-cli; run make test-tools"
    )
    def test_speedscope_passes_its_schema(self):
        schema = NODE_MODULES / "speedscope/dist/release/file-format-schema.json"
        validate = [NODE_MODULES / ".bin/ajv", "validate", "--strict=false", "-s", schema, "-d"]
        for words in ([DEMO], [profile(app_trace()), "--metric", "time"]):
            self.execute([*validate, self.speedscope(*words).rename(self.folder / "good.json")])
        bad = (self.folder / "good.json").read_bytes().replace(b"nanoseconds", b"weeks")
        self.execute([*validate, self.save(bad, "bad.json")], status=1)

    def test_code_versions_of_one_method_share_a_line(self):
        trace = profile()
        trace.load(8001, Method("Main", 0x50000))
        trace.sample(8002, 0x50010, tid=102)
        lines = self.jitstack("convert", trace, "--thread", 102, "--format", "FOLDED", "-o", "-").out
        self.assertEqual(lines, "Process ? (100);Thread (102);App!Shop.Program.Main(int32) 2\n")

    def test_text_from_a_trace_stays_text(self):
        hostile = Method('a;b"\\\n\x1b[2J\ud800\u2028', 0x10000)
        trace = app_trace()
        trace.process(0, name='x;"\n\x1b.exe')
        trace.sample(1, hostile.inside)
        trace.rundown(2, [hostile])
        name = 'App!Shop.Program.a;b"\\\n\x1b[2J\ufffd\u2028(int32)'
        self.assertEqual(self.report(trace)["methods"][0]["name"], name)
        self.assertEqual(
            [stack[1:] for stack in speedscope_stacks(json.loads(self.speedscope(trace).read_text()))],
            [(name,)],
        )
        self.assertEqual([len(stack) for stack in self.folded(trace)], [3])
        for command in ("report", "info"):
            self.assertNotIn("\x1b", self.jitstack(command, self.save(trace, "\x1b.etl")).out)

    def test_an_input_is_never_overwritten(self):
        path = self.save(profile(), "trace.json")
        (self.folder / "link.json").symlink_to(path)
        for output in (path, self.folder / "link.json"):
            self.assertIn("is an input", self.error("convert", path, "-o", output))
        self.assertEqual(Path(path).read_bytes(), bytes(profile()))

    def test_a_failed_write_leaves_the_old_output(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        trace, output = self.save(profile()), self.save(b"old", "out.folded")
        self.assertIn("cannot write", self.error("convert", trace, "-o", output, preexec_fn=limit_file_size))
        self.assertEqual(Path(output).read_bytes(), b"old")
        self.assertEqual(len(list(self.folder.iterdir())), 2)


class Usage(Case):
    def test_every_command_has_help_with_an_example(self):
        listed = self.jitstack("--help").out.split("Commands:\n")[1].split("\n\n")[0]
        commands = [line.split()[0] for line in listed.splitlines()]
        self.assertIn("report", commands)
        for command in commands:
            self.assertIn(f"Example:\n  jitstack {command}", self.jitstack(command, "--help").out)

    def test_wrong_usage_exits_with_2(self):
        for words in (
            [],
            ["nope"],
            ["report"],
            ["report", DEMO, "--nope"],
            ["report", DEMO, "--incl"],
            ["report", DEMO, "-n"],
            ["report", DEMO, "-n", "-3"],
            ["report", DEMO, "--metric", "nope"],
            ["report", DEMO, "--from", "1,5"],
            ["report", DEMO, "--from", "2", "--to", "1"],
            ["convert", DEMO],
            ["convert", DEMO, "-o", "x.unknown"],
            ["convert", DEMO, "-o", "-", "--format", "nope"],
        ):
            done = self.jitstack(*words, status=2)
            self.assertEqual((done.out, bool(done.err)), ("", True))

    def test_strict_passes_a_complete_trace(self):
        self.assertEqual(self.jitstack("info", "--strict", profile()).err, "")

"""Gives each export to its real reader, and compares what that shows with the report."""

import gzip
import json
import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import unittest
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

from clr import Method
from etl_builder import app_trace
from harness import CORPUS, DEMO, JITSTACK, ROOT, Case, needs_corpus, needs_dotnet, recorded
from nettrace_builder import Nettrace
from tools import DOTNET_TRACE, NODE_MODULES

PROFILER = NODE_MODULES / ".bin" / "profiler-cli"
MANUAL = (ROOT / "docs/reference/exports.md").read_text()
QUERIES = dict(re.findall(r"\n(.+):\n\n```sql\n([^`]+)```", MANUAL))
ENDINGS = {
    "folded": ".folded",
    "speedscope": ".speedscope.json",
    "chromium": ".chromium.json",
    "pprof": ".pb.gz",
    "firefox": ".firefox.json",
    "sqlite": ".db",
}
HOSTILE = "</script>'\";--\\\n\x1b[2J\ud800\u2028"
HOSTILE_READ = HOSTILE.replace("\ud800", "\ufffd")
HOSTILE_METHOD = f"App!Shop.Program.{HOSTILE_READ}(int32)"
MAIN, WORK = Method("Main", 0x10000), Method("Work", 0x20000)

needs_go = unittest.skipUnless(shutil.which("go"), "go is not on PATH")
needs_sqlite3 = unittest.skipUnless(shutil.which("sqlite3"), "sqlite3 is not on PATH")
needs_speedscope = unittest.skipUnless(
    (NODE_MODULES / "speedscope").is_dir(), "no speedscope; run make test-tools"
)
needs_profiler = unittest.skipUnless(PROFILER.exists(), "no profiler-cli; run make test-tools")


def real(name):
    return CORPUS / "nettrace" / f"{name}.nettrace"


REAL_METRICS = {
    "samples": [DEMO],
    "time": [DEMO],
    "events": [real("contention")],
    "allocations": [real("alloc")],
    "exceptions": [real("exceptions")],
    "contention": [real("contention")],
}


def random_trace():
    """Few methods in random stacks, so that one often ends just where it begins again at another depth."""
    chance = random.Random(7)
    methods = [MAIN, WORK, Method("Leaf", 0x30000)]
    trace = app_trace()
    trace.rundown(0.5, methods)
    for at in range(1, 400):
        if chance.random() < 0.8:
            trace.sample(at, *(method.inside for method in chance.choices(methods, k=chance.randint(1, 5))))
    return trace


def hostile_trace():
    method = Method(HOSTILE, 0x30000)
    trace = app_trace()
    trace.process(0, name=HOSTILE_READ + ".exe")
    trace.sample(1, method.inside, MAIN.inside)
    trace.rundown(2, [MAIN, method])
    return trace


def partly_stackless_trace():
    trace = app_trace()
    trace.rundown(0.5, [MAIN])
    trace.sample(1, MAIN.inside)
    trace.bare_sample(2, MAIN.inside)
    trace.bare_sample(3, MAIN.inside)
    return trace


def costs_of_stacks(stacks):
    own, total = Counter(), Counter()
    for frames, weight in stacks:
        own[frames[-1]] += weight
        total.update(dict.fromkeys(frames, weight))
    return {name: (round(own[name]), round(total[name])) for name in total}


class ExportCase(Case):
    def export(self, format, *words):
        self.saved += 1
        path = self.folder / f"out{self.saved}{ENDINGS[format]}"
        self.jitstack("convert", *words, "-o", path)
        return path

    def reported(self, *words):
        """{method: (self, total)}"""
        methods = self.report("--raw", *words)["methods"]
        costs = {m["name"]: (m["self"], m["total"]) for m in methods if m["total"]}
        self.assertTrue(costs)
        return {name: cost for name, cost in costs.items() if not name.startswith("[stack cut")}

    def lines_by_hand(self):
        paths = {format: self.folder / f"lines{ENDINGS[format]}" for format in ("pprof", "firefox", "sqlite")}
        self.execute([Path(JITSTACK).with_name("export_lines"), *paths.values()])
        return paths


class Totals:
    """Needs shown(metric, *words), which gives {method: (self, total)} as the format's reader has them."""

    def check(self, metric, *words):
        words = [*map(self.save, words), "--metric", metric]
        self.assertEqual(self.shown(metric, *words), self.reported(*words))

    def test_random_stacks(self):
        self.check("samples", random_trace())

    @needs_corpus
    def test_every_metric_of_real_traces(self):
        for metric, words in REAL_METRICS.items():
            with self.subTest(metric):
                self.check(metric, *words)

    def test_hostile_names(self):
        self.check("samples", self.save(hostile_trace(), os.fsdecode(b'"\xff\n.etl')))

    def test_samples_without_a_stack_keep_their_weight(self):
        shown = self.shown("samples", partly_stackless_trace())
        self.assertEqual(shown, {"App!Shop.Program.Main(int32)": (1, 1), "[no stack]": (2, 2)})


@needs_speedscope
class Speedscope(Totals, ExportCase):
    format = "speedscope"

    def imported(self, *words):
        path = self.export(self.format, *words)
        json.loads(path.read_bytes())  # unlike node, refuses what is not UTF-8
        script = Path(__file__).with_name("speedscope_import.js")
        return json.loads(self.execute(["node", script, NODE_MODULES / "speedscope", path]).out)[0]

    def unit_and_scale(self, metric):
        return {"time": "nanoseconds", "contention": "nanoseconds", "allocations": "bytes"}.get(
            metric, "none"
        ), 1

    def shown(self, metric, *words):
        threads = self.imported(*words)
        unit, scale = self.unit_and_scale(metric)
        self.assertEqual({thread["unit"] for thread in threads}, {unit})
        return costs_of_stacks((frames, weight * scale) for t in threads for frames, weight in t["stacks"])


class Chromium(Speedscope):
    format = "chromium"

    def unit_and_scale(self, metric):
        return "microseconds", {"samples": 1e-3, "events": 1, "exceptions": 1}.get(metric, 1e3)

    def test_samples_lie_on_the_time_axis(self):
        trace = app_trace()
        trace.rundown(0.5, [MAIN, WORK])
        for at, *stack in ((10, MAIN), (11.25, WORK, MAIN), (50, MAIN)):
            trace.sample(at, *(method.inside for method in stack))
        document = json.loads(self.export("chromium", trace).read_text())
        events = [event for event in document["traceEvents"] if event["ph"] != "M"]
        expected = [("B", 10), ("B", 11), ("E", 12), ("E", 12), ("B", 50), ("E", 51)]
        self.assertEqual([(event["ph"], event["ts"] / 1000) for event in events], expected)
        work = document["stackFrames"][str(events[1]["sf"])]
        self.assertEqual(work, {"name": events[1]["name"], "category": "App", "parent": events[0]["sf"]})

    def test_the_owners_of_a_reused_id_stay_apart(self):
        trace = app_trace()
        trace.sample(1, 0x1000)
        trace.process(2, opcode=2)
        trace.process(5000, opcode=1, name="Next.exe", key=0x999)
        trace.thread(5000, opcode=1)
        trace.sample(5001, 0x1000)
        names = [re.findall(r"Process \w+ \(\d+\)|Thread \(\d+\)", t["name"]) for t in self.imported(trace)]
        self.assertEqual(names, [[f"Process {name} (100)", "Thread (101)"] for name in ("App", "Next")])

    @needs_corpus
    @needs_dotnet
    def test_it_has_the_fields_of_dotnet_trace(self):
        def fields(path):
            document = json.loads(path.read_text())
            events = [event for event in document["traceEvents"] if event["ph"] != "M"]
            frames = document["stackFrames"].values()
            return (
                set(document),
                {key for item in (*events, *frames) for key in item},
                {(event["cat"], event["ph"], event["tid"]) for event in events},
                events[0]["ts"],
            )

        (trace,) = recorded("stock-exit-net10")
        self.execute([*DOTNET_TRACE, "convert", trace, "--format", "chromium", "-o", self.folder / "theirs"])
        ours = self.export("chromium", trace, "--metric", "time")
        self.assertEqual(fields(ours), fields(self.folder / "theirs.chromium.json"))


@needs_go
class Pprof(Totals, ExportCase):
    def pprof(self, *words):
        done = self.execute(["go", "tool", "pprof", *words])
        self.assertEqual(re.sub(r"tagfocus:Interpreted .* as range.*\n", "", done.err), "")
        return done.out

    def top(self, path, *words):
        text = self.pprof("-top", "-nodefraction=0", *words, path)
        rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$", text, re.MULTILINE)
        return text, {name: (int(own), int(total)) for own, total, name in rows if int(total)}

    def shown(self, metric, *words):
        kinds = {"time": ("wall", "ns"), "contention": ("delay", "ns"), "allocations": ("alloc_space", "B")}
        kind, unit = kinds.get(metric, (metric, ""))
        text, costs = self.top(self.export("pprof", *words), *([f"-unit={unit}"] if unit else []))
        self.assertIn(f"Type: {kind}\n", text)
        self.assertRegex(text, rf"of \d+{unit} total")
        return costs

    def test_hostile_names(self):
        path = self.export("pprof", hostile_trace())
        spelled = HOSTILE_METHOD.replace("\n", r"\x0a").replace("\x1b", r"\x1b").replace("\u2028", r"\u2028")
        self.assertEqual(self.top(path)[1][spelled], (1, 1))
        self.assertNotIn("\x1b", self.pprof("-tags", path))

    def test_labels_select_processes_and_threads(self):
        trace = app_trace()
        trace.process(0, pid=200, name="Other.exe")
        for at, (pid, tid) in enumerate([(100, 101), (200, 201), (200, 201), *[(200, 202)] * 4]):
            trace.thread(0, pid=pid, tid=tid)
            trace.sample(1 + at, 0x1000, pid=pid, tid=tid)
        path = self.export("pprof", trace)
        for tag, count in {"process=Other": 6, "pid=100": 1, "tid=202": 4, r"thread=\(201\)": 2}.items():
            self.assertEqual(self.top(path, f"-tagfocus={tag}")[1], {"?!?": (count, count)}, tag)

    def test_mappings_and_lines(self):
        path = self.lines_by_hand()["pprof"]
        mapping = r"0x400000/0x402000/0x0 C:\App.dll 030201000504070608090a0b0c0d0e0f1a [FN]"
        self.assertIn(mapping, self.pprof("-raw", path))
        expected = {"": 1, " /src/A.cs:10": 2, " /src/A.cs:11": 4, " /src/B.cs:12": 8}
        self.assertEqual(
            self.top(path, "-lines")[1], {f"App!Run(){at}": (n, n) for at, n in expected.items()}
        )

    @needs_corpus
    def test_a_windows_trace_with_the_time_of_its_start(self):
        trace = CORPUS / "etl" / "shutdown-capture-dcstop.etl.xz"
        path = self.export("pprof", trace, "--metric", "time")
        report = self.report(trace, "--metric", "time")
        self.assertIn(f"of {report['total']}ns total", self.top(path, "-unit=ns")[0])
        self.environment["TZ"] = "UTC"
        raw = self.pprof("-raw", path)
        self.assertIn("samples/count cpu/nanoseconds", raw)
        self.assertIn(f"Time: {self.info(trace)['start_time'][:19].replace('T', ' ')}", raw)
        self.assertRegex(raw, r"\n\d+: 0xfffff\w+/0xfffff\w+/0x0 .*ntoskrnl\.exe")


@needs_profiler
class Firefox(Totals, ExportCase):
    @contextmanager
    def loaded(self, path):
        """Gives a function that asks the profiler, whose daemon listens in the test's folder.

        `profiler-cli load` would give the daemon only half a second to start, and leave it behind on failure.
        """
        self.environment.update(PROFILER_CLI_SESSION_DIR=str(self.folder), PROFILER_CLI_NO_SYMBOLICATE="1")
        session = ["--session", path.name.split(".")[0]]

        def run(*words, **options):
            return self.execute([PROFILER, *words, *session, "--json"], **options)

        command = [PROFILER, "--daemon", path, *session]
        daemon = subprocess.Popen(
            command, env=self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        try:
            self.eventually(
                lambda: daemon.poll() is not None or (self.folder / f"{session[1]}.json").exists()
            )
            self.eventually(
                lambda: "still loading" not in (done := run("status", status=(0, 1))).out + done.err
            )
            yield lambda *words: json.loads(run(*words).out)
        finally:
            daemon.kill()
            daemon.wait()

    def check(self, metric, *words):
        """On the heaviest thread alone, since the profiler drops weights when it merges threads."""
        words = [*map(self.save, words)]
        stack, _ = self.folded(*words, "--metric", metric).most_common(1)[0]
        super().check(metric, *words, "--thread", re.search(r"\d+", stack[1])[0])

    def shown(self, metric, *words):
        path = self.export("firefox", *words)
        json.loads(path.read_bytes())
        with self.loaded(path) as ask:
            answer = ask("thread", "functions", "--thread", "t-0", "--limit", 0)
        unit = {"time": "tracing-ms", "contention": "tracing-ms", "allocations": "bytes"}.get(
            metric, "samples"
        )
        self.assertEqual(answer["weightType"], unit)
        scale = 1e6 if unit == "tracing-ms" else 1
        return {
            f["nameWithLibrary"]: (round(f["selfSamples"] * scale), round(f["totalSamples"] * scale))
            for f in answer["functions"]
            if f["totalSamples"]
        }

    @needs_corpus
    def test_markers_and_threads_are_those_of_the_database(self):
        kinds = {
            "GC": "gc",
            "JIT": "jit",
            "Exception": "exception",
            "Rundown": "rundown",
            "Events lost": "loss",
        }
        seen = set()
        for words in (
            [real("alloc"), "--metric", "allocations"],
            [real("exceptions"), "--metric", "exceptions"],
            recorded("dyn-reuse-net10"),
        ):
            with self.loaded(self.export("firefox", *words)) as ask:
                threads = ask("thread", "list", "--limit", 0)["threads"]
                everything = ["--thread", ",".join(thread["threadHandle"] for thread in threads)]
                markers = ask("thread", "markers", *everything, "--list", "--limit", 0)["flatMarkers"]
                functions = ask("thread", "functions", *everything, "--limit", 0)["functions"]
            with closing(sqlite3.connect(self.export("sqlite", *words))) as database:
                expected = database.execute("SELECT kind, duration, text FROM markers").fetchall()
                (samples,) = database.execute("SELECT count(*) FROM samples").fetchone()
            shown = [
                (kinds[m["name"]], round(m.get("duration", 0) * 1e6), m.get("data", {}).get("text"))
                for m in markers
            ]
            self.assertEqual(Counter(shown), Counter(expected))
            self.assertEqual(sum(function["selfSamples"] for function in functions), samples)
            seen |= {kind for kind, _, _ in shown}
        self.assertLessEqual({"gc", "jit", "exception"}, seen)

    def test_lines_are_only_those_of_the_function_s_file(self):
        path = self.lines_by_hand()["firefox"]
        shared = json.loads(path.read_text())["shared"]
        source = shared["funcTable"]["source"][0]
        self.assertEqual(shared["stringArray"][shared["sources"]["filename"][source]], "/src/A.cs")
        self.assertEqual(shared["frameTable"]["line"][:4], [None, 10, 11, None])

    def test_the_profiler_goes_by_the_declared_version(self):
        document = json.loads(self.export("firefox", random_trace()).read_text())
        self.assertIn(f"version {document['meta']['preprocessedProfileVersion']}.", MANUAL)
        document["meta"]["preprocessedProfileVersion"] -= 1
        with (
            self.loaded(Path(self.save(json.dumps(document).encode(), "older.firefox.json"))) as ask,
            self.assertRaisesRegex(AssertionError, "Unserializing the profile failed"),
        ):
            ask("thread", "functions")


@needs_sqlite3
class Sqlite(Totals, ExportCase):
    def query(self, path, sql):
        text = self.execute(["sqlite3", "-json", "-readonly", path, sql]).out
        return [tuple(row.values()) for row in json.loads(text or "[]")]

    def shown(self, metric, *words):
        path = self.export("sqlite", *words)
        unit = {"time": "nanoseconds", "contention": "nanoseconds", "allocations": "bytes"}.get(
            metric, "count"
        )
        self.assertEqual(self.query(path, "SELECT metric, unit FROM recording"), [(metric, unit)])
        self.assertEqual(self.query(path, "PRAGMA foreign_key_check; PRAGMA integrity_check"), [("ok",)])
        own = dict(self.query(path, QUERIES["Self cost by method"]))
        own["[no stack]"] = self.query(path, "SELECT sum(weight) FROM samples WHERE stack_id IS NULL")[0][0]
        total = dict(self.query(path, QUERIES["Total cost by method, with recursion counted once"]))
        total["[no stack]"] = own["[no stack]"]
        return {name: (own.get(name, 0), cost) for name, cost in total.items() if cost}

    @needs_corpus
    def test_every_documented_query_accounts_for_all_exceptions(self):
        words = [real("exceptions"), "--metric", "exceptions"]
        path, total = self.export("sqlite", *words), self.report(*words)["total"]
        self.assertEqual(len(QUERIES), MANUAL.count("```sql"))
        for title, sql in QUERIES.items():
            costs = [row[-1] for row in self.query(path, sql)]
            self.assertEqual((max if title.startswith("Total") else sum)(costs), total, title)

    def test_the_documented_columns_are_the_real_ones(self):
        rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", MANUAL.split("## SQLite")[1], re.MULTILINE)
        documented = [(table, column) for table, columns in rows for column in re.findall(r"\w+", columns)]
        sql = "SELECT t.name AS owner, c.name FROM sqlite_schema t, pragma_table_info(t.name) c"
        self.assertEqual(self.query(self.export("sqlite", random_trace()), sql), documented)

    def test_samples_have_their_time_thread_and_code(self):
        path = self.export("sqlite", hostile_trace(), "--metric", "time")
        sql = """SELECT time, weight, pid, processes.name AS process, tid, modules.name, address
                 FROM samples JOIN threads ON threads.id = thread_id
                 JOIN processes ON processes.id = process_id
                 JOIN stacks ON stacks.id = stack_id JOIN frames ON frames.id = frame_id
                 JOIN methods ON methods.id = method_id JOIN modules ON modules.id = module_id"""
        name = self.info(hostile_trace())["processes"][0]["name"]
        self.assertEqual(self.query(path, sql), [(10**6, 10**6, 100, name, 101, "App", 0x30000)])

    @needs_corpus
    def test_a_filter_leaves_no_other_thread(self):
        path = self.export("sqlite", real("alloc"), "--metric", "allocations", "--thread", 39340)
        self.assertEqual(self.query(path, "SELECT tid FROM threads"), [(39340,)])

    def test_lines_and_load_addresses(self):
        sql = (
            "SELECT file, line, il_offset, tier, load_address FROM frames JOIN images ON images.id = image_id"
        )
        places = [(None, None, None), ("/src/A.cs", 10, 20), ("/src/A.cs", 11, 22), ("/src/B.cs", 12, 24)]
        expected = [(*place, "tier 1", 0x400000) for place in places]
        self.assertEqual(self.query(self.lines_by_hand()["sqlite"], sql), expected)


class Files(ExportCase):
    def test_standard_output_gets_the_same_bytes_as_a_file(self):
        for format in ENDINGS:
            command = [JITSTACK, "convert", DEMO, "--format", format.upper(), "-o", "-"]
            piped = subprocess.run(command, capture_output=True, check=True).stdout
            self.assertTrue(piped == self.export(format, DEMO).read_bytes(), format)

    def test_other_extensions(self):
        trace = self.save(random_trace())
        for ending, start in {
            ".pprof": b"\x1f\x8b",
            ".pprof.gz": b"\x1f\x8b",
            ".sqlite": b"SQLite",
            ".SQLITE3": b"SQLite",
        }.items():
            self.jitstack("convert", trace, "-o", self.folder / f"x{ending}")
            self.assertTrue((self.folder / f"x{ending}").read_bytes().startswith(start), ending)

    def test_a_failed_write_leaves_the_old_file(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        trace = self.save(random_trace())
        for ending in ENDINGS.values():
            old = self.save(b"old", f"old{ending}")
            self.assertIn("cannot write", self.error("convert", trace, "-o", old, preexec_fn=limit_file_size))
            self.assertEqual(Path(old).read_bytes(), b"old")
        self.assertEqual(len(list(self.folder.iterdir())), 1 + len(ENDINGS))

    def test_hostile_names_break_no_folded_line(self):
        text = self.export("folded", hostile_trace()).read_text()
        self.assertEqual((len(text.splitlines()), text.count(";"), text.count("\x1b")), (1, 3, 0))

    def test_a_pprof_file_of_many_chunks_is_one_gzip_stream(self):
        chance = random.Random(1)
        methods = [Method(chance.randbytes(200).hex(), 0x10000 * (i + 1)) for i in range(1000)]
        trace = Nettrace()
        for at, method in enumerate(methods):
            trace.sample(at, method.inside)
        trace.rundown(2000, methods)
        content = gzip.decompress(self.export("pprof", trace).read_bytes())
        self.assertTrue(all(method.name.encode() in content for method in methods))

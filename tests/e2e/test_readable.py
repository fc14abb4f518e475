"""C# names, text that fits, the call tree, and the options that choose stacks, threads and times."""

import gzip
import json
import random
import re
import sqlite3
import unicodedata
from collections import Counter
from contextlib import closing
from struct import pack

from clr import APP, Method, utf16
from cost_traces import CostTrace
from etl_builder import PID, app_trace
from harness import DEMO, Case
from nettrace_builder import Nettrace

FRAMEWORK = 0x9000
LIST = "class System.Collections.Generic.List`1<int64>"
START = "System.Runtime.CompilerServices.AsyncMethodBuilderCore::Start(!!0&)"


class Spelled(Method):
    """From "[RESULT ]Type::Name(arguments)", or just a name in Shop.Program."""

    def __init__(self, text, number):
        found = re.fullmatch(r"(?:(void|bool) )?(?:(.*)::)?([^(]*)(\(.*)?", text)
        result, owner, name, arguments = found.groups()
        super().__init__(name, 0x10000 * number, module=FRAMEWORK if text.startswith("System.") else APP)
        self.id, self.type = number * 8, owner or self.type
        self.signature = f"instance {result or 'int32'}  {arguments or '()'}"

    def names(self):
        return utf16(self.type) + utf16(self.name) + utf16(self.signature)


def sampled(*stacks):
    """Each stack is (count, root, ..., leaf). Samples are a millisecond apart."""
    trace, methods, time = Nettrace(), {}, 0
    trace.module(0)
    trace.module(0, module=FRAMEWORK, path="/app/System.Private.CoreLib.dll")
    for count, *texts in stacks:
        for text in texts:
            methods.setdefault(text, Spelled(text, len(methods) + 1))
        for _ in range(count):
            time += 1
            trace.sample(time, *(methods[text].inside for text in reversed(texts)))
    trace.rundown(time + 1, methods.values())
    return trace


def width(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


class Readable(Case):
    def text(self, *words, columns=200):
        environment = {**self.environment, "COLUMNS": str(columns)}
        return self.jitstack("report", "--metric", "samples", *words, env=environment).out

    def names(self, *words, **options):
        return re.findall(r"(?m)^[\d., %]+% [ ~] (.*)$", self.text("-n", 0, *words, **options))

    def names_of(self, *texts, **options):
        return self.names(sampled(*((len(texts) - i, text) for i, text in enumerate(texts))), **options)


class Names(Readable):
    def test_methods_are_written_as_in_csharp(self):
        cases = {
            f"N.Repo::Load({LIST})": "N.Repo.Load(List<long>)",
            "void N.Repo+<Save>d__3::MoveNext()": "N.Repo.Save async",
            "bool N.Repo+<Rows>d__4::MoveNext()": "N.Repo.Rows iterator",
            "N.Repo+<Other>d__5::MoveNext()": "N.Repo.Other async/iterator",
            "N.Repo+<>c::<Load>b__3_0(int32)": "N.Repo.Load.lambda(int)",
            "void N.Repo+<>c__DisplayClass1_0+<<Run>b__0>d::MoveNext()": "N.Repo.Run.lambda async",
            "N.Repo::<Load>g__Check|3_1(int32&,unsigned int8*)": "N.Repo.Load.Check(ref int, byte*)",
            "N.Repo::.ctor(class System.String[])": "new N.Repo(string[])",
            "N.Repo::.cctor()": "static N.Repo()",
            "N.Repo::get_Count()": "N.Repo.Count.get",
            "N.Repo::set_Item(int,float64)": "N.Repo.this[].set(nint, double)",
            "N.Sum::op_Addition(value class N.Sum,wchar)": "N.Sum.operator +(Sum, char)",
            "N.Repo::System.IDisposable.Dispose()": "N.Repo.IDisposable.Dispose()",
            "N.Bag`1[System.Int32]::System.Collections.Generic.ICollection<T>.Add(!0)": (
                "N.Bag<int>.ICollection<T>.Add(T)"
            ),
            "N.Map`1+Node`1[System.__Canon,System.Int64]::Find(!!0,!!1)": "N.Map<T>.Node<long>.Find(T, T1)",
            "N.Repo::Try(value class System.Nullable`1<int32>)": "N.Repo.Try(int?)",
            "N.Repo::Call(fnptr void(int32))": "N.Repo.Call(delegate*<int, void>)",
            "dynamicClass::lambda_method1(pMT: 0x7f00,int32)": "dynamicClass.lambda_method1(?, int)",
            "Program::<Main>$(class System.String[])": "Program.Main(string[])",
            "void Program+<<<Main>$>g__Work|0_1>d::MoveNext()": "Program.Main.Work async",
            "Box`1[Repo+<Save>d__3]::Run(class <>c__DisplayClass1_0)": "Box<Repo.Save>.Run(closure)",
            "N.Repo::Bell\x07()": "N.Repo.Bell\\x07()",
        }
        self.assertEqual(self.names_of(*cases), list(cases.values()))

    def test_an_async_method_has_the_arguments_of_its_start(self):
        trace = sampled((1, f"Repo::Load({LIST})", START, "void Repo+<Load>d__3::MoveNext()"))
        self.assertEqual(self.names(trace)[0], "Repo.Load(List<long>) async")
        found = self.report(trace, "--callers", "Repo.Load(List<long>) async")["methods"]
        self.assertEqual([method["name"] for method in found], ["App!Repo+<Load>d__3.MoveNext()"])

    def test_the_least_useful_parts_go_first(self):
        method = f"Some.Long.Name.Space.Outer+Cache`1[System.Int32]::LoadEverything({LIST})"
        seen = [self.names_of(method, columns=columns)[0] for columns in (120, 80, 54, 48, 43, 37, 30)]
        expected = [
            "Some.Long.Name.Space.Outer.Cache<int>.LoadEverything(List<long>)",
            "Outer.Cache<int>.LoadEverything(List<long>)",
            "Outer.Cache<int>.LoadEverything(...)",
            "Outer.Cache.LoadEverything(...)",
            "Cache.LoadEverything(...)",
            "Cache.LoadEverything",
            "Cac...rything",
        ]
        self.assertEqual(seen, expected)

    def test_different_methods_never_read_the_same(self):
        methods = [
            "First.Name.Space.Repo::Load()",
            "Other.Name.Space.Repo::Load()",
            "Repo::Put(class A.Row)",
            "Repo::Put(class B.Row)",
            "Repo+<>c::<Get>b__3_0()",
            "Repo+<>c::<Get>b__3_1()",
        ]
        expected = ["Repo.Put(A.Row)", "Repo.Put(B.Row)", "Repo.Get.lambda#3_0()", "Repo.Get.lambda#3_1()"]
        self.assertEqual(self.names_of(*methods)[2:], expected)
        for columns in range(26, 70, 3):
            self.assertEqual(len(set(self.names_of(*methods, columns=columns))), 6, columns)

    def test_full_names_are_frame_names(self):
        trace = sampled((1, f"N.Repo::Load({LIST})"))
        self.assertEqual(self.names(trace, "--full-names", columns=40), [f"App!N.Repo.Load({LIST})"])

    def test_no_line_is_wider_than_the_terminal(self):
        wide = "名前.倉庫::" + "読み込み" * 30
        trace = self.save(sampled((5, "Main", wide), (3, "Main", "Rest"), (1, "X" * 500)), "long" * 30)
        for columns in (20, 47, 80, 120):
            for words in ([], ["--tree"], ["--method", "Main"], ["--diff", DEMO], ["--focus", "absent" * 30]):
                for source in (trace, DEMO):
                    if source is DEMO and "--diff" in words:
                        continue
                    lines = self.text(source, *words, columns=columns).splitlines()
                    self.assertLessEqual(max(map(width, lines)), columns, words)
        self.assertEqual(max(map(width, self.text(trace, columns="").splitlines())), 120)

    def test_times_have_units(self):
        built = CostTrace()
        built.wait(1)
        built.wake(7, 5e6)
        self.assertRegex(self.text(built, "--metric", "contention"), r"5\.00 ms 100\.0% +5\.00 ms 100\.0%")


class Tree(Readable):
    def rows(self, *words):
        text = self.text("--tree", *words)
        return [line[39:].replace("Shop.Program.", "") for line in text.split("Call tree\n")[1].splitlines()]

    def test_chains_and_recursion_are_joined(self):
        chain = [f"System.Pipe::Step{i}()" for i in range(5)]
        trace = sampled(
            (600, "Main", *chain, "Work"), (399, "Main", *["Even", "Odd"] * 9), (1, "Main", "Tiny")
        )
        expected = [
            "+ Main()",
            "  + System.Pipe.Step0()",
            "    (4 frames)",
            "    Work()",
            "  + Even()",
            "    Odd() (recursive)",
        ]
        self.assertEqual(self.rows(trace)[:-1], expected)
        self.assertEqual(
            self.rows(trace, "-n", 3)[:-1], ["+ Main()", "  System.Pipe.Step0()", "  (4 frames)", "  Work()"]
        )
        self.assertEqual(len(self.rows(trace, "-n", 0)), 10)

    def test_the_whole_tree_has_every_stack(self):
        chance = random.Random(1)
        stacks = [(chance.randint(1, 9), *chance.sample("ABCDEF", chance.randint(1, 5))) for _ in range(60)]
        expected = Counter()
        for count, *path in stacks:
            expected[tuple(path)] += count
        found = Counter()

        def visit(node, path):
            path += (node["name"][-3],)
            found[path] += node["self"]
            self.assertEqual(node["total"], node["self"] + sum(child["total"] for child in node["children"]))
            for child in node["children"]:
                visit(child, path)

        for root in self.report(sampled(*stacks), "--tree")["tree"]:
            visit(root, ())
        self.assertEqual(+found, expected)


class Choices(Readable):
    def trace(self):
        return sampled(
            (4, "System.Pool::Run()", "Main", f"Load({LIST})", "System.Text::Parse()"),
            (3, "System.Pool::Run()", "Main", f"Load({LIST})"),
            (2, "Main", "Rest"),
            (1, "System.Pool::Run()", "System.Pool::Idle()"),
        )

    def test_focus_and_exclude_choose_stacks(self):
        for words, total in (
            (["--focus", "load"], 7),
            (["--focus", "Load(List<long>)"], 7),
            (["--focus", "List`1<int64>"], 7),
            (["--focus", "Rest", "--focus", "Idle"], 3),
            (["--exclude", "Parse", "--exclude", "Idle"], 5),
            (["--focus", "Main", "--exclude", "Parse"], 5),
        ):
            report = self.report(self.trace(), *words)
            self.assertEqual((report["total"], report["left_out"]), (total, 10 - total), words)
        text = self.text(self.trace(), "--focus", "Rest")
        self.assertIn('80.0% (8 of 10) is left out by --focus "Rest"', text)
        self.assertRegex(text, r"2 100.0% +2 100.0% +Shop.Program.Rest")
        self.assertIn("leaves no stack", self.text(self.trace(), "--focus", "absent"))

    def test_my_code_charges_the_nearest_caller(self):
        self.assertEqual(self.stacks(self.trace(), "--my-code"), {"Main;Load": 7, "Main;Rest": 2})
        self.assertEqual(self.stacks(self.trace(), "--my-code", "--focus", "Parse"), {"Main;Load": 4})

    def test_my_code_keeps_allocated_types(self):
        built = CostTrace()
        built.tick(1, 1000, "System.String")
        top = self.report(built, "--metric", "allocations", "--my-code")["methods"][0]
        self.assertIn("System.String", top["name"])
        self.assertEqual(top["self"], 1000)

    def test_exports_hold_only_what_is_left(self):
        for format in ("speedscope", "chromium", "firefox", "pprof", "sqlite", "html"):
            path = self.folder / f"out.{format}"
            self.jitstack(
                "convert", self.trace(), "--my-code", "--exclude", "Rest", "--format", format, "-o", path
            )
            content = gzip.decompress(path.read_bytes()) if format == "pprof" else path.read_bytes()
            self.assertIn(b"Program.Load", content, format)
            self.assertNotRegex(content, b"!Shop.Program.Rest|!System.Pool", format)


class Filters(Readable):
    def test_every_spelling_of_a_time(self):
        trace = Nettrace()
        for second in range(1, 101):
            trace.sample(second * 1000, 0x1000)
        for spelling in ("90", "90s", "1m30s", "1.5M", "90000ms", "00:01:30", "0h1m29s1000ms", "9e1"):
            self.assertEqual(self.report(trace, "--from", spelling)["total"], 11, spelling)
        self.assertEqual(self.report(trace, "--last", "2500ms")["total"], 3)
        self.assertEqual(self.report(trace, "--last", "9.5s", "--to", "1m")["total"], 9)
        self.assertEqual(self.report(trace, "--last", "1h")["total"], 100)
        diff = self.report(trace, "--last", "2.5s", "--diff", trace, "--base-to", "1m")
        self.assertEqual((diff["now"]["total"], diff["base"]["total"]), (3, 59))
        for wrong in ("", "30s1m", "1m30", "1x", "-1s", "s", "0"):
            self.assertIn("--last needs a time", self.error("report", trace, "--last", wrong, status=2))
        self.assertIn("cannot go with", self.error("report", trace, "--last", 1, "--from", 1, status=2))

    def named_threads(self):
        trace = app_trace()
        for tid, name in ((71, 'Db "1"'), (72, "Worker"), (73, "Worker")):
            trace.thread(0, tid=tid)
            trace.kernel(0.5, 5, 72, pack("<II", PID, tid) + utf16(name))
            for i in range(tid - 70):
                trace.sample(tid + i / 10, 0x1000, tid=tid)
        return trace

    def test_threads_are_chosen_by_name(self):
        trace = self.named_threads()
        self.assertEqual(self.report(trace, "--thread", "worker")["total"], 5)
        self.assertEqual(self.report(trace, "--thread", 'Db "1"', "--thread", 73)["total"], 4)
        self.assertIn('no thread named "Work"', self.error("report", trace, "--thread", "Work"))
        lines = self.jitstack("events", trace, "--json", "--thread", "Worker").out.splitlines()
        self.assertEqual({json.loads(line)["tid"] for line in lines}, {72, 73})
        part = self.folder / "part.etl"
        self.jitstack("trim", trace, "--thread", "Worker", "-o", part)
        self.assertEqual(self.report(part)["total"], 5)

    def test_exports_name_threads(self):
        for format in ("speedscope", "chromium", "firefox"):
            text = self.jitstack("convert", self.named_threads(), "--format", format, "-o", "-").out
            self.assertIn('Thread (71) Db \\"1\\"', json.dumps(json.loads(text)), format)
        path = self.folder / "out.sqlite"
        self.jitstack("convert", self.named_threads(), "-o", path)
        with closing(sqlite3.connect(path)) as database:
            self.assertIn((72, "Worker"), database.execute("SELECT tid, thread_name FROM threads").fetchall())
        self.assertIn("Thread (71)", [stack[1] for stack in self.folded(self.named_threads())])

"""IL offsets, lines and annotated source of real programs, against what their runtimes say."""

import json
import re
from collections import Counter
from pathlib import Path

from clr import JITTED, Method
from harness import needs_runtimes
from image_compilers import compile_csharp, needs_windows_sdk, run_csharp
from nettrace_builder import Nettrace
from test_symbol_servers import ServerCase

HERE = Path(__file__).parent
FRAME = re.compile(
    r"([^!]*)!.*?\.(\.?[^.(]*)\(.*\)(?:\+IL_(\w+))?(?: \[([^]:]*)\])?(?: \[Throws.cs:(\d+)\])?"
)


class ThrowsCase(ServerCase):
    def build(self, *flags, **options):
        self.source = self.put("src/Throws.cs", (HERE / "Throws.cs").read_bytes()) / "Throws.cs"
        return compile_csharp(self, [self.source], "-optimize", *flags, **options)

    def record(self, program, *words, major=10, rundown=True, **settings):
        """Gives the trace, and {thread: [(method, IL offset, line)]} as the program saw it."""
        self.saved += 1
        trace = self.folder / f"{self.saved}.nettrace"
        lines = run_csharp(
            self,
            program,
            *words,
            major=major,
            DOTNET_EnableEventPipe="1",
            DOTNET_EventPipeOutputPath=str(trace),
            DOTNET_EventPipeConfig="Microsoft-Windows-DotNETRuntime:0x2000028018:5",
            DOTNET_EventPipeRundown=str(int(rundown)),
            DOTNET_TC_CallCountingDelayMs="0",
            **settings,
        )
        return trace, {
            int(tid): [(n, int(il), int(line)) for n, il, line in map(str.split, frames)]
            for tid, *frames in lines
        }

    def seen(self, trace, *words):
        """{thread: [(method, IL offset, line, module, version)]}, from the leaf."""
        found = {}
        for stack in self.folded(trace, "--metric", "exceptions", "--il", "--lines", "--by-version", *words):
            matches = [
                FRAME.fullmatch(frame) for frame in reversed(stack[2:]) if "!System.Runtime.EH." not in frame
            ]
            found[int(stack[1][8:-1])] = [
                m and (m[2], m[3] and int(m[3], 16), int(m[5] or 0), m[1], m[4]) for m in matches
            ]
        return found

    def check(self, trace, truth, *words):
        """Gives how often each version was compared."""
        seen, versions = self.seen(trace, *words), Counter()
        for thread, frames in truth.items():
            ours = seen[thread][: len(frames)]
            self.assertEqual([frame and frame[0] for frame in ours], [name for name, _, _ in frames])
            for frame, told in zip(ours, frames):
                # The runtime says 0 too for optimized code that its map calls prolog or leaves out.
                is_unmapped = frame[1] is None and told[1] == 0 and frame[4] in ("tier 1", "precompiled")
                self.assertEqual(frame[:3], (told[0], None, 0) if is_unmapped else told)
                versions["unmapped" if is_unmapped else frame[4]] += 1

        return versions


@needs_runtimes
class Runtimes(ThrowsCase):
    def profiler(self):
        library = self.folder / "librejit_profiler.so"
        self.execute(["cc", "-shared", "-fPIC", "-pthread", "-o", library, HERE / "rejit_profiler.c"])
        return {
            "CORECLR_ENABLE_PROFILING": "1",
            "CORECLR_PROFILER": "{5d1c0a52-77e1-4b0e-9d55-0123456789ab}",
            "CORECLR_PROFILER_PATH": str(library),
        }

    def check_runtime(self, major):
        program, profiler = self.build(major=major), self.profiler()
        for rundown in (True, False):
            versions = self.check(
                *self.record(program, "rejit", major=major, rundown=rundown, REGISTER_MAP="1", **profiler)
            )
            print(f"{versions.total()} frames, {versions['unmapped']} unmapped ... ", end="", flush=True)
            self.assertLess(versions["unmapped"], versions.total() / 20)
            self.assertLessEqual({"tier 0", "tier 1", "OSR", "precompiled"}, set(versions))
            self.assertEqual(sum(count for version, count in versions.items() if "ReJIT" in version), 3)

    def test_runtime_8(self):
        self.check_runtime(8)

    def test_runtime_10(self):
        self.check_runtime(10)

    def test_a_map_from_a_file_undoes_what_the_profiler_kept_to_itself(self):
        trace, truth = self.record(self.build(), "rejit", **self.profiler())
        threads = [thread for thread, frames in truth.items() if "Rewritten" in (f[0] for f in frames)]
        self.assertNotEqual(truth[threads[0]], truth[threads[3]])
        original = dict(zip(threads[3:], (truth[thread] for thread in threads[:3]), strict=True))
        self.check(trace, original, "--il-map", b"method Throws.Rewritten\n0 -\n12 0\n")

    def test_code_from_hot_reload_gets_no_line_of_the_old_pdb(self):
        """The runtime reports it as a second unoptimized body of the same code version."""
        source = self.put("src/P.cs", b"class P { static void Main() {} }") / "P.cs"
        pdb = compile_csharp(self, [source]).with_suffix(".pdb")
        image = pdb.with_suffix(".dll").read_bytes()
        at = image.index(b"RSDS")
        trace = Nettrace()
        trace.module(0, pdb=(image[at + 4 : at + 20], str(pdb)))
        for time, start in ((1, 0x2000), (3, 0x1000)):
            method = Method("Work", start, flags=JITTED | 1 << 7)
            trace.load(time, method)
            trace.il_map(time, method, {0: 0}, il_version=0)
            trace.sample(time + 1, method.inside, tid=time)
        leaves = self.leaves(trace, "--il", "--lines")
        self.assertRegex(leaves[1], r"IL_0000 \[P.cs:1]$")
        self.assertRegex(leaves[3], r"IL_0000$")
        self.assertIn("hot reload", self.jitstack("report", trace, "--lines").err)

    def test_an_embedded_pdb(self):
        self.check(*self.record(self.build(debug="embedded")))

    @needs_windows_sdk
    def test_a_windows_pdb_gives_the_lines_of_the_portable_one(self):
        untiered = {"major": 8, "DOTNET_TC_CallCounting": "0"}
        _, portable = self.record(self.build(major=8, on_windows=True), **untiered)
        trace, windows = self.record(self.build(major=8, debug="full"), **untiered)
        self.assertEqual((self.folder / "Throws.pdb").read_bytes()[:9], b"Microsoft")
        # No code is compiled again, so both runs have the same offsets.
        self.check(trace, dict(list(zip(windows, portable.values(), strict=True))[2:19]))


@needs_runtimes
class Annotate(ThrowsCase):
    def annotate(self, trace, *words, method="Tiered"):
        return json.loads(
            self.jitstack(
                "annotate", trace, "--metric", "exceptions", "--method", method, "--json", *words
            ).out
        )["methods"]

    def test_costs_stand_beside_their_lines(self):
        trace, truth = self.record(self.build(), DOTNET_TC_CallCounting="0")
        expected = Counter(line for frames in truth.values() for name, _, line in frames if name == "Tiered")
        (method,) = self.annotate(trace)
        totals = Counter()
        for version in method["versions"]:
            totals.update({place["line"]: place["total"] for place in version["lines"]})
        self.assertEqual((totals, method["self"], method["total"]), (expected, 5, 20))
        source = self.source.read_text().splitlines()
        self.assertEqual(
            [row["text"] for row in method["text"]], source[method["text"][0]["line"] - 1 : max(expected) + 2]
        )
        out = self.jitstack("annotate", trace, "--metric", "exceptions", "--method", "Throws.Tiered").out
        self.assertRegex(out, r"tier 0 \|\n +Self +Total \|\n +5 +20 \|")
        self.assertRegex(out, r"5 +5 \|.*throw new ArgumentException")
        self.assertEqual(
            [m["total"] for m in self.annotate(trace, method="Throws.Async") if "MoveNext" in m["name"]], [2]
        )

        self.source.write_bytes(self.source.read_bytes().replace(b"\n", b"\r\n"))
        self.assertEqual(self.annotate(trace)[0]["text"], method["text"])
        moved = self.source.parent.rename(self.folder / "moved")
        self.assertEqual(self.annotate(trace)[0]["source"], "missing")
        self.assertRegex(
            self.jitstack("annotate", trace, "--metric", "exceptions", "--method", "Tiered").out,
            r"\| IL_0000 Throws.cs:\d+",
        )
        relocation = ["--source-map", f"{self.source.parent}={moved}"]
        self.assertEqual(self.annotate(trace, *relocation)[0]["text"], method["text"])
        (moved / "Throws.cs").write_text("\n" + (HERE / "Throws.cs").read_text())
        self.assertEqual(
            [(m["source"], m["text"]) for m in self.annotate(trace, *relocation)], [("mismatch", [])]
        )

        (self.folder / "Throws.pdb").write_bytes((self.folder / "Throws.pdb").read_bytes()[:300])
        self.assertEqual(self.annotate(trace)[0]["source"], "no_lines")
        self.assertIn("Throws.pdb", self.jitstack("report", trace, "--metric", "exceptions", "--lines").err)

    def test_lines_are_counted_as_the_compiler_counts_them(self):
        text = "/* \u2028 \u0085 */ class P {\r\nstatic void Main() { try {\r\n"
        text += "throw new System.Exception();\r\n} catch {} } }"
        source = self.put("src/P.cs", b"\xff\xfe" + text.encode("utf-16-le")) / "P.cs"
        (method,) = self.annotate(self.record(compile_csharp(self, [source]))[0], method="P.Main")
        (place,) = method["versions"][0]["lines"]
        self.assertIn({"line": place["line"], "text": "throw new System.Exception();"}, method["text"])

    def test_embedded_source(self):
        trace, _ = self.record(self.build("-embed"))
        self.source.unlink()
        self.assertIn("throw new ArgumentException", str(self.annotate(trace)[0]["text"]))

    def test_source_link_is_shown_and_fetched_only_on_request(self):
        link = self.save(json.dumps({"documents": {f"{self.folder}/src/*": f"{self.url}/raw/*"}}).encode())
        trace, _ = self.record(self.build(("-sourcelink:", link)))
        self.serve("/raw/Throws.cs", self.source.read_bytes())
        self.source.unlink()
        (method,) = self.annotate(trace)
        self.assertEqual(
            (method["source"], method["url"], self.server.asked), ("missing", f"{self.url}/raw/Throws.cs", [])
        )
        self.assertEqual(self.annotate(trace, "--download-source")[0]["source"], "shown")
        self.serve("/raw/Throws.cs", b"<html>")
        self.assertEqual(self.annotate(trace, "--download-source")[0]["source"], "mismatch")

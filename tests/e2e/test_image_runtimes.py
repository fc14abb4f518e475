"""The DLLs of real runtimes against what those runtimes said about them."""

from collections import Counter, defaultdict

from harness import CORPUS, needs_corpus, needs_dotnet, recorded
from image_harness import CORELIB, ImageCase, covering, dotnet_root, runtime_files
from image_traces import Trace
from tools import DOTNET


class RuntimeCase(ImageCase):
    def true_bases(self, trace, files):
        """{file name: (base, its methods)}, by the distance that most of a module's rundown agrees on."""
        found = {}
        for name, reported in trace.precompiled().items():
            methods, rvas = self.methods(files[name]), defaultdict(list)
            for method in methods:
                rvas[method.token].append(method.rva)
            votes = Counter(method.start - rva for method in reported for rva in rvas[method.token])
            found[name] = (votes.most_common(1)[0][0], methods)
        return found

    def check_rundown(self, path, major, at_least):
        trace, files = Trace(path), runtime_files(major)
        count = 0
        for name, (base, methods) in self.true_bases(trace, files).items():
            reported = trace.precompiled()[name]
            known = {(base + method.rva, method.size, method.token, method.names) for method in methods}
            self.assertEqual([m for m in reported if (m.start, m.size, m.token, m.names) not in known], [])
            self.assertEqual([method for method in methods if not method.names[1]], [])
            for queries in (
                [(m.start, m.token, m.size, m.names) for m in reported],
                [(m.start, m.token, 0, ()) for m in reported],
                [(m.start, 0, 0, m.names) for m in reported],
            ):
                bases = self.anchors(files[name], queries)
                self.assertEqual(set(bases.values()), {base})
                self.assertGreaterEqual(len(bases), 0.98 * len({m.start for m in reported}))
            count += len(reported)
        self.assertGreater(count, at_least)


@needs_corpus
class Rundowns(RuntimeCase):
    def test_runtime_3(self):
        self.check_rundown(*recorded("killed-net3.truth"), 3, 400)

    def test_runtime_8(self):
        self.check_rundown(*recorded("killed-net8.truth"), 8, 1000)

    def test_runtime_10(self):
        self.check_rundown(*recorded("killed-net10.truth"), 10, 1000)

    def test_a_web_server(self):
        self.check_rundown(CORPUS / "bench" / "web.nettrace.xz", 10, 6000)

    def test_the_compiler(self):
        self.check_rundown(CORPUS / "bench" / "roslyn.nettrace.xz", 10, 12000)

    def test_entry_events_give_the_load_address(self):
        for major in (3, 8, 10):
            main, truth = map(Trace, recorded(f"killed-net{major}.main", f"killed-net{major}.truth"))
            files = runtime_files(major)
            for name, (base, methods) in self.true_bases(truth, files).items():
                with self.subTest(major=major, file=name):
                    starts = {base + method.rva for method in methods}
                    found = self.anchors(files[name], [(start, 0, 0, names) for start, names in main.entries])
                    self.assertEqual(found, {start: base for start, _ in main.entries if start in starts})

    def test_the_stubs_that_a_rundown_omits(self):
        trace = Trace(CORPUS / "bench" / "web.nettrace.xz")
        bases = self.true_bases(trace, runtime_files(10))
        base, methods = bases["System.Net.Sockets.dll"]
        leaves = Counter()
        for stack, count in trace.samples.items():
            method = stack and covering(methods, stack[0] - 1 - base)
            if method:
                leaves[method.names[0], "WaitForSocketEvents" in method.names[1]] += count
        self.assertEqual(leaves["Interop+Sys", True], 4349)


@needs_dotnet
class LiveRundown(RuntimeCase):
    def test_runtime_6(self):
        host, library = dotnet_root(6) / "dotnet", runtime_files(6)
        program, trace = self.folder / "Busy.dll", self.folder / "run.nettrace"
        source = self.save(BUSY.encode(), "Busy.cs")
        compiler = runtime_files(10)["csc.dll"]
        references = [f"-r:{path}" for path in library.values()]
        self.execute([DOTNET, compiler, "-nologo", "-nostdlib", f"-out:{program}", *references, source])
        program.with_suffix(".runtimeconfig.json").write_text(
            '{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "6.0.0"}}}'
        )
        settings = {
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
            "DOTNET_EnableEventPipe": "1",
            "DOTNET_EventPipeOutputPath": str(trace),
            "DOTNET_EventPipeConfig": "Microsoft-DotNETCore-SampleProfiler:0:5",
            "DOTNET_TieredCompilation": "0",
        }
        self.execute([host, program], env={**self.environment, **settings})
        self.check_rundown(trace, 6, 1000)
        recording = Trace(trace)
        base, _ = self.true_bases(recording, library)[CORELIB]
        self.assertEqual(self.place([library[CORELIB]], recording.return_addresses()), {CORELIB: base})


BUSY = """
using System;
using System.Linq;
using System.Text.Json;
using System.Text.RegularExpressions;
using System.Threading.Tasks;
using System.Xml.Linq;

for (var end = DateTime.UtcNow.AddSeconds(1); DateTime.UtcNow < end;) {
    var words = Regex.Split("one two three " + DateTime.UtcNow, @"\\s+").Distinct().ToDictionary(w => w);
    var text = await Task.Run(() => JsonSerializer.Serialize(words));
    XElement.Parse(new XElement("words", text).ToString());
    Array.Sort(new[] { 3.5, 1.0 });
    Array.Clear(new int[2, 2]);
}
"""


@needs_corpus
class CallSites(RuntimeCase):
    """Finds load addresses from nothing but the samples' addresses."""

    def check_names_come_back(self, samples, rundown, major, share):
        files = runtime_files(major)
        truth = self.true_bases(rundown, files)
        placed = self.place(files.values(), samples.return_addresses())
        self.assertEqual(placed, {name: truth[name][0] for name in placed})
        addresses = Counter()
        for stack, count in samples.samples.items():
            for address in stack:
                addresses[address] += count
        frames = {
            name: sum(count for address, count in addresses.items() if covering(methods, address - 1 - base))
            for name, (base, methods) in truth.items()
        }
        named = sum(frames[name] for name in placed)
        print(
            f"{named} of {sum(frames.values())} precompiled frames, in {len(placed)} images ... ",
            end="",
            flush=True,
        )
        self.assertGreater(named, share * sum(frames.values()))
        return placed

    def test_runtimes_3_8_and_10(self):
        for major in (3, 8, 10):
            with self.subTest(major=major):
                traces = map(Trace, recorded(f"killed-net{major}.main", f"killed-net{major}.truth"))
                self.assertIn(CORELIB, self.check_names_come_back(*traces, major, 0.5))

    def test_a_web_server(self):
        trace = Trace(CORPUS / "bench" / "web.nettrace.xz")
        self.check_names_come_back(trace, trace, 10, 0.9)

    def test_two_compilers_with_the_same_calls_are_both_rejected(self):
        trace = Trace(CORPUS / "bench" / "roslyn.nettrace.xz")
        placed = self.check_names_come_back(trace, trace, 10, 0.8)
        self.assertFalse({"csc.dll", "vbc.dll"} & set(placed))
        self.assertIn("csc.dll", self.place([runtime_files(10)["csc.dll"]], trace.return_addresses()))

    def test_a_killed_process_without_method_events(self):
        trace, files = Trace(*recorded("stock-kill-net10")), runtime_files(10)
        placed = self.place(files.values(), trace.return_addresses())
        self.assertEqual(list(placed), [CORELIB])
        methods = self.methods(files[CORELIB])
        rvas = {address - placed[CORELIB] for stack in trace.samples for address in stack}
        inside = {rva for rva in rvas if covering(methods, rva - 1)}
        self.assertEqual(len(inside), 93)
        self.assertEqual(self.return_addresses(files[CORELIB], inside), inside)

    def test_the_dlls_of_other_runtimes_are_rejected(self):
        for path, own in (
            (*recorded("killed-net3.main"), 3),
            (*recorded("killed-net8.main"), 8),
            (*recorded("stock-kill-net10"), 10),
            (CORPUS / "bench" / "web.nettrace.xz", 10),
        ):
            addresses = Trace(path).return_addresses()
            for major in {3, 6, 8, 10} - {own}:
                with self.subTest(trace=path.name, major=major):
                    self.assertEqual(self.place(runtime_files(major).values(), addresses), {})

    def test_addresses_that_belong_to_no_image_place_none(self):
        addresses = Trace(CORPUS / "bench" / "web.nettrace.xz").return_addresses()
        for shift in (16, 0x1000, 0x8030):
            self.assertEqual(self.place(runtime_files(10).values(), [a + shift for a in addresses]), {})


class WholeLibrary(ImageCase):
    def test_a_map_of_corelib_reads_back(self):
        library = runtime_files(10)[CORELIB]
        symbols, written = self.symbols(library), self.write("r2rmap", library)
        self.assertGreater(len(symbols), 40000)
        self.assertEqual(self.symbols(written), symbols)
        ((key, _),) = self.dump("headers", library, kind="r2rmap")
        self.assertEqual(self.dump("symbols", written, kind="identity"), [[key, ""]])

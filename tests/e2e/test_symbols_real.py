"""Names from the DLLs of real runtimes, and from real NGEN PDBs."""

import json
import re
from collections import Counter
from pathlib import Path

from harness import CORPUS, frame_counts, needs_corpus, needs_judge, recorded
from image_harness import CORELIB, dotnet_root, needs_tools, runtime_files
from symbol_cases import SymbolCase

NOENTRY = recorded("noentry-net10.main", "noentry-net10.snapshot")
NGEN = CORPUS / "etl" / "framework-x86-ngen.etl.zip"


def runtime(major=10):
    return ["--symbols", runtime_files(major)[CORELIB].parent]


def bench(name):
    return next((CORPUS / "bench").glob(f"{name}.nettrace*"))


@needs_corpus
class Corpus(SymbolCase):
    def unnamed(self, *words):
        frames = self.info(*words)["frames"]
        return frames["total"] - frames["named"]

    def test_code_first_used_after_the_snapshot(self):
        self.assertEqual([self.unnamed(*NOENTRY), self.unnamed(*NOENTRY, *runtime())], [894, 0])
        self.assertEqual(
            self.folded(*NOENTRY, *runtime()), self.folded(*NOENTRY, *recorded("noentry-net10.truth"))
        )

    def test_the_stubs_that_a_rundown_omits(self):
        self.assertEqual([self.unnamed(bench("web")), self.unnamed(bench("web"), *runtime())], [8332, 0])
        frames = frame_counts(self.folded(bench("web"), *runtime()))
        self.assertEqual(
            [count for name, count in frames.items() if "Interop+Sys.WaitForSocketEvents" in name], [4349]
        )

    def test_a_trace_without_any_method_event(self):
        (trace,) = recorded("stock-kill-net10")
        grades = self.info(trace, *runtime())["grades"]
        self.assertEqual((grades["exact"], grades["inferred"]), (0, 904))
        self.assertEqual(list(self.modules(trace, *runtime())), ["System.Private.CoreLib"])
        self.assertEqual(self.info(trace, *runtime(8))["frames"]["named"], 0)

    def test_entry_events_become_exact(self):
        for major in (3, 8, 10):
            *killed, truth = recorded(
                *(f"killed-net{major}.{part}" for part in ("main", "snapshot", "truth"))
            )
            self.assertEqual(
                self.folded(*killed, *runtime(major)), self.folded(*killed, truth, *runtime(major))
            )
            self.assertGreater(self.info(*killed)["grades"]["inferred"], 500)

    def test_ngen_pdbs_in_the_archive(self):
        gained = frame_counts(self.folded(NGEN)) - frame_counts(self.folded(NGEN, "--no-symbols"))
        by_module = Counter()
        for name, count in gained.items():
            by_module[name.split("!")[0]] += count
        self.assertEqual(by_module, {"mscorlib.ni": 342, "system.xml.ni": 14, "system.ni": 6})
        listed = self.modules(NGEN, "--kind", "ngen")
        self.assertEqual(
            {name: (m["sample_frames"], m["symbols"]) for name, m in listed.items()},
            {"mscorlib.ni": (342, "pdb"), "System.Xml.ni": (14, "pdb"), "System.ni": (6, "pdb")},
        )

    @needs_judge
    def test_the_judge_agrees_after_repair(self):
        for number, traces in enumerate([NOENTRY, [bench("web")], recorded("stock-kill-net10"), [NGEN]]):
            repaired = self.folder / f"{number}{'.etl' if traces == [NGEN] else '.nettrace'}"
            self.jitstack("repair", *traces, "-o", repaired, *runtime())
            ours, theirs = (
                frame_counts(self.folded(*traces, *runtime())),
                frame_counts(self.judge_folded(repaired)),
            )
            if traces == [NGEN]:
                self.assertEqual(sum(n for name, n in theirs.items() if re.match(r".*\.ni!\?$", name)), 0)
            else:
                self.assertEqual(theirs, ours)


@needs_corpus
class Stripped(SymbolCase):
    """Takes all method events, or all the runtime's events, out of intact traces."""

    def strip(self, path, ids):
        """Renames the events in the file's metadata, so that no reader knows them."""
        data = Path(self.unpack(path)[0]).read_bytes()
        for provider in ("Microsoft-Windows-DotNETRuntime\0", "Microsoft-Windows-DotNETRuntimeRundown\0"):
            for id in ids:
                name = provider.encode("utf-16-le")
                data = data.replace(name + id.to_bytes(4, "little"), name + (id + 1000).to_bytes(4, "little"))
        return data

    def frames(self, *words):
        out = self.jitstack(
            "events", *words, "--event", "Microsoft-DotNETCore-SampleProfiler", "--stacks", "--json"
        ).out
        return [frame for line in out.splitlines() for frame in json.loads(line).get("stack", [])]

    def test_names_come_back_and_none_is_wrong(self):
        cases = [
            (10, recorded("killed-net10.main", "killed-net10.truth")),
            (10, recorded("stock-exit-net10")),
        ]
        cases += [
            (major, recorded(f"killed-net{major}.main", f"killed-net{major}.truth")) for major in (3, 8)
        ]
        for major, traces in [*cases, (10, [bench("web")])]:
            symbols = ["--symbols", dotnet_root(major) / "shared"]
            truth = self.frames(*traces, *symbols)
            for kept, ids in (("modules", [141, 142, 143, 144, 159]), ("nothing", range(141, 160))):
                found = self.frames(*(self.strip(path, ids) for path in traces), *symbols)
                named = [(a, b) for a, b in zip(found, truth, strict=True) if not a.endswith("!?")]
                print(f"\n{traces[0].name}, {kept} kept: {len(named)} of {len(truth)} frames", end=" ")
                self.assertEqual([pair for pair in named if pair[0] != pair[1]][:3], [])
                self.assertGreater(len(named), len(truth) / 10)

    def test_maps_name_what_their_dlls_name(self):
        cases = [(10, NOENTRY), (10, NOENTRY[:1]), (10, recorded("stock-kill-net10")), (10, [bench("web")])]
        cases += [(major, recorded(f"killed-net{major}.main")) for major in (3, 8, 10)]
        for number, (major, traces) in enumerate(cases):
            with self.subTest(traces[-1].name):
                dlls, store = ["--symbols", dotnet_root(major) / "shared"], self.folder / f"store{number}"
                self.jitstack("symbols", *traces, *dlls, "-o", store)
                expected = self.frames(*traces, *dlls)
                self.assertNotEqual(self.frames(*traces), expected)
                for words in (["--symbols", store], ["--symbols", store, *dlls]):
                    pairs = zip(self.frames(*traces, *words), expected, strict=True)
                    self.assertEqual([pair for pair in pairs if pair[0] != pair[1]][:3], [])

    @needs_judge
    def test_names_from_maps_are_the_true_ones_also_after_repair(self):
        store, repaired = self.folder / "store", self.folder / "repaired.nettrace"
        self.jitstack("symbols", *NOENTRY, *runtime(), "-o", store)
        truth = self.folded(*NOENTRY, *recorded("noentry-net10.truth"))
        self.assertEqual(self.folded(*NOENTRY, "--symbols", store), truth)
        self.jitstack("repair", *NOENTRY, "--symbols", store, "-o", repaired)
        self.assertEqual(frame_counts(self.judge_folded(repaired)), frame_counts(truth))
        for other in (recorded("killed-net8.main"), recorded("killed-net8.main", "killed-net8.snapshot")):
            self.assertEqual(self.folded(*other, "--symbols", store), self.folded(*other))


@needs_tools("llvm-pdbutil")
class WholeLibrary(SymbolCase):
    def test_llvm_lists_the_symbols_of_corelib(self):
        dll = runtime_files(10)[CORELIB]
        (made,) = json.loads(self.jitstack("symbols", dll, "-o", self.folder / "store", "--json").out)
        out = self.execute(["llvm-pdbutil", "dump", "-publics", made["pdb"]]).out
        listed = Counter(re.findall(r"S_PUB32 \[size = \d+\] `(.*)`", out))
        self.assertEqual(listed, Counter(symbol.name for symbol in self.symbols(made["r2rmap"])))
        self.assertEqual(sum(listed.values()), made["symbols"])
        self.assertIn("System.String.Concat(class System.String,class System.String)", listed)

"""What Linux's perf records of a real runtime, against what perf itself reads."""

import math
import os
import re
import shutil
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path

from harness import needs_runtimes, samples_with
from recording import Recording, build_program, dotnet

JIT_METHODS = "Heavy", "Light"


@needs_runtimes
@unittest.skipUnless(sys.platform == "linux" and shutil.which("perf"), "no perf; run scripts/setup readers")
class RealPerf(Recording):
    @classmethod
    def build(cls, folder):
        trial = subprocess.run(
            ["perf", "record", "-N", "-e", "cpu-clock", "-m", "16M", "-o", folder / "trial.data", "true"],
            capture_output=True,
            text=True,
        )
        cls.refusal = trial.returncode and f"perf cannot record here: {' '.join(trial.stderr.split())[:300]}"
        return build_program("Busy", folder)

    def setUp(self):
        super().setUp()
        if self.refusal:
            self.skipTest(self.refusal)

    def perf(self, name, *options, **variables):
        path = self.folder / name
        variables = {f"DOTNET_{key}": str(value) for key, value in variables.items()}
        environment = {**self.environment, "DOTNET_PerfMapJitDumpPath": str(self.folder), **variables}
        command = ["perf", "record", "-N", "-e", "cpu-clock", "-F", 2000, "-m", "16M", *options]
        if name == "-":
            return self.save(
                self.execute(
                    [*command, "-o", "-", dotnet("10"), self.program], env=environment, errors="replace"
                ).stdout
            )
        self.execute([*command, "-o", path, dotnet("10"), self.program], env=environment)
        return path

    def perf_report(self, path, key):
        text = self.execute(
            ["perf", "report", "-i", path, "--stdio", "--no-children", "-g", "none", "-F", f"sample,{key}"],
            errors="replace",
        ).out
        counts = Counter()
        for count, name in re.findall(r"^ +(\d+) +(.*?) *$", text, re.M):
            counts[name] += int(count)
        return counts

    def leaves(self, *words):
        counts = Counter()
        for stack, count in self.folded(*words, "--metric", "samples").items():
            counts[stack[-1]] += count
        return counts

    def of_methods(self, counts):
        return [
            sum(n for name, n in counts.items() if re.search(rf"Busy(\.|::){m}\(", name)) for m in JIT_METHODS
        ]

    def assert_three_to_one(self, counts):
        heavy, light = self.of_methods(counts)
        self.assertGreater(light, 20)
        self.assertAlmostEqual(heavy / (heavy + light), 0.75, delta=0.02 + 2.5 / math.sqrt(heavy + light))

    def test_counts_are_those_of_perf_report(self):
        plain = self.perf("plain.data", "-g", PerfMapEnabled=3, EnableWriteXorExecute=0)
        (written,) = self.folder.glob("perf-*.map")
        where_perf_looks = shutil.copy(written, "/tmp")
        self.addCleanup(os.unlink, where_perf_looks)
        theirs, ours = self.perf_report(plain, "sym"), self.leaves(plain)
        self.assertEqual(self.of_methods(ours), self.of_methods(theirs))
        self.assertEqual(ours.total(), theirs.total())

        default = self.perf("default.data", "-g", PerfMapEnabled=3)
        ours, by_file = self.leaves(default), self.perf_report(default, "dso")
        self.assertEqual(ours.total(), by_file.total())
        for module in "libclrjit.so", "[kernel.kallsyms]":
            self.assertEqual(
                sum(n for name, n in ours.items() if name.startswith(f"{module}!")), by_file[module]
            )
        (heavy, light), (their_heavy, their_light) = self.of_methods(ours), self.of_methods(theirs)
        error = math.sqrt(0.75 * 0.25 * (1 / (heavy + light) + 1 / (their_heavy + their_light)))
        self.assertAlmostEqual(
            heavy / (heavy + light), their_heavy / (their_heavy + their_light), delta=5 * error
        )
        self.assert_three_to_one(ours)

    def test_precompiled_code_gets_the_names_that_the_runtime_gives_it(self):
        trace = self.folder / "busy.nettrace"
        path = self.perf(
            "perf.data",
            *("-g", "-k", "CLOCK_MONOTONIC"),
            TieredCompilation=0,
            EnableEventPipe=1,
            EventPipeOutputPath=trace,
            EventPipeConfig="Microsoft-Windows-DotNETRuntime:0x18:5",
        )
        by_events = self.leaves(path, trace, "--no-symbols")
        self.assert_three_to_one(by_events)
        by_files = self.leaves(path)
        numerics = {
            name: n
            for name, n in by_events.items()
            if re.match(r"System.Runtime.Numerics!System.Numerics.\w+\.\w+\(", name)
        }
        self.assertGreater(sum(numerics.values()), 20)
        self.assertEqual({name: by_files[name] for name in numerics}, numerics)

        # Away from the recorded files, the calls on the stacks must tell the build.
        moved = self.save(
            path.read_bytes().replace(b"/shared/Microsoft.", b"/absent/Microsoft."), "moved.data"
        )
        (original,) = dotnet("10").parent.glob(
            "shared/Microsoft.NETCore.App/10.*/System.Runtime.Numerics.dll"
        )
        (self.folder / "copies").mkdir()
        copy = Path(shutil.copy(original, self.folder / "copies"))
        self.environment["JITSTACK_DOTNET_ROOT"] = os.devnull
        by_copy = self.leaves(moved, "--symbols", copy.parent)
        self.assertEqual({name: by_copy[name] for name in numerics}, numerics)
        copy.write_bytes(original.read_bytes().replace(b"\xff\x15", b"\x90\x90"))  # its calls
        self.assertFalse(numerics.keys() & self.leaves(moved, "--symbols", copy.parent).keys())

    def test_a_compressed_pipe_with_switches_and_a_jitdump(self):
        path = self.perf(
            "-",
            "-g",
            "-z",
            "-k",
            "CLOCK_MONOTONIC",
            "--switch-events",
            PerfMapEnabled=2,
            PerfMapStubGranularity=2,
        )
        self.assert_three_to_one(self.leaves(path))
        self.assertEqual(self.info(path)["warnings"], [])
        self.assertGreater(self.folded(path, "--metric", "blocked", "--thread", "dotnet").total(), 99e6)

    def test_copies_of_stacks_are_unwound(self):
        stacks = self.folded(
            self.perf("perf.data", "--call-graph", "dwarf,16384", "-z", PerfMapEnabled=3),
            "--metric",
            "samples",
        )
        in_jit = {
            stack: n for stack, n in stacks.items() if any(f.startswith("libclrjit.so!") for f in stack)
        }
        called = sum(n for stack, n in in_jit.items() if any(f.startswith("libcoreclr.so!") for f in stack))
        self.assertGreater(called, 0)
        self.assertGreater(samples_with(stacks, "Busy.Main"), 0.1 * stacks.total())

"""The Arm64 build under qemu-user. JITSTACK_WHOLE_CORPUS=1 adds every corpus file, and more tests."""

import os
import shlex
from pathlib import Path

from dist_files import DIST, STATIC_ARM64, STATIC_X64, OtherBuild, needs_dist, needs_program
from harness import CORPUS, DEMO, needs_corpus, needs_runtimes
from recording import Recording

IS_WHOLE = bool(os.environ.get("JITSTACK_WHOLE_CORPUS"))
SOME_TRACES = [
    "etl/shutdown-address-reuse.etl.xz",
    "etl/win11-no-rundown.etl",
    "faults/v6-perf-samples.nettrace.xz",
    "logical/awaits-net10.nettrace.xz",
    "logical/inlines-net10.nettrace.xz",
    "nettrace/core21.netperf.zip",
    "nettrace/macos.nettrace.zip",
    "recorded/dyn-reuse-net10.nettrace",
    "recorded/killed-net10.repaired.nettrace",
]
SOME_TESTS = ["test_etl", "test_code_map"]
MORE_TESTS = [
    "test_archives",
    "test_collect_linux",
    "test_diff",
    "test_nettrace",
    "test_perf_data",
    "test_symbol_servers",
    "test_trim",
]


@needs_dist
@needs_program("qemu-aarch64")
class Arm64(OtherBuild):
    def assert_same_as_x64(self, *words):
        """Gives the output, which is empty after a refusal."""
        expected = self.execute([STATIC_X64, *words], status=(0, 1), errors="replace")
        found = self.execute(["qemu-aarch64", STATIC_ARM64, *words], expected.returncode, errors="replace")
        self.assertTrue(found.stdout == expected.stdout, words)
        self.assertEqual(found.err, expected.err)
        return found.stdout

    def test_the_unit_tests(self):
        self.execute(
            ["ctest", "--no-tests=error", "--output-on-failure", "--test-dir", DIST.with_name("build-arm64")],
            stdout=None,
        )

    def test_end_to_end_tests(self):
        script = f'#!/bin/sh\nexec qemu-aarch64 {shlex.quote(str(STATIC_ARM64))} "$@"\n'
        program = Path(self.save(script.encode(), "jitstack"))
        program.chmod(0o755)
        for name in SOME_TESTS + MORE_TESTS * IS_WHOLE:
            with self.subTest(name):
                self.pass_tests_with(program, name)

    def test_reports_and_exports_of_the_demo(self):
        for command in ("report", "info", "threads"):
            self.assertTrue(self.assert_same_as_x64(command, "--json", DEMO))
        for format in ("speedscope", "pprof", "firefox", "html"):
            self.assertTrue(self.assert_same_as_x64("convert", "--format", format, "-o", "-", DEMO))

    @needs_corpus
    def test_folded_stacks_of_the_corpus(self):
        """A file without samples, or that is no trace, must get the same refusal."""
        every_file = sorted(path for path in CORPUS.rglob("*") if path.is_file())
        with_stacks = 0
        for path in every_file if IS_WHOLE else [CORPUS / name for name in SOME_TRACES]:
            with self.subTest(path.name):
                with_stacks += bool(self.assert_same_as_x64("convert", "--format", "folded", "-o", "-", path))
        self.assertGreaterEqual(with_stacks, len(SOME_TRACES))


@needs_dist
@needs_program("qemu-aarch64")
@needs_runtimes
class Live(Recording):
    def test_it_records_a_runtime_of_this_machine_but_not_with_the_kernels_sampler(self):
        target, trace = self.start(), self.folder / "t.nettrace"
        collect = ["qemu-aarch64", STATIC_ARM64, "collect", "-p", target.pid, "-o", trace]
        self.assertIn("it needs Linux on x86-64", self.execute([*collect, "--sampler", "kernel"], 1).err)
        recorder = self.spawn(collect)
        self.assertRegex(recorder.stderr.readline(), "^Recording")
        self.await_samples(trace, "Subject.Late", work=lambda: self.tell(target, "late 300"))
        target.kill()
        self.assertIn("target died", self.finish(recorder))

"""Starts real .NET programs and records them. Each has the test's own TMPDIR."""

import functools
import json
import os
import re
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import JITSTACK, Case, parse_folded, samples_with
from tools import find_runtime

VERSIONS = ("3.1", "6", "8", "10")
NATIVE_FRAME = re.compile(r"(lib[^!]*|[^!]*\.so|ld-[^!]*|dotnet|coreclr|\[?vdso]?)!")

needs_root = unittest.skipUnless(os.geteuid() == 0, "only root can change its user and namespaces")


def dotnet(version):
    return find_runtime(version) / "dotnet"


def no_core_dumps():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@functools.cache
def compiled(source, assembly):
    compiler = next(dotnet("10").parent.glob("sdk/*/Roslyn/bincore/csc.dll"))
    references = [f"-r:{path}" for path in dotnet("3.1").parent.glob("shared/*/*/System.*.dll")]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / assembly
        command = [dotnet("10"), compiler, "-nologo", "-optimize", "-nostdlib", f"-out:{program}"]
        environment = {**os.environ, "TMPDIR": folder, "DOTNET_gcServer": "0"}
        subprocess.run([*command, *references, source], check=True, env=environment)
        return program.read_bytes()


def build_program(name, folder):
    """Builds for the oldest runtime, so that the program runs on all. No other test has its name."""
    program = folder / f"{name}{os.getpid()}.dll"
    program.write_bytes(compiled(Path(__file__).with_name(f"{name}.cs"), program.name))
    framework = {"name": "Microsoft.NETCore.App", "version": "3.1.0"}
    options = {"runtimeOptions": {"rollForward": "LatestMajor", "framework": framework}}
    program.with_suffix(".runtimeconfig.json").write_text(json.dumps(options))
    return program


class Recording(Case):
    @classmethod
    def setUpClass(cls):
        cls.program = cls.build(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))

    @classmethod
    def build(cls, folder):
        return build_program("Subject", folder)

    def spawn(self, command, **options):
        options = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "env": self.environment,
            "preexec_fn": no_core_dumps,
            "text": True,
            **options,
        }
        process = self.enterContext(subprocess.Popen([str(word) for word in command], **options))
        self.addCleanup(process.kill)
        return process

    def start(self, version="10", wrapper=(), **variables):
        target = self.spawn([*wrapper, dotnet(version), self.program], env={**self.environment, **variables})
        self.tell(target, "warm 100")
        return target

    def tell(self, target, command):
        target.stdin.write(command + "\n")
        target.stdin.flush()
        return target.stdout.readline().strip()

    def record(self, *words, **options):
        """Returns once the sessions run. The recorder's `trace` is its output."""
        self.saved += 1
        trace = self.folder / f"recording{self.saved}.nettrace"
        recorder = self.spawn([JITSTACK, "collect", "-o", trace, *words], **options)
        recorder.trace = trace
        self.assertRegex(recorder.stderr.readline(), "^(Recording|Waiting)")
        return recorder

    def finish(self, recorder, status=0):
        """The recorder's closing line."""
        recorder.wait(timeout=120)
        recorder.err = recorder.stderr.read()
        self.assertEqual(recorder.returncode, status, recorder.err)
        return recorder.stdout.read()

    def count(self, trace, event):
        return len(self.jitstack("events", trace, "--event", event).out.splitlines())

    def await_snapshot(self, recorder):
        self.eventually(lambda: recorder.trace.exists() and self.count(recorder.trace, "rundown:146") > 0)

    def await_samples(self, trace, method, count=1, work=lambda: None):
        def has_samples():
            work()
            words = ("--format", "folded", "--metric", "samples", "-o", "-")
            done = self.jitstack("convert", trace, *words, status=(0, 1))
            return samples_with(parse_folded(done.out), method) >= count

        self.eventually(has_samples, pause=0.3)

    def named_share(self, trace):
        return self.named_share_of(self.folded(trace))

    def named_share_of(self, stacks):
        """Of managed frames."""
        named = total = 0
        for stack, count in stacks.items():
            frames = [frame for frame in stack[2:] if not frame.startswith("vmlinux!")]
            managed = [frame for frame in frames if not NATIVE_FRAME.match(frame)]
            total += count * len(managed)
            named += count * sum(not frame.endswith("!?") for frame in managed)
        self.assertGreater(total, 500)
        return named / total

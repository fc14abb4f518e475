"""Runs jitstack and the judge, and reads what they print."""

import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
import zipfile
from collections import Counter
from pathlib import Path

from tools import DOTNET, SDK, find_runtime, prepare_environment

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT.parent / "shared" / "corpus"
JITSTACK = os.environ.get("JITSTACK", str(ROOT / "build" / "jitstack"))
DEMO = ROOT / "tests/fixtures/killed.nettrace.xz"

# A sanitizer's report must not pass for the program's own exit status 1.
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"

prepare_environment()
IS_SANITIZED = os.path.isfile(JITSTACK) and b"__asan_init" in Path(JITSTACK).read_bytes()
IS_LINUX = sys.platform == "linux"
HAS_JUDGE = bool(shutil.which("judge"))

needs_corpus = unittest.skipUnless(CORPUS.is_dir(), "no corpus in ../shared")
needs_judge = unittest.skipUnless(HAS_JUDGE, "no judge in the tools cache or on PATH")
needs_dotnet = unittest.skipUnless(DOTNET.exists(), "no .NET SDK; run make test-tools")
needs_runtimes = unittest.skipUnless(
    all(map(find_runtime, (3, 6, 8, 10))), "a .NET runtime is missing; run make test-tools"
)
needs_linux = unittest.skipUnless(IS_LINUX, "needs Linux")


def driver(name):
    if name == "failing_allocations" and sys.platform == "darwin":
        raise unittest.SkipTest("the linker of macOS cannot wrap malloc")
    return Path(JITSTACK).with_name(name)


def recorded(*names):
    return [CORPUS / "recorded" / f"{name}.nettrace" for name in names]


def parse_folded(text):
    """{(process, thread, root, ..., leaf): count}"""
    stacks = Counter()
    for line in text.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(count)
    return stacks


def frame_counts(stacks):
    """How often each frame occurs, with its module in lower case, as the judge writes it."""
    frames = Counter()
    for stack, count in stacks.items():
        for frame in stack[2:]:
            module, method = frame.split("!", 1)
            frames[f"{module.lower()}!{method}"] += count
    return frames


def method_of(frame):
    return frame.split("!", 1)[1].split("(")[0]


def samples_with(stacks, method):
    return sum(count for stack, count in stacks.items() if method in map(method_of, stack[2:]))


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.environment = {**os.environ, "TMPDIR": scratch.name}
        self.saved = 0

    def save(self, trace, name=None):
        """Writes bytes or a builder to a file. Anything else is taken to be an argument already."""
        if isinstance(trace, (str, Path, int, float)):
            return str(trace)
        self.saved += 1
        path = self.folder / (name or f"trace{self.saved}{getattr(trace, 'extension', '')}")
        path.write_bytes(bytes(trace))
        return str(path)

    def execute(self, command, status=0, errors="strict", **options):
        options.setdefault("env", self.environment)
        options.setdefault("stdout", subprocess.PIPE)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            [self.save(word) for word in command], stderr=subprocess.PIPE, timeout=300, **options
        )
        done.out, done.err = (done.stdout or b"").decode(errors=errors), done.stderr.decode(errors="replace")
        self.assertIn(done.returncode, status if isinstance(status, tuple) else (status,), done.err)
        return done

    def eventually(self, condition, pause=0.05):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(pause)

    def jitstack(self, *words, **options):
        return self.execute([JITSTACK, *words], **options)

    def error(self, *words, status=1, **options):
        return self.jitstack(*words, status=status, **options).err

    def info(self, *words):
        return json.loads(self.jitstack("info", "--json", *words).out)

    def report(self, *words):
        return json.loads(self.jitstack("report", "--json", "-n", 0, *words).out)

    def folded(self, *words):
        return parse_folded(self.jitstack("convert", "--format", "folded", "-o", "-", *words).out)

    def stacks(self, *words):
        """{"root;...;leaf": count} over all threads, with a named frame as just its method's own name."""
        short = Counter()
        for stack, count in self.folded(*words).items():
            short[";".join(f if f.endswith("!?") else method_of(f).split(".")[-1] for f in stack[2:])] += (
                count
            )
        return dict(short)

    def causes(self, *words):
        counts = Counter()
        for group in self.info(*words)["unnamed"]:
            counts[group["cause"]] += group["frames"]
        return dict(counts)

    def judge(self, *words):
        return json.loads(self.execute(["judge", *words]).out)

    def judge_folded(self, *words):
        return parse_folded(self.execute(["judge", "--folded", *words]).out)

    def unpack(self, path):
        """The traces in a corpus file, as plain files for the judge."""
        if path.suffix == ".xz":
            return [self.save(lzma.decompress(path.read_bytes()), path.stem)]
        if path.suffix != ".zip":
            return [str(path)]
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith((".etl", ".nettrace", ".netperf"))]
            return [self.save(archive.read(name), Path(name).name) for name in names]

    def compile(self, source, framework="10.0.0", web=False, libraries=()):
        """Builds a C# program in the test's folder."""
        program = self.folder / f"{source.stem}.dll"
        packs = "Microsoft.*.App.Ref" if web else "Microsoft.NETCore.App.Ref"
        references = [f"-r:{path}" for path in SDK.glob(f"packs/{packs}/*/ref/*/*.dll")]
        references += [f"-r:{shutil.copy(path, self.folder)}" for path in libraries]
        compiler = next(SDK.glob("sdk/*/Roslyn/bincore/csc.dll"))
        self.execute(
            [DOTNET, compiler, "-nologo", "-optimize", "-unsafe", f"-out:{program}", *references, source],
            env={**self.environment, "DOTNET_gcServer": "0"},  # which is cheaper for one small file
        )
        name = "Microsoft.AspNetCore.App" if web else "Microsoft.NETCore.App"
        options = {"rollForward": "Major", "framework": {"name": name, "version": framework}}
        program.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
        return program
